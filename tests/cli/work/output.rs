//! `work`: what it keeps of an attempt's output, and of its process.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Queue, assert_has, wait_until};

/// The stretches of task 1's output that the file has, as (start, end), with neighbours joined.
fn kept(queue: &Queue) -> Vec<(i64, i64)> {
    let file = queue.sqlite();
    let sql = "SELECT start, start + length(bytes) FROM output WHERE task = 1 ORDER BY start";
    let mut statement = file.prepare(sql).unwrap();
    let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)));
    let mut stretches: Vec<(i64, i64)> = Vec::new();
    for (start, end) in rows.unwrap().map(Result::unwrap) {
        match stretches.last_mut() {
            Some(last) if last.1 == start => last.1 = end,
            _ => stretches.push((start, end)),
        }
    }
    stretches
}

#[test]
fn the_start_and_the_end_of_the_output_are_kept_over_several_turns() {
    const TOTAL: i64 = 6_000_000;
    for (flag, expected) in [
        ("", vec![(0, 64 << 10), (TOTAL - (1 << 20), TOTAL)]),
        (
            "--keep-output 1k",
            vec![(0, 64 << 10), (TOTAL - 1024, TOTAL)],
        ),
        ("--keep-output 10M", vec![(0, TOTAL)]),
        ("--keep-output 0", vec![]),
    ] {
        let queue = Queue::in_file().filled(1, "");
        queue.write_script(
            "job",
            "yes | head -c 3000000; while [ ! -e go ]; do sleep 0.02; done
            yes | head -c 3000000 >&2",
        );
        let worker = queue.spawn(&format!(
            "work --any --once --output-dir logs {flag} -- ./job"
        ));
        wait_until("the first half is in the queue", || {
            expected.is_empty() || kept(&queue).last().is_some_and(|last| last.1 == TOTAL / 2)
        });
        queue.write("go", "");
        worker.finish().success();
        assert_eq!(kept(&queue), expected, "{flag}");
        assert_eq!(queue.read("logs/1.1.log").len() as i64, TOTAL);
    }
}

#[test]
fn what_was_flushed_survives_the_workers_death() {
    let queue = Queue::in_file().filled(1, "");
    let worker = queue.spawn("work --any -- sh -c 'echo early; sleep 1000'");
    wait_until("it is in the queue", || !kept(&queue).is_empty());
    worker.signal(Signal::SIGKILL);
    worker.finish();
    assert_eq!(queue.ok("output 1"), "early");
}

#[test]
fn a_silent_command_costs_no_transaction_while_it_runs() {
    let queue = Queue::in_file().filled(1, "");
    queue.write_script(
        "job",
        "before=$(cksum < queue.db-wal); sleep 0.6; test \"$before\" = \"$(cksum < queue.db-wal)\"",
    );
    queue.ok("work --any --once -- ./job");
}

#[test]
fn each_attempt_has_its_process_and_how_it_ended() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script(
        "job",
        "echo $$ > pid$CLAIMQ_ATTEMPT; case $CLAIMQ_ATTEMPT in 1) exit 3;; 2) kill -KILL $$;; esac",
    );
    queue.ok("work --any --drain --backoff 0 -- ./job");
    let attempts = queue.task(1)["attempts"].clone();
    let endings = [(Some(3), None), (None, Some(9)), (Some(0), None)];
    for (place, (exit_code, signal)) in endings.into_iter().enumerate() {
        let pid: u32 = queue
            .read(&format!("pid{}", place + 1))
            .trim()
            .parse()
            .unwrap();
        assert_has(
            &attempts[place],
            json!({"pid": pid, "exit_code": exit_code, "signal": signal}),
        );
    }
}

#[test]
fn a_folder_for_output_that_cannot_be_used_stops_the_worker_and_costs_no_retry() {
    let queue = Queue::in_file().filled(1, "");
    let outcome = queue.run("work --any --output-dir queue.db/logs -- touch ran");
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stderr.contains("queue.db/logs"), "{outcome:?}");
    assert_has(&queue.task(1), json!({"status": "new", "retry_count": 0}));
    assert!(!queue.path("ran").exists());
}
