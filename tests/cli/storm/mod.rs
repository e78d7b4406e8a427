//! A crash storm: processes are killed at random moments, and the queue is then judged from its history.

mod actors;
mod history;
mod killer;
mod migration;
mod pipelines;
mod services;
mod testimony;

use std::collections::BTreeMap;
use std::time::Instant;

use actors::Actor;
use history::History;
use killer::{FEW_LINES, MANY_LINES, Storm};
use serde_json::Value;
use testimony::Testimony;

use crate::support::{Queue, wait_until};

const ACTORS: [Actor; 9] = [
    actors::create_queues,
    actors::add_tasks,
    actors::import_tasks,
    actors::purge_tasks,
    actors::shell_worker,
    actors::shell_worker,
    actors::supervised_worker::<FEW_LINES>,
    actors::supervised_worker::<MANY_LINES>,
    actors::overtaken_worker,
];

const MOST_KILLS_IN_A_ROUND: usize = 500;

type Figures = BTreeMap<String, usize>;

#[test]
fn killing_processes_at_random_loses_nothing_and_never_doubles_a_claim() {
    rage(run_round);
}

fn tasks_by_id(queue: &Queue) -> BTreeMap<i64, Value> {
    let tasks: Vec<Value> = serde_json::from_value(queue.json("list --all")).unwrap();
    let with_id = |task: Value| (task["id"].as_i64().unwrap(), task);
    tasks.into_iter().map(with_id).collect()
}

fn kills_wanted() -> usize {
    std::env::var("CLAIMQ_TEST_KILLS").map_or(150, |kills| kills.parse().unwrap())
}

/// Runs rounds, each from a seed and with so many kills, until there have been enough.
fn rage(run_round: fn(u64, usize) -> Figures) {
    let wanted = kills_wanted();
    let kills_in_each = MOST_KILLS_IN_A_ROUND.min(wanted);
    let rounds = wanted.div_ceil(kills_in_each) as u64;
    let (started, mut totals) = (Instant::now(), Figures::new());
    for round in 0..rounds {
        for (name, count) in run_round(round, kills_in_each) {
            *totals.entry(name).or_default() += count;
        }
    }
    totals
        .iter()
        .for_each(|(name, count)| println!("{count:>8}  {name}"));
    println!("{:>8}  seconds", started.elapsed().as_secs());
}

/// The seed fixes the delays and the choices. Where a kill lands still depends on the scheduler.
fn run_round(seed: u64, kills: usize) -> Figures {
    let (queue, storm) = (Queue::new(), Storm::new(seed, kills));
    queue.write("workers.sh", include_str!("workers.sh"));
    let mut testimony: Vec<Testimony> = std::thread::scope(|scope| {
        let running = ACTORS.map(|actor| {
            let (queue, storm) = (&queue, &storm);
            scope.spawn(move || actor(queue, storm))
        });
        running
            .into_iter()
            .flat_map(|actor| actor.join().unwrap())
            .collect()
    });
    wait_until(
        "the tasks of the killed workers have come back and run",
        || {
            let drained = queue.run(&actors::work_line("--any --drain --lease 1m"));
            assert!(matches!(drained.code, Some(0 | 8)), "{drained:#?}");
            testimony.extend(Testimony::from_work(&drained.stdout));
            queue
                .ids("--status new --status claimed --status in_progress")
                .is_empty()
        },
    );
    testimony.extend(Testimony::from_shell(&queue.read("handlers.log")));

    let history = History::read(&queue);
    let faults = history.faults(&testimony);
    assert!(
        faults.is_empty(),
        "{} faults in round {seed}:\n{}",
        faults.len(),
        faults.join("\n")
    );
    queue.ok("check");

    let refusals = testimony
        .iter()
        .filter(|statement| statement.is_refusal())
        .count();
    assert!(refusals > 0, "no stale token was tried");
    let mut figures = storm.figures();
    figures.extend(history.figures());
    figures.insert(
        "acknowledgements checked".into(),
        testimony.len() - refusals,
    );
    figures.insert("stale tokens refused".into(), refusals);
    figures
}
