//! What the server costs a model's context.

use serde_json::{Value, json};

use super::Client;
use crate::support::Queue;

const LARGEST_REPLY: usize = 20_000;

#[track_caller]
fn small(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let reply = client.call(tool, arguments);
    assert!(
        client.last_bytes < LARGEST_REPLY,
        "{tool} answered with {} bytes",
        client.last_bytes
    );
    reply
}

/// Each field is either whole, or named in `cut` with a call that gives it whole. Returns the names in `cut`.
#[track_caller]
fn cut_fields(client: &mut Client, queue: &Queue, id: i64) -> Vec<String> {
    let reply = small(client, "get-task", json!({"id": id}));
    let mut cut = Vec::new();
    for (field, whole) in queue.task(id).as_object().unwrap() {
        if reply["task"][field] != *whole {
            let advice = reply["cut"][field].as_str().unwrap();
            assert!(
                advice.ends_with(&format!("get-task with id {id} and field {field}")),
                "{advice}"
            );
            let whole = queue.json(&format!("show {id} --field {field}"));
            assert!(
                client.task("get-task", json!({"id": id, "field": field}))[field] == whole,
                "{field}"
            );
            cut.push(field.clone());
        }
    }
    assert_eq!(
        reply["cut"].as_object().map_or(0, serde_json::Map::len),
        cut.len()
    );
    cut
}

/// Tokenizers take more than three bytes of such JSON for a token.
#[test]
fn the_tool_list_is_under_4000_tokens() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    assert_eq!(client.tools().len(), 20);
    assert!(client.last_bytes < 3 * 4000, "{} bytes", client.last_bytes);
}

#[test]
fn only_the_large_fields_of_a_task_are_cut() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    client.call(
        "create-task",
        json!({"title": "modest", "description": "word ".repeat(1000), "payload": {"a": 1}}),
    );
    assert_eq!(cut_fields(&mut client, &queue, 1), [""; 0]);

    let large = json!({"title": "large", "description": "語\"".repeat(250_000), "payload": vec![7; 100_000]});
    let reply = small(&mut client, "create-task", large);
    assert!(
        reply["task"]["description"]
            .as_str()
            .unwrap()
            .starts_with(&"語\"".repeat(100))
    );
    assert_eq!(
        cut_fields(&mut client, &queue, 2),
        ["description", "payload"]
    );
    assert_eq!(
        client.task("get-task", json!({"id": 2, "field": "payload.99999"}))["payload.99999"],
        7
    );
    assert!(small(&mut client, "claim-next-task", json!({"id": 2}))["task"]["token"].is_string());
}

#[test]
fn a_long_log_keeps_its_latest_entries_and_the_start_of_a_handoff_note() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::of(&queue);
    for step in 0..150 {
        client.call(
            "add-note",
            json!({"id": 1, "note": format!("step {step} ").repeat(50)}),
        );
    }
    client.call(
        "reassign-task",
        json!({"id": 1, "note": "left to do ".repeat(5000)}),
    );
    let reply = small(&mut client, "claim-next-task", json!({}));
    let [.., step, handoff, claimed] = &reply["task"]["log"].as_array().unwrap()[..] else {
        panic!("{reply}")
    };
    assert_eq!(step["note"], "step 149 ".repeat(50));
    assert!(
        handoff["note"]
            .as_str()
            .unwrap()
            .starts_with(&"left to do ".repeat(200))
    );
    assert_eq!(
        (&claimed["event"], &claimed["note"]),
        (&json!("claimed"), &Value::Null)
    );
    assert_eq!(cut_fields(&mut client, &queue, 1), ["log"]);
}

/// A control character costs the most, because it is escaped twice.
#[test]
fn a_task_with_every_field_at_its_limit_still_fits() {
    let queue = Queue::with_tasks(10_000, "");
    let (name, costly) = ("🦀".repeat(64), |bytes| "\u{1}".repeat(bytes));
    let agent = queue.member(&name);
    queue.ok(&format!("account role {name} staff"));
    let mut client = Client::of(&agent);
    let task = json!({
        "title": costly(4096), "key": costly(512), "source": costly(4096), "source_id": costly(4096),
        "description": costly(1 << 20), "payload": costly(170_000), "lane": name, "type": name, "assigned_to": name,
        "blocked_by": Vec::from_iter(1..=10_000),
    });
    let id = small(&mut client, "create-task", task)["task"]["id"]
        .as_i64()
        .unwrap();
    for _ in 0..3 {
        small(
            &mut client,
            "reassign-task",
            json!({"id": id, "to": name, "note": costly(64 << 10)}),
        );
    }
    let expected = [
        "title",
        "description",
        "payload",
        "blocked_by",
        "source",
        "source_id",
        "key",
        "log",
        "prerequisites",
    ];
    assert_eq!(cut_fields(&mut client, &queue, id), expected);
}

#[test]
fn an_error_about_a_huge_argument_is_short() {
    let queue = Queue::new();
    let (mut client, huge) = (Client::of(&queue), "x".repeat(100_000));
    for arguments in [
        json!({&huge: 1}),
        json!({"status": huge}),
        json!({"limit": huge}),
        json!({"author": huge}),
    ] {
        client.refused("list-tasks", arguments, "invalid");
        assert!(client.last_bytes < 2000);
    }
}

#[test]
fn pages_reach_every_task_once_and_say_how_to_go_on() {
    let queue = Queue::with_tasks(60, "");
    queue
        .feed(
            "import --format lines",
            format!("{}\n", "\"".repeat(4096)).repeat(60),
        )
        .success();
    let mut client = Client::of(&queue);
    let first = client.call("list-tasks", json!({}));
    assert_eq!(
        first["tasks"][0],
        json!({"id": 1, "title": "task 1", "status": "new", "priority": "normal"})
    );
    assert_eq!([&first["total"], &first["next_offset"]], [120, 25]);
    assert!(first["hint"].as_str().unwrap().contains("offset 25"));

    for limit in [7, 100_000] {
        let (mut ids, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let mut page = small(
                &mut client,
                "list-tasks",
                json!({"limit": limit, "offset": offset}),
            );
            ids.extend(
                page["tasks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|task| task["id"].as_i64().unwrap()),
            );
            offset = page["next_offset"].take();
        }
        assert_eq!(ids, Vec::from_iter(1..=120));
    }
    assert_eq!(
        client.call("list-tasks", json!({"offset": 500}))["tasks"],
        json!([])
    );
}
