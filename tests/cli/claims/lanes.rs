//! Which lanes a queue knows, and the name of the tasks that have none.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says};

const VERDICTS: [&str; 4] = [
    "status --check --lane LANES",
    "status --format prometheus --lane LANES",
    "wait --lane LANES",
    "work --until-done --lane LANES -- true",
];

#[test]
fn a_lane_that_nothing_has_named_is_not_found_even_beside_a_known_one() {
    let queue = Queue::with_tasks(1, "--lane images");
    queue
        .feed("import --format lines --lane imgaes --dry-run", "a")
        .success();
    for line in VERDICTS {
        for lanes in ["imgaes", "images,imgaes"] {
            let outcome = queue.run(&line.replace("LANES", lanes));
            assert_eq!(outcome.code, Some(4), "{line}: {outcome:?}");
            assert!(
                outcome.stderr.contains("did you mean 'images'"),
                "{outcome:?}"
            );
        }
    }
    assert_eq!(queue.events(1), ["created"]);
}

#[test]
fn a_lane_that_was_ever_named_is_fine_while_it_is_empty() {
    let queue = Queue::with_tasks(1, "--lane added");
    queue.write("plan.csv", "title,lane\nStep,planned\n");
    let script = "set -e
        claimq edit 1 --lane edited; claimq done 1; claimq purge 1 --yes
        claimq import --format lines --lane imported < /dev/null
        claimq submit --lines --lane submitted < /dev/null
        claimq schedule add s t --every 1h --lane scheduled
        claimq schedule add s --every 1h --plan plan.csv; claimq schedule remove s
        claimq lane pause controlled; claimq lane resume controlled";
    queue.sh(script).success();
    let restored = queue.exported_copy();
    queue.ok("backup copy.db");
    let lanes = "added,edited,imported,submitted,scheduled,planned,controlled,(none)";
    for queue in [queue.with_variable("CLAIMQ_DB", "copy.db"), restored, queue] {
        for line in VERDICTS {
            queue.ok(&line.replace("LANES", lanes));
        }
        assert_eq!(queue.json("lane list"), json!([]));
    }
}

#[test]
fn none_controls_the_tasks_that_have_no_lane() {
    let queue = Queue::with_tasks(4, "");
    queue.add("other --lane a");
    assert_has(
        &queue.json("lane pause (none)"),
        json!({"name": null, "paused": true}),
    );
    assert_eq!(queue.task(1)["waiting_on"], json!(["lane_paused"]));
    assert_eq!(queue.ids("--ready"), [5]);
    assert_says(
        &queue.refused("claim 1", "conflict"),
        &["paused lane (none)"],
    );
    queue.ok("work --any --drain -- true");
    assert_eq!(queue.ids("--status resolved"), [5]);
    let restored = queue.exported_copy();
    assert_has(
        &restored.json("lane list")[0],
        json!({"name": null, "paused": true}),
    );

    queue.ok("lane resume (none)");
    queue.ok("lane limit (none) 2");
    assert_eq!(queue.json("claim --count 4").as_array().unwrap().len(), 2);
    assert_eq!(queue.task(3)["waiting_on"], json!(["lane_limit"]));
    queue.ok("lane limit (none) none");
    queue.ok("lane rate (none) 1/h");
    queue.claim("");
    assert_eq!(queue.run("claim").code, Some(3));
    queue.ok("check");
}

#[test]
fn none_selects_the_tasks_that_have_no_lane_and_is_no_lane_itself() {
    let queue = Queue::with_tasks(3, "--lane a");
    queue.add("x --lane (none) --parent 3");
    queue.ok("edit 1 --lane (none)");
    assert_eq!(
        [
            queue.task(1)["lane"].is_null(),
            queue.task(4)["lane"].is_null()
        ],
        [true; 2]
    );
    assert_eq!(queue.ids("--lane (none)"), [1, 4]);
    assert_eq!(queue.run("wait --lane (none) --timeout 0").code, Some(3));
    queue.ok("work --lane (none) --until-done -- true");
    assert_eq!(queue.ids("--status resolved"), [1, 4]);
    assert_eq!(queue.json("purge --lane (none) --yes")["purged"], 2);
}

#[test]
fn a_line_that_was_imported_with_no_lane_is_a_duplicate_in_none() {
    let queue = Queue::new();
    for lane in ["", "--lane (none)"] {
        let import = format!("import --format lines --dedupe {lane}");
        queue.feed(&import, "a\n").success();
    }
    assert_eq!(queue.ids(""), [1]);
}
