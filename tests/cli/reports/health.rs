//! `status` as a monitor calls it.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, assert_has, wait_until};

/// The lines of a check, whose exit code must agree with them.
#[track_caller]
fn problems(queue: &Queue, flags: &str) -> Vec<String> {
    let outcome = queue.run(&format!("status --check {flags}"));
    let expected = if outcome.stdout.is_empty() { 0 } else { 8 };
    assert_eq!((outcome.code, &*outcome.stderr), (Some(expected), ""));
    outcome.stdout.lines().map(str::to_owned).collect()
}

const NONE: [&str; 0] = [];

fn two_hours_pass(queue: &Queue) {
    let sql =
        "UPDATE tasks SET created_at = created_at - 7200000, finished_at = finished_at - 7200000;
               UPDATE log SET at = at - 7200000;
               UPDATE schedules SET next_at = next_at - 7200000";
    queue.sql(sql);
}

#[test]
fn a_check_names_each_problem_in_its_lanes_and_changes_nothing() {
    let queue = Queue::with_tasks(2, "--lane broken --max-retries 0");
    queue.ok("schedule add tick Tick --every 1h --lane timed");
    queue.add("forgotten --lane idle");
    queue.add("abandoned");
    assert_eq!(problems(&queue, ""), NONE);
    assert_eq!(
        queue.json("status --check"),
        json!({"ok": true, "problems": []})
    );

    queue.ok("edit 1-2 --status failed");
    queue.claim("4");
    queue.sql("UPDATE tasks SET lease_expires_at = 1 WHERE id = 4");
    two_hours_pass(&queue);
    let before = queue.contents();
    let all = [
        "1 expired lease with no lane",
        "2 failed tasks in lane broken",
        "task 3 in lane idle has been ready for 2h, and nobody has claimed it",
        "schedule tick is late by 60m, because nothing claims or sweeps",
    ];
    assert_eq!(problems(&queue, ""), all);
    assert_eq!(problems(&queue, "--lane broken,timed"), [all[1], all[3]]);
    assert_eq!(problems(&queue, "--lane idle --max-age 3h"), NONE);
    let found: serde_json::Value = queue
        .run("status --check --json --lane idle")
        .stdout
        .parse()
        .unwrap();
    assert_has(
        &found["problems"][0],
        json!({"kind": "stale", "lane": "idle", "task": 3, "message": all[2]}),
    );
    assert_eq!(queue.contents(), before);

    let hidden = all[2].replace("task 3", "a task");
    assert_eq!(
        problems(&queue.member("monitor"), "--lane idle,timed"),
        [hidden]
    );
}

#[test]
fn a_task_is_as_old_as_the_time_for_which_it_has_been_ready() {
    let queue = Queue::new();
    queue.add("gate --status pending");
    queue.add("blocked --blocked-by 1 --lane a");
    queue.add("failed --lane b");
    queue.ok("edit 3 --status failed");
    queue.add("paused --lane c");
    queue.ok("lane pause c");
    queue.add("delayed --lane d --at +0s");
    two_hours_pass(&queue);
    queue.ok("done 1");
    queue.ok("retry 3");
    assert_eq!(problems(&queue, ""), NONE);
    two_hours_pass(&queue);
    queue.ok("note 2 a note is no progress");
    assert_eq!(problems(&queue, "").len(), 2);
}

#[test]
fn a_schedule_that_paused_itself_is_a_problem_until_a_person_sees_to_it() {
    let queue = Queue::new();
    queue.ok("schedule add tick Tick --cron '0 * * * *'");
    let spoil = "UPDATE schedules SET recurrence = replace(recurrence, '0 *', '99 *')";
    queue.sql(spoil);
    two_hours_pass(&queue);
    queue.ok("sweep");
    assert!(problems(&queue, "")[0].starts_with("schedule tick is broken: "));
    assert!(queue.ok("schedule list").contains("tick is broken"));
    queue.ok("schedule pause tick");
    assert_eq!(problems(&queue, ""), NONE);
}

#[test]
fn a_killed_worker_is_a_problem_for_the_lanes_that_it_served() {
    let queue = Queue::new();
    queue.ok("lane resume a");
    queue.ok("lane resume b");
    let worker = queue.spawn("work --lane a -j3 -- true");
    let has = |line: &str| {
        queue
            .ok("status --format prometheus")
            .lines()
            .any(|found| found == line)
    };
    wait_until("the worker is registered", || has("claimq_worker_slots 3"));
    assert!(has("claimq_workers 1"));
    assert_eq!(problems(&queue, ""), NONE);
    worker.signal(Signal::SIGKILL);
    worker.finish();
    assert!(problems(&queue, "--lane a")[0].contains("is lost"));
    assert_eq!(problems(&queue, "--lane b"), NONE);
    assert!(has("claimq_workers 0") && has("claimq_workers_lost 1"));
}

/// Has a failure and a success in a lane with an awkward name, and a ready task with no lane.
fn measured_queue() -> Queue {
    let queue = Queue::with_tasks(2, r#"--lane 'a "b" \ é' --max-retries 0"#);
    queue.ok(&format!("fail {} --reason no", queue.claim("")));
    queue.ok(&format!("done {}", queue.claim("")));
    queue.add("ready");
    two_hours_pass(&queue);
    queue
}

#[test]
fn metrics_count_tasks_and_attempts_and_a_purge_lowers_no_counter() {
    let queue = measured_queue();
    queue.ok("trash 1");
    queue.ok("purge 1-2 --yes");
    let metrics = queue.ok("status --format prometheus");
    for line in [
        r#"claimq_tasks{lane="",status="new"} 1"#,
        r#"claimq_tasks{lane="a \"b\" \\ é",status="failed"} 0"#,
        r#"claimq_attempts_total{lane="a \"b\" \\ é",outcome="failed"} 1"#,
        r#"claimq_attempts_total{lane="a \"b\" \\ é",outcome="completed"} 1"#,
        r#"claimq_oldest_ready_age_seconds{lane=""} 7"#,
    ] {
        assert!(metrics.contains(line), "{line} is not in:\n{metrics}");
    }
}

#[test]
fn a_lost_worker_is_a_problem_only_until_another_serves_its_lanes() {
    let queue = Queue::new();
    queue.ok("lane resume a");
    let lost = queue.listed_worker("--lane a,b -- true");
    lost.signal(Signal::SIGKILL);
    lost.finish();
    let _of_another_kind = queue.listed_worker("--commands");
    let _on_a = queue.listed_worker("--lane a -- true");
    assert!(problems(&queue, "")[0].contains("is lost"));
    assert_eq!(problems(&queue, "--lane a"), NONE);

    let on_b = queue.listed_worker("--lane b -- true");
    assert_eq!(problems(&queue, ""), NONE);
    on_b.signal(Signal::SIGTERM);
    on_b.finish().success();
    assert_eq!(problems(&queue, ""), NONE);
    assert_eq!(queue.json("workers")[0]["lost"], true);
}

#[test]
fn a_monitor_is_told_of_a_missing_queue_and_of_flags_that_do_nothing() {
    let missing = Queue::missing().with_variable("CLAIMQ_DB", "");
    for line in ["status --check", "status --format prometheus"] {
        assert_eq!(missing.run(line).code, Some(4), "{line}");
    }
    let queue = Queue::new();
    for flags in [
        "--lane a",
        "--max-age 1h",
        "--format prometheus",
        "--check --format prometheus",
    ] {
        queue.refused(&format!("status {flags}"), "invalid");
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics_and_the_manuals_alerts() {
    for queue in [Queue::new(), measured_queue()] {
        queue.write("metrics", queue.run("status --format prometheus").stdout);
        assert_eq!(
            queue.sh("promtool check metrics < metrics 2>&1").success(),
            ""
        );
    }
    let queue = Queue::missing();
    queue.write(
        "rules.yml",
        crate::release::manual::blocks("docs/guides/alerts.md", "yaml").concat(),
    );
    assert!(
        queue
            .sh("promtool check rules rules.yml")
            .success()
            .contains("3 rules")
    );
}
