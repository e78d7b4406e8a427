//! The links and records of beads that claimq has no word for.

use serde_json::json;

use super::{assert_mentions, bead, each, imported};

#[test]
fn a_second_parent_of_a_bead_waits_for_it() {
    let lines = [
        bead(
            "part",
            json!({}),
            &[("parent-child", "a"), ("parent-child", "b")],
        ),
        bead("a", json!({}), &[]),
        bead("b", json!({}), &[]),
    ];
    let (queue, _) = imported("issues.jsonl", &lines.concat(), "");
    assert_eq!(each(&queue, "parent"), json!([2, null, null]));
    assert_eq!(each(&queue, "blocked_by"), json!([[], [1], [1]]));
}

#[test]
fn a_gate_blocks_a_pinned_bead_does_not_and_neither_is_ready_work() {
    let lines = [
        bead(
            "free",
            json!({}),
            &[("blocks", "flag"), ("blocks", "status")],
        ),
        bead("gated", json!({}), &[("blocks", "gate")]),
        bead("gate", json!({"issue_type": "gate"}), &[]),
        bead("flag", json!({"pinned": true}), &[("parent-child", "free")]),
        bead("status", json!({"status": "pinned"}), &[]),
        bead("child", json!({}), &[("parent-child", "status")]),
    ];
    let (queue, said) = imported("issues.jsonl", &lines.concat(), "");
    assert_eq!(queue.ids("--ready"), [1, 6]);
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "new", "deferred", "deferred", "deferred", "new"])
    );
    assert_mentions(&said, &["Dropped 4 links to a pinned record"]);
}

#[test]
fn a_bead_that_was_closed_as_a_duplicate_is_cancelled() {
    let closed = |id, reason| bead(id, json!({"status": "closed", "close_reason": reason}), &[]);
    let lines = [
        closed("a", "Duplicate of bd-7"),
        closed("b", "Won't fix: too costly"),
        bead("c", json!({"status": "closed"}), &[("duplicates", "a")]),
        closed("d", "Duplicate rows are gone"),
    ];
    let (queue, _) = imported("issues.jsonl", &lines.concat(), "");
    assert_eq!(
        each(&queue, "status"),
        json!(["cancelled", "cancelled", "cancelled", "resolved"])
    );
}
