//! A task and a log entry, as scripts see them.

use std::ffi::OsString;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Attempt, Error, Result, quoted};
use crate::model::{
    Account, Call, Claim, Description, Entry, EntryId, Event, Json, Key, Name, Note, Priority, Source, Stage, Status,
    Task, TaskId, TaskView, Title, Via, Wait,
};
use crate::queue::{Claimed, Detail};
use crate::time::Timestamp;

#[derive(Serialize)]
pub struct TaskJson<'a> {
    id: TaskId,
    title: &'a Title,
    status: Status,
    stage: Stage,
    priority: Priority,
    lane: Option<&'a Name>,
    r#type: Option<&'a Name>,
    description: Option<&'a Description>,
    payload: Option<&'a Json>,
    result: Option<&'a Json>,
    author: &'a Account,
    assigned_to: Option<&'a Account>,
    claimed_by: Option<&'a Account>,
    claimed_at: Option<Timestamp>,
    lease_expires_at: Option<Timestamp>,
    completed_by: Option<&'a Account>,
    finished_at: Option<Timestamp>,
    retry_count: u32,
    max_retries: u32,
    blocked_by: &'a [TaskId],
    waiting_on: &'a [Wait],
    scheduled_for: Option<Timestamp>,
    retry_at: Option<Timestamp>,
    due_at: Option<Timestamp>,
    requires_review: Option<bool>,
    source: Option<&'a Source>,
    source_id: Option<&'a Source>,
    key: Option<&'a Key>,
    calls: u32,
    last_call: Option<&'a Call>,
    created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<bool>,
    /// Set only from a `Claimed`, which is the only type that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<Vec<EntryJson<'a>>>,
}

impl<'a> TaskJson<'a> {
    pub fn of(view: &'a TaskView) -> Self {
        let TaskView { task, texts, blocked_by, waiting_on } = view;
        Self {
            id: task.id,
            title: &task.title,
            status: task.status,
            stage: task.shown_stage(),
            priority: task.priority,
            lane: task.lane.as_ref(),
            r#type: task.kind.as_ref(),
            description: texts.description.as_ref(),
            payload: texts.payload.as_ref(),
            result: texts.result.as_ref(),
            author: &task.author,
            assigned_to: task.assigned_to.as_ref(),
            claimed_by: task.holder(),
            claimed_at: task.claim.as_ref().map(|claim| claim.since),
            lease_expires_at: task.claim.as_ref().and_then(Claim::expires_at),
            completed_by: task.completed_by.as_ref(),
            finished_at: task.finished_at,
            retry_count: task.retry_count,
            max_retries: task.max_retries,
            blocked_by,
            waiting_on,
            scheduled_for: task.scheduled_for,
            retry_at: task.retry_at,
            due_at: task.due_at,
            requires_review: task.requires_review,
            source: task.source.as_ref(),
            source_id: task.source_id.as_ref(),
            key: task.key.as_ref(),
            calls: task.calls,
            last_call: task.last_call.as_ref(),
            created_at: task.created_at,
            updated_at: task.updated_at,
            created: None,
            token: None,
            log: None,
        }
    }

    pub fn added(view: &'a TaskView, created: bool) -> Self {
        Self { created: Some(created), ..Self::of(view) }
    }

    pub fn detailed(detail: &'a Detail) -> Self {
        Self { log: Some(detail.log.iter().map(EntryJson::of).collect()), ..Self::of(&detail.view) }
    }

    /// The value at a path such as `status` or `payload.url`. A path into a field that lacks it is not found.
    pub fn field(&self, path: &str) -> Result<Json> {
        let whole = serde_json::to_string(self).and_then(Json::stored).trying("write JSON")?;
        let name = path.split('.').next().unwrap_or_default();
        if whole.at(name).is_none() {
            let fields =
                whole.to_value().as_object().map(|task| task.keys().cloned().collect::<Vec<_>>()).unwrap_or_default();
            return Err(Error::invalid(format!("a task has no field {}", quoted(name)))
                .hint(format!("use one of: {}", fields.join(", "))));
        }
        whole.at(path).ok_or_else(|| {
            Error::not_found(format!("task {} has nothing at {}", self.id, quoted(path)))
                .hint(format!("ask for the field {name} to see what it has"))
        })
    }

    pub fn claimed(claimed: &'a Claimed) -> Self {
        Self { token: Some(claimed.token.reveal()), ..Self::detailed(&claimed.detail) }
    }
}

#[derive(Serialize)]
pub struct EntryJson<'a> {
    id: EntryId,
    task: TaskId,
    at: Timestamp,
    event: Event,
    actor: Option<&'a Account>,
    via: Via,
    note: Option<&'a Note>,
    from_status: Option<Status>,
    to_status: Option<Status>,
    #[serde(flatten)]
    extra: &'a Map<String, Value>,
}

impl<'a> EntryJson<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        let &Entry { id, task, at, event, ref actor, via, ref note, from_status, to_status, ref extra } = entry;
        Self { id, task, at, event, actor: actor.as_ref(), via, note: note.as_ref(), from_status, to_status, extra }
    }
}

/// What a shell worker and a worker's command are told about their task. The first three identify the claim.
pub fn variables(task: &Task, token: &str, queue: &Path) -> [(&'static str, OsString); 7] {
    [
        ("CLAIMQ_ID", task.id.to_string().into()),
        ("CLAIMQ_TOKEN", token.into()),
        ("CLAIMQ_DB", queue.into()),
        ("CLAIMQ_TITLE", (*task.title).into()),
        ("CLAIMQ_LANE", task.lane.as_deref().unwrap_or_default().into()),
        ("CLAIMQ_TYPE", task.kind.as_deref().unwrap_or_default().into()),
        ("CLAIMQ_ATTEMPT", task.attempt().to_string().into()),
    ]
}
