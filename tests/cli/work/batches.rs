//! `work`: when a batch is over, and how its lanes are served.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, assert_has, assert_says, wait_until};

#[test]
fn until_done_waits_for_delayed_blocked_paused_and_held_tasks() {
    for (hold_back, let_go) in [
        ("edit 1 --at +1h", "edit 1 --clear at"),
        ("edit 1 --block-on 2", "done 2"),
        ("lane pause a", "lane resume a"),
        ("claim 1", "edit 1 --release"),
    ] {
        let queue = Queue::with_tasks(1, "--lane a");
        queue.add("elsewhere");
        queue.ok(hold_back);
        let worker = queue.spawn("work --lane a --until-done -- true");
        wait_until("it waits", || queue.json("workers") != json!([]));
        queue.ok(let_go);
        worker.finish().success();
        assert_eq!(queue.status(1), "resolved", "{hold_back}");
    }
}

#[test]
fn until_done_takes_over_from_a_dead_worker() {
    let queue = Queue::with_tasks(1, "--lane a");
    queue.claim("--lease 300ms");
    queue.ok("work --lane a --until-done -- true");
    assert_has(
        &queue.task(1),
        json!({"status": "resolved", "retry_count": 1}),
    );
}

#[test]
fn until_done_leaves_what_only_a_person_can_free_and_says_so() {
    for gate in [
        "--max-retries 0 --lane a",
        "--status pending",
        "--stage draft",
    ] {
        let queue = Queue::new();
        queue.add(&format!("false {gate}"));
        queue.add("true --lane other --blocked-by 1");
        queue.add("true --lane a --blocked-by 2");
        queue.add("true --lane a");
        let outcome = queue.run("work --lane a --until-done -- {title}");
        assert_eq!(outcome.code, Some(8), "{gate}");
        assert!(
            outcome.stderr.contains("1 waiting for prerequisites"),
            "{outcome:?}"
        );
        assert_eq!([queue.status(3), queue.status(4)], ["new", "resolved"]);
    }
}

#[test]
fn until_done_counts_no_draft_and_knows_an_empty_lane_from_an_unknown_one() {
    let queue = Queue::with_tasks(1, "--lane images");
    queue.add("idea --lane images --stage draft");
    queue
        .feed("import --format lines --lane video", "")
        .success();
    for lanes in ["images", "images,video", "video"] {
        queue.ok(&format!("work --lane {lanes} --until-done -- true"));
    }
    let error = queue.refused("work --lane imgaes --until-done -- true", "not_found");
    assert_says(&error, &["'imgaes'", "'images'"]);
}

#[test]
fn an_interrupted_until_done_does_not_report_success() {
    let queue = Queue::with_tasks(1, "--lane a --at +1h");
    let worker = queue.spawn("work --lane a --until-done -- true");
    wait_until("it waits", || queue.json("workers") != json!([]));
    worker.signal(Signal::SIGTERM);
    assert_eq!(worker.finish().code, None);
}

#[test]
fn a_drain_tells_a_terminal_what_it_left_and_why() {
    let queue = Queue::with_tasks(2, "--lane a --at +1h");
    queue.add("blocked --lane a --blocked-by 1");
    queue.add("paused --lane b");
    queue.ok("lane pause b");
    let line = "work --lane a,b --drain -- true";
    queue
        .terminal(100, &format!("claimq {line}"))
        .exp_string("left open: 1 waiting for prerequisites, 2 delayed, 1 in a paused lane")
        .unwrap();
    assert_eq!(queue.run(line).stderr, "");
}

#[test]
fn a_drain_waits_for_its_lanes_rate() {
    let queue = Queue::with_tasks(5, "--lane a");
    queue.ok("lane rate a 2/200ms");
    queue.ok("work --lane a --drain -j4 -- true");
    assert_eq!(queue.ids("--status resolved").len(), 5);
}

#[test]
fn a_fair_worker_takes_from_its_lanes_in_turn_within_a_priority() {
    let queue = Queue::with_tasks(3, "--lane big");
    queue.add("x --lane small");
    queue.add("x --lane small");
    queue.add("x --lane small --priority low");
    let order = queue.ok("work --lane big,small --fair --drain -v -- printf %s {id}");
    assert_eq!(order, "142536");
}
