//! An account finds its way back to the tasks that it holds, and to those that it had.

use serde_json::json;

use crate::mcp::Client;
use crate::support::{Queue, UNTIL_GO, assert_has, assert_says, wait_until};

#[test]
fn a_claim_names_what_the_account_holds_outside_work() {
    let queue = Queue::with_tasks(6, "");
    let worker = queue.spawn(&format!("work --any --once -- {UNTIL_GO}"));
    wait_until("the worker has a task", || queue.status(1) != "new");
    queue.member("ann").claim("");
    assert_eq!(queue.run("claim --resume").code, Some(3));

    assert_has(&queue.json("claim"), json!({"id": 3, "also_held": []}));
    assert_says(
        &queue.refused("claim 3", "conflict"),
        &["held by you", "claimq claim 3 --resume"],
    );
    let resumed = queue.claim("--resume");
    assert_eq!(resumed.id, 3);
    queue.ok(&format!("renew {resumed}"));

    assert!(queue.ok("claim").ends_with("Also held #3"));
    let mut client = Client::of(&queue);
    assert_eq!(
        client.task("claim-next-task", json!({}))["also_held"],
        json!([3, 4])
    );
    assert_says(
        &queue.refused("claim --resume", "conflict"),
        &["3, 4, 5", "claim 3 --resume"],
    );
    client.refused("claim-next-task", json!({"resume": true}), "conflict");
    assert_eq!(queue.json("claim 4 --resume")["also_held"], json!([3, 5]));
    queue.write("go", "");
    worker.finish().success();
}

/// Task 1 is urgent, 2 and 3 are older than the tasks 4 and 5 that came back to `writer`, and its task 6 is low.
fn with_returned_tasks() -> (Queue, Queue) {
    let queue = Queue::with_tasks(6, "--lane docs");
    queue.ok("edit 1 --priority urgent");
    queue.ok("edit 6 --priority low");
    queue.ok("edit 5 6 --review");
    let writer = queue.member("writer");
    writer.ok(&format!(
        "fail {} --needs-human --reason size",
        writer.claim("4")
    ));
    queue.ok("answer 4 large");
    for id in [5, 6] {
        writer.ok(&format!("done {}", writer.claim(&id.to_string())));
        queue.ok(&format!("review return {id} --note again"));
    }
    (queue, writer)
}

#[test]
fn a_task_that_came_back_is_first_in_its_priority_for_the_account_that_had_it() {
    for flags in ["", "--lane docs"] {
        let (_, writer) = with_returned_tasks();
        assert_eq!([(); 6].map(|()| writer.claim(flags).id), [1, 4, 5, 2, 3, 6]);
    }
    let (_, writer) = with_returned_tasks();
    let batch = writer.json("claim --count 9");
    let ids = Vec::from_iter(batch.as_array().unwrap().iter().map(|task| &task["id"]));
    assert_eq!(json!(ids), json!([1, 4, 5, 2, 3, 6]));

    let (queue, writer) = with_returned_tasks();
    writer.ok("work --any --drain -- sh -c 'echo $CLAIMQ_ID >> order'");
    assert_eq!(queue.read("order"), "1\n4\n5\n2\n3\n6\n");
}

#[test]
fn others_take_it_in_its_usual_turn_and_its_lane_still_binds() {
    let (queue, writer) = with_returned_tasks();
    assert_eq!([(); 4].map(|()| queue.claim("").id), [1, 2, 3, 4]);
    let other = queue.add("elsewhere --lane code");
    let again = queue.add("elsewhere --lane code");
    assert_eq!(writer.claim("--lane code").id, other);
    queue.ok("lane pause docs");
    assert_eq!(writer.claim("").id, again);
}
