//! Recurring tasks.

use serde_json::json;

use crate::support::{BINARY, Queue, Running, assert_has, assert_says, wait_until};

const PIPELINE: &str = "key,title,blocked_by,lane,due_at\n\
    load,Load,clean,db,\nfetch,Fetch,,,+1h\nclean,Clean,fetch,,\n";

/// Makes each schedule due for one more slot, and returns how many tasks a sweep then creates.
pub(super) fn next_slot(queue: &Queue) -> i64 {
    let now = chrono::Utc::now().timestamp_millis();
    queue.sql(&format!("UPDATE schedules SET next_at = {now} - 1"));
    queue.json("sweep")["scheduled"].as_i64().unwrap()
}

fn with_pipeline(flags: &str) -> Queue {
    let queue = Queue::new();
    queue.write("plan.csv", PIPELINE);
    queue.ok(&format!(
        "schedule add etl --plan plan.csv --every 1d --lane etl {flags}"
    ));
    std::fs::remove_file(queue.path("plan.csv")).unwrap();
    queue
}

fn time_of(value: &serde_json::Value) -> chrono::DateTime<chrono::FixedOffset> {
    chrono::DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap()
}

#[test]
fn twenty_claimers_after_three_days_of_downtime_create_one_task() {
    let queue = Queue::new();
    queue.ok("schedule add tick Tick --cron '* * * * *' --lane a --set n=1");
    queue.sql("UPDATE schedules SET next_at = next_at - 3 * 86400000");
    let claimers: Vec<_> = (0..20).map(|_| queue.spawn("claim")).collect();
    assert_eq!(
        claimers
            .into_iter()
            .map(Running::finish)
            .filter(|claimer| claimer.code == Some(0))
            .count(),
        1
    );
    assert_eq!(queue.ids("--all"), [1]);
    assert_has(
        &queue.task(1),
        json!({"title": "Tick", "lane": "a", "payload": {"n": "1"}}),
    );
}

#[test]
fn a_waiting_worker_wakes_for_a_slot_and_the_creator_is_the_author() {
    let queue = Queue::new();
    queue
        .member("planner")
        .ok("schedule add tick Tick --every 200ms");
    let task = queue.json("claim --wait");
    assert_eq!(
        (&task["author"], &task["log"][0]["actor"]),
        (&json!("planner"), &json!(null))
    );
}

#[test]
fn adding_a_name_again_keeps_the_next_slot_only_if_the_timing_is_the_same() {
    let queue = Queue::new();
    let first = queue.json("schedule add s Old --every 1h")["next_run"].clone();
    assert_eq!(
        queue.json("schedule add s New --every 60m")["next_run"],
        first
    );
    assert_ne!(
        queue.json("schedule add s New --every 2h")["next_run"],
        first
    );
    assert_eq!(queue.json("schedule list")[0]["task"]["title"], "New");
}

#[test]
fn a_schedule_is_controlled_by_its_creator_and_staff() {
    let staff = Queue::new();
    let [creator, other] = ["creator", "other"].map(|name| staff.member(name));
    creator.ok("schedule add s Tick --every 1h");
    for line in [
        "schedule add s Mine --every 1h",
        "schedule pause s",
        "schedule resume s",
        "schedule remove s",
    ] {
        other.refused(line, "forbidden");
    }
    assert_has(
        &staff.json("schedule pause s"),
        json!({"paused": true, "next_run": null}),
    );
    assert_eq!(creator.json("schedule resume s")["paused"], false);
    staff.ok("schedule add s Taken over --every 1h");
    assert_eq!(creator.json("schedule list"), json!([]));
    staff.ok("schedule remove s");
    staff.refused("schedule remove s", "not_found");
}

#[test]
fn each_slot_of_a_plan_has_its_own_tasks_keys_and_prerequisites() {
    let queue = with_pipeline("--overlap");
    assert_eq!([next_slot(&queue), next_slot(&queue)], [3, 3]);
    let slot = queue.task(4)["slot"].clone();
    assert_has(
        &queue.task(4),
        json!({"title": "Load", "lane": "db", "blocked_by": [6]}),
    );
    assert_has(
        &queue.task(6),
        json!({"lane": "etl", "blocked_by": [5], "slot": slot}),
    );
    assert_eq!(
        (time_of(&queue.task(5)["due_at"]) - time_of(&slot)).num_minutes(),
        60
    );
    let key = format!("key:etl@{}:clean", slot.as_str().unwrap());
    assert_eq!(queue.ok(&format!("show {key} --field id")), "6");
    assert_eq!(queue.ids("--ready"), [2, 5]);
    queue.ok("check");
}

#[test]
fn a_plans_slot_is_skipped_only_while_the_last_can_go_on_without_a_person() {
    let queue = with_pipeline("--max-retries 0");
    let outcome = || queue.json("schedule list")[0]["last_outcome"].clone();
    assert_eq!(outcome(), json!(null));
    assert_eq!([next_slot(&queue), next_slot(&queue)], [3, 0]);
    queue.ok("done 2");
    let clean = queue.claim("");
    assert_eq!(next_slot(&queue), 0);
    queue.ok(&format!("fail {clean} --reason broken"));
    assert_eq!(outcome(), "failed");
    assert_eq!(next_slot(&queue), 3);

    let outside = queue.add("outside");
    queue.ok(&format!("edit 5 --block-on {outside}"));
    assert_eq!(next_slot(&queue), 0);
    queue.ok(&format!("edit {outside} --status pending"));
    assert_eq!(next_slot(&queue), 3);
    for id in [9, 10, 8] {
        queue.ok(&format!("done {id}"));
    }
    assert_eq!(outcome(), "resolved");
    assert_eq!(next_slot(&queue), 3);
}

#[test]
fn a_plan_that_could_fail_in_some_slot_is_refused_at_once() {
    let queue = Queue::with_tasks(1, "");
    let before = queue.contents();
    let too_many = "title\n".to_owned() + &"step\n".repeat(1001);
    let too_large = "title\n".to_owned() + &("\u{1}".repeat(4000) + "\n").repeat(200);
    for (plan, code, words) in [
        ("key,title,blocked_by\na,A,b\nb,B,a\n", "conflict", "'a'"),
        ("title,blocked_by\nA,1\n", "invalid", "key"),
        ("title,assigned_to\nA,ghost\n", "invalid", "ghost"),
        (
            "title,due_at\nA,2030-01-01\n",
            "invalid",
            "start of each run",
        ),
        ("title\n", "invalid", "no tasks"),
        (&too_many, "invalid", "1000"),
        (&too_large, "invalid", "4 MiB"),
    ] {
        queue.write("plan.csv", plan);
        assert_says(
            &queue.refused("schedule add s --plan plan.csv --every 1d", code),
            &[words],
        );
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_run_by_hand_is_one_more_slot_even_of_a_paused_schedule() {
    let queue = with_pipeline("");
    let next = queue.json("schedule add one Tick --every 1h")["next_run"].clone();
    let task = queue.json("schedule run one");
    assert_eq!(task["slot"], task["created_at"]);
    assert_eq!(queue.ok("schedule run one"), "2");
    assert_has(
        &queue.json("schedule list")[1],
        json!({"next_run": next, "last_task": 2, "last_outcome": "new"}),
    );
    queue.ok("schedule pause etl");
    assert_eq!(queue.ok("schedule run etl"), "3\n4\n5");
    queue.member("ann").refused("schedule run one", "forbidden");
    queue.refused("schedule run other", "not_found");
}

#[test]
fn a_scheduled_command_runs_as_submitted_and_is_told_its_slot() {
    let queue = Queue::new().with_variable("KEPT", "a b");
    let script = r#"sh -c 'echo "$CLAIMQ_SLOT|$KEPT|$SECRET" > seen; test $CLAIMQ_ATTEMPT = 2'"#;
    let submit = format!("schedule submit job --every 1d --env KEPT --max-retries 1 -- {script}");
    queue.with_variable("SECRET", "x").ok(&submit);
    assert_eq!(next_slot(&queue), 1);
    assert_eq!(queue.run("claim").code, Some(3));
    queue
        .with_variable("KEPT", "other")
        .ok("work --commands --until-done --backoff 0");
    let task = queue.task(1);
    assert_eq!(
        queue.read("seen"),
        format!("{}|a b|x\n", task["slot"].as_str().unwrap())
    );
    assert_eq!(queue.json("schedule list")[0]["last_outcome"], "resolved");
}

#[test]
fn two_runs_of_a_command_are_never_held_at_once_however_they_came_about() {
    let queue = Queue::new();
    queue.ok("schedule submit job --every 1d -- sh -c 'until test -e go; do sleep 0.02; done'");
    queue.ok("schedule run job");
    queue.ok("schedule run job");
    let worker = queue.spawn("work --commands --until-done -j2");
    wait_until("the second waits", || {
        queue.task(2)["waiting_on"] == json!(["mutex"])
    });
    queue.write("go", "");
    worker.finish().success();
}

#[test]
fn a_scheduled_command_is_its_creators_whoever_runs_the_schedule() {
    let staff = Queue::new();
    staff
        .member("ann")
        .ok("schedule submit job --every 1d -- touch ran");
    assert_eq!(staff.json("schedule run job")["author"], "ann");
    staff.ok("work --commands --drain");
    assert!(!staff.path("ran").exists());
    staff.ok("work --commands --drain --trust ann");
    assert!(staff.path("ran").exists());

    staff.ok("schedule add job Plain --every 1d");
    assert_eq!(staff.json("schedule run job")["command"], json!(null));
}

#[test]
fn a_disabled_accounts_schedule_creates_nothing_until_it_is_enabled() {
    let staff = Queue::new();
    staff
        .member("ann")
        .ok("schedule submit job --every 1d -- true");
    staff.ok("account disable ann");
    assert_eq!(next_slot(&staff), 0);
    assert_says(
        &staff.refused("schedule run job", "conflict"),
        &["ann", "disabled"],
    );
    assert_eq!(staff.json("schedule list")[0]["author_disabled"], true);
    staff.ok("account enable ann");
    assert_eq!(next_slot(&staff), 1);
}

#[test]
fn a_list_says_that_a_schedule_is_late_until_something_sweeps() {
    let queue = Queue::new();
    queue.ok("schedule add tick Tick --every 1h");
    let is_late = || queue.json("schedule list")[0]["late"] == true;
    let pass = |minutes: i64| {
        queue.sql(&format!(
            "UPDATE schedules SET next_at = next_at - {minutes} * 60000"
        ))
    };
    pass(61);
    assert!(!is_late());
    pass(5);
    assert!(
        is_late()
            && queue
                .ok("schedule list")
                .contains("nothing claims or sweeps")
    );
    queue.claim("");
    assert!(!is_late());
    pass(120);
    assert!(
        !is_late(),
        "the slot would be skipped, since the last task is being worked on"
    );
}

#[test]
fn plans_commands_and_last_runs_survive_an_export() {
    let queue = with_pipeline("");
    queue.ok("schedule run etl");
    queue.ok("schedule submit job --every 1d -- true");
    queue.write("export.jsonl", queue.run("export").stdout);
    let copy = queue.with_variable("CLAIMQ_DB", "copy.db");
    assert_eq!(copy.json("import --restore export.jsonl")["commands"], 1);
    assert_eq!(copy.json("schedule list"), queue.json("schedule list"));
    assert_eq!(copy.ok("export"), queue.ok("export"));
    assert_eq!(copy.ok("schedule run etl"), "4\n5\n6");
    assert_eq!(copy.task(4)["blocked_by"], json!([6]));
}

#[test]
#[ignore = "needs faketime and tzdata"]
fn slots_follow_the_schedules_zone_through_both_changes_whatever_the_workers() {
    for (start, daily_slots) in [
        (
            "2027-03-13T12:00:00Z",
            ["2027-03-14T07:00", "2027-03-15T06:30"],
        ),
        (
            "2027-11-06T12:00:00Z",
            ["2027-11-07T05:30", "2027-11-08T06:30"],
        ),
    ] {
        let queue = Queue::new();
        let start = chrono::DateTime::parse_from_rfc3339(start)
            .unwrap()
            .timestamp();
        let at = |quarter: i64, zone: &str, line: &str| {
            let script = format!(
                "faketime @{} env TZ={zone} {BINARY} {line}",
                start + quarter * 900 + 60
            );
            queue.sh(&script).success()
        };
        let hour = if daily_slots[0].contains("-03-") {
            2
        } else {
            1
        };
        at(
            0,
            "America/New_York",
            &format!("schedule add d daily --cron '30 {hour} * * *' --due 0s --overlap"),
        );
        at(
            0,
            "America/New_York",
            "schedule add q quarter --cron '*/15 * * * *' --overlap",
        );
        for quarter in 1..=176 {
            at(
                quarter,
                ["Asia/Kolkata", "Europe/Berlin"][quarter as usize % 2],
                "sweep",
            );
        }
        let slots: Vec<_> = queue
            .ids("daily")
            .iter()
            .map(|id| queue.ok(&format!("show {id} --field due_at"))[..16].to_owned())
            .collect();
        assert_eq!(slots, daily_slots);
        assert_eq!(queue.ids("quarter").len(), 176);
    }
}
