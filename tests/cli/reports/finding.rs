//! Searching and filtering tasks and the log.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has};

#[test]
fn text_is_a_phrase_or_words_in_any_case_and_composition() {
    let queue = Queue::new();
    queue.add("'Paint the cafe\u{301}' --description 'in blue'");
    queue.add("'Blue CAFÉ sign'");
    queue.add("cafe");
    assert_eq!(queue.ids("café"), [1, 2]);
    assert_eq!(queue.ids("blue cafe\u{301}"), [2]);
    assert_eq!(queue.ids("café blue"), [0; 0]);
    assert_eq!(queue.ids("café blue --words"), [1, 2]);
    queue.refused(&format!("list --words {}", "word ".repeat(51)), "invalid");

    let screen = |line| queue.terminal(100, line).exp_eof().unwrap();
    let fallen_back = screen("claimq list sign blue");
    assert!(
        fallen_back.contains("--words") && fallen_back.contains("Blue CAF"),
        "{fallen_back}"
    );
    assert!(!screen("claimq list paint the").contains("--words"));
}

#[test]
fn each_place_is_searched_only_when_it_is_named() {
    let queue = Queue::with_tasks(4, "");
    queue.ok("note 1 Zürich");
    queue.ok(r#"done 2 --result '{"city":"Z\u00fcrich"}'"#);
    queue.ok(&format!(
        "fail {} --reason 'no route\nto Zürich'",
        queue.claim("3")
    ));
    queue.ok("edit 4 --set city=Zürich");
    assert_eq!(queue.ids("zürich --all"), [0; 0]);
    for (place, id) in [("notes", 1), ("results", 2), ("errors", 3), ("payload", 4)] {
        assert_eq!(queue.ids(&format!("zürich --all --in {place}")), [id]);
    }
    assert_eq!(queue.ids("zürich task --words --in notes,payload"), [1, 4]);
    let arguments = json!({"text": "zürich", "in": ["errors", "results"], "all": true});
    assert_eq!(Client::of(&queue).call("list-tasks", arguments)["total"], 2);
}

#[test]
fn the_filters_on_people_prerequisites_and_times_select_what_they_say() {
    let queue = Queue::new();
    let ada = queue.member("ada");
    queue.add("first --due 2030-01-04");
    queue.add("second --blocked-by 1 --assign ada --due 2030-01-05");
    queue.add("third --assign ada --no-review");
    ada.ok("done 3");
    for (filters, ids) in [
        ("--unassigned", &[1][..]),
        ("--blocked", &[2]),
        ("--due-before 2030-01-05", &[1]),
        ("--completed-by ADA", &[3]),
        ("--completed-by me", &[]),
        ("--finished-after monday", &[3]),
        ("--finished-after 1h", &[3]),
        ("--finished-after +1h", &[]),
        ("--parent 1", &[]),
    ] {
        assert_eq!(queue.ids(filters), ids, "{filters}");
    }
    queue.refused("list --parent 9", "not_found");
    ada.refused("list --parent 1", "not_found");
}

#[test]
fn one_command_says_what_the_agents_did_since_monday() {
    let queue = Queue::with_tasks(3, "");
    for name in ["writer", "editor"] {
        let agent = queue.member(name);
        agent.ok(&format!("done {}", agent.claim("")));
    }
    queue.sql("UPDATE log SET at = 0 WHERE event = 'claimed'");
    let entries = queue.log("--after monday --by Writer,editor");
    assert_eq!(entries.len(), 2);
    assert_has(
        &entries[1],
        json!({"actor": "editor", "event": "completed", "title": "task 2"}),
    );
    assert!(
        queue
            .ok("log --by writer --after 1h")
            .ends_with("completed by writer → resolved [task 1]")
    );
    queue.refused("log --by nobody-at-all", "invalid");
}

#[test]
fn ready_tasks_that_a_member_cannot_see_are_counted_and_cannot_be_searched() {
    let queue = Queue::with_tasks(3, "--lane docs");
    let agent = queue.member("agent");
    queue.add("mine --assign agent");
    queue.add("theirs --assign me");
    queue.add("waits --blocked-by 1");
    assert_eq!(agent.ok("list --ready --count"), "4");
    assert_eq!(agent.ok("list --ready --lane docs --count"), "3");
    assert_eq!(agent.ok("list task --ready --count"), "0");
    assert!(
        agent
            .run("list --ready")
            .stderr
            .contains("3 tasks that you cannot see")
    );

    let mut client = Client::of(&agent);
    assert_has(
        &client.call("list-tasks", json!({"ready": true})),
        json!({"total": 1, "hidden": 3}),
    );
    assert_eq!(std::iter::from_fn(|| client.claim(json!({}))).count(), 4);
}

#[test]
fn a_members_pages_merge_all_that_they_wrote_hold_were_given_and_completed() {
    let queue = Queue::with_tasks(3, "");
    let ada = queue.member("ada");
    ada.ok(&format!("done {}", ada.claim("1")));
    ada.claim("2");
    queue.add("given --assign ada --priority high");
    ada.add("own --priority low");
    ada.add("own --assign me --priority urgent");
    let (mut client, mut ids) = (Client::of(&ada), Vec::new());
    for offset in [0, 2, 4] {
        let page = client.call(
            "list-tasks",
            json!({"all": true, "limit": 2, "offset": offset}),
        );
        assert_eq!(page["total"], 5);
        ids.extend(
            page["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .map(|task| task["id"].clone()),
        );
    }
    assert_eq!(Value::from(ids), json!([6, 4, 1, 2, 5]));
}

#[test]
fn a_list_has_the_chosen_columns_in_their_order() {
    let queue = Queue::new();
    queue.add("=first --tag a --tag b --description 'two\nlines'");
    queue.add("second --blocked-by 1");
    assert_eq!(
        queue.ok("list --columns title,lane,why,ID"),
        "TITLE   LANE  WHY           ID\n=first                       1\nsecond        waits for #1   2"
    );
    let fields = queue.ok("list --columns id,priority --columns description");
    assert_eq!(fields.lines().count(), 3, "{fields}");
    assert!(fields.starts_with("ID  PRIORITY  DESCRIPTION\n 1  normal    two"));
    assert_eq!(
        queue.ok("list --format csv --columns title,tags,blocked-by,why"),
        "title,tags,blocked_by,why\n'=first,\"a, b\",,\nsecond,,1,waits for 1 task"
    );
    let unknown = queue.run("list --columns id,titel");
    assert_eq!(unknown.code, Some(2));
    assert!(unknown.stderr.contains("exit_code"), "{}", unknown.stderr);
    queue.refused("list --columns id", "invalid");
}
