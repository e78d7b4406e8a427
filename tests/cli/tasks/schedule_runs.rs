//! Finding a schedule's runs, and being told how they go.

use serde_json::json;

use super::schedules::next_slot;
use crate::support::{Queue, assert_has, wait_until};

fn run_once(queue: &Queue, name: &str) {
    queue.ok(&format!("schedule run {name}"));
    queue.run("work --commands --drain");
}

#[test]
fn a_schedules_name_stands_for_its_runs_and_for_its_latest_task() {
    let queue = Queue::with_tasks(1, "");
    for name in ["a", "b"] {
        queue.ok(&format!("schedule submit {name} --every 1d -- echo {name}"));
    }
    queue.refused("show schedule:a", "not_found");
    for name in ["a", "a", "b"] {
        run_once(&queue, name);
    }
    assert_eq!(queue.ids("--schedule a --all --sort oldest"), [2, 3]);
    assert_eq!(queue.ids("--schedule a"), [0; 0]);
    assert_eq!(queue.json("show schedule:a")["id"], 3);
    assert_eq!(queue.ok("output schedule:b"), "b");
    let id = queue.add("next --blocked-by schedule:a,schedule:b");
    assert_eq!(queue.task(id)["blocked_by"], json!([3, 4]));

    queue.feed("purge - --yes", "schedule:a\n").success();
    assert_eq!(queue.json("show schedule:a")["id"], 2);
    queue.ok("schedule remove b");
    assert_eq!(queue.json("show schedule:b")["id"], 4);
}

#[test]
fn a_name_that_is_taken_again_has_nothing_of_its_earlier_owners_runs() {
    let staff = Queue::new();
    let [ann, bob] = ["ann", "bob"].map(|name| staff.member(name));
    ann.ok("schedule submit s --every 1d -- false");
    run_once(&ann, "s");
    ann.ok("schedule submit s --every 1d -- echo late");
    ann.ok("schedule run s");
    ann.ok("schedule remove s");
    bob.ok("schedule submit s --every 1d --report-output --overlap -- true");
    for queue in [&staff, &ann, &bob] {
        assert_eq!(queue.ids("--schedule s --all"), [0; 0]);
        queue.refused("show schedule:s", "not_found");
    }
    assert_eq!(ann.ids("--schedule s --all --author me").len(), 2);

    run_once(&bob, "s");
    assert_has(&staff.problems("")[0], json!({"kind": "failed"}));
    let success = bob.json("schedule show s")["last_success"].clone();
    ann.ok("work --commands --drain");
    assert_eq!(bob.json("schedule show s")["last_success"], success);
    assert_eq!(bob.inbox(), [""; 0]);
}

#[test]
fn only_a_run_that_succeeds_and_prints_is_reported_and_only_if_asked() {
    let queue = Queue::new();
    for (name, rest) in [
        ("out", "--report-output -- echo hello"),
        ("err", "--report-output --shell 'echo warning >&2'"),
        ("silent", "--report-output -- true"),
        ("unasked", "-- echo hello"),
        ("failing", "--report-output --shell 'echo oh; false'"),
    ] {
        queue.ok(&format!("schedule submit {name} --every 1d {rest}"));
        run_once(&queue, name);
    }
    queue.ok("close 1");
    let mut told = queue.inbox();
    told.retain(|notice| notice.starts_with("printed "));
    assert_eq!(told, ["printed 1", "printed 2"]);
}

#[test]
fn a_hung_run_makes_its_schedule_stuck_until_it_ends() {
    let queue = Queue::new();
    queue.ok("schedule add s Tick --every 1d --lane a");
    assert_eq!(next_slot(&queue), 1);
    let claim = queue.claim("1");
    assert_eq!([next_slot(&queue), next_slot(&queue)], [0, 0]);
    assert_has(
        &queue.json("schedule show s"),
        json!({"skipped": 2, "stuck": false}),
    );
    assert!(queue.problems("").is_empty());
    assert_eq!(queue.problems("--max-age 1ms").len(), 1);

    queue.sql("UPDATE tasks SET created_at = created_at - 7200000");
    assert_has(
        &queue.problems("")[0],
        json!({"kind": "stuck_schedule", "schedule": "s", "task": 1, "skipped": 2}),
    );
    assert!(queue.problems("--max-age 3h").is_empty());
    let metrics = queue.ok("status --format prometheus");
    assert!(metrics.contains("\nclaimq_schedules_stuck 1"), "{metrics}");
    assert_eq!([next_slot(&queue), next_slot(&queue)], [0, 0]);
    assert_eq!(queue.inbox(), ["stuck_schedule null"]);

    queue.ok(&format!("done {claim}"));
    assert!(queue.problems("").is_empty());
    assert_eq!(queue.inbox(), [""; 0]);
    assert_eq!(queue.json("schedule list")[0]["skipped"], 4);
}

#[test]
fn a_waiting_worker_tells_of_a_missed_success_though_the_next_slot_is_far_away() {
    let queue = Queue::new();
    queue.ok("schedule submit s --every 30d --expect 1s -- true");
    let worker = queue.spawn("work --commands");
    wait_until("the notice", || !queue.inbox().is_empty());
    drop(worker);
    assert_has(
        &queue.problems("--max-age 9d")[0],
        json!({"kind": "stuck_schedule", "schedule": "s", "expect": "1s"}),
    );
    assert_eq!(queue.inbox(), ["stuck_schedule null"]);
    queue.ok("schedule pause s");
    assert_eq!(queue.inbox(), [""; 0]);
}

#[test]
fn a_commands_failures_are_a_problem_until_a_later_run_succeeds() {
    let queue = Queue::new();
    queue.ok("schedule submit s --every 1d -- test -e flag");
    queue.ok("schedule add chore Chore --every 1d --lane people");
    let failed = || Vec::from_iter(queue.problems("").iter().map(|one| one["count"].clone()));
    for name in ["s", "s"] {
        run_once(&queue, name);
    }
    assert_eq!(failed(), [2]);
    queue.write("flag", "");
    run_once(&queue, "s");
    assert!(failed().is_empty());
    assert!(!queue.ok("status").contains("to decide on"));
    queue.ok("purge 3 --yes");
    assert!(failed().is_empty());
    std::fs::remove_file(queue.path("flag")).unwrap();
    run_once(&queue, "s");
    assert_eq!(failed(), [1]);
    queue.ok("cancel 4");

    for status in ["failed", "resolved"] {
        queue.ok("schedule run chore");
        queue.ok(&format!("edit schedule:chore --status {status}"));
    }
    assert_eq!(failed(), [1]);
}
