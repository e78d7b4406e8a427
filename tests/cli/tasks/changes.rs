//! What an edit changed, or would change.

use serde_json::json;

use crate::mcp::Client;
use crate::support::{Queue, assert_has};

#[test]
fn a_dry_run_shows_the_changes_that_the_edit_then_logs() {
    let queue = Queue::with_tasks(2, "--lane old");
    let (before, flags) = (queue.contents(), "--priority high --lane new --block-on 2");
    let content = json!({
        "priority": {"from": "normal", "to": "high"},
        "blocked_by": {"from": [], "to": [2]},
    });
    let mut all = content.clone();
    all["lane"] = json!({"from": "old", "to": "new"});
    assert_eq!(
        queue.json(&format!("edit 1 {flags} --dry-run"))["changes"],
        all
    );
    assert_eq!(
        queue.ok("edit 1 2 --title 'task 2' --dry-run"),
        "#1 task 1\n  title: \"task 1\" → \"task 2\"\n#2 task 2\n  nothing would change"
    );
    queue.refused("edit 1 --block-on 1 --dry-run", "conflict");
    let arguments = json!({"id": 1, "priority": "high", "block_on": [2], "dry_run": true});
    assert_eq!(
        Client::of(&queue).call("update-task", arguments)["changes"],
        content
    );
    assert_eq!(queue.contents(), before);

    queue.ok(&format!("edit 1 {flags}"));
    assert_has(
        &queue.log("1")[1],
        json!({"event": "updated", "changes": content}),
    );
    assert!(queue.ok("show 1").contains("priority: normal → high"));
    assert!(
        queue
            .ok("log --event admin_override")
            .ends_with("lane: old → new")
    );
}

#[test]
fn a_huge_change_is_whole_in_json_and_cut_for_a_reader() {
    let queue = Queue::with_tasks(1, "");
    let text = |ending: &str| "word ".repeat(100_000) + ending;
    for ending in ["draft", "final"] {
        queue
            .feed("edit 1 --description-file -", text(ending))
            .success();
    }
    assert_eq!(
        queue.log("1")[2]["changes"]["description"]["from"],
        text("draft")
    );
    let lines = queue.ok("log 1");
    assert!(
        lines.len() < 1000 && lines.contains("word draft\" → …"),
        "{lines:.1000}"
    );

    let reply = Client::of(&queue).call("get-task", json!({"id": 1}));
    assert_eq!(reply["task"]["log"].as_array().unwrap().len(), 3);
    assert!(reply["cut"]["log"].is_string());
}

#[test]
fn an_author_corrects_the_lane_of_their_own_task_while_nobody_holds_it() {
    let queue = Queue::new();
    let (ada, bob) = (queue.member("ada"), queue.member("bob"));
    ada.add("typo --lane dcos --assign bob");
    bob.refused("edit 1 --lane docs", "forbidden");
    ada.refused("edit 1 --lane docs --unassign", "forbidden");
    ada.ok("edit 1 --clear lane");
    let task = Client::of(&ada).task("update-task", json!({"id": 1, "lane": "docs"}));
    assert_eq!(task["lane"], "docs");
    let changes = json!({"lane": {"from": null, "to": "docs"}});
    assert_has(
        &queue.log("1")[2],
        json!({"event": "updated", "changes": changes}),
    );
    bob.claim("--lane docs");
    ada.refused("edit 1 --lane other", "forbidden");
}
