//! A server may be far away, so what a command asks of it must not grow with the number of tasks.

use std::time::Duration;

use serde_json::{Value, json};

use super::{fill, new_queue, relayed};
use crate::support::postgres;

const TASKS: usize = 400;
/// A request that the relay sees in two pieces counts twice, if a reply comes in between.
const DELAY: Duration = Duration::from_millis(50);

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_turn_takes_two_round_trips_however_many_slots_report_in_it() {
    for jobs in [1, 16] {
        let (direct, schema) = new_queue();
        fill(&direct, 20 * jobs, "--lane a --payload {}");
        let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
        relay.rules().delay = DELAY;
        queue.ok(&format!("work --lane a -j{jobs} --drain -- echo result"));
        let trips = &relay.rules().round_trips;
        // The first turn and the last also enter the worker in the register, and take it out.
        let plain = trips.iter().filter(|trips| **trips == 2).count();
        assert!(trips.len() > 6 && plain * 2 > trips.len(), "{trips:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_handler_that_stays_costs_no_further_round_trip_for_each_task() {
    let (direct, schema) = new_queue();
    fill(&direct, 320, "--lane a");
    let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
    relay.rules().delay = DELAY;
    queue.write_script(
        "handler",
        r#"while read -r task; do echo '{"result":1}'; done"#,
    );
    queue.ok("work --lane a -j16 --drain --pipe -- ./handler");
    let trips = &relay.rules().round_trips;
    assert!(
        trips.iter().filter(|trips| **trips == 2).count() * 2 > trips.len(),
        "{trips:?}"
    );
}

/// Each line must exit with its code, having sent fewer statements than half the tasks.
fn assert_asks_in_sets(rows: impl Fn(usize) -> Value, lines: &[(&str, i32)]) {
    let (direct, schema) = new_queue();
    let rows = String::from_iter((1..=TASKS).map(|number| format!("{}\n", rows(number))));
    direct
        .feed("import --format jsonl --map mutex=mutex", rows)
        .success();
    let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
    for (line, code) in lines {
        relay.rules().statements = 0;
        assert_eq!(queue.run(line).code, Some(*code), "{line}");
        let statements = relay.rules().statements;
        assert!((1..TASKS / 2).contains(&statements), "{line}: {statements}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn looking_at_many_tasks_asks_no_question_for_each() {
    let row = |number: usize| {
        json!({
            "title": "task", "key": format!("k{number}"), "payload": {"number": number},
            "lane": format!("lane{number}"), "mutex": format!("host{number}"),
            "blocked_by": Vec::from_iter((number > 1).then(|| format!("k{}", number - 1))),
        })
    };
    let lines = [
        ("list", 0),
        ("list --json", 0),
        ("list --format csv", 0),
        ("log --since 0", 0),
        ("export", 0),
        ("wait 1-400 --timeout 1ms", 3),
    ];
    assert_asks_in_sets(row, &lines);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn changing_many_unlinked_tasks_asks_no_question_for_each() {
    let row = |number| json!({"title": "task", "payload": {"number": number}, "mutex": null});
    let lines = [
        "edit 1-400 --set seen=yes --json",
        "trash 1-400",
        "restore 1-400",
        "claim --count 400 --json",
        "top",
        "cancel 1-400",
        "reopen 1-400 --json",
    ];
    assert_asks_in_sets(row, &lines.map(|line| (line, 0)));
}

/// Runs each script, which must succeed in fewer round trips than half the tasks, and leave the queue sound.
fn assert_few_round_trips(scripts: &[&str]) {
    let (direct, schema) = new_queue();
    direct.ok("account add ann");
    let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
    // `rows` prints its argument for each task, with N for its number and M for the one before.
    let rows = format!(
        r#"rows() {{ for n in $(seq {TASKS}); do printf '%s\n' "$1"; done |
             awk '{{ gsub(/N/, NR); gsub(/M/, NR - 1); print }}'; }}"#
    );
    let mut costly = Vec::new();
    for script in scripts {
        relay.rules().requests = 0;
        queue.sh(&format!("set -e; {rows}; {script}")).success();
        let requests = relay.rules().requests;
        costly.extend((requests >= TASKS / 2).then_some((script, requests)));
        direct.ok("check");
    }
    assert!(costly.is_empty(), "{costly:#?}");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn a_purge_takes_large_steps_although_none_is_quick() {
    let (direct, schema) = new_queue();
    fill(&direct, TASKS, "");
    direct.ok(&format!("trash 1-{TASKS}"));
    let (queue, relay) = relayed(&direct, postgres::shared(), &schema);
    relay.rules().delay = DELAY / 2;
    assert_eq!(queue.json("purge --trash --yes")["purged"], TASKS);
    let requests = relay.rules().requests;
    assert!(requests < TASKS / 4, "{requests}");
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn many_children_join_leave_and_finish_in_few_round_trips() {
    assert_few_round_trips(&[
        r#"claimq add top --key top; rows '{"title":"t","key":"kN","p":"top"}' | claimq import --format jsonl --map parent=p"#,
        "claimq edit 2-401 --clear parent",
        "claimq edit 2-401 --parent 1 --dry-run",
        "claimq edit 2-401 --parent 1 --json",
        "rows true | claimq submit --lines --parent 1 --assign ann",
        "claimq claim --count 400 --json",
        "claimq cancel 1 --tree",
        "claimq reopen 1-801",
        "claimq edit 2-401 --clear parent; claimq edit 2-401 --status cancelled --parent 1",
        "claimq trash 1-801; claimq purge 1-801 --yes",
    ]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn many_parents_change_in_few_round_trips() {
    assert_few_round_trips(&[
        r#"rows '{"title":"t","key":"pN","description":"d"}' | claimq import --format jsonl"#,
        r#"rows '{"title":"t","key":"kN","p":"pN"}' | claimq import --format jsonl --map parent=p"#,
        "claimq defer 1-400; claimq reopen 1-400",
        "claimq claim --count 400 --json",
        "claimq edit 401-800 --release; seq 400 | awk '{ print $1 + 400, $1 }' | claimq done -",
        "claimq reopen 1-800",
        "claimq add top; claimq edit 401-800 --parent 801",
        r#"rows '{"title":"t","key":"kN","p":"pN"}' | claimq import --format jsonl --map parent=p --update"#,
        "claimq export > all; claimq import --restore all --db ${CLAIMQ_DB}_copy",
        "claimq done 401-800; claimq purge 401-800 --yes",
    ]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn many_tasks_with_prerequisites_change_in_few_round_trips() {
    assert_few_round_trips(&[
        r#"claimq add first --key k0; rows '{"title":"t","key":"kN","blocked_by":["kM"]}' | claimq import --format jsonl"#,
        "claimq done 1-401 --result 1",
        "claimq reopen 1-401",
        "rows key:kN | claimq cancel -",
        "claimq reopen 2-401",
        "seq 2 2 400 | claimq trash -",
        "seq 3 2 401 | claimq cancel -; seq 3 2 401 | claimq reopen -",
        "seq 2 2 400 | claimq restore -",
        "claimq edit 2-401 --clear blocked_by --status new",
        "claimq edit 2-401 --block-on 1",
        "claimq edit 2-401 --unblock 1",
        "claimq edit 2-401 --block-on 1; claimq done 1 --result 1; claimq claim --count 400 --json",
        "rows true | claimq submit --lines --blocked-by 2",
    ]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn mutexes_notices_and_long_texts_take_few_round_trips() {
    assert_few_round_trips(&[
        r#"rows '{"title":"t","mutex":"mN","tags":["a"]}' | claimq import --format jsonl --map mutex=mutex"#,
        "claimq claim --count 400 --json",
        "claimq edit 1-400 --release --assign ann --untag a",
        "claimq sweep --idle 1ms",
        "claimq edit 1-400 --set text=$(printf %020000d 0); seq 400 -1 1 | claimq edit - --priority high --json",
        "export CLAIMQ_KEY=$(claimq account key ann); rows t | claimq import --format lines --stage proposed",
    ]);
}

#[test]
#[ignore = "needs PostgreSQL's server"]
fn undoing_and_reporting_take_few_round_trips() {
    assert_few_round_trips(&[
        r#"claimq add top --key top; rows '{"title":"t","key":"kN","p":"top"}' | claimq import --format jsonl --map parent=p"#,
        r#"rows '{"title":"t","blocked_by":["kN"]}' | claimq import --format jsonl"#,
        "claimq cancel 1 --tree; claimq undo 1 --tree --dry-run",
        "claimq undo 1 --tree",
        "claimq edit 2-401 --description d --assign ann; claimq undo 2-401 --json",
        "claimq edit 2-401 --clear parent; claimq undo 2-401",
        "claimq edit 402-801 --clear blocked_by; claimq undo 402-801",
        "claimq edit 402-801 --block-on 1; claimq undo 402-801",
        "claimq claim --count 400; claimq edit 2-401 --release",
        "claimq claim --count 400",
        "claimq edit 2-401 --status failed; claimq report",
    ]);
}
