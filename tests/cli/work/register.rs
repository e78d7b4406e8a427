//! `workers`, and what an idle worker does to the queue.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, assert_has, wait_until};

#[test]
fn a_worker_is_listed_with_its_tasks_until_it_leaves() {
    let queue = Queue::with_tasks(2, "--lane a");
    queue.write_script("job", "while [ ! -e go ]; do sleep 0.02; done");
    let worker = queue.spawn("work --lane a,b --jobs 3 -- ./job");
    wait_until("it has claimed", || queue.status(2) == "claimed");
    let expected = json!({
        "pid": worker.pid(), "lanes": ["a", "b"], "jobs": 3, "running": [1, 2], "lost": false,
        "version": env!("CARGO_PKG_VERSION"), "account": queue.task(1)["author"],
    });
    assert_has(&queue.json("workers")[0], expected);
    assert!(queue.ok("workers").contains("live"));
    assert_eq!(
        queue.member("member").json("workers")[0]["running"],
        json!([])
    );
    queue.write("go", "");
    worker.signal(Signal::SIGTERM);
    worker.finish().success();
    assert_eq!(queue.json("workers"), json!([]));
}

#[test]
fn a_killed_worker_is_lost_and_later_forgotten() {
    let queue = Queue::new();
    let worker = queue.spawn("work --lane a -- true");
    wait_until("it is listed", || queue.json("workers") != json!([]));
    worker.signal(Signal::SIGKILL);
    worker.finish();
    assert_eq!(queue.json("workers")[0]["lost"], true);
    let change = |sql| queue.sql(sql);
    // On another host, only its silence tells.
    change("UPDATE workers SET host = 'elsewhere'");
    assert_eq!(queue.json("workers")[0]["lost"], false);
    change("UPDATE workers SET seen_at = seen_at - 61000");
    assert_eq!(queue.json("workers")[0]["lost"], true);
    change("UPDATE workers SET seen_at = seen_at - 3600000");
    assert_eq!(queue.json("workers"), json!([]));
}

#[test]
fn a_run_that_finds_nothing_writes_nothing() {
    let queue = Queue::in_file().filled(1, "--lane a");
    queue.ok("done 1");
    let before = std::fs::read(queue.db()).unwrap();
    for end in ["--once", "--drain", "--until-done"] {
        queue.ok(&format!("work --lane a {end} -- true"));
    }
    assert!(std::fs::read(queue.db()).unwrap() == before);
}

#[test]
#[ignore = "needs strace"]
fn an_idle_worker_does_not_take_the_lock_after_commits_in_other_lanes() {
    let queue = Queue::new();
    queue.write_script("job", "kill $PPID");
    let script = "strace -f -o trace -e trace=flock claimq work --lane idle -- ./job &
        until claimq workers | grep -q live; do sleep 0.02; done
        for n in $(seq 30); do claimq add x --lane busy; sleep 0.02; done
        claimq add last --lane idle; wait";
    queue.sh(script).success();
    let locks = queue.read("trace").matches("LOCK_EX").count();
    assert!((1..15).contains(&locks), "{locks}");
}
