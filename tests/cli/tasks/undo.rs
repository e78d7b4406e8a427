//! `undo`, and the question that `cancel --tree` asks.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, UNTIL_GO, assert_has, assert_says, wait_until};

/// Every task, without the time of its last change.
fn state(queue: &Queue) -> Value {
    let mut tasks = queue.json("list --stage active,draft,proposed,private,trashed --sort id");
    for task in tasks.as_array_mut().unwrap() {
        task["updated_at"].take();
    }
    tasks
}

/// Task 1 is a plan whose parts are in review (2), failed (3), asking (4), waiting for a retry (5),
/// behind that one (6) and cancelled before (7). Task 8 is outside the plan, and needs task 2.
fn plan() -> (Queue, Queue) {
    let queue = Queue::new();
    let writer = queue.member("writer");
    queue.add("plan");
    for flags in ["--assign writer", "", "", "", "--blocked-by 5", ""] {
        queue.add(&format!("part --parent 1 {flags}"));
    }
    queue.add("outside --blocked-by 2");
    writer.ok("done 2 --result 42");
    for (id, flags) in [
        (3, "--permanent"),
        (4, "--needs-human"),
        (5, "--retry-in 1h"),
    ] {
        writer.ok(&format!(
            "fail {} --reason why {flags}",
            writer.claim(&id.to_string())
        ));
    }
    queue.ok("cancel 7");
    (queue, writer)
}

fn inbox(queue: &Queue) -> Vec<String> {
    let notices = queue.json("inbox");
    let notices = notices.as_array().unwrap().iter();
    let mut notices = Vec::from_iter(notices.map(|notice| {
        json!(["task", "kind", "actor", "note"].map(|name| &notice[name])).to_string()
    }));
    notices.sort();
    notices
}

#[test]
fn a_cancelled_plan_goes_back_as_it_was_with_its_notices() {
    let (queue, _) = plan();
    let (before, notices) = (state(&queue), inbox(&queue));
    queue.ok("cancel 1 --tree");
    queue.ok("note 3 why was this cancelled");
    assert_eq!(queue.status(8), "pending");

    let cancelled = queue.contents();
    let previews = queue.json("undo 1 --tree --dry-run");
    let status = |preview: &Value| {
        format!(
            "{} {}",
            preview["id"],
            preview["changes"]["status"]["to"].as_str().unwrap()
        )
    };
    let expected = [
        "1 new",
        "2 review",
        "3 failed",
        "4 pending",
        "5 new",
        "6 new",
        "8 new",
    ];
    assert_eq!(
        Vec::from_iter(previews.as_array().unwrap().iter().map(status)),
        expected
    );
    assert_eq!(queue.contents(), cancelled);

    assert_has(
        &queue.json("undo 1 --tree --note sorry"),
        json!({"id": 1, "status": "new"}),
    );
    assert_eq!((state(&queue), inbox(&queue)), (before, notices));
    let log = queue.log("2");
    let [.., mistake, undoing] = &log[..] else {
        panic!("{log:?}")
    };
    assert_eq!(mistake["event"], "cancelled");
    assert_has(
        undoing,
        json!({"event": "undone", "undoes": mistake["id"], "action": "cancel", "note": "sorry"}),
    );
    assert_says(
        &queue.refused("undo 1 --tree", "conflict"),
        &["undone already"],
    );
    queue.ok("check");
}

#[test]
fn each_kind_of_mistake_goes_back_even_after_an_export() {
    for mistake in [
        "defer 2-6",
        "trash 1-8",
        "cancel 2-6",
        "edit 2-6 --title x --description y --set a=b --tag t --priority low --due +1d --lane l --mutex m --reviewer writer",
        "edit 2-6 --status resolved --assign me --reset-retries --max-retries 9",
        "edit 2-6 --stage trashed",
        "edit 3-6 --clear parent,blocked_by,retry_at --after 2",
        "edit 8 --after 2 --block-on 3",
        "edit 2 --parent 8",
    ] {
        let (queue, _) = plan();
        let before = state(&queue);
        queue.ok(mistake);
        assert_ne!(state(&queue), before, "{mistake}");
        let copy = queue.exported_copy();
        for queue in [&queue, &copy] {
            queue.ok(&format!("undo {}", mistake.split(' ').nth(1).unwrap()));
            assert_eq!(state(queue), before, "{mistake}");
            queue.ok("check");
        }
    }
}

#[test]
fn an_edit_of_texts_or_of_a_command_goes_back() {
    let queue = Queue::new();
    queue.add(r#"one --description 'the old words' --payload '{"b":1.50,"a":[null]}'"#);
    queue.ok("submit -- echo right");
    let before = state(&queue);
    queue.ok("edit 1 --clear description,payload");
    queue.ok("edit 2 -- echo wrong");
    queue.ok("undo 1 2");
    assert_eq!(state(&queue).to_string(), before.to_string());
}

#[test]
fn nothing_is_undone_if_one_task_has_changed_since() {
    let (queue, _) = plan();
    queue.ok("cancel 1 --tree");
    queue.ok("edit 6 --priority high");
    queue.ok("reopen 5");
    let before = queue.contents();
    assert_says(
        &queue.refused("undo 1 --tree", "conflict"),
        &["task 5 has changed since it was cancelled", "reopened"],
    );
    assert_says(&queue.refused("undo 2 5", "conflict"), &["task 5"]);
    assert_says(
        &queue.refused("undo 2 8", "conflict"),
        &["task 8 has no cancel"],
    );
    queue.refused("undo 2 99", "not_found");
    assert_eq!(queue.contents(), before);

    let parent = queue.add("goes on without its part");
    let part = queue.add(&format!("part --parent {parent}"));
    queue.ok(&format!("cancel {part}"));
    queue.sql("UPDATE log SET at = at - 1");
    queue.ok(&format!("done {parent}"));
    assert_says(
        &queue.refused(&format!("undo {part}"), "conflict"),
        &[&format!("reopen {parent}")],
    );
}

#[test]
fn the_descendants_can_follow_later_but_not_those_of_another_command() {
    let (queue, _) = plan();
    let before = state(&queue);
    for mistake in ["cancel 1 --tree", "edit 1 --stage draft", "defer 6 1 5"] {
        queue.ok(mistake);
        assert!(queue.run("undo 1").stderr.contains("--tree"), "{mistake}");
        assert_ne!(state(&queue), before, "{mistake}");
        queue.ok("undo 1 --tree");
        assert_eq!(state(&queue), before, "{mistake}");
    }
    queue.ok("cancel 1 --tree");
    queue.ok("reopen 1");
    queue.ok("cancel 1 --tree");
    queue.ok("undo 1 --tree");
    assert_eq!(queue.ids("--status cancelled"), [2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_dependent_stays_parked_until_each_of_its_losses_is_undone() {
    let queue = Queue::with_tasks(3, "");
    let [both, decided, asked] = [(); 3].map(|()| queue.add("dependent --blocked-by 1,2"));
    queue.ok(&format!("reassign {asked} --status pending --note wait"));
    queue.ok("cancel 1");
    queue.ok("trash 2");
    queue.ok(&format!("cancel {decided}"));
    queue.ok("undo 1");
    assert_eq!(queue.status(both), "pending");
    queue.ok("undo 2");
    assert_eq!(
        [both, decided, asked].map(|id| queue.status(id)),
        ["new", "cancelled", "pending"]
    );
    assert!(!inbox(&queue).concat().contains("prerequisite_dropped"));
    queue.ok(&format!("undo {decided}"));
    assert_has(
        &queue.task(decided),
        json!({"status": "new", "waiting_on": ["prerequisites"]}),
    );

    // A loss that was not undone is still for the author to decide on.
    for line in ["cancel 1", "reopen 1", "cancel 2", "undo 2"] {
        queue.ok(line);
    }
    assert_eq!(queue.status(both), "pending");
    for line in [&format!("trash {both}"), "cancel 1", "undo 1"] {
        queue.ok(line);
    }
    assert_eq!(queue.status(both), "pending");
}

#[test]
fn a_repeated_edit_is_one_mistake_and_a_prerequisite_that_goes_takes_its_loss_along() {
    let queue = Queue::with_tasks(2, "");
    for line in [
        "edit 2 --block-on 1",
        "edit 2 --block-on 1",
        "cancel 1",
        "undo 2",
    ] {
        queue.ok(line);
    }
    assert_has(&queue.task(2), json!({"status": "new", "blocked_by": []}));
}

#[test]
fn an_ended_claim_stays_ended_and_a_command_with_no_retry_left_fails() {
    let queue = Queue::new();
    queue.add("by hand --max-retries 0");
    let claim = queue.claim("");
    for retries in [0, 1] {
        queue.ok(&format!("submit --max-retries {retries} -- {UNTIL_GO}"));
    }
    let worker = queue.spawn("work --commands --jobs 2 --drain --trust me");
    wait_until("both run", || queue.ids("--status new").is_empty());
    queue.ok("cancel 1-3");
    worker.finish();
    queue.ok("undo 1-3");
    assert_eq!(
        [1, 2, 3].map(|id| queue.status(id)),
        ["new", "failed", "new"]
    );
    assert!(
        queue
            .ok("show 2 --field result")
            .contains("interrupted when it was cancelled")
    );
    queue.refused(&format!("done {claim}"), "claim_lost");
}

#[test]
fn a_command_that_may_still_be_exiting_is_not_started_again_at_once() {
    let queue = Queue::new();
    queue.ok("submit --max-retries 1 -- sh -c 'trap \"\" TERM; touch up; while [ -e up ]; do sleep 0.02; done'");
    let worker = queue.spawn("work --commands --once --grace 1h --trust me");
    wait_until("it runs", || queue.path("up").exists());
    queue.ok("cancel 1");
    // The delay counts from the cancel, which this keeps from running out on a slow machine.
    queue.sql("UPDATE log SET at = at + 3600000 WHERE event = 'cancelled'");
    assert_has(
        &queue.json("undo 1"),
        json!({"status": "new", "waiting_on": ["retry"]}),
    );
    std::fs::remove_file(queue.path("up")).unwrap();
    worker.finish();
}

#[test]
fn an_undo_takes_the_permission_of_what_it_undoes() {
    let queue = Queue::new();
    let (ann, bob) = (queue.member("ann"), queue.member("bob"));
    ann.add("plan");
    let claim = bob.claim("");
    bob.add("part --parent 1");
    bob.ok(&format!("release {claim}"));
    ann.ok("cancel 1 --tree");
    bob.refused("undo 1", "forbidden");
    queue.member("eve").refused("undo 1", "not_found");
    ann.refused("undo 2", "forbidden");
    let reply = Client::of(&ann).call("undo-task", json!({"id": 1, "tree": true}));
    assert_eq!(
        (&reply["task"]["status"], &reply["undone_descendants"]),
        (&json!("new"), &json!(1))
    );

    queue.ok("edit 2 --clear parent");
    bob.refused("undo 2", "forbidden");

    for by_staff in ["--assign bob", "--status deferred", "--stage proposed"] {
        queue.ok(&format!("edit 1 {by_staff}"));
        ann.refused("undo 1", "forbidden");
        queue.ok("undo 1");
    }
    queue.ok("edit 1 --priority low --lane other");
    ann.ok("undo 1");
    let id = ann.ok("submit -- true");
    ann.ok(&format!("edit {id} -- false"));
    queue.refused(&format!("undo {id}"), "forbidden");
}

#[test]
fn a_plan_that_took_several_transactions_to_cancel_comes_back_in_one() {
    let queue = Queue::new();
    let part = |number| {
        format!(
            "p{number},part,top,{}\n",
            if number > 2400 { "p1" } else { "" }
        )
    };
    let rows = String::from_iter((1..=2500).map(part));
    queue
        .feed(
            "import --format csv",
            format!("key,title,parent,blocked_by\ntop,plan,,\n{rows}"),
        )
        .success();
    queue.ok("cancel 1 --tree");
    assert_eq!(queue.ok("list --count"), "0");
    queue.ok("undo 1 --tree");
    assert_eq!(queue.ok("list --status new --count"), "2501");
    queue.ok("check");
}

#[test]
fn at_a_terminal_cancelling_a_tree_says_how_many_and_asks() {
    let (queue, _) = plan();
    for (answer, said, status) in [
        ("n", "nothing was cancelled", "new"),
        ("y", "claimq undo 1 --tree", "cancelled"),
    ] {
        let mut terminal = queue.terminal(100, "claimq cancel 1 --tree");
        terminal
            .exp_string("Cancel #1 and 5 unfinished sub-tasks?")
            .unwrap();
        terminal
            .send(answer)
            .and_then(|_| terminal.flush())
            .unwrap();
        assert!(terminal.exp_eof().unwrap().contains(said));
        assert_eq!(queue.status(1), status);
    }
    queue.ok("undo 1 --tree");
    let said = queue
        .terminal(100, "claimq cancel 1 --tree --yes")
        .exp_eof()
        .unwrap();
    assert!(said.contains("#1 cancelled, with 5 sub-tasks"), "{said}");
}
