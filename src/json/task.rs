//! A task and a log entry, as scripts see them.

use std::ffi::OsString;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::members::members;
use crate::error::{Error, OrCannot, Result, quoted};
use crate::model::file_name::exact_title;
use crate::model::{
    Attempt, Claim, Command, Description, Entry, Json, Question, SavedEnvironment, Status, Task,
    TaskId, TaskView, Title,
};
use crate::queue::{Added, Claimed, Detail, Location, Relative};
use crate::time::Span;

/// Declares each field once, both for the JSON and for the header of a CSV.
macro_rules! task_fields {
    ($view:ident, $task:ident; $($name:literal => $value:expr,)+) => {
        pub const TASK_FIELDS: &[&str] = &[$($name),+];

        fn write_fields<M: SerializeMap>($view: &TaskView, map: &mut M) -> Result<(), M::Error> {
            let $task = &$view.task;
            $(map.serialize_entry($name, &$value)?;)+
            Ok(())
        }
    };
}

// A new field goes at the end, since it becomes the next column of the CSV.
task_fields! {
    view, task;
    "id" => task.id,
    "title" => task.title,
    "status" => task.status,
    "stage" => task.shown_stage(),
    "priority" => task.priority,
    "lane" => task.lane,
    "type" => task.kind,
    "description" => view.texts.description,
    "payload" => view.texts.payload,
    "result" => view.texts.result,
    "author" => task.author,
    "assigned_to" => task.assigned_to,
    "claimed_by" => task.holder(),
    "claimed_at" => task.claim.as_ref().map(|claim| claim.since),
    "lease_expires_at" => task.claim.as_ref().and_then(Claim::expires_at),
    "completed_by" => task.completed_by,
    "finished_at" => task.finished_at,
    "retry_count" => task.retry_count,
    "max_retries" => task.max_retries,
    "blocked_by" => view.prerequisites.blocked_by,
    "waiting_on" => view.waiting_on,
    "scheduled_for" => task.scheduled_for,
    "retry_at" => task.retry_at,
    "due_at" => task.due_at,
    "requires_review" => task.requires_review,
    "source" => task.source,
    "source_id" => task.source_id,
    "key" => task.key,
    "calls" => task.calls,
    "last_call" => task.last_call,
    "created_at" => task.created_at,
    "updated_at" => task.updated_at,
    "command" => view.texts.command.as_ref().map(|one| command(one, view.hides_variables)),
    "started_at" => task.last_attempt.as_ref().map(|attempt| attempt.started_at),
    "duration_ms" => task.last_attempt.as_ref().and_then(duration_ms),
    "exit_code" => task.last_attempt.as_ref().and_then(|attempt| attempt.exit_code),
    "host" => task.last_attempt.as_ref().and_then(|attempt| attempt.host.as_ref()),
    "mutex" => task.mutex,
    "slot" => task.slot,
    "tags" => task.tags,
    "parent" => task.parent,
    "progress" => progress(task),
    "question" => task.question.as_ref().map(question),
    "reviewer" => task.reviewer,
    "environment_file" => view.texts.environment.as_ref().map(SavedEnvironment::path),
    "worker_lost" => task.worker_lost_since().is_some(),
    "needs_worker" => view.needs_worker,
    "schedule" => task.schedule,
    "after" => view.prerequisites.after,
}

/// The fields of every task, and then those that only some answers have.
pub struct TaskJson<'a> {
    view: &'a TaskView,
    created: Option<bool>,
    /// Only this type has a token.
    claimed: Option<&'a Claimed>,
    detail: Option<&'a Detail>,
}

impl Serialize for TaskJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        write_fields(self.view, &mut map)?;
        if let Some(created) = self.created {
            map.serialize_entry("created", &created)?;
        }
        if let Some(claimed) = self.claimed {
            map.serialize_entry("token", claimed.token.reveal())?;
        }
        if let Some(detail) = self.detail {
            let log: Vec<_> = detail.log.iter().map(EntryJson).collect();
            map.serialize_entry("log", &log)?;
            if let Some(attempts) = &detail.attempts {
                map.serialize_entry("attempts", &Vec::from_iter(attempts.iter().map(attempt)))?;
            }
            map.serialize_entry("children", &detail.children)?;
            let is_child = |id| detail.children.binary_search(&id).is_ok();
            let prerequisites = detail.prerequisites.iter();
            let prerequisites =
                Vec::from_iter(prerequisites.map(|one| RelativeJson::of(one, is_child(one.id))));
            map.serialize_entry("prerequisites", &prerequisites)?;
            let omitted = self.view.prerequisites.len() - prerequisites.len();
            map.serialize_entry("prerequisites_omitted", &omitted)?;
            let ancestors = detail
                .ancestors
                .iter()
                .map(|one| RelativeJson::of(one, true));
            map.serialize_entry("ancestors", &Vec::from_iter(ancestors))?;
        }
        if let Some(notes) = &self.view.new_notes {
            map.serialize_entry("new_notes", &Vec::from_iter(notes.iter().map(new_note)))?;
        }
        if let Some(claimed) = self.claimed {
            map.serialize_entry("also_held", &claimed.also_held)?;
        }
        map.end()
    }
}

impl<'a> TaskJson<'a> {
    pub fn of(view: &'a TaskView) -> Self {
        Self {
            view,
            created: None,
            claimed: None,
            detail: None,
        }
    }

    pub fn added(view: &'a TaskView, created: bool) -> Self {
        Self {
            created: Some(created),
            ..Self::of(view)
        }
    }

    pub fn detailed(detail: &'a Detail) -> Self {
        Self {
            detail: Some(detail),
            ..Self::of(&detail.view)
        }
    }

    /// The value at a path such as `status` or `payload.url`. A path into a field that lacks it is
    /// not found.
    pub fn field(&self, path: &str) -> Result<Json> {
        let whole = serde_json::to_string(self)
            .and_then(Json::stored)
            .or_cannot("write JSON")?;
        let name = path.split('.').next().unwrap_or_default();
        if whole.at(name).is_none() {
            let (fields, _) = members(whole.as_str());
            let names = Vec::from_iter(fields.into_iter().map(|(name, _)| name));
            let fault = format!("a task has no field {}", quoted(name));
            return Err(Error::invalid(fault).hint(format!("use one of: {}", names.join(", "))));
        }
        whole.at(path).ok_or_else(|| {
            let fault = format!("task {} has nothing at {}", self.view.task.id, quoted(path));
            Error::not_found(fault).hint(format!("ask for the field {name} to see what it has"))
        })
    }

    pub fn claimed(claimed: &'a Claimed) -> Self {
        Self {
            claimed: Some(claimed),
            ..Self::detailed(&claimed.detail)
        }
    }
}

/// All that a key which can only add tasks is told.
pub fn receipt(added: &Added) -> Value {
    json!({ "id": added.id, "created": added.created })
}

fn command(command: &Command, hides_variables: bool) -> Value {
    let mut json = json!(command);
    if hides_variables {
        json["env"] = command.env.keys().cloned().collect();
    }
    json
}

fn question(question: &Question) -> Value {
    json!({ "text": question.text, "asked_by": question.asked_by, "at": question.at })
}

fn progress(task: &Task) -> Option<Value> {
    let children = task.children;
    (children.total > 0)
        .then(|| json!({ "finished": children.finished(), "total": children.total }))
}

/// A prerequisite or an ancestor is a struct, because a `Value` would respell the numbers of a result.
#[derive(Serialize)]
struct RelativeJson<'a> {
    id: TaskId,
    title: Option<&'a Title>,
    status: Option<Status>,
    result: Option<&'a Json>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    /// Only an ancestor or a child has this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Option<&'a Description>>,
}

impl<'a> RelativeJson<'a> {
    fn of(relative: &'a Relative, is_in_plan: bool) -> Self {
        let outline = relative.outline.as_ref();
        Self {
            id: relative.id,
            title: outline.map(|outline| &outline.title),
            status: outline.map(|outline| outline.status),
            result: relative.result.as_ref(),
            cut: relative.is_cut,
            description: is_in_plan.then_some(relative.description.as_ref()),
        }
    }
}

fn attempt(attempt: &Attempt) -> Value {
    json!({
        "number": attempt.number,
        "account": attempt.account,
        "host": attempt.host,
        "pid": attempt.pid,
        "started_at": attempt.started_at,
        "ended_at": attempt.ended_at,
        "duration_ms": duration_ms(attempt),
        "outcome": attempt.outcome,
        "exit_code": attempt.exit_code,
        "signal": attempt.signal,
    })
}

fn new_note(entry: &Entry) -> Value {
    json!({ "id": entry.id, "at": entry.at, "actor": entry.actor, "note": entry.note })
}

fn duration_ms(attempt: &Attempt) -> Option<i64> {
    attempt.duration().map(Span::millis)
}

pub struct EntryJson<'a>(pub &'a Entry);

impl Serialize for EntryJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (entry, mut map) = (self.0, serializer.serialize_map(None)?);
        map.serialize_entry("id", &entry.id)?;
        map.serialize_entry("task", &entry.task)?;
        map.serialize_entry("at", &entry.at)?;
        map.serialize_entry("event", &entry.event)?;
        map.serialize_entry("actor", &entry.actor)?;
        map.serialize_entry("via", &entry.via)?;
        map.serialize_entry("note", &entry.note)?;
        map.serialize_entry("from_status", &entry.from_status)?;
        map.serialize_entry("to_status", &entry.to_status)?;
        for (name, value) in &entry.extra {
            map.serialize_entry(name, value)?;
        }
        map.end()
    }
}

/// The variables that tell a shell worker or a worker's command about its task. The first three
/// identify the claim.
pub fn variables(
    task: &Task,
    payload: Option<&Json>,
    token: &str,
    queue: &Location,
) -> [(&'static str, OsString); 7] {
    let lane = task.lane.as_deref().unwrap_or_default();
    let kind = task.kind.as_deref().unwrap_or_default();
    [
        ("CLAIMQ_ID", task.id.to_string().into()),
        ("CLAIMQ_TOKEN", token.into()),
        ("CLAIMQ_DB", queue.without_password()),
        ("CLAIMQ_TITLE", exact_title(task, payload).as_ref().into()),
        ("CLAIMQ_LANE", lane.into()),
        ("CLAIMQ_TYPE", kind.into()),
        ("CLAIMQ_ATTEMPT", task.attempt().to_string().into()),
    ]
}
