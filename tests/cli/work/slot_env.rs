//! `--slot-env` and `CLAIMQ_JOB`.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, UNTIL_GO, assert_has, assert_says, wait_until};

const WAITING: &str = "waiting for a value";

fn results(queue: &Queue, count: i64) -> BTreeSet<String> {
    BTreeSet::from_iter((1..=count).map(|id| queue.ok(&format!("show {id} --field result"))))
}

#[test]
fn each_slot_has_its_number_and_its_value_over_the_commands_own() {
    let queue = Queue::new();
    let all_run = "touch $CLAIMQ_JOB; until [ -e 1 -a -e 2 -a -e 3 ]; do sleep 0.02; done";
    for _ in 0..6 {
        queue.ok(&format!(
            "submit --env GPU=own -- sh -c '{all_run}; echo $CLAIMQ_JOB:$GPU'"
        ));
    }
    queue.ok("work --commands --drain --slot-env GPU=a,b,a");
    assert_eq!(Vec::from_iter(results(&queue, 6)), ["1:a", "2:b", "3:a"]);

    let queue = Queue::with_tasks(9, "--lane a");
    queue.ok("work --lane a --drain -j3 --expand -- sh -c 'test $CLAIMQ_JOB = $0' {%}");
}

#[test]
fn a_handler_keeps_its_value_from_task_to_task() {
    let queue = Queue::with_tasks(20, "--lane a");
    let reply = r#"echo "{\"result\":\"$CLAIMQ_JOB:$GPU\"}""#;
    queue.write_script(
        "handler",
        &format!("echo >> started; while read -r _; do {reply}; done"),
    );
    queue.ok("work --lane a --drain --pipe --slot-env GPU=a,b -- ./handler");
    assert_eq!(Vec::from_iter(results(&queue, 20)), ["1:a", "2:b"]);
    assert_eq!(queue.read("started"), "\n\n");
}

#[test]
fn workers_of_two_lanes_take_turns_with_the_same_values() {
    let queue = Queue::with_tasks(15, "--lane a").filled(15, "--lane b");
    queue.write_script("job", "mkdir used$GPU && sleep 0.02 && rmdir used$GPU");
    let work = |lane| format!("work --lane {lane} --drain --slot-env GPU=0,1 -- ./job");
    for worker in ["a", "b"].map(|lane| queue.spawn(&work(lane))) {
        worker.finish().success();
    }
    assert_eq!(queue.ids("--status resolved").len(), 30);
    assert!(queue.log("--event failed").is_empty());
}

#[test]
fn a_value_stays_taken_while_a_process_of_a_killed_workers_command_lives() {
    let queue = Queue::with_tasks(2, "--lane a");
    queue.write_script("stray", &format!("touch escaped; exec {UNTIL_GO}"));
    let work = "work --lane a --drain --slot-env GPU=0 --";
    let killed = queue.spawn(&format!("{work} sh -c 'setsid ./stray & sleep 1000'"));
    wait_until("it has left its group", || queue.path("escaped").exists());
    killed.signal(Signal::SIGKILL);
    killed.finish();

    let waiting = || {
        let worker = queue.spawn(&format!("{work} test -e go"));
        wait_until("it waits", || {
            worker.stderr_so_far().contains(WAITING) && !queue.live_workers().is_empty()
        });
        worker
    };
    let stopped = waiting();
    queue.ok("workers stop");
    assert_eq!(stopped.finish().code, Some(8));
    let next = waiting();
    assert_eq!(queue.events(2), ["created"]);
    queue.write("go", "");
    next.finish().success();
    assert_eq!(queue.status(2), "resolved");
}

#[test]
#[ignore = "needs bash"]
fn a_value_stays_taken_by_a_process_that_has_closed_its_lock() {
    let queue = Queue::with_tasks(2, "--lane a");
    let close = r#"for n in $(ls /proc/$$/fd); do [ "$n" -le 2 ] || [ "$n" = 255 ] || eval "exec $n>&-"; done"#;
    queue.write("stray", format!("{close}; touch escaped; exec {UNTIL_GO}"));
    queue.write_script(
        "job",
        "[ $CLAIMQ_ID = 1 ] || exec test -e go\nsetsid bash stray & until [ -e escaped ]; do sleep 0.02; done",
    );
    let worker = queue.spawn("work --lane a --drain --slot-env GPU=0 -- ./job");
    wait_until("it waits", || {
        worker.stderr_so_far().contains("still holds a value")
    });
    queue.write("go", "");
    worker.finish().success();
    assert_eq!(queue.events(2), ["created", "claimed", "completed"]);
}

#[test]
fn a_batch_ends_although_its_last_command_left_its_value_taken() {
    let queue = Queue::with_tasks(1, "--lane a");
    queue.write_script("stray", &format!("touch escaped; exec {UNTIL_GO}"));
    queue.write_script(
        "job",
        "setsid ./stray & until [ -e escaped ]; do sleep 0.02; done",
    );
    queue.ok("work --lane a --drain --slot-env GPU=0 -- ./job");
}

#[test]
fn a_cancelled_command_keeps_its_value_until_it_has_died() {
    let queue = Queue::with_tasks(2, "--lane a");
    let first = format!(
        "trap 'touch asked' TERM; touch used; while [ ! -e go ]; do {UNTIL_GO}; done; rm used"
    );
    queue.write_script(
        "job",
        &format!("[ $CLAIMQ_ID = 1 ] || exec test ! -e used\n{first}"),
    );
    let worker = queue.spawn("work --lane a --drain --grace 1h --slot-env GPU=0 -- ./job");
    wait_until("it runs", || queue.path("used").exists());
    queue.ok("cancel 1");
    wait_until("it was asked to end", || queue.path("asked").exists());
    queue.write("go", "");
    worker.finish().success();
    assert_eq!(queue.events(2), ["created", "claimed", "completed"]);
}

#[test]
fn start_refuses_values_that_the_lanes_worker_would_not_honour_and_adds_nothing() {
    let queue = Queue::new();
    let _workers = queue.stopping_workers();
    for line in [
        "work --commands",
        "work --commands --start",
        "submit --start --shell true",
    ] {
        let error = queue.refused(&format!("{line} -j3 --slot-env GPU=0,1"), "invalid");
        assert_says(&error, &["--jobs 3", "repeat a value"]);
    }
    queue.ok(&format!(
        "submit --start --lane gpu -j1 --slot-env GPU=0,1 -- {UNTIL_GO}"
    ));
    queue.ok(&format!("submit --start --lane plain -- {UNTIL_GO}"));
    let expected = json!({"jobs": 1, "slot_env": {"name": "GPU", "values": ["0", "1"]}});
    assert_has(&queue.live_workers()[0], expected);
    assert!(queue.ok("workers").contains("GPU=0,1"));
    for (line, code) in [
        ("submit --start --lane gpu -j3 -- true", "invalid"),
        (
            "submit --start --lane gpu --slot-env GPU=1,2 -- true",
            "conflict",
        ),
        (
            "submit --start --parent 1 --slot-env GPU=1,2 -- true",
            "conflict",
        ),
        (
            "submit --start --lane plain --slot-env GPU=2 -- true",
            "conflict",
        ),
        ("work --commands --start", "conflict"),
        ("work --commands --drain", "conflict"),
    ] {
        queue.refused(line, code);
    }
    let elsewhere = queue.with_variable("XDG_STATE_HOME", queue.path("other").display());
    let error = elsewhere.refused(
        "submit --start --lane b --slot-env GPU=1 -- true",
        "conflict",
    );
    assert_says(&error, &["state folder"]);
    assert_eq!(queue.ids("--all").len(), 2);

    queue.ok("submit --start --lane gpu -j2 -- sh -c 'echo $CLAIMQ_JOB:$GPU'");
    assert_eq!(queue.ok("output 3 --follow"), "2:1");
    queue.write("go", "");
}
