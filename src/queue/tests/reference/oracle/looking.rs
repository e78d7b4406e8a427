//! What the model expects each account to see.

use std::cmp::Reverse;

use super::{Oracle, Task};
use crate::model::{Account, Filter, NoticeKind, Stage, Status, StatusChoice, TaskId, Visibility, Wait};

impl Oracle {
    pub fn sees(&self, account: &Account, task: &Task) -> bool {
        let involved = [task.assigned_to.as_ref(), task.holder(), task.completed_by.as_ref()].contains(&Some(account));
        self.controls(account, &task.author)
            || (task.stage == Stage::Active && (involved || self.visibility == Visibility::All))
    }

    pub(super) fn controls(&self, account: &Account, author: &Account) -> bool {
        account == author || self.staff.contains(account)
    }

    pub(super) fn is_blocked(&self, task: &Task) -> bool {
        task.blocked_by.iter().any(|id| !self.tasks[id].is_finished())
    }

    pub fn waiting_on(&self, task: &Task) -> Vec<Wait> {
        let lane = task.lane.as_ref();
        let limit = lane.and_then(|lane| *self.lane_limits.get(lane)?);
        let held = || self.tasks.values().filter(|other| other.lane == task.lane && other.claim.is_some()).count();
        let reasons = [
            (Wait::Stage, !task.is_active()),
            (Wait::Schedule, task.scheduled_for.is_some_and(|time| self.now < time)),
            (Wait::Retry, task.retry_at.is_some_and(|time| self.now < time)),
            (Wait::Prerequisites, self.is_blocked(task)),
            (Wait::LanePaused, lane.is_some_and(|lane| self.paused_lanes.get(lane) == Some(&true))),
            (Wait::LaneLimit, limit.is_some_and(|limit| held() >= limit as usize)),
        ];
        reasons.into_iter().filter(|(_, holds)| *holds && task.status == Status::New).map(|(wait, _)| wait).collect()
    }

    pub(super) fn is_ready_for(&self, account: &Account, task: &Task) -> bool {
        task.status == Status::New
            && task.assigned_to.as_ref().is_none_or(|assignee| assignee == account)
            && self.waiting_on(task).is_empty()
    }

    pub(super) fn in_claim_order(&self, wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let mut tasks: Vec<_> = self.tasks.values().filter(|task| wanted(task)).collect();
        tasks.sort_by_key(|task| (Reverse(task.priority), task.id));
        tasks.iter().map(|task| task.id).collect()
    }

    pub fn list(&self, account: &Account, filter: &Filter) -> Vec<TaskId> {
        self.in_claim_order(|task| self.sees(account, task) && self.matches(account, filter, task))
    }

    fn matches(&self, account: &Account, filter: &Filter, task: &Task) -> bool {
        let own_to_do = task.stage == Stage::Private && task.author == *account;
        let by_status = match filter.statuses.as_slice() {
            [] => filter.all || filter.stages.contains(&Stage::Trashed) || task.has_open_status(),
            choices => choices.iter().any(|choice| match choice {
                StatusChoice::Open => task.has_open_status(),
                StatusChoice::Exactly(status) => task.status == *status,
            }),
        };
        let by_stage = match filter.stages.as_slice() {
            [] => !task.trashed && (filter.all || task.stage == Stage::Active || own_to_do),
            stages => stages.contains(if task.trashed { &Stage::Trashed } else { &task.stage }),
        };
        let is_mine = own_to_do || [task.assigned_to.as_ref(), task.holder()].contains(&Some(account));
        let is_overdue = task.has_open_status() && !task.trashed && task.due_at.is_some_and(|due| due < self.now);
        by_status
            && by_stage
            && is_among(&filter.lanes, task.lane.as_ref())
            && is_among(&filter.kinds, task.kind.as_ref())
            && is_among(&filter.priorities, Some(&task.priority))
            && is_among(filter.assigned_to.as_slice(), task.assigned_to.as_ref())
            && is_among(filter.author.as_slice(), Some(&task.author))
            && (!filter.mine || is_mine)
            && (!filter.overdue || is_overdue)
            && (!filter.ready || self.is_ready_for(account, task))
    }

    /// Sorted.
    pub fn inbox(&self, account: &Account) -> Vec<(TaskId, NoticeKind)> {
        let mut inbox: Vec<_> =
            self.unread.iter().filter(|(to, ..)| to == account).map(|(_, task, kind)| (*task, *kind)).collect();
        inbox.sort();
        inbox
    }
}

/// No choices means any value, or none.
pub fn is_among<T: PartialEq>(choices: &[T], value: Option<&T>) -> bool {
    choices.is_empty() || value.is_some_and(|value| choices.contains(value))
}
