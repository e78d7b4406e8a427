//! The transitions of questions and of sub-tasks.

use serde_json::json;

use super::Change;
use crate::error::{Error, Result};
use crate::hint::argument;
use crate::model::plan::{MOST_LEVELS, MOST_ROUNDS};
use crate::model::{
    Account, Audience, Context, Event, Note, NoticeKind, Question, Stage, Status, Task, TaskId,
};

/// Cancels a descendant on the authority of whoever cancelled `top`.
pub fn cancel_with<'a>(
    task: &Task,
    top: TaskId,
    note: Option<Note>,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.set_status(Status::Cancelled);
    change.log(Event::Cancelled, note).with("with_task", top);
    change.into_activity()
}

/// Moves a descendant to the stage that `top` has just been given. One in the trash stays there.
pub fn restage_with<'a>(
    task: &Task,
    top: TaskId,
    stage: Stage,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.set_stage(stage);
    change.task.trashed = task.trashed;
    change
        .log(Event::Updated, None)
        .with("fields", ["stage"])
        .with(
            "changes",
            json!({ "stage": { "from": task.stage, "to": stage } }),
        )
        .with("with_task", top);
    change.tell_of_proposal();
    if task.is_unfinished() {
        change.tell_assignee();
    }
    change.into_activity()
}

/// Ends a command that splits without end, whether or not it heeds the refusal of its `add`.
pub fn fail_as_too_deep<'a>(task: &Task, context: &'a Context) -> Result<Change<'a>> {
    let mut change = Change::new(task, context);
    change.fail_for_good(format!(
        "it added a sub-task past the limit of {MOST_LEVELS} levels"
    ))?;
    Ok(change.into_activity())
}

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
        self.tell_authors(NoticeKind::NeedsHuman);
        let asked = match to {
            Some(to) => {
                self.keep_involved(to.clone());
                (*to != self.context.caller).then(|| Audience::Account(to.clone()))
            }
            None => (self.task.stage == Stage::Active).then_some(Audience::Staff),
        };
        self.notices
            .extend(asked.map(|asked| (NoticeKind::NeedsHuman, asked)));
        Ok(())
    }

    /// A task that lost a prerequisite meanwhile stays pending, as that is for its author to decide.
    pub(super) fn answer(&mut self) -> Event {
        let asked = self.task.assigned_to.take();
        self.task.assigned_to = self
            .task
            .question
            .take()
            .and_then(|question| question.assigned_before);
        if !self.task.stranded {
            self.set_status(Status::New);
        }
        if self.task.assigned_to != asked {
            self.tell_assignee();
        }
        Event::Answered
    }

    /// Gives a task back to wait for children, in place of finishing it. No retry is used.
    pub(super) fn end_round(&mut self, note: Option<Note>) -> Result<()> {
        let splits = self.task.splits.get_or_insert_default();
        if splits.rounds >= MOST_ROUNDS {
            return self.fail_for_good(format!(
                "it was still adding sub-tasks after {MOST_ROUNDS} rounds"
            ));
        }
        let added = std::mem::take(&mut splits.uncounted);
        splits.children = splits.children.saturating_add(added);
        splits.attempts.push(self.task.claims);
        splits.rounds += 1;
        self.set_status(Status::New);
        self.log(Event::Released, note).with("children", added);
        Ok(())
    }

    pub(super) fn ask_for_review(&mut self) {
        let reviewer = Audience::Account(self.task.reviewed_by().clone());
        self.notices.push((NoticeKind::ReviewWanted, reviewer));
    }

    fn fail_for_good(&mut self, reason: String) -> Result<()> {
        self.fail_attempt(&reason, None, true)?;
        self.log(Event::Failed, Some(Note::trusted(reason)));
        Ok(())
    }
}
