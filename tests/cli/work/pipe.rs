//! `work --pipe`: one process for each slot, which answers task after task.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::release::manual::blocks;
use crate::support::{Queue, assert_has, is_alive, wait_until};

/// Task 1 is answered with the handler's process id. Task 2 gets `special`, and task 3 is as task 1.
fn queue_whose_second_task_meets(special: &str) -> Queue {
    let queue = Queue::with_tasks(3, "--max-retries 0");
    queue.write_script(
        "handler",
        &format!(
            r#"while read -r task; do
              case $task in
                '{{"id":2,'*) {special} ;;
                *) echo "{{\"result\":$$}}" ;;
              esac
            done"#
        ),
    );
    queue
}

fn reason(queue: &Queue, id: i64) -> String {
    queue.ok(&format!("show {id} --field result.error.message"))
}

#[test]
fn one_process_gets_each_task_with_its_token_and_its_stderr_is_that_attempts_output() {
    let queue = Queue::new();
    queue.add("first --set file=a.png");
    queue.add(&format!("second --set text={}", "x".repeat(100_000)));
    queue.write_script(
        "handler",
        r#"n=0; echo "${CLAIMQ_ID-none}" > id
        while read -r task; do
          n=$((n + 1)); printf '%s\n' "$task" > task$n; echo "log $n" >&2
          claimq note $n --token "$(sed 's/.*"token":"\([^"]*\)".*/\1/' task$n)" -- seen
          echo "{\"id\":$n,\"result\":{\"n\":$n}}"
        done; touch left"#,
    );
    queue.ok("work --any --drain --pipe -- ./handler");
    let given: serde_json::Value = serde_json::from_str(&queue.read("task1")).unwrap();
    let expected =
        json!({"id": 1, "title": "first", "status": "claimed", "payload": {"file": "a.png"}});
    assert_has(&given, expected);
    for id in [1, 2] {
        assert_has(
            &queue.task(id),
            json!({"status": "resolved", "result": {"n": id}}),
        );
        assert_eq!(queue.ok(&format!("output {id}")), format!("log {id}"));
        assert_eq!(
            queue.events(id),
            ["created", "claimed", "note", "completed"]
        );
    }
    assert_eq!(queue.read("id"), "none\n");
    assert!(queue.path("left").exists());
}

#[test]
fn an_error_is_retried_when_it_says_unless_it_is_permanent() {
    let queue = Queue::with_tasks(3, "");
    queue.write_script(
        "handler",
        r#"read -r _; echo '{"error":"never","permanent":true}'
        read -r _; echo '{"error":"later","retry_in":"2h"}'
        read -r _; echo '{"error":"soon"}'
        read -r _; echo '{"result":null}'"#,
    );
    let worker = queue.spawn("work --any --backoff 0 --pipe -- ./handler");
    wait_until("the retry is done", || queue.status(3) == "resolved");
    drop(worker);
    assert_eq!([queue.status(1), reason(&queue, 1)], ["failed", "never"]);
    assert_has(
        &queue.task(2),
        json!({"retry_count": 1, "waiting_on": ["retry"]}),
    );
    assert_has(&queue.task(3), json!({"retry_count": 1, "result": null}));
}

#[test]
fn a_handler_that_dies_hangs_or_misspeaks_fails_that_one_attempt_and_is_started_again() {
    for (special, words) in [
        (
            "echo 'out of memory' >&2; exit 3",
            "the handler died: exit 3: out of memory",
        ),
        ("sleep 1000", "timed out after 2s"),
        ("echo loading", "'loading', which is not a reply"),
        ("yes | tr -d '\\n'", "more than 1 MiB"),
        (r#"echo '{"id":3,"result":1}'"#, "the id 3 to task 2"),
        (
            r#"printf '{"result":1}\n{"result":2}\n'"#,
            "no task was outstanding",
        ),
    ] {
        let queue = queue_whose_second_task_meets(special);
        let outcome = queue.run("work --any --drain --task-timeout 2s --pipe -- ./handler");
        assert_eq!(outcome.code, Some(8), "{outcome:?}");
        assert!(reason(&queue, 2).contains(words), "{}", reason(&queue, 2));
        let [first, last] = [1, 3].map(|id| queue.task(id)["result"].as_i64().unwrap());
        assert!(first != last && !is_alive(first as i32), "{special}");
    }
}

#[test]
fn a_line_that_is_printed_between_two_tasks_is_no_tasks_result() {
    // A quick reply to the next task gives the stray line away, so the last two give none.
    for afterwards in ["continue", "read -r _; sleep 1000", "sleep 1000"] {
        let queue = Queue::with_tasks(1, "");
        queue.write_script(
            "handler",
            &format!(
                r#"while read -r _; do
                  echo '{{"result":"own"}}'
                  [ -e strayed ] && continue
                  until [ -e go ]; do sleep 0.02; done; echo '{{"result":"stray"}}'; touch strayed
                  {afterwards}
                done"#
            ),
        );
        let _worker = queue.spawn("work --any --backoff 0 --pipe -- ./handler");
        queue.ok("wait 1");
        queue.write("go", "");
        wait_until("it has strayed", || queue.path("strayed").exists());
        queue.add("second");
        queue.ok("wait 2");
        assert_has(&queue.task(2), json!({"result": "own", "retry_count": 1}));
        assert!(queue.ok("log 2").contains("no task was outstanding"));
    }
}

#[test]
fn three_deaths_before_reading_a_task_stop_the_worker_and_cost_no_retry() {
    // The larger task does not fit in a pipe, so its writing breaks off.
    for bytes in [1, 200_000] {
        let queue = Queue::new();
        let description = "x".repeat(bytes);
        queue
            .feed("add a --max-retries 0 --description-file -", description)
            .success();
        queue.write_script("handler", "echo >> starts; echo 'no model' >&2; exit 1");
        let outcome = queue.run("work --any --pipe -- ./handler");
        assert_eq!((outcome.code, queue.read("starts").len()), (Some(1), 3));
        assert!(outcome.stderr.contains("no model"), "{outcome:?}");
        assert_has(&queue.task(1), json!({"status": "new", "retry_count": 0}));
    }
}

#[test]
fn a_task_that_crashes_its_handler_has_had_an_attempt_and_blocks_no_other() {
    let queue = Queue::with_tasks(4, "--max-retries 0");
    queue.write_script(
        "handler",
        r#"read -r task; echo >> reads; case $task in '{"id":4,'*) echo '{"result":1}' ;; *) exit 9 ;; esac"#,
    );
    assert_eq!(
        queue.run("work --any --drain --pipe -- ./handler").code,
        Some(8)
    );
    assert_eq!(queue.read("reads").len(), 4);
    assert_eq!(queue.ids("--status failed"), [1, 2, 3]);
    assert_eq!(reason(&queue, 1), "the handler died: exit 9");
    assert_eq!(queue.status(4), "resolved");
}

#[test]
fn a_handler_may_leave_between_two_tasks() {
    let queue = Queue::with_tasks(20, "--max-retries 0");
    queue.write_script("handler", r#"read -r _; echo '{"result":1}'"#);
    queue.ok("work --any --drain -j2 --pipe -- ./handler");
    assert_eq!(queue.ids("--status resolved").len(), 20);
}

#[test]
fn a_cancel_ends_the_handler_and_a_signal_lets_it_answer() {
    let wait_for_go = r#"touch began; until [ -e go ]; do sleep 0.02; done; echo '{"result":2}'"#;
    let queue = queue_whose_second_task_meets(wait_for_go);
    let worker = queue.spawn("work --any --drain --pipe -- ./handler");
    wait_until("it has begun", || queue.path("began").exists());
    queue.ok("cancel 2");
    worker.finish().success();
    assert_ne!(queue.task(1)["result"], queue.task(3)["result"]);

    let queue = queue_whose_second_task_meets(wait_for_go);
    let worker = queue.spawn("work --any --pipe -- ./handler");
    wait_until("it has begun", || queue.path("began").exists());
    worker.signal(Signal::SIGTERM);
    queue.write("go", "");
    worker.finish().success();
    assert_eq!([queue.status(2), queue.status(3)], ["resolved", "new"]);
}

#[test]
fn a_killed_worker_leaves_no_idle_handler() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script(
        "handler",
        r#"read -r _; echo "{\"result\":$$}"; sleep 1000"#,
    );
    let worker = queue.spawn("work --any --pipe -- ./handler");
    queue.ok("wait 1");
    worker.signal(Signal::SIGKILL);
    let pid = queue.task(1)["result"].as_i64().unwrap();
    wait_until("the handler is gone", || !is_alive(pid as i32));
}

#[test]
#[ignore = "needs python3 and jq"]
fn the_manuals_handlers_count_words() {
    for (language, program) in [("python", "python3"), ("bash", "sh")] {
        let queue = Queue::new();
        queue.write(
            "handler",
            blocks("docs/reference/workers.md", language).concat(),
        );
        queue.add("x --max-retries 0");
        queue.add(r#"x --set 'text=one "two" \three'"#);
        let outcome = queue.run(&format!("work --any --drain --pipe -- {program} handler"));
        assert_eq!(outcome.code, Some(8), "{outcome:?}");
        assert!(!reason(&queue, 1).contains("the handler"), "{outcome:?}");
        assert_eq!(queue.task(2)["result"], 3);
    }
}
