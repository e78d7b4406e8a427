//! The tools follow the command line's rules, and forgive a model's usual slips.

use serde_json::{Value, json};

use super::client::{Client, with};
use crate::support::{Queue, assert_has};

fn names(tools: &[Value], wanted: impl Fn(&Value) -> bool) -> Vec<&str> {
    tools
        .iter()
        .filter(|tool| wanted(tool))
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

#[test]
fn the_instructions_teach_the_loop_and_the_tools_carry_hints() {
    let queue = Queue::new();
    let mut client = Client::start(queue.command("mcp"));
    let instructions = client.initialize()["instructions"].to_string();
    for step in [
        "claim-next-task",
        "add-note",
        "renew-claim",
        "complete-task",
        "fail-task",
        "reassign-task",
    ] {
        assert!(instructions.contains(step), "{step}");
    }
    let tools = client.tools();
    let hinted = |hint: &str| names(&tools, |tool| tool["annotations"][hint] == true);
    assert_eq!(
        hinted("readOnlyHint"),
        [
            "prime",
            "get-task",
            "get-task-output",
            "list-tasks",
            "report"
        ]
    );
    assert_eq!(hinted("idempotentHint"), ["complete-task"]);
    let manual = include_str!("../../../docs/reference/agents.md");
    let is_missing =
        |tool: &Value| !manual.contains(&format!("| `{}` |", tool["name"].as_str().unwrap()));
    assert_eq!(names(&tools, is_missing), [""; 0]);
}

#[test]
fn every_argument_and_every_item_has_a_type_and_only_what_is_needed_is_required() {
    let tools = Client::of(&Queue::new()).tools();
    for tool in &tools {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["type"], "object");
        for (name, field) in schema["properties"].as_object().unwrap() {
            let place = format!("{} {name}", tool["name"]);
            assert!(
                field["type"].is_string() || field["type"].is_array(),
                "{place}"
            );
            if field["type"].to_string().contains("array") {
                assert!(!field["items"]["type"].is_null(), "{place}");
            }
        }
        // The manual's table has what each tool needs.
        let row = format!("| `{}` |", tool["name"].as_str().unwrap());
        let manual = include_str!("../../../docs/reference/agents.md");
        let row = manual.lines().find(|line| line.starts_with(&row)).unwrap();
        let needs = row.split('|').nth(3).unwrap().split('`').skip(1).step_by(2);
        let required = schema.get("required").cloned().unwrap_or(json!([]));
        assert_eq!(required, needs.collect::<Value>(), "{row}");
    }
}

/// An argument that a tool offered but never read would be accepted whatever its value.
#[test]
fn every_argument_that_a_tool_offers_is_checked_and_named_in_the_error() {
    let queue = Queue::with_tasks(1, "");
    let (mut client, before) = (Client::of(&queue), queue.contents());
    let valid = json!({"id": 1, "token": "t", "title": "t", "note": "n", "reason": "r", "verdict": "accept"});
    let too_deep = (0..101).fold(json!(1), |inner, _| json!([inner]));
    for tool in client.tools() {
        let required = tool["inputSchema"]["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let required: Value = required.map(|name| (name, valid[name].clone())).collect();
        for name in tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
        {
            let error = client.refused(
                tool["name"].as_str().unwrap(),
                with(&required, json!({name: too_deep})),
                "invalid",
            );
            assert!(
                error["message"]
                    .as_str()
                    .unwrap()
                    .starts_with(&format!("{name}: ")),
                "{error}"
            );
        }
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn an_unknown_missing_or_wrong_argument_is_a_tool_error_with_a_hint() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    let unknown = client.refused(
        "create-task",
        json!({"title": "t", "priorty": "high"}),
        "invalid",
    );
    assert_eq!(unknown["message"], "create-task has no argument 'priorty'");
    assert!(
        unknown["hint"]
            .as_str()
            .unwrap()
            .starts_with("did you mean priority?")
    );
    assert_eq!(
        client.refused("get-task", json!({}), "invalid")["message"],
        "id is missing"
    );
    assert!(
        client.refused("create-task", json!({}), "invalid")["message"]
            .as_str()
            .unwrap()
            .contains("title")
    );
    let wrong = client.refused(
        "create-task",
        json!({"title": "t", "priority": "soon"}),
        "invalid",
    );
    assert_eq!(
        wrong["hint"],
        queue.refused("add t --priority soon", "invalid")["hint"]
    );
    assert_eq!(
        client.refused("get-task", json!({"id": 9}), "not_found")["message"],
        queue.refused("show 9", "not_found")["message"]
    );
}

#[test]
fn numbers_flags_lists_and_objects_may_come_as_strings() {
    let queue = Queue::with_tasks(7, "");
    let mut client = Client::of(&queue);
    assert_eq!(client.task("get-task", json!({"id": "7"})), queue.task(7));
    let arguments = json!({
        "title": "t", "payload": " {\"a\": [1]}", "blocked_by": "[1, \"2\"]", "max_retries": "5",
        "requires_review": "true", "lane": null, "due_at": "",
    });
    let task = client.task("create-task", arguments);
    let fields = ["payload", "blocked_by", "max_retries", "requires_review"]
        .map(|field| task[field].clone());
    assert_eq!(
        fields,
        [json!({"a": [1]}), json!([1, 2]), json!(5), json!(true)]
    );
    let text = "[done] but not JSON";
    assert_eq!(
        client.task("complete-task", json!({"id": "#1", "result": text}))["result"],
        text
    );
}

#[test]
fn arguments_answer_to_the_names_of_flags_and_of_the_lh_tasks_plugin() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    let arguments = json!({
        "Title": "t", "queue": "l", "task_type": "k", "due": "2040-01-01T00:00:00Z", "review": false,
        "description_markdown": "<b>x</b>",
    });
    let task = client.task("create-task", arguments);
    let expected =
        json!({"lane": "l", "type": "k", "requires_review": false, "description": "<b>x</b>"});
    assert_has(&task, expected);
    assert!(task["due_at"].as_str().unwrap().starts_with("2040"));
    let token = &client.claim(json!({})).unwrap()["token"];
    let noted = client.task(
        "add-note",
        json!({"id": 1, "claim_token": token, "text": "n"}),
    );
    assert_eq!(noted["calls"], 1);
}

#[test]
fn a_payload_keeps_every_digit_and_its_key_order() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    let text =
        r#"{"z":123456789012345678901234567890123456789012345,"a":[18446744073709551616,0.10]}"#;
    for (id, payload) in [(1, text.parse::<Value>().unwrap()), (2, text.into())] {
        assert_eq!(
            client.task("create-task", json!({"title": "t", "payload": payload}))["payload"]
                .to_string(),
            text
        );
        assert_eq!(queue.ok(&format!("show {id} --field payload")), text);
    }
}

#[test]
fn a_repeated_key_adds_nothing() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    for created in [true, false] {
        let task = client.task("create-task", json!({"title": "once", "key": "report-12"}));
        assert_eq!(
            (&task["id"], &task["created"]),
            (&json!(1), &json!(created))
        );
    }
    assert_eq!(queue.ids(""), [1]);
}

#[test]
fn an_html_description_is_stored_as_markdown() {
    let queue = Queue::new();
    let arguments =
        json!({"title": "t", "description": "<p><b>Now</b></p>", "description_format": "html"});
    assert_eq!(
        Client::of(&queue).task("create-task", arguments)["description"],
        "**Now**"
    );
}

#[test]
fn writes_with_the_token_renew_the_lease_and_count_as_calls() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::of(&queue);
    let claim = client.claim(json!({"lease": "1h"})).unwrap();
    let expiry = |task: &Value| task["lease_expires_at"].as_str().unwrap().to_owned();
    for (calls, tool, more) in [
        (1, "add-note", json!({"note": "n"})),
        (2, "update-task", json!({"title": "new"})),
    ] {
        let before = expiry(&queue.task(1));
        let task = client.task(tool, with(&claim, more));
        assert!(expiry(&task) > before);
        assert_eq!(
            (&task["calls"], &task["last_call"]["renewed"]),
            (&json!(calls), &json!(true))
        );
    }
    let before = expiry(&queue.task(1));
    let untouched = client.task("add-note", json!({"id": 1, "note": "no token"}));
    assert_eq!(
        (expiry(&untouched), &untouched["calls"]),
        (before.clone(), &json!(2))
    );
    assert!(expiry(&client.task("renew-claim", with(&claim, json!({"lease": "3d"})))) > before);
    assert!(
        queue
            .log("1")
            .iter()
            .skip(1)
            .all(|entry| entry["via"] == "mcp")
    );
}

#[test]
fn each_way_of_ending_a_claim_spends_its_token() {
    let queue = Queue::with_tasks(6, "");
    let mut client = Client::of(&queue);
    for (id, (tool, more, status, retries)) in (1..).zip([
        (
            "complete-task",
            json!({"result": {"ok": true}}),
            "resolved",
            0,
        ),
        (
            "fail-task",
            json!({"reason": "r", "retry_in": "1h"}),
            "new",
            1,
        ),
        (
            "fail-task",
            json!({"reason": "r", "needs_human": true, "to": "me"}),
            "pending",
            0,
        ),
        ("release-task", json!({"for": "1h"}), "new", 0),
        (
            "reassign-task",
            json!({"note": "n", "lane": "next", "status": "deferred"}),
            "deferred",
            0,
        ),
    ]) {
        let claim = client.claim(json!({"id": id})).unwrap();
        client.refused("complete-task", json!({"id": id}), "token_required");
        let task = client.task(tool, with(&claim, more));
        assert_eq!(
            (&task["status"], &task["retry_count"]),
            (&json!(status), &json!(retries)),
            "{tool}"
        );
        client.refused("renew-claim", claim, "claim_lost");
    }
    let claim = client.claim(json!({})).unwrap();
    assert_eq!(
        client.task(
            "fail-task",
            with(&claim, json!({"reason": "r", "permanent": true}))
        )["status"],
        "failed"
    );
    assert_eq!(
        client.call("claim-next-task", json!({})),
        json!({"task": null})
    );
}

#[test]
fn an_author_returns_and_then_accepts_an_agents_work() {
    let queue = Queue::new();
    let (mut author, mut doer) = (
        Client::of(&queue.member("author")),
        Client::of(&queue.member("doer")),
    );
    author.call("create-task", json!({"title": "t", "assigned_to": "doer"}));
    for (verdict, status) in [("return", "new"), ("accept", "resolved")] {
        let claim = doer.claim(json!({})).unwrap();
        assert_eq!(
            doer.task("complete-task", claim.clone()),
            doer.task("complete-task", claim)
        );
        let review = json!({"id": 1, "verdict": verdict, "note": "n"});
        doer.refused("review-task", review.clone(), "forbidden");
        assert_eq!(author.task("review-task", review)["status"], status);
    }
}

#[test]
fn only_staff_are_offered_and_allowed_overrides() {
    let queue = Queue::new();
    let (mut staff, mut member) = (Client::of(&queue), Client::of(&queue.member("bot")));
    let is_offered = |client: &mut Client| {
        client
            .tools()
            .iter()
            .any(|tool| tool["name"] == "edit-task")
    };
    assert_eq!(
        [is_offered(&mut staff), is_offered(&mut member)],
        [true, false]
    );
    member.call("create-task", json!({"title": "mine"}));
    member.refused(
        "edit-task",
        json!({"id": 1, "status": "failed"}),
        "forbidden",
    );
    assert_eq!(
        staff.task("edit-task", json!({"id": 1, "status": "failed"}))["status"],
        "failed"
    );
}

#[test]
fn a_hidden_task_is_not_found_by_any_tool() {
    let queue = Queue::new();
    queue.add("secret plan --assign me --key plan");
    let mut client = Client::of(&queue.member("bot"));
    for (tool, more) in [
        ("get-task", json!({})),
        ("get-task", json!({"field": "title"})),
        ("claim-next-task", json!({})),
        ("add-note", json!({"note": "n"})),
        ("update-task", json!({"title": "t"})),
        ("complete-task", json!({})),
        ("fail-task", json!({"reason": "r"})),
        ("reassign-task", json!({"note": "n"})),
        ("review-task", json!({"verdict": "accept"})),
    ] {
        assert!(
            !client
                .refused(tool, with(&json!({"id": 1}), more), "not_found")
                .to_string()
                .contains("secret")
        );
    }
    assert!(
        !client
            .refused(
                "create-task",
                json!({"title": "t", "key": "plan"}),
                "conflict"
            )
            .to_string()
            .contains("secret")
    );
    let page = client.call("list-tasks", json!({"all": true, "text": "secret"}));
    assert_eq!((&page["tasks"], &page["total"]), (&json!([]), &json!(0)));
}

#[test]
fn revoking_its_key_stops_a_running_agent() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::of(&queue.member("bot"));
    let claim = client.claim(json!({})).unwrap();
    queue.ok("account revoke bot");
    client.refused("complete-task", claim, "forbidden");
    client.refused("list-tasks", json!({}), "forbidden");
}
