//! `claimq mcp`, as an agent's client sees it.

mod client;
mod hints;
mod protocol;
mod selecting;
mod size;
mod tools;

pub use client::{Client, greeting, request, tool_call};

use crate::support::{Queue, Running};

pub fn run_client(queue: &Queue, script: &str, arguments: &[&str]) {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut python = queue.program(format!("{root}/target/mcp-client/bin/python"));
    // Without -B, an import leaves bytecode in the source tree.
    python
        .arg("-B")
        .arg(format!("{root}/tests/cli/mcp/{script}"))
        .args(arguments);
    Running::start(&mut python).finish().success();
}

#[test]
#[ignore = "needs the official Python client in target/mcp-client"]
fn the_official_client_runs_a_handoff_and_a_review_in_both_protocol_revisions() {
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let queue = Queue::new();
        run_client(&queue, "story.py", &[mode, revision]);

        let person = queue.json("whoami")["account"].as_str().unwrap().to_owned();
        let told = |entry: &serde_json::Value| {
            ["actor", "event", "via"]
                .map(|name| entry[name].as_str().unwrap())
                .join(" ")
        };
        let expected = [
            &format!("{person} created cli"),
            "writer claimed mcp",
            "writer note mcp",
            "writer reassigned mcp",
            "editor claimed mcp",
            "editor submitted_for_review mcp",
            &format!("{person} review_accepted cli"),
        ];
        assert_eq!(
            queue.log("1").iter().map(told).collect::<Vec<_>>(),
            expected
        );
        assert_eq!(queue.status(1), "resolved");
    }
}

#[test]
#[ignore = "needs the official Python client in target/mcp-client"]
fn the_official_client_splits_asks_answers_gathers_and_reviews_one_plan() {
    for mode in ["legacy", "auto"] {
        let queue = Queue::new();
        run_client(&queue, "plan.py", &[mode]);

        assert_eq!(queue.ids("--status resolved"), [1, 2, 3]);
        assert_eq!(queue.task(1)["result"], "2.0 is out, with 12 fixes");
        assert_eq!(
            queue.events(1),
            [
                "created",
                "claimed",
                "released",
                "claimed",
                "submitted_for_review",
                "review_accepted"
            ]
        );
        assert_eq!(
            queue.events(3),
            [
                "created",
                "claimed",
                "asked",
                "answered",
                "claimed",
                "completed"
            ]
        );
        queue.ok("check");
    }
}
