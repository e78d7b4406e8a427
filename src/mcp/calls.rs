//! Each tool's arguments, turned into the request that the command line would make.

use serde_json::{Value, json};

use super::reply;
use crate::error::{Error, Result};
use crate::keyword::keywords;
use crate::model::{
    Action, DescriptionFormat, Edit, Filter, Handoff, NewTask, Note, Overrides, Proof, Request, SecretHash, Status,
    Terms, Wanted,
};
use crate::queue::{ClaimRequest, Queue};
use crate::time::{Span, parse_due, parse_start};
use crate::wire::{Fields, TaskJson};

const PAGE: u32 = 25;
const LARGEST_PAGE: u32 = 200;

keywords!(Verdict as "verdict" {
    Accept = "accept",
    Return = "return",
});

pub fn create(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let defaults = NewTask { blocked_by: arguments.list("blocked_by")?, ..NewTask::default() };
    let new = arguments.new_task(&defaults, DescriptionFormat::Markdown)?;
    queue.write(|writer| {
        let (task, created) = writer.add(&new)?;
        reply::task(&TaskJson::added(&writer.view(task)?, created))
    })
}

pub fn claim(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let claimed = queue.claim(&ClaimRequest {
        id: arguments.parse("id")?,
        wanted: Wanted { lanes: arguments.list("lane")?, kinds: arguments.list("type")?, except: Vec::new() },
        terms: Terms {
            lease: arguments.parse_with("lease", Span::parse_positive)?,
            max_lease: arguments.parse_with("max_lease", Span::parse_positive)?,
            personal: false,
        },
        without_log: false,
    })?;
    claimed.map_or(Ok(json!({ "task": null })), |claimed| reply::task(&TaskJson::claimed(&claimed)))
}

pub fn get(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let id = arguments.require("id")?;
    let detail = queue.read(|reader| reader.detail(reader.task(id)?, None))?;
    let task = TaskJson::detailed(&detail);
    Ok(match arguments.take("field", |field| field.text())? {
        Some(path) => json!({ "task": { "id": id, &path: task.field(&path)?.to_value() } }),
        None => reply::task(&task)?,
    })
}

pub fn list(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let filter = Filter {
        text: arguments.take("text", |field| field.text())?,
        statuses: arguments.list("status")?,
        stages: arguments.list("stage")?,
        all: arguments.flag("all")?,
        lanes: arguments.list("lane")?,
        kinds: arguments.list("type")?,
        priorities: arguments.list("priority")?,
        assigned_to: arguments.parse("assigned_to")?,
        author: arguments.parse("author")?,
        source: arguments.parse("source")?,
        mine: arguments.flag("mine")?,
        ready: arguments.flag("ready")?,
        overdue: arguments.flag("overdue")?,
        sort: arguments.parse("sort")?,
        limit: Some(arguments.count("limit")?.unwrap_or(PAGE).clamp(1, LARGEST_PAGE)),
        offset: arguments.count("offset")?.unwrap_or(0),
    };
    queue.read(|reader| {
        let mut summaries = Vec::new();
        reader.list(&filter, |task, waits| {
            summaries.push(reply::summary(&task, &waits));
            Ok(())
        })?;
        Ok(reply::page(summaries, filter.offset, reader.count(&filter)?))
    })
}

pub fn renew(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let action = Action::Renew { lease: arguments.parse_with("lease", Span::parse_positive)? };
    act(queue, action, arguments.parse("note")?, arguments)
}

pub fn complete(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let action = Action::Done { result: arguments.json("result")? };
    act(queue, action, arguments.parse("note")?, arguments)
}

pub fn fail(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let (retry_in, permanent) = (arguments.parse("retry_in")?, arguments.flag("permanent")?);
    let action = Action::failure(retry_in, permanent, arguments.flag("needs_human")?, arguments.parse("to")?)?;
    act(queue, action, Some(arguments.require("reason")?), arguments)
}

pub fn reassign(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let status = arguments.parse("status")?.unwrap_or(Status::New);
    let action = Action::Reassign(Handoff { to: arguments.parse("to")?, lane: arguments.parse("lane")?, status });
    act(queue, action, Some(arguments.require("note")?), arguments)
}

pub fn release(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let action = Action::Release { delay: arguments.parse("for")? };
    act(queue, action, arguments.parse("note")?, arguments)
}

pub fn note(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    act(queue, Action::Note, Some(arguments.require("note")?), arguments)
}

pub fn review(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    match arguments.require("verdict")? {
        Verdict::Accept => act(queue, Action::Accept, arguments.parse("note")?, arguments),
        Verdict::Return => act(queue, Action::Return, Some(arguments.require("note")?), arguments),
    }
}

pub fn edit(queue: &Queue, arguments: &mut Fields) -> Result<Value> {
    let assigned_to = match (arguments.parse("assigned_to")?, arguments.flag("unassign")?) {
        (Some(_), true) => return Err(Error::invalid("assigned_to and unassign conflict").hint("give one of them")),
        (None, false) => None,
        (account, _) => Some(account),
    };
    let edit = Edit {
        title: arguments.parse("title")?,
        description: arguments.description(DescriptionFormat::Markdown)?,
        payload: arguments.json("payload")?,
        set: Vec::new(),
        priority: arguments.parse("priority")?,
        kind: arguments.parse("type")?,
        due_at: arguments.parse_with("due_at", parse_due)?,
        scheduled_for: arguments.parse_with("scheduled_for", parse_start)?,
        max_retries: arguments.count("max_retries")?,
        requires_review: arguments.yes_or_no("requires_review")?,
        stage: arguments.parse("stage")?,
        block_on: arguments.list("block_on")?,
        unblock: arguments.list("unblock")?,
        clear: arguments.list("clear")?,
        overrides: Overrides {
            status: arguments.parse("status")?,
            assigned_to,
            lane: arguments.parse("lane")?.map(Some),
            release: arguments.flag("release")?,
            reset_retries: arguments.flag("reset_retries")?,
        },
    };
    act(queue, Action::Edit(Box::new(edit)), arguments.parse("note")?, arguments)
}

fn act(queue: &Queue, action: Action, note: Option<Note>, arguments: &mut Fields) -> Result<Value> {
    let id = arguments.require("id")?;
    let proof = arguments.parse_with("token", |token| Ok(Proof::Token(SecretHash::of(token))))?.unwrap_or(Proof::None);
    let view = queue.write(|writer| writer.view(writer.act(id, &Request { action, note, proof })?))?;
    reply::task(&TaskJson::of(&view))
}
