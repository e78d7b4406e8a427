//! No command is started or changed from afar.

use serde_json::json;

use super::client::Server;
use crate::support::{Queue, wait_until};

/// Task 1 is a command of Ann's that has failed.
fn with_a_failed_command() -> (Queue, Queue, Server) {
    let queue = Queue::new();
    let ann = queue.member("ann");
    ann.ok("submit --env PASSWORD=hunter2 -- false");
    ann.run("work --commands --drain");
    let server = Server::of(&queue);
    (queue, ann, server)
}

#[test]
fn only_its_author_makes_a_command_run_again() {
    let (queue, _, server) = with_a_failed_command();
    let (staff, ann) = (server.signed_in("me"), server.signed_in("ann"));
    let api = server.with_key("me");
    let refuses = |tool: &str, arguments| {
        let before = queue.contents();
        assert_eq!(
            api.call(tool, arguments).refusal(),
            "403 forbidden",
            "{tool}"
        );
        assert_eq!(queue.contents(), before);
    };
    assert!(!staff.get("/tasks/1").body.contains("/tasks/1/retry"));
    assert!(!staff.get("/overview").body.contains("/tasks/retry"));
    assert_eq!(staff.submit("/tasks/1/retry", &[]).status, 403);
    assert_eq!(staff.submit("/tasks/retry", &[("ids", "1")]).status, 403);
    refuses("edit-task", json!({"id": 1, "status": "new"}));
    refuses("update-task", json!({"id": 1, "max_retries": 9}));
    refuses("create-task", json!({"title": "a round", "parent": 1}));

    api.call("update-task", json!({"id": 1, "stage": "draft"}))
        .json();
    api.call("edit-task", json!({"id": 1, "status": "new"}))
        .json();
    refuses("update-task", json!({"id": 1, "stage": "active"}));
    queue.ok("edit 1 --stage active --at +30d");
    refuses("update-task", json!({"id": 1, "clear": ["scheduled_for"]}));
    api.call("cancel-task", json!({"id": 1})).json();
    refuses("undo-task", json!({"id": 1}));
    assert_eq!(staff.submit("/tasks/1/reopen", &[]).status, 403);
    queue.ok("edit 1 --status review");
    refuses(
        "review-task",
        json!({"id": 1, "verdict": "return", "note": "again"}),
    );

    queue.ok("edit 1 --status failed");
    assert_eq!(ann.submit("/tasks/1/retry", &[]).status, 303);
    assert_eq!(queue.status(1), "new");
}

#[test]
fn nobody_revives_a_sub_task_of_anothers_running_command() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    ann.ok(&format!("submit -- {}", crate::support::UNTIL_GO));
    queue.add("a part --parent 1");
    queue.ok("cancel 2");
    let (server, worker) = (Server::of(&queue), ann.spawn("work --commands --drain"));
    wait_until("it runs", || queue.status(1) == "claimed");
    let staff = server.with_key("me");
    assert_eq!(
        staff.call("undo-task", json!({"id": 2})).refusal(),
        "403 forbidden"
    );
    assert_eq!(
        staff
            .call("edit-task", json!({"id": 2, "status": "new"}))
            .refusal(),
        "403 forbidden"
    );
    queue.write("go", "");
    worker.finish().success();
    assert_eq!(queue.status(1), "resolved");
}

#[test]
fn not_even_its_author_changes_a_command() {
    let (queue, ann, server) = with_a_failed_command();
    ann.ok("edit 1 -- true");
    let (api, before) = (server.with_key("ann"), queue.contents());
    assert_eq!(
        api.call("undo-task", json!({"id": 1})).refusal(),
        "403 forbidden"
    );
    assert_eq!(
        api.call("update-task", json!({"id": 1, "payload": {"a": 1}}))
            .refusal(),
        "409 conflict"
    );
    for (tool, arguments) in [
        ("update-task", json!({"id": 1, "argv": ["id"]})),
        (
            "create-task",
            json!({"title": "x", "command": {"argv": ["id"]}}),
        ),
    ] {
        assert_eq!(api.call(tool, arguments).refusal(), "400 invalid");
    }
    assert_eq!(queue.contents(), before);
}

#[test]
fn a_commands_variables_are_only_named() {
    let (queue, _, server) = with_a_failed_command();
    let ann = server.with_key("ann");
    let task = ann.call("get-task", json!({"id": 1}));
    assert_eq!(
        task.json()["task"]["command"]["env"],
        json!(["PASSWORD", "PATH"])
    );
    for reply in [
        task,
        ann.call("get-task", json!({"id": 1, "field": "command"})),
        ann.call(
            "get-task",
            json!({"id": 1, "field": "command.env.PASSWORD"}),
        ),
        ann.call("add-note", json!({"id": 1, "note": "x"})),
        ann.mcp(&crate::mcp::tool_call(1, "get-task", json!({"id": 1}))),
        ann.get("/tasks/1"),
    ] {
        assert!(
            reply.body.contains("PASSWORD") && !reply.body.contains("hunter2"),
            "{reply:?}"
        );
    }
    assert_eq!(queue.task(1)["command"]["env"]["PASSWORD"], "hunter2");
}

#[test]
fn upkeep_still_takes_back_anothers_command() {
    let queue = Queue::new();
    let ann = queue.member("ann");
    ann.ok(&format!(
        "submit --max-retries 1 -- {}",
        crate::support::UNTIL_GO
    ));
    let worker = ann.spawn("work --commands");
    wait_until("it runs", || queue.status(1) == "claimed");
    drop(worker);
    let server = Server::of(&queue);
    let staff = server.with_key("me");
    queue.sql("UPDATE tasks SET lease_expires_at = 1");
    assert_eq!(
        staff.call("claim-next-task", json!({})).json(),
        json!({"task": null})
    );
    wait_until("it is taken back", || queue.status(1) == "new");
}
