//! `import` of other trackers' exports: each format in `formats`, and what holds for all of them.

mod backlog;
mod beads;
mod formats;
mod plain;
mod recognising;
mod rules;

use serde_json::{Value, json};

use crate::support::Queue;

/// A queue that has imported `content` from a file of this name, and what it said on stderr.
fn imported(name: &str, content: &str, flags: &str) -> (Queue, String) {
    let queue = Queue::new();
    queue.write(name, content);
    let said = import(&queue, &format!("{name} {flags}"));
    (queue, said)
}

/// Returns what the import said on stderr.
fn import(queue: &Queue, line: &str) -> String {
    let outcome = queue.run(&format!("import {line}"));
    let said = outcome.stderr.clone();
    outcome.success();
    queue.ok("check");
    said
}

/// A line of beads, with `more` fields and these links.
fn bead(id: &str, more: Value, links: &[(&str, &str)]) -> String {
    let links: Vec<_> = links
        .iter()
        .map(|(kind, to)| json!({"type": kind, "depends_on_id": to}))
        .collect();
    let mut bead = json!({"id": id, "title": id, "issue_type": "task", "status": "open", "dependencies": links});
    for (name, value) in more.as_object().into_iter().flatten() {
        bead[name] = value.clone();
    }
    format!("{bead}\n")
}

/// One field of every task, in the order of the file.
fn each(queue: &Queue, field: &str) -> Value {
    let tasks = queue.json("list --all --sort id");
    tasks
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task[field].clone())
        .collect()
}

fn notes(queue: &Queue, id: i64) -> Vec<String> {
    let log = queue.json(&format!("show {id}"))["log"].clone();
    let notes = log
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|entry| entry["note"].as_str());
    notes.map(str::to_owned).collect()
}

#[track_caller]
fn assert_mentions(said: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(said.contains(phrase), "no {phrase:?} in: {said}");
    }
}
