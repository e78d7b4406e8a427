//! `wait` on tasks that need a person, and on whole lanes.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says, wait_until};

#[test]
fn a_task_that_needs_a_person_is_named_once_and_still_waited_for() {
    for (setting, reason) in [
        ("edit 2 --status pending", "task 2 is pending"),
        ("edit 2 --status review", "task 2 is in review"),
        ("defer 2", "task 2 is deferred"),
        ("edit 2 --stage draft", "task 2 is a draft"),
        ("lane pause l", "task 2 is in a paused lane"),
        (
            "edit 1 --status pending",
            "task 2 waits on task 1, which is pending",
        ),
        ("edit 1 --stage proposed", "task 2 waits on task 1, which"),
    ] {
        let queue = Queue::with_tasks(1, "");
        queue.add("last --lane l --blocked-by 1");
        assert_eq!(queue.run("wait 2 --timeout 0").stderr, "");
        queue.ok(setting);
        let waiter = crate::support::Running::start(&mut queue.shell("exec claimq wait 2 2>said"));
        wait_until("it has said why", || queue.read("said").starts_with(reason));
        queue.ok("note 2 a change that wakes it");
        queue.ok("edit 1 2 --status resolved");
        waiter.finish().success();
        let said = queue.read("said");
        assert!(
            said.lines().count() == 1 && said.contains("needs a person"),
            "{said}"
        );
    }
}

#[test]
fn a_pause_that_ends_by_itself_needs_nobody() {
    let queue = Queue::with_tasks(1, "--lane l");
    queue.ok("lane pause l --for 1h");
    let outcome = queue.run("wait 1 --timeout 0");
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(3), ""));
}

#[test]
fn no_timeout_hides_that_a_long_list_has_succeeded() {
    let queue = Queue::with_tasks(4500, "");
    queue.ok("edit 1-4499 --status resolved");
    assert_eq!(queue.run("wait 1-4500 --timeout 0").code, Some(3));
    queue.ok("wait 1-4499 --timeout 0");
    queue.ok("cancel 4500");
    assert_eq!(queue.run("wait 1-4500 --timeout 0").code, Some(8));
}

#[test]
fn a_lane_is_over_when_nothing_more_can_run_without_a_person() {
    let queue = Queue::with_tasks(1, "--lane batch --max-retries 0");
    queue.ok("submit --lane batch --blocked-by 1 -- true");
    queue.add("elsewhere");
    assert_eq!(queue.run("wait --lane batch --timeout 0").code, Some(3));

    let waiter = queue.spawn("wait --lane batch");
    queue.run("work --lane batch --drain -- false");
    let outcome = waiter.finish();
    assert_eq!(outcome.code, Some(8));
    assert!(outcome.stderr.contains("1 failed"), "{outcome:?}");

    queue.ok("retry 1");
    let waiter = queue.spawn("wait --lane batch --json");
    queue.ok("work --lane batch --drain -- true");
    queue.ok("work --commands --drain");
    let lanes: serde_json::Value = serde_json::from_str(&waiter.finish().success()).unwrap();
    assert_has(&lanes[0]["counts"], json!({"new": 0, "resolved": 2}));

    assert_says(
        &queue.refused("wait --lane bacth", "not_found"),
        &["'batch'"],
    );
    queue.refused("wait 1 --lane batch", "invalid");
}
