//! Snapshots of what people see. After a change that is meant, run with `INSTA_UPDATE=always`.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::Queue;

/// Each line as it is typed, with its stdout, its stderr and its exit status.
fn transcript(queue: &Queue, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let outcome = queue.run(line);
        text += &format!("$ claimq {line}\n{}", outcome.stdout);
        for error_line in outcome.stderr.lines() {
            text += &format!("stderr| {error_line}\n");
        }
        text += &format!("[exit {}]\n\n", outcome.code.unwrap());
    }
    text
}

/// As `transcript`, with both streams on a terminal of `width` columns.
fn on_terminal(queue: &Queue, width: usize, lines: &[&str]) -> String {
    let mut script = "export NO_COLOR=1".to_owned();
    for line in lines {
        let prompt = shell_words::quote(&format!("$ claimq {line}")).into_owned();
        script += &format!("; echo {prompt}; claimq {line}; echo \"[exit $?]\"; echo");
    }
    // rexpect gives each byte as one character.
    let shown = queue.terminal(width, &script).exp_eof().unwrap();
    let bytes = shown.chars().map(|byte| byte as u8).collect();
    String::from_utf8(bytes).unwrap().replace("\r\n", "\n")
}

fn assert_screen(name: &str, queue: &Queue, text: &str) {
    let text = text.replace(queue.path("").to_str().unwrap(), "/home/ada/");
    insta::with_settings!({
        // As wide as what they replace, so that columns stay aligned.
        filters => [
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "YYYY-MM-DD hh:mm:ss"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"),
            // Where this line wraps depends on the length of the temporary folder's path.
            (r"(?s)Queue\s+/.*?\(named\s+by\s+CLAIMQ_DB\)", "Queue /home/ada/queue.db (named by CLAIMQ_DB)"),
        ],
        omit_expression => true,
        prepend_module_to_snapshot => false,
    }, {
        insta::assert_snapshot!(name, text);
    });
}

fn as_ada(queue: &Queue) -> Queue {
    queue.with_variable("CLAIMQ_KEY", queue.ok("account key ada"))
}

/// Moves every time that is past to `then`, and every attempt to one host.
fn backdate(value: &mut Value, then: &str) {
    match value {
        Value::String(text)
            if text
                .parse()
                .is_ok_and(|time: Timestamp| time <= Timestamp::now()) =>
        {
            then.clone_into(text)
        }
        Value::Array(items) => {
            for item in items {
                backdate(item, then);
            }
        }
        Value::Object(fields) => {
            if let Some(host) = fields.get_mut("host") {
                *host = "mill".into();
            }
            for field in fields.values_mut() {
                backdate(field, then);
            }
        }
        _ => {}
    }
}

/// A queue in which everything happened days ago, so that no age changes while a test runs.
fn busy_queue() -> Queue {
    let first = Queue::new();
    first.ok("account add ada --staff");
    let (ada, scout) = (as_ada(&first), first.member("scout"));
    ada.add("Renew the TLS certificate -p high --assign me --due +250h");
    ada.add(
        "Compare three CDN offers --lane research --assign scout \
         --description '# Goal\nPick **one**.\n\n- price\n- speed'",
    );
    ada.add("Write the migration plan --lane research --blocked-by 2");
    ada.add("Resize banner.png --lane images --set file=banner.png --max-retries 0 --key banner");
    ada.add("Resize logo.svg --lane images --type resize -p low");
    ada.add("Transcode keynote.mov --lane video");
    ada.add("Send the weekly report --at +130h");
    scout.ok(&format!(
        "done {} --note 'the second is cheapest'",
        scout.claim("2")
    ));
    ada.ok(&format!("fail {} --reason 'no such file'", ada.claim("4")));
    ada.ok("lane limit images 4");
    ada.ok("lane pause video");

    let then = format!("{:.3}", Timestamp::now() - SignedDuration::from_hours(78));
    let mut export = String::new();
    for line in ada.ok("export").lines() {
        let mut record = serde_json::from_str(line).unwrap();
        backdate(&mut record, &then);
        export += &format!("{record}\n");
    }
    let queue = Queue::missing();
    queue.feed("import --restore", export).success();
    as_ada(&queue)
}

#[test]
fn help() {
    let queue = Queue::missing();
    let text = transcript(&queue, &["--help", "done --help", "review -h"]);
    assert_screen("help", &queue, &text);
}

#[test]
fn short_help_has_the_common_flags_first_and_one_line_for_each() {
    let queue = Queue::missing();
    for command in ["submit", "add", "work", "list"] {
        let text = transcript(&queue, &[&format!("{command} -h")]);
        let is_wrapped = |line: &&str| line.starts_with("       ");
        assert_eq!(text.lines().find(is_wrapped), None, "{command}");
        // clap puts a flag here if no section names it.
        assert!(!text.contains("\nOptions:"), "{text}");
        assert_screen(&format!("help_{command}"), &queue, &text);
    }
}

#[test]
fn long_help_has_the_values_that_short_help_leaves_out() {
    let queue = Queue::missing();
    let values = "[possible values: table, json, jsonl, csv, ids]";
    assert!(!queue.ok("list -h").contains(values));
    for line in ["list --help", "help list", "--json ls --help"] {
        assert!(queue.ok(line).contains(values), "{line}");
    }
}

#[test]
fn dashboard_and_tables() {
    let queue = busy_queue();
    let wide = ["", "list", "lane list", "inbox", "list nothing"];
    assert_screen("tables", &queue, &on_terminal(&queue, 110, &wide));
    assert_screen(
        "narrow_tables",
        &queue,
        &on_terminal(&queue, 60, &["", "list"]),
    );
    assert_screen(
        "piped_tables",
        &queue,
        &transcript(&queue, &["list --all", "log 4"]),
    );
}

#[test]
fn one_task() {
    let queue = busy_queue();
    let lines = ["show 2", "show 4", "show 3 --tree"];
    assert_screen("task", &queue, &on_terminal(&queue, 80, &lines));
}

#[test]
fn confirmations() {
    let queue = busy_queue();
    let lines = [
        "add Water the plants",
        "review accept 2",
        "retry 4",
        "defer 6 7",
        "reopen 7",
        "reopen 6",
        "lane resume video",
    ];
    assert_screen("confirmations", &queue, &on_terminal(&queue, 100, &lines));
}

#[test]
fn errors() {
    let queue = busy_queue();
    let usage = [
        "lsit",
        "rm 1",
        "lane",
        "lane puase x",
        "--busy-timeout 1s lane limit images",
        "list --lan x",
        "list --trash",
        "list --status",
        "list --status stuck",
        "list -n many",
        "add -x",
        "add x --lane a --lane b",
        "add x --review --no-review",
        "edit 1 new title",
        "fail 1",
        "purge",
        "completions csh",
        "list --all=yes --json",
    ];
    assert_screen("usage_errors", &queue, &transcript(&queue, &usage));
    let refusals = [
        "show 99",
        "claim 3",
        "claim 6",
        "retry 1",
        "done 2",
        "list --db missing.db",
        "close 5 --json",
    ];
    assert_screen("refusals", &queue, &transcript(&queue, &refusals));
}
