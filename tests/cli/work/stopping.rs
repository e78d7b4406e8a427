//! `work`: signals, timeouts, lost claims and killed workers.

use std::os::unix::process::CommandExt;

use nix::sys::signal::{SigHandler, Signal};
use serde_json::json;

use crate::support::{Queue, Running, assert_has, is_alive, set_disposition, wait_until};

/// Starts `line` on a command whose grandchild ignores TERM, and returns that grandchild's id too.
pub fn with_stubborn_command(queue: &Queue, line: &str) -> (Running, i32) {
    queue.write_script(
        "stubborn",
        r#"sh -c 'trap "" TERM; echo $$ > grandchild; while :; do sleep 1; done' & wait"#,
    );
    let running = queue.spawn(&format!("{line} --grace 100ms -- ./stubborn"));
    wait_until("the grandchild starts", || {
        queue.read("grandchild").ends_with('\n')
    });
    (running, queue.read("grandchild").trim().parse().unwrap())
}

#[test]
fn a_killed_worker_leaves_no_descendant_and_its_task_comes_back() {
    let queue = Queue::with_tasks(1, "");
    let (worker, grandchild) = with_stubborn_command(&queue, "work --any --lease 3s");
    worker.signal(Signal::SIGKILL);
    wait_until("the grandchild is gone", || !is_alive(grandchild));
    assert_has(
        &queue.json("claim --wait"),
        json!({"id": 1, "retry_count": 1}),
    );
}

#[test]
fn a_timeout_ends_a_grandchild_that_ignores_term_before_the_failure_is_recorded() {
    let queue = Queue::with_tasks(1, "");
    let (worker, grandchild) = with_stubborn_command(&queue, "work --any --once --task-timeout 2s");
    wait_until("the failure is recorded", || queue.status(1) == "new");
    assert!(!is_alive(grandchild));
    assert_eq!(worker.finish().code, Some(8));
    assert!(
        queue
            .ok("show 1 --field result.error.message")
            .starts_with("timed out after 2s")
    );
}

#[test]
fn a_cancel_or_a_lost_claim_ends_the_command_and_nothing_is_recorded() {
    for (line, event) in [
        ("cancel 1", "cancelled"),
        ("edit 1 --release", "admin_override"),
    ] {
        let queue = Queue::with_tasks(1, "");
        let (worker, grandchild) = with_stubborn_command(&queue, "work --any --once");
        queue.ok(line);
        assert!(worker.finish().stderr.contains("nothing was recorded"));
        assert!(!is_alive(grandchild));
        assert_eq!(queue.events(1), ["created", "claimed", event]);
    }
}

#[test]
fn a_success_that_comes_after_the_claim_was_lost_is_not_printed_as_one() {
    let queue = Queue::with_tasks(1, "");
    let worker = queue.run("work --any --once --json -- sh -c 'claimq cancel 1; echo late'");
    assert_eq!(worker.code, Some(8));
    assert_has(
        &serde_json::from_str(&worker.stdout).unwrap(),
        json!({"id": 1, "status": "cancelled", "result": null}),
    );
}

#[test]
fn what_a_command_leaves_behind_is_ended() {
    let queue = Queue::with_tasks(1, "");
    queue.ok("work --any --once --grace 50ms -- sh -c 'sleep 1000 & echo $!'");
    assert!(!is_alive(
        queue.ok("show 1 --field result").parse().unwrap()
    ));
}

/// A worker on two tasks, which gets `signal` during the first.
fn signalled_worker(signal: Signal, hangup: SigHandler) -> (Queue, Running) {
    let queue = Queue::with_tasks(2, "");
    let mut command = queue
        .command("work --any -- sh -c 'touch started; while [ ! -e go ]; do sleep 0.02; done'");
    set_disposition(&mut command, Signal::SIGHUP, hangup);
    let worker = Running::start(&mut command);
    wait_until("the command starts", || queue.path("started").exists());
    worker.signal(signal);
    queue.write("go", "");
    (queue, worker)
}

#[test]
fn one_signal_lets_the_command_finish_and_stops_the_claiming() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let (queue, worker) = signalled_worker(signal, SigHandler::SigDfl);
        worker.finish().success();
        assert_eq!([queue.status(1), queue.status(2)], ["resolved", "new"]);
    }
}

#[test]
fn under_nohup_a_hangup_stops_nothing() {
    let (queue, worker) = signalled_worker(Signal::SIGHUP, SigHandler::SigIgn);
    wait_until("the second task is done", || queue.status(2) == "resolved");
    worker.signal(Signal::SIGTERM);
    worker.finish().success();
}

#[test]
fn two_signals_end_the_command_and_release_its_task_unless_it_may_never_run_again() {
    for (max_retries, status) in [(3, "new"), (0, "failed")] {
        let queue = Queue::with_tasks(1, &format!("--max-retries {max_retries}"));
        let (worker, grandchild) = with_stubborn_command(&queue, "work --any");
        worker.signal(Signal::SIGINT);
        worker.signal(Signal::SIGTERM);
        worker.finish().success();
        assert!(!is_alive(grandchild));
        assert_has(&queue.task(1), json!({"status": status, "retry_count": 0}));
    }
}

#[test]
fn a_worker_that_wakes_after_its_lease_renews_before_it_claims() {
    // On a server, a worker ends the commands whose leases it could not renew.
    let queue = Queue::in_file().filled(1, "");
    let (worker, _) = with_stubborn_command(&queue, "work --any --jobs 2 --lease 300ms");
    // With the lock held here, the worker cannot be stopped in the middle of a write.
    let lock = queue.lock();
    worker.signal(Signal::SIGSTOP);
    wait_until("the lease has expired", || {
        queue.json("status")["expired_leases"] == 1
    });
    let expired = queue.task(1)["lease_expires_at"].clone();
    drop(lock);
    worker.signal(Signal::SIGCONT);
    wait_until("the lease changes", || {
        queue.task(1)["lease_expires_at"] != expired
    });
    assert_eq!(queue.events(1), ["created", "claimed"]);
}

#[test]
fn revoking_its_key_stops_a_worker_and_its_command() {
    let queue = Queue::with_tasks(1, "");
    let (worker, grandchild) = with_stubborn_command(&queue.member("agent"), "work --any --json");
    queue.ok("account revoke agent");
    worker.finish().refused("forbidden");
    assert!(!is_alive(grandchild));
}

#[test]
fn a_reader_who_stalls_delays_neither_renewals_nor_timeouts() {
    let queue = Queue::with_tasks(2, &format!("--description {}", "x".repeat(100_000)));
    queue.write_script("job", "[ $CLAIMQ_ID = 1 ] || exec yes >&2");
    let (_reader, writer) = std::io::pipe().unwrap();
    let line = "work --any --jobs 2 --json --verbose --lease 3s --task-timeout 5s -- ./job";
    let _worker = Running::start(
        queue
            .command(line)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer),
    );
    wait_until("the first is over", || queue.status(1) == "resolved");
    let lease = queue.task(2)["lease_expires_at"].clone();
    wait_until("the lease is renewed", || {
        queue.task(2)["lease_expires_at"].as_str() > lease.as_str()
    });
    wait_until("the second has timed out", || {
        queue.task(2)["retry_count"] == 1
    });
    assert_eq!(queue.events(2), ["created", "claimed", "failed"]);
}

#[test]
fn a_worker_keeps_a_lease_that_its_command_has_shortened() {
    let queue = Queue::with_tasks(1, "");
    queue.ok("work --any --jobs 2 --drain --lease 1h -- sh -c 'claimq renew --lease 3s; sleep 4'");
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
}

#[test]
fn a_third_signal_ends_a_worker_that_cannot_record() {
    let queue = Queue::with_tasks(1, "");
    let (mut worker, grandchild) = with_stubborn_command(&queue, "work --any");
    let _lock = queue.lock();
    wait_until("it gives up", || {
        worker.signal(Signal::SIGTERM);
        !worker.is_running()
    });
    wait_until("the grandchild is gone", || !is_alive(grandchild));
}

#[test]
fn an_interrupted_drain_records_its_work_and_does_not_report_success() {
    let queue = Queue::with_tasks(2, "");
    assert_eq!(
        queue.run("work --any --drain -- sh -c 'kill $PPID'").code,
        None
    );
    assert_eq!([queue.status(1), queue.status(2)], ["resolved", "new"]);
}

#[test]
fn a_command_that_wants_the_terminal_fails_and_says_so() {
    for command in [
        "cat /dev/tty",
        "sh -c 'stty -echo </dev/tty; true'",
        "timeout 1h cat /dev/tty",
    ] {
        let queue = Queue::with_tasks(1, "");
        let script = format!("claimq work --any --once -- {command}; echo exit $?");
        queue.terminal(80, &script).exp_string("exit 8").unwrap();
        let reason = queue.ok("show 1 --field result.error.message");
        assert!(reason.contains("the terminal (/dev/tty)"), "{reason}");
    }
}

pub fn is_stopped(pid: i32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.contains(") T ")
}

/// Starts `line` as a shell starts a job, and presses Ctrl-Z once the tasks `ids` are running.
/// Returns their commands' ids too.
pub fn suspended<const N: usize>(queue: &Queue, line: &str, ids: [i64; N]) -> (Running, [i32; N]) {
    queue.write_script("job", "echo $$ > pid$CLAIMQ_ID; exec sleep 1000");
    let mut command = queue.command(&format!("{line} -- ./job"));
    set_disposition(&mut command, Signal::SIGTSTP, SigHandler::SigDfl);
    let job = Running::start(command.process_group(0));
    let commands = ids.map(|id| {
        let pid = || queue.read(&format!("pid{id}"));
        wait_until("the command starts", || pid().ends_with('\n'));
        pid().trim().parse().unwrap()
    });
    job.signal(Signal::SIGTSTP);
    wait_until("all are stopped", || {
        is_stopped(job.pid()) && commands.into_iter().all(is_stopped)
    });
    (job, commands)
}

#[test]
fn ctrl_z_stops_the_commands_too_and_only_those_whose_claims_are_left_go_on() {
    let queue = Queue::with_tasks(2, "");
    let (worker, [lost, kept]) = suspended(&queue, "work --any --jobs 2", [1, 2]);
    queue.ok("cancel 1");
    let lease = queue.task(2)["lease_expires_at"].clone();
    worker.signal(Signal::SIGCONT);
    wait_until("the second goes on", || !is_stopped(kept));
    assert_ne!(queue.task(2)["lease_expires_at"], lease);
    wait_until("the first is ended", || !is_alive(lost));
    assert_eq!(queue.events(2), ["created", "claimed"]);
}
