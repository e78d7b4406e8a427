//! A scratch queue, driven through the binary under test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rusqlite::Connection;

use crate::process::{Folder, Run, Timed};

pub const LANE: &str = "bench";
pub const TYPE: &str = "job";
pub const ADD: &[&str] = &["add", "One more task", "--lane", LANE, "--type", TYPE];
pub const CLAIM: &[&str] = &["claim", "--json"];
pub const DRAIN: &[&str] = &["work", "--lane", LANE, "--jobs", "4", "--drain", "--", "true"];
const FILE: &str = "queue.db";

pub static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = std::env::var_os("CLAIMQ_BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_claimq").into());
    Path::new(&path).canonicalize().unwrap_or_else(|error| panic!("cannot find {}: {error}", path.display()))
});

pub struct Queue {
    pub folder: Folder,
}

impl Queue {
    pub fn empty() -> Self {
        let queue = Self { folder: Folder::new() };
        queue.run(&["init"]);
        queue
    }

    pub fn with_ready_tasks(count: u32) -> Self {
        let queue = Self::empty();
        queue.import(&Rows::new(count)).run();
        queue
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.folder.command(&*BINARY, arguments);
        command.env("CLAIMQ_DB", self.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).run()
    }

    pub fn import(&self, rows: &Rows) -> Command {
        let mut command = self.command(&["import"]);
        command.arg(&rows.path);
        command
    }

    /// The `done` that finishes what a run of `CLAIM` took.
    pub fn done(&self, claim: &Run) -> Command {
        let task = claim.json();
        self.command(&["done", &task["id"].to_string(), "--token", task["token"].as_str().expect("a token")])
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.path()).expect("open the queue's file")
    }

    pub fn assert_count(&self, status: &str, expected: u32) {
        assert_eq!(self.run(&["status", "--json"]).json()["counts"][status], expected, "tasks that are {status}");
    }
}

/// A JSON Lines file of tasks that are ready to run.
pub struct Rows {
    pub count: u32,
    path: PathBuf,
    _folder: Folder,
}

impl Rows {
    pub fn new(count: u32) -> Self {
        let folder = Folder::new();
        let lines = titles(count).map(|title| format!(r#"{{"title":"{title}","lane":"{LANE}","type":"{TYPE}"}}"#));
        Self { count, path: folder.write_lines("rows.jsonl", lines), _folder: folder }
    }
}

pub fn titles(count: u32) -> impl Iterator<Item = String> {
    (1..=count).map(|number| format!("Task number {number}"))
}
