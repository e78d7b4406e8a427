//! `claimq mcp`, as an agent's client sees it.

mod client;
mod protocol;
mod size;
mod tools;

pub use client::Client;

use crate::support::{Queue, Running};

#[test]
#[ignore = "needs the official Python client in target/mcp-client"]
fn the_official_client_runs_a_handoff_and_a_review_in_both_protocol_revisions() {
    let root = env!("CARGO_MANIFEST_DIR");
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let queue = Queue::new();
        let mut story = queue.program(format!("{root}/target/mcp-client/bin/python"));
        story.arg(format!("{root}/tests/cli/mcp/story.py")).args([mode, revision]);
        Running::start(&mut story).finish().success();

        let person = queue.json("whoami")["account"].as_str().unwrap().to_owned();
        let told =
            |entry: &serde_json::Value| ["actor", "event", "via"].map(|name| entry[name].as_str().unwrap()).join(" ");
        let expected = [
            &format!("{person} created cli"),
            "writer claimed mcp",
            "writer note mcp",
            "writer reassigned mcp",
            "editor claimed mcp",
            "editor submitted_for_review mcp",
            &format!("{person} review_accepted cli"),
        ];
        assert_eq!(queue.log("1").iter().map(told).collect::<Vec<_>>(), expected);
        assert_eq!(queue.status(1), "resolved");
    }
}
