//! Runs the tools on one queue, for the one caller of a server on stdio.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::Value;

use super::table::offered_to;
use super::tool::Tool;
use crate::error::Result;
use crate::model::{Context, SecretHash, TaskId};
use crate::queue::{Access, Pool, Queue};

/// Creates the queue's file, where the caller's settings put it.
type CreateQueue = Box<dyn Fn() -> Result<()> + Send + Sync>;

pub struct Toolbox {
    access: Access,
    create_queue: CreateQueue,
    pool: Pool,
}

impl Toolbox {
    /// Fails if the caller's key is wrong, so that a server stops before it speaks.
    pub fn new(access: Access, create_queue: CreateQueue) -> Result<Self> {
        let toolbox = Self {
            access,
            create_queue,
            // An agent's server is mostly idle, and should then hold no WAL.
            pool: Pool::new(false),
        };
        toolbox.caller()?;
        Ok(toolbox)
    }

    pub fn offered(&self) -> Vec<&'static Tool> {
        offered_to(self.caller().ok().as_ref())
    }

    /// Runs a tool on the text of a JSON object. Once `cancelled` is set, a call that still waits for
    /// the write lock does nothing.
    pub fn call(&self, tool: &Tool, arguments: &str, cancelled: &Arc<AtomicBool>) -> Result<Value> {
        let call = |queue: &Queue| tool.call(queue, arguments);
        // If any tool created the file, a mistyped path would look like a queue with no work.
        if tool.adds_task && self.access.is_missing() {
            // A call that is refused must leave no file.
            call(&self.access.scratch()?)?;
            (self.create_queue)()?;
        }
        self.pool.run(&self.access, cancelled, call)
    }

    /// Releases the claim, if any, whose token is in a reply that will never reach the caller.
    pub fn release_claim_in(&self, reply: &Value) -> Result<()> {
        let task = &reply["task"];
        let Some((id, token)) = task["id"].as_i64().zip(task["token"].as_str()) else {
            return Ok(());
        };
        let give_back = |queue: &Queue| queue.give_back(TaskId(id), SecretHash::of(token));
        self.pool.run(&self.access, &Arc::default(), give_back)
    }

    /// A missing file counts as an empty queue.
    fn caller(&self) -> Result<Context> {
        if self.access.is_missing() {
            return self.access.scratch()?.whoami();
        }
        (self.pool).run(&self.access, &Arc::default(), Queue::prove_caller)
    }
}
