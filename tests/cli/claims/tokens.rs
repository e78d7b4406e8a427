//! Resuming a claim whose token was lost, and adding a task under a token.

use serde_json::json;

use crate::mcp::Client;
use crate::support::{Queue, assert_has, assert_says, wait_until};

#[test]
fn a_resumed_claim_has_a_new_token_and_is_still_the_same_attempt() {
    let queue = Queue::with_tasks(2, "");
    let agent = queue.member("agent");
    let lost = agent.claim("1");
    assert_says(
        &agent.refused("done 1", "token_required"),
        &["claim 1 --resume"],
    );
    queue.refused("claim 1 --resume", "forbidden");
    queue.refused("claim 2 --resume", "conflict");
    agent.refused("claim 2 --resume", "not_found");

    let second = agent.claim("1 --resume");
    agent.refused(&format!("renew {lost}"), "claim_lost");
    let mut client = Client::of(&agent);
    let third = client.claim(json!({"id": 1, "resume": true})).unwrap();
    agent.refused(&format!("done {second}"), "claim_lost");
    assert_has(
        &client.task("complete-task", third),
        json!({"status": "resolved", "retry_count": 0}),
    );
    assert_eq!(
        queue.events(1),
        ["created", "claimed", "resumed", "resumed", "completed"]
    );
    assert_eq!(queue.task(1)["attempts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_workers_claim_is_resumed_only_once_the_worker_is_dead() {
    let queue = Queue::with_tasks(1, "");
    let mut worker = queue.spawn("work --any -- sh -c 'echo yes > running; sleep 600'");
    wait_until("the command runs", || !queue.read("running").is_empty());
    assert_says(&queue.refused("claim 1 --resume", "conflict"), &["worker"]);
    worker.child.kill().unwrap();
    worker.finish();
    queue.ok(&format!("done {}", queue.claim("1 --resume")));
}

#[test]
fn an_add_under_a_valid_token_is_a_call_and_a_stale_token_is_ignored() {
    let queue = Queue::with_tasks(1, "");
    let claim = queue.claim("--lease 1h");
    queue.sql("UPDATE tasks SET lease_expires_at = lease_expires_at - 60000");
    let under = queue.with_variable("CLAIMQ_TOKEN", &claim.token);
    under.add("second");
    assert_has(
        &queue.task(1)["last_call"],
        json!({"name": "add", "renewed": true}),
    );
    Client::of(&queue).task(
        "create-task",
        json!({"title": "third", "claim_token": claim.token}),
    );
    queue
        .member("other")
        .add(&format!("fourth --token {}", claim.token));
    assert_eq!(queue.task(1)["calls"], 2);

    queue.ok(&format!("release {claim}"));
    assert_eq!(under.add("fifth"), 5);
    assert_eq!(queue.task(1)["calls"], 3);
}

#[test]
fn the_stages_of_lh_tasks_are_read_wherever_a_stage_is() {
    let queue = Queue::new();
    queue.add("idea --stage pending");
    assert_eq!(queue.ids("--stage proposed"), [1]);
    assert_eq!(
        queue.json("edit 1 --stage lh_tasks-active")["stage"],
        "active"
    );
    let arguments = json!({"id": 1, "stage": "trash", "description_markdown": "*old*"});
    let task = Client::of(&queue).task("update-task", arguments);
    assert_has(&task, json!({"stage": "trashed", "description": "*old*"}));
    assert_eq!(queue.ids("--stage trash"), [1]);
}
