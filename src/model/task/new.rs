//! A task that is yet to be added, and the limits that every task keeps to.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{
    Account, Ancestry, Children, Command, Description, Json, Key, Name, Priority, SavedEnvironment,
    Source, Stage, Status, Task, TaskId, Texts, Title, lane_named,
};
use crate::time::Timestamp;

pub const MOST_PREREQUISITES: usize = 10_000;
const MOST_TAGS: usize = 100;
const DEFAULT_MAX_RETRIES: u32 = 3;

/// What `add` can set. An unset field takes its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTask {
    pub title: Option<Title>,
    pub description: Option<Description>,
    pub payload: Option<Json>,
    pub lane: Option<Name>,
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    pub priority: Option<Priority>,
    pub assigned_to: Option<Account>,
    pub max_retries: Option<u32>,
    pub blocked_by: Vec<TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskId>,
    pub scheduled_for: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub requires_review: Option<bool>,
    pub source: Option<Source>,
    pub source_id: Option<Source>,
    pub key: Option<Key>,
    pub status: Option<Status>,
    pub stage: Option<Stage>,
    pub command: Option<Command>,
    pub mutex: Option<Name>,
    pub parent: Option<TaskId>,
    pub tags: Vec<Name>,
    pub reviewer: Option<Account>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<SavedEnvironment>,
}

impl NewTask {
    /// Refuses what no queue would take, so that it can be refused before a queue is opened or created.
    pub fn validate(&self) -> Result<&Title> {
        if let Some(status) = self.status.filter(|status| !status.is_unstarted()) {
            return Err(
                Error::invalid(format!("a task cannot start with the status {status}"))
                    .hint("use new, pending or deferred"),
            );
        }
        if self.stage == Some(Stage::Trashed) {
            return Err(Error::invalid("a task cannot start in the trash")
                .hint("use active, draft, proposed or private"));
        }
        if self.blocked_by.len().max(self.after.len()) > MOST_PREREQUISITES {
            return Err(too_many_prerequisites());
        }
        tag_set(self.tags.clone())?;
        self.title
            .as_ref()
            .ok_or_else(|| Error::invalid("the title is missing").hint("every task needs a title"))
    }

    pub fn has_prerequisites(&self) -> bool {
        !(self.blocked_by.is_empty() && self.after.is_empty())
    }

    /// Builds the task. The caller gives it its id and its parent.
    pub fn build(&self, author: Account, now: Timestamp) -> Result<Task> {
        let mut task = Task {
            id: TaskId(0),
            title: self.validate()?.clone(),
            author,
            created_at: now,
            updated_at: now,
            status: self.status.unwrap_or(Status::New),
            stage: self.stage.unwrap_or(Stage::Active),
            trashed: false,
            lane: self.lane.clone().and_then(lane_named),
            kind: self.kind.clone(),
            priority: self.priority.unwrap_or(Priority::Normal),
            assigned_to: self.assigned_to.clone(),
            claim: None,
            done_token: None,
            completed_by: None,
            finished_at: None,
            retry_count: 0,
            max_retries: self.max_retries.unwrap_or(DEFAULT_MAX_RETRIES),
            scheduled_for: self.scheduled_for,
            retry_at: None,
            due_at: self.due_at,
            requires_review: self.requires_review,
            source: self.source.clone(),
            source_id: self.source_id.clone(),
            key: self.key.clone(),
            calls: 0,
            last_call: None,
            last_error: None,
            stranded: false,
            quiet_since: now,
            follow_ups: 0,
            open_prerequisites: 0,
            wake_at: None,
            claims: 0,
            last_attempt: None,
            runs_on: self.command.as_ref().map(Command::runs_on),
            mutex: self.mutex.clone(),
            slot: None,
            parent: None,
            parent_author: None,
            parent_attempt: None,
            children: Children::default(),
            splits: None,
            question: None,
            reviewer: self.reviewer.clone(),
            tags: tag_set(self.tags.clone())?,
            dropped_prerequisites: Vec::new(),
            open_gates: 0,
            ancestry: Ancestry::default(),
            delegated: self.assigned_to.is_some(),
            formerly_involved: Vec::new(),
            schedule: None,
            returned_to: None,
        };
        task.wake_at = task.delayed_until(now);
        Ok(task)
    }

    pub fn texts(&self) -> Texts {
        Texts {
            description: self.description.clone(),
            payload: self.payload.clone(),
            result: None,
            command: self.command.clone(),
            environment: self.environment.clone(),
        }
    }
}

pub fn too_many_prerequisites() -> Error {
    Error::invalid(format!(
        "a task can have at most {MOST_PREREQUISITES} prerequisites"
    ))
    .hint("add tasks that each wait for some of the prerequisites, and wait for those tasks")
}

/// Sorts tags and drops repeats, as a task keeps them.
pub fn tag_set(tags: impl IntoIterator<Item = Name>) -> Result<Vec<Name>> {
    let mut tags = Vec::from_iter(tags);
    tags.sort();
    tags.dedup();
    if tags.len() > MOST_TAGS {
        return Err(
            Error::invalid(format!("a task can have at most {MOST_TAGS} tags"))
                .hint("keep the rest in the payload"),
        );
    }
    Ok(tags)
}
