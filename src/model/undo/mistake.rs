//! One command's change to one task, and whether anything has come after it.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::former::{BY_WORKER, PARENT_RAN_AFTER};
use crate::model::field_changes::PREREQUISITES;
use crate::model::{Edge, Entry, Event, Prospect, Status, Task, TaskId};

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
    fn task_in(&self, field: &str) -> Option<TaskId> {
        self.extra.get(field)?.as_i64().map(TaskId)
    }

    /// The ancestor whose change reached this entry's task.
    pub fn came_down_from(&self) -> Option<TaskId> {
        self.task_in("with_task")
    }

    /// The prerequisite that the entry's task has lost or regained.
    pub fn prerequisite(&self) -> Option<TaskId> {
        self.task_in("prerequisite")
    }

    /// Keeps the `edge` that an edit replaced, when it made a prerequisite a child.
    pub fn remember_displaced(&mut self, edge: Edge) {
        (self.former).insert(PARENT_RAN_AFTER.to_owned(), edge.prospect.is_some().into());
    }

    pub fn changes(&self) -> Option<&Map<String, Value>> {
        self.extra.get("changes")?.as_object()
    }

    /// An edit that is repeated changes nothing the second time.
    fn is_empty_edit(&self) -> bool {
        self.event.can_be_undone() && self.changes().is_some_and(Map::is_empty)
    }

    /// Whether somebody changed the task, as opposed to writing about it or changing a prerequisite.
    fn is_a_change(&self) -> bool {
        use Event::{FollowUp, FollowUpEscalated, Heartbeat, Note};
        !matches!(self.event, Note | Heartbeat | FollowUp | FollowUpEscalated)
            && self.prerequisite().is_none()
            && !self.is_empty_edit()
    }
}

struct LinkChange {
    added: Vec<TaskId>,
    removed: Vec<TaskId>,
}

/// An edge that is to be made again.
pub struct Link {
    pub task: TaskId,
    pub prerequisite: TaskId,
    pub prospect: Option<Prospect>,
}

/// One command's change to one task.
pub struct Mistake<'a> {
    /// An edit that also overrides has two entries, and this is the second.
    pub entry: &'a Entry,
    content: Option<&'a Entry>,
    later: &'a [Entry],
    /// The first change to the task since.
    pub next: Option<&'a Entry>,
}

impl<'a> Mistake<'a> {
    /// The latest one in a task's `log` whose entry `fits`.
    pub fn find(log: &'a [Entry], fits: impl Fn(&Entry) -> bool) -> Option<Self> {
        (0..log.len()).rev().find_map(|place| {
            let entry =
                Some(&log[place]).filter(|entry| entry.event.can_be_undone() && fits(entry))?;
            let content = log[..place].last().filter(|earlier| {
                (earlier.event, entry.event) == (Event::Updated, Event::AdminOverride)
                    && earlier.former.is_empty()
                    && earlier.at == entry.at
            });
            if entry.is_empty_edit() && content.is_none_or(Entry::is_empty_edit) {
                return None;
            }
            let later = &log[place + 1..];
            let next = later.iter().find(|later| later.is_a_change());
            Some(Self {
                entry,
                content,
                later,
                next,
            })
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
        let changes = entries.filter_map(Entry::changes);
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
    fn link_changes(&self) -> [LinkChange; 2] {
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

    /// Whether it overrode more than the lane, which an author may change too.
    pub fn is_override(&self) -> bool {
        let mut fields = self.entry.changes().into_iter().flat_map(Map::keys);
        self.entry.event == Event::AdminOverride && fields.any(|field| field != "lane")
    }

    /// The links that an edit took from its task, or replaced by making that task a child.
    pub fn lost_links(&self) -> Vec<Link> {
        let task = self.entry.task;
        let link = |task, prerequisite, is_after: bool| Link {
            task,
            prerequisite,
            // Settling the change works the real prospect out.
            prospect: is_after.then_some(Prospect::Clear),
        };
        let mut links = Vec::new();
        for (change, is_after) in self.link_changes().into_iter().zip([false, true]) {
            links.extend(
                change
                    .removed
                    .into_iter()
                    .map(|other| link(task, other, is_after)),
            );
        }
        let parent = self
            .change_of("parent")
            .and_then(|change| change["to"].as_i64());
        let is_after = self
            .entry
            .former
            .get(PARENT_RAN_AFTER)
            .and_then(Value::as_bool);
        links.extend(
            parent
                .zip(is_after)
                .map(|(parent, is_after)| link(TaskId(parent), task, is_after)),
        );
        links
    }

    /// The prerequisites that an edit gave its task.
    pub fn added_links(&self) -> Vec<TaskId> {
        let changes = self.link_changes().into_iter();
        changes.flat_map(|change| change.added).collect()
    }

    /// An edit that brings a task back to life parks it at once for the prerequisites that it lost
    /// meanwhile. These are the entries of that, for the losses that still stand.
    pub fn own_parkings(&self) -> Vec<&'a Entry> {
        let is_own =
            |later: &&Entry| later.event == Event::PrerequisiteDropped && later.at == self.entry.at;
        let regains = self
            .later
            .iter()
            .filter(|later| later.event == Event::Undone);
        let regained = BTreeSet::from_iter(regains.filter_map(Entry::prerequisite));
        let stands = |own: &&Entry| own.prerequisite().is_some_and(|id| !regained.contains(&id));
        self.later
            .iter()
            .take_while(is_own)
            .filter(stands)
            .collect()
    }

    /// The status in which the whole command left the task.
    pub fn status_left(&self) -> Option<Status> {
        self.own_parkings().last().unwrap_or(&self.entry).to_status
    }

    pub fn left_alone_since(&self, other: &Task) -> bool {
        other.updated_at <= self.entry.at
    }

    /// Whether `task`, in getting a `prerequisite` back, gets one that is dropped and that nobody has
    /// decided about. A waiting task was parked at once for any that was dropped before the mistake.
    pub fn brings_a_loss(&self, task: &Task, prerequisite: &Task) -> bool {
        let is_waiting = matches!(task.status, Status::New | Status::Pending);
        prerequisite.is_abandoned() && !(is_waiting && self.left_alone_since(prerequisite))
    }

    pub fn changed_status(&self) -> bool {
        self.entry.former.get("status") != Some(&json!(self.entry.to_status))
    }

    pub(in crate::model) fn interrupted_a_command(&self) -> bool {
        self.entry.former.contains_key(BY_WORKER)
    }
}
