//! What every command has in common: the file, the streams, and errors.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{BINARY, Queue, Running, assert_has, assert_says};

#[test]
fn the_default_file_is_created_privately_by_the_first_add_and_looks_empty_before() {
    let queue = Queue::missing()
        .with_variable("CLAIMQ_DB", "")
        .with_variable("XDG_DATA_HOME", "");
    assert_eq!(
        (
            queue.ok("list --json"),
            &queue.json("status")["counts"]["new"]
        ),
        ("[]".to_owned(), &json!(0))
    );
    let path = queue.json("whoami")["db"].as_str().unwrap().to_owned();
    assert_says(&queue.refused("claim", "not_found"), &[&path]);
    assert_eq!(std::fs::read_dir(queue.path("")).unwrap().count(), 0);

    let added = queue.run("add first task");
    assert_eq!(
        (added.stdout.as_str(), added.stderr),
        ("1\n", format!("Created the queue {path}\n"))
    );
    assert_eq!(
        std::fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(queue.json("claim")["title"], "first task");
}

#[test]
fn a_named_file_that_is_missing_is_not_found_and_a_refused_add_does_not_create_it() {
    let queue = Queue::missing();
    for line in [
        "list",
        "status",
        "whoami",
        "claim",
        "done 1",
        "sweep",
        "export",
        "inbox",
        "work --any --once -- true",
    ] {
        assert_says(&queue.refused(line, "not_found"), &["queue.db"]);
    }
    queue.refused("add x --assign nobody-at-all", "invalid");
    queue.refused("add x --blocked-by 1", "not_found");
    assert_eq!(std::fs::read_dir(queue.path("")).unwrap().count(), 0);
}

#[test]
fn a_path_is_never_read_as_a_uri_and_a_queue_at_rest_is_one_whole_file() {
    let queue = Queue::missing();
    queue.ok("add x --db 'file:odd?mode=memory'");
    std::fs::copy(queue.path("file:odd?mode=memory"), queue.db()).unwrap();
    assert_eq!(queue.ids(""), [1]);
}

#[test]
fn it_works_with_an_empty_environment_and_is_silent_without_a_terminal() {
    let queue = Queue::in_file().filled(1, "");
    for line in [
        "start 1",
        "note 1 halfway",
        "done 1",
        "close 1",
        "sweep",
        "inbox",
        "check",
    ] {
        let outcome = queue.sh(&format!(
            "env -i USER=mallory {BINARY} --db queue.db {line}"
        ));
        assert_eq!(
            (outcome.code, outcome.stdout + &outcome.stderr),
            (Some(0), String::new()),
            "{line}"
        );
    }
    assert_eq!(
        queue.task(1)["completed_by"],
        queue.json("whoami")["account"]
    );
}

#[test]
fn bad_input_is_exit_2_with_the_cause_and_a_hint_and_changes_nothing() {
    let queue = Queue::with_tasks(1, "");
    let before = queue.contents();
    for (line, words) in [
        ("add", &["title", "missing"][..]),
        ("add ' '", &["title", "empty"]),
        ("add 'two\nlines'", &["line break"]),
        ("add x --priority soon", &["--priority", "soon", "urgent"]),
        ("add x --payload '{a}'", &["--payload", "JSON"]),
        ("add x --payload [] --set a=b", &["object"]),
        ("add x --set a", &["KEY=TEXT"]),
        ("add x --due 03/04/2027", &["ambiguous"]),
        ("add x --at whenever", &["--at", "tomorrow 9am"]),
        ("add x --max-retries -1", &["--max-retries"]),
        ("add x --status resolved", &["resolved", "pending"]),
        ("add x --stage trashed", &["trash"]),
        ("add x --lane ''", &["--lane", "empty"]),
        ("add x --lanes a", &["--lanes", "--lane'"]),
        ("add x --payload-file - --description-file -", &["stdin"]),
        ("claim --lease 15", &["--lease", "15m"]),
        ("claim --lease 0s", &["zero"]),
        ("claim --timeout 1s", &["--wait"]),
        ("claim --shell", &["--shell", "--json"]),
        ("done", &["id"]),
        ("done one", &["one", "id"]),
        ("fail 1", &["--reason"]),
        ("fail 1 --reason x --to me", &["--needs-human"]),
        ("reassign 1", &["--note"]),
        ("reassign 1 --note x --status review", &["review"]),
        ("note 1", &["text"]),
        ("edit 1", &["nothing"]),
        ("edit 1 --due +1d --clear due", &["both"]),
        ("list --status done", &["done", "resolved"]),
        ("show 1 --field colour", &["colour", "title"]),
        ("work -- true", &["--any"]),
        ("work --any", &["command"]),
        ("lane limit a 0", &["none"]),
        ("lane", &["subcommand"]),
        ("schedule add s x --cron '* * *'", &["cron"]),
        (
            "schedule add s x --cron '* * * * *' --tz Mars/Olympus",
            &["Mars/Olympus"],
        ),
        ("purge --trash", &["--yes"]),
        ("triage", &["terminal"]),
        ("lst", &["lst", "list"]),
        ("delete 1", &["claimq trash"]),
        ("retry --all", &["--format ids"]),
        ("work --any ./job", &["put --"]),
        ("purge", &["--older-than", "--trash"]),
        ("import plan.xlsx", &["CSV"]),
    ] {
        assert_says(&queue.refused(line, "invalid"), words);
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_task_has_every_field_and_its_payload_keeps_digits_and_order() {
    let queue = Queue::new();
    let payload = r#"{"z":1.10,"a":123456789012345678901234567890,"e":1E400}"#;
    let added = queue.ok(&format!("add two words --json --payload '{payload}'"));
    assert!(added.contains(payload), "{added}");
    let task = queue.task(1);
    let fields: Vec<_> = task
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    let expected = "id title status stage priority lane type description payload result author assigned_to claimed_by \
        claimed_at lease_expires_at completed_by finished_at retry_count max_retries blocked_by waiting_on scheduled_for \
        retry_at due_at requires_review source source_id key calls last_call created_at updated_at \
        command started_at duration_ms exit_code host mutex slot tags parent progress question reviewer \
        environment_file worker_lost needs_worker schedule after log attempts children prerequisites prerequisites_omitted ancestors";
    assert_eq!(fields.join(" "), expected);
    assert_has(
        &task,
        json!({"title": "two words", "priority": "normal", "max_retries": 3, "lane": null, "blocked_by": []}),
    );
}

#[test]
fn local_times_are_stored_in_utc_and_a_due_date_ends_its_day() {
    let queue = Queue::new().with_variable("TZ", "EST5");
    let task = queue.json("add x --at 2127-01-05 --due 2127-01-05");
    assert_has(
        &task,
        json!({"scheduled_for": "2127-01-05T05:00:00.000Z", "due_at": "2127-01-06T04:59:59.999Z"}),
    );
}

#[test]
fn several_ids_apply_to_all_or_none_and_print_an_array() {
    let queue = Queue::with_tasks(3, "");
    queue.refused("cancel 1 2 9", "not_found");
    assert_eq!(queue.ids(""), [1, 2, 3]);
    assert_eq!(queue.json("defer '#1'")["id"], 1);
    assert_eq!(queue.feed("cancel - --json", "").success(), "[]");
    assert!(
        queue
            .feed("cancel - --json", "\u{feff}#2\r\n2\r\n")
            .success()
            .starts_with("[{\"id\":2,")
    );
    assert_eq!(queue.json("trash 1 3").as_array().unwrap().len(), 2);
}

#[test]
fn a_file_saved_on_windows_gives_the_same_text_as_a_clean_one() {
    let queue = Queue::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    queue.write("text.md", utf16("één\r\ntwee\r\n"));
    queue.write("data.json", "\u{feff}{\r\n  \"a\": 1\r\n}\r\n");
    let task = queue.json("add x --description-file text.md --payload-file data.json");
    assert_has(
        &task,
        json!({"description": "één\ntwee", "payload": {"a": 1}}),
    );
    assert_says(
        &queue
            .feed("add x --json --description-file -", b"caf\xe9".to_vec())
            .refused("invalid"),
        &["UTF-8"],
    );
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    let queue = Queue::with_tasks(3, "");
    for line in [
        "list",
        "list --json",
        "log",
        "log --follow",
        "show 1",
        "status",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = Running::start(queue.command(line).stdout(writer)).finish();
        assert_eq!(
            (outcome.code, outcome.stderr.as_str()),
            (Some(0), ""),
            "{line}"
        );
    }
}

#[test]
fn a_mistyped_or_misplaced_address_makes_no_file_and_shows_no_password() {
    let queue = Queue::in_file();
    for line in [
        "init --db postgress://ada:SECRET@db.example/ops",
        "init --db postgres:/ada:SECRET@db.example/ops",
        "init --db jdbc:postgresql://db.example/ops?password=SECRET",
        "add a --db 'host=db.example password=SECRET'",
        "backup postgres://ada:SECRET@db.example/ops",
        "whoami postgres://ada:SECRET@db.example/ops",
        "show postgres://db.example/ops?password=SECRET",
    ] {
        let outcome = queue.run(line);
        assert!(
            outcome.code != Some(0) && !outcome.stderr.contains("SECRET"),
            "{line}: {outcome:?}"
        );
    }
    assert_eq!(queue.sh("ls | grep -v queue.db").stdout, "");
}
