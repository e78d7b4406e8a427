//! `exec`.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, assert_has, assert_says, is_alive, wait_until};
use crate::work::stopping::{suspended, with_stubborn_command};

#[test]
fn a_step_keeps_the_callers_streams_and_its_exit_code_and_the_task_stays_claimed() {
    let queue = Queue::with_tasks(1, "");
    let step = queue.feed(
        &format!(
            "exec {} -- sh -c 'cat; echo $CLAIMQ_ID >&2; exit 42'",
            queue.claim("")
        ),
        "input",
    );
    assert_eq!(
        (step.code, step.stdout.as_str(), step.stderr.as_str()),
        (Some(42), "input", "1\n")
    );
    let task = queue.task(1);
    assert_has(&task, json!({"status": "claimed", "calls": 1}));
    assert_has(
        &task["last_call"],
        json!({"name": "exec", "success": false}),
    );
}

#[test]
fn a_step_may_finish_its_own_task() {
    let queue = Queue::with_tasks(1, "");
    queue.ok(&format!("exec {} -- claimq done", queue.claim("")));
    assert_eq!(queue.status(1), "resolved");
}

#[test]
fn the_lease_is_renewed_while_a_step_runs_until_the_claim_goes() {
    let queue = Queue::with_tasks(1, "");
    let (step, grandchild) = with_stubborn_command(
        &queue,
        &format!("--json exec {}", queue.claim("--lease 3s")),
    );
    let first = queue.task(1)["lease_expires_at"].clone();
    wait_until("the lease is renewed", || {
        queue.task(1)["lease_expires_at"] != first
    });
    queue.ok("cancel 1");
    step.finish().refused("claim_lost");
    assert!(!is_alive(grandchild));
}

#[test]
fn a_step_is_stopped_at_the_maximum_lease_and_the_next_does_not_start() {
    let queue = Queue::with_tasks(1, "");
    let claim = queue.claim("--lease 2s --max-lease 3s");
    for command in ["sleep 1000", "touch ran"] {
        assert_says(
            &queue.refused(&format!("exec {claim} -- {command}"), "claim_lost"),
            &["maximum lease"],
        );
    }
    assert!(!queue.path("ran").exists());
}

#[test]
fn a_step_does_not_outlive_exec() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let queue = Queue::with_tasks(1, "");
        let (step, grandchild) =
            with_stubborn_command(&queue, &format!("exec {}", queue.claim("")));
        step.signal(signal);
        assert_ne!(step.finish().code, Some(0));
        wait_until("the grandchild is gone", || !is_alive(grandchild));
    }
}

#[test]
fn ctrl_z_stops_the_step_too_and_it_is_ended_if_the_claim_went_meanwhile() {
    let queue = Queue::with_tasks(1, "");
    let (step, [command]) = suspended(&queue, &format!("--json exec {}", queue.claim("")), [1]);
    queue.ok("cancel 1");
    step.signal(Signal::SIGCONT);
    step.finish().refused("claim_lost");
    assert!(!is_alive(command));
}

#[test]
fn a_signal_that_kills_a_step_is_named() {
    let queue = Queue::with_tasks(1, "");
    let step = queue.run(&format!(
        "exec {} -- sh -c 'kill -XFSZ $$'",
        queue.claim("")
    ));
    assert_eq!(step.code, Some(153));
    assert!(step.stderr.contains("SIGXFSZ"), "{step:?}");
}
