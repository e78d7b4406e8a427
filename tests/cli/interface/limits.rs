//! Input at each limit works, and input past it is refused without being read to its end.

use serde_json::json;

use crate::support::{Queue, assert_says};

const MIB: usize = 1 << 20;

#[test]
fn input_at_each_limit_works_and_one_more_is_refused() {
    let queue = Queue::with_tasks(1, "");
    type Input = fn(usize) -> String;
    let letters: Input = |length| "x".repeat(length);
    let cases: [(&str, Input, usize, &str); 12] = [
        ("add @", letters, 4096, "4 KiB"),
        (
            "add x --lane @",
            |length| "é".repeat(length),
            64,
            "64 characters",
        ),
        ("account add @", letters, 64, "64 characters"),
        ("add x --key @", letters, 512, "512 bytes"),
        ("note 1 -", letters, 64 << 10, "64 KiB"),
        ("add x --description-file -", letters, MIB, "1 MiB"),
        (
            "add x --payload-file -",
            |length| format!("\"{}\"", "x".repeat(length - 2)),
            MIB,
            "1 MiB",
        ),
        (
            "add x --payload-file -",
            |depth| "[".repeat(depth) + &"]".repeat(depth),
            100,
            "100 deep",
        ),
        (
            "add x --description-format html --description-file -",
            |depth| "<div>".repeat(depth),
            100,
            "100 deep",
        ),
        (
            "import",
            |length| json!({"title": "x", "description": "\u{1}".repeat(length)}).to_string(),
            MIB,
            "1 MiB",
        ),
        ("wait -", |length| " ".repeat(length), 16 * MIB, "16 MiB"),
        (
            "done 1 --result-file -",
            |length| "\"".repeat(length),
            MIB,
            "1 MiB",
        ),
    ];
    for (line, input, limit, words) in cases {
        let run = |size| {
            queue.feed(
                &format!("--json {}", line.replace('@', &input(size))),
                input(size),
            )
        };
        assert_says(&run(limit + 1).refused("invalid"), &[words]);
        run(limit).success();
    }
    let copy = Queue::missing();
    copy.feed("import --restore", queue.ok("export")).success();
    assert!(copy.contents() == queue.contents());
}

#[test]
fn a_task_can_have_ten_thousand_prerequisites_and_no_more() {
    let queue = Queue::with_tasks(10_001, "");
    let ids = |last| {
        (1..=last)
            .map(|id: i64| id.to_string())
            .collect::<Vec<_>>()
            .join(",")
    };
    assert_says(
        &queue.refused(&format!("add x --blocked-by {}", ids(10_001)), "invalid"),
        &["10000"],
    );
    let id = queue.add(&format!("x --blocked-by {}", ids(10_000)));
    assert_says(
        &queue.refused(&format!("edit {id} --block-on 10001"), "invalid"),
        &["10000"],
    );
    queue.feed("done -", ids(10_000)).success();
    assert_eq!(queue.task(id)["waiting_on"], json!([]));
}

#[test]
fn endless_input_is_refused_under_a_memory_cap() {
    let queue = Queue::with_tasks(1, "");
    let before = queue.contents();
    let endless_line = "yes | tr -d '\\n'";
    for (source, line) in [
        ("yes", "add x --description-file -"),
        ("yes [", "add x --payload-file -"),
        ("yes", "done 1 --result-file -"),
        ("yes", "note 1 -"),
        ("yes 1", "cancel -"),
        ("true", "add x --payload-file /dev/zero"),
        ("true", "import /dev/zero"),
        ("yes ''", "import --format lines"),
        (endless_line, "import --format lines"),
        (endless_line, "import --restore"),
        ("yes", "import --format csv"),
        (
            "{ echo title,lane; yes , | tr -d '\\n'; }",
            "import --format csv",
        ),
        ("{ echo title; printf '\"'; yes; }", "import --format csv"),
        ("{ printf '[{\"a\":'; yes [; }", "import --format json"),
    ] {
        queue
            .sh(&format!(
                "ulimit -v 262144; {source} 2>/dev/null | claimq --json {line}"
            ))
            .refused("invalid");
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn html_that_stands_for_far_more_converts_or_is_refused_under_a_memory_cap() {
    let queue = Queue::new();
    let (long, times) = ("x".repeat(400_000), str::repeat);
    let bold: String = (0..90).map(|number| format!("<b a={number}>")).collect();
    for (html, refusal) in [
        (
            format!(
                "<table><tr><th>{long}</th></tr>{}",
                times("<tr><td>a</td></tr>", 30_000)
            ),
            None,
        ),
        (
            format!("<p><a href=\"{long}\">x{}", times("<p>x", 100_000)),
            Some("tangled"),
        ),
        (
            format!("<p>{bold}{}", times("<p>x", 250_000)),
            Some("elements"),
        ),
        (vec!["<div>"; 58_000].join("<!--</div>-->"), Some("nested")),
        (
            format!(
                "<table><tr>{}{}",
                times("<td>a</td>", 40_000),
                times("<tr><td>a</td></tr>", 30_000)
            ),
            None,
        ),
    ] {
        queue.write("page.html", html);
        let outcome = queue.sh(
            "ulimit -v 262144; claimq --json add x --description-format html --description-file page.html",
        );
        match refusal {
            Some(cause) => assert!(outcome.refused("invalid").to_string().contains(cause)),
            None => _ = outcome.success(),
        }
    }
}
