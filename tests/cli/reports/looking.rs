//! `list`, `show`, `status` and `log`.

use serde_json::json;

use crate::support::{Queue, assert_has, wait_until};

#[test]
fn each_filter_narrows_the_list() {
    let queue = Queue::new();
    queue.member("other");
    for task in [
        "Éclair --lane a --type t --source crm",
        "100% --description 'about éCLAIRS' --assign me --due 2001-01-01",
        "third --assign other -p high --due 2101-01-01",
        "parked --status deferred",
        "sketch --stage draft",
        "finished",
    ] {
        queue.add(task);
    }
    queue.ok("done 6");
    for (filters, ids) in [
        ("", &[3, 1, 2][..]),
        ("éclair", &[1, 2]),
        ("%", &[2]),
        ("--all --sort newest --limit 3", &[6, 5, 4]),
        ("--status open --status Deferred --sort id", &[1, 2, 3, 4]),
        ("--stage draft", &[5]),
        ("--lane A --type t --source crm", &[1]),
        ("--priority high", &[3]),
        ("--assigned other", &[3]),
        ("--author other", &[]),
        ("--mine", &[2]),
        ("--ready", &[1, 2]),
        ("--overdue", &[2]),
        ("--sort due", &[2, 3, 1]),
        (
            "--status claimed --status failed --assigned me --overdue",
            &[],
        ),
    ] {
        assert_eq!(queue.ids(filters), ids, "{filters}");
    }
    assert_eq!(queue.ok("list --all --count"), "6");
}

#[test]
fn a_table_in_a_pipe_has_every_row_and_no_empty_column() {
    let table = Queue::with_tasks(1200, "--lane a").ok("list");
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(
        (lines.len(), lines[0]),
        (1201, "  ID  STATUS  LANE  AGE  TITLE")
    );
    assert!(lines[1].starts_with("   1  new     a   ") && lines[1200].ends_with("  task 1200"));
}

#[test]
fn no_cell_of_csv_can_run_as_a_formula() {
    let queue = Queue::new();
    for title in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "plain, \"quoted\""] {
        queue.ok(&format!("add --lane '=a' -- '{title}'"));
    }
    let sheet = queue.ok("list --format csv");
    let rows: Vec<_> = csv::Reader::from_reader(sheet.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    let titles: Vec<_> = rows.iter().map(|row| &row[1]).collect();
    assert_eq!(
        titles,
        [
            "'=1+1",
            "'+1",
            "'-1",
            "'@SUM(A1)",
            "' =1",
            "plain, \"quoted\""
        ]
    );
    assert_eq!(&rows[0][5], "'=a");
}

#[test]
fn no_text_output_carries_a_control_character() {
    let queue = Queue::new();
    let evil = "a\u{1b}]0;x\u{7}\u{9b}2J\u{202e}b";
    queue.add(&format!(
        "'{evil}' --description '{evil}&#27;' --set 'k={evil}' --source '{evil}' --key '{evil}' --max-retries 0"
    ));
    queue.ok(&format!("fail {} --reason '{evil}'", queue.claim("")));
    for line in [
        "list",
        "show 1",
        "show 1 --tree",
        "show 1 --html",
        "log",
        "inbox",
        "status",
        "list --json",
        "list --format csv",
    ] {
        let text = queue.ok(line);
        assert!(
            text.contains("2J") && !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']),
            "{line}: {text:?}"
        );
    }
    assert!(
        !queue
            .run(&format!("add x --priority '{evil}'"))
            .stderr
            .contains('\u{1b}')
    );
    assert_eq!(
        queue.ok("show 1 --field payload.k"),
        evil,
        "a script gets the value as it is"
    );
}

#[test]
fn html_comes_in_as_markdown_and_goes_out_with_no_script() {
    let queue = Queue::new();
    let html =
        "<p onclick=\"x()\">Hi <b>you</b><script>x()</script> <a href=\"javascript:x\">go</a></p>";
    queue.add(&format!(
        "x --description-format html --description '{html}'"
    ));
    assert_eq!(
        queue.ok("show 1 --field description"),
        "Hi **you** [go](javascript:x)"
    );
    assert_eq!(
        queue.ok("show 1 --html"),
        "<p>Hi <strong>you</strong> <a href=\"\">go</a></p>"
    );
}

#[test]
fn the_dashboard_counts_the_whole_queue_and_names_what_needs_the_caller() {
    let queue = Queue::with_tasks(4, "--lane a");
    queue.ok("done 1");
    queue.ok("edit 2 --status failed");
    queue.ok("trash 3");
    let status = queue.json("status");
    assert_has(
        &status["counts"],
        json!({"new": 1, "resolved": 1, "failed": 1, "review": 0}),
    );
    assert_has(&status["needs_you"], json!({"failed": 1, "assigned": 0}));
    assert_eq!(
        status["lanes"][0]["oldest_ready_at"],
        queue.task(4)["created_at"]
    );
    assert_eq!(
        status["lanes"][0]["completions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|hour| **hour == 1)
            .count(),
        1
    );
    assert!(queue.ok("").contains("1 failed  #2  task 2"));
    let member = queue.member("member").json("status");
    assert_eq!(
        (&member["counts"], &member["needs_you"]["failed"]),
        (&status["counts"], &json!(0))
    );
}

#[test]
fn a_followed_log_resumes_with_no_gap() {
    let queue = Queue::with_tasks(2500, "");
    let follower = queue.spawn("log --since 10 --follow --json");
    queue.ok("note 1 live");
    wait_until("the note arrives", || {
        follower.stdout_so_far().ends_with(
            "\"live\",\"from_status\":\"new\",\"to_status\":\"new\",\"title\":\"task 1\"}\n",
        )
    });
    let id = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["id"]
            .as_i64()
            .unwrap()
    };
    assert!(follower.stdout_so_far().lines().map(id).eq(11..=2501));
    assert_has(
        &queue.log("--event note")[0],
        json!({"task": 1, "via": "cli"}),
    );
}

#[test]
fn a_task_is_the_same_among_many_as_alone_even_past_the_room_for_their_texts() {
    let queue = Queue::new();
    queue.write("long", "x".repeat(400_000));
    queue.add("first --mutex one --lane paused");
    for priority in ["low", "urgent", "normal", "high"] {
        queue.add(&format!(
            "long --priority {priority} --description-file long --set rank={priority} --blocked-by 1"
        ));
    }
    queue.add("behind --mutex one --lane paused --set a=1");
    queue.claim("1");
    queue.ok("lane pause paused");
    let listed = queue.json("list");
    assert_eq!(listed.as_array().unwrap().len(), 6);
    for task in listed.as_array().unwrap() {
        let alone = queue.task(task["id"].as_i64().unwrap());
        for (field, value) in task.as_object().unwrap() {
            assert!(alone[field] == *value, "{field} of task {}", task["id"]);
        }
    }
}
