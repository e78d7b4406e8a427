//! `edit ID -- CMD` changes a command's arguments, and nothing else.

use serde_json::json;

use crate::support::{Queue, assert_has, assert_says, wait_until};

#[test]
fn a_corrected_command_keeps_its_place_its_folder_and_its_environment() {
    let queue = Queue::new();
    queue.write_script("sub/my job", "echo $GREETING from ${PWD##*/}");
    let submit = "cd sub && GREETING=hello claimq submit --lane l -- ./my-job";
    queue.sh(submit).success();
    queue.ok("submit --lane l --blocked-by 1 -- true");
    assert_eq!(queue.run("work --commands --until-done").code, Some(8));

    let before = queue.task(1);
    let preview = queue.ok("edit 1 --dry-run -- './my job'");
    assert!(preview.contains("argv: ./my-job → './my job'"), "{preview}");
    assert_eq!(queue.task(1), before);
    let task = queue.json("edit 1 -- './my job'");
    assert_has(&task, json!({"status": "failed", "title": "'./my job'"}));
    assert_eq!(
        queue.log("1 --event updated")[0]["changes"]["argv"],
        json!({"from": ["./my-job"], "to": ["./my job"]})
    );

    queue.ok("retry --lane l");
    queue.ok("work --commands --until-done");
    assert_eq!(queue.ok("output 1"), "hello from sub");
    assert_eq!(queue.task(1)["attempts"].as_array().unwrap().len(), 2);
    assert_eq!(queue.status(2), "resolved");
}

#[test]
fn a_line_keeps_its_shell_and_a_title_that_was_given_stays() {
    let queue = Queue::new();
    let in_bash = queue.with_variable("SHELL", "/opt/bash");
    in_bash.ok("submit --shell 'ehco a | cat'");
    queue.ok("submit --title Greet -- ehco a");
    for (line, title, argv) in [
        (
            "1 --shell 'echo a'",
            "echo a",
            ["/opt/bash", "-c", "echo a"],
        ),
        ("1 --shell -- 'a b'", "a b", ["/opt/bash", "-c", "a b"]),
        (
            "1 -- echo --json b",
            "echo --json b",
            ["echo", "--json", "b"],
        ),
        ("1 --title Mine -- a b c", "Mine", ["a", "b", "c"]),
        ("2 --shell 'echo a'", "Greet", ["sh", "-c", "echo a"]),
    ] {
        let task = queue.json(&format!("edit {line}"));
        assert_eq!(task["title"], title, "{line}");
        assert_eq!(task["command"]["argv"], json!(argv), "{line}");
    }
}

#[test]
fn only_the_author_corrects_one_command_that_nobody_holds() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    ada.ok("submit -- true");
    queue.ok("submit -- sleep 600");
    queue.add("plain");
    let worker = queue.spawn("work --commands --drain");
    wait_until("the command is claimed", || queue.status(2) != "new");
    for (line, code, word) in [
        ("1 -- false", "forbidden", "ask ada"),
        ("2 -- false", "conflict", "cancel 2"),
        ("2 --release -- false", "conflict", "held"),
        ("3 -- false", "conflict", "no command"),
        ("2 3 -- false", "invalid", "one task"),
        ("2 -- 'echo a'", "invalid", "--shell"),
        ("2 --shell", "invalid", "no command"),
    ] {
        assert_says(&queue.refused(&format!("edit {line}"), code), &[word]);
    }
    ada.refused("edit 2 -- false", "not_found");
    ada.ok("edit 1 -- false");

    queue.ok("cancel 2");
    queue.ok("edit 2 -- echo mended");
    worker.finish();
    queue.ok("reopen 2");
    queue.ok("work --commands --drain");
    assert_eq!(queue.ok("output 2"), "mended");
}
