//! Notices, and when each is true. One that is still unread is withdrawn once it is not.

use serde::{Deserialize, Serialize};

use crate::keyword::{Keyword, keywords};
use crate::model::{
    Account, Action, Claim, Context, Name, Request, Stage, Status, Task, TaskId, Via,
};
use crate::time::Timestamp;

keywords!(NoticeKind as "notice" {
    Assigned = "assigned",
    ReviewWanted = "review_wanted",
    SentBack = "sent_back",
    Failed = "failed",
    NeedsHuman = "needs_human",
    PrerequisiteDropped = "prerequisite_dropped",
    FollowUp = "follow_up",
    FollowUpEscalated = "follow_up_escalated",
    SchedulePaused = "schedule_paused",
    Note = "note",
    Proposed = "proposed",
    Ready = "ready",
    StuckSchedule = "stuck_schedule",
    Printed = "printed",
});

/// Who a notice is for. `Staff` becomes a list of accounts when the notice is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Audience {
    Account(Account),
    Staff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The id is 0 until the notice is stored.
    pub id: i64,
    pub to: Account,
    pub at: Timestamp,
    pub kind: NoticeKind,
    pub task: Option<TaskId>,
    pub actor: Option<Account>,
    /// The start of the note. The log has all of it.
    pub note: Option<String>,
    pub read: bool,
    /// A notice about a schedule names it here, and has no task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Name>,
}

impl Notice {
    pub fn new(kind: NoticeKind, to: Account, task: Option<TaskId>, at: Timestamp) -> Self {
        Self {
            id: 0,
            to,
            at,
            kind,
            task,
            actor: None,
            note: None,
            read: false,
            schedule: None,
        }
    }
}

impl NoticeKind {
    /// Whether a notice of this kind about `task` is still true.
    pub fn stands(self, task: &Task) -> bool {
        let is_assigned = task.assigned_to.is_some() && task.stage == Stage::Active;
        task.is_unfinished()
            && match self {
                Self::Assigned | Self::SentBack => is_assigned && task.status != Status::Review,
                Self::Ready => {
                    is_assigned
                        && task.status == Status::New
                        && !task.waits_for_others()
                        && task.wake_at.is_none()
                }
                Self::ReviewWanted => task.status == Status::Review,
                Self::Failed => task.status == Status::Failed,
                Self::NeedsHuman => task.status == Status::Pending || task.stopped_by().is_some(),
                Self::PrerequisiteDropped => {
                    task.status == Status::Pending || !task.dropped_prerequisites.is_empty()
                }
                Self::FollowUp | Self::FollowUpEscalated => task.follow_ups > 0,
                Self::Note => doer(task).is_some(),
                Self::Proposed => task.stage == Stage::Proposed,
                // No change to a task withdraws these.
                Self::SchedulePaused | Self::StuckSchedule | Self::Printed => false,
            }
    }

    /// Whether the output of the task's command belongs with a notice of this kind.
    pub fn tells_of_a_run(self) -> bool {
        matches!(
            self,
            Self::Failed | Self::NeedsHuman | Self::ReviewWanted | Self::Printed
        )
    }

    /// The account whose part in `task` this kind of notice speaks of, if it speaks of one.
    fn subject(self, task: &Task) -> Option<&Account> {
        match self {
            Self::Assigned | Self::SentBack | Self::Ready => task.assigned_to.as_ref(),
            Self::Note => doer(task),
            Self::ReviewWanted if task.status == Status::Review => Some(task.reviewed_by()),
            _ => None,
        }
    }
}

/// Whom a note is for: the holder, or else an assignee who can see the task.
pub fn doer(task: &Task) -> Option<&Account> {
    let assignee = task.assigned_to.as_ref();
    task.holder()
        .or(assignee.filter(|_| task.shown_stage() == Stage::Active))
}

/// The kinds of notice about a task that this change to it makes untrue.
pub fn withdrawn(before: &Task, after: &Task) -> impl Iterator<Item = NoticeKind> {
    NoticeKind::ALL.iter().copied().filter(|kind| {
        let subject = kind.subject(before);
        (kind.stands(before) && !kind.stands(after))
            || (subject.is_some() && subject != kind.subject(after))
            || (*kind == NoticeKind::NeedsHuman && has_another_cause(before, after))
    })
}

/// Whether a task that needed a person no longer does so for the same reason.
fn has_another_cause(before: &Task, after: &Task) -> bool {
    let is_stopped = |task: &Task| task.stopped_by().is_some();
    (before.question.is_some() && before.question != after.question)
        || (before.status == Status::Pending && is_stopped(after))
        || (is_stopped(before) && !is_stopped(after))
}

/// Whether the task has just come to need a person because of an ancestor. Its author is told.
pub fn was_stopped(before: &Task, after: &Task) -> bool {
    before.stopped_by().is_none() && after.stopped_by().is_some()
}

/// The assignee of a task that nothing holds back any more.
pub fn ready_for(task: &Task) -> Option<&Account> {
    (task.assigned_to.as_ref()).filter(|_| NoticeKind::Ready.stands(task))
}

/// Whom to tell that a change to the task has made it ready. Nobody is told of their own doing, or of a
/// claim that merely ended. An assignment and work that is sent back have notices of their own.
pub fn made_ready<'a>(before: &Task, after: &'a Task, context: &Context) -> Option<&'a Account> {
    let is_news = ready_for(before).is_none()
        && before.assigned_to == after.assigned_to
        && before.stage == Stage::Active
        && !before.status.is_held()
        && before.status != Status::Review;
    ready_for(after).filter(|assignee| is_news && **assignee != context.caller)
}

impl Claim {
    /// Whether the reply to `request` reaches whoever does the work, and so carries the new notes.
    pub fn is_answered_by(&self, request: &Request, context: &Context) -> bool {
        let is_supervisor = context.via == Via::Work
            || matches!(
                request.action,
                Action::KeepAlive { .. } | Action::Step { .. }
            );
        let has_token = self.holder == context.caller && request.proof.token() == Some(self.token);
        !is_supervisor
            && (has_token || (self.personal && self.is_holders_voice(&context.caller, context.via)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::task_in;

    fn assigned(status: Status, to: &str) -> Task {
        Task {
            assigned_to: Some(Account::trusted(to)),
            ..task_in(status, to)
        }
    }

    #[test]
    fn plain_work_withdraws_nothing_but_the_notes_for_its_holder() {
        let [new, held, done] =
            [Status::New, Status::Claimed, Status::Resolved].map(|status| task_in(status, "ada"));
        assert_eq!(Vec::from_iter(withdrawn(&new, &held)), []);
        assert_eq!(Vec::from_iter(withdrawn(&held, &done)), [NoticeKind::Note]);
    }

    #[test]
    fn a_new_assignee_withdraws_all_that_the_old_one_was_told() {
        use NoticeKind::{Assigned, Note, Ready, SentBack};
        let (before, after) = (assigned(Status::New, "ada"), assigned(Status::New, "bob"));
        assert_eq!(
            Vec::from_iter(withdrawn(&before, &after)),
            [Assigned, SentBack, Note, Ready]
        );
    }
}
