//! Keeping schedules, and creating the tasks that they owe.

use super::{Reader, Writer};
use crate::error::{Code, Error, Result};
use crate::model::permission::require_schedule_control;
use crate::model::{Audience, Name, NoticeKind, Schedule, Template};
use crate::time::Recurrence;

#[derive(Clone, Debug)]
pub struct NewSchedule {
    pub name: Name,
    pub recurrence: Recurrence,
    pub template: Template,
    pub overlap: bool,
}

impl Reader<'_> {
    /// A schedule holds the text of tasks to come, so a member sees only their own.
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        let mut schedules = self.store.schedules()?;
        schedules.retain(|schedule| require_schedule_control(schedule, &self.context).is_ok());
        Ok(schedules)
    }
}

impl Writer<'_> {
    /// Replaces a schedule of the same name, which is then the caller's. With the same timing it keeps its next
    /// slot, or stays paused.
    pub fn add_schedule(&self, new: &NewSchedule) -> Result<Schedule> {
        let NewSchedule { name, recurrence, mut template, overlap } = new.clone();
        template.task.validate()?;
        template.task.assigned_to = self.account_if_any(template.task.assigned_to.as_ref())?;
        let old = self.store.schedule(&name)?;
        old.as_ref().map(|old| require_schedule_control(old, &self.context)).transpose()?;
        let next_at = match &old {
            Some(old) if old.recurrence == recurrence => old.next_at,
            _ => Some(recurrence.first_after(self.context.now)?),
        };
        let (creator, last_task) = (self.context.caller.clone(), old.and_then(|old| old.last_task));
        let schedule = Schedule { name, creator, recurrence, template, overlap, next_at, last_task };
        self.store.save_schedule(&schedule)?;
        Ok(schedule)
    }

    /// The slots that passed during a pause are not made up.
    pub fn set_schedule_paused(&self, name: &Name, paused: bool) -> Result<Schedule> {
        let mut schedule = self.controlled_schedule(name)?;
        schedule.next_at = match schedule.next_at {
            _ if paused => None,
            None => Some(schedule.recurrence.first_after(self.context.now)?),
            running => running,
        };
        self.store.save_schedule(&schedule)?;
        Ok(schedule)
    }

    pub fn remove_schedule(&self, name: &Name) -> Result<Schedule> {
        let schedule = self.controlled_schedule(name)?;
        self.store.delete_schedule(name)?;
        Ok(schedule)
    }

    fn controlled_schedule(&self, name: &Name) -> Result<Schedule> {
        let schedule = self.store.schedule(name)?.ok_or_else(|| {
            Error::not_found(format!("there is no schedule named {name}")).hint("`claimq schedule list` shows yours")
        })?;
        require_schedule_control(&schedule, &self.context)?;
        Ok(schedule)
    }

    /// Returns the number of tasks created. A schedule that is at fault is paused, and fails nobody's claim.
    pub(super) fn run_schedules(&self) -> Result<usize> {
        let mut created = 0;
        for (name, creator) in self.store.due_schedules(self.context.now)? {
            match self.run_schedule(&name) {
                Ok(made_a_task) => created += usize::from(made_a_task),
                Err(error) if error.code == Code::Io => return Err(error),
                Err(error) => {
                    self.store.pause_schedule(&name)?;
                    let note = format!("{name}: {error}");
                    self.notify(NoticeKind::SchedulePaused, &Audience::Account(creator), None, None, Some(&note))?;
                }
            }
        }
        Ok(created)
    }

    fn run_schedule(&self, name: &Name) -> Result<bool> {
        let Some(mut schedule) = self.store.schedule(name)? else { return Ok(false) };
        let now = self.context.now;
        let (slot, next) = schedule.recurrence.catch_up(schedule.next_at.unwrap_or(now), now)?;
        let last = schedule.last_task.map_or(Ok(None), |id| self.store.task(id))?;
        let new = schedule.task_for(slot, last.as_ref());
        if let Some(new) = &new {
            schedule.last_task = Some(self.create(new, None, &schedule.creator)?.id);
        }
        schedule.next_at = Some(next);
        self.store.save_schedule(&schedule)?;
        Ok(new.is_some())
    }
}
