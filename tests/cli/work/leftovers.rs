//! Processes that outlive their command.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Queue, Running, assert_has, is_alive, wait_until};

/// Runs the rest of its line once the command has exited and been waited for.
const AFTERWARDS: &str = "while kill -0 $$ 2>/dev/null; do sleep 0.05; done;";

#[test]
fn what_a_command_leaves_running_may_finish_its_work() {
    let queue = Queue::with_tasks(2, "");
    queue.write_script(
        "job",
        &format!("({AFTERWARDS} sleep 0.2; echo late; echo >> whole) &"),
    );
    queue.ok("work --any --once --grace 2m -- ./job");
    assert_has(
        &queue.task(1),
        json!({"status": "resolved", "result": "late"}),
    );
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
    queue.ok(&format!("exec {} --grace 2m -- ./job", queue.claim("")));
    assert_eq!(queue.read("whole").len(), 2);
}

#[test]
fn what_outstays_the_grace_is_killed_and_named_in_the_output_and_the_log() {
    let queue = Queue::with_tasks(3, "--max-retries 0");
    queue.write_script(
        "job",
        r#"sleep 1000 & echo $! > pid; until grep -q sleep /proc/$!/comm; do :; done; printf "$1"; exit $2"#,
    );
    let sentence = || {
        let pid = queue.read("pid").trim().parse().unwrap();
        assert!(!is_alive(pid));
        format!("killed what the command left running: sleep (pid {pid})")
    };
    let note = |id| queue.log(&format!("{id} --event note"))[0]["note"].clone();

    queue.ok("work --any --once --grace 50ms -- ./job '' 0");
    assert_has(
        &queue.task(1),
        json!({"status": "resolved", "result": null}),
    );
    assert_eq!(queue.ok("output 1"), format!("[claimq: {}]", sentence()));
    assert_eq!(note(1), sentence());

    queue.run("work --any --once --grace 50ms -- ./job 'no disk' 3");
    assert_eq!(
        queue.ok("show 2 --field result.error.message"),
        "exit 3: no disk"
    );
    assert_eq!(
        queue.ok("output 2"),
        format!("no disk\n[claimq: {}]", sentence())
    );
    assert_eq!(note(2), sentence());

    let step = queue.run(&format!(
        "exec {} --grace 50ms -- ./job '' 0",
        queue.claim("")
    ));
    assert_eq!((step.code, step.stderr), (Some(0), sentence() + "\n"));
    assert_eq!(note(3), sentence());
}

#[test]
fn a_shutdown_that_kills_what_was_left_running_is_no_success() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script("job", &format!("({AFTERWARDS} touch alone; sleep 1000) &"));
    let worker = queue.spawn("work --any --grace 2m -- ./job");
    wait_until("the command has exited", || queue.path("alone").exists());
    worker.signal(Signal::SIGTERM);
    worker.signal(Signal::SIGINT);
    worker.finish();
    assert_has(&queue.task(1), json!({"status": "new", "retry_count": 0}));
}

#[test]
#[ignore = "needs root, for a namespace of its own"]
fn as_the_first_process_a_worker_reaps_orphans_and_a_stopped_drain_exits_143() {
    let queue = Queue::with_tasks(2, "");
    queue.write_script(
        "job",
        r#"[ "$CLAIMQ_ID" = 1 ] && { setsid sh -c 'true & true &'; exit; }
        while grep -qs ') Z ' /proc/[0-9]*/stat; do sleep 0.02; done
        touch reaped; until [ -e go ]; do sleep 0.02; done"#,
    );
    let mut command = queue.program("unshare");
    command.args(
        "--pid --fork --mount-proc --kill-child claimq work --any --drain -- ./job".split(' '),
    );
    let container = Running::start(&mut command);
    wait_until("no zombie is left", || queue.path("reaped").exists());
    let worker = queue.read(&format!("/proc/{0}/task/{0}/children", container.pid()));
    kill(
        Pid::from_raw(worker.trim().parse().unwrap()),
        Signal::SIGTERM,
    )
    .unwrap();
    queue.write("go", "");
    assert_eq!(container.finish().code, Some(143));
    assert_eq!(queue.ids("--status resolved"), [1, 2]);
}
