//! `workers stop`.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, Running, UNTIL_GO, assert_has, assert_says, wait_until};

fn idle_worker(queue: &Queue) -> Running {
    queue.listed_worker("--lane idle -- true")
}

#[test]
fn a_worker_finishes_its_command_and_claims_no_other_and_a_batch_does_not_count_as_over() {
    for (mode, code) in [("", 0), ("--drain", 8), ("--until-done", 8)] {
        let queue = Queue::with_tasks(2, "--lane a");
        let worker = queue.spawn(&format!("work --lane a {mode} -- {UNTIL_GO}"));
        wait_until("it runs", || queue.status(1) == "claimed");
        let expected = json!({"pid": worker.pid(), "stopping": true, "running": [1]});
        assert_has(&queue.json("workers stop")[0], expected);
        assert!(queue.ok("workers").contains("stopping"));
        queue.write("go", "");
        assert_eq!(worker.finish().code, Some(code), "{mode}");
        assert_eq!(
            (queue.status(1), queue.events(2)),
            ("resolved".into(), vec!["created".into()])
        );
        assert_eq!(queue.json("workers"), json!([]));
    }
}

#[test]
fn a_worker_of_quick_tasks_gives_back_what_it_claimed_ahead() {
    let queue = Queue::with_tasks(2000, "--lane a");
    let script = "[ $CLAIMQ_ID != 200 ] || claimq workers stop";
    let outcome = queue.run(&format!("work --lane a -j2 --drain -- sh -c '{script}'"));
    assert_eq!(outcome.code, Some(8), "{outcome:?}");
    assert!(queue.ids("--status claimed").is_empty());
    assert_has(
        &queue.task(2000),
        json!({"status": "new", "retry_count": 0}),
    );
}

#[test]
fn only_staff_stop_anothers_worker_and_only_by_its_pid() {
    let staff = Queue::new();
    let ann = staff.member("ann");
    let (own, anns) = (idle_worker(&staff), idle_worker(&ann));
    ann.refused(&format!("workers stop {}", own.pid()), "forbidden");
    staff.refused("workers stop 0", "not_found");
    assert_eq!(staff.json("workers stop").as_array().unwrap().len(), 1);
    own.finish().success();
    assert_eq!(staff.json("workers stop"), json!([]));
    assert_eq!(staff.ok(&format!("workers stop {}", anns.pid())), "");
    anns.finish().success();
}

#[test]
fn a_pid_on_two_hosts_needs_a_host_unless_one_is_lost() {
    let queue = Queue::new();
    let (near, far, lost) = (
        idle_worker(&queue),
        idle_worker(&queue),
        idle_worker(&queue),
    );
    let (pid, dead) = (near.pid(), lost.pid());
    lost.signal(Signal::SIGKILL);
    lost.finish();
    assert_eq!(queue.json(&format!("workers stop {dead}"))[0]["lost"], true);
    queue.sql(&format!(
        "UPDATE workers SET host = 'far', pid = {pid} WHERE pid = {};
         UPDATE workers SET host = 'gone', pid = {pid}, seen_at = seen_at - 61000 WHERE pid = {dead}",
        far.pid()
    ));
    let error = queue.refused(&format!("workers stop {pid}"), "invalid");
    assert_says(&error, &["far", "--host"]);
    queue.ok(&format!("workers stop {pid} --host far"));
    far.finish().success();
    queue.ok(&format!("workers stop {pid}"));
    near.finish().success();
}

#[test]
fn a_lanes_worker_that_is_stopped_leaves_the_rest_to_the_next() {
    let queue = Queue::new();
    queue.ok(&format!("submit --start -- {UNTIL_GO}"));
    queue.ok("submit -- true");
    wait_until("it runs", || queue.status(1) == "claimed");
    queue.ok("workers stop");
    assert_eq!(queue.task(2)["needs_worker"], "any");
    queue.ok("submit --start -- true");
    queue.ok("wait 2 3");
    queue.write("go", "");
    wait_until("both have left", || queue.live_workers().is_empty());
}
