//! Asking a person a question, and answering it.

use super::change::Change;
use crate::error::{Error, Result};
use crate::hint::argument;
use crate::model::{Account, Audience, Event, Note, NoticeKind, Question, Stage, Status};

impl Change<'_> {
    pub(super) fn ask(&mut self, to: Option<&Account>, text: Option<Note>) -> Result<()> {
        let text = text.ok_or_else(|| {
            Error::invalid("the question is missing").hint("give it with " + argument("reason"))
        })?;
        let holder = self.task.holder().cloned();
        let assigned_before = match self.task.question.take() {
            Some(earlier) => earlier.assigned_before,
            None => self.task.assigned_to.clone(),
        };
        self.set_status(Status::Pending);
        // A question only lends the task, so whoever had it can still read the answer.
        self.task.assigned_to = to.cloned();
        self.task.question = Some(Question {
            text: text.clone(),
            asked_by: self.context.caller.clone(),
            at: self.context.now,
            assigned_before,
        });
        self.log(Event::Asked, Some(text))
            .with("from_claimed_by", holder)
            .with("to_assigned_to", to)
            .with("question", true);
        if let Some(to) = to {
            self.keep_involved(to.clone());
        }
        self.tell_of_question();
        Ok(())
    }

    pub(super) fn tell_of_question(&mut self) {
        self.tell_authors(NoticeKind::NeedsHuman);
        if let Some(asked) = self.task.assigned_to.clone() {
            if asked != self.context.caller {
                self.tell(NoticeKind::NeedsHuman, asked);
            }
        } else if self.task.stage == Stage::Active {
            self.notices.push((NoticeKind::NeedsHuman, Audience::Staff));
        }
    }

    /// A task that lost a prerequisite meanwhile stays pending, as that is for its author to decide.
    pub(super) fn answer(&mut self) -> Event {
        let asked = self.task.assigned_to.take();
        let question = self.task.question.take();
        self.task.assigned_to = question.and_then(|question| question.assigned_before);
        let last_holder = self.task.last_attempt.as_ref().map(|last| &last.account);
        self.task.returned_to = self.task.assigned_to.as_ref().or(last_holder).cloned();
        if !self.task.stranded {
            self.set_status(Status::New);
        }
        if self.task.assigned_to != asked {
            self.tell_assignee();
        }
        Event::Answered
    }
}
