//! `import` of plain rows. `trackers` has other programs' exports, `--map` and `--update`.

mod trackers;
mod undoing;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Queue, assert_has, assert_says};

const CLEAN: &str =
    "title,lane,due_at,source_id,Room\nCafé,a,2127-07-25,007,0012\n\"Two, \"\"quoted\"\"\",,,,\n";

/// The tasks that `content` gives, without what differs from run to run.
fn tasks_of(flags: &str, content: impl Into<Vec<u8>>) -> Value {
    let queue = Queue::new();
    queue.feed(&format!("import {flags}"), content).success();
    let mut tasks = queue.json("list --all --sort id");
    for task in tasks.as_array_mut().unwrap() {
        task.as_object_mut()
            .unwrap()
            .retain(|field, _| !matches!(field.as_str(), "created_at" | "updated_at"));
    }
    tasks
}

#[test]
fn a_spreadsheet_gives_the_same_tasks_however_it_was_saved() {
    let clean = tasks_of("--format csv", CLEAN);
    assert_has(
        &clean[0],
        json!({"title": "Café", "source_id": "007", "payload": {"Room": "0012"}, "due_at": "2127-07-25T23:59:59.999Z"}),
    );
    assert_has(
        &clean[1],
        json!({"title": "Two, \"quoted\"", "lane": null, "payload": null}),
    );
    let separated = |separator| {
        CLEAN
            .replace(',', separator)
            .replace(&format!("Two{separator}"), "Two,")
    };
    let utf16 = format!("\u{feff}{}", separated("\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants: [Vec<u8>; 12] = [
        separated(";").into(),
        utf16,
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.trim_end().into(),
        format!("```csv\n{CLEAN}```\n").into(),
        CLEAN
            .replace(
                "title,lane,due_at,source_id",
                " TITLE ,Queue,Due Date,Source-ID",
            )
            .into(),
        CLEAN.replace('\n', "\n\n,,,,\n").into(),
        format!("sep=;\nWork for July, by room;;;;\n\n{}", separated(";")).into(),
        CLEAN.replace('\n', ",,\n").into(),
        CLEAN.replace("2127-07-25", "25.07.2127").into(),
        CLEAN.replace("2127-07-25", "\"July 25, 2127\"").into(),
    ];
    for variant in variants {
        assert_eq!(
            tasks_of("--format csv", variant.clone()),
            clean,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
    assert_eq!(
        tasks_of(
            "--format csv --encoding cp1252",
            encoding_rs::WINDOWS_1252.encode(CLEAN).0
        ),
        clean
    );
}

#[test]
fn json_is_read_as_lines_as_an_array_and_as_jq_prints_it() {
    let lines = tasks_of(
        "",
        "{\"title\":\"a\",\"task_type\":\"t\",\"n\":1.50}\n\n{\"title\":\"b\",\"lane\":null}",
    );
    assert_eq!(
        (&lines[0]["type"], lines[0]["payload"].to_string()),
        (&json!("t"), "{\"n\":1.50}".to_owned())
    );
    let pretty = "{\n \"title\": \"a\", \"type\": \"t\", \"n\": 1.50\n}\n,\n{\"title\": \"b\"}";
    assert_eq!(
        tasks_of("--format json", format!("[\n{pretty}\n]\n")),
        lines
    );
    assert_eq!(
        tasks_of("--format json", pretty.replace("\n,\n", "\n")),
        lines
    );
    assert_eq!(tasks_of("--format json", "[]"), json!([]));
}

#[test]
fn a_bad_row_changes_nothing_and_the_error_names_the_line_and_the_field() {
    let queue = Queue::with_tasks(1, "");
    let before = queue.contents();
    for (format, content, code, words) in [
        (
            "csv",
            &b"title,priority\na,low\n\nb,soon"[..],
            "invalid",
            &["line 4", "priority", "soon"][..],
        ),
        (
            "csv",
            b"title,description,due_at\na,\"two\nlines\",\nb,,03/04/2027\n",
            "invalid",
            &["line 4", "due_at", "ambiguous"],
        ),
        (
            "csv",
            b"title,assigned_to\na,\nb,no-such-person\n",
            "invalid",
            &["line 3", "assigned_to", "no-such-person"],
        ),
        (
            "csv",
            b"title,lane\na,b\n,c\n",
            "invalid",
            &["line 3", "title"],
        ),
        (
            "csv",
            b"title,lane\na,b,c\n",
            "invalid",
            &["line 2", "cells"],
        ),
        (
            "csv",
            b"title,description\na,\"open\nb,c\n",
            "invalid",
            &["line 2", "quote"],
        ),
        (
            "csv",
            b"title,lane,queue\na,b,c\n",
            "invalid",
            &["line 2", "lane", "queue"],
        ),
        ("csv", b"name,lane\na,b\n", "invalid", &["title"]),
        (
            "csv",
            b"title\na\ncaf\xe9\n",
            "invalid",
            &["line 3", "--encoding"],
        ),
        (
            "csv",
            b"title,max_retries\na,2.00E+00\nTotal,2\n",
            "invalid",
            &["line 3", "total"],
        ),
        (
            "csv",
            b"title,max_retries\na,2.5\n",
            "invalid",
            &["line 2", "max_retries"],
        ),
        (
            "jsonl",
            b"[{\"title\":\"a\"}]",
            "invalid",
            &["line 1", "--format json"],
        ),
        (
            "csv",
            b"ID,Title,Blocked By\n1,a,\n2,b,1\n",
            "invalid",
            &["line 3", "blocked_by", "`key`"],
        ),
        ("lines", b"a\0b\0", "invalid", &["line 1", "NUL", "give -0"]),
        (
            "jsonl",
            b"{\"title\":\"a\"}\n{\"title\":",
            "invalid",
            &["line 2", "JSON"],
        ),
        (
            "json",
            b"[{\"title\":\"a\"},\n{\"title\":[]}]",
            "invalid",
            &["line 2", "title"],
        ),
        ("json", b"[{\"title\":\"a\"}", "invalid", &["bracket"]),
        (
            "jsonl",
            b"{\"title\":\"a\",\"status\":\"failed\"}",
            "invalid",
            &["line 1", "status"],
        ),
        (
            "jsonl",
            b"{\"title\":\"a\"}\n{\"title\":\"b\",\"blocked_by\":[2]}",
            "invalid",
            &["line 2", "blocked_by"],
        ),
        (
            "csv",
            b"title,key,blocked_by\na,x,y\nb,y,x\n",
            "conflict",
            &["line 2", "blocked_by", "'x' -> 'y' -> 'x'"],
        ),
        (
            "jsonl",
            before.lines().next().unwrap().as_bytes(),
            "invalid",
            &["--restore"],
        ),
    ] {
        assert_says(
            &queue
                .feed(&format!("import --json --format {format}"), content)
                .refused(code),
            words,
        );
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_plan_links_its_tasks_by_key_in_any_order_and_can_be_run_again() {
    let queue = Queue::new();
    queue.add("earlier --key old");
    queue.write("plan.jsonl", "{\"title\":\"ship\",\"key\":\"s\",\"blocked_by\":[\"b\",1]}\n{\"title\":\"build\",\"key\":\"b\",\"blocked_by\":\"old\"}");
    assert_eq!(
        queue.json("import plan.jsonl --lane release"),
        json!({"created": 2, "skipped": 0, "created_ids": ["2-3"]})
    );
    assert_has(
        &queue.task(2),
        json!({"blocked_by": [1, 3], "lane": "release"}),
    );
    assert_eq!(
        queue.json("import plan.jsonl"),
        json!({"created": 0, "skipped": 2, "created_ids": []})
    );
    queue.ok("check");
}

#[test]
fn a_deduplicated_list_of_files_can_be_rerun_and_a_dry_run_changes_nothing() {
    let queue = Queue::missing();
    let import = |flags: &str, files: &str| {
        queue
            .feed(
                &format!("import --format lines --dedupe --json {flags}"),
                files,
            )
            .success()
    };
    assert_eq!(
        import("--dry-run", "a\nb\na\n"),
        r#"{"created":2,"skipped":1,"created_ids":[]}"#
    );
    queue
        .feed(
            "import --json",
            r#"{"title":"a","assigned_to":"no-such-person"}"#,
        )
        .refused("invalid");
    assert!(!queue.db().exists());
    import("--lane video", "./a b.mov \n./c.mov\n");
    queue.ok("done 1");
    assert_eq!(
        import("--lane video --dry-run", "./d.mov\n"),
        r#"{"created":1,"skipped":0,"created_ids":[]}"#
    );
    assert_eq!(
        import("--lane video", "./a b.mov \n./c.mov\n./d.mov\n"),
        r#"{"created":1,"skipped":2,"created_ids":["3"]}"#
    );
    assert_eq!(
        import("--lane audio", "./c.mov\n"),
        r#"{"created":1,"skipped":0,"created_ids":["4"]}"#
    );
    assert_has(
        &queue.task(1),
        json!({"title": "./a b.mov ", "key": "dedupe:2228bd5f101cd758b2fbef91a0a6c71c"}),
    );
}

#[test]
fn stderr_names_the_fields_that_go_into_the_payload_and_the_rows_that_are_left_out() {
    let queue = Queue::new();
    assert_eq!(
        queue
            .feed("import --format csv", "a\nb\nTitle\ntitle\n")
            .stderr,
        "Left out 2 rows above the header\n\
         The new id is 1. If this was a mistake, give it to `claimq trash` and then to `claimq purge`\n"
    );
    assert_eq!(queue.ids("title"), [1]);
    assert_eq!(
        Queue::new().feed("import --format csv", CLEAN).stderr,
        "These fields go into the payload: 'Room'\n\
         The new ids are 1-2. If this was a mistake, give them to `claimq trash` and then to `claimq purge`\n"
    );
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_csv_is_imported_or_refused_with_a_line(text in "(title|lane|due_at)?([,;\t\"\r\n \u{feff}é0]|title|key|blocked_by){0,30}") {
        let outcome = Queue::missing().feed("import --format csv --dry-run", text);
        prop_assert!(outcome.code == Some(0) || (matches!(outcome.code, Some(2 | 5)) && outcome.stderr.contains("line ")), "{:?}", outcome);
    }
}
