//! Recurring tasks.

use serde_json::json;

use crate::support::{BINARY, Queue, Running, assert_has};

#[test]
fn twenty_claimers_after_three_days_of_downtime_create_one_task() {
    let queue = Queue::new();
    queue.ok("schedule add tick Tick --cron '* * * * *' --lane a --set n=1");
    queue.sqlite().execute("UPDATE schedules SET next_at = next_at - 3 * 86400000", []).unwrap();
    let claimers: Vec<_> = (0..20).map(|_| queue.spawn("claim")).collect();
    assert_eq!(claimers.into_iter().map(Running::finish).filter(|claimer| claimer.code == Some(0)).count(), 1);
    assert_eq!(queue.ids("--all"), [1]);
    assert_has(&queue.task(1), json!({"title": "Tick", "lane": "a", "payload": {"n": "1"}}));
}

#[test]
fn a_waiting_worker_wakes_for_a_slot_and_the_creator_is_the_author() {
    let queue = Queue::new();
    queue.member("planner").ok("schedule add tick Tick --every 200ms");
    let task = queue.json("claim --wait");
    assert_eq!((&task["author"], &task["log"][0]["actor"]), (&json!("planner"), &json!(null)));
}

#[test]
fn adding_a_name_again_keeps_the_next_slot_only_if_the_timing_is_the_same() {
    let queue = Queue::new();
    let first = queue.json("schedule add s Old --every 1h")["next_run"].clone();
    assert_eq!(queue.json("schedule add s New --every 60m")["next_run"], first);
    assert_ne!(queue.json("schedule add s New --every 2h")["next_run"], first);
    assert_eq!(queue.json("schedule list")[0]["task"]["title"], "New");
}

#[test]
fn a_schedule_is_controlled_by_its_creator_and_staff() {
    let staff = Queue::new();
    let [creator, other] = ["creator", "other"].map(|name| staff.member(name));
    creator.ok("schedule add s Tick --every 1h");
    for line in ["schedule add s Mine --every 1h", "schedule pause s", "schedule resume s", "schedule remove s"] {
        other.refused(line, "forbidden");
    }
    assert_has(&staff.json("schedule pause s"), json!({"paused": true, "next_run": null}));
    assert_eq!(creator.json("schedule resume s")["paused"], false);
    staff.ok("schedule add s Taken over --every 1h");
    assert_eq!(creator.json("schedule list"), json!([]));
    staff.ok("schedule remove s");
    staff.refused("schedule remove s", "not_found");
}

#[test]
#[ignore = "needs faketime and tzdata"]
fn slots_follow_the_schedules_zone_through_both_changes_whatever_the_workers() {
    for (start, daily_slots) in [
        ("2027-03-13T12:00:00Z", ["2027-03-14T07:00", "2027-03-15T06:30"]),
        ("2027-11-06T12:00:00Z", ["2027-11-07T05:30", "2027-11-08T06:30"]),
    ] {
        let queue = Queue::new();
        let start = chrono::DateTime::parse_from_rfc3339(start).unwrap().timestamp();
        let at = |quarter: i64, zone: &str, line: &str| {
            let script = format!("faketime @{} env TZ={zone} {BINARY} {line}", start + quarter * 900 + 60);
            queue.sh(&script).success()
        };
        let hour = if daily_slots[0].contains("-03-") { 2 } else { 1 };
        at(0, "America/New_York", &format!("schedule add d daily --cron '30 {hour} * * *' --due 0s --overlap"));
        at(0, "America/New_York", "schedule add q quarter --cron '*/15 * * * *' --overlap");
        for quarter in 1..=176 {
            at(quarter, ["Asia/Kolkata", "Europe/Berlin"][quarter as usize % 2], "sweep");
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
