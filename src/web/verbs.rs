//! What the buttons beside a task do, and which of them a person is offered.

use crate::error::{Error, Result};
use crate::keyword::keywords;
use crate::model::permission::require_no_rerun;
use crate::model::{
    Account, Action, Context, Edit, Handoff, Note, Overrides, Request, Stage, Status, Task,
    transition,
};

keywords!(
    /// The verbs are in the order of their buttons.
    Verb as "action" {
        Answer = "answer",
        Accept = "accept",
        SendBack = "send_back",
        Approve = "approve",
        Retry = "retry",
        Reopen = "reopen",
        Done = "done",
        Note = "note",
        Cancel = "cancel",
        Assign = "assign",
    }
);

impl Verb {
    /// The button's label, and what is said once it has worked.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Answer => ("Answer", "Answered"),
            Self::Accept => ("Accept", "Accepted"),
            Self::SendBack => ("Send back", "Sent back"),
            Self::Approve => ("Approve", "Approved"),
            Self::Retry => ("Retry", "Retrying"),
            Self::Reopen => ("Reopen", "Reopened"),
            Self::Done => ("Mark done", "Finished"),
            Self::Note => ("Add note", "Added a note to"),
            Self::Cancel => ("Cancel task", "Cancelled"),
            Self::Assign => ("Assign", "Changed the assignee of"),
        }
    }

    /// Whether the verb is a reply to what the person has read, and so must not reach anything newer.
    pub fn is_verdict(self) -> bool {
        matches!(
            self,
            Self::Answer | Self::Accept | Self::SendBack | Self::Approve
        )
    }

    /// `to` is the account to assign the task to.
    fn action(self, task: &Task, context: &Context, to: Option<Account>) -> Action {
        match self {
            Self::Answer => Action::Answer,
            Self::Accept => Action::Accept,
            Self::SendBack => Action::Return,
            Self::Approve => Action::Edit(Box::new(Edit {
                stage: Some(Stage::Active),
                ..Edit::default()
            })),
            Self::Retry => Action::Retry,
            Self::Reopen => Action::Reopen,
            Self::Done => Action::Done { result: None },
            Self::Note => Action::Note,
            Self::Cancel => Action::Cancel,
            // Staff can assign any task, and a member can hand off their own.
            Self::Assign if context.is_staff() => Action::Edit(Box::new(Edit {
                overrides: Overrides {
                    assigned_to: Some(to),
                    ..Overrides::default()
                },
                ..Edit::default()
            })),
            Self::Assign => Action::Reassign(Handoff {
                to,
                lane: None,
                status: Some(task.status)
                    .filter(|status| status.is_unstarted())
                    .unwrap_or(Status::New),
            }),
        }
    }

    /// Refuses a verb that is nothing without its text, or that no longer fits the task.
    pub fn request(
        self,
        task: &Task,
        context: &Context,
        note: Option<Note>,
        to: Option<Account>,
    ) -> Result<Request> {
        let missing = match self {
            Self::Answer => Some("your answer"),
            Self::SendBack => Some("what is to change"),
            Self::Note => Some("the note"),
            _ => None,
        };
        if let (Some(missing), None) = (missing, &note) {
            return Err(
                Error::invalid("nothing was written").hint(format!("write {missing} first"))
            );
        }
        if self == Self::Approve && task.shown_stage() != Stage::Proposed {
            return Err(Error::conflict(format!(
                "task {} is no longer proposed",
                task.id
            )));
        }
        Ok(Request::new(self.action(task, context, to)).note(note))
    }

    /// The rules decide, so that no button leads only to a refusal.
    pub fn is_offered(self, task: &Task, context: &Context) -> bool {
        let makes_sense = match self {
            Self::Approve => task.shown_stage() == Stage::Proposed,
            // A question is waiting for its answer, which a handoff would throw away.
            Self::Reopen | Self::Done => task.question.is_none(),
            Self::Assign => task.is_unfinished() && (task.question.is_none() || context.is_staff()),
            _ => true,
        };
        let request = Request::new(self.action(task, context, None));
        makes_sense
            && matches!(transition::apply(task, &request, context),
                Ok(Some(change)) if require_no_rerun(task, &change.task, context).is_ok())
    }
}

/// Names the question, or else the state of the task, that a form was drawn for.
pub fn version(task: &Task) -> String {
    let asked_at = task.question.as_ref().map(|question| question.at);
    asked_at.unwrap_or(task.updated_at).millis().to_string()
}

pub fn require_seen(task: &Task, seen: &str) -> Result<()> {
    if seen == version(task) {
        return Ok(());
    }
    let (id, status) = (task.id, task.status);
    let fault = format!("task {id} has changed meanwhile, and its status is {status}");
    Err(Error::conflict(fault).hint("nothing was saved, so read it again before you decide"))
}
