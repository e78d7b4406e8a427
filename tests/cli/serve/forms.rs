//! The page's forms, as a browser with no script sends them.

use serde_json::json;

use super::client::{Caller, Reply, Server};
use crate::support::{Queue, assert_has};

/// Sends the edit form that `page` has, with `changes`. The task has only a title and a description.
fn save(caller: &Caller, page: &Reply, changes: &[(&str, &str)]) -> Reply {
    let names = page
        .body
        .split("name=\"")
        .filter_map(|rest| rest.split('"').next());
    let originals = Vec::from_iter(
        names
            .filter(|name| name.starts_with("was_"))
            .map(|name| (name, page.field(name))),
    );
    let mut fields = changes.to_vec();
    fields.extend(
        originals
            .iter()
            .map(|(name, value)| (*name, value.as_str())),
    );
    fields.extend([
        ("title", "first"),
        ("description", "\r\na\r\nb"),
        ("priority", "normal"),
    ]);
    caller.submit("/tasks/1/edit", &fields)
}

#[test]
fn each_button_does_what_its_command_does() {
    let queue = Queue::new();
    let (ann, agent) = (queue.member("ann"), queue.member("agent"));
    ann.add("a task");
    let server = Server::of(&queue);
    let page = server.signed_in("ann");
    let press = |verb: &str, fields: &[(&str, &str)], status: &str| {
        let path = format!("/tasks/1/{verb}");
        let drawn = page.get("/tasks/1");
        assert!(drawn.body.contains(&path), "{verb} is not offered");
        let reply = page.submit(&path, &[fields, &[("seen", &drawn.field("seen"))]].concat());
        assert_eq!(reply.status, 303, "{verb}");
        assert_eq!(queue.status(1), status, "{verb}");
    };
    press("assign", &[("to", "Agent")], "new");
    agent.ok(&format!(
        "fail {} --needs-human --reason which?",
        agent.claim("")
    ));
    assert_eq!(page.submit("/tasks/1/answer", &[("text", " ")]).status, 400);
    press("answer", &[("text", "this\r\none")], "new");
    agent.ok("done 1");
    assert_eq!(page.submit("/tasks/1/send_back", &[]).status, 400);
    press("send_back", &[("text", "again")], "new");
    agent.ok(&format!("fail {} --permanent --reason no", agent.claim("")));
    press("retry", &[], "new");
    press("cancel", &[], "cancelled");
    press("reopen", &[], "new");
    agent.ok("done 1");
    press("accept", &[], "resolved");
    press("note", &[("text", "thanks")], "resolved");
    let answer = &queue.log("1 --event answered")[0];
    assert_has(
        answer,
        json!({"actor": "ann", "via": "web", "note": "this\none"}),
    );

    let late = page.submit("/tasks/1/send_back", &[("text", "a long thought")]);
    assert!(late.status == 409 && late.body.contains(">a long thought</textarea>"));
}

#[test]
fn a_verdict_reaches_only_what_its_giver_has_read() {
    let queue = Queue::new();
    let agent = queue.member("agent");
    queue.add("a task --assign agent");
    let server = Server::of(&queue);
    let page = server.signed_in("me");
    let ask = |text| {
        agent.ok(&format!(
            "fail {} --needs-human --reason {text}",
            agent.claim("")
        ))
    };
    let press = |verb: &str, seen: &str| {
        page.submit(
            &format!("/tasks/1/{verb}"),
            &[("text", "yes"), ("seen", seen)],
        )
    };
    ask("'delete the old logs?'");
    let seen = page.get("/").field("seen");
    queue.ok("answer 1 no");
    ask("'delete the database?'");
    let refused = press("answer", &seen);
    assert!(refused.status == 409 && refused.body.contains("delete the database?"));
    assert_eq!(press("answer", &refused.field("seen")).status, 303);

    agent.ok("done 1");
    let seen = page.get("/").field("seen");
    queue.ok("review return 1 --note again");
    agent.ok("done 1");
    assert_eq!(
        (press("accept", &seen).status, queue.status(1).as_str()),
        (409, "review")
    );
}

#[test]
fn a_tag_with_a_comma_survives_an_edit_of_the_tags() {
    let queue = Queue::new();
    queue
        .feed(
            "import --format jsonl -",
            r#"{"title":"first","description":"\na\nb","tags":["a,b","c"]}"#,
        )
        .success();
    let server = Server::of(&queue);
    let editor = server.signed_in("me");
    save(&editor, &editor.get("/tasks/1/edit"), &[("tags", "a,b, d")]);
    assert_eq!(queue.task(1)["tags"], json!(["a,b", "d"]));
}

#[test]
fn a_new_task_has_its_fields_and_its_readers_time_zone() {
    let queue = Queue::with_tasks(2, "");
    let server = Server::of(&queue);
    let page = server.signed_in("me");
    let mut fields = vec![
        ("title", "Ünïcode & more"),
        ("zone", "Asia/Tokyo"),
        ("due_at", "2030-01-05T09:00"),
        ("lane", " Docs "),
        ("tags", "a, b c,"),
        ("assigned_to", "me"),
        ("parent", "#1"),
        ("blocked_by", "2"),
        ("payload", "{\"a\": "),
    ];
    let refused = page.submit("/tasks/new", &fields);
    assert_eq!(refused.status, 400);
    for kept in [
        "Payload: ",
        "value=\"Ünïcode &amp; more\"",
        "2030-01-05T09:00",
        "{&quot;a&quot;: </textarea>",
    ] {
        assert!(refused.body.contains(kept), "{kept}");
    }
    fields.pop();
    assert_eq!(
        page.submit("/tasks/new", &fields).header("location"),
        "/tasks/3"
    );
    let expected = json!({
        "title": "Ünïcode & more", "due_at": "2030-01-05T00:00:00.000Z", "lane": "docs", "tags": ["a", "b c"],
        "parent": 1, "blocked_by": [2], "payload": null, "description": null,
    });
    assert_has(&queue.task(3), expected);
}

#[test]
fn an_edit_keeps_what_others_changed_meanwhile() {
    let queue = Queue::new();
    queue.add("first --description '\na\nb'");
    let server = Server::of(&queue);
    let editor = server.signed_in("me");
    let form = editor.get("/tasks/1/edit");
    assert_eq!(save(&editor, &form, &[]).status, 303);
    assert_eq!(queue.events(1), ["created"]);

    queue.ok("edit 1 --title theirs --priority high");
    assert_eq!(save(&editor, &form, &[("lane", "docs")]).status, 303);
    assert_has(
        &queue.task(1),
        json!({"title": "theirs", "priority": "high", "lane": "docs"}),
    );

    let refused = save(&editor, &form, &[("title", "mine"), ("tags", "a")]);
    assert_eq!(refused.status, 409);
    assert!(refused.body.contains("value=\"mine\"") && refused.body.contains(">theirs</p>"));
    assert_has(&queue.task(1), json!({"title": "theirs", "tags": []}));
    let again = [
        ("title", "mine"),
        ("tags", "a"),
        ("priority", "high"),
        ("lane", "docs"),
    ];
    assert_eq!(save(&editor, &refused, &again).status, 303);
    assert_has(
        &queue.task(1),
        json!({"title": "mine", "tags": ["a"], "description": "\na\nb"}),
    );
}

#[test]
fn the_address_has_the_search_and_the_filters() {
    let queue = Queue::with_tasks(60, "--lane bulk");
    queue.add("pay the invoice --lane billing --tag q1 --priority high --assign me");
    queue.ok("done 1-2");
    let server = Server::of(&queue);
    let reader = server.signed_in("me");
    let listed = |query: &str| {
        let page = reader.get(query).body;
        let rows = page.split("id=\"task-").skip(1);
        Vec::from_iter(rows.map(|row| row.split('"').next().unwrap().parse::<i64>().unwrap()))
    };
    assert_eq!(
        [listed("/tasks"), listed("/tasks?offset=50")].concat(),
        queue.ids("")
    );
    for query in [
        "q=Invoice+pay",
        "lane=billing",
        "tag=q1",
        "priority=high",
        "assignee=me",
    ] {
        assert_eq!(listed(&format!("/tasks?{query}")), [61], "{query}");
        assert_eq!(listed(&format!("/board?{query}")), [61], "{query}");
    }
    assert_eq!(listed("/tasks?status=resolved,closed"), [2, 1]);
    let mistyped = reader.get("/tasks?assignee=nobody-at-all");
    assert!(mistyped.status == 400 && mistyped.body.contains("value=\"nobody-at-all\""));
}
