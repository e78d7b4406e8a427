//! Flow control over several real workers: rates, timed pauses and mutexes.

use jiff::Timestamp;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::mcp::Client;
use crate::support::{Queue, Running, assert_has, assert_says, wait_until};

#[test]
fn no_window_has_more_claims_than_the_rate_over_all_workers() {
    let queue = Queue::with_tasks(12, "--lane crawl");
    assert_eq!(queue.json("lane rate crawl 3/300ms")["rate"], "3/300ms");
    let workers = [(); 3].map(|()| queue.spawn("work --lane crawl -j4 --drain -- true"));
    for worker in workers {
        worker.finish().success();
    }
    let time =
        |entry: &serde_json::Value| entry["at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let claims = Vec::from_iter(queue.log("--event claimed").iter().map(time));
    assert_eq!(claims.len(), 12);
    for four in claims.windows(4) {
        assert!(
            four[3].duration_since(four[0]).as_millis() > 300,
            "{claims:?}"
        );
    }
}

#[test]
fn a_rate_that_is_used_up_shows_and_can_be_lifted() {
    let queue = Queue::with_tasks(2, "--lane crawl");
    queue.ok("lane rate crawl 1/h");
    queue.ok(&format!("done {}", queue.claim("")));
    assert_eq!(queue.task(2)["waiting_on"], json!(["lane_rate"]));
    assert_eq!(queue.run("claim").code, Some(3));
    assert_says(&queue.refused("claim 2", "conflict"), &["rate"]);
    assert!(
        queue.ok("lane list").contains("rate 1/1h") && queue.ok("status").contains("rate 1/1h")
    );
    assert_eq!(queue.json("status")["lanes"][0]["rate"], "1/1h");
    queue
        .member("eve")
        .refused("lane rate crawl none", "forbidden");
    assert_says(&queue.refused("lane rate crawl 10", "invalid"), &["10/5s"]);
    let waiting = queue.spawn("claim --wait --json");
    assert_eq!(queue.json("lane rate crawl none")["rate"], json!(null));
    assert!(waiting.finish().success().starts_with(r#"{"id":2,"#));
}

#[test]
fn a_timed_pause_ends_by_itself_and_a_plain_one_replaces_it() {
    let queue = Queue::with_tasks(1, "--lane l");
    let lane = queue.json("lane pause l --for 100h");
    assert!(lane["paused"] == true && lane["paused_until"].is_string());
    assert!(queue.ok("lane list").contains("paused for 4d"));
    assert_eq!(queue.task(1)["waiting_on"], json!(["lane_paused"]));
    assert_has(
        &queue.json("lane pause l"),
        json!({"paused": true, "paused_until": null}),
    );
    queue.refused("lane pause l --for 0s", "invalid");

    let end = queue.json("lane pause l --for 300ms")["paused_until"].clone();
    assert!(queue.json("claim --wait")["claimed_at"].as_str() >= end.as_str());
    assert_has(
        &queue.json("lane list")[0],
        json!({"paused": false, "paused_until": null}),
    );
}

#[test]
fn commands_with_one_mutex_never_overlap_whatever_their_lanes() {
    let queue = Queue::new();
    queue.write_script(
        "job",
        "mkdir \"$1\" && echo $CLAIMQ_ID >> \"$1.order\" && sleep 0.02 && rmdir \"$1\"",
    );
    for number in 0..12 {
        let (lane, name) = (number % 3, ["prod", "test"][number % 2]);
        let priority = if number == 8 { "high" } else { "normal" };
        queue.ok(&format!(
            "submit --lane l{lane} --mutex {name} -p {priority} -- ./job {name}"
        ));
    }
    let workers = [(); 2].map(|()| queue.spawn("work --commands -j4 --until-done"));
    for worker in workers {
        worker.finish().success();
    }
    assert_eq!(queue.read("prod.order"), "9\n1\n3\n5\n7\n11\n");
    assert_eq!(queue.read("test.order"), "2\n4\n6\n8\n10\n12\n");
}

#[test]
fn a_task_that_the_claimer_could_not_take_keeps_nobody_waiting() {
    let queue = Queue::new();
    queue.ok("account add bob");
    queue.ok("lane pause stopped");
    for flags in [
        "--lane stopped",
        "--assign bob",
        "--at +1h",
        "--blocked-by 3",
        "--lane other",
        "--lane l",
        "--lane l",
    ] {
        queue.add(&format!("deploy --mutex Prod {flags}"));
    }
    let held = queue.claim("--lane l");
    assert_eq!(held.id, 6);
    assert_has(
        &queue.task(5),
        json!({"mutex": "prod", "waiting_on": ["mutex"]}),
    );
    assert!(queue.ok("list").contains("waits for mutex prod"));
    assert_eq!(queue.run("claim").code, Some(3));
    assert_says(&queue.refused("claim 7", "conflict"), &["mutex prod"]);
    queue.refused("start 7", "conflict");
    queue.ok(&format!("done {held}"));
    assert_eq!(queue.claim("").id, 5);
}

#[test]
fn edit_and_an_agent_set_and_clear_a_mutex() {
    let queue = Queue::with_tasks(2, "");
    queue.ok("edit 1 2 --mutex host");
    let mut client = Client::of(&queue);
    assert_eq!(
        client.task("create-task", json!({"title": "t", "mutex": "host"}))["mutex"],
        "host"
    );
    assert_eq!(queue.claim("").id, 1);
    assert_eq!(client.claim(json!({})), None);
    queue.refused("edit 1 --clear mutex", "conflict");
    client.call("update-task", json!({"id": 3, "mutex": "other"}));
    assert_eq!(queue.claim("").id, 3);
    queue.ok("edit 2 --clear mutex");
    assert_eq!(queue.claim("").id, 2);
}

/// A worker whose command has been cancelled, has had its TERM, and goes on until `go` is there.
fn with_a_cancelled_command(queue: &Queue, flags: &str) -> Running {
    let script = "trap 'touch told' TERM; touch started; while [ -e $PWD ] && [ ! -e go ]; do sleep 0.02; done";
    queue.write_script("job", script);
    queue.ok("submit --mutex prod -- ./job");
    queue.add("next --mutex prod");
    let worker = queue.spawn(&format!("work --commands --once --grace 1h {flags}"));
    wait_until("it runs", || queue.path("started").exists());
    queue.ok("cancel 1");
    wait_until("it was told to end", || queue.path("told").exists());
    worker
}

#[test]
fn a_cancelled_command_keeps_its_mutex_until_its_group_is_gone() {
    let queue = Queue::new();
    let _worker = with_a_cancelled_command(&queue, "--lease 1h");
    assert_eq!(queue.run("claim").code, Some(3));
    assert_eq!(queue.task(2)["waiting_on"], json!(["mutex"]));
    let waiting = queue.spawn("claim --wait");
    queue.write("go", "");
    waiting.finish().success();
}

#[test]
fn the_mutex_of_a_dead_workers_cancelled_command_ends_with_its_lease() {
    let queue = Queue::new();
    let worker = with_a_cancelled_command(&queue, "--lease 2s");
    worker.signal(Signal::SIGKILL);
    assert_eq!(queue.claim("--wait").id, 2);
}
