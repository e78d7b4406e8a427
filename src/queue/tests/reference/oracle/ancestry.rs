//! What ancestors mean for a task in the model, which walks up to them whenever it is asked.

use std::collections::BTreeSet;

use super::{Oracle, Task};
use crate::model::{Account, Event, NoticeKind, Stage, Status, TaskId};

impl Oracle {
    /// The nearest first. The bound is for a move that is about to be refused as a cycle.
    pub fn ancestors(&self, task: &Task) -> impl Iterator<Item = &Task> {
        let parent = |task: &Task| self.tasks.get(&task.parent?);
        std::iter::successors(parent(task), move |task| parent(task)).take(self.tasks.len())
    }

    pub(super) fn top_author(&self, task: &Task) -> Option<&Account> {
        self.ancestors(task).last().map(|top| &top.author)
    }

    /// The prerequisites that the task's ancestors have outside their own trees, each with its ancestor.
    pub(super) fn gates_above(&self, task: &Task) -> Vec<(&Task, TaskId)> {
        let mut gates = Vec::new();
        for ancestor in self.ancestors(task) {
            let is_inside = |id| (self.ancestors(&self.tasks[id])).any(|a| a.id == ancestor.id);
            let outside = ancestor.blocked_by.iter().filter(|id| !is_inside(*id));
            gates.extend(outside.map(|id| (ancestor, *id)));
        }
        gates
    }

    pub(super) fn has_blocked_ancestor(&self, task: &Task) -> bool {
        (self.gates_above(task).iter()).any(|(ancestor, id)| self.holds_back(*id, ancestor))
    }

    fn has_stopped_ancestor(&self, task: &Task) -> bool {
        self.nearest_stopped_ancestor(task).is_some()
    }

    pub(super) fn is_cut_off(&self, task: &Task) -> bool {
        let stopped = self.nearest_stopped_ancestor(task);
        stopped.is_some_and(|one| one.is_dropped() || one.status != Status::Deferred)
    }

    fn nearest_stopped_ancestor<'a>(&'a self, task: &Task) -> Option<&'a Task> {
        self.ancestors(task).find(|ancestor| {
            let has_lost_one = ancestor.is_parked || !ancestor.undecided.is_empty();
            ancestor.is_dropped()
                || ancestor.status == Status::Deferred
                || (has_lost_one && !ancestor.is_terminal())
        })
    }

    pub(super) fn has_late_ancestor(&self, task: &Task) -> bool {
        (self.ancestors(task)).any(|ancestor| ancestor.scheduled_for > Some(self.now))
    }

    /// Whether the task waits for another task, whatever the time is.
    pub(super) fn is_held_back(&self, task: &Task) -> bool {
        self.is_blocked(task) || self.is_behind_an_ancestor(task)
    }

    pub(super) fn is_behind_an_ancestor(&self, task: &Task) -> bool {
        self.has_blocked_ancestor(task) || self.has_stopped_ancestor(task)
    }

    /// Whether only a person can let the task start, because of an ancestor.
    pub(super) fn is_stopped(&self, task: &Task) -> bool {
        task.status == Status::New && !task.trashed && self.has_stopped_ancestor(task)
    }

    /// Tells the author of the task, and that of its plan if they can see it.
    pub(super) fn tell_authors(&mut self, task: &Task, kind: NoticeKind) -> BTreeSet<Account> {
        let top_author = self.top_author(task).cloned();
        let mut authors = BTreeSet::from_iter(top_author.filter(|_| task.stage == Stage::Active));
        authors.insert(task.author.clone());
        for author in &authors {
            self.tell(author, task, kind);
        }
        authors
    }

    /// Follows a change of `top`'s stage, which was `from`.
    pub(super) fn carry_stage_down(&mut self, top: TaskId, from: Stage) {
        let (top, caller) = (self.tasks[&top].clone(), self.caller.clone());
        for mut task in self.tasks.clone().into_values() {
            if (&task.author, task.stage) == (&top.author, from)
                && self.ancestors(&task).any(|ancestor| ancestor.id == top.id)
            {
                let was_trashed = task.trashed;
                task.change_stage(top.stage, self.now);
                task.trashed = was_trashed;
                self.log(&task, Event::Updated);
                self.tell_of_proposal(&task, Some(&caller));
                if !task.is_finished() {
                    self.tell_assignee(&task, Some(&caller));
                }
                self.store(task);
            }
        }
    }
}
