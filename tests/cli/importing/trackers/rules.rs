use serde_json::{Value, json};

use super::{assert_mentions, bead, each, imported, notes};
use crate::support::{Queue, assert_has};

#[test]
fn no_row_gives_a_command_or_changes_one() {
    let queue = Queue::new();
    queue.ok("submit --key job -- echo hello");
    let before = queue.task(1);
    let rows = r#"{"title":"a","key":"job","payload":{"x":1},"command":{"argv":["rm"]},"status":"cancelled"}
        {"title":"b","command":{"argv":["rm"]},"runs_on":"here"}"#;
    let outcome = queue.feed("import --update", rows);
    assert_mentions(&outcome.stderr, &["Left 1 task unchanged"]);
    assert_eq!(queue.task(1), before);
    assert_eq!(queue.task(2)["command"], Value::Null);
    queue
        .feed("import --json --map command=command", rows)
        .refused("invalid");
}

#[test]
fn a_cycle_loses_one_link_and_keeps_its_parents() {
    let lines = [
        bead("epic", json!({}), &[]),
        bead(
            "child",
            json!({}),
            &[("parent-child", "epic"), ("blocks", "epic")],
        ),
        bead("x", json!({}), &[("blocks", "y"), ("blocks", "x")]),
        bead("y", json!({}), &[("blocks", "x")]),
        bead("p", json!({}), &[("parent-child", "q")]),
        bead("q", json!({}), &[("parent-child", "p")]),
    ];
    let (queue, said) = imported("issues.jsonl", &lines.concat(), "");
    assert_mentions(&said, &["Dropped 4 links that would close a cycle"]);
    assert_eq!(
        each(&queue, "blocked_by"),
        json!([[2], [], [4], [], [6], []])
    );
    assert_eq!(
        each(&queue, "parent"),
        json!([null, 1, null, null, null, 5])
    );
    assert_eq!(queue.json("import issues.jsonl --update")["updated"], 0);
}

#[test]
fn links_and_keys_reach_across_batches() {
    let lines: String = (0..1200)
        .map(|number| {
            bead(
                &format!("n{}", number % 1100),
                json!({}),
                &[("blocks", &format!("n{}", number + 600))],
            )
        })
        .collect();
    let (queue, said) = imported("issues.jsonl", &lines, "");
    assert_eq!(queue.ids("--all").len(), 1100);
    assert_eq!(queue.task(500)["blocked_by"], json!([1100]));
    assert_mentions(&said, &["Dropped 600 links"]);
}

#[test]
fn an_update_follows_the_file_but_spares_held_and_finished_tasks() {
    let comments =
        |texts: &[&str]| -> Value { texts.iter().map(|text| json!({"text": text})).collect() };
    let before = [
        bead(
            "a",
            json!({"labels": ["old"], "due_at": "2099-01-01T00:00:00Z", "comments": comments(&["one"])}),
            &[],
        ),
        bead("b", json!({}), &[]),
        bead("held", json!({}), &[]),
        bead("finished", json!({"status": "closed"}), &[]),
        bead("waits", json!({}), &[("blocks", "b")]),
    ];
    let (queue, _) = imported("issues.jsonl", &before.concat(), "");
    queue.claim("3");
    queue.ok("edit 1 --set mine=kept");
    let after = [
        bead(
            "a",
            json!({"title": "A", "labels": ["new"], "comments": comments(&["one", "two"])}),
            &[("blocks", "late")],
        ),
        bead(
            "b",
            json!({"status": "cancelled", "closed_at": "2027-02-01T10:00:00Z"}),
            &[],
        ),
        bead("held", json!({"title": "Held", "status": "closed"}), &[]),
        bead("finished", json!({}), &[]),
        before[4].clone(),
        bead("late", json!({"due_at": "2099-01-01T00:00:00Z"}), &[]),
    ];
    queue.write("issues.jsonl", after.concat());
    assert_eq!(
        queue.json("import issues.jsonl --update"),
        json!({"created": 1, "skipped": 2, "updated": 3, "created_ids": ["6"]})
    );
    assert_has(
        &queue.task(1),
        json!({"title": "A", "tags": ["new"], "due_at": null, "blocked_by": [6]}),
    );
    assert_eq!(queue.task(1)["payload"]["mine"], "kept");
    assert_eq!(notes(&queue, 1), ["one", "two"]);
    assert_eq!(queue.task(2)["finished_at"], "2027-02-01T10:00:00.000Z");
    assert_eq!(queue.task(3)["title"], "held");
    assert_eq!(
        each(&queue, "status"),
        json!(["new", "cancelled", "claimed", "resolved", "new", "new"])
    );
    assert_eq!(queue.json("import issues.jsonl --update")["updated"], 0);
    queue.ok("check");
}

#[test]
fn an_update_reaches_every_task_of_many_batches_and_of_large_ones() {
    let queue = Queue::new();
    let rows = |word: &str, padding: usize| -> String {
        let row = |number: usize| {
            let description = word.repeat(if number < 6 { padding } else { 1 });
            let status = if word == "b" && number.is_multiple_of(2) {
                "closed"
            } else {
                "open"
            };
            let more =
                json!({"description": description, "status": status, "comments": ["a", word]});
            bead(
                &format!("n{number}"),
                more,
                &[("blocks", &format!("n{}", number + 1))],
            )
        };
        (0..600).map(row).collect()
    };
    queue.feed("import --update", rows("a", 900_000)).success();
    for updated in [600, 0] {
        let answer = queue.feed("import --update --json", rows("b", 1)).success();
        assert_eq!(
            serde_json::from_str::<Value>(&answer).unwrap()["updated"],
            updated
        );
    }
    assert_eq!(each(&queue, "description"), json!(vec!["b"; 600]));
    assert_eq!(notes(&queue, 600), ["a", "a", "b"]);
    assert_eq!(queue.ids("--ready").len(), 300);
    queue.ok("check");
}

#[test]
fn a_row_can_name_a_prerequisite_as_the_command_line_does() {
    let queue = Queue::new();
    queue.ok("add a --key first");
    let rows = r#"{"title":"b","blocked_by":["key:first"]}
        {"title":"c","id":7}"#;
    queue.feed("import --blocked-by key:first", rows).success();
    assert_eq!(each(&queue, "blocked_by"), json!([[], [1], [1]]));
    queue
        .feed("import --json --blocked-by 4", rows)
        .refused("not_found");
}

#[test]
fn an_update_needs_the_permissions_of_edit() {
    let queue = Queue::new();
    let member = queue.member("mia");
    member
        .feed("import", r#"{"title":"a","key":"k"}"#)
        .success();
    member
        .feed("import --update", r#"{"title":"b","key":"k"}"#)
        .success();
    member
        .feed(
            "import --update --json",
            r#"{"title":"c","key":"k","status":"resolved"}"#,
        )
        .refused("forbidden");
    assert_has(&queue.task(1), json!({"title": "b", "status": "new"}));
}

#[test]
fn a_known_person_is_assigned_and_hears_only_of_open_work() {
    let queue = Queue::new();
    let member = queue.member("mia");
    let lines = [
        bead("a", json!({"assignee": "Mia Wong"}), &[]),
        bead("b", json!({"assignee": "mia", "status": "closed"}), &[]),
    ];
    queue
        .feed("import --map 'assigned_to:mia wong=mia'", lines.concat())
        .success();
    assert_eq!(each(&queue, "assigned_to"), json!(["mia", "mia"]));
    assert_eq!(member.json("inbox").as_array().unwrap().len(), 1);
}

#[test]
fn any_sheet_can_be_mapped() {
    let rows =
        "Ref,Name,Stage,Labels,Labels,Under,By\n1,a,Shipped,\"x, y\",z,2,03/04/27\n2,b,Open,,,,\n";
    let flags = "--map id=Ref --map title=Name --map status=Stage --map status:Shipped=resolved \
        --map status:open=new --map tags=Labels --map parent=Under --map due=By --date-order dmy";
    let (queue, _) = imported("rows.csv", rows, flags);
    assert_has(
        &queue.task(1),
        json!({
            "title": "a", "status": "resolved", "tags": ["x", "y", "z"], "parent": 2, "key": "1",
            "due_at": "2027-04-03T23:59:59.999Z", "payload": null,
        }),
    );
    let refusal = queue.refused(
        &format!("import rows.csv {flags} --map lane=Team"),
        "invalid",
    );
    assert_mentions(&refusal.to_string(), &["no column 'Team'", "'Under'"]);
    let refusal = queue.refused("import rows.csv --map status:Shipped=gone", "invalid");
    assert_mentions(&refusal.to_string(), &["--map", "unknown status 'gone'"]);
}

#[test]
fn a_cycle_through_a_parent_leaves_nothing_stuck() {
    let lines = [
        bead("epic", json!({}), &[("blocks", "review")]),
        bead("part", json!({}), &[("parent-child", "epic")]),
        bead("review", json!({}), &[("blocks", "part")]),
    ];
    let (queue, said) = imported("issues.jsonl", &lines.concat(), "");
    assert_mentions(
        &said,
        &["For 1 link, the parent waits but its sub-tasks do not"],
    );
    for id in [2, 3, 1] {
        assert_eq!(queue.ids("--ready"), [id]);
        queue.ok(&format!("done {id}"));
    }
}

#[test]
fn a_refusal_lists_every_cause_with_its_flag() {
    let queue = Queue::new();
    let rows = "title,status,due_at\n".to_owned()
        + &"a,,03/04/2027\n".repeat(30)
        + "b,Shipped,\n,,2027-01-01\n";
    let said = queue.feed("import --format csv", rows).stderr;
    assert_mentions(
        &said,
        &[
            "32 faults",
            "--date-order",
            "line 32: status",
            "--map status:Shipped=",
            "line 33",
        ],
    );
    assert_eq!(said.matches("line ").count(), 20);
    let said = queue
        .feed(
            "import --format csv",
            "title,assigned_to,blocked_by\na,no-one,\nb,,nothing\n",
        )
        .stderr;
    assert_mentions(&said, &["line 2: assigned_to", "line 3: blocked_by"]);
}

#[test]
fn a_dry_run_shows_each_column_and_the_counts_by_status() {
    let queue = Queue::new();
    let shown = queue
        .feed(
            "import --format csv --dry-run --map lane=Team",
            "title,Team,Room,done\na,x,1,yes\nb,,,\n",
        )
        .success();
    let words: Vec<&str> = shown.split_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "COLUMN READ AS title title Team lane Room payload done done, payload \
         The file has 2 tasks: 1 new, 1 resolved 2 tasks would be created, and 0 skipped"
    );
}

#[test]
fn names_that_end_in_nul_reach_the_payload_exactly() {
    let queue = Queue::new();
    let names = ["a\r\nb ", "a\\r\\nb ", "\u{feff}c", " "];
    for _ in 0..2 {
        queue
            .feed("import -0 --dedupe", names.join("\0") + "\0")
            .success();
    }
    assert_eq!(
        each(&queue, "payload"),
        Value::from_iter(names.map(|name| json!({"path": name})))
    );
    let refusal = queue
        .feed("import -0 --json", &b"fine\0caf\xe9.txt\0"[..])
        .refused("invalid");
    assert_mentions(
        refusal["message"].as_str().unwrap(),
        &["caf\\xe9.txt", "UTF-8"],
    );
    queue.feed("import -0 --json", "a\nb\n").refused("invalid");
}
