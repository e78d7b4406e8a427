//! The task of a worker that was killed.

use serde_json::json;

use crate::support::{Queue, Running, assert_has, assert_says, wait_until};

const AN_HOUR_PASSES: &str = "
    UPDATE tasks SET claimed_at = claimed_at - 3600000, started_at = started_at - 3600000,
      lease_expires_at = lease_expires_at - 3600000 WHERE claimed_by IS NOT NULL;
    UPDATE workers SET seen_at = seen_at - 3590000";

fn running(queue: &Queue, lease: &str) -> Running {
    let worker = queue.spawn(&format!("work --lane a --lease {lease} -- sleep 1000"));
    wait_until("it has claimed", || queue.status(1) == "claimed");
    worker
}

#[test]
fn every_view_and_every_wait_says_that_the_worker_is_lost() {
    let queue = Queue::with_tasks(1, "--lane a");
    let worker = running(&queue, "1h");
    let waits = ["wait 1", "wait --lane a", "output 1 --follow"].map(|line| queue.spawn(line));
    assert_eq!(queue.task(1)["worker_lost"], false);
    assert!(!queue.ok("list").contains("lost") && !queue.ok("status").contains("lost"));
    drop(worker);
    for view in ["list", "show 1"] {
        assert!(queue.ok(view).contains("worker lost"), "{view}");
    }
    assert!(!queue.ok("show 1").contains("running"));
    assert!(
        queue
            .ok("status")
            .contains("1 held task whose worker is lost")
    );
    assert_eq!(queue.json("list")[0]["worker_lost"], true);
    assert_eq!(queue.json("status")["held_by_lost_workers"], 1);
    for wait in &waits {
        wait_until("it has said so", || {
            wait.stderr_so_far()
                .contains("the worker of task 1 is lost")
        });
    }
    assert_says(
        &queue.refused("retry 1", "conflict"),
        &["its worker is lost", "edit 1 --release"],
    );
    assert_eq!(queue.status(1), "claimed");
}

#[test]
fn an_action_that_an_expired_claim_would_refuse_takes_it_back_first() {
    for (action, status) in [
        ("retry", "new"),
        ("defer", "deferred"),
        ("done", "resolved"),
    ] {
        let queue = Queue::with_tasks(1, "--lane a --max-retries 0");
        drop(running(&queue, "1m"));
        queue.sql(AN_HOUR_PASSES);
        queue.refused("renew 1", "token_required");
        queue.ok("note 1 which the claim does not refuse");
        assert_eq!(queue.status(1), "claimed");
        queue.ok(&format!("{action} 1"));
        assert_eq!(queue.status(1), status);
        assert_eq!(
            queue.events(1)[..4],
            ["created", "claimed", "note", "lease_expired"]
        );
    }
}

#[test]
fn a_dry_run_foresees_that_an_expired_claim_gives_way() {
    let queue = Queue::with_tasks(1, "--lane a --max-retries 0");
    drop(running(&queue, "1m"));
    queue.sql(AN_HOUR_PASSES);
    queue.ok("edit 1 --mutex m --dry-run");
    assert_eq!(queue.status(1), "claimed");
    queue.ok("edit 1 --mutex m");
    assert_eq!(queue.status(1), "failed");
}

#[test]
fn its_attempt_ends_when_the_worker_was_last_known_alive() {
    for (lease, ending, outcome) in [
        ("1m", "sweep", "lease_expired"),
        ("2h", "cancel 1", "cancelled"),
        ("2h", "edit 1 --release", "revoked"),
    ] {
        let queue = Queue::with_tasks(1, "--lane a");
        drop(running(&queue, lease));
        queue.sql("UPDATE workers SET seen_at = (SELECT claimed_at FROM tasks)");
        queue.sql(AN_HOUR_PASSES);
        queue.ok(ending);
        assert_has(
            &queue.task(1)["attempts"][0],
            json!({"outcome": outcome, "duration_ms": 10_000}),
        );
    }
}
