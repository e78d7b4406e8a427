//! A queue in a folder of its own, and ways to call claimq on it.

pub mod postgres;
mod process;
pub mod relay;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use nix::sys::signal::{SigHandler, Signal};
pub use process::{Outcome, Running, is_alive, set_disposition, wait_until};
use rexpect::session::{PtySession, spawn_command};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_claimq");

/// A command that also ends once the test's folder has gone, so that no worker outlives a test that failed.
pub const UNTIL_GO: &str = "sh -c 'while [ -e $PWD ] && [ ! -e go ]; do sleep 0.02; done'";

/// Calls claimq with no terminal and with an environment that holds only `PATH`, `HOME`, `TZ` and `CLAIMQ_DB`.
/// A `line` is claimq's arguments, split as a shell would split them but with nothing expanded.
#[derive(Clone)]
pub struct Queue {
    folder: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

/// A claim, which prints as the arguments that prove it.
pub struct Claim {
    pub id: i64,
    pub token: String,
}

impl std::fmt::Display for Claim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} --token {}", self.id, self.token)
    }
}

impl Queue {
    /// In the store that `CLAIMQ_TEST_STORE` names.
    pub fn new() -> Self {
        let Some(address) = postgres::address_if_asked_for() else {
            return Self::in_file();
        };
        let queue = Self::missing().with_variable("CLAIMQ_DB", address);
        queue.run("init").success();
        queue
    }

    /// For a test that is about the file, whichever store the others run on.
    pub fn in_file() -> Self {
        let queue = Self::missing();
        queue.run("init").success();
        queue
    }

    /// Its file does not exist yet.
    pub fn missing() -> Self {
        Self {
            folder: Arc::new(TempDir::new().unwrap()),
            variables: Vec::new(),
        }
    }

    /// Tasks 1 to `count`, with the flags of `add` in `flags`.
    pub fn with_tasks(count: usize, flags: &str) -> Self {
        Self::new().filled(count, flags)
    }

    pub fn filled(self, count: usize, flags: &str) -> Self {
        let titles: String = (1..=count)
            .map(|number| format!("task {number}\n"))
            .collect();
        self.feed(&format!("import --format lines {flags}"), titles)
            .success();
        self
    }

    /// The value of `CLAIMQ_DB`.
    pub fn address(&self) -> String {
        let given = self.variables.iter().rfind(|(name, _)| name == "CLAIMQ_DB");
        given.map_or_else(
            || self.db().display().to_string(),
            |(_, value)| value.clone(),
        )
    }

    pub fn with_variable(&self, name: &str, value: impl ToString) -> Self {
        let mut queue = self.clone();
        queue.variables.push((name.to_owned(), value.to_string()));
        queue
    }

    /// Adds a member, and calls as that member.
    pub fn member(&self, name: &str) -> Self {
        self.ok(&format!("account add {name}"));
        self.with_variable("CLAIMQ_KEY", self.ok(&format!("account key {name}")))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn db(&self) -> PathBuf {
        self.path("queue.db")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Written by another process: a descriptor that a thread of this one leaked into a fork would make it busy.
    pub fn write_script(&self, name: &str, body: &str) {
        self.write(name, "");
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
        let mut writer = self.shell(
            "printf '#!/bin/sh\\n%s\\n' \"$1\" > new.tmp; chmod 755 new.tmp; mv new.tmp \"$0\"",
        );
        Running::start(writer.args([name, body])).finish().success();
    }

    /// Empty while the file is missing.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    /// Any program, in the queue's folder and environment, with claimq on its `PATH`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!(
            "{}:/usr/local/bin:/usr/bin:/bin:/usr/sbin",
            Path::new(BINARY).parent().unwrap().display()
        );
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.path(""))
            .env("TZ", "UTC")
            .env("CLAIMQ_DB", self.db());
        command
            .envs(self.variables.iter().cloned())
            .current_dir(self.path(""));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shell_words::split(line).unwrap());
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.program("sh");
        command.args(["-c", script]);
        command
    }

    /// Runs `script` with a pseudo-terminal of `width` columns on all three streams.
    pub fn terminal(&self, width: usize, script: &str) -> PtySession {
        let mut command = self.shell(&format!("stty cols {width} rows 50; {script}"));
        command
            .stdin(Stdio::inherit())
            .stdout(Stdio::inherit())
            .stderr(Stdio::inherit())
            .env("TERM", "xterm");
        set_disposition(&mut command, Signal::SIGINT, SigHandler::SigDfl);
        spawn_command(command, Some(120_000)).unwrap()
    }

    pub fn spawn(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.spawn(line).finish()
    }

    pub fn spawn_sh(&self, script: &str) -> Running {
        Running::start(&mut self.shell(script))
    }

    pub fn sh(&self, script: &str) -> Outcome {
        self.spawn_sh(script).finish()
    }

    pub fn feed(&self, line: &str, input: impl Into<Vec<u8>>) -> Outcome {
        let mut running = Running::start(self.command(line).stdin(Stdio::piped()));
        let (mut stdin, input) = (running.child.stdin.take().unwrap(), input.into());
        std::thread::spawn(move || stdin.write_all(&input));
        running.finish()
    }

    /// Stdout without its last line break, of a command that must succeed.
    pub fn ok(&self, line: &str) -> String {
        self.run(line).success()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    /// The JSON error of a command that must be refused with `code`, and with the exit code that goes with it.
    #[track_caller]
    pub fn refused(&self, line: &str, code: &str) -> Value {
        self.run(&format!("--json {line}")).refused(code)
    }

    pub fn add(&self, line: &str) -> i64 {
        self.ok(&format!("add {line}")).parse().unwrap()
    }

    pub fn claim(&self, line: &str) -> Claim {
        let task = self.json(&format!("claim {line}"));
        Claim {
            id: task["id"].as_i64().unwrap(),
            token: task["token"].as_str().unwrap().to_owned(),
        }
    }

    pub fn task(&self, id: i64) -> Value {
        self.json(&format!("show {id}"))
    }

    pub fn status(&self, id: i64) -> String {
        self.ok(&format!("show {id} --field status"))
    }

    pub fn ids(&self, filters: &str) -> Vec<i64> {
        self.ok(&format!("list --format ids {filters}"))
            .lines()
            .map(|id| id.parse().unwrap())
            .collect()
    }

    pub fn log(&self, filters: &str) -> Vec<Value> {
        self.ok(&format!("log --json {filters}"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn events(&self, id: i64) -> Vec<String> {
        self.log(&id.to_string())
            .iter()
            .map(|entry| entry["event"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Each unread notice, as its kind and its task.
    pub fn inbox(&self) -> Vec<String> {
        let line =
            |notice: &Value| format!("{} {}", notice["kind"].as_str().unwrap(), notice["task"]);
        let notices = self.json("inbox");
        notices.as_array().unwrap().iter().map(line).collect()
    }

    pub fn await_empty_outbox(&self) {
        wait_until("no notice waits", || {
            let rules = self.json("notify list");
            (rules.as_array().unwrap().iter()).all(|rule| rule["waiting"] == 0)
        });
    }

    /// What `status --check` finds. Its exit code must agree.
    pub fn problems(&self, flags: &str) -> Vec<Value> {
        let outcome = self.run(&format!("status --check --json {flags}"));
        let report: Value = outcome.stdout.parse().unwrap();
        let problems = report["problems"].as_array().unwrap().clone();
        assert_eq!(outcome.code, Some(if problems.is_empty() { 0 } else { 8 }));
        problems
    }

    /// Starts `work`, and returns once `workers` lists it.
    pub fn listed_worker(&self, flags: &str) -> Running {
        let worker = self.spawn(&format!("work {flags}"));
        let is_listed = || (self.live_workers().iter()).any(|one| one["pid"] == worker.pid());
        wait_until("it is listed", is_listed);
        worker
    }

    pub fn live_workers(&self) -> Vec<Value> {
        let mut workers: Vec<Value> = serde_json::from_value(self.json("workers")).unwrap();
        workers.retain(|worker| worker["lost"] == false);
        workers
    }

    /// Asks the caller's workers to stop when it is dropped, since one of `work --start` never would.
    pub fn stopping_workers(&self) -> impl Drop + use<> {
        struct Guard(Queue);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.run("workers stop");
                if !std::thread::panicking() {
                    wait_until("the workers have left", || self.0.live_workers().is_empty());
                }
            }
        }
        Guard(self.clone())
    }

    /// Everything in the queue, to show that a command changed nothing.
    pub fn contents(&self) -> String {
        self.ok("export") + &self.ok("list --all --json")
    }

    /// A new queue, restored from this one's export.
    pub fn exported_copy(&self) -> Self {
        let copy = Self::new();
        copy.feed("import --restore", self.ok("export")).success();
        copy
    }

    /// The file, opened directly. It is the bundled SQLite, so it is safe beside running processes.
    pub fn sqlite(&self) -> rusqlite::Connection {
        assert!(self.db().exists(), "this test needs Queue::in_file");
        rusqlite::Connection::open(self.db()).unwrap()
    }

    fn schema(&self) -> Option<String> {
        Some(self.address().split_once("?schema=")?.1.to_owned())
    }

    /// Changes the tables behind claimq's back, as to let time pass.
    pub fn sql(&self, sql: &str) {
        match self.schema() {
            Some(schema) => {
                drop(postgres::shared().sql(&format!("SET search_path = {schema}; {sql}")))
            }
            None => self.sqlite().execute_batch(sql).unwrap(),
        }
    }

    /// Holds the write lock until it is dropped.
    pub fn lock(&self) -> Box<dyn std::any::Any> {
        if let Some(schema) = self.schema() {
            return Box::new(
                postgres::shared().hold(&postgres::queue_lock("pg_advisory_xact_lock", &schema)),
            );
        }
        let connection = self.sqlite();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        Box::new(connection)
    }
}

/// Asserts that `actual` has each field of `expected`, with the same value.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    let found: Value = expected
        .as_object()
        .unwrap()
        .keys()
        .map(|field| (field, actual[field].clone()))
        .collect();
    assert_eq!(found, expected, "in {actual}");
}

/// Asserts that an error's message or hint has each of `words`.
#[track_caller]
pub fn assert_says(error: &Value, words: &[&str]) {
    let text = format!(
        "{} {}",
        error["message"].as_str().unwrap(),
        error["hint"].as_str().expect("a hint")
    );
    assert!(
        words.iter().all(|word| text.contains(word)),
        "{words:?} is not all in: {text}"
    );
}
