//! The users of the queue during the storm. Each returns what claimq told it.

use super::killer::{FEW_LINES, Storm};
use super::testimony::Testimony;
use crate::support::{Outcome, Queue};

pub type Actor = fn(&Queue, &Storm) -> Vec<Testimony>;

/// More than one transaction of a purge deletes.
const LARGE_BATCH: usize = 1100;

pub fn work_line(flags: &str) -> String {
    format!("work {flags} --json --jobs 3 --backoff 0s -- sh workers.sh handler")
}

/// The id, if `add` printed it before it died.
fn added(outcome: &Outcome) -> Option<i64> {
    outcome
        .stdout
        .strip_suffix('\n')
        .map(|id| id.parse().unwrap())
}

/// Returns the file's name.
fn write_titles(queue: &Queue, batch: &str, rows: usize) -> String {
    let name = format!("{batch}.txt");
    queue.write(
        &name,
        (0..rows)
            .map(|row| format!("{batch} row {row}\n"))
            .collect::<String>(),
    );
    name
}

/// Two processes race to create a file. Whatever they leave must serve the next one.
pub fn create_queues(_: &Queue, storm: &Storm) -> Vec<Testimony> {
    let mut killers = [(); 2].map(|()| storm.killer("add, on a missing file"));
    while killers.iter().any(|killer| killer.has_more_to_do()) {
        let queue = &Queue::missing();
        let outcomes = std::thread::scope(|scope| {
            let racers = killers
                .each_mut()
                .map(|killer| scope.spawn(|| killer.run(queue.command("add racer"))));
            racers.map(|racer| racer.join().unwrap())
        });
        let mut acknowledged: Vec<_> = outcomes
            .iter()
            .filter_map(added)
            .chain([queue.add("survivor")])
            .collect();
        acknowledged.sort_unstable();
        let mut stored = queue.ids("");
        stored.retain(|id| acknowledged.contains(id));
        assert_eq!(stored, acknowledged, "after {outcomes:#?}");
        queue.ok("check");
    }
    Vec::new()
}

pub fn add_tasks(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let (mut killer, mut testimony) = (storm.killer("add"), Vec::new());
    while killer.has_more_to_do() {
        let title = format!("single-{}", testimony.len());
        let outcome =
            killer.run(queue.command(&format!("add {title} --lane jobs --priority high")));
        testimony.extend(added(&outcome).map(|id| Testimony::Added { id, title }));
    }
    testimony
}

pub fn import_tasks(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let (mut killer, mut rng, mut testimony) = (storm.killer("import"), storm.rng(), Vec::new());
    while killer.has_more_to_do() {
        let (source, rows) = (format!("batch-{}", testimony.len()), rng.usize(2..30));
        let file = write_titles(queue, &source, rows);
        let line = format!("import {file} --json --format lines --lane jobs --source {source}");
        let acknowledged = killer.run(queue.command(&line)).stdout.ends_with('\n');
        testimony.push(Testimony::Imported {
            source,
            rows,
            acknowledged,
        });
    }
    testimony
}

/// A purge deletes history, so this has a lane to itself that nobody claims from, and judges each step at once.
pub fn purge_tasks(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let [mut importer, mut trasher, mut purger] =
        ["import", "trash", "purge"].map(|victim| storm.killer(victim));
    let mut rng = storm.rng();
    let in_stage = |stage: &str| queue.ids(&format!("--all --lane junk --stage {stage}"));
    let (mut kept, mut trashed) = (Vec::new(), Vec::new());
    while purger.has_more_to_do() {
        while kept.is_empty() && trashed.is_empty() {
            let rows = if rng.usize(0..8) == 0 {
                LARGE_BATCH
            } else {
                100
            };
            let file = write_titles(queue, "junk", rows);
            let import = importer.run(queue.command(&format!(
                "import {file} --format lines --lane junk --status deferred"
            )));
            kept = in_stage("active");
            assert!(
                kept.len() == rows || (kept.is_empty() && import.code.is_none()),
                "{} of {rows}",
                kept.len()
            );
        }
        while !kept.is_empty() {
            let mut command = queue.command("trash");
            command.args(kept.iter().map(i64::to_string));
            let was_killed = trasher.run(command).code.is_none();
            trashed = in_stage("trashed");
            assert!(
                trashed == kept || (trashed.is_empty() && was_killed),
                "{} of {}",
                trashed.len(),
                kept.len()
            );
            kept.retain(|_| trashed.is_empty());
        }
        let was_killed = purger
            .run(queue.command("purge --trash --yes"))
            .code
            .is_none();
        trashed = in_stage("trashed");
        assert!(
            trashed.is_empty() || was_killed,
            "an acknowledged purge left {} tasks",
            trashed.len()
        );
        if let Some(&id) = trashed.first() {
            assert_eq!(
                queue.events(id),
                ["created", "trashed"],
                "a killed purge left part of a task"
            );
        }
    }
    queue.ok("purge --trash --yes");
    Vec::new()
}

pub fn shell_worker(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let (mut killer, mut testimony) = (storm.killer("a shell worker"), Vec::new());
    while killer.has_more_to_do() {
        feed_if_calm(queue, storm, FEW_LINES);
        testimony.extend(Testimony::from_shell(
            &killer.run(queue.shell("exec sh workers.sh shell")).stdout,
        ));
    }
    testimony
}

pub fn supervised_worker<const LINES: usize>(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let (mut killer, mut testimony) = (storm.killer("work"), Vec::new());
    killer.enough_lines = LINES;
    // A worker gives a task back if its server is slow to renew, and the history has no place for that.
    let lease = if queue.db().exists() { "300ms" } else { "5s" };
    let work = work_line(&format!("--lane jobs --lease {lease}"));
    while killer.has_more_to_do() {
        feed_if_calm(queue, storm, LINES);
        testimony.extend(Testimony::from_work(
            &killer.run(queue.command(&work)).stdout,
        ));
    }
    testimony
}

/// A worker that outlasts the producers still needs something to finish.
fn feed_if_calm(queue: &Queue, storm: &Storm, tasks: usize) {
    if !storm.is_raging() {
        queue
            .feed("import --format lines --lane jobs", "late\n".repeat(tasks))
            .success();
    }
}

pub fn overtaken_worker(queue: &Queue, storm: &Storm) -> Vec<Testimony> {
    let mut testimony = Vec::new();
    while testimony.is_empty() || storm.is_raging() {
        for command in ["done --note", "fail --reason", "renew --note"] {
            testimony.extend(Testimony::from_shell(
                &queue
                    .sh(&format!("sh workers.sh overtaken {command}"))
                    .success(),
            ));
        }
    }
    testimony
}
