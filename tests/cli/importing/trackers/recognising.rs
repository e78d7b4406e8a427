//! What a file is taken for, by name and through a pipe.

use serde_json::{Value, json};

use super::{bead, each, imported};
use crate::support::{Queue, assert_has, assert_says};

const ISSUES: &str = r#"[{"number":1,"title":"a","state":"CLOSED"}]"#;

#[test]
fn a_file_gives_the_same_tasks_by_name_and_through_a_pipe() {
    let beads = bead("a", json!({}), &[]) + &bead("b", json!({}), &[("blocks", "a")]);
    for (name, content) in [
        ("issues.json", ISSUES),
        ("issues.jsonl", &beads),
        ("linear.csv", "ID,Team,Title,Cycle Number\nW-1,Web,a,\n"),
        ("todo.txt", "Call the bank +home @phone\nPay\n"),
        ("plan.md", "Fields: id, title, body\n- [ ] a\n  - [x] b\n"),
        ("rows.csv", "Work for July\nTitle;Lane\na;x\n"),
        ("rows.csv", "title,description\na,\"Steps:\n- [ ] one\"\n"),
        ("titles.csv", "title\na, b\n"),
        ("rows.json", "[\n  {\"title\": \"a\"}\n]\n"),
    ] {
        let (named, piped) = (imported(name, content, "").0, Queue::new());
        piped.feed("import", content).success();
        for field in "title description status lane key parent blocked_by payload".split(' ') {
            assert_eq!(
                each(&piped, field),
                each(&named, field),
                "{field} of {content}"
            );
        }
    }
    let queue = Queue::new();
    queue
        .feed("import --map title=Name", "Name,Room\na,1\n")
        .success();
    assert_eq!(each(&queue, "title"), json!(["a"]));
    let refusal = queue
        .feed("import --json", "a\ntitle\nb\n")
        .refused("invalid");
    assert_says(&refusal, &["--format lines"]);
}

#[test]
fn only_from_plain_reads_an_export_as_plain_rows() {
    for (flags, status) in [
        ("--format json", "resolved"),
        ("--from github --dedupe", "resolved"),
        ("--from plain", "new"),
        ("--from plain --dedupe", "new"),
    ] {
        let (queue, _) = imported("issues.json", ISSUES, flags);
        assert_eq!(queue.task(1)["status"], status, "{flags}");
    }
    let queue = Queue::new();
    let refusal = queue
        .feed("import --dedupe --json", ISSUES)
        .refused("invalid");
    assert_says(&refusal, &["--from plain", "--from github"]);
    assert_eq!(each(&queue, "title"), json!([]));
}

#[test]
fn a_list_of_commands_is_no_todo_txt() {
    let (queue, _) = imported("list.txt", "chmod +x run.sh\n", "");
    assert_has(&queue.task(1), json!({"lane": null, "key": null}));
}

#[test]
fn format_lines_is_never_overridden() {
    for lines in [
        "x 2027-01-04 c",
        "- [x] c",
        ISSUES,
        "Summary,Issue key\na,A-1",
    ] {
        let (queue, _) = imported("todo.txt", lines, "--format lines --update");
        assert_eq!(each(&queue, "title"), Value::from_iter(lines.lines()));
        queue.refused("import todo.txt --format lines --from jira", "invalid");
    }
}

#[test]
fn plain_rows_that_share_names_with_a_tracker_keep_their_meaning() {
    for (name, rows) in [
        ("a.csv", "title,Summary,Issue key,post_title\na,b,c,d\n"),
        (
            "a.jsonl",
            r#"{"title":"a","uuid":"b","description":"c","entry":"d"}"#,
        ),
    ] {
        let (queue, _) = imported(name, rows, "");
        assert_has(&queue.task(1), json!({"title": "a", "key": null}));
    }
    let rows = r#"[{"number":1,"title":"a","key":"k"},{"number":2,"title":"b","blocked_by":"k"}]"#;
    assert_eq!(
        imported("a.json", rows, "").0.task(2)["blocked_by"],
        json!([1])
    );
}
