//! The tools that move a task through its life: from a claim, to its end, to a review.

use serde_json::{Value, json};

use super::arguments::{arguments, missing};
use super::reply;
use super::values::{LeaseLength, NameFilter, ReasonType, ReviewVerdict, one_of};
use crate::error::{Error, Result};
use crate::json::TaskJson;
use crate::model::{
    Account, Action, Handoff, Json, Name, Note, Proof, Request, SecretHash, Status, TaskId, Terms,
    Wanted,
};
use crate::queue::{ClaimRequest, Queue, TaskQuery, UndoRequest};
use crate::selection::TaskRef;
use crate::time::Span;

/// No reply has room for more.
const MOST_PREVIEWS: usize = 200;

/// Does one thing to one task, and answers with the task.
pub fn act(
    queue: &Queue,
    id: TaskRef,
    token: Option<SecretHash>,
    action: Action,
    note: Option<Note>,
) -> Result<Value> {
    let proof = token.map_or(Proof::None, Proof::Token);
    let request = Request::new(action).note(note).proof(proof);
    reply::task(&TaskJson::of(&queue.act(queue.find(&id)?, &request)?))
}

arguments! {
    /// Take the best ready task, or get null. Keep its id and token. If the lease ends, you lose it.
    pub struct Claim {
        lane: NameFilter,
        r#type: NameFilter,
        id: Option<TaskRef>,
        lease: Option<LeaseLength>,
        max_lease: Option<LeaseLength>,
        /// A new token for a claim of yours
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
        queue.resume(request.id, request.terms)?
    } else {
        queue.claim(&request, 1)?.pop()
    };
    match claimed {
        Some(claimed) => reply::task(&TaskJson::claimed(&claimed)),
        None if args.resume => {
            Ok(json!({ "task": null, "hint": "you hold no task; call again without resume" }))
        }
        None => Ok(json!({ "task": null })),
    }
}

arguments! {
    /// Extend your lease. Call it before a long step.
    pub struct Renew {
        id: TaskRef,
        token: Option<SecretHash>,
        /// From now, like 30m
        lease: Option<LeaseLength>,
        note: Option<Note>,
    }
}

pub fn renew(queue: &Queue, args: Renew) -> Result<Value> {
    let lease = args.lease.map(|lease| lease.0);
    let action = Action::Renew { lease };
    act(queue, args.id, args.token, action, args.note)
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
        reason_type: Option<ReasonType>,
    }
}

pub fn fail(queue: &Queue, args: Fail) -> Result<Value> {
    if args.reason_type == Some(ReasonType::Error) && args.needs_human {
        let fault = "needs_human conflicts with that reason_type";
        return Err(Error::invalid(fault).hint("give one of them"));
    }
    let action = Action::failure(
        args.retry_in,
        args.permanent || args.reason_type == Some(ReasonType::Permanent),
        args.needs_human || args.reason_type == Some(ReasonType::NeedsHuman),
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
        token: Option<SecretHash>,
        /// Nobody claims it for this long, like 1h
        r#for: Option<Span>,
        note: Option<Note>,
    }
}

pub fn release(queue: &Queue, args: Release) -> Result<Value> {
    let action = Action::Release { delay: args.r#for };
    act(queue, args.id, args.token, action, args.note)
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

arguments! {
    /// Accept finished work that you are to review, or return it with a note.
    pub struct Review {
        id: TaskRef,
        verdict: ReviewVerdict,
        note: Option<Note>,
    }
}

pub fn review(queue: &Queue, args: Review) -> Result<Value> {
    let action = match args.verdict {
        ReviewVerdict::Accept => Action::Accept,
        ReviewVerdict::Return if args.note.is_none() => return Err(missing("note")),
        ReviewVerdict::Return => Action::Return,
    };
    act(queue, args.id, None, action, args.note)
}

arguments! {
    /// Answer a pending task's question, which makes it new again.
    pub struct Answer {
        id: TaskRef,
        text: Note,
    }
}

pub fn answer(queue: &Queue, args: Answer) -> Result<Value> {
    act(queue, args.id, None, Action::Answer, Some(args.text))
}

arguments! {
    /// Drop a task that you wrote.
    pub struct Cancel {
        id: TaskRef,
        /// Its sub-tasks too
        tree: bool,
        note: Option<Note>,
    }
}

pub fn cancel(queue: &Queue, args: Cancel) -> Result<Value> {
    if !args.tree {
        return act(queue, args.id, None, Action::Cancel, args.note);
    }
    let id = queue.find(&args.id)?;
    let cancelled = queue.cancel_trees(&[id], args.note.as_ref())?;
    let mut answer = current(queue, id)?;
    answer["cancelled_descendants"] = cancelled.into();
    Ok(answer)
}

arguments! {
    /// Take back a task's latest cancel, defer, trash or edit.
    pub struct Undo {
        id: TaskRef,
        tree: bool,
        dry_run: bool,
    }
}

pub fn undo(queue: &Queue, args: Undo) -> Result<Value> {
    let id = queue.find(&args.id)?;
    let mut undone = queue.undo(&UndoRequest {
        ids: &[id],
        tree: args.tree,
        note: None,
        dry_run: args.dry_run,
    })?;
    let mut answer = if args.dry_run {
        let mut previews = Vec::new();
        undone.previews.each(|preview| {
            let mut preview = json!({ "id": preview.id, "changes": preview.changes });
            reply::cut_changes(&mut preview["changes"]);
            previews.extend((previews.len() < MOST_PREVIEWS).then_some(preview));
            Ok(())
        })?;
        json!({ "dry_run": true, "tasks": reply::fitting(previews.into_iter(), reply::BODY) })
    } else {
        current(queue, id)?
    };
    answer["undone_descendants"] = undone.descendants.into();
    answer["unparked"] = undone.unparked.into();
    if undone.has_left_descendants {
        answer["hint"] = "the same call changed sub-tasks too; tree takes those back".into();
    }
    Ok(answer)
}

fn current(queue: &Queue, id: TaskId) -> Result<Value> {
    let mut answer = Value::Null;
    queue.each_view(TaskQuery::Ids(&[id]), |view| {
        answer = reply::task(&TaskJson::of(&view))?;
        Ok(())
    })?;
    Ok(answer)
}
