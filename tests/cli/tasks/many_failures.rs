//! Finding, and clearing away, many tasks at once.

use serde_json::json;

use crate::support::{Queue, assert_says};

/// Tasks 1 and up, failed for these reasons.
pub fn failed_with(reasons: &[&str]) -> Queue {
    let queue = Queue::with_tasks(reasons.len(), "--max-retries 0");
    for reason in reasons {
        queue.ok(&format!("fail {} --reason '{reason}'", queue.claim("")));
    }
    queue
}

#[test]
fn a_list_is_filtered_by_any_part_of_the_last_failure() {
    let queue = failed_with(&[
        "HTTP 429",
        "exit 1\nthe \"Überlast\" was 100%",
        "gone",
        "http 429",
    ]);
    queue.add("'HTTP 429 in a title'");
    assert_eq!(queue.ids("--error 'Http 429'"), [1, 4]);
    assert_eq!(queue.ids("--error '\"überlast\"'"), [2]);
    assert_eq!(queue.ids("--error %"), [2]);
    assert_eq!(queue.ids("--error message"), [0; 0]);
    assert_eq!(queue.ids("'task 4' --error 429"), [4]);
    queue.ok("retry 1,4");
    queue.ok(r#"done 4 --result '{"error":{"message":"429"}}'"#);
    assert_eq!(queue.ids("--all --error 429"), [1]);
}

#[test]
fn a_purge_keeps_to_its_lanes_and_leaves_open_tasks() {
    let queue = Queue::with_tasks(4, "--lane a");
    queue.add("other --lane b");
    queue.ok("done 1,5");
    queue.ok("trash 2");
    queue.ok("edit 3 --status failed");
    assert_eq!(
        queue.json("purge --lane a --older-than 1d --yes")["purged"],
        0
    );
    assert_eq!(queue.json("purge --lane a --trash --dry-run")["purged"], 1);
    assert_eq!(queue.json("purge --lane a --yes")["purged"], 2);
    assert_eq!(queue.ids("--all"), [3, 4, 5]);
    queue.ok("check");
}

#[test]
fn a_purge_of_ids_takes_all_or_none_and_passes_over_earlier_gaps() {
    let queue = Queue::with_tasks(6, "");
    queue.ok("cancel 1-5");
    let before = queue.contents();
    assert_says(
        &queue.refused("purge 4-6 --yes", "conflict"),
        &["task 6", "cancel"],
    );
    assert_says(&queue.refused("purge 1,7 --yes", "not_found"), &["task 7"]);
    assert_says(&queue.refused("purge 1", "invalid"), &["--yes"]);
    queue.feed("purge - --yes", "").success();
    assert_eq!(queue.contents(), before);

    assert_eq!(
        queue.json("purge 2 --yes"),
        json!({"purged": 1, "dry_run": false})
    );
    queue.refused("purge 2 --yes", "not_found");
    assert_eq!(queue.json("purge 4,1-3 --yes")["purged"], 3);
    assert_eq!(queue.ids("--all"), [5, 6]);
    queue.member("ann").refused("purge 5 --yes", "forbidden");
}

#[test]
fn every_command_on_several_tasks_takes_ranges_and_lists() {
    let queue = Queue::with_tasks(5, "--review");
    for (command, status) in [
        ("edit --status failed", "failed"),
        ("retry", "new"),
        ("defer", "deferred"),
        ("reopen", "new"),
        ("done", "review"),
        ("review return --note again", "new"),
        ("done", "review"),
        ("review accept", "resolved"),
        ("wait", "resolved"),
        ("close", "closed"),
        ("reopen", "new"),
        ("cancel", "cancelled"),
        ("trash", "cancelled --stage trashed"),
        ("restore", "cancelled"),
    ] {
        queue.ok(&format!("{command} 1-2,4 5-5"));
        let mut changed = queue.ids(&format!("--status {status}"));
        changed.retain(|id| *id != 3);
        assert_eq!(changed, [1, 2, 4, 5], "{command}");
        assert_eq!(queue.events(3), ["created"], "{command}");
    }
}
