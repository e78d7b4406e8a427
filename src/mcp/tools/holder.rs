//! What the holder of a claim does: keep it, write notes under it, and end it.

use serde_json::Value;

use super::{Call, Effect, act};
use crate::error::Result;
use crate::mcp::arguments::{Lease, Token, arguments};
use crate::model::{Account, Action, Handoff, Json, Name, Note, Status};
use crate::queue::Queue;
use crate::selection::TaskRef;
use crate::time::Span;

arguments! {
    /// Extend your lease. Call it before a long step.
    pub struct Renew {
        id: TaskRef,
        // An agent should always give it, but a personal claim is renewed without.
        #[schemars(required)]
        token: Option<Token>,
        /// From now, like 30m
        lease: Option<Lease>,
        note: Option<Note>,
    }
}

impl Call for Renew {
    const NAME: &str = "renew-claim";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let lease = self.lease.map(|lease| lease.0);
        act(
            queue,
            self.id,
            self.token,
            Action::Renew { lease },
            self.note,
        )
    }
}

arguments! {
    /// Finish a task. Assigned work goes to review.
    pub struct Complete {
        id: TaskRef,
        token: Option<Token>,
        result: Option<Json>,
        note: Option<Note>,
    }
}

impl Call for Complete {
    const NAME: &str = "complete-task";
    const EFFECT: Effect = Effect::Repeatable;

    fn run(self, queue: &Queue) -> Result<Value> {
        let result = self.result;
        act(
            queue,
            self.id,
            self.token,
            Action::Done { result },
            self.note,
        )
    }
}

arguments! {
    /// Report a failed attempt. The task is retried while it has retries left.
    pub struct Fail {
        id: TaskRef,
        token: Option<Token>,
        reason: Note,
        /// Like 5m
        retry_in: Option<Span>,
        /// No retry could help
        permanent: bool,
        /// Ask a person the reason as a question; uses no retry
        needs_human: bool,
        /// That person's account
        to: Option<Account>,
    }
}

impl Call for Fail {
    const NAME: &str = "fail-task";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let action = Action::failure(
            self.retry_in,
            self.permanent,
            self.needs_human,
            self.to,
            "to",
        )?;
        act(queue, self.id, self.token, action, Some(self.reason))
    }
}

arguments! {
    /// Hand a task off, which ends your claim.
    pub struct Reassign {
        id: TaskRef,
        token: Option<Token>,
        /// What is done, what is left, and why
        note: Note,
        /// An account; without it, anyone
        to: Option<Account>,
        lane: Option<Name>,
        /// pending waits for a person
        #[schemars(extend("enum" = ["new", "pending", "deferred"]))]
        status: Option<Status>,
    }
}

impl Call for Reassign {
    const NAME: &str = "reassign-task";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let action = Action::Reassign(Handoff {
            to: self.to,
            lane: self.lane,
            status: self.status.unwrap_or(Status::New),
        });
        act(queue, self.id, self.token, action, Some(self.note))
    }
}

arguments! {
    /// Give a task back, using no retry.
    pub struct Release {
        id: TaskRef,
        #[schemars(required)]
        token: Option<Token>,
        /// Nobody claims it for this long, like 1h
        r#for: Option<Span>,
        note: Option<Note>,
    }
}

impl Call for Release {
    const NAME: &str = "release-task";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let delay = self.r#for;
        act(
            queue,
            self.id,
            self.token,
            Action::Release { delay },
            self.note,
        )
    }
}

arguments! {
    /// Write in a task's log. With the token, it renews your lease too.
    pub struct AddNote {
        id: TaskRef,
        token: Option<Token>,
        note: Note,
    }
}

impl Call for AddNote {
    const NAME: &str = "add-note";
    const EFFECT: Effect = Effect::Adds;
    const ALIASES: &[(&str, &str)] = &[("text", "note")];

    fn run(self, queue: &Queue) -> Result<Value> {
        act(queue, self.id, self.token, Action::Note, Some(self.note))
    }
}
