//! `work --commands --start`.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::release::manual::blocks;
use crate::support::{Queue, UNTIL_GO, assert_has, assert_says, is_alive, wait_until};

#[test]
fn the_crontab_line_silently_starts_one_worker_that_stays_for_schedules_in_every_lane() {
    let queue = Queue::new();
    let _workers = queue.stopping_workers();
    let table = blocks("docs/reference/schedules.md", "crontab").concat();
    let line = table.lines().find(|line| line.contains("--start")).unwrap();
    let line = line.splitn(6, ' ').last().unwrap();
    for run in [(); 8].map(|()| queue.spawn_sh(line)) {
        let outcome = run.finish();
        let printed = outcome.stdout + &outcome.stderr;
        assert_eq!((outcome.code, printed), (Some(0), String::new()));
    }
    let expected = json!({"lanes": [], "jobs": 4, "detached": true, "stopping": false});
    assert_has(&queue.live_workers()[0], expected);
    queue.ok("schedule submit often --every 1s --lane a -- true");
    wait_until("it has run twice", || {
        queue.ids("--status resolved").len() > 1
    });
    let id = queue.ok("submit --start -j1 --lane b -- true");
    queue.ok(&format!("wait {id}"));
    let workers = queue.live_workers();
    assert_eq!((workers.len(), &workers[0]["jobs"]), (1, &json!(4)));
    let resized = queue.json("work --commands --start -j2");
    assert_has(
        &resized,
        json!({"pid": workers[0]["pid"], "jobs": 2, "started": false}),
    );
}

#[test]
fn a_worker_that_is_dead_or_stopping_or_only_for_a_lane_does_not_keep_another_from_starting() {
    let queue = Queue::new();
    let _workers = queue.stopping_workers();
    let start = || {
        let worker = queue.json("work --commands --start");
        assert_eq!(worker["started"], true, "{worker}");
        worker["pid"].as_i64().unwrap() as i32
    };
    queue.ok(&format!("submit --start -- {UNTIL_GO}"));
    wait_until("it runs", || queue.status(1) == "claimed");
    let killed = start();
    kill(Pid::from_raw(killed), Signal::SIGKILL).unwrap();
    wait_until("it is dead", || !is_alive(killed));
    // Another process now has the dead worker's id.
    let reused = std::process::id();
    queue.sql(&format!(
        "UPDATE workers SET pid = {reused} WHERE pid = {killed}"
    ));
    start();
    queue.ok(&format!("submit -- {UNTIL_GO}"));
    wait_until("it runs", || queue.status(2) == "claimed");
    queue.ok("workers stop");
    start();
    queue.write("go", "");
}

#[test]
fn each_flag_is_passed_on_or_refused() {
    let queue = Queue::new();
    let _workers = queue.stopping_workers();
    queue.member("ann");
    for flag in [
        "--drain",
        "--once",
        "--until-done",
        "--dry-run",
        "-v",
        "--halt-after 2",
        "-- true",
    ] {
        queue.refused(&format!("work --commands --start {flag}"), "invalid");
    }
    queue.refused("work --lane a --start -- true", "invalid");
    queue.write("file", "");
    queue.refused("work --commands --start --output-dir file", "io");
    assert_eq!(queue.json("workers"), json!([]));

    let start = "work --commands --start --lane a,b --task-timeout 50ms --output-dir logs";
    assert_has(
        &queue.json(start),
        json!({"lanes": ["a", "b"], "started": true}),
    );
    queue.ok("submit --lane a -- sleep 1000");
    assert_eq!(queue.run("wait 1").code, Some(8));
    assert!(queue.path("logs/1.1.log").exists());
    for line in [start, "work --commands --start --lane a,b"] {
        assert_eq!(queue.json(line)["started"], false);
    }
    for flag in ["--lease=5m", "--trust=ann"] {
        let error = queue.refused(&format!("{start} {flag}"), "conflict");
        assert_says(&error, &[flag, "workers stop"]);
    }
}
