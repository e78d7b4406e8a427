//! The tools that take a claim, keep it, write notes under it and end it.

use serde_json::{Value, json};

use super::act::act;
use super::arguments::{arguments, missing};
use super::reply;
use super::values::{Expected, LeaseLength, NameFilter, one_of};
use crate::error::Result;
use crate::json::TaskJson;
use crate::model::{Account, Action, Handoff, Json, Name, Note, SecretHash, Status, Terms, Wanted};
use crate::queue::{ClaimRequest, Queue};
use crate::selection::TaskRef;
use crate::time::Span;

arguments! {
    /// Take the best ready task, or get null. Keep its id and token for the other tools. If the
    /// lease ends, the task goes to someone else.
    pub struct Claim {
        lane: NameFilter,
        r#type: NameFilter,
        id: Option<TaskRef>,
        /// Default 15m
        lease: Option<LeaseLength>,
        /// Default 24h
        max_lease: Option<LeaseLength>,
        /// With id: a new token for a claim of yours
        resume: bool,
    }
}

pub fn claim(queue: &Queue, args: Claim) -> Result<Value> {
    let request = ClaimRequest {
        id: args.id.map(|task| queue.find(&task)).transpose()?,
        wanted: Wanted {
            lanes: args.lane.0,
            kinds: args.r#type.0,
            ..Wanted::default()
        },
        terms: Terms {
            lease: args.lease.map(|lease| lease.0),
            max_lease: args.max_lease.map(|lease| lease.0),
            personal: false,
        },
        without_log: false,
    };
    let claimed = if args.resume {
        let id = request.id.ok_or_else(|| missing("id"))?;
        Some(queue.resume(id, request.terms)?)
    } else {
        queue.claim(&request)?
    };
    match claimed {
        Some(claimed) => reply::task(&TaskJson::claimed(&claimed)),
        None => Ok(json!({ "task": null })),
    }
}

arguments! {
    /// Extend your lease. Call it before a long step.
    pub struct Renew {
        id: TaskRef,
        token: Expected<SecretHash>,
        /// From now, like 30m
        lease: Option<LeaseLength>,
        note: Option<Note>,
    }
}

pub fn renew(queue: &Queue, args: Renew) -> Result<Value> {
    let lease = args.lease.map(|lease| lease.0);
    let action = Action::Renew { lease };
    act(queue, args.id, args.token.0, action, args.note)
}

arguments! {
    /// Finish a task. Assigned work goes to review.
    pub struct Complete {
        id: TaskRef,
        token: Option<SecretHash>,
        result: Option<Json>,
        note: Option<Note>,
    }
}

pub fn complete(queue: &Queue, args: Complete) -> Result<Value> {
    let result = args.result;
    let action = Action::Done { result };
    act(queue, args.id, args.token, action, args.note)
}

arguments! {
    /// Report a failed attempt. The task is retried while it has retries left.
    pub struct Fail {
        id: TaskRef,
        token: Option<SecretHash>,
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

pub fn fail(queue: &Queue, args: Fail) -> Result<Value> {
    let action = Action::failure(
        args.retry_in,
        args.permanent,
        args.needs_human,
        args.to,
        "to",
    )?;
    act(queue, args.id, args.token, action, Some(args.reason))
}

arguments! {
    /// Hand a task off, which ends your claim.
    pub struct Reassign {
        id: TaskRef,
        token: Option<SecretHash>,
        /// What is done, what is left, and why
        note: Note,
        /// An account; without it, anyone
        to: Option<Account>,
        lane: Option<Name>,
        /// pending waits for a person
        #[schema(one_of(&["new", "pending", "deferred"]))]
        status: Option<Status>,
    }
}

pub fn reassign(queue: &Queue, args: Reassign) -> Result<Value> {
    let action = Action::Reassign(Handoff {
        to: args.to,
        lane: args.lane,
        status: args.status.unwrap_or(Status::New),
    });
    act(queue, args.id, args.token, action, Some(args.note))
}

arguments! {
    /// Give a task back, using no retry.
    pub struct Release {
        id: TaskRef,
        token: Expected<SecretHash>,
        /// Nobody claims it for this long, like 1h
        r#for: Option<Span>,
        note: Option<Note>,
    }
}

pub fn release(queue: &Queue, args: Release) -> Result<Value> {
    let action = Action::Release { delay: args.r#for };
    act(queue, args.id, args.token.0, action, args.note)
}

arguments! {
    /// Write in a task's log. With the token, it renews your lease too.
    pub struct AddNote {
        id: TaskRef,
        token: Option<SecretHash>,
        note: Note,
    }
}

pub fn add_note(queue: &Queue, args: AddNote) -> Result<Value> {
    act(queue, args.id, args.token, Action::Note, Some(args.note))
}
