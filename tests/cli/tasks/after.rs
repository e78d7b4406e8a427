//! Tasks that run after others have ended in any way.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says};

const NONE: [i64; 0] = [];

fn fail(queue: &Queue, id: i64) {
    let claim = queue.claim(&id.to_string());
    queue.ok(&format!("fail {claim} --permanent --reason broken"));
}

fn is_ready(queue: &Queue, id: i64) -> bool {
    assert_eq!(queue.run("check").code, Some(0));
    queue.ids("--ready").contains(&id)
}

#[test]
fn a_task_waits_for_an_end_of_any_kind_and_again_when_that_is_undone() {
    let queue = Queue::new();
    queue.add("job --max-retries 1");
    queue.add("clean up --after 1");
    for is_last in [false, true] {
        queue.ok(&format!("fail {} --reason broken", queue.claim("1")));
        assert_eq!(is_ready(&queue, 2), is_last);
    }
    for (line, has_ended) in [
        ("retry 1", false),
        ("cancel 1", true),
        ("reopen 1", false),
        ("trash 1", true),
        ("restore 1", false),
        ("edit 1 --status review", false),
        ("review accept 1", true),
        ("purge 1 --yes", true),
    ] {
        queue.ok(line);
        assert_eq!(is_ready(&queue, 2), has_ended, "{line}");
    }
    assert_eq!(queue.events(2), ["created"]);
}

#[test]
fn what_has_ended_already_holds_nothing_back() {
    let queue = Queue::with_tasks(4, "");
    fail(&queue, 1);
    queue.ok("cancel 2");
    queue.ok("trash 3");
    queue.ok("done 4");
    queue.add("never runs --blocked-by 1");
    assert_has(
        &queue.json("add clean up --after 1-5"),
        json!({"after": [1, 2, 3, 4, 5], "blocked_by": [], "waiting_on": []}),
    );
    queue.refused("add clean up --after 7", "not_found");
    queue
        .member("ada")
        .refused("add spy --after 1", "not_found");
}

#[test]
fn one_slot_runs_the_clean_up_of_a_pipeline_whose_first_step_failed() {
    let queue = Queue::new();
    for flags in [
        "-- false",
        "--blocked-by 1 -- true",
        "-- touch side",
        "--blocked-by 2,3 -- true",
        "--after 4 --priority urgent -- rm side",
    ] {
        queue.ok(&format!("submit {flags}"));
    }
    assert_eq!(queue.run("work --commands -j1 --until-done").code, Some(8));
    assert_eq!(queue.ids("--status resolved"), [5, 3]);
    queue.ok("wait 5");
    assert_eq!(queue.run("wait 4").code, Some(8));
    queue.ok("check");
}

#[test]
fn a_plan_with_a_failure_ends_with_its_last_part_and_waiters_know_it() {
    let queue = Queue::new();
    queue.add("sweep");
    for _ in 0..3 {
        queue.add("part --parent 1");
    }
    let report = queue.add("report --after 1 --lane mail");
    fail(&queue, 2);
    for id in [4, 3] {
        assert!(!is_ready(&queue, report));
        for what in ["5", "--lane mail"] {
            let waited = queue.run(&format!("wait {what} --timeout 0s"));
            assert_eq!((waited.code, &*waited.stderr), (Some(3), ""), "{what}");
        }
        queue.ok(&format!("done {id}"));
    }
    assert!(is_ready(&queue, report));

    let late = queue.add("late part --parent 1");
    assert!(!is_ready(&queue, report));
    queue.ok(&format!("defer {late}"));
    assert_eq!(queue.run("wait --lane mail").code, Some(8));
    let waited = queue.run("wait 5 --timeout 0s");
    assert!(waited.stderr.contains("waits on task 6"), "{waited:?}");
    queue.ok(&format!("cancel {late}"));
    assert!(is_ready(&queue, report));
}

#[test]
fn a_step_that_will_never_run_still_keeps_what_follows_it_in_order() {
    let queue = Queue::with_tasks(2, "");
    queue.add("report --blocked-by 1 --after 2");
    queue.add("publish --blocked-by 1 --after 3");
    let tidy = queue.add("tidy --after 4 --lane tidy");
    fail(&queue, 1);
    assert!(!is_ready(&queue, tidy));
    assert_eq!(queue.run("wait --lane tidy --timeout 0s").code, Some(3));
    for (line, has_ended) in [("done 2", true), ("reopen 2", false), ("cancel 2", true)] {
        queue.ok(line);
        assert_eq!(is_ready(&queue, tidy), has_ended, "{line}");
    }
}

#[test]
fn a_phase_behind_a_failure_has_ended_and_the_next_phase_starts_with_its_parts() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    queue.add("build");
    queue.add("release --blocked-by 1");
    queue.add("deploy --parent 2");
    queue.add("tidy --after 2");
    queue.add("unmount --parent 4 --assign ada --mutex disk");
    let is_told = || ada.ok("inbox --json").contains("\"ready\"");
    assert_eq!((ada.ids("--ready"), is_told()), (NONE.into(), false));
    fail(&queue, 1);
    assert_eq!((ada.ids("--ready"), is_told()), (vec![5], true));
    queue.ok("retry 1");
    assert_eq!((ada.ids("--ready"), is_told()), (NONE.into(), false));
    queue.ok("cancel 1");
    assert_eq!(ada.claim("").id, 5);
    queue.ok("check");
}

#[test]
fn links_are_shown_changed_and_kept_from_cycles() {
    let queue = Queue::with_tasks(3, "");
    let both = queue.json("add last --blocked-by 1 --after 1-3");
    assert_has(&both, json!({"blocked_by": [1], "after": [2, 3]}));
    fail(&queue, 2);
    assert!(queue.ok("list").contains("waits for #1 #3"));
    assert!(queue.ok("show 4").contains("Runs after\n├─ #2 failed"));
    assert_eq!(queue.task(4)["prerequisites"][1]["status"], "failed");
    assert_eq!(queue.json("show 2 --tree")["dependents"][0]["after"], true);
    assert_says(&queue.refused("edit 3 --after 4", "conflict"), &["cycle"]);
    queue.refused("add part --parent 4 --after 4", "conflict");
    for (flags, blocked_by, after) in [
        ("--after 1", json!([]), json!([1, 2, 3])),
        ("--block-on 2", json!([2]), json!([1, 3])),
        ("--unblock 3", json!([2]), json!([1])),
        ("--clear blocked_by", json!([]), json!([1])),
        ("--clear after", json!([]), json!([])),
    ] {
        let task = queue.json(&format!("edit 4 {flags}"));
        assert_has(&task, json!({"blocked_by": blocked_by, "after": after}));
        queue.ok("check");
    }
    assert_eq!(
        queue.log("4 --event updated")[2]["changes"],
        json!({"after": {"from": [1, 3], "to": [1]}})
    );
}

const PLAN: &str =
    "key,title,blocked_by,after\nd,tidy,,\"b,c\"\na,fetch,,\nb,build,a,a\nc,lint,,\n";

#[test]
fn links_come_by_import_and_survive_an_export() {
    let queue = Queue::new();
    queue
        .feed("import --format csv --map after=after", PLAN)
        .success();
    queue
        .feed("import --format lines --after key:a", "mail")
        .success();
    assert_has(&queue.task(3), json!({"blocked_by": [2], "after": []}));
    fail(&queue, 2);
    assert_eq!(queue.ids("--ready"), [4, 5]);

    let copy = queue.exported_copy();
    assert_eq!(copy.ids("--ready"), [4, 5]);
    assert_eq!(copy.json("list --all"), queue.json("list --all"));
    copy.ok("done 4");
    assert!(is_ready(&copy, 1));

    queue
        .feed("import --format csv", "title,after\nx,1\n")
        .success();
    assert_has(
        &queue.task(6),
        json!({"after": [], "payload": {"after": "1"}}),
    );
}

#[test]
fn a_scheduled_plan_can_have_a_clean_up_step() {
    let queue = Queue::new();
    queue.write("plan.csv", PLAN);
    queue.ok("schedule add nightly --every 1d --plan plan.csv");
    queue.ok("schedule run nightly");
    queue.ok("done 4");
    assert!(!is_ready(&queue, 1));
    fail(&queue, 2);
    assert!(is_ready(&queue, 1));
}

#[test]
fn each_clean_up_runs_once_and_last_however_workers_race() {
    let queue = Queue::new();
    let mut rows = "key,title,blocked_by,after\n".to_owned();
    for run in 0..25 {
        let parts = Vec::from_iter((0..4).map(|part| format!("{run}.{part}")));
        for (place, part) in parts.iter().enumerate() {
            let program = ["true", "false"][usize::from((run >> place) & 1 == 1)];
            rows += &format!("{part},{program},,\n");
        }
        rows += &format!("join{run},true,\"{}\",\n", parts.join(","));
        rows += &format!("tidy{run},true,,join{run}\n");
    }
    queue
        .feed(
            "import --format csv --max-retries 0 --map after=after",
            rows,
        )
        .success();
    let line = "work --any -j2 --until-done -- env {title}";
    for worker in [(); 3].map(|()| queue.spawn(line)) {
        assert_eq!(worker.finish().code, Some(8));
    }
    let log = queue.log("");
    for run in 0..25 {
        let tasks = log
            .iter()
            .filter(|entry| (entry["task"].as_i64().unwrap() - 1) / 6 == run);
        let last = Vec::from_iter(
            tasks
                .rev()
                .take(2)
                .map(|entry| (&entry["task"], &entry["event"])),
        );
        let tidy = json!(run * 6 + 6);
        assert_eq!(
            last,
            [(&tidy, &json!("completed")), (&tidy, &json!("claimed"))]
        );
    }
    queue.ok("check");
}

#[test]
fn a_clean_up_that_is_submitted_again_with_more_to_wait_for_is_refused() {
    let queue = Queue::with_tasks(2, "");
    for _ in 0..2 {
        assert_eq!(queue.ok("submit --key tidy --after 1 -- true"), "3");
    }
    let refusal = queue.refused("submit --key tidy --after 1,2 -- true", "conflict");
    assert_says(&refusal, &["does not wait for task 2"]);
}
