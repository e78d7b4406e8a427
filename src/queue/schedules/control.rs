//! Adding, editing, pausing, removing and running a schedule, which its creator and staff may do.

use crate::error::{Error, Result};
use crate::model::permission::require_schedule_control;
use crate::model::{
    History, Keep, Name, NoticeKind, Schedule, ScheduleEdit, TaskId, Template, TemplateEdit,
    Workflow,
};
use crate::queue::{Queue, Reader, ScheduleSummary, Writer};
use crate::time::{Recurrence, Span};

#[derive(Clone, Debug)]
pub struct NewSchedule {
    pub name: Name,
    pub recurrence: Recurrence,
    pub template: Template,
    /// The workflow that `--plan` gives, which each slot creates in place of the template's one task.
    pub plan: Option<Workflow>,
    pub overlap: bool,
    pub report_output: bool,
    pub expect: Option<Span>,
    pub keep: Option<Keep>,
}

/// What a schedule created when it was run by hand.
pub struct ManualRun {
    pub schedule: Schedule,
    pub tasks: Vec<TaskId>,
    /// The run before this one was still underway.
    pub overlaps: bool,
}

impl Queue {
    /// Replaces a schedule of the same name, which is then the caller's, and says whether it did.
    /// With the same timing it keeps its next slot, or stays paused if a person paused it.
    pub fn add_schedule(&self, new: &NewSchedule) -> Result<(ScheduleSummary, bool)> {
        let permit = self.permit(|reader| reader.schedule_to_replace(&new.name).and(Ok(())))?;
        self.write_alone(permit, |writer| {
            let old = writer.flush()?.schedule_to_replace(&new.name)?;
            let replaces = old.is_some();
            let schedule = writer.add_schedule(new, old)?;
            Ok((writer.flush()?.summarise(schedule)?, replaces))
        })
    }

    /// Adds those of the schedules whose names are free, paused, and leaves the others as they are.
    /// Returns each, and whether it was added.
    pub fn add_missing_schedules(
        &self,
        all: &[NewSchedule],
    ) -> Result<Vec<(ScheduleSummary, bool)>> {
        self.write_alone(self.permit_any_caller()?, |writer| {
            let add = |new: &NewSchedule| match writer.flush()?.schedule_to_replace(&new.name)? {
                Some(old) => Ok((writer.flush()?.summarise(old)?, false)),
                None => Ok((
                    writer.set_paused(writer.add_schedule(new, None)?, true)?,
                    true,
                )),
            };
            all.iter().map(add).collect()
        })
    }

    /// The schedule stays its creator's, and stays paused if it is. Only a new timing moves its next slot.
    pub fn edit_schedule(&self, name: &Name, edit: &ScheduleEdit) -> Result<ScheduleSummary> {
        self.write_schedule(name, |writer, mut schedule| {
            let (context, old_recurrence) = (&writer.context, schedule.recurrence.clone());
            edit.apply(&mut schedule, &context.caller)?;
            if schedule.recurrence != old_recurrence {
                let next = schedule.recurrence.first_after(context.now)?;
                schedule.next_at = schedule.next_at.and(Some(next));
            }
            if let Some(mut workflow) = edit.plan.clone() {
                writer.check_tasks(&mut schedule.template, Some(&mut workflow))?;
                schedule.plan_tasks = Some(workflow.tasks().len() as u32);
                (writer.flush()?.store()).save_workflow(name, Some(&workflow))?;
            } else if edit.task != TemplateEdit::default() {
                writer.check_tasks(&mut schedule.template, None)?;
            }
            writer.save_schedule(&mut schedule)?;
            writer.start_purging_runs(&schedule)?;
            writer.flush()?.summarise(schedule)
        })
    }

    pub fn set_schedule_paused(&self, name: &Name, paused: bool) -> Result<ScheduleSummary> {
        self.write_schedule(name, |writer, schedule| writer.set_paused(schedule, paused))
    }

    /// Returns those that it changed. Staff change only their own too, since another account's
    /// imported jobs may still be in its crontab.
    pub fn set_own_schedules_paused(&self, paused: bool) -> Result<Vec<ScheduleSummary>> {
        self.write_alone(self.permit_any_caller()?, |writer| {
            let schedules = writer.flush()?.store().schedules()?.into_iter();
            schedules
                .filter(|schedule| schedule.creator == writer.context.caller)
                .filter(|schedule| schedule.next_at.is_none() != paused)
                .map(|schedule| writer.set_paused(schedule, paused))
                .collect()
        })
    }

    pub fn remove_schedule(&self, name: &Name) -> Result<ScheduleSummary> {
        self.write_schedule(name, |writer, schedule| {
            writer.flush()?.store().delete_schedule(name)?;
            writer.withdraw_of_schedule(NoticeKind::StuckSchedule, name)?;
            writer.withdraw_of_schedule(NoticeKind::SchedulePaused, name)?;
            writer.flush()?.summarise(schedule)
        })
    }

    /// Makes this instant one more slot, which is never skipped, and moves no other.
    pub fn run_schedule(&self, name: &Name) -> Result<ManualRun> {
        self.write_schedule(name, |writer, mut schedule| {
            let creator = &schedule.creator;
            if writer.member(creator)?.disabled {
                return Err(Error::conflict(format!(
                    "the schedule {name} belongs to {creator}, who is disabled"
                ))
                .hint("enable the account, or add the schedule again as your own"));
            }
            let reader = writer.flush()?;
            let overlaps = reader.is_underway(&schedule, &reader.last_run(&schedule)?)?;
            let context = &writer.context;
            let tasks = writer.create_run(&mut schedule, context.now, Some(&context.caller))?;
            writer.save_schedule(&mut schedule)?;
            Ok(ManualRun {
                schedule,
                tasks,
                overlaps,
            })
        })
    }

    fn write_schedule<T>(
        &self,
        name: &Name,
        work: impl FnOnce(&Writer, Schedule) -> Result<T>,
    ) -> Result<T> {
        let permit = self.permit(|reader| reader.controlled_schedule(name).and(Ok(())))?;
        self.write_alone(permit, |writer| {
            work(writer, writer.flush()?.controlled_schedule(name)?)
        })
    }
}

impl Reader<'_> {
    /// The schedule of this name, if there is one. It refuses a caller who may not change it.
    fn schedule_to_replace(&self, name: &Name) -> Result<Option<Schedule>> {
        let schedule = self.store().schedule(name)?;
        if let Some(schedule) = &schedule {
            require_schedule_control(schedule, &self.context)?;
        }
        Ok(schedule)
    }

    pub(super) fn controlled_schedule(&self, name: &Name) -> Result<Schedule> {
        self.schedule_to_replace(name)?.ok_or_else(|| {
            Error::not_found(format!("there is no schedule named {name}"))
                .hint("`claimq schedule list` shows yours")
        })
    }
}

impl Writer<'_> {
    fn add_schedule(&self, new: &NewSchedule, old: Option<Schedule>) -> Result<Schedule> {
        let mut template = new.template.clone();
        let mut workflow = new.plan.clone();
        self.check_tasks(&mut template, workflow.as_mut())?;
        let recurrence = new.recurrence.clone();
        let next_at = match &old {
            Some(old) if old.recurrence == recurrence && old.fault.is_none() => old.next_at,
            _ => Some(recurrence.first_after(self.context.now)?),
        };
        // The runs so far are the old creator's, and say nothing about a new one's.
        let (history, alarm, added_at) = match &old {
            Some(old) if old.creator == self.context.caller => {
                (old.history.clone(), old.alarm, old.added_at)
            }
            _ => {
                self.withdraw_of_schedule(NoticeKind::StuckSchedule, &new.name)?;
                let now = self.context.now;
                (
                    History::default(),
                    None,
                    Some(next_at.map_or(now, |next| next.min(now))),
                )
            }
        };
        let (last_task, last_steps, last_slot) = old
            .map(|old| (old.last_task, old.last_steps, old.last_slot))
            .unwrap_or_default();
        let mut schedule = Schedule {
            name: new.name.clone(),
            creator: self.context.caller.clone(),
            recurrence,
            template,
            overlap: new.overlap,
            next_at,
            last_task,
            plan_tasks: workflow.as_ref().map(|all| all.tasks().len() as u32),
            last_steps,
            last_slot,
            fault: None,
            report_output: new.report_output,
            expect: new.expect,
            history,
            alarm,
            keep: new.keep,
            added_at,
        };
        self.save_schedule(&mut schedule)?;
        self.start_purging_runs(&schedule)?;
        let store = self.flush()?.store();
        store.save_workflow(&schedule.name, workflow.as_ref())?;
        self.withdraw_of_schedule(NoticeKind::SchedulePaused, &schedule.name)?;
        Ok(schedule)
    }

    /// The slots that passed during a pause are not made up. Either way, a fault has been seen to.
    fn set_paused(&self, mut schedule: Schedule, paused: bool) -> Result<ScheduleSummary> {
        schedule.next_at = match schedule.next_at {
            _ if paused => None,
            None => {
                schedule.history.running_since = None;
                Some(schedule.recurrence.first_after(self.context.now)?)
            }
            running => running,
        };
        self.withdraw_of_schedule(NoticeKind::SchedulePaused, &schedule.name)?;
        schedule.fault = None;
        self.save_schedule(&mut schedule)?;
        self.flush()?.summarise(schedule)
    }

    /// Refuses what a slot could not create, and looks up assignees and reviewers, so that slots need not.
    fn check_tasks(&self, template: &mut Template, workflow: Option<&mut Workflow>) -> Result<()> {
        let task = &mut template.task;
        if workflow.is_none() {
            task.validate()?;
        }
        task.assigned_to = self.account_if_any(task.assigned_to.as_ref())?;
        task.reviewer = self.account_if_any(task.reviewer.as_ref())?;
        for row in workflow.into_iter().flat_map(Workflow::rows_mut) {
            for (field, account) in [
                ("assigned_to", &mut row.task.assigned_to),
                ("reviewer", &mut row.task.reviewer),
            ] {
                let found = self.account_if_any(account.as_ref());
                *account = found.map_err(|error| error.at(field).at_line(row.line))?;
            }
        }
        Ok(())
    }
}
