//! The model's inboxes. After each step, a notice that has stopped being true is dropped.

use std::collections::BTreeSet;

use super::{Oracle, Task};
use crate::model::{Account, NoticeKind, Stage, Status, TaskId};

#[derive(Clone)]
pub struct Notice {
    pub to: Account,
    pub task: TaskId,
    pub kind: NoticeKind,
    /// Such as a note on a finished task, which stays until it is read.
    was_never_true: bool,
    /// It says that an ancestor has stopped the task.
    is_of_a_stop: bool,
}

impl Oracle {
    pub(super) fn tell(&mut self, account: &Account, task: &Task, kind: NoticeKind) {
        self.unread.push(Notice {
            to: account.clone(),
            task: task.id,
            kind,
            was_never_true: true,
            is_of_a_stop: false,
        });
    }

    /// The author of a task that an ancestor has stopped is told once, until it is set going again.
    pub(super) fn tell_of_stops(&mut self) {
        let stopped = self.tasks.values().filter(|task| self.is_stopped(task));
        let stopped = BTreeSet::from_iter(stopped.map(|task| task.id));
        for id in stopped.difference(&self.told_of_stop) {
            self.unread.push(Notice {
                to: self.tasks[id].author.clone(),
                task: *id,
                kind: NoticeKind::NeedsHuman,
                was_never_true: false,
                is_of_a_stop: true,
            });
        }
        (self.unread).retain(|notice| !notice.is_of_a_stop || stopped.contains(&notice.task));
        self.told_of_stop = stopped;
    }

    pub(super) fn tell_assignee(&mut self, task: &Task, actor: Option<&Account>) {
        if let Some(assignee) = &task.assigned_to
            && Some(assignee) != actor
            && task.is_active()
        {
            self.tell(assignee, task, NoticeKind::Assigned);
        }
    }

    pub(super) fn tell_of_proposal(&mut self, task: &Task, actor: Option<&Account>) {
        for account in self.staff.clone() {
            if task.stage == Stage::Proposed && !task.is_finished() && Some(&account) != actor {
                self.tell(&account, task, NoticeKind::Proposed);
            }
        }
    }

    pub(super) fn tell_of_note(&mut self, task: &Task) {
        if let Some(doer) = doer(task)
            && *doer != self.caller
        {
            self.tell(doer, task, NoticeKind::Note);
        }
    }

    /// A task whose last prerequisite has just finished is owed a notice. Whether one that had a
    /// delay gets one depends on when it was woken, which the model does not follow.
    pub(super) fn tell_of_unblocking(&mut self, before: &Self) {
        for task in self.tasks.clone().into_values() {
            let Some(old) = before.tasks.get(&task.id) else {
                continue;
            };
            let is_untouched = !self.events.iter().any(|(id, ..)| *id == task.id);
            if let Some(assignee) = &task.assigned_to
                && is_untouched
                && (old.blocked_by == task.blocked_by || *assignee != self.caller)
                && before.is_held_back(old)
                && (!before.is_behind_an_ancestor(old) || *assignee != self.caller)
                && self.is_true(assignee, &task, NoticeKind::Ready)
                && !self.may_sleep(&task)
            {
                self.tell(assignee, &task, NoticeKind::Ready);
            }
        }
    }

    pub(super) fn withdraw_notices(&mut self) {
        let mut unread = std::mem::take(&mut self.unread);
        unread.retain_mut(|notice| {
            let task = &self.tasks[&notice.task];
            let is_for_them = match notice.kind {
                NoticeKind::Assigned | NoticeKind::SentBack | NoticeKind::Ready => {
                    task.assigned_to.as_ref() == Some(&notice.to)
                }
                NoticeKind::Note => doer(task) == Some(&notice.to),
                NoticeKind::ReviewWanted => *task.judge() == notice.to,
                _ => true,
            };
            let is_true = self.is_true(&notice.to, task, notice.kind);
            let may_sleep = notice.kind == NoticeKind::Ready && self.may_sleep(task);
            notice.was_never_true &= !is_true;
            is_for_them && !may_sleep && (is_true || notice.was_never_true || notice.is_of_a_stop)
        });
        self.unread = unread;
        self.end_skipping();
    }

    fn may_sleep(&self, task: &Task) -> bool {
        task.scheduled_for.or(task.retry_at).is_some()
            || (self.ancestors(task)).any(|ancestor| ancestor.scheduled_for.is_some())
    }

    fn is_true(&self, to: &Account, task: &Task, kind: NoticeKind) -> bool {
        let is_theirs = task.assigned_to.as_ref() == Some(to) && task.is_active();
        let status = task.status;
        !task.is_finished()
            && match kind {
                NoticeKind::Assigned | NoticeKind::SentBack => {
                    is_theirs && status != Status::Review
                }
                NoticeKind::Ready => is_theirs && status == Status::New && !self.is_held_back(task),
                NoticeKind::ReviewWanted => status == Status::Review,
                NoticeKind::Failed => status == Status::Failed,
                NoticeKind::NeedsHuman => status == Status::Pending,
                NoticeKind::PrerequisiteDropped => {
                    status == Status::Pending || !task.undecided.is_empty()
                }
                NoticeKind::FollowUp | NoticeKind::FollowUpEscalated => !task.follow_ups.is_empty(),
                NoticeKind::Note => doer(task) == Some(to),
                NoticeKind::Proposed => task.stage == Stage::Proposed,
                NoticeKind::SchedulePaused | NoticeKind::StuckSchedule | NoticeKind::Printed => {
                    unreachable!("no such notice is about a task here")
                }
            }
    }

    /// A task becomes ready in more ways than the model follows, but such a notice must be true.
    pub fn may_be_told_besides(&self, account: &Account, id: TaskId, kind: NoticeKind) -> bool {
        kind == NoticeKind::Ready
            && self.is_true(account, &self.tasks[&id], kind)
            && !self.inbox(account).contains(&(id, kind))
    }

    /// Sorted.
    pub fn inbox(&self, account: &Account) -> Vec<(TaskId, NoticeKind)> {
        let own = self.unread.iter().filter(|notice| notice.to == *account);
        let mut inbox = Vec::from_iter(own.map(|notice| (notice.task, notice.kind)));
        inbox.sort();
        inbox
    }
}

fn doer(task: &Task) -> Option<&Account> {
    task.holder()
        .or(task.assigned_to.as_ref().filter(|_| task.is_active()))
}
