//! What `undo` reverses, as a task's log tells it.
//!
//! The entry of a cancel, a deferral, a trashing or an edit keeps the `former` values of the fields that
//! it changed, under their names in an export. An edit's texts and links are in its `changes` already.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::field_changes::PREREQUISITES;
use crate::error::{Code, Error, Result};
use crate::model::{Entry, Event, Status, Task, TaskId};

/// This key among the former values says that a worker was running the task.
const BY_WORKER: &str = "worker";

/// The values in `before` of the fields that differ in `after`. The status is always among them, so
/// that an entry with no former values is one that cannot be undone.
pub(in crate::model) fn former_values(before: &Task, after: &Task) -> Map<String, Value> {
    let (old, new) = (json!(before), json!(after));
    // A field that has its default may be left out on either side.
    let names = [&old, &new]
        .map(Value::as_object)
        .into_iter()
        .flatten()
        .flat_map(Map::keys);
    let changed = names.filter(|name| *name == "status" || old[name] != new[name]);
    let mut former = Map::from_iter(changed.map(|name| (name.clone(), old[name].clone())));
    if before.claim.iter().any(|claim| claim.worker.is_some()) {
        former.insert(BY_WORKER.to_owned(), true.into());
    }
    former
}

impl Event {
    pub fn can_be_undone(self) -> bool {
        use Event::{AdminOverride, Cancelled, Deferred, Trashed, Updated};
        matches!(
            self,
            Cancelled | Deferred | Trashed | Updated | AdminOverride
        )
    }
}

impl Entry {
    /// The task that one of the event's own fields names.
    pub fn task_in(&self, field: &str) -> Option<TaskId> {
        self.extra.get(field)?.as_i64().map(TaskId)
    }

    /// Whether somebody changed the task, as opposed to writing about it or changing a prerequisite.
    fn is_a_change(&self) -> bool {
        use Event::{FollowUp, FollowUpEscalated, Heartbeat, Note};
        !matches!(self.event, Note | Heartbeat | FollowUp | FollowUpEscalated)
            && self.task_in("prerequisite").is_none()
    }
}

pub struct LinkChange {
    pub added: Vec<TaskId>,
    pub removed: Vec<TaskId>,
}

/// One command's change to one task.
pub struct Mistake<'a> {
    /// An edit that also overrides has two entries, and this is the second.
    pub entry: &'a Entry,
    content: Option<&'a Entry>,
    /// The first change to the task since.
    pub next: Option<&'a Entry>,
}

impl<'a> Mistake<'a> {
    /// The latest one in a task's `log` whose entry `fits`.
    pub fn find(log: &'a [Entry], fits: impl Fn(&Entry) -> bool) -> Option<Self> {
        let place = (log.iter()).rposition(|entry| entry.event.can_be_undone() && fits(entry))?;
        let entry = &log[place];
        let is_content = |earlier: &&Entry| {
            (earlier.event, entry.event) == (Event::Updated, Event::AdminOverride)
                && earlier.former.is_empty()
                && earlier.at == entry.at
        };
        Some(Self {
            entry,
            content: log[..place].last().filter(is_content),
            next: log[place + 1..].iter().find(|later| later.is_a_change()),
        })
    }

    pub fn is_undone(&self) -> bool {
        self.next.is_some_and(|next| next.event == Event::Undone)
    }

    /// The command that made it, and the word that completes "the task was …".
    pub fn words(&self) -> (&'static str, &'static str) {
        match self.entry.event {
            Event::Cancelled => ("cancel", "cancelled"),
            Event::Deferred => ("defer", "deferred"),
            Event::Trashed => ("trash", "trashed"),
            _ => ("edit", "edited"),
        }
    }

    /// Each field that an edit changed, with its values `from` and `to`.
    pub fn changes(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let entries = self.content.into_iter().chain([self.entry]);
        let changes = entries.filter_map(|entry| entry.extra.get("changes")?.as_object());
        changes
            .flatten()
            .map(|(name, change)| (name.as_str(), change))
    }

    pub fn change_of(&self, field: &str) -> Option<&'a Value> {
        let mut changes = self.changes();
        changes.find_map(|(name, change)| (name == field).then_some(change))
    }

    /// `Some(None)` means that an edit gave the task its first parent.
    pub fn former_parent(&self) -> Option<Option<TaskId>> {
        Some(self.change_of("parent")?["from"].as_i64().map(TaskId))
    }

    /// What an edit did to `blocked_by`, and to `after`.
    pub fn link_changes(&self) -> [LinkChange; 2] {
        PREREQUISITES.map(|field| {
            let [from, to] = ["from", "to"].map(|side| {
                let listed = self.change_of(field).map(|change| &change[side]);
                listed
                    .and_then(|ids| BTreeSet::<TaskId>::deserialize(ids).ok())
                    .unwrap_or_default()
            });
            LinkChange {
                added: to.difference(&from).copied().collect(),
                removed: from.difference(&to).copied().collect(),
            }
        })
    }

    /// The parent and the prerequisites that an edit took away.
    pub fn former_relatives(&self) -> Vec<TaskId> {
        let removed = self
            .link_changes()
            .into_iter()
            .flat_map(|change| change.removed);
        removed.chain(self.former_parent().flatten()).collect()
    }

    pub fn only_added_prerequisites(&self) -> bool {
        self.entry.event == Event::Updated
            && self
                .changes()
                .all(|(field, _)| PREREQUISITES.contains(&field))
            && self.former_relatives().is_empty()
    }

    pub fn changed_status(&self) -> bool {
        self.entry.former.get("status") != Some(&json!(self.entry.to_status))
    }

    pub(in crate::model) fn interrupted_a_command(&self) -> bool {
        self.entry.former.contains_key(BY_WORKER)
    }
}

/// The task with `former` values in place of its own.
pub(in crate::model) fn restored(task: &Task, former: &Map<String, Value>) -> Result<Task> {
    let mut fields = json!(task);
    if let Value::Object(fields) = &mut fields {
        fields.extend(former.clone());
        fields.retain(|_, value| !value.is_null());
    }
    let restored = Task::deserialize(&fields).map_err(|cause| {
        let fault = format!("the log of task {} cannot be read: {cause}", task.id);
        Error::new(Code::Damaged, fault).hint("put the task right with `claimq edit`")
    })?;
    Ok(Task {
        claim: task.claim.clone(),
        done_token: task.done_token.filter(|_| restored.status.is_done()),
        open_prerequisites: task.open_prerequisites,
        open_gates: task.open_gates,
        children: task.children,
        ..restored
    })
}

/// The latest time that a task was parked for lost prerequisites.
pub struct Parking<'a> {
    /// The entry that parked the task.
    pub start: &'a Entry,
    /// The prerequisites that it has lost since then, but for those whose loss was undone.
    pub lost: Vec<TaskId>,
    /// The status that it would have by now, had it not been parked.
    pub status: Status,
}

impl<'a> Parking<'a> {
    /// There is none once a person has decided that the task is to run.
    pub fn latest(log: &'a [Entry]) -> Option<Self> {
        let (mut regained, mut lost, mut status) = (Vec::new(), Vec::new(), None);
        for entry in log.iter().rev() {
            match (entry.event, entry.task_in("prerequisite")) {
                (Event::Undone, Some(id)) => regained.push(id),
                (Event::PrerequisiteDropped, Some(id)) => {
                    match regained.iter().position(|other| *other == id) {
                        Some(place) => _ = regained.swap_remove(place),
                        None => lost.push(id),
                    }
                    if entry.former.contains_key("stranded") {
                        let status = status.or(entry.from_status)?;
                        return Some(Self {
                            start: entry,
                            lost,
                            status,
                        });
                    }
                }
                (Event::Answered, _) => status = status.or(Some(Status::New)),
                (Event::Asked | Event::Reassigned, _) => status = status.or(Some(Status::Pending)),
                (Event::Reopened, _) => return None,
                _ => {}
            }
        }
        None
    }
}
