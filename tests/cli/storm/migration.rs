//! A migration is killed at random, while the release that wrote the queue works on it.

use std::process::Command;

use serde_json::Value;

use super::killer::Storm;
use super::testimony::whole_lines;
use crate::support::postgres::{Server, login};
use crate::support::{Queue, Running, wait_until};

/// Enough for the migration to be most of its process's life.
const TASKS: usize = 20_000;

/// The release that wrote this format.
#[derive(Clone, Copy)]
struct Release(u32);

impl Release {
    fn command(self, queue: &Queue, line: &str) -> Command {
        let root = env!("CARGO_MANIFEST_DIR");
        let mut command = queue.program(format!("{root}/target/format-{}/bin/claimq", self.0));
        command.args(shell_words::split(line).unwrap());
        command
    }

    fn spawn(self, queue: &Queue, line: &str) -> Running {
        Running::start(&mut self.command(queue, line))
    }
}

#[test]
#[ignore = "needs the earlier releases, which .ci/run builds"]
fn a_killed_migration_of_a_file_loses_nothing_and_stops_the_old_worker() {
    for release in [Release(1), Release(2)] {
        let original = Queue::missing();
        let copy = || {
            let queue = Queue::missing();
            std::fs::copy(original.db(), queue.db()).unwrap();
            queue
        };
        kill_migrations(release, &original, copy, || {});
    }
}

#[test]
#[ignore = "needs PostgreSQL's server, and the earlier releases, which .ci/run builds"]
fn a_killed_migration_on_a_server_loses_nothing_and_stops_the_old_worker() {
    let server = Server::start("fsync = off");
    let in_database = |name: &str| {
        let address = format!("postgres://{}@127.0.0.1:{}/{name}", login(), server.port);
        Queue::missing().with_variable("CLAIMQ_DB", address)
    };
    let original = in_database("ops");
    Release(2).spawn(&original, "init").finish().success();
    let copy = || {
        server.sql("DROP DATABASE IF EXISTS copy WITH (FORCE)");
        server.sql("CREATE DATABASE copy TEMPLATE ops");
        in_database("copy")
    };
    // A server goes on with what a dead client has sent, so half of the kills end its session too.
    let mut rng = fastrand::Rng::with_seed(0);
    kill_migrations(Release(2), &original, copy, || {
        if rng.bool() {
            server.sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                 WHERE application_name = 'migration'",
            );
        }
    });
}

fn kill_migrations(
    release: Release,
    original: &Queue,
    copy: impl Fn() -> Queue,
    mut after_kill: impl FnMut(),
) {
    let old = |line: &str| release.spawn(original, line).finish().success();
    original.write("titles.txt", "task\n".repeat(TASKS));
    old("account add bot");
    old("add assigned --assign bot");
    old("import titles.txt --lane jobs");
    let key = old("account key bot");
    let token =
        serde_json::from_str::<Value>(&old("claim 2 --lease 1d --json")).unwrap()["token"].take();

    let storm = Storm::new(0, super::kills_wanted() / 5);
    let mut killer = storm.killer("a migration");
    while killer.has_more_to_do() {
        let queue = copy();
        let worker = release.spawn(&queue, "work --lane jobs --json -j2 -- sleep 0.01");
        wait_until("the old worker is at work", || {
            !worker.stdout_so_far().is_empty()
        });
        let migrating = queue.with_variable("PGAPPNAME", "migration");
        while killer.run(migrating.command("lane list")).code.is_none() {
            after_kill();
            let check = release.spawn(&queue, "check --json").finish();
            assert!(
                check.code == Some(0) || check.stderr.contains("too_new"),
                "a killed migration left a part of itself: {check:#?}"
            );
        }

        let stopped = worker.finish();
        assert!(
            stopped.code == Some(1) && stopped.stderr.contains("too_new"),
            "{}",
            stopped.stderr
        );
        let reports =
            whole_lines(&stopped.stdout).map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut reported = Vec::from_iter(reports.map(|task| task["id"].as_i64().unwrap()));
        reported.sort_unstable();
        assert_eq!(queue.ids("--status resolved --sort id"), reported);
        assert_eq!(queue.ok("list --all --count"), (TASKS + 1).to_string());
        queue.ok(&format!("done 2 --token {token}"));

        // The migration's second transaction marks an assigned task, so that a handoff cannot skip its review.
        let bot = queue.with_variable("CLAIMQ_KEY", &key);
        bot.ok("reassign 1 --note anyone");
        bot.ok(&format!("done {}", bot.claim("1")));
        assert_eq!(queue.status(1), "review");
        queue.ok("check");
    }
    println!("{:?}", storm.figures());
}
