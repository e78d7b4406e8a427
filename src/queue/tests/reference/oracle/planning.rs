//! The model's sub-tasks, questions and flow of results.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Oracle, Reply, Ruling, Task, require};
use crate::error::Code::{Conflict, Forbidden, NotFound};
use crate::model::{Account, Action, Event, NewTask, NoticeKind, Request, Stage, Status, TaskId};
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub text: String,
    pub asked_by: Account,
    pub at: Timestamp,
    pub assigned_before: Option<Account>,
}

/// What a task's runs under `work` have added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    pub by_a_worker: bool,
    pub adding: BTreeSet<TaskId>,
    pub counted: BTreeSet<TaskId>,
    /// A child that was moved away and back may be counted again.
    pub total: u32,
    pub uncounted: u32,
}

impl Oracle {
    pub fn children(&self, id: TaskId) -> impl Iterator<Item = &Task> {
        (self.tasks.values()).filter(move |task| task.parent == Some(id))
    }

    pub(super) fn has_unfinished_child(&self, id: TaskId) -> bool {
        self.children(id).any(|child| !child.is_finished())
    }

    /// What `account` is to get of each of the task's prerequisites, and then of each of its ancestors.
    pub fn results(&self, account: &Account, task: &Task) -> Vec<Option<(Status, Option<Value>)>> {
        let shown = |other: &Task, is_for_the_holder: bool| {
            let is_meant = is_for_the_holder && task.holder() == Some(account);
            (is_meant || self.sees(account, other)).then(|| (other.status, other.result.clone()))
        };
        let prerequisites = task.blocked_by.iter().map(|id| {
            let earlier = &self.tasks[id];
            let is_active_child = earlier.parent == Some(task.id) && earlier.is_active();
            shown(earlier, is_active_child || earlier.author == task.author)
        });
        let ancestors = (self.ancestors(task)).map(|above| shown(above, above.is_active()));
        prerequisites.chain(ancestors).collect()
    }

    fn require_fit_parent(&self, id: TaskId) -> Ruling<Task> {
        let parent = self.load(id)?;
        require(self.sees(&self.caller, &parent), NotFound)?;
        let holds = parent.holder() == Some(&self.caller);
        require(
            holds || self.controls(&self.caller, &parent.author),
            Forbidden,
        )?;
        require(
            !parent.is_finished() && parent.status != Status::Review,
            Conflict,
        )?;
        Ok(parent)
    }

    /// `new` with what it takes from its parent.
    pub(super) fn inherit(&self, new: &NewTask) -> Ruling<NewTask> {
        let Some(id) = new.parent else {
            return Ok(new.clone());
        };
        let parent = self.require_fit_parent(id)?;
        Ok(NewTask {
            lane: new.lane.clone().or(parent.lane),
            priority: new.priority.or(Some(parent.priority)),
            stage: new.stage.or(Some(parent.stage)),
            ..new.clone()
        })
    }

    /// After an `add` that made `child`, or found it by its key.
    pub(super) fn attach(&mut self, child: TaskId, parent: Option<TaskId>) {
        let Some(id) = parent.filter(|_| self.tasks[&child].parent == parent) else {
            return;
        };
        let parent = self.tasks.get_mut(&id).unwrap();
        parent.blocked_by.insert(child);
        let is_own_run = parent.holder() == Some(&self.caller) && parent.runs.by_a_worker;
        if is_own_run && !parent.runs.counted.contains(&child) && parent.runs.adding.insert(child) {
            parent.runs.uncounted += 1;
        }
    }

    /// Whether some tasks are left once all that wait for nothing have been taken away, again and again.
    pub(super) fn has_cycle(&self) -> bool {
        let mut left = BTreeSet::from_iter(self.tasks.keys().copied());
        let is_free = |id: &TaskId, left: &BTreeSet<TaskId>| {
            let task = &self.tasks[id];
            task.blocked_by.is_disjoint(left)
                && (self.gates_above(task).iter()).all(|(_, gate)| !left.contains(gate))
        };
        while let Some(free) = left.iter().copied().find(|id| is_free(id, &left)) {
            left.remove(&free);
        }
        !left.is_empty()
    }

    pub(super) fn move_under(&mut self, task: &mut Task, parent: Option<TaskId>) -> Ruling {
        if task.parent == parent {
            return Ok(());
        }
        if let Some(id) = parent {
            self.require_fit_parent(id)?;
            task.blocked_by.extend((id == task.id).then_some(id));
        }
        for id in task.parent.iter().chain(&parent) {
            let other = self.tasks.get_mut(id).unwrap();
            other.undecided.remove(&task.id);
            other.runs.adding.remove(&task.id);
            other.runs.counted.remove(&task.id);
            other.blocked_by.remove(&task.id);
            other.after.remove(&task.id);
            other
                .blocked_by
                .extend((Some(*id) == parent).then_some(task.id));
        }
        task.parent = parent;
        Ok(())
    }

    /// Whether the action gave the task back to wait for its children.
    pub(super) fn end_round(&mut self, task: &mut Task, action: &Action) -> bool {
        let has_split = task.runs.uncounted > 0;
        let ends = match action {
            Action::Done { .. } => {
                self.is_worker && (has_split || self.has_unfinished_child(task.id))
            }
            Action::Release { delay: None } => !self.is_worker && has_split,
            _ => false,
        };
        if !(ends && task.claim.is_some() && task.runs.by_a_worker) {
            return false;
        }
        task.runs.total += std::mem::take(&mut task.runs.uncounted);
        task.runs.counted.append(&mut task.runs.adding);
        task.move_to(Status::New, self.now);
        self.log(task, Event::Released);
        true
    }

    pub(super) fn cancel_tree(&mut self, top: TaskId) -> Ruling<Reply> {
        let task = self.load(top)?;
        if task.status == Status::Cancelled {
            require(self.sees(&self.caller, &task), NotFound)?;
            require(self.controls(&self.caller, &task.author), Forbidden)?;
        } else {
            self.act(top, &Request::new(Action::Cancel))?;
        }
        let mut count = 0;
        for mut task in self.tasks.clone().into_values() {
            if !task.is_finished() && self.ancestors(&task).any(|above| above.id == top) {
                task.move_to(Status::Cancelled, self.now);
                self.log(&task, Event::Cancelled);
                self.store(task);
                count += 1;
            }
        }
        Ok(vec![count])
    }

    pub(super) fn ask(&mut self, task: &mut Task, to: Option<&Account>, text: &str) -> Event {
        let earlier = task.question.take();
        task.move_to(Status::Pending, self.now);
        task.question = Some(Question {
            text: text.to_owned(),
            asked_by: self.caller.clone(),
            at: self.now,
            assigned_before: earlier
                .as_ref()
                .map_or(&task.assigned_to, |earlier| &earlier.assigned_before)
                .clone(),
        });
        if earlier.is_some() && earlier != task.question {
            self.withdraw_question(task.id);
        }
        task.assigned_to = to.cloned();
        task.had_it.extend(to.cloned());
        let asked = match to {
            Some(to) => [to.clone()].into(),
            None if task.stage == Stage::Active => self.staff.clone(),
            None => BTreeSet::new(),
        };
        let told = self.tell_authors(task, NoticeKind::NeedsHuman);
        for account in asked.difference(&told) {
            if *account != self.caller {
                self.tell(account, task, NoticeKind::NeedsHuman);
            }
        }
        Event::Asked
    }

    fn withdraw_question(&mut self, id: TaskId) {
        self.unread
            .retain(|notice| (notice.task, notice.kind) != (id, NoticeKind::NeedsHuman));
    }

    pub(super) fn answer(&mut self, task: &mut Task) -> Event {
        let before = task.question.take().unwrap().assigned_before;
        let asked = std::mem::replace(&mut task.assigned_to, before);
        task.returned_to = task.assigned_to.clone().or(task.last_holder.clone());
        self.withdraw_question(task.id);
        if !task.is_parked {
            task.move_to(Status::New, self.now);
        }
        if task.assigned_to != asked {
            self.tell_assignee(task, Some(&self.caller.clone()));
        }
        Event::Answered
    }
}
