//! A task that comes back to life brings nothing stale with it, and an edit loses nothing.

use serde_json::json;

use crate::support::Queue;

/// Task 2 waits for task 1.
fn pair() -> Queue {
    let queue = Queue::with_tasks(1, "");
    queue.add("dependent --blocked-by 1");
    queue
}

#[test]
fn however_a_task_comes_back_a_dropped_prerequisite_parks_it_once() {
    for steps in [
        "trash 1 2; restore 2",
        "trash 2; cancel 1; edit 2 --stage active",
        "cancel 1 2; reopen 2",
        "defer 2; cancel 1; reopen 2",
        "defer 2; trash 1; reassign 2 --note yours",
        "edit 2 --status failed; cancel 1; retry 2",
        "edit 2 --status review; cancel 1; review return 2 --note again",
        "cancel 1 2; edit 2 --status new",
        "done 1; start 2; reopen 1; cancel 1; release 2",
        "done 1; start 2; reopen 1; cancel 1; fail 2 --reason broke",
        "defer 2; trash 1; purge --trash --yes; reopen 2",
    ] {
        let queue = pair();
        for step in steps.split("; ") {
            queue.ok(step);
        }
        assert_eq!(queue.status(2), "pending", "{steps}");
        assert_eq!(queue.run("claim").code, Some(3), "{steps}");
        queue.ok("reopen 2");
        assert_eq!(queue.claim("").id, 2, "{steps}");
    }
}

#[test]
fn a_prerequisite_that_is_back_or_was_done_or_is_unblocked_parks_nothing() {
    for steps in [
        "trash 1 2; restore 2 1",
        "done 1; trash 1 2; restore 2",
        "cancel 1 2; edit 2 --unblock 1; reopen 2",
        "cancel 1; cancel 2; reopen 2",
    ] {
        let queue = pair();
        for step in steps.split("; ") {
            queue.ok(step);
        }
        assert_eq!(queue.status(2), "new", "{steps}");
    }
}

#[test]
fn the_answer_to_a_restore_shows_that_the_task_is_parked_even_after_a_move() {
    let (queue, moved) = (pair(), Queue::missing());
    queue.ok("trash 1 2");
    moved.feed("import --restore", queue.ok("export")).success();
    assert_eq!(moved.json("restore 2")["status"], "pending");
}

#[test]
fn a_rerun_that_prints_nothing_has_no_result() {
    let queue = Queue::with_tasks(1, "");
    queue.ok("work --any --drain -- echo first");
    assert_eq!(queue.task(1)["result"], "first");
    queue.ok("reopen 1");
    queue.ok("work --any --drain -- true");
    assert_eq!(queue.task(1)["result"], json!(null));
}

#[test]
fn the_log_keeps_whatever_an_edit_replaces() {
    let queue = pair();
    queue.ok("edit 2 --description 'the plan' --set size=1");
    queue
        .feed(
            "edit 2 --description-file - --title dependent --set size=2 --unblock 1 --lane b",
            "another",
        )
        .success();
    let log = queue.log("2");
    assert_eq!(
        log[2]["changes"],
        json!({
            "description": {"from": "the plan", "to": "another"},
            "payload": {"from": {"size": "1"}, "to": {"size": "2"}},
            "blocked_by": {"from": [1], "to": []},
        })
    );
    assert_eq!(
        log[3]["changes"],
        json!({"lane": {"from": null, "to": "b"}})
    );
}
