//! Runs the tools on one queue, for one caller.
//!
//! A file is opened for each call, so that an idle server holds no WAL. A connection to PostgreSQL is
//! kept, because a login costs more than most calls.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::hints;
use super::table::TOOLS;
use super::tool::Tool;
use crate::error::{Code, Result};
use crate::model::{Context, SecretHash, TaskId};
use crate::queue::{Access, Queue};
use crate::time::Span;

/// How long a call waits for the write lock before it looks whether it was cancelled.
const LOCK_SLICE_MILLIS: i64 = 200;

/// Creates the queue's file, where the caller's settings put it.
type CreateQueue = Box<dyn Fn() -> Result<()> + Send + Sync>;

pub struct Toolbox {
    /// The timeout in `access` is one slice of `busy_timeout`.
    access: Access,
    busy_timeout: Duration,
    create_queue: CreateQueue,
    connection: Mutex<Option<Queue>>,
}

impl Toolbox {
    /// Fails if the caller's key is wrong, so that a server stops before it speaks.
    pub fn new(mut access: Access, create_queue: CreateQueue) -> Result<Self> {
        let busy_timeout = access.busy_timeout.duration();
        access.busy_timeout = (access.busy_timeout).min(Span::from_millis(LOCK_SLICE_MILLIS));
        let toolbox = Self {
            access,
            busy_timeout,
            create_queue,
            connection: Mutex::default(),
        };
        toolbox.whoami()?;
        Ok(toolbox)
    }

    /// Returns the tools to tell the caller of. This grants nothing, since the queue judges each call.
    pub fn offered(&self) -> Vec<&'static Tool> {
        let is_staff = self.whoami().is_ok_and(|caller| caller.is_staff());
        Vec::from_iter(TOOLS.iter().filter(|tool| is_staff || !tool.for_staff))
    }

    /// Runs a tool on the text of a JSON object. Once `cancelled` is set, a call that still waits for
    /// the write lock does nothing.
    pub fn call(&self, tool: &Tool, arguments: &str, cancelled: Arc<AtomicBool>) -> Result<Value> {
        let run = || {
            // If any tool created the file, a mistyped path would look like a queue with no work.
            if tool.creates_queue && self.access.is_missing() {
                // A call that is refused must leave no file.
                tool.call(&self.access.scratch()?, arguments)?;
                (self.create_queue)()?;
            }
            self.with_queue(cancelled, |queue| tool.call(queue, arguments))
        };
        run().map_err(hints::for_agent)
    }

    /// Releases the claim, if any, whose token is in a reply that will never reach the caller.
    pub fn release_claim_in(&self, reply: &Value) -> Result<()> {
        let task = &reply["task"];
        let Some((id, token)) = task["id"].as_i64().zip(task["token"].as_str()) else {
            return Ok(());
        };
        let (id, token) = (TaskId(id), SecretHash::of(token));
        self.with_queue(Arc::default(), |queue| queue.give_back(id, token))
    }

    /// A missing file counts as an empty queue.
    fn whoami(&self) -> Result<Context> {
        if self.access.is_missing() {
            return self.access.scratch()?.whoami();
        }
        self.with_queue(Arc::default(), Queue::whoami)
    }

    /// Runs `work`, and again for as long as the queue is busy and the caller still waits.
    fn with_queue<T>(
        &self,
        cancelled: Arc<AtomicBool>,
        work: impl Fn(&Queue) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        let still_waits =
            || started.elapsed() < self.busy_timeout && !cancelled.load(Ordering::Relaxed);
        let mut kept = (self.connection.lock()).unwrap_or_else(PoisonError::into_inner);
        let outcome = loop {
            let opened = kept.take().map_or_else(|| self.access.open(), Ok);
            let outcome = opened.and_then(|mut queue| {
                queue.cancel_on(Arc::clone(&cancelled));
                work(kept.insert(queue))
            });
            match outcome {
                Err(error) if error.code == Code::Busy && still_waits() => {}
                outcome => break outcome,
            }
        };
        // After a failure, such as a schema that was replaced, the next call starts afresh.
        let has_failed = matches!(&outcome, Err(error) if !error.code.is_refusal());
        kept.take_if(|queue| has_failed || !queue.is_remote());
        outcome
    }
}
