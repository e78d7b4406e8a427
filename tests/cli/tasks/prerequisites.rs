//! Tasks that wait for tasks, and `wait`.

use serde_json::json;

use crate::support::{Queue, assert_says};

/// Task 2 waits for 1, and task 3 for 2.
fn chain() -> Queue {
    let queue = Queue::new();
    for flags in ["", "--blocked-by 1", "--blocked-by 2"] {
        queue.add(&format!("step {flags}"));
    }
    queue
}

#[test]
fn a_prerequisite_holds_until_it_is_terminal_and_again_when_it_is_reopened() {
    let queue = chain();
    queue.refused("done 2", "conflict");
    queue.ok("edit 1 --review");
    for (line, ready) in [
        ("done 1", &[][..]),
        ("review accept 1", &[2]),
        ("reopen 1", &[1]),
        ("edit 1 --status failed", &[]),
    ] {
        queue.ok(line);
        assert_eq!(queue.ids("--ready"), ready, "{line}");
    }
    assert_eq!(queue.json("edit 2 --unblock 1")["blocked_by"], json!([]));
    assert_eq!(queue.claim("").id, 2);
    queue.ok("check");
}

#[test]
fn a_dropped_prerequisite_leaves_a_person_to_decide() {
    for drop in ["cancel 1", "trash 1"] {
        let queue = chain();
        queue.ok(drop);
        assert_eq!([queue.status(2), queue.status(3)], ["pending", "new"]);
        assert_eq!(queue.events(2), ["created", "prerequisite_dropped"]);
        assert_eq!(queue.json("inbox")[0]["kind"], "prerequisite_dropped");
        assert_eq!(
            [queue.run("wait 2").code, queue.run("wait 3").code],
            [Some(8); 2]
        );
        assert_says(
            &queue.refused("edit 3 --block-on 1", "conflict"),
            &["cancelled or trashed"],
        );
        queue.ok("reopen 2");
        assert_eq!(queue.claim("").id, 2);
    }
}

#[test]
fn cancelling_a_whole_chain_strands_nothing_and_tells_nobody() {
    let queue = chain();
    queue.ok("cancel 1 2 3");
    assert_eq!(
        (
            queue.log("--event prerequisite_dropped").len(),
            queue.json("inbox")
        ),
        (0, json!([]))
    );
}

#[test]
fn a_cycle_is_refused_with_its_path() {
    let queue = chain();
    let before = queue.contents();
    assert_says(
        &queue.refused("edit 1 --block-on 3 --title changed", "conflict"),
        &["1 -> 3 -> 2 -> 1"],
    );
    assert_says(
        &queue.refused("edit 1 --block-on 1", "conflict"),
        &["1 -> 1"],
    );
    queue.refused("add itself --blocked-by 4", "not_found");
    assert_eq!(queue.contents(), before);
}

#[test]
fn wait_ends_when_all_have_succeeded() {
    let queue = chain();
    assert_eq!(queue.run("wait 3 --timeout 30ms").code, Some(3));
    let waiting = queue.spawn("wait 2 3 --json");
    queue.ok("done 1 2 3");
    assert_eq!(
        waiting
            .finish()
            .success()
            .matches("\"status\":\"resolved\"")
            .count(),
        2
    );
}

#[test]
fn wait_gives_up_as_soon_as_a_prerequisite_fails() {
    let queue = chain();
    let waiting = queue.spawn("wait 3");
    queue.ok(&format!(
        "fail {} --permanent --reason broken",
        queue.claim("")
    ));
    let outcome = waiting.finish();
    assert_eq!(outcome.code, Some(8));
    assert!(
        outcome.stderr.contains("task 3 waits on task 1"),
        "{outcome:?}"
    );
}

#[test]
fn the_tree_shows_both_directions() {
    let expected =
        "#3 new step\n\nWaits for\n└─ #2 new step\n   └─ #1 new step\n\nHolds back\n└─ #4 new last";
    let queue = chain();
    queue.add("last --blocked-by 3");
    assert_eq!(queue.ok("show 3 --tree"), expected);
    assert_eq!(
        queue.json("show 3 --tree")["prerequisites"][0]["prerequisites"][0]["id"],
        1
    );
}
