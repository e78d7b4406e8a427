//! `schedule edit`.

use serde_json::{Value, json};

use crate::support::{Queue, assert_has, assert_says};

fn output_of_a_run(queue: &Queue) -> String {
    queue.ok("schedule run s");
    queue.ok("work --commands --drain");
    queue.ok("output schedule:s")
}

#[test]
fn each_flag_changes_its_own_setting_and_no_other() {
    let queue = Queue::new();
    queue.ok("schedule submit s --cron '0 3 * * *' --tag a --set x=1 --due 1h -- echo one");
    let mut expected = queue.json("schedule show s");
    for (flags, place, value) in [
        ("--overlap", "/overlap", json!(true)),
        ("--no-overlap", "/overlap", json!(false)),
        ("--report-output", "/report_output", json!(true)),
        ("--expect 26h", "/expect", json!("1d2h")),
        ("--expect none", "/expect", Value::Null),
        ("--keep 30d", "/keep", json!("30d")),
        ("--clear due", "/due_in", Value::Null),
        ("--title Mine", "/task/title", json!("Mine")),
        ("--lane ops", "/task/lane", json!("ops")),
        ("--clear lane", "/task/lane", Value::Null),
        ("--max-retries 2", "/task/max_retries", json!(2)),
        ("--tag b --tag a", "/task/tags", json!(["b", "a"])),
        ("--untag a", "/task/tags", json!(["b"])),
        ("--set y=2", "/task/payload", json!({"x": "1", "y": "2"})),
        ("-- echo two", "/task/command/argv", json!(["echo", "two"])),
    ] {
        *expected.pointer_mut(place).expect(place) = value;
        queue.ok(&format!("schedule edit s {flags}"));
        assert_eq!(queue.json("schedule show s"), expected, "{flags}");
    }
}

#[test]
fn a_new_timing_moves_the_next_slot_but_ends_no_pause() {
    let queue = Queue::new();
    queue.ok("schedule submit s --every 1d -- date +%Z");
    let edited = queue.json("schedule edit s --cron '0 0 29 2 *' --tz Asia/Tokyo");
    assert_has(&edited, json!({"every": null, "tz": "Asia/Tokyo"}));
    assert!(edited["next_run"].to_string().contains("-02-28T15:00"));
    assert_eq!(output_of_a_run(&queue), "JST");
    queue.ok("schedule pause s");
    assert_eq!(queue.json("schedule edit s --every 1m")["paused"], true);
    queue.refused("schedule edit s --cron '0 0 30 2 *'", "invalid");
}

#[test]
fn the_folder_and_the_environment_stay_until_they_are_named() {
    let queue = Queue::new();
    std::fs::create_dir(queue.path("other")).unwrap();
    let [before, after] = ["old-secret", "new-secret"].map(|word| queue.with_variable("A", word));
    before.ok("schedule submit s --every 1d -- true");
    after.ok(r#"schedule edit s --shell 'echo "$A $B ${PWD##*/}"' --cwd other --env B=b"#);
    assert_eq!(output_of_a_run(&queue), "old-secret b other");
    after.ok("schedule edit s --record-env --unset-env B");
    assert_eq!(output_of_a_run(&queue), "new-secret  other");
    assert!(!queue.ok("export").contains("new-secret\""));
    queue.ok("schedule edit s --any-host");
    assert_eq!(output_of_a_run(&queue), "  other");
}

#[test]
fn staff_change_the_settings_but_only_the_creator_what_runs() {
    let staff = Queue::new();
    let [ann, bob] = ["ann", "bob"].map(|name| staff.member(name));
    let command = ann.json("schedule submit s --every 1d -- true")["task"]["command"].clone();
    for flags in [
        "-- false",
        "--shell false",
        "--cwd /",
        "--env A=b",
        "--unset-env PATH",
        "--record-env",
        "--any-host",
    ] {
        let refusal = staff.refused(&format!("schedule edit s {flags}"), "forbidden");
        assert_says(&refusal, &["only ann"]);
    }
    bob.refused("schedule edit s --every 1h", "forbidden");
    let edited = staff.json("schedule edit s --cron '0 3 * * *' --tz Asia/Tokyo");
    assert_has(&edited, json!({"author": "ann", "tz": "Asia/Tokyo"}));
    assert_eq!(edited["task"]["command"], command);
}

#[test]
fn a_plan_is_read_again_with_its_defaults_and_what_does_not_fit_is_refused() {
    let queue = Queue::new();
    queue.write("plan.csv", "title\nOne\n");
    queue.ok("schedule add s --every 1d --plan plan.csv --lane a");
    queue.ok("schedule add plain Chore --every 1d");
    for (line, words) in [
        ("s", "nothing to change"),
        ("s --priority high", "--plan"),
        ("s -- true", "runs no command"),
        ("plain --plan plan.csv", "has no plan"),
        ("plain --clear parent", "has no parent"),
    ] {
        let refusal = queue.refused(&format!("schedule edit {line}"), "invalid");
        assert_says(&refusal, &[words]);
    }
    queue.write("plan.csv", "title\nOne\nTwo\n");
    queue.ok("schedule edit s --plan plan.csv --priority high");
    let tasks = queue.json("schedule run s");
    assert_has(
        &tasks[1],
        json!({"title": "Two", "lane": "a", "priority": "high"}),
    );
}
