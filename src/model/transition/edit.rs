//! The transition of `edit`: changes of content, then staff's overrides.

use super::change::Change;
use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::{Edit, Event, Note, Overrides, Stage, Status, Task};

impl Change<'_> {
    pub(super) fn edit(&mut self, edit: &Edit, mut note: Option<Note>) -> Result<()> {
        if edit.is_empty() {
            return Err(Error::invalid("the edit names nothing to change")
                .hint(Suggest::EditHelp.hint() + " lists the fields"));
        }
        if edit.argv.is_some() {
            require_idle_command(&self.task)?;
        }
        let (stage_before, assignee_before) = (self.task.stage, self.task.assigned_to.clone());
        let holder = self.task.holder().cloned();
        let mutex_before = self.task.mutex.clone();
        let reviewer_before = self.task.reviewed_by().clone();
        let mut fields = edit.change_content(&mut self.task, &mut self.texts)?;
        if let Some(stage) = edit.stage {
            self.set_stage(stage);
            fields.push("stage");
        }
        // An author who corrects the lane overrules nobody.
        let overrules = !edit.overrides.is_empty() && self.context.is_staff();
        if !overrules && let Some(lane) = &edit.overrides.lane {
            self.task.lane.clone_from(lane);
            fields.push("lane");
        }
        if !fields.is_empty() {
            let entry = self.log(Event::Updated, note.take()).with("fields", fields);
            if let Some(holder) = holder {
                entry.with("claimed_by", holder);
            }
        }
        if overrules {
            self.overrule(&edit.overrides, note)?;
        }
        let id = self.task.id;
        if self.task.runs_on.is_some() && self.texts.payload.is_some() {
            return Err(Error::conflict(format!(
                "task {id} carries a command, so its payload cannot be changed"
            ))
            .hint("cancel it, and submit the command again"));
        }
        if self.task.claim.is_some() && self.task.mutex != mutex_before {
            return Err(Error::conflict(format!(
                "task {id} is held, so its mutex cannot be changed"
            ))
            .hint("wait for the claim to end; staff can end it with " + Suggest::EndClaim.on(id)));
        }
        if self.task.status == Status::Review && *self.task.reviewed_by() != reviewer_before {
            self.ask_for_review();
        }
        if stage_before != Stage::Proposed {
            self.tell_of_proposal();
        }
        if self.task.assigned_to != assignee_before
            || (stage_before != Stage::Active && edit.stage.is_some())
        {
            self.tell_assignee();
        }
        Ok(())
    }

    fn overrule(&mut self, overrides: &Overrides, note: Option<Note>) -> Result<()> {
        let mut fields = Vec::new();
        if let Some(assignee) = &overrides.assigned_to {
            self.assign_to(assignee.clone());
            fields.push("assigned_to");
        }
        if let Some(lane) = &overrides.lane {
            self.task.lane.clone_from(lane);
            fields.push("lane");
        }
        let assigned_away =
            matches!(&overrides.assigned_to, Some(Some(to)) if Some(to) != self.task.holder());
        if self.task.status.is_held() && (overrides.release || assigned_away) {
            self.set_status(Status::New);
            fields.push("claimed_by");
        }
        if let Some(status) = overrides.status {
            if status.is_held() && self.task.claim.is_none() {
                return Err(Error::conflict(format!(
                    "task {} cannot be {status} without a claim",
                    self.task.id
                ))
                .hint("take it with " + cli_only("start").on(self.task.id)));
            }
            if status != self.task.status {
                self.set_status(status);
            }
            fields.push("status");
        }
        let retries = overrides
            .reset_retries
            .then(|| std::mem::take(&mut self.task.retry_count));
        fields.extend(retries.map(|_| "retry_count"));
        let entry = self.log(Event::AdminOverride, note).with("fields", fields);
        if let Some(retries) = retries {
            entry.with("retries_reset_from", retries);
        }
        Ok(())
    }
}

/// A worker reads a command as it claims the task, even if the command then waits for a slot.
fn require_idle_command(task: &Task) -> Result<()> {
    let id = task.id;
    if task.runs_on.is_none() {
        return Err(Error::conflict(format!("task {id} carries no command"))
            .hint("a command is queued with " + cli_only("submit").hint()));
    }
    if task.claim.is_some() {
        let fault = format!("task {id} is held, so its command may be running");
        let (cancel, reopen) = (cli_only("cancel").on(id), cli_only("reopen").on(id));
        let hint = "wait for it to end, or run " + cancel + ", edit it, and run " + reopen;
        return Err(Error::conflict(fault).hint(hint));
    }
    Ok(())
}
