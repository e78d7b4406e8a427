//! The ids that an import tells, and taking a wrong import out again by them.

use serde_json::{Value, json};

use crate::support::{Queue, assert_has};

const PLAN: &str = r#"
{"title": "Ship", "key": "ship", "blocked_by": ["test", "old"]}
{"title": "Pack", "key": "pack", "parent": "ship"}
{"title": "Label", "key": "label", "parent": "pack", "status": "cancelled"}
{"title": "Here already", "key": "old"}
{"title": "Test", "key": "test", "blocked_by": ["build"]}
{"title": "Build", "key": "build", "status": "resolved"}
{"title": "Tidy", "key": "tidy", "parent": "build"}
"#;

fn undo(queue: &Queue, ids: &str) {
    queue.ok(&format!("trash {ids}"));
    queue.ok(&format!("purge {ids} --yes"));
    queue.ok("check");
}

fn created_ids(answer: &Value) -> String {
    let ranges = answer["created_ids"].as_array().unwrap().iter();
    Vec::from_iter(ranges.map(|range| range.as_str().unwrap())).join(",")
}

#[test]
fn the_ids_at_a_terminal_undo_a_wrong_plan_and_the_right_one_then_comes_in() {
    let queue = Queue::new();
    queue.add("earlier --key old");
    queue.write("plan.jsonl", PLAN);
    let mut terminal = queue.terminal(120, "claimq import plan.jsonl --lane wrong");
    terminal.exp_string("6 tasks created").unwrap();
    terminal.exp_string("The new ids are ").unwrap();
    let ids = terminal.exp_string(". If this was a mistake").unwrap();
    terminal.exp_eof().unwrap();
    assert_eq!(ids, "2-7");
    let later = queue.add("later");

    undo(&queue, &ids);
    assert_eq!(queue.ids("--all --sort id"), [1, later]);
    assert_eq!(queue.ids("--ready"), [1, later]);
    assert_eq!(queue.json("inbox"), json!([]));

    assert_eq!(
        queue.json("import plan.jsonl --lane right").to_string(),
        r#"{"created":6,"skipped":1,"created_ids":["9-14"]}"#
    );
    assert_has(
        &queue.task(9),
        json!({"lane": "right", "status": "new", "blocked_by": [1, 10, 12]}),
    );
}

#[test]
fn the_ids_in_the_json_undo_an_import_of_any_format() {
    let queue = Queue::with_tasks(2, "");
    for (name, content) in [
        ("titles.txt", "one\n"),
        ("rows.csv", "title,status\na,done\nb,on hold\n"),
        ("list.md", "- [x] a\n  - [ ] b\n    - [x] c\n"),
        (
            "issues.json",
            r#"[{"number":1,"title":"a","state":"CLOSED"},{"number":2,"title":"b","parent":{"number":1}}]"#,
        ),
    ] {
        queue.write(name, content);
        let wrong = queue.json(&format!("import {name}"));
        undo(&queue, &created_ids(&wrong));
        assert_eq!(queue.ids("--all --sort id"), [1, 2], "{name}");
        let right = queue.json(&format!("import {name}"));
        assert_eq!(right["created"], wrong["created"], "{name}");
        undo(&queue, &created_ids(&right));
    }
}

#[test]
fn an_older_parent_is_ready_again_and_an_older_dependent_is_parked() {
    let queue = Queue::with_tasks(2, "");
    queue.write("steps.csv", "title,parent,blocks\na,1,\nb,,2\n");
    let wrong = queue.json("import steps.csv --map parent=parent --map blocks=blocks");
    undo(&queue, &created_ids(&wrong));
    assert_eq!(queue.ids("--ready"), [1]);
    queue.ok("reopen 2");
    assert_eq!(queue.ids("--ready"), [1, 2]);
}

#[test]
fn no_id_is_told_of_a_task_that_was_updated_or_only_tried() {
    let queue = Queue::new();
    queue.add("earlier --key old");
    queue.write("plan.jsonl", PLAN);
    assert_has(
        &queue.json("import plan.jsonl --dry-run"),
        json!({"created": 6, "created_ids": []}),
    );
    assert_eq!(
        queue.json("import plan.jsonl --update").to_string(),
        r#"{"created":6,"skipped":0,"updated":1,"created_ids":["2-7"]}"#
    );
}
