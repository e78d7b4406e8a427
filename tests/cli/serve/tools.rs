//! The agents' tools over HTTP.

use serde_json::{Value, json};

use super::client::Server;
use crate::mcp::{Client, greeting, request, tool_call};
use crate::support::{Queue, assert_has};

#[test]
fn a_tool_answers_alike_on_every_route() {
    let queue = Queue::new();
    let server = Server::of(&queue);
    let (me, mut stdio) = (server.with_key("me"), Client::of(&queue));
    let body = "\u{feff}{\"title\": \"é\", \"payload\": {\"n\": 123456789012345678901234567890}}";
    assert_eq!(
        me.post("/api/create-task", body).json()["task"]["created"],
        true
    );
    assert_has(&queue.log("1")[0], json!({"via": "api"}));
    for (tool, arguments) in [
        ("get-task", json!({"id": 1})),
        ("list-tasks", json!({})),
        ("get-task", json!({"id": 9})),
        ("get-task", json!({"di": 1})),
    ] {
        let expected = stdio.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let over_mcp = me.mcp(&tool_call(1, tool, arguments.clone())).json();
        assert_eq!(over_mcp["result"], expected["result"]);
        let over_api: Value = serde_json::from_str(&me.call(tool, arguments).body).unwrap();
        assert_eq!(over_api, expected["result"]["structuredContent"]);
    }
    assert_eq!(me.post("/api/prime", "").json()["ready"], 1);
}

#[test]
fn the_status_follows_the_code() {
    let queue = Queue::with_tasks(1, "");
    queue.ok("account add ann");
    let server = Server::start(&queue, "serve --busy-timeout 100ms");
    let (me, ann) = (server.with_key("me"), server.with_key("ann"));
    ann.call("claim-next-task", json!({})).json();
    for (reply, expected) in [
        (me.post("/api/create-task", "{"), "400 invalid"),
        (me.post("/api/create-task", "[]"), "400 invalid"),
        (
            me.post("/api/create-task", b"{\"title\":\"\xff\"}"),
            "400 invalid",
        ),
        (ann.call("cancel-task", json!({"id": 1})), "403 forbidden"),
        (me.call("get-task", json!({"id": 2})), "404 not_found"),
        (me.call("create_task", json!({})), "404 not_found"),
        (me.call("claim-next-task", json!({"id": 1})), "409 conflict"),
        (
            ann.call("complete-task", json!({"id": 1})),
            "409 token_required",
        ),
        (
            ann.call("complete-task", json!({"id": 1, "token": "x"})),
            "409 claim_lost",
        ),
    ] {
        assert_eq!(reply.refusal(), expected);
    }
    let _lock = queue.lock();
    let busy = me.call("create-task", json!({"title": "x"}));
    assert_eq!(
        (busy.refusal().as_str(), busy.header("retry-after")),
        ("503 busy", "1")
    );
    assert_eq!(me.get("/tasks").status, 200);
}

#[test]
fn mcp_needs_no_session_and_offers_each_caller_their_own_tools() {
    let queue = Queue::new();
    queue.ok("account add ann");
    let server = Server::of(&queue);
    for (words, tools) in [("me", 20), ("ann", 19), ("ann --add-only --lane a", 1)] {
        let caller = server.with_key(words);
        let greeted = caller.mcp(&request(1, "initialize", greeting()));
        assert_eq!(greeted.json()["result"]["protocolVersion"], "2025-11-25");
        assert_eq!(greeted.header("mcp-session-id"), "");
        let noted = caller.mcp(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        assert_eq!(noted.status, 202);
        let listed = caller.mcp(&request(2, "tools/list", json!({}))).json();
        assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), tools);
        assert_eq!(caller.mcp("{").status, 400);
    }
    let large = json!({"title": "x", "description": "é".repeat(500_000)});
    server
        .with_key("me")
        .mcp(&tool_call(3, "create-task", large))
        .json();
    assert_eq!(queue.ok("show 1 --field description").len(), 1_000_000);
    assert_eq!(queue.log("1")[0]["via"], "mcp");
}

#[test]
fn callers_who_share_connections_never_get_one_task_or_each_others_name() {
    let queue = Queue::with_tasks(60, "");
    let server = Server::of(&queue);
    let callers = ["a", "b", "c", "d", "e", "f"].map(|name| {
        queue.ok(&format!("account add {name}"));
        (name, server.with_key(name))
    });
    std::thread::scope(|scope| {
        for (name, caller) in &callers {
            scope.spawn(move || {
                while let task @ Value::Object(_) =
                    &caller.call("claim-next-task", json!({})).json()["task"]
                {
                    let done = json!({"id": task["id"], "token": task["token"]});
                    assert_eq!(
                        caller.call("complete-task", done).json()["task"]["completed_by"],
                        *name
                    );
                }
            });
        }
    });
    assert_eq!(queue.log("--event claimed").len(), 60);
    assert_eq!(queue.ids("--status resolved").len(), 60);
}
