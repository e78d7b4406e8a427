//! Setting an agent up, and helping one that has lost its context.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::{Queue, assert_has, assert_says};

#[test]
fn what_agent_add_prints_starts_a_server_that_acts_as_the_agent() {
    let queue = Queue::new();
    let added = queue.json("agent add writer 'odd/\"name'");
    for (agent, name) in added["agents"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["writer", "odd/\"name"])
    {
        assert_has(agent, json!({"name": name, "created": true}));
        let key_file = agent["key_file"].as_str().unwrap();
        assert_eq!(std::fs::metadata(key_file).unwrap().mode() & 0o777, 0o600);
        let key = std::fs::read_to_string(key_file).unwrap();
        assert!(!(added.to_string() + &queue.ok("agent add writer")).contains(key.trim()));

        let server = &agent["claude_code"]["mcpServers"]["claimq"];
        let mut command = queue.program(server["command"].as_str().unwrap());
        command.env_clear().args(
            server["args"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Value::as_str),
        );
        for (name, value) in server["env"].as_object().unwrap() {
            command.env(name, value.as_str().unwrap());
        }
        let mut client = Client::start(command);
        client.initialize();
        assert_has(
            &client.call("prime", json!({})),
            json!({"account": name, "role": "member"}),
        );

        let shell = format!("{}; claimq whoami", agent["shell"].as_str().unwrap());
        assert!(
            queue
                .sh(&shell)
                .success()
                .starts_with(&format!("account  {name}\n"))
        );
    }
}

#[test]
fn agent_add_names_the_folder_that_a_sandbox_must_allow() {
    let queue = Queue::in_file();
    let (text, folder) = (queue.ok("agent add writer"), json!([queue.db().parent()]));
    for setting in [
        "writable_roots = ",
        "\"allowWrite\":",
        "\"additionalReadwritePaths\":",
    ] {
        assert!(text.contains(&format!("{setting}{folder}")), "{text}");
    }
}

#[test]
fn agent_add_can_be_repeated_and_adds_all_or_none() {
    let queue = Queue::new();
    queue.ok("agent add writer");
    assert_eq!(
        queue.json("agent add writer")["agents"][0]["created"],
        false
    );
    queue.ok("account add lead --staff");
    assert_says(
        &queue.refused("agent add tester lead", "conflict"),
        &["lead is staff"],
    );
    queue.refused("agent add tester me", "invalid");
    queue.member("ann").refused("agent add tester", "forbidden");
    let accounts = queue.json("account list");
    let keys_of = |name: &str| {
        let found = accounts
            .as_array()
            .unwrap()
            .iter()
            .find(|account| account["name"] == name);
        found.map(|account| account["keys"].clone())
    };
    assert_eq!(
        [keys_of("writer"), keys_of("tester")],
        [Some(json!(1)), None]
    );
    assert_eq!(
        queue
            .path(".local/state/claimq/keys")
            .read_dir()
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn prime_says_who_you_are_what_you_hold_and_what_waits_and_changes_nothing() {
    let queue = Queue::with_tasks(4, "");
    let writer = queue.member("writer");
    let asked = writer.claim("2");
    writer.ok(&format!("fail {asked} --needs-human --reason size"));
    queue.ok("answer 2 large");
    writer.claim("1");
    queue.ok("note 1 mind the margins");
    queue.ok("submit -- true");
    let before = queue.contents();

    let text = writer.ok("prime");
    for words in [
        "You are writer (member)",
        "You hold 1 task.\n  #1 task 1 (lease ends in 1",
        "1 unread notice.\n  #1 note: task 1 (",
        "You could claim 3 tasks.\n  #2 came back to you: task 2",
        "claimq claim --resume",
    ] {
        assert!(text.contains(words), "{words} is not in {text}");
    }
    let expected =
        json!({"account": "writer", "held_count": 1, "unread": 1, "ready": 3, "returned": [2]});
    assert_has(&writer.json("prime"), expected.clone());
    assert_has(&Client::of(&writer).call("prime", json!({})), expected);
    assert_eq!(queue.json("prime")["ready"], 3);
    assert_eq!(queue.contents(), before);
}

#[test]
fn prime_stays_under_2_kb_whatever_the_queue_holds() {
    let queue = Queue::new();
    let (name, long) = ("語".repeat(64), "😀\u{202e}\"".repeat(400));
    let agent = queue.member(&name);
    for _ in 0..12 {
        queue.add(&format!("'{long}' --assign {name}"));
    }
    for id in 7..=12 {
        agent.ok(&format!("done {id}"));
        queue.ok(&format!("review return {id} --note '{long}'"));
        agent.claim(&(id - 6).to_string());
    }
    let tool = Client::of(&agent).call("prime", json!({})).to_string();
    for printed in [agent.ok("prime"), agent.ok("prime --json"), tool] {
        assert!(
            printed.len() < 2000 && printed.contains('😀'),
            "{} bytes: {printed}",
            printed.len()
        );
    }
}

#[test]
fn a_holder_adds_a_prerequisite_and_nothing_else() {
    let queue = Queue::with_tasks(2, "");
    let writer = queue.member("writer");
    let (claim, found) = (writer.claim("1"), writer.add("found on the way"));
    for line in [
        "--priority high",
        "--block-on 3 --title x",
        "--unblock 3",
        "--after 3",
        "--clear blocked_by",
    ] {
        writer.refused(&format!("edit {claim} {line}"), "forbidden");
    }
    writer.refused(&format!("edit {claim} --block-on 2"), "not_found");
    writer.ok(&format!("edit {claim} --block-on {found}"));
    writer.ok("undo 1");
    assert_eq!(queue.task(1)["blocked_by"], json!([]));

    writer.ok(&format!("edit 1 --block-on {found}"));
    writer.ok(&format!("release {claim}"));
    assert_eq!(queue.task(1)["waiting_on"], json!(["prerequisites"]));
    writer.refused(&format!("edit 1 --block-on {found}"), "forbidden");
    writer.ok(&format!("done {found}"));
    assert_eq!(writer.claim("").id, 1);
}

#[test]
fn the_queues_defaults_apply_unless_a_claim_or_a_task_says_otherwise_and_are_exported() {
    let queue = Queue::with_tasks(3, "");
    queue.add("exempt --no-review");
    queue.member("ann").refused("init --lease 1h", "forbidden");
    queue.ok("init --lease 2d");
    let expected = json!({"lease": "2d", "review": "always", "visibility": "own"});
    assert_has(&queue.json("init --review always"), expected.clone());

    let lease_of = |flags: &str| {
        let task = queue.json(&format!("claim {flags}"));
        let time = |name: &str| {
            task[name]
                .as_str()
                .map(|text| chrono::DateTime::parse_from_rfc3339(text).unwrap())
        };
        time("lease_expires_at").map(|end| (end - time("claimed_at").unwrap()).num_minutes())
    };
    assert_eq!(
        ["", "--lease 5m", "--personal"].map(lease_of),
        [Some(2 * 24 * 60), Some(5), None]
    );
    queue.ok("done 3 4");
    assert_eq!([queue.status(3), queue.status(4)], ["review", "resolved"]);

    let copy = queue.exported_copy();
    assert_has(&copy.json("init"), expected);
}

#[test]
fn the_lh_tasks_plugins_arguments_fail_and_reassign_a_task() {
    let queue = Queue::with_tasks(4, "");
    queue.ok("account add ann");
    let mut client = Client::of(&queue);
    for (id, kind, status) in [
        (1, "needs_human", "pending"),
        (2, "error", "new"),
        (3, "permanent", "failed"),
    ] {
        queue.ok(&format!("start {id}"));
        let task = client.task(
            "fail-task",
            json!({"id": id, "reason": "why", "reason_type": kind}),
        );
        assert_eq!(task["status"], status, "{kind}");
    }
    let refusal = client.refused(
        "fail-task",
        json!({"id": 4, "reason": "why", "reason_type": "odd"}),
        "invalid",
    );
    assert_says(&refusal, &["error, needs_human, permanent"]);
    let task = client.task(
        "reassign-task",
        json!({"id": 4, "note": "yours", "new_assigned_to": "ann"}),
    );
    assert_eq!(task["assigned_to"], "ann");
}
