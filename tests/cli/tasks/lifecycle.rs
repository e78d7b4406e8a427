//! Finishing, failing, handing off and editing a task.

use serde_json::json;

use crate::support::{Queue, assert_has};

#[test]
fn a_result_is_json_or_else_text_or_else_the_note() {
    let queue = Queue::with_tasks(4, "");
    assert_eq!(
        queue.json("done 1 --result '{\"n\": 1}'")["result"],
        json!({"n": 1})
    );
    assert_eq!(
        queue.json("done 2 --result '007 agents'")["result"],
        "007 agents"
    );
    assert_eq!(queue.json("done 3 --note 42")["result"], "42");
    assert_has(
        &queue.json("done 4"),
        json!({"result": null, "status": "resolved"}),
    );
    assert_eq!(queue.events(4), ["created", "marked_done"]);
}

#[test]
fn repeating_done_with_the_same_token_succeeds_and_changes_nothing() {
    let queue = Queue::with_tasks(1, "");
    let claim = queue.claim("");
    queue.ok(&format!("done {claim} --result first"));
    let before = queue.contents();
    assert_eq!(
        queue.json(&format!("done {claim} --result second"))["result"],
        "first"
    );
    assert_eq!(queue.contents(), before);
    queue.refused("done 1", "conflict");
    queue.ok("reopen 1");
    queue.refused(&format!("done {claim}"), "claim_lost");
}

#[test]
fn a_task_fails_for_good_after_its_retries_and_done_clears_the_error() {
    let queue = Queue::with_tasks(1, "--max-retries 1 --assign me");
    let first = queue.json(&format!("fail {} --reason boom", queue.claim("")));
    assert_has(
        &first,
        json!({"status": "new", "retry_count": 1, "claimed_by": null, "assigned_to": first["author"]}),
    );
    let second = queue.json(&format!(
        "fail {} --reason again --retry-in 1h",
        queue.claim("")
    ));
    assert_has(
        &second,
        json!({"status": "failed", "retry_at": null, "result": {"error": {"message": "again"}}}),
    );
    assert_has(
        &queue.json("retry 1"),
        json!({"status": "new", "retry_count": 0}),
    );
    assert_eq!(
        queue.json(&format!("done {}", queue.claim("")))["result"],
        json!(null)
    );
}

#[test]
fn a_retry_or_a_release_can_wait_without_touching_the_chosen_date() {
    let queue = Queue::with_tasks(2, "");
    let failed = queue.json(&format!(
        "fail {} --reason busy --retry-in 1h",
        queue.claim("")
    ));
    assert_has(
        &failed,
        json!({"waiting_on": ["retry"], "scheduled_for": null, "retry_count": 1}),
    );
    assert_has(
        &queue.json(&format!("release {} --for 1h", queue.claim(""))),
        json!({"waiting_on": ["retry"], "retry_count": 0}),
    );
    assert_eq!(queue.run("claim").code, Some(3));
    queue.ok("edit 2 --clear retry_at");
    assert_eq!(queue.claim("").id, 2);
}

#[test]
fn a_handoff_reaches_its_reader_and_finished_work_goes_to_review() {
    let owner = Queue::new();
    let [author, first, second] = ["author", "first", "second"].map(|name| owner.member(name));
    author.add("report --assign first");
    assert_eq!(second.run("claim").code, Some(3));
    first.ok(&format!(
        "reassign {} --to second --lane writing --note 'figures done'",
        first.claim("")
    ));
    first.refused("show 1", "not_found");

    let claimed = second.json("claim --lane writing --personal");
    assert_has(
        &claimed["log"][2],
        json!({"note": "figures done", "from_claimed_by": "first", "to_assigned_to": "second"}),
    );
    assert_eq!(second.json("done 1")["status"], "review");
    second.refused("review accept 1", "forbidden");
    assert_has(
        &author.json("review return 1 --note shorter"),
        json!({"status": "new", "assigned_to": "second"}),
    );
    let kinds = |queue: &Queue| {
        let notices = queue.json("inbox");
        Vec::from_iter(
            notices
                .as_array()
                .unwrap()
                .iter()
                .map(|n| n["kind"].clone()),
        )
    };
    assert_eq!(kinds(&second), ["sent_back"]);
    second.ok("done 1");
    assert_eq!(kinds(&author), ["review_wanted"]);
    assert_has(
        &author.json("review accept 1"),
        json!({"status": "resolved", "completed_by": "second"}),
    );

    assert_eq!(second.ok("inbox"), "");
    assert_eq!(author.ok("inbox"), "");
}

#[test]
fn a_task_that_needs_a_person_is_pending_and_uses_no_retry() {
    let queue = Queue::with_tasks(1, "");
    let task = queue.json(&format!(
        "fail {} --needs-human --reason 'which size?'",
        queue.claim("")
    ));
    assert_has(
        &task,
        json!({"status": "pending", "retry_count": 0, "result": null}),
    );
    assert_has(
        &queue.json("inbox")[0],
        json!({"kind": "needs_human", "task": 1, "note": "which size?"}),
    );
}

#[test]
fn a_key_makes_add_repeatable_until_its_task_is_purged() {
    let queue = Queue::new();
    assert_has(
        &queue.json("add first --key k"),
        json!({"id": 1, "created": true}),
    );
    queue.ok("done 1");
    assert_has(
        &queue.json("add second --key k"),
        json!({"id": 1, "created": false, "title": "first"}),
    );
    queue.ok("trash 1");
    queue.refused("add second --key k", "conflict");
    queue.ok("purge --trash --yes");
    assert_eq!(queue.add("second --key k"), 2);
}

#[test]
fn an_edit_of_content_changes_only_what_it_names_and_keeps_the_claim() {
    let queue = Queue::with_tasks(1, "--set a=1 --type old --due +1d");
    let claim = queue.claim("");
    let task = queue.json("edit 1 --title new --set b=2 --clear type --note why");
    assert_has(
        &task,
        json!({"title": "new", "payload": {"a": "1", "b": "2"}, "type": null, "status": "claimed"}),
    );
    assert!(task["due_at"].is_string());
    let expected = json!({"event": "updated", "fields": ["title", "type", "payload"], "claimed_by": task["author"], "note": "why"});
    assert_has(queue.log("1").last().unwrap(), expected);
    queue.ok(&format!("done {claim}"));
}

#[test]
fn an_override_needs_no_token_and_ends_the_claim() {
    let queue = Queue::with_tasks(1, "");
    queue.member("other");
    queue.refused("edit 1 --status in_progress", "conflict");
    for flags in [
        "--release",
        "--status 'LH_Tasks-pend_task'",
        "--assign other",
    ] {
        queue.ok("edit 1 --status new");
        let claim = queue.claim("");
        assert_eq!(
            queue.json(&format!("edit 1 {flags}"))["claimed_by"],
            json!(null)
        );
        queue.refused(&format!("done {claim}"), "claim_lost");
    }
    queue.ok("edit 1 --unassign");
    queue.ok(&format!("fail {} --reason x", queue.claim("")));
    queue.ok("edit 1 --reset-retries");
    assert_has(
        queue.log("1").last().unwrap(),
        json!({"event": "admin_override", "retries_reset_from": 1}),
    );
}

#[test]
fn a_private_task_is_its_authors_to_start_and_no_workers_to_claim() {
    let author = Queue::new().member("author");
    author.add("dentist --stage private");
    assert_eq!(
        (author.run("claim").code, author.ids("--mine")),
        (Some(3), vec![1])
    );
    author.ok("start 1");
    author.ok("done 1");
    author.ok("trash 1");
    assert_eq!(
        (author.ids("--all"), author.ids("--stage trashed")),
        (vec![], vec![1])
    );
    assert_has(
        &author.json("restore 1"),
        json!({"stage": "private", "status": "resolved"}),
    );
}
