//! Nobody's work can stall the queue, or cost another task its lease.

use crate::support::{Queue, wait_until};

fn has_expired(queue: &Queue) -> bool {
    queue.json("status")["expired_leases"] == 1
}

/// Whether a process is queueing for the side lock, or has it.
#[cfg(target_os = "linux")]
fn wants_the_lock(pid: i32) -> bool {
    let locks = std::fs::read_to_string("/proc/locks").unwrap();
    locks
        .lines()
        .any(|line| line.contains("FLOCK") && line.contains(&format!(" {pid} ")))
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_that_was_kept_from_the_lock_keeps_its_task_although_a_claim_was_ahead_of_it() {
    let queue = Queue::in_file().filled(1, "");
    let worker = queue
        .spawn("work --any --once --lease 2s -- sh -c 'until [ -e over ]; do sleep 0.05; done'");
    wait_until("it runs", || queue.status(1) == "claimed");
    // As an import that is then killed, this leaves no trace of how long it had the lock.
    let lock = queue.lock();
    let claim = queue.spawn("claim");
    wait_until("the claim waits", || wants_the_lock(claim.pid()));
    wait_until("the lease is over", || has_expired(&queue));
    drop(lock);
    assert_eq!(claim.finish().code, Some(3));
    queue.write("over", "");
    worker.finish().success();
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_renewal_that_waits_behind_a_claim_is_in_time() {
    let queue = Queue::in_file().filled(1, "");
    let held = queue.claim("--lease 1ms");
    let side_lock = std::fs::File::open(queue.path("queue.db-lock")).unwrap();
    side_lock.lock().unwrap();
    let waiting = ["claim".to_owned(), format!("renew {held} --lease 1h")].map(|line| {
        let running = queue.spawn(&line);
        wait_until("it waits", || wants_the_lock(running.pid()));
        running
    });
    side_lock.unlock().unwrap();
    assert_eq!(
        waiting.map(|running| running.finish().code),
        [Some(3), Some(0)]
    );
}

#[test]
fn a_dead_workers_task_comes_back_with_the_next_cron_run() {
    let queue = Queue::with_tasks(1, "");
    queue.claim("--lease 1ms");
    wait_until("the lease is over", || has_expired(&queue));
    queue.ok("work --any --once -- true");
    assert_eq!(
        queue.events(1),
        [
            "created",
            "claimed",
            "lease_expired",
            "claimed",
            "completed"
        ]
    );
}

#[test]
fn a_sweep_of_more_tasks_than_one_step_takes_reminds_each_once() {
    let queue = Queue::with_tasks(1200, "--assign me");
    assert_eq!(queue.json("sweep --idle 1ms")["follow_ups"], 1200);
    assert_eq!(queue.log("--event follow_up").len(), 1200);
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_purge_works_with_one_megabyte_free() {
    let queue = Queue::missing();
    queue.write("text", "x".repeat(20_000));
    let script = "set -e; mkdir small; mount -t tmpfs -o size=64m none small
        export CLAIMQ_DB=small/queue.db
        seq 1000 | claimq import --format lines --description-file text
        seq 1000 | claimq trash -
        cat /dev/zero > small/filler || truncate -s -1M small/filler
        claimq purge --trash --yes --json
        claimq check
        wc -c < small/queue.db";
    let mut command = queue.program("unshare");
    let printed = crate::support::Running::start(command.args(["--mount", "sh", "-c", script]))
        .finish()
        .success();
    let (answer, size) = printed.split_once('\n').unwrap();
    assert!(answer.starts_with(r#"{"purged":1000,"#), "{answer}");
    assert!(size.parse::<u64>().unwrap() < 200_000, "{size}");
}
