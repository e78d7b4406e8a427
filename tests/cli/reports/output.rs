//! `output`, and the attempts in `show` and `list`.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has, wait_until};

/// A queue whose task 1 has run `script`.
fn having_run(script: &str, flags: &str) -> Queue {
    let queue = Queue::new();
    queue.write_script("job", script);
    queue.ok(&format!("submit {flags} -- ./job"));
    queue.run("work --commands --drain --backoff 0");
    queue
}

/// Shell code that waits for a file, or for the test's end.
fn until(file: &str) -> String {
    format!("while [ -e $PWD ] && [ ! -e {file} ]; do sleep 0.02; done")
}

#[test]
fn a_pipe_gets_the_exact_bytes_of_either_stream() {
    let queue = Queue::new();
    let mut random = fastrand::Rng::with_seed(1);
    queue.write(
        "data",
        Vec::from_iter((0..(1 << 20) + 60_000).map(|_| random.u8(..))),
    );
    queue.ok("submit -- sh -c 'cat data; printf \"\\033[2Jwarned\" >&2'");
    queue.ok("work --commands --drain");
    queue.sh("claimq output 1 --stdout | cmp - data").success();
    assert_eq!(queue.ok("output 1 --stderr"), "\x1b[2Jwarned");
    assert_eq!(
        queue.sh("claimq output 1 | wc -c").success().trim(),
        "1108586"
    );
    queue.refused("output 1 --stdout --stderr", "invalid");
    let early = queue.sh("{ claimq output 1; echo $? >&2; } | head -c 1 >/dev/null");
    assert_eq!(early.stderr, "0\n");
}

#[test]
fn json_has_the_text_and_the_bytes_that_are_not_text() {
    let queue = having_run("printf 'caf\\351'; echo plain >&2; exit 3", "");
    assert_eq!(
        queue.json("output 1 --stdout"),
        json!({"id": 1, "attempt": 1, "outcome": "failed", "exit_code": 3, "text": "caf\u{fffd}",
               "base64": "Y2Fm6Q==", "missing_bytes": 0})
    );
    assert_has(
        &queue.json("output 1 --stderr"),
        json!({"text": "plain\n", "base64": null}),
    );
}

#[test]
fn a_mark_stands_for_what_was_not_kept() {
    let queue = having_run("seq 400000", "");
    let whole: String = (1..=400_000).map(|number| format!("{number}\n")).collect();
    let (head, tail) = (&whole[..64 << 10], &whole[whole.len() - (1 << 20)..]);
    let missing = whole.len() - head.len() - tail.len();
    let expected = format!("{head}\n[claimq: {missing} bytes of output not kept]\n{tail}");
    assert!(queue.run("output 1").stdout == expected);
    assert_eq!(queue.json("output 1")["missing_bytes"], missing);
    assert_eq!(
        queue.ok("output 1 --tail 30000"),
        whole[whole.len() - 30_000 * 7..].trim_end()
    );
}

#[test]
fn the_tail_counts_the_lines_of_the_chosen_stream() {
    let queue = having_run("printf 'a\\n\\nb\\n'; printf 'x\\ny' >&2", "");
    for (flags, expected) in [
        ("--stdout --tail 0", ""),
        ("--stdout --tail 1", "b\n"),
        ("--stdout --tail 2", "\nb\n"),
        ("--stdout --tail 9", "a\n\nb\n"),
        ("--stderr -n 1", "y"),
        ("--stderr -n 2 --follow", "x\ny"),
    ] {
        assert_eq!(
            queue.run(&format!("output 1 {flags}")).stdout,
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_terminal_gets_colours_and_progress_bars_and_nothing_else() {
    let queue = having_run(
        r"printf '\033[31mred\r50%%\033[K\033]0;title\007\033[2J\033[6n!'",
        "",
    );
    let shown = queue.terminal(80, "claimq output 1").exp_eof().unwrap();
    assert_eq!(shown, "\x1b[31mred\r50%\x1b[0K!\x1b[0m\r\n");
}

#[test]
fn output_is_for_whoever_sees_the_task() {
    let queue = having_run("echo secret", "");
    queue.ok("edit 1 --stage private");
    let member = queue.member("eve");
    for flags in ["", "--tail 1", "--follow", "--attempt 1"] {
        member.refused(&format!("output 1 {flags}"), "not_found");
    }
    Client::of(&member).refused("get-task-output", json!({"id": 1}), "not_found");
    queue.refused("output 1 --attempt 2", "not_found");
    assert_eq!(queue.ok(&format!("output {}", queue.add("never run"))), "");
}

#[test]
fn following_waits_for_the_start_and_goes_on_through_the_retries() {
    let queue = Queue::new();
    let script = format!(
        "echo try $CLAIMQ_ATTEMPT; {}; [ $CLAIMQ_ATTEMPT = 3 ]",
        until("go")
    );
    queue.write_script("job", &script);
    queue.ok("submit --max-retries 2 -- ./job");
    let follower = queue.spawn("output 1 --follow");
    let in_json = queue.spawn("output 1 --follow --json");
    let worker = queue.spawn("work --commands --drain --backoff 0");
    wait_until("both have the first words", || {
        follower.stdout_so_far() == "try 1\n" && in_json.stdout_so_far().contains("try 1")
    });
    assert_eq!(queue.ok("output 1"), "try 1");
    queue.write("go", "");
    assert_eq!(follower.finish().success(), "try 1\ntry 2\ntry 3");
    let lines = in_json.finish().success();
    let values = Vec::from_iter(
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let text = String::from_iter(values.iter().map(|value| value["text"].as_str().unwrap()));
    assert_eq!(text, "try 1\ntry 2\ntry 3\n");
    assert_has(
        values.last().unwrap(),
        json!({"attempt": 3, "exit_code": 0}),
    );
    worker.finish().success();
    assert_eq!(queue.ok("output 1"), "try 3");
    assert_eq!(queue.ok("output 1 --attempt 2"), "try 2");
}

#[test]
fn following_a_task_that_was_sent_round_again_leaves_out_the_old_run() {
    for (exit, revival) in [(1, "retry 1"), (0, "reopen 1")] {
        let queue = having_run(&format!("echo old; exit {exit}"), "");
        queue.write_script("job", "echo new");
        queue.ok(revival);
        let mut terminal = queue.terminal(120, "claimq output 1 --follow");
        let before = terminal.exp_string("#1 has no live worker").unwrap();
        assert!(!before.contains("old"), "{revival}: {before}");
        queue.ok("work --commands --drain");
        terminal.exp_string("new\r\n").unwrap();
    }
}

#[test]
fn following_a_task_between_its_retries_starts_with_the_failure() {
    let queue = Queue::new();
    queue.ok("submit --max-retries 1 -- sh -c 'echo why; exit 1'");
    queue.run("work --commands --once --backoff 1h");
    let follower = queue.spawn("output 1 --follow");
    wait_until("it has the failure", || follower.stdout_so_far() == "why\n");
    queue.ok("cancel 1");
    assert_eq!(follower.finish().code, Some(8));
}

#[test]
fn following_a_cancelled_command_gets_its_last_words_and_exit_8() {
    let queue = Queue::new();
    queue.write_script(
        "job",
        &format!(
            "trap 'echo bye; exit 1' TERM; echo hello; {}",
            until("never")
        ),
    );
    queue.ok("submit -- ./job");
    let _worker = queue.spawn("work --commands --once");
    let follower = queue.spawn("output 1 --follow --stdout");
    wait_until("it has started", || follower.stdout_so_far() == "hello\n");
    queue.ok("cancel 1");
    let outcome = follower.finish();
    assert_eq!(
        (outcome.code, outcome.stdout.as_str()),
        (Some(8), "hello\nbye\n")
    );
    assert_eq!(outcome.stderr, "task 1 was cancelled\n");
}

#[test]
fn attempts_are_numbered_for_good_and_the_task_has_the_latest() {
    let queue = having_run(
        "echo try $CLAIMQ_ATTEMPT; [ -e mended ] || kill -9 $$; exit 4",
        "",
    );
    queue.write("mended", "");
    queue.ok("retry 1");
    queue.run("work --commands --drain");
    let (task, host) = (queue.task(1), queue.sh("uname -n").success());
    let [first, second] = [&task["attempts"][0], &task["attempts"][1]];
    assert_eq!(
        Vec::from_iter(first.as_object().unwrap().keys().cloned()).join(" "),
        "number account host pid started_at ended_at duration_ms outcome exit_code signal"
    );
    assert_has(
        first,
        json!({"number": 1, "outcome": "failed", "exit_code": null, "signal": 9}),
    );
    assert_has(
        second,
        json!({"number": 2, "host": host, "exit_code": 4, "signal": null}),
    );
    assert!(second["pid"].is_u64() && second["duration_ms"].is_u64());
    for field in ["started_at", "duration_ms", "exit_code", "host"] {
        assert_eq!(task[field], second[field]);
    }
    let text = queue.ok("show 1");
    assert!(text.contains("failed   SIGKILL"), "{text}");
    assert!(text.ends_with("Output\n  try 1"), "{text}");
    let sheet = queue.ok("list --format csv");
    assert!(sheet.contains(",last_call,command,started_at,duration_ms,exit_code,host,mutex,slot"));
}

#[test]
fn show_cuts_each_long_part_and_says_how_to_get_it() {
    let queue = Queue::new();
    queue.write("lines", "a line\n\n".repeat(7000));
    queue.write("wide", json!("x".repeat(500_000)).to_string());
    queue.ok("submit --max-retries 20 --description-file lines --payload-file wide -- sh -c 'seq 100000; [ $CLAIMQ_ATTEMPT = 21 ]'");
    queue.ok("work --commands --drain --backoff 0 --keep-output 1K");
    queue.sh("claimq note 1 -- \"$(cat lines)\"").success();
    let text = queue.ok("show 1");
    assert!(text.lines().count() < 250 && text.len() < 20_000, "{text}");
    for command in [
        "show 1 --field description",
        "show 1 --field payload",
        "log 1",
        "show 1 --field attempts",
        "output 1",
    ] {
        assert!(
            text.contains(&format!("for all of it: claimq {command}\n")),
            "{command}"
        );
        queue.ok(command);
    }
    assert!(text.ends_with("  99999\n  100000"));
}

#[test]
fn the_list_has_running_times_and_sorts_by_them() {
    let queue = Queue::with_tasks(4, "");
    queue.ok(&format!("done {}", queue.claim("2")));
    queue.ok(&format!("done {}", queue.claim("3")));
    queue.claim("4");

    for (id, minutes) in [(2, 90), (3, 300), (4, 130)] {
        let back = minutes * 60_000;
        queue.sql(&format!("UPDATE tasks SET started_at = started_at - {back}, claimed_at = claimed_at - {back} WHERE id = {id}"));
    }
    assert_eq!(queue.ids("--all --sort duration"), [3, 4, 2, 1]);
    let table = queue.ok("list");
    assert!(
        table.contains(" TIME ") && table.contains(" 2h1"),
        "{table}"
    );
}

#[test]
fn an_agent_gets_the_end_as_plain_text_and_can_page_from_the_start() {
    let queue = having_run(r"seq 2000; printf '\033[32m10%%\r100%%\n'; exit 2", "");
    let mut client = Client::of(&queue);
    let end = client.call("get-task-output", json!({"id": 1}));
    assert_has(
        &end,
        json!({"attempt": 1, "outcome": "failed", "exit_code": 2}),
    );
    assert!(end["text"].as_str().unwrap().ends_with("\n2000\n100%"));
    let (mut offset, mut digits) = (json!(0), String::new());
    while offset != end["next_offset"] {
        let page = client.call("get-task-output", json!({"id": 1, "offset": offset}));
        digits += &page["text"].as_str().unwrap().replace('\n', "");
        offset = page["next_offset"].clone();
    }
    assert_eq!(
        digits,
        String::from_iter((1..=2000).map(|number| number.to_string())) + "100%"
    );
}
