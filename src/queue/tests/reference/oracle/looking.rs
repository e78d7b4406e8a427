//! What the model expects each account to see.

use std::cmp::Reverse;

use super::{Oracle, Task};
use crate::model::{Account, Filter, Stage, Status, StatusChoice, TaskId, Visibility, WaitReason};

impl Oracle {
    pub fn sees(&self, account: &Account, task: &Task) -> bool {
        self.lists(account, task) || (task.stage == Stage::Active && task.had_it.contains(account))
    }

    fn lists(&self, account: &Account, task: &Task) -> bool {
        let involved = [
            task.assigned_to.as_ref(),
            task.holder(),
            task.completed_by.as_ref(),
            task.reviewer.as_ref(),
            task.parent.map(|id| &self.tasks[&id].author),
            self.top_author(task),
        ]
        .contains(&Some(account));
        self.controls(account, &task.author)
            || (task.stage == Stage::Active && (involved || self.visibility == Visibility::All))
    }

    pub(super) fn controls(&self, account: &Account, author: &Account) -> bool {
        account == author || self.staff.contains(account)
    }

    pub(super) fn is_blocked(&self, task: &Task) -> bool {
        (task.blocked_by.iter()).any(|id| self.holds_back(*id, task))
    }

    pub(super) fn holds_back(&self, prerequisite: TaskId, task: &Task) -> bool {
        match task.after.contains(&prerequisite) {
            true => !self.has_ended(&self.tasks[&prerequisite]),
            false => !self.tasks[&prerequisite].is_finished(),
        }
    }

    fn has_ended(&self, task: &Task) -> bool {
        if task.is_finished() || task.status == Status::Failed {
            return true;
        }
        let own = task.blocked_by.iter().map(|id| (task, *id));
        let mut waits = Vec::from_iter(own.chain(self.gates_above(task)));
        waits.retain(|(_, id)| !self.tasks[id].is_finished());
        let needs_any = waits.iter().any(|(waiter, id)| !waiter.after.contains(id));
        task.claim.is_none()
            && task.status != Status::Review
            && (task.is_parked || self.is_cut_off(task) || needs_any)
            && waits.iter().all(|(_, id)| self.has_ended(&self.tasks[id]))
    }

    pub fn waiting_on(&self, task: &Task) -> Vec<WaitReason> {
        let lane = task.lane.as_ref().and_then(|name| self.lanes.get(name));
        let limit = lane.and_then(|lane| lane.limit);
        let has_its_mutex = |other: &Task| other.claim.is_some() && other.mutex == task.mutex;
        let held = || {
            self.tasks
                .values()
                .filter(|other| other.lane == task.lane && other.claim.is_some())
                .count()
        };
        let reasons = [
            (WaitReason::Stage, !task.is_active()),
            (
                WaitReason::Schedule,
                task.scheduled_for.is_some_and(|time| self.now < time),
            ),
            (
                WaitReason::Retry,
                task.retry_at.is_some_and(|time| self.now < time),
            ),
            (WaitReason::Prerequisites, self.is_blocked(task)),
            (
                WaitReason::Parent,
                self.is_behind_an_ancestor(task) || self.has_late_ancestor(task),
            ),
            (
                WaitReason::LanePaused,
                lane.is_some_and(|lane| lane.is_paused(self.now)),
            ),
            (
                WaitReason::LaneLimit,
                limit.is_some_and(|limit| held() >= limit as usize),
            ),
            (
                WaitReason::LaneRate,
                lane.is_some_and(|lane| lane.is_at_its_rate(self.now)),
            ),
            (
                WaitReason::Mutex,
                task.mutex.is_some() && self.tasks.values().any(has_its_mutex),
            ),
        ];
        reasons
            .into_iter()
            .filter(|(_, holds)| *holds && task.status == Status::New)
            .map(|(wait, _)| wait)
            .collect()
    }

    pub fn is_ready_for(&self, account: &Account, task: &Task) -> bool {
        task.status == Status::New
            && task
                .assigned_to
                .as_ref()
                .is_none_or(|assignee| assignee == account)
            && self.waiting_on(task).is_empty()
    }

    pub(super) fn in_claim_order(&self, wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let mut tasks: Vec<_> = self.tasks.values().filter(|task| wanted(task)).collect();
        tasks.sort_by_key(|task| (Reverse(task.priority), task.id));
        tasks.iter().map(|task| task.id).collect()
    }

    pub fn list(&self, account: &Account, filter: &Filter) -> Vec<TaskId> {
        self.in_claim_order(|task| self.lists(account, task) && self.matches(account, filter, task))
    }

    fn matches(&self, account: &Account, filter: &Filter, task: &Task) -> bool {
        let own_to_do = task.stage == Stage::Private && task.author == *account;
        let by_status = match filter.statuses.as_slice() {
            [] => {
                filter.all
                    || filter.finished_after.is_some()
                    || filter.completed_by.is_some()
                    || filter.stages.contains(&Stage::Trashed)
                    || task.has_open_status()
            }
            choices => choices.iter().any(|choice| match choice {
                StatusChoice::Open => task.has_open_status(),
                StatusChoice::Exactly(status) => task.status == *status,
            }),
        };
        let by_stage = match filter.stages.as_slice() {
            [] => !task.trashed && (filter.all || task.stage == Stage::Active || own_to_do),
            stages => stages.contains(if task.trashed {
                &Stage::Trashed
            } else {
                &task.stage
            }),
        };
        let is_mine =
            own_to_do || [task.assigned_to.as_ref(), task.holder()].contains(&Some(account));
        let is_put_to_them = match task.status {
            Status::Review => task.judge() == account,
            _ => {
                let asked = [task.assigned_to.as_ref(), self.top_author(task)];
                task.author == *account
                    || (task.question.is_some() && asked.contains(&Some(account)))
            }
        };
        let is_overdue = task.has_open_status()
            && !task.trashed
            && task.due_at.is_some_and(|due| due < self.now);
        by_status
            && by_stage
            && is_among(&filter.lanes, task.lane.as_ref())
            && is_among(&filter.kinds, task.kind.as_ref())
            && is_among(&filter.priorities, Some(&task.priority))
            && is_among(filter.assigned_to.as_slice(), task.assigned_to.as_ref())
            && is_among(filter.author.as_slice(), Some(&task.author))
            && is_among(filter.completed_by.as_slice(), task.completed_by.as_ref())
            && (!filter.unassigned || task.assigned_to.is_none())
            && (!filter.blocked || self.is_blocked(task) || self.has_blocked_ancestor(task))
            && filter
                .due_before
                .is_none_or(|time| task.due_at.is_some_and(|due| due < time))
            && filter
                .finished_after
                .is_none_or(|time| task.finished_at >= Some(time))
            && filter.tags.iter().all(|tag| task.tags.contains(tag))
            && !filter
                .without_tags
                .iter()
                .any(|tag| task.tags.contains(tag))
            && (!filter.to_decide || is_put_to_them)
            && (!filter.mine || is_mine)
            && (!filter.overdue || is_overdue)
            && (!filter.ready || self.is_ready_for(account, task))
    }
}

/// No choices means any value, or none.
pub fn is_among<T: PartialEq>(choices: &[T], value: Option<&T>) -> bool {
    choices.is_empty() || value.is_some_and(|value| choices.contains(value))
}
