//! When a notice is true. One that is still unread is withdrawn once it is not.

use crate::keyword::Keyword;
use crate::model::{Account, Context, NoticeKind, Stage, Status, Task};

impl NoticeKind {
    /// Whether the cause of such a notice is there.
    fn stands(self, task: &Task) -> bool {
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
                Self::SchedulePaused => false,
            }
    }

    /// For the kinds that speak of one account's part in a task, that account.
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

/// Whom to tell that the task has become ready. Nobody is told of their own doing, of a claim that
/// merely ended, or where another notice says it: that of an assignment, or of work sent back.
pub fn made_ready<'a>(before: &Task, after: &'a Task, context: &Context) -> Option<&'a Account> {
    let is_news = NoticeKind::Ready.stands(after)
        && !NoticeKind::Ready.stands(before)
        && before.assigned_to == after.assigned_to
        && before.stage == Stage::Active
        && !before.status.is_held()
        && before.status != Status::Review;
    let assignee = after.assigned_to.as_ref();
    assignee.filter(|assignee| is_news && **assignee != context.caller)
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
