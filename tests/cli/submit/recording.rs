//! What `submit` records.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has, assert_says};

#[test]
fn the_exact_arguments_the_place_and_only_the_chosen_variables_are_recorded() {
    let queue = Queue::missing();
    let variables =
        "LANG=C.UTF-8 LC_TIME=C AWS_A=1 AWS_B=2 MY_AWS_C=3 ONE=1 SECRET=1 CLAIMQ_TOKEN=t";
    let flags = "--env AWS_B=given --env 'AWS_*' --env ONE --env EMPTY= --env '*TOKEN'";
    let outcome = queue.sh(&format!(
        "{variables} claimq submit {flags} -- printf '%s\\n' 'a b' '$HOME' '' --json"
    ));
    assert!(
        outcome
            .stderr
            .contains("no exported variable matches '*TOKEN'")
    );
    assert_eq!(outcome.success(), "1");
    let task = queue.task(1);
    assert_has(
        &task,
        json!({"title": r"printf '%s\n' 'a b' '$HOME' '' --json", "max_retries": 0, "host": null}),
    );
    let env = json!({
        "AWS_A": "1", "AWS_B": "given", "EMPTY": "", "LANG": "C.UTF-8", "LC_TIME": "C", "ONE": "1",
        "PATH": queue.sh("echo \"$PATH\"").success(),
    });
    assert_eq!(
        task["command"],
        json!({
            "argv": ["printf", r"%s\n", "a b", "$HOME", "", "--json"],
            "cwd": queue.sh("pwd -P").success(),
            "host": queue.sh("uname -n").success(),
            "env": env,
        })
    );
    queue.ok("work --commands --drain");
    assert_eq!(queue.run("output 1").stdout, "a b\n$HOME\n\n--json\n");
    assert_eq!(queue.json("add plain")["command"], Value::Null);
}

#[test]
fn it_takes_the_flags_of_add() {
    let queue = Queue::with_tasks(1, "");
    let line = "submit --title Build --lane ci -p high --max-retries 2 --blocked-by 1 --key build \
                --mutex tree --set a=b --any-host --task-timeout 90s -- make";
    let task = queue.json(line);
    assert_has(
        &task,
        json!({"id": 2, "title": "Build", "lane": "ci", "priority": "high", "max_retries": 2,
               "blocked_by": [1], "mutex": "tree", "payload": {"a": "b"}, "created": true}),
    );
    assert_has(&task["command"], json!({"host": null, "timeout": "1m30s"}));
    assert_has(&queue.json(line), json!({"id": 2, "created": false}));
    let held = queue.claim("1");
    let step = queue.json(&format!(
        "submit --parent 1 --tag t --token {} -- true",
        held.token
    ));
    assert_has(&step, json!({"parent": 1, "tags": ["t"]}));
    assert_eq!(queue.task(1)["calls"], 1);
}

#[test]
fn a_long_script_of_many_lines_still_has_a_title() {
    let queue = Queue::new();
    let script = "echo é\n".repeat(2000);
    let task = queue.json(&format!("submit -- sh -c '{script}'"));
    assert!(
        task["title"]
            .as_str()
            .unwrap()
            .starts_with(r"sh -c 'echo é\necho")
    );
    assert_eq!(task["command"]["argv"][2], script);
}

#[test]
fn what_cannot_be_recorded_is_refused_and_leaves_no_file() {
    let queue = Queue::missing();
    for (line, words) in [
        ("submit", "put it after --"),
        ("submit make", "put -- before the command"),
        ("submit -- ''", "no command"),
        ("submit --env UNSET -- true", "--env UNSET=VALUE"),
        ("submit --env CLAIMQ_KEY=k -- true", "cannot be recorded"),
        ("submit --env =1 -- true", "not a name"),
        ("submit -j 2 -- true", "--start"),
        ("submit --trust me -- true", "--start"),
        ("submit --lines -- true", "cannot be used with"),
        ("submit --lines --key k", "cannot be used with"),
    ] {
        assert_says(&queue.refused(line, "invalid"), &[words]);
    }
    let error = queue.sh("claimq --json submit -- cat \"$(printf 'caf\\351')\"");
    assert_says(&error.refused("invalid"), &["not UTF-8"]);
    assert!(!queue.db().exists());
}

#[test]
fn each_line_is_a_shell_command_and_all_are_added_or_none() {
    let queue = Queue::new();
    let script = "echo a | tr a b > out\r\n\n  # a comment\necho \"$X\" >> out\n";
    let printed = queue.feed("submit --lines --lane l --env X=c", script);
    assert_eq!(printed.success(), "1\n2");
    assert_eq!(queue.task(2)["title"], "echo \"$X\" >> out");
    assert_eq!(
        queue.task(1)["command"]["argv"],
        json!(["sh", "-c", "echo a | tr a b > out"])
    );
    queue.ok("work --commands --lane l --drain");
    assert_eq!(queue.read("out"), "b\nc\n");

    let before = queue.contents();
    let error = queue.feed("--json submit --lines", "true\n\nfind\0.\n");
    assert_says(&error.refused("invalid"), &["line 3", "NUL"]);
    assert_eq!(queue.feed("--json submit --lines", "").success(), "[]");
    assert_eq!(queue.contents(), before);
    let added: Value =
        serde_json::from_str(&queue.feed("--json submit --lines", "true").success()).unwrap();
    assert_has(&added[0], json!({"id": 3, "created": true}));
}

#[test]
fn nothing_but_submit_sets_a_command_or_changes_its_payload() {
    let queue = Queue::new();
    queue.ok("submit --key job --payload 1 -- true");
    let submitted = queue.task(1);
    for flags in [
        "--payload 2",
        "--set a=b --clear payload",
        "--clear payload",
    ] {
        assert_says(
            &queue.refused(&format!("edit 1 {flags}"), "conflict"),
            &["submit"],
        );
    }
    let (mut client, command) = (Client::of(&queue), &submitted["command"]);
    for tool in ["update-task", "edit-task"] {
        client.refused(tool, json!({"id": 1, "payload": 2}), "conflict");
        client.refused(tool, json!({"id": 1, "command": command}), "invalid");
    }
    client.refused(
        "create-task",
        json!({"title": "x", "command": command}),
        "invalid",
    );
    assert_eq!(client.claim(json!({})), None);
    client.refused("claim-next-task", json!({"id": 1}), "conflict");
    assert_eq!(queue.run("claim").code, Some(3));
    queue.refused("claim 1", "conflict");

    let row = json!({"title": "x", "key": "job", "payload": 2}).to_string();
    queue.feed("import --format jsonl --update", row);
    assert_has(&queue.task(1), json!({"payload": 1, "command": command}));
    let row = json!({"title": "imported", "command": command}).to_string();
    queue.feed("import --format jsonl", row).success();
    assert_has(
        &queue.task(2),
        json!({"title": "imported", "command": null}),
    );
}

#[test]
fn a_restore_says_how_many_commands_it_brought() {
    let queue = Queue::with_tasks(1, "");
    queue.feed("submit --lines", "echo a\necho b").success();
    queue.ok("work --commands --once");
    queue.write("export.jsonl", queue.run("export").stdout);
    let restored = queue.run("import --restore export.jsonl --db copy.db");
    assert!(restored.stderr.contains("2 commands"), "{restored:?}");
    assert_eq!(
        queue.json("import --restore export.jsonl --db other.db")["commands"],
        2
    );
    assert_eq!(queue.json("show 2 --db copy.db"), queue.task(2));
    assert_eq!(queue.ok("output 2 --db copy.db"), "a");
}

#[test]
fn only_a_terminal_is_told_that_no_worker_would_take_it() {
    let queue = Queue::new();
    assert_eq!(queue.run("submit --lane a -- true").stderr, "");
    let shown = || {
        queue
            .terminal(100, "claimq submit --lane a -- true")
            .exp_eof()
            .unwrap()
    };
    assert!(shown().contains("No running worker would take"));
    let _worker = queue.spawn("work --commands --lane a");
    queue.ok("wait 1 2");
    assert!(!shown().contains("No running worker"));
}
