//! `--keep` on a schedule, and `lane keep`.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says, wait_until};

const DRAIN: &str = "work --commands --drain --grace 0s --trust me";

/// Schedules a command that prints, and fails while the file `broken` exists.
fn schedule(queue: &Queue, flags: &str) {
    queue.ok(&format!(
        "schedule submit job --every 1d {flags} -- sh -c 'echo printed; test ! -e broken'"
    ));
}

/// Runs the schedule once for each outcome: `+` succeeds and `-` fails.
fn run(queue: &Queue, outcomes: &str) {
    for outcome in outcomes.chars() {
        match outcome {
            '-' => queue.write("broken", ""),
            _ => _ = std::fs::remove_file(queue.path("broken")),
        }
        queue.ok("schedule run job");
        queue.run(DRAIN);
    }
}

fn ids(queue: &Queue) -> Vec<i64> {
    let mut ids = queue.ids("--all");
    ids.sort_unstable();
    ids
}

fn after_sweep(queue: &Queue) -> Vec<i64> {
    queue.ok("sweep");
    queue.ok("check");
    ids(queue)
}

#[test]
fn a_worker_keeps_the_latest_runs_and_failures_that_no_success_has_followed() {
    let queue = Queue::new();
    schedule(&queue, "--keep 2");
    run(&queue, "+++");
    assert_eq!(ids(&queue), [2, 3]);
    run(&queue, "----");
    assert_eq!(after_sweep(&queue), [4, 5, 6, 7]);
    run(&queue, "+");
    assert_eq!(ids(&queue), [7, 8]);
    queue.ok("schedule run job");
    assert_eq!(after_sweep(&queue), [7, 8, 9]);
    assert_has(
        &queue.json("status")["counts"],
        json!({"failed": 1, "resolved": 1}),
    );
}

#[test]
fn nothing_is_purged_until_a_keep_is_given_or_once_it_is_lifted() {
    let queue = Queue::new();
    schedule(&queue, "");
    run(&queue, "+++");
    assert_eq!(after_sweep(&queue), [1, 2, 3]);
    assert_eq!(queue.json("schedule edit job --keep 2")["keep"], "2");
    assert!(queue.ok("schedule show job").contains("the latest 2 runs"));
    assert_eq!(queue.json("sweep")["purged"], 1);
    queue.ok("schedule edit job --keep none");
    run(&queue, "+");
    assert_eq!(after_sweep(&queue), [2, 3, 4]);
    schedule(&queue, "--keep 1");
    assert_eq!(after_sweep(&queue), [4]);
}

#[test]
fn a_name_that_is_taken_again_purges_no_earlier_runs() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    let run_by_hand = |queue: &Queue| {
        queue.ok("schedule run job");
        queue.ok(&format!("cancel {}", queue.ids("")[0]));
    };
    queue.ok("schedule add job First --every 1d");
    run_by_hand(&queue);
    queue.ok("schedule remove job");
    ann.ok("schedule add job Second --every 1d");
    run_by_hand(&ann);
    queue.ok("schedule add job Third --every 1d --keep 1");
    (0..3).for_each(|_| run_by_hand(&queue));
    assert_eq!(after_sweep(&queue), [1, 2, 5]);
}

#[test]
fn a_plan_counts_as_one_run_and_goes_whole() {
    let queue = Queue::new();
    queue.write(
        "plan.csv",
        "key,title,blocked_by,parent\na,A,,c\nb,B,a,c\nc,C,,\n",
    );
    queue.ok("schedule add job --plan plan.csv --every 1d --keep 1 --max-retries 0");
    for program in ["false", "true", "true", "true"] {
        queue.ok("schedule run job");
        queue.run(&format!("work --any --drain -- {program}"));
    }
    // The steps behind the failure are still open.
    assert_eq!(after_sweep(&queue), [1, 2, 3, 10, 11, 12]);
    queue.ok("cancel 2 3");
    assert_eq!(after_sweep(&queue), [10, 11, 12]);
}

#[test]
fn a_run_stays_while_an_open_task_needs_it() {
    let queue = Queue::new();
    schedule(&queue, "");
    run(&queue, "+--++");
    let needs_result = queue.add("Report --blocked-by 1");
    let needs_retry = queue.add("Clean --blocked-by 2");
    let follows = queue.add("Tell --after 3");
    queue.ok("schedule edit job --keep 1");
    assert_eq!(after_sweep(&queue), [1, 2, 3, 5, 6, 7, 8]);
    queue.ok(&format!("cancel {needs_result} {needs_retry} {follows}"));
    assert_eq!(after_sweep(&queue), [5, 6, 7, 8]);
    // What it waited for never succeeded, so it must not run unasked.
    queue.ok(&format!("reopen {needs_retry}"));
    assert_eq!(queue.status(needs_retry), "pending");
}

#[test]
fn a_run_stays_until_its_notice_is_delivered() {
    let queue = Queue::new();
    queue.write_script("send", "test -e up && cat >> sent");
    queue.ok("notify add mail -- ./send");
    schedule(&queue, "--keep 1 --report-output");
    run(&queue, "++");
    assert_eq!(after_sweep(&queue), [1, 2]);
    queue.write("up", "");
    queue.ok("notify test mail");
    wait_until("the first run is purged", || after_sweep(&queue) == [2]);
    assert_eq!(queue.read("sent").matches("    printed").count(), 2);
}

#[test]
fn a_lane_keeps_what_has_failed_has_a_key_or_is_part_of_an_open_plan() {
    let queue = Queue::new();
    for task in [
        "Done -l a",
        "Keyed -l a --key k",
        "Other -l b",
        "Plan -l c",
        "Part -l c --parent 4",
        "Leaf -l a --parent 5",
        "Failed -l a --max-retries 0",
        "Laneless",
    ] {
        queue.add(task);
    }
    queue.ok("cancel 1 2 3 6 5 8");
    queue.run("work --lane a --drain -- false");
    queue.member("ann").refused("lane keep a 1ms", "forbidden");
    assert_eq!(queue.json("lane keep a 1ms")["keep"], "1ms");
    assert!(queue.ok("lane list").contains("keep 1ms"));
    assert_eq!(after_sweep(&queue), [2, 3, 4, 5, 6, 7, 8]);
    queue.ok("cancel 4");
    queue.ok("lane keep '(none)' 1ms");
    queue.ok("lane keep b 1h");
    assert_eq!(after_sweep(&queue), [2, 3, 4, 5, 7]);
}

#[test]
fn a_cancelled_ancestor_of_an_open_task_stays() {
    let queue = Queue::new();
    for task in ["Plan -l a", "Part -l a --parent 1", "Leaf -l b --parent 2"] {
        queue.add(task);
    }
    queue.ok("cancel 2 1");
    queue.ok("lane keep a 1ms");
    assert_eq!(after_sweep(&queue), [1, 2, 3]);
    queue.ok("cancel 3");
    assert_eq!(after_sweep(&queue), [3]);
}

#[test]
fn a_worker_that_waits_purges_by_itself_and_removes_the_environment() {
    let queue = Queue::new();
    queue.ok("lane keep a 1ms");
    queue
        .with_variable("TOKEN", "hunter2")
        .ok("submit --lane a -- true");
    let is_saved = || queue.sh("grep -rq hunter2 .local").code == Some(0);
    assert!(is_saved());
    let _worker = queue.spawn("work --commands --trust me");
    wait_until("the task and its file are gone", || {
        ids(&queue).is_empty() && !is_saved()
    });
}

#[test]
fn no_table_and_no_folder_grows_with_the_runs() {
    let queue = Queue::in_file();
    queue.ok("notify add log -- sh -c 'cat > /dev/null'");
    schedule(&queue, "--keep 2 --report-output --tag t --max-retries 0");
    let sizes = || {
        run(&queue, "+-+");
        wait_until("all is delivered", || {
            after_sweep(&queue).len() == 2 && queue.json("notify list")[0]["waiting"] == 0
        });
        let file = queue.sqlite();
        // The completions have a row for each hour in which a task that is kept was finished.
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'completions'";
        let mut tables = file.prepare(sql).unwrap();
        let rows = tables.query_map([], |row| {
            let table: String = row.get(0)?;
            let sql = format!("SELECT count(*) FROM {table}");
            Ok((table, file.query_row(&sql, [], |row| row.get::<_, i64>(0))?))
        });
        let rows = Vec::from_iter(rows.unwrap().map(Result::unwrap));
        (rows, queue.sh("find .local -type f | wc -l").success())
    };
    assert_eq!(sizes(), sizes());
}

#[test]
fn a_damaged_task_under_a_keep_fails_a_sweep_and_no_claim() {
    let queue = Queue::in_file();
    queue.ok(&format!("cancel {}", queue.add("Old --lane a")));
    queue.add("New --lane b");
    queue.ok("lane keep a 1ms");
    queue.sql("UPDATE tasks SET question = 'not JSON' WHERE id = 1");
    assert_eq!(queue.claim("--lane b").id, 2);
    queue.refused("sweep", "damaged");
}

#[test]
fn keeps_survive_a_restore_and_a_backup() {
    let queue = Queue::new();
    schedule(&queue, "");
    run(&queue, "++");
    queue.ok(&format!("cancel {}", queue.add("Old --lane a")));
    queue.ok("schedule edit job --keep 1");
    queue.ok("lane keep a 1ms");
    queue.write("export.jsonl", queue.ok("export") + "\n");
    queue.ok("backup copy.db");
    let restored = queue.with_variable("CLAIMQ_DB", "restored.db");
    restored.ok("import --restore export.jsonl");
    for copy in [restored, queue.with_variable("CLAIMQ_DB", "copy.db")] {
        assert_eq!(after_sweep(&copy), [2]);
    }
}

#[test]
fn an_amount_that_could_be_a_slip_is_refused() {
    let queue = Queue::new();
    for (line, words) in [
        ("schedule add job Job --every 1d --keep 0", "from 1"),
        ("schedule add job Job --every 1d --keep 3M", "months"),
        ("lane keep a 100", "not a duration"),
        ("lane keep a 0s", "longer than zero"),
    ] {
        assert_says(&queue.refused(line, "invalid"), &[words]);
    }
}
