//! `work`: what a command is given, and what its end means for its task.

use serde_json::json;

use crate::support::{Queue, Running, assert_has, assert_says, wait_until};

#[test]
fn a_command_gets_the_workers_umask_although_a_shared_queue_is_opened_without_it() {
    let queue = Queue::in_file().filled(1, "");
    queue
        .sh("chmod 660 queue.db; umask 027; claimq work --any --once -- sh -c 'umask -S'")
        .success();
    assert_eq!(queue.ok("show 1 --field result"), "u=rwx,g=rx,o=");
}

#[test]
fn three_workers_run_every_task_once_and_keep_to_the_lanes_limit() {
    for limit in [3, 12] {
        let queue = Queue::with_tasks(150, "--lane a");
        queue.ok(&format!("lane limit a {limit}"));
        queue.write_script("job", "echo +$1 >> runs; echo -$1 >> runs");
        let workers = [(); 3].map(|()| queue.spawn("work --lane a --jobs 4 --drain -- ./job {id}"));
        assert_eq!(workers.map(|worker| worker.finish().success()), [""; 3]);
        let mut started: Vec<i64> = queue
            .read("runs")
            .lines()
            .filter_map(|run| run.strip_prefix('+')?.parse().ok())
            .collect();
        started.sort_unstable();
        assert_eq!(started, Vec::from_iter(1..=150));
        let held = queue
            .log("--event claimed,completed")
            .into_iter()
            .scan(0, |held, entry| {
                *held += if entry["event"] == "claimed" { 1 } else { -1 };
                Some(*held)
            });
        assert!((3..=limit).contains(&held.max().unwrap()));
    }
}

#[test]
fn a_command_gets_the_task_as_whole_arguments_variables_and_stdin() {
    let queue = Queue::new();
    queue.add(r#"'a; $(b) c' --lane l --type t --payload '{"a":{"b":"x y"},"n":1.50}'"#);
    queue.write_script(
        "job",
        r#"printf '%s|' "$@" "$CLAIMQ_TITLE $CLAIMQ_LANE $CLAIMQ_TYPE $CLAIMQ_ATTEMPT" "$(cat)""#,
    );
    queue.ok("work --lane l --once -- ./job {id} {title} {payload.a.b} {payload.n} x{id}");
    assert_eq!(
        queue.task(1)["result"],
        r#"1|a; $(b) c|x y|1.50|x1|a; $(b) c l t 1|{"a":{"b":"x y"},"n":1.50}|"#
    );
    assert_eq!(queue.log("1")[2]["via"], "work");
}

#[test]
fn once_takes_one_task_and_with_none_is_silent() {
    let queue = Queue::with_tasks(2, "--lane a");
    assert_has(
        &queue.json("work --lane a --once --jobs 4 -- echo {\\\"n\\\":1}"),
        json!({"id": 1, "result": {"n": 1}}),
    );
    assert_eq!(queue.ids(""), [2]);
    let idle = queue.run("work --lane empty --once -- false");
    assert_eq!(
        (idle.code, idle.stdout + &idle.stderr),
        (Some(0), String::new())
    );
}

#[test]
fn a_failure_is_one_line_and_a_drain_waits_for_its_own_retries() {
    let queue = Queue::with_tasks(1, "--max-retries 2");
    queue.write_script(
        "job",
        "echo trace >&2; echo attempt $CLAIMQ_ATTEMPT >&2; exit 3",
    );
    let drained = queue.run("work --any --drain --backoff 20ms -- ./job");
    assert_eq!(
        (drained.code, drained.stderr.lines().count()),
        (Some(8), 3),
        "{drained:?}"
    );
    assert_eq!(
        queue.task(1)["result"]["error"]["message"],
        "exit 3: attempt 3\n\ntrace\nattempt 3"
    );

    queue.ok("retry 1");
    let once = queue.run("work --any --once -q -- sh -c 'kill -KILL $$'");
    assert_eq!((once.code, once.stderr.as_str()), (Some(8), ""));
    assert_has(
        &queue.task(1),
        json!({"waiting_on": ["retry"], "result": {"error": {"message": "killed by signal 9 (SIGKILL)"}}}),
    );
}

#[test]
fn a_task_whose_data_stops_the_launch_fails_for_good_and_the_worker_goes_on() {
    let queue = Queue::new();
    queue.add("missing");
    queue.add(r#"nul --payload '{"file":"a\u0000b"}'"#);
    queue.write(
        "long.json",
        json!({"file": "x".repeat(1_040_000)}).to_string(),
    );
    queue.add("long --payload-file long.json");
    queue.add("fine --set file=ok");
    assert_eq!(
        queue
            .run("work --any --drain -- echo {payload.file} {payload.file}")
            .code,
        Some(8)
    );
    assert_eq!(
        [1, 2, 3, 4].map(|id| queue.status(id)),
        ["failed", "failed", "failed", "resolved"]
    );
    assert_eq!(queue.log("--event claimed").len(), 4);
}

#[test]
fn an_executable_that_cannot_run_stops_the_worker_and_costs_no_retry() {
    let queue = Queue::with_tasks(2, "--max-retries 0");
    queue
        .sh(r"echo true > plain; printf 'MZ\0\0' > foreign; chmod +x foreign")
        .success();
    for (program, cause) in [
        ("./missing", "No such file"),
        ("not-on-the-path", "No such file"),
        ("./plain", "denied"),
        ("./foreign", "format"),
    ] {
        assert_says(
            &queue
                .sh(&format!("claimq work --any --json -- {program} >/dev/null"))
                .refused("io"),
            &[program, cause],
        );
    }
    assert_has(&queue.task(1), json!({"status": "new", "retry_count": 0}));
    assert_eq!(queue.events(2), ["created"]);
}

#[test]
fn handlers_take_only_the_types_that_they_have() {
    let queue = Queue::new();
    queue.write_script("handlers/resize", "echo resized");
    queue.write("handlers/notes", "not executable");
    queue.write_script("outside", "echo escaped");
    for kind in ["notes", "../outside", "Resize"] {
        queue.add(&format!("x --type {kind}"));
    }
    queue.ok("work --handlers handlers --drain");
    assert_eq!(
        (queue.ids(""), &queue.task(3)["result"]),
        (vec![1, 2], &json!("resized"))
    );
    assert_says(
        &queue.refused("work --handlers handlers --type notes", "invalid"),
        &["notes", "chmod"],
    );
}

#[test]
fn a_handler_can_act_on_its_own_task_and_its_outcome_stands() {
    let queue = Queue::with_tasks(3, "--lane a");
    queue.write_script(
        "job",
        r#"claimq note working; claimq add follow-on --key "after-$CLAIMQ_ID" >/dev/null
        case $CLAIMQ_ID in
          1) claimq done --result mine; exit 1;;
          2) claimq fail --needs-human --reason unsure;;
          3) claimq fail --permanent --reason hopeless;;
        esac"#,
    );
    assert_eq!(queue.run("work --lane a --drain -- ./job").code, Some(8));
    assert_eq!(
        [1, 2, 3].map(|id| queue.status(id)),
        ["resolved", "pending", "failed"]
    );
    assert_eq!(
        (
            queue.task(1)["result"].as_str(),
            queue.ids("follow-on").len()
        ),
        (Some("mine"), 3)
    );
    assert_eq!(queue.events(1), ["created", "claimed", "note", "completed"]);
}

#[test]
fn a_command_that_released_its_task_runs_to_its_end_before_the_task_is_taken_again() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script(
        "job",
        "[ -e first ] && { test -e over; exit; }\ntouch first; claimq release; sleep 0.6; touch over",
    );
    queue.ok("work --any --jobs 2 --drain -- ./job");
    assert_eq!(
        queue.events(1),
        ["created", "claimed", "released", "claimed", "completed"]
    );
}

#[test]
fn a_silent_command_that_outlives_its_lease_runs_once() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script("job", "while [ ! -e go ]; do sleep 0.02; done");
    let worker = queue.spawn("work --any --once --lease 3s -- ./job");
    wait_until("it is claimed", || queue.status(1) == "claimed");
    let _rival = queue.spawn("work --any -- true");
    // Each takes a third of the lease.
    for _ in 0..4 {
        let expiry = queue.task(1)["lease_expires_at"].clone();
        wait_until("the lease is renewed", || {
            queue.task(1)["lease_expires_at"] != expiry
        });
    }
    queue.write("go", "");
    worker.finish().success();
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
}

#[test]
fn floods_of_output_and_an_unread_payload_neither_hang_nor_fill_memory() {
    let queue = Queue::new();
    queue.write("payload.json", json!("x".repeat((1 << 20) - 2)).to_string());
    queue.add("flood --payload-file payload.json");
    queue.write_script(
        "job",
        "head -c 100000000 /dev/zero >&2 & yes | head -c 100000000; wait; printf '\\377 the end'",
    );
    let mut capped = queue.shell("ulimit -d 65536; exec claimq work --any --once -- ./job");
    Running::start(&mut capped).finish().success();
    let result = queue.ok("show 1 --field result");
    assert!(
        result.starts_with("[truncated: the end of 100000009 bytes")
            && result.ends_with("y\n\u{fffd} the end")
    );
    assert!(result.len() <= 1 << 20);
}

#[test]
fn a_held_lock_delays_a_worker_and_its_result_is_recorded_once() {
    let queue = Queue::with_tasks(1, "");
    queue.write_script(
        "job",
        "touch started; while [ ! -e locked ]; do sleep 0.02; done; echo result",
    );
    let mut worker = queue.spawn("work --any --drain --busy-timeout 10ms -- ./job");
    wait_until("the command starts", || queue.path("started").exists());
    let lock = queue.lock();
    queue.write("locked", "");
    queue.refused("add x --busy-timeout 2500ms", "busy");
    assert!(worker.is_running());
    drop(lock);
    worker.finish().success();
    assert_eq!(queue.events(1), ["created", "claimed", "completed"]);
}

#[test]
fn a_members_worker_knows_that_its_command_failed_a_task_that_it_can_no_longer_see() {
    let outcome = Queue::with_tasks(1, "")
        .member("member")
        .run("work --any --drain -- claimq fail --permanent --reason no");
    assert_eq!(
        (outcome.code, outcome.stderr.as_str()),
        (
            Some(8),
            "task 1 (task 1) failed for good on attempt 1: no\n"
        )
    );
}

#[test]
fn a_task_that_names_its_own_command_badly_does_not_stop_the_worker() {
    let queue = Queue::in_file();
    queue.add("queue.db/x");
    queue.add("true");
    assert_eq!(queue.run("work --any --drain -- {title}").code, Some(8));
    assert_eq!([queue.status(1), queue.status(2)], ["failed", "resolved"]);
}

#[test]
fn a_command_leads_its_own_group_with_the_usual_signals_and_the_workers_environment() {
    let queue = Queue::with_tasks(1, "")
        .with_variable("OWN", "kept")
        .with_variable("CLAIMQ_PAYLOAD", "stale");
    queue.write_script(
        "job",
        "kill -s 0 -- -$$ && echo $OWN ${CLAIMQ_PAYLOAD-unset} >&2; kill -s PIPE $$",
    );
    assert!(
        queue
            .run("work --any --once -- ./job")
            .stderr
            .ends_with("(SIGPIPE): kept unset\n")
    );
}

#[test]
fn a_task_that_its_command_gives_back_goes_behind_the_others() {
    for giving_back in ["release", "reassign --to me --note again"] {
        let queue = Queue::with_tasks(3, "");
        queue.write_script(
            "job",
            &format!(
                "printf $CLAIMQ_ID >> runs
                [ $CLAIMQ_ID = 2 ] && sleep 0.3
                case $(cat runs) in 1|1231) claimq {giving_back};; esac"
            ),
        );
        queue.ok("work --any --drain -- ./job");
        assert_eq!(queue.read("runs"), "12311");
        assert_has(
            &queue.task(1),
            json!({"status": "resolved", "retry_count": 0}),
        );
    }
}

#[test]
fn a_drain_does_not_wait_for_a_task_that_was_put_off_or_handed_on() {
    for giving_back in ["release --for 1h", "reassign --lane other --note on"] {
        let queue = Queue::with_tasks(1, "--lane a");
        queue.ok(&format!("work --lane a --drain -- claimq {giving_back}"));
        assert_eq!(queue.log("--event claimed").len(), 1);
    }
}

#[test]
fn a_retry_with_no_backoff_is_taken_at_once() {
    let queue = Queue::with_tasks(1, "");
    queue.ok("work --any --drain --backoff 0 -- sh -c 'test $CLAIMQ_ATTEMPT = 3'");
    assert_has(
        &queue.task(1),
        json!({"status": "resolved", "retry_count": 2}),
    );
}

#[test]
fn failures_in_a_row_halt_a_worker_and_a_success_starts_the_count_again() {
    let queue = Queue::with_tasks(6, "");
    queue.write_script(
        "job",
        "case $CLAIMQ_ID in 2) ;; 4) claimq fail --reason mine --retry-in 1h;; *) exit 1;; esac",
    );
    let halted = queue.run("work --any --halt-after 2 --backoff 1h -- ./job");
    assert_eq!(halted.code, Some(8));
    assert!(halted.stderr.contains("halted"), "{halted:?}");
    assert_eq!(queue.log("--event claimed").len(), 4);
}

#[test]
fn the_reason_is_the_last_message_as_a_terminal_would_have_shown_it() {
    for (script, reason) in [
        (
            r"printf '\033[31mno disk\033[0m\n10%%\r20%%\r' >&2; exit 1",
            "exit 1: no disk",
        ),
        ("echo no disk; exit 1", "exit 1: no disk"),
        (
            "ulimit -f 1; exec head -c 100000 /dev/zero > big",
            "killed by signal 25 (SIGXFSZ), at the limit on a file's size (ulimit -f)",
        ),
    ] {
        let queue = Queue::with_tasks(1, "");
        queue.write_script("job", script);
        assert_eq!(queue.run("work --any --once -- ./job").code, Some(8));
        let stored = queue.ok("show 1 --field result.error.message");
        assert_eq!(stored.lines().next(), Some(reason));
    }
}

#[test]
fn commands_that_run_at_once_keep_their_lines_whole() {
    for (flag, expected) in [
        ("", ["a1 b1", "a2 b2", "c1", "c2"]),
        ("--tag-output", ["1\ta1 b1", "1\tc1", "2\ta2 b2", "2\tc2"]),
    ] {
        let queue = Queue::with_tasks(2, "");
        queue.write_script(
            "job",
            r#"printf a$1; touch $1; until [ -e 1 ] && [ -e 2 ]; do sleep 0.02; done
            printf " b$1\nc$1""#,
        );
        let output = queue.ok(&format!("work --any --drain -v -j2 {flag} -- ./job {{id}}"));
        let mut lines = Vec::from_iter(output.lines());
        lines.sort_unstable();
        assert_eq!(lines, expected);
    }
}

#[test]
fn a_worker_raises_its_own_limit_on_files_or_says_that_it_is_short() {
    for (limit, is_short) in [("-Sn", false), ("-n", true)] {
        let queue = Queue::with_tasks(30, "");
        let outcome = queue.sh(&format!(
            "ulimit {limit} 64; claimq work --any --drain -j30 -- sh -c 'sleep 0.1; ulimit -Sn'"
        ));
        assert_eq!(
            outcome.stderr.contains("64 open files"),
            is_short,
            "{outcome:?}"
        );
        outcome.success();
        assert_eq!(queue.log("--event claimed").len(), 30);
        assert_eq!(queue.task(30)["result"], 64);
    }
}
