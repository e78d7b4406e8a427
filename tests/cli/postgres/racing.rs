//! What the file's one write lock gives for free, and row locks must earn.

use chrono::DateTime;
use nix::sys::signal::Signal;

use super::{count, fill, new_queue, relayed};
use crate::support::{Queue, postgres, wait_until};

fn shared_lock(schema: &str) -> String {
    postgres::queue_lock("pg_advisory_xact_lock_shared", schema)
}

fn race(queue: &Queue, racers: usize, line: &str) -> Vec<String> {
    let running: Vec<_> = (0..racers).map(|_| queue.spawn(line)).collect();
    running
        .into_iter()
        .map(|racer| racer.finish().success())
        .collect()
}

/// The most tasks among `ids` that the log shows held at once.
fn most_held(queue: &Queue, is_counted: impl Fn(i64) -> bool) -> i64 {
    let (mut held, mut most) = (0, 0);
    for entry in queue
        .log("")
        .iter()
        .filter(|entry| is_counted(entry["task"].as_i64().unwrap()))
    {
        held += i64::from(entry["event"] == "claimed") - i64::from(entry["event"] == "completed");
        most = most.max(held);
    }
    most
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn limits_mutexes_and_rates_are_exact_among_many_workers() {
    let (queue, _) = new_queue();
    fill(&queue, 60, "--lane limited");
    fill(&queue, 20, "--lane one --mutex m");
    fill(&queue, 20, "--lane other --mutex m");
    fill(&queue, 40, "--lane rated");
    queue.ok("lane limit limited 3");
    queue.ok("lane rate rated 5/200ms");
    race(
        &queue,
        6,
        "work --any --fair -j3 --until-done -- sleep 0.01",
    );

    assert!(most_held(&queue, |id| id <= 60) <= 3);
    assert_eq!(most_held(&queue, |id| (61..=100).contains(&id)), 1);
    let claims = queue.log("--event claimed");
    let rated = claims
        .iter()
        .filter(|entry| entry["task"].as_i64() > Some(100));
    let mut times: Vec<_> = rated
        .map(|entry| DateTime::parse_from_rfc3339(entry["at"].as_str().unwrap()).unwrap())
        .collect();
    times.sort();
    assert!(
        times
            .windows(6)
            .all(|six| (six[5] - six[0]).num_milliseconds() >= 200),
        "{times:?}"
    );
    assert_eq!(claims.len(), 140);
    queue.ok("check");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn keys_slots_and_prerequisites_are_exact_among_many_writers() {
    let (queue, _) = new_queue();
    let ids = race(&queue, 12, "add once --key k --lane held");
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");

    queue.ok("schedule add beat --every 1s --overlap --lane beats beat");
    wait_until("three slots have come", || {
        race(&queue, 6, "sweep");
        count(&queue, "--lane beats") >= 3
    });
    queue.ok("schedule pause beat");
    let mut slots: Vec<_> = queue
        .json("list --lane beats")
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["slot"].to_string())
        .collect();
    slots.dedup();
    assert_eq!(slots.len(), count(&queue, "--lane beats"));

    let _workers: Vec<_> = (0..4)
        .map(|_| queue.spawn("work --lane steps -j2 -- true"))
        .collect();
    queue.sh("for adder in 1 2 3; do (a=$(claimq add a --lane steps); b=$a
          for n in $(seq 25); do c=$(claimq add c --lane steps --blocked-by $a,$b) || exit; a=$b; b=$c; done) &
        done; wait; claimq wait --lane steps").success();
    assert_eq!(count(&queue, "--lane steps --status resolved"), 78);
    queue.ok("check");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_locked_task_holds_up_no_other_and_is_not_taken_for_an_empty_queue() {
    let (queue, schema) = new_queue();
    fill(&queue, 2, "");
    let lock = format!(
        "{}; SELECT FROM {schema}.tasks WHERE id = 1 FOR UPDATE",
        shared_lock(&schema)
    );
    let writer = postgres::shared().hold(&lock);
    let claim = queue.claim("");
    queue.ok(&format!("done {claim}"));
    assert_eq!(claim.id, 2);
    queue.refused("claim --busy-timeout 300ms", "busy");
    queue.refused("claim --count 2 --busy-timeout 300ms", "busy");

    queue.add("third");
    let mut worker = queue.spawn("work --any --drain -- true");
    queue.ok("wait 3");
    assert!(worker.is_running());
    drop(writer);
    worker.finish().success();
    assert_eq!(queue.status(1), "resolved");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_locked_task_is_not_overtaken_by_one_with_its_mutex() {
    let (queue, schema) = new_queue();
    for flags in ["--lane a --mutex m", "--lane b --mutex m", "--mutex other"] {
        queue.add(&format!("deploy {flags}"));
    }
    let claimer = postgres::shared().hold(&format!(
        "{}; SELECT FROM {schema}.tasks WHERE id = 1 FOR UPDATE",
        shared_lock(&schema)
    ));
    assert_eq!(queue.claim("").id, 3);
    queue.refused("claim --busy-timeout 300ms", "busy");

    queue.add("last");
    let worker = queue.spawn("work --any -j4 --drain -- sh -c 'echo $CLAIMQ_ID >> order'");
    queue.ok("wait 4");
    drop(claimer);
    worker.finish().success();
    assert_eq!(queue.read("order"), "4\n1\n2\n");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn following_the_log_skips_no_entry_that_commits_late() {
    let (queue, schema) = new_queue();
    queue.add("a");
    let follower = queue.spawn("log --follow --json");
    wait_until("it follows", || {
        follower.stdout_so_far().contains("created")
    });
    let slow = postgres::shared().hold(&format!(
        "{}; INSERT INTO {schema}.log (task, at, event, via, note) VALUES (1, 0, 'note', 'cli', 'slow')",
        shared_lock(&schema)
    ));
    queue.ok("note 1 -- quick");
    wait_until("the follower has seen that a writer is under way", || {
        let looking = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT virtualtransaction%ANY%'";
        postgres::shared().sql(looking) != "0"
    });
    slow.commit();
    wait_until("it has both", || follower.stdout_so_far().contains("quick"));
    assert!(follower.stdout_so_far().contains("slow"));
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_frozen_client_blocks_the_others_for_a_bounded_time() {
    let (direct, schema) = new_queue();
    direct.add("a");
    let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
    relay.rules().delay = std::time::Duration::from_millis(300);
    let frozen = queue.spawn("edit 1 --title lost --lane moved");
    let locks = format!(
        "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = '{schema}'::regnamespace"
    );
    wait_until("it has the queue", || postgres::shared().sql(&locks) == "1");
    frozen.signal(Signal::SIGSTOP);
    direct.ok("claim --busy-timeout 100s");
    frozen.signal(Signal::SIGCONT);
    // If it had not yet heard that it had the lock, it starts again.
    let title = if frozen.finish().code == Some(0) {
        "lost"
    } else {
        "a"
    };
    assert_eq!(direct.task(1)["title"], title);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_long_hold_of_the_whole_queue_ends_no_command_and_costs_no_lease() {
    let (queue, schema) = new_queue();
    fill(&queue, 2, "");
    let worker = queue.spawn(
        "work --any -j2 --drain --lease 9s -- sh -c 'until [ -e over ]; do sleep 0.05; done'",
    );
    wait_until("it runs", || queue.status(1) == "claimed");
    // It has changed the other task, whose renewal is the only one that has to wait.
    let import = postgres::shared().hold(&format!(
        "{}; SELECT FROM {schema}.tasks WHERE id = 2 FOR UPDATE",
        postgres::queue_lock("pg_advisory_xact_lock", &schema)
    ));
    let mut leases = std::collections::BTreeSet::new();
    wait_until("more than a whole lease has passed", || {
        leases.insert(queue.ok("show 1 --field lease_expires_at"));
        leases.len() > 4
    });
    drop(import);
    queue.write("over", "");
    worker.finish().success();
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_first_child_that_is_added_as_its_parents_gate_turns_gets_the_right_ancestry() {
    let (queue, _) = new_queue();
    for round in 0..24 {
        let gate = queue.add("gate");
        let parent = queue.add(&format!("parent --blocked-by {gate}"));
        let mut turn = "done";
        if round % 2 == 1 {
            queue.ok(&format!("done {gate}"));
            turn = "reopen";
        }
        let lines = [
            format!("add child --parent {parent}"),
            format!("{turn} {gate}"),
        ];
        for racer in lines.map(|line| queue.spawn(&line)) {
            racer.finish().success();
        }
    }
    queue.ok("check");
}
