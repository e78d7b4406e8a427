//! `report`.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has};

const HOUR: i64 = 3_600_000;

/// `writer` finished task 1 at its second attempt, has task 2 in review, failed task 3, asked about task 4
/// and is assigned task 5. Task 6 was finished long ago, 7 is cancelled, and 8 waits for nobody.
fn week() -> (Queue, Queue) {
    let queue = Queue::with_tasks(8, "--lane docs");
    let writer = queue.member("writer");
    queue.ok("edit 2 5 --assign writer");
    for (id, ending) in [
        (1, "fail --reason flaky"),
        (1, "done"),
        (2, "done"),
        (3, "fail --permanent --reason 'disk full'"),
        (4, "fail --needs-human --reason size"),
    ] {
        writer.ok(&format!("{ending} {}", writer.claim(&id.to_string())));
    }
    queue.ok("done 6");
    queue.ok("cancel 7");
    queue.sql(&format!(
        "UPDATE tasks SET finished_at = finished_at - {} WHERE id = 6;
         UPDATE tasks SET created_at = finished_at - 10 * {HOUR}, started_at = ended_at - 2 * {HOUR} WHERE id = 1;
         UPDATE attempts SET started_at = ended_at - {HOUR};
         UPDATE tasks SET created_at = finished_at - 6 * {HOUR}, started_at = ended_at - 5 * {HOUR} WHERE id = 2;
         UPDATE log SET at = at - 50 * {HOUR} WHERE task = 5",
        30 * 24 * HOUR
    ));
    queue.ok("edit 5 --priority high");
    (queue, writer)
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

#[test]
fn a_report_says_what_ended_what_waits_and_how_long_each_took() {
    let (queue, _) = week();
    let report = queue.json("report --since 2w");
    let me = queue.json("whoami")["account"].take();
    assert_eq!(
        report["counts"],
        json!({"finished": 2, "failed": 1, "cancelled": 1, "waiting": 4})
    );
    assert_eq!(
        report["finished_by"],
        json!([{"account": "writer", "count": 2}])
    );
    assert_has(
        &report["finished"][1],
        json!({"id": 1, "attempts": 2, "worked_ms": 3 * HOUR, "waited_ms": 7 * HOUR}),
    );
    assert_has(
        &report["failed"][0],
        json!({"id": 3, "by": "writer", "error": "disk full"}),
    );
    let waits = ["id", "needs", "account"].map(|name| column(&report["waiting"], name));
    assert_eq!(
        json!(waits),
        json!([
            [5, 2, 3, 4],
            ["work", "review", "retry", "answer"],
            ["writer", me, me, me]
        ])
    );
    assert_eq!(
        report["waiting"][0]["waited_ms"].as_i64().unwrap() / HOUR,
        50
    );
    let lane = json!({"lane": "docs", "finished": 2, "failed": 1, "median_worked_ms": 3 * HOUR, "median_waited_ms": HOUR});
    assert_has(&report["lanes"][0], lane);

    assert_eq!(queue.json("report --since 60d")["counts"]["finished"], 3);
    queue.refused("report --since tomorrow", "invalid");
    let short = queue.json("report --limit 1");
    assert_eq!(
        (column(&short["finished"], "id"), &short["lanes"]),
        (json!([2]), &report["lanes"])
    );
    assert_eq!(
        Client::of(&queue).call("report", json!({"lane": "docs"}))["finished"],
        report["finished"]
    );

    let text = queue.ok("report --limit 1");
    for words in [
        "2 finished, 1 failed and 1 cancelled",
        "2 by writer",
        "1 for writer (up to 2d)",
        "… and 3 more",
        "3h00m",
    ] {
        assert!(text.contains(words), "{words} is not in {text}");
    }
}

#[test]
fn a_report_covers_only_what_the_filters_choose_and_the_caller_may_see() {
    let (queue, writer) = week();
    let counts = |queue: &Queue, flags: &str| {
        let report = queue.json(&format!("report {flags}"));
        ["finished", "failed", "cancelled", "waiting"]
            .map(|name| report["counts"][name].as_i64().unwrap())
    };
    assert_eq!(counts(&queue, "--lane other"), [0; 4]);
    assert_eq!(counts(&queue, "task 3"), [0, 1, 0, 1]);
    assert_eq!(counts(&queue, "--status resolved"), [1, 0, 0, 0]);
    assert_eq!(counts(&writer, ""), [2, 0, 0, 2]);
    let stranger = queue.member("eve");
    assert_eq!(
        (counts(&stranger, ""), &stranger.json("report")["lanes"]),
        ([0; 4], &json!([]))
    );
}

#[test]
fn an_old_failure_stays_old_whatever_is_done_to_its_task() {
    let (queue, _) = week();
    queue.sql(&format!(
        "UPDATE tasks SET ended_at = ended_at - {} WHERE id = 3",
        30 * 24 * HOUR
    ));
    queue.ok("edit 3 --assign writer");
    let report = queue.json("report");
    assert_eq!(
        (&report["failed"], &report["waiting"][0]["id"]),
        (&json!([]), &json!(3))
    );
}

#[test]
fn a_title_stays_text_in_markdown() {
    let queue = Queue::new();
    queue.add(r"'a | b <img src=x> [c](d) *e* \'");
    queue.ok("done 1");
    let markdown = queue.ok("report --format markdown");
    assert!(
        markdown.contains(r"| 1 | a \| b \<img src=x> \[c\](d) \*e\* \\ |"),
        "{markdown}"
    );
    queue.refused("report --format markdown", "invalid");
}
