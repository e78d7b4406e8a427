//! Every released format still opens, whole. The files under tests/formats are never edited or regenerated.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Queue, assert_has};

fn released(name: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/formats")
            .join(name),
    )
    .unwrap()
}

/// Later releases may add fields, so only those that format 1 printed are compared.
fn assert_whole(queue: &Queue, except_held: bool) {
    let expected: Value = serde_json::from_slice(&released("1/tasks.json")).unwrap();
    for task in expected
        .as_array()
        .unwrap()
        .iter()
        .filter(|task| !except_held || task["claimed_by"].is_null())
    {
        assert_has(&queue.task(task["id"].as_i64().unwrap()), task.clone());
    }
    assert_eq!(queue.json("schedule list").as_array().unwrap().len(), 2);
    assert_has(
        &queue.json("lane list")[0],
        json!({"name": "l0", "limit": 2}),
    );
    assert_eq!(queue.json("init")["visibility"], "all");
    let lead = queue.with_variable("CLAIMQ_KEY", queue.ok("account key lead"));
    assert_eq!(lead.json("inbox")[0]["kind"], "review_wanted");
    assert_eq!(lead.add("next"), 9);
    queue.ok("check");
}

#[test]
fn a_queue_file_of_format_1_opens_whole() {
    let queue = Queue::missing();
    queue.write("queue.db", released("1/queue.db"));
    let key = String::from_utf8(released("1/doer.key")).unwrap();
    assert_eq!(
        queue.with_variable("CLAIMQ_KEY", key).json("whoami")["account"],
        "doer"
    );
    assert_whole(&queue, false);
}

#[test]
fn an_export_of_format_1_restores_whole() {
    let queue = Queue::missing();
    queue
        .feed("import --restore", released("1/export.jsonl"))
        .success();
    assert_whole(&queue, true);
}

#[test]
fn a_new_queue_has_the_schema_that_the_released_one_migrates_to() {
    let old = Queue::missing();
    old.write("queue.db", released("1/queue.db"));
    let schema = |queue: &Queue| -> String {
        queue.ok("check");
        queue
            .sqlite()
            .query_one(
                "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema",
                [],
                |row| row.get(0),
            )
            .unwrap()
    };
    assert_eq!(schema(&Queue::in_file()), schema(&old));
}

/// It has no claim, so the file and the export hold the same.
#[test]
fn a_queue_file_and_an_export_of_format_2_open_whole() {
    let (file, restored) = (Queue::missing(), Queue::new());
    file.write("queue.db", released("2/queue.db"));
    restored
        .feed("import --restore", released("2/export.jsonl"))
        .success();
    let expected: Value = serde_json::from_slice(&released("2/tasks.json")).unwrap();
    for queue in [file, restored] {
        for task in expected.as_array().unwrap() {
            assert_has(&queue.task(task["id"].as_i64().unwrap()), task.clone());
        }
        assert_eq!(queue.ok("output 1 --attempt 1"), "first\0try");
        assert_has(
            &queue.json("lane list")[0],
            json!({"name": "crawl", "rate": "10/5s"}),
        );
        assert_ne!(queue.run("status --check --lane crawl,etl").code, Some(4));
        assert_eq!(queue.json("schedule run etl").as_array().unwrap().len(), 2);
        queue.ok("check");
    }
}

/// In format 2 a parent held back no child, so it could wait for a task that waits for its child.
#[test]
fn the_plans_of_format_2_get_the_new_rules_and_nothing_in_them_is_stuck() {
    let (file, restored) = (Queue::missing(), Queue::new());
    file.write("queue.db", released("2/plans.db"));
    restored
        .feed("import --restore", released("2/plans.jsonl"))
        .success();
    assert_eq!(restored.status(14), "pending");
    for queue in [file, restored] {
        assert_eq!(queue.ids("--ready"), [1, 5, 12]);
        assert_eq!(queue.task(8)["waiting_on"], json!(["parent"]));
        for id in [1, 3, 2, 5, 6, 4, 12, 11, 10] {
            queue.ok("check");
            queue.ok(&format!("done {}", queue.claim(&id.to_string())));
        }
        let doer = queue.with_variable("CLAIMQ_KEY", queue.ok("account key doer"));
        doer.ok("reassign 9 --note anyone");
        doer.ok(&format!("done {}", doer.claim("9")));
        assert_eq!(queue.status(9), "review");
    }
}
