//! A row of an import: a new task with its past and its links, and what it means for a task that
//! the queue has already.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::new::tag_set;
use crate::error::{Error, Result};
use crate::model::{
    Account, Clearable, Edit, Json, Key, Name, NewTask, Note, Status, Task, TaskId, Texts,
};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportRow {
    /// Where the row is, as `RowPlaces` counts.
    pub line: u64,
    pub task: NewTask,
    /// A status that `add` cannot give. It replaces the status in `task`.
    pub outcome: Option<Status>,
    pub created_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// In a workflow, `start_in` and `due_in` count from the slot, and stand in for the task's times.
    pub start_in: Option<Span>,
    pub due_in: Option<Span>,
    pub notes: Vec<Note>,
    pub links: Vec<ImportLink>,
    /// Whether an assignee who has no account here is left out, and not refused.
    pub assignee_may_be_unknown: bool,
    /// Whether the row itself gives tags, which then replace those of a task that it updates.
    #[serde(skip)]
    pub has_tags: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportLink {
    pub kind: LinkKind,
    pub to: LinkTarget,
    /// A required link that cannot be made refuses the import. Any other is dropped.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    BlockedBy,
    After,
    Blocks,
    Parent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkTarget {
    /// The id came from a flag, so it cannot be an id of the file's own.
    Task(TaskId),
    Id(TaskId),
    Key(Key),
    /// Only the queue can say whether this text is a key or an id.
    KeyOrId(Key),
}

impl LinkKind {
    /// Puts the row that has such a link and its target in order. A parent waits for its child.
    pub fn waiter_and_prerequisite<T>(self, row: T, target: T) -> (T, T) {
        match self {
            Self::BlockedBy | Self::After => (row, target),
            Self::Blocks | Self::Parent => (target, row),
        }
    }

    pub fn field(self) -> &'static str {
        match self {
            Self::BlockedBy => "blocked_by",
            Self::After => "after",
            Self::Blocks => "blocks",
            Self::Parent => "parent",
        }
    }
}

impl LinkTarget {
    /// The id that the target may mean.
    pub fn id(&self) -> Option<TaskId> {
        match self {
            Self::Task(id) | Self::Id(id) => Some(*id),
            Self::Key(_) => None,
            Self::KeyOrId(text) => text.parse().ok(),
        }
    }

    /// The keys that the target may mean, the likeliest first. `key:a` means `a` if no task has the whole text.
    pub fn keys(&self) -> Vec<Key> {
        match self {
            Self::Task(_) | Self::Id(_) => Vec::new(),
            Self::Key(text) | Self::KeyOrId(text) => {
                let keys = [&**text].into_iter().chain(text.strip_prefix("key:"));
                keys.map(Key::trusted).collect()
            }
        }
    }
}

impl fmt::Display for LinkTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(id) | Self::Id(id) => id.fmt(f),
            Self::Key(text) | Self::KeyOrId(text) => text.fmt(f),
        }
    }
}

/// What the number of a row stands for. It counts from 1.
#[derive(Clone, Debug, Default)]
pub enum RowPlaces {
    #[default]
    Lines,
    /// Each row is a file, and these are their names.
    Files(Arc<[String]>),
}

impl RowPlaces {
    /// Says where the row with this fault is.
    pub fn locate(&self, fault: Error, line: u64) -> Error {
        match self {
            Self::Files(names) if let Some(name) = names.get((line as usize).wrapping_sub(1)) => {
                fault.at(name)
            }
            _ => fault.at_line(line),
        }
    }
}

/// Which of a task's fields the file speaks for even where a row leaves them empty.
#[derive(Clone, Debug, Default)]
pub struct ImportCoverage {
    pub cleared_if_empty: Vec<Clearable>,
    pub has_tags: bool,
}

impl ImportRow {
    pub fn status(&self) -> Status {
        self.outcome.or(self.task.status).unwrap_or(Status::New)
    }

    pub fn has_parent(&self) -> bool {
        self.links.iter().any(|link| link.kind == LinkKind::Parent)
    }

    /// Roughly how much memory the row takes.
    pub fn bytes(&self) -> usize {
        let task = &self.task;
        let description = task.description.as_ref().map_or(0, |text| text.len());
        let payload = task.payload.as_ref().map_or(0, |json| json.as_str().len());
        let notes: usize = self.notes.iter().map(|note| note.len()).sum();
        description + payload + notes + 100 * (self.links.len() + task.tags.len())
    }

    /// Builds the row's task. The caller gives it its id.
    pub fn build(&self, author: Account, now: Timestamp) -> Result<Task> {
        let mut task = self.task.build(author, now)?;
        task.status = self.status();
        task.wake_at = task.delayed_until(now);
        if task.status.is_terminal() || task.status.is_done() {
            task.finished_at = Some(self.finished_at.unwrap_or(now));
        }
        task.created_at = self.created_at.or(self.finished_at).unwrap_or(now);
        Ok(task)
    }

    /// The edit that brings `task` up to date with this row. It is empty if nothing differs.
    pub fn edit_of(&self, task: &Task, texts: &Texts, coverage: &ImportCoverage) -> Edit {
        let new = &self.task;
        let mut edit = Edit {
            title: changed(&new.title, Some(&task.title)),
            description: changed(&new.description, texts.description.as_ref()),
            priority: changed(&new.priority, Some(&task.priority)),
            kind: changed(&new.kind, task.kind.as_ref()),
            due_at: changed(&new.due_at, task.due_at.as_ref()),
            scheduled_for: changed(&new.scheduled_for, task.scheduled_for.as_ref()),
            max_retries: changed(&new.max_retries, Some(&task.max_retries)),
            requires_review: changed(&new.requires_review, task.requires_review.as_ref()),
            stage: changed(&new.stage, Some(&task.stage)),
            mutex: changed(&new.mutex, task.mutex.as_ref()),
            reviewer: changed(&new.reviewer, task.reviewer.as_ref()),
            ..Edit::default()
        };
        edit.overrides.lane = changed(&new.lane, Some(task.lane_name())).map(Some);
        edit.overrides.assigned_to = changed(&new.assigned_to, task.assigned_to.as_ref()).map(Some);
        edit.overrides.status = self.status_for(task);
        let is_lost = |field: &Clearable| match field {
            Clearable::Description => new.description.is_none() && texts.description.is_some(),
            Clearable::DueAt => new.due_at.is_none() && task.due_at.is_some(),
            Clearable::ScheduledFor => new.scheduled_for.is_none() && task.scheduled_for.is_some(),
            _ => false,
        };
        edit.clear = coverage.cleared_if_empty.clone();
        edit.clear.retain(is_lost);
        // Fields that were added to the payload in this queue are kept.
        match [&new.payload, &texts.payload].map(|json| json.as_ref().map(Json::to_value)) {
            [Some(Value::Object(mut wanted)), Some(Value::Object(stored))] => {
                wanted.retain(|name, value| stored.get(name) != Some(value));
                edit.set = Vec::from_iter(wanted);
            }
            _ => edit.payload = changed(&new.payload, texts.payload.as_ref()),
        }
        edit
    }

    /// The tags that `task` is to have.
    pub fn tags_for(&self, task: &Task, coverage: &ImportCoverage) -> Result<Vec<Name>> {
        let is_replaced = coverage.has_tags || self.has_tags;
        let kept = task.tags.iter().filter(|_| !is_replaced);
        tag_set(kept.chain(&self.task.tags).cloned())
    }

    /// A finished task stays so. One that failed, is in review or waits for a decision here can be
    /// finished by the file, but not made ready, for the file knows nothing of that.
    fn status_for(&self, task: &Task) -> Option<Status> {
        let wanted = self.outcome.or(self.task.status)?;
        let is_untouched =
            task.status.is_unstarted() && !task.stranded && task.last_error.is_none();
        let may_move = !task.status.is_terminal() && (wanted.is_terminal() || is_untouched);
        (may_move && wanted != task.status).then_some(wanted)
    }
}

/// Adds the way out for a column that has the name of `field`, and means something else.
pub fn or_leave_in_payload(fault: Error, field: impl fmt::Display) -> Error {
    let advice = fault.hint.clone().unwrap_or("correct it".into());
    let hint = format!("{advice}; or keep the column only in the payload with --map {field}=");
    fault.hint(hint)
}

fn changed<T: Clone + PartialEq>(wanted: &Option<T>, stored: Option<&T>) -> Option<T> {
    let is_other = |wanted: &&T| Some(*wanted) != stored;
    wanted.as_ref().filter(is_other).cloned()
}
