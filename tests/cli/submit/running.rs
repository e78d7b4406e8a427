//! `work --commands`, and the worker that `submit --start` leaves in the background.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Queue, Running, UNTIL_GO, assert_has, assert_says, is_alive, wait_until};

fn finish(queue: &Queue) {
    queue.write("go", "");
    wait_until("all is done, and the workers have left", || {
        queue.ids("").is_empty() && queue.live_workers().is_empty()
    });
}

#[test]
fn a_command_runs_in_its_folder_with_what_was_recorded_and_none_of_the_workers_secrets() {
    let queue = Queue::new();
    queue.write_script("bin/job", "pwd; env; claimq note \"$CLAIMQ_ID\" -- reached");
    queue
        .sh("mkdir sub; cd sub; PATH=$HOME/bin:$PATH KEPT=1 SAVED=1 claimq submit --env KEPT -- job")
        .success();
    queue.add("a to-do");
    queue
        .with_variable("SECRET", "1")
        .ok("work --commands --drain");
    let result = queue.ok("show 1 --field result");
    assert_eq!(result.lines().next(), queue.path("sub").to_str());
    let has = |name: &str| result.contains(&format!("\n{name}="));
    assert!(
        ["KEPT", "SAVED", "HOME", "USER", "CLAIMQ_TOKEN"]
            .into_iter()
            .all(has),
        "{result}"
    );
    assert!(!has("SECRET"), "{result}");
    assert_eq!(queue.events(1), ["created", "claimed", "note", "completed"]);
    assert_eq!(queue.status(2), "new");
}

#[test]
fn a_missing_program_or_folder_or_a_timeout_fails_that_task_and_the_worker_goes_on() {
    let queue = Queue::new();
    queue.ok("submit -- no-such-program");
    queue
        .sh("mkdir gone; cd gone; claimq submit -- true; rmdir ../gone")
        .success();
    queue.ok("submit --task-timeout 50ms -- sleep 1000");
    queue.ok("submit -- true");
    assert_eq!(queue.run("work --commands --drain").code, Some(8));
    for (id, words) in [
        (1, "no-such-program"),
        (2, "cannot enter the folder"),
        (3, "timed out"),
    ] {
        let reason = queue.ok(&format!("show {id} --field result.error.message"));
        assert!(reason.contains(words), "{reason}");
    }
    assert_eq!(queue.status(4), "resolved");
}

#[test]
fn only_a_worker_that_trusts_its_author_runs_a_command() {
    let queue = Queue::new();
    queue.member("ada").ok("submit --lane a -- true");
    for line in ["--commands --until-done", "--lane a --until-done -- true"] {
        queue.ok(&format!("work {line}"));
    }
    assert_eq!(queue.ok("work --commands --trust ada --dry-run"), "true");
    assert_eq!(queue.status(1), "new");
    queue.ok("work --commands --trust ada --drain");
    assert_eq!(queue.status(1), "resolved");
}

#[test]
fn a_queue_that_others_can_write_needs_explicit_trust() {
    let queue = Queue::in_file();
    queue.sh("chmod 660 queue.db").success();
    for line in ["work --commands --drain", "submit --start -- true"] {
        assert_says(&queue.refused(line, "forbidden"), &["forge", "--trust me"]);
    }
    assert!(queue.ids("--all").is_empty());
    queue.ok("submit --start --trust me -- true");
    finish(&queue);
}

#[test]
fn twenty_at_once_start_one_worker_which_a_later_jobs_resizes() {
    let queue = Queue::new();
    let submit = format!("submit --start -- {UNTIL_GO}");
    for submitter in [(); 20].map(|()| queue.spawn(&submit)) {
        submitter.finish().success();
    }
    let running = || queue.live_workers()[0]["running"].as_array().unwrap().len();
    assert_eq!(queue.live_workers().len(), 1);
    wait_until("one runs", || running() == 1);
    queue.ok("submit --start -j3 -- true");
    wait_until("three run", || running() == 3);
    queue.ok("submit --start -- true");
    assert_has(
        &queue.live_workers()[0],
        json!({"jobs": 3, "detached": true}),
    );

    let other = queue.ok("submit --start --lane other -- true");
    queue.ok(&format!("wait {other}"));
    finish(&queue);
}

#[test]
fn no_task_is_stranded_by_a_worker_that_is_just_leaving() {
    let queue = Queue::new();
    let script =
        "for n in $(seq 15); do claimq wait $(claimq submit --start -- true) || exit; done";
    for submitter in [(); 2].map(|()| Running::start(&mut queue.shell(script))) {
        submitter.finish().success();
    }
    finish(&queue);
}

#[test]
fn a_killed_worker_is_replaced_and_one_that_was_started_by_hand_is_enough() {
    let queue = Queue::new();
    queue.ok("submit --start --at +1h -- true");
    let pid = queue.live_workers()[0]["pid"].as_i64().unwrap() as i32;
    kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
    wait_until("it is dead", || !is_alive(pid));
    queue.ok("submit --start -- true");
    queue.ok("wait 2");
    queue.ok("cancel 1");
    finish(&queue);

    let by_hand = queue.listed_worker("--commands");
    queue.ok("submit --start --at +1h -- true");
    let pids = Vec::from_iter(
        queue
            .live_workers()
            .iter()
            .map(|worker| worker["pid"].clone()),
    );
    assert_eq!(pids, [by_hand.pid()]);
}

#[test]
fn a_detached_worker_keeps_none_of_its_callers_descriptors() {
    let queue = Queue::new();
    let script = format!("claimq submit --start -- {UNTIL_GO} 3>&1 | cat");
    assert_eq!(queue.sh(&script).success(), "1");
    finish(&queue);
}

#[test]
fn a_command_has_its_submitters_umask_and_not_its_workers() {
    let queue = Queue::new();
    let script = "for mask in 077 022; do (umask $mask; claimq submit -- sh -c umask); done
        umask 0; claimq work --commands --drain";
    queue.sh(script).success();
    assert_eq!(
        [1, 2].map(|id| queue.ok(&format!("output {id}"))),
        ["0077", "0022"]
    );
}

#[test]
fn a_failed_command_says_why_and_is_run_again_in_the_background() {
    let queue = Queue::new();
    queue.ok("submit --start --lane a -- sh -c 'cat wanted || exit 3'");
    let failed = queue.run("wait 1");
    assert!(
        failed.stderr.starts_with("task 1 has failed: exit 3"),
        "{failed:?}"
    );
    let is_idle = || queue.ok("workers --json") == "[]";
    wait_until("the worker has left", is_idle);
    queue.write("wanted", "there");
    for command in ["retry", "reopen"] {
        queue.ok(&format!("{command} 1 --start"));
        assert_eq!(queue.ok("output 1 --follow"), "there");
        wait_until("the worker has left", is_idle);
    }
    let mut terminal = queue.terminal(120, "claimq reopen 1; claimq wait 1 --timeout 1ms");
    terminal.exp_string("No running worker would take").unwrap();
    terminal.exp_string("#1 has no live worker").unwrap();
}

#[test]
fn a_command_that_no_live_worker_would_run_says_what_it_waits_for() {
    let queue = Queue::new();
    queue.member("ann").ok("submit -- true");
    queue.ok("submit --at 1h -- true");
    queue.add("no command");
    let assert_needs = |need: serde_json::Value, why: &str| {
        assert_eq!(queue.task(1)["needs_worker"], need);
        let listed = queue.json("list");
        let others = listed
            .as_array()
            .unwrap()
            .iter()
            .filter(|task| task["id"] != 1);
        assert!(others.clone().all(|task| task["needs_worker"].is_null()));
        for line in ["list", "show 1"] {
            let text = queue.ok(line);
            assert_eq!(text.matches("no worker").count(), 1, "{text}");
            assert!(text.contains(why), "{text}");
        }
    };
    let _of_another_lane = queue.listed_worker("--commands --trust ann --lane other");
    assert_needs("any".into(), "no worker");
    let _own = queue.listed_worker("--commands --trust me");
    assert_needs("trust".into(), "no worker trusts ann");
    queue.sql("UPDATE tasks SET runs_on = 'far' WHERE id = 1");
    assert_needs("host".into(), "no worker on far");
}
