//! Keys, ranges and lists of lanes, as arguments of the tools.

use serde_json::json;

use super::client::Client;
use crate::support::Queue;

#[test]
fn a_key_or_a_range_stands_for_ids() {
    let queue = Queue::with_tasks(3, "");
    queue.add("keyed --key PROJ-1");
    let mut client = Client::of(&queue);
    let added = client.call(
        "create-task",
        json!({"title": "last", "blocked_by": ["1-2", "key:PROJ-1"]}),
    );
    assert_eq!(added["task"]["blocked_by"], json!([1, 2, 4]));
    let claimed = client.call("claim-next-task", json!({"id": "key:PROJ-1"}));
    client.call(
        "complete-task",
        json!({"id": "key:PROJ-1", "token": claimed["task"]["token"]}),
    );
    let status = client.call("get-task", json!({"id": "key:PROJ-1", "field": "status"}));
    assert_eq!(status["task"], json!({"id": 4, "status": "resolved"}));
}

#[test]
fn lanes_split_on_commas_and_a_name_with_one_still_matches() {
    let queue = Queue::new();
    for lane in ["a", "b", "c,d", "e"] {
        queue.add(&format!("task --lane {lane}"));
    }
    let mut client = Client::of(&queue);
    for (lane, total) in [
        (json!("a,b"), 2),
        (json!(["a,b", "e"]), 3),
        (json!("c,d"), 1),
        (json!(["c,d"]), 1),
        (json!("a;b"), 2),
    ] {
        assert_eq!(
            client.call("list-tasks", json!({"lane": lane}))["total"],
            total,
            "{lane}"
        );
    }
    assert_eq!(
        client.call("claim-next-task", json!({"lane": ["x,b"]}))["task"]["id"],
        2
    );
}

#[test]
fn tasks_are_found_by_their_last_failure() {
    let queue = crate::tasks::many_failures::failed_with(&["gone", "HTTP 429"]);
    let page = Client::of(&queue).call("list-tasks", json!({"error": "http 429"}));
    assert_eq!(
        (&page["total"], &page["tasks"][0]["id"]),
        (&json!(1), &json!(2))
    );
}
