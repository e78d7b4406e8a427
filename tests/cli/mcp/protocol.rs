//! The session: how it starts, what it survives and how it ends.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::client::{Client, greeting, request, tool_call};
use crate::support::{Queue, Running};

/// The replies to `lines`, which follow an `initialize` and are all sent at once, with no line
/// break after the last.
fn replies_to(queue: &Queue, command: &str, lines: impl IntoIterator<Item = String>) -> Vec<Value> {
    let input: Vec<_> = [request(0, "initialize", greeting())]
        .into_iter()
        .chain(lines)
        .collect();
    let output = queue.feed(command, input.join("\n")).success();
    output
        .lines()
        .skip(1)
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn only_create_task_creates_a_missing_queue() {
    let queue = Queue::missing();
    assert_eq!(queue.ok("mcp"), "");
    let mut client = Client::of(&queue);
    for tool in ["claim-next-task", "list-tasks", "read-inbox"] {
        let error = client.refused(tool, json!({}), "not_found");
        assert!(
            error.to_string().contains("there is no queue at"),
            "{error}"
        );
    }
    client.refused("create-task", json!({"title": ""}), "invalid");
    assert!(!queue.db().exists());
    assert_eq!(client.task("create-task", json!({"title": "a"}))["id"], 1);
    assert!(client.close().stderr.contains("Created the queue"));

    let default = Queue::missing().with_variable("CLAIMQ_DB", "");
    Client::of(&default).task("create-task", json!({"title": "a"}));
    assert_eq!(default.ids(""), [1]);
}

#[test]
fn a_wrong_key_stops_the_server_before_it_speaks() {
    Queue::new()
        .with_variable("CLAIMQ_KEY", "wrong")
        .refused("mcp", "forbidden");
}

#[test]
fn the_current_revision_needs_no_handshake() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::start(queue.command("mcp"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let versions =
        client.ask("server/discover", json!({"_meta": meta}))["result"]["supportedVersions"]
            .to_string();
    assert!(
        versions.contains("2026-07-28") && versions.contains("2025-11-25"),
        "{versions}"
    );
    client.send(
        request(
            99,
            "subscriptions/listen",
            json!({"_meta": meta, "notifications": {}}),
        )
        .as_bytes(),
    );
    let reply = client.ask(
        "tools/call",
        json!({"_meta": meta, "name": "claim-next-task"}),
    );
    assert_eq!(
        reply["result"]["structuredContent"]["task"]["id"], 1,
        "{reply}"
    );
    client.close().success();
}

#[test]
fn it_offers_the_revisions_that_the_manual_names_and_none_with_batches() {
    let (queue, manual) = (
        Queue::new(),
        include_str!("../../../docs/reference/agents.md"),
    );
    let offer = manual
        .split("It speaks the")
        .nth(1)
        .unwrap()
        .split('.')
        .next();
    let words = offer.unwrap().split([' ', ',', '\n']);
    let mut named = Vec::from_iter(words.filter(|word| word.starts_with("20")));
    named.sort_unstable();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let found = Client::start(queue.command("mcp")).ask("server/discover", json!({"_meta": meta}));
    assert_eq!(found["result"]["supportedVersions"], json!(named));
    for (asked, agreed) in [("2025-06-18", "2025-06-18"), ("2025-03-26", "2025-11-25")] {
        let mut hello = greeting();
        hello["protocolVersion"] = json!(asked);
        let reply = Client::start(queue.command("mcp")).ask("initialize", hello);
        assert_eq!(reply["result"]["protocolVersion"], agreed);
    }
}

#[test]
fn a_cursor_that_it_never_gave_is_refused() {
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    for cursor in [json!("bogus"), json!(7)] {
        let reply = client.ask("tools/list", json!({"cursor": cursor}));
        assert_eq!(reply["error"]["code"], -32602, "{reply}");
    }
    let reply = client.ask("tools/list", json!({"cursor": null}));
    assert_eq!(reply["result"]["tools"], json!(client.tools()));
}

#[test]
fn no_bad_line_ends_the_server_before_or_after_the_handshake() {
    let over_long = tool_call(900, "create-task", json!({"title": "x".repeat(17 << 20)}));
    let bad_lines: [&[u8]; 13] = [
        b"",
        b"not json",
        b"\xff\xfe{\0",
        b"{\"jsonrpc\":\"2.0\",\"id\":901,\"method\":\"\xc3\x28\"}",
        br#"{"jsonrpc":"2.0","id":902,"meth"#,
        br#"[{"id":903}]"#,
        br#"{"jsonrpc":"2.0","id":904,"result":{}}"#,
        br#"{"jsonrpc":"2.0","id":905,"error":{"code":1,"message":"stray"}}"#,
        br#"{"jsonrpc":"2.0","id":906,"method":"no/such"}"#,
        br#"{"jsonrpc":"2.0","id":907,"method":"tools/call","params":{"name":7}}"#,
        br#"{"jsonrpc":"2.0","id":908,"method":"initialize"}"#,
        &[b'['; 100_000],
        over_long.as_bytes(),
    ];
    let queue = Queue::new();
    let mut client = Client::start(queue.command("mcp"));
    for line in bad_lines {
        client.send(line);
    }
    assert_eq!(client.initialize()["protocolVersion"], "2025-11-25");
    for line in bad_lines {
        client.send(line);
    }
    assert_eq!(
        client.ask("tools/call", json!({"name": "no-such-tool"}))["error"]["code"],
        -32602
    );
    assert_eq!(
        client.task("create-task", json!({"title": "still here"}))["id"],
        1
    );
    client.close().success();
}

#[test]
fn requests_sent_just_before_stdin_closes_are_all_answered_in_order() {
    let queue = Queue::new();
    let replies = replies_to(
        &queue,
        "mcp",
        (1..=100).map(|id| tool_call(id, "create-task", json!({"title": "t"}))),
    );
    assert_eq!(replies.len(), 100);
    for (id, reply) in (1..).zip(replies) {
        assert_eq!(
            [
                &reply["id"],
                &reply["result"]["structuredContent"]["task"]["id"]
            ],
            [id, id]
        );
    }
}

/// Together they take longer than the SDK would wait once stdin has ended.
#[test]
fn slow_requests_are_still_answered_after_stdin_closes() {
    let queue = Queue::new();
    let _lock = queue.lock();
    let calls = (1..=6).map(|id| tool_call(id, "claim-next-task", json!({})));
    let replies = replies_to(&queue, "mcp --busy-timeout 1s", calls);
    let codes: Vec<_> = replies
        .iter()
        .map(|reply| &reply["result"]["structuredContent"]["error"]["code"])
        .collect();
    assert_eq!(codes, ["busy"; 6]);
}

#[test]
fn every_bad_line_is_answered_with_its_id_if_it_has_one() {
    let call = |arguments: &str| {
        let params = format!(r#"{{"name":"create-task","arguments":{arguments}}}"#);
        format!(r#"{{"method":"tools/call","params":{params},"jsonrpc":"2.0","id":7}}"#)
    };
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let ping = |rest: &str| format!(r#"{{"jsonrpc":"2.0","method":"ping",{rest}}}"#);
    let long = format!(r#"{{"title":"{}"}}"#, "x".repeat(17 << 20));
    let queue = Queue::new();
    let mut client = Client::of(&queue);
    for (line, id, code) in [
        (call(r#"{"title":"\ud800"}"#), json!(7), json!("invalid")),
        (call(r#"{"\ud800":1}"#), json!(7), json!("invalid")),
        (
            call(r#"{"title":"t","payload":["\ud800"]}"#),
            json!(7),
            json!("invalid"),
        ),
        (
            call(&format!(r#"{{"title":"t","payload":{deep}}}"#)),
            json!(7),
            json!("invalid"),
        ),
        (call(&long), json!(7), json!(-32600)),
        (
            ping(&format!(r#""id":"a","params":{long}"#)),
            json!("a"),
            json!(-32600),
        ),
        (
            ping(&format!(r#""params":{{"_meta":{deep}}},"id":7"#)),
            json!(7),
            json!(-32600),
        ),
        (
            ping(r#""id":7,"params":{"_meta":{"a":"\ud800"}}"#),
            json!(7),
            json!(-32600),
        ),
        (ping(r#""id":7,"par"#), json!(7), json!(-32700)),
        (ping(r#""id":null"#), Value::Null, json!(-32600)),
        ("not json".to_owned(), Value::Null, json!(-32700)),
        ("[1]".to_owned(), Value::Null, json!(-32600)),
        ("{}".to_owned(), Value::Null, json!(-32600)),
    ] {
        client.send(line.as_bytes());
        let reply = client.next_message();
        let outcome = reply.pointer("/result/structuredContent").unwrap_or(&reply);
        assert_eq!(
            (&reply["id"], &outcome["error"]["code"]),
            (&id, &code),
            "{line:.100}"
        );
    }
}

#[test]
fn five_million_zeros_are_refused_in_little_memory_wherever_they_stand() {
    let zeros = format!("[{}0]", "0,".repeat(5_000_000));
    let queue = Queue::new();
    let mut client = Client::start(queue.shell("ulimit -d 131072; exec claimq mcp"));
    client.initialize();
    for (params, fault) in [
        (
            json!({"name": "create-task", "arguments": {"title": "t", "payload": "Z"}}),
            "1 MiB",
        ),
        (
            json!({"name": "create-task", "arguments": {"title": "t", "blocked_by": "Z"}}),
            "items",
        ),
        (
            json!({"name": "create-task", "_meta": {"extra": "Z"}}),
            "256 KiB",
        ),
    ] {
        client.send(
            request(1, "tools/call", params)
                .replace("\"Z\"", &zeros)
                .as_bytes(),
        );
        let reply = client.next_message().to_string();
        assert!(reply.contains(fault), "{reply}");
    }
    client.close().success();
}

fn cancellation(id: u64) -> String {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
        .to_string()
}

#[test]
fn a_ping_passes_blocked_calls_and_those_that_are_cancelled_do_nothing() {
    let queue = Queue::with_tasks(2, "");
    let mut client = Client::start(queue.command("mcp --busy-timeout 1h"));
    client.initialize();
    let lock = queue.lock();
    for line in [
        tool_call(101, "claim-next-task", json!({})),
        tool_call(102, "create-task", json!({"title": "t"})),
        request(103, "ping", json!({})),
    ] {
        client.send(line.as_bytes());
    }
    assert_eq!(client.next_message()["id"], 103);
    for line in [
        cancellation(102),
        cancellation(101),
        tool_call(104, "list-tasks", json!({})),
    ] {
        client.send(line.as_bytes());
    }
    assert_eq!(client.next_message()["id"], 104);
    drop(lock);
    client.close().success();
    assert_eq!(queue.ids(""), [1, 2]);
    assert_eq!(queue.events(1), ["created"]);
}

#[test]
fn a_cancelled_call_does_nothing_even_if_the_lock_comes_free_at_once() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::start(queue.command("mcp --busy-timeout 1h"));
    client.initialize();
    for (tool, arguments) in [
        ("claim-next-task", json!({})),
        ("create-task", json!({"title": "t"})),
    ] {
        let lock = queue.lock();
        client.send(tool_call(101, tool, arguments).as_bytes());
        // The first answer shows that the call has begun, and the second that it is cancelled.
        client.ask("ping", json!({}));
        client.send(cancellation(101).as_bytes());
        client.ask("ping", json!({}));
        drop(lock);
        assert_eq!(client.call("list-tasks", json!({}))["total"], 1);
    }
    assert_eq!(queue.events(1), ["created"]);
}

#[test]
fn a_claim_that_races_its_cancellation_is_either_answered_or_not_held() {
    let queue = Queue::with_tasks(1, "");
    let lines = [tool_call(1, "claim-next-task", json!({})), cancellation(1)];
    let replies = replies_to(&queue, "mcp", lines);
    assert_eq!(
        queue.status(1),
        if replies.is_empty() { "new" } else { "claimed" }
    );
    assert_eq!(queue.task(1)["retry_count"], 0);
}

#[test]
fn a_cancellation_after_the_reply_leaves_the_token_good() {
    let queue = Queue::with_tasks(1, "");
    let mut client = Client::of(&queue);
    client.send(tool_call(101, "claim-next-task", json!({})).as_bytes());
    let token = client.next_message()["result"]["structuredContent"]["task"]["token"].take();
    client.send(cancellation(101).as_bytes());
    let task = client.task("complete-task", json!({"id": 1, "token": token}));
    assert_eq!(task["status"], "resolved");
}

#[test]
fn a_claim_whose_reply_cannot_be_written_is_released() {
    let queue = Queue::with_tasks(1, "");
    // Unlike a pipe, a socket can be shut even if another test's child has briefly inherited it.
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut server = Running::start(
        queue
            .command("mcp")
            .stdin(Stdio::piped())
            .stdout(std::os::fd::OwnedFd::from(theirs)),
    );
    let mut stdin = server.child.stdin.take().unwrap();
    writeln!(stdin, "{}", request(0, "initialize", greeting())).unwrap();
    BufReader::new(&ours).read_line(&mut String::new()).unwrap();
    ours.shutdown(std::net::Shutdown::Both).unwrap();
    writeln!(stdin, "{}", tool_call(1, "claim-next-task", json!({}))).unwrap();
    assert_eq!(server.finish().code, Some(1));
    assert_eq!(queue.events(1), ["created", "claimed", "released"]);
}

#[test]
fn an_idle_server_holds_no_transaction() {
    let queue = Queue::in_file().filled(1, "");
    let mut client = Client::of(&queue);
    client.claim(json!({})).unwrap();
    client.call("list-tasks", json!({}));
    queue.add("second --busy-timeout 0s");
    let is_busy: bool = queue
        .sqlite()
        .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        .unwrap();
    assert!(!is_busy);
    assert_eq!(client.call("list-tasks", json!({}))["total"], 2);
}

#[test]
fn two_servers_and_a_shell_worker_claim_each_task_once() {
    let queue = Queue::with_tasks(300, "--lane race");
    let clients = [Client::of(&queue), Client::of(&queue)];
    let script = r#"while vars=$(claimq claim --lane race --shell); do
        eval "$vars"; claimq done || exit; echo "$CLAIMQ_ID"
    done"#;
    let shell = Running::start(&mut queue.shell(script));
    let agents = clients.map(|mut client| {
        std::thread::spawn(move || {
            let finish_next = || {
                let claim = client.claim(json!({"lane": "race"}))?;
                client.task("complete-task", claim)["id"].as_i64()
            };
            std::iter::from_fn(finish_next).collect::<Vec<_>>()
        })
    });
    let mut finished: Vec<i64> = shell
        .finish()
        .success()
        .lines()
        .map(|id| id.parse().unwrap())
        .collect();
    finished.extend(agents.into_iter().flat_map(|agent| agent.join().unwrap()));
    finished.sort_unstable();
    assert_eq!(finished, Vec::from_iter(1..=300));
    assert_eq!(queue.log("--event claimed").len(), 300);
}
