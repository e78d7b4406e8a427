//! The schedules' part of upkeep: creating the tasks of the slots that are due, and raising alarms.

use std::time::Instant;

use crate::error::{Code, Error, Result};
use crate::model::transition::import::arrived;
use crate::model::{Account, Alarm, Name, NoticeKind, Schedule, Task, TaskId, Upset, Workflow};
use crate::queue::Writer;
use crate::queue::tasks::cycles::OnCycle;
use crate::queue::transaction::STEP_TIME;
use crate::time::{Span, Timestamp};

/// The most schedules that one step of upkeep runs.
const RUN_IN_A_STEP: u32 = 200;

impl Writer<'_> {
    /// Adds the number of new tasks to `created`, and returns whether there is no more to do. A
    /// schedule that is at fault is paused, and fails nobody's claim.
    pub fn run_schedules(&self, created: &mut usize) -> Result<bool> {
        self.settle()?;
        let store = self.flush()?.store();
        let due = store.due_schedules(self.context.now, RUN_IN_A_STEP)?;
        let (started, mut left_to_others) = (Instant::now(), 0);
        for (place, (name, creator)) in due.iter().enumerate() {
            if place > left_to_others && started.elapsed() > STEP_TIME {
                return Ok(false);
            }
            match self.run_due_slot(name) {
                Ok(Some(tasks)) => *created += tasks,
                Ok(None) => left_to_others += 1,
                Err(error) => self.break_schedule(name, creator, error)?,
            }
        }
        if due.len() == RUN_IN_A_STEP as usize && left_to_others < due.len() {
            return Ok(false);
        }
        let alarms = store.due_alarms(self.context.now, RUN_IN_A_STEP)?;
        for (place, (name, creator)) in alarms.iter().enumerate() {
            if place > 0 && started.elapsed() > STEP_TIME {
                return Ok(false);
            }
            (self.raise_alarm(name)).or_else(|error| self.break_schedule(name, creator, error))?;
        }
        Ok(alarms.len() < RUN_IN_A_STEP as usize)
    }

    /// Pauses the schedule and tells its creator, unless the `error` is the store's and not its own.
    fn break_schedule(&self, name: &Name, creator: &Account, error: Error) -> Result<()> {
        if matches!(error.code, Code::Io | Code::Busy) {
            return Err(error);
        }
        self.flush()?.store().break_schedule(name, &error.message)?;
        self.withdraw_of_schedule(NoticeKind::StuckSchedule, name)?;
        self.tell_of_schedule(
            NoticeKind::SchedulePaused,
            name,
            creator,
            &error.to_string(),
        )
    }

    /// Tells the creator if the schedule is stuck. Either way, its alarm is no longer due afterwards.
    fn raise_alarm(&self, name: &Name) -> Result<()> {
        let Some(mut schedule) = self.flush()?.store().schedule(name)? else {
            return Ok(());
        };
        self.set_alarm(&mut schedule)?;
        let now = self.context.now;
        let stall = schedule.stall(&self.flush()?.last_run(&schedule)?, now);
        if let Some(Alarm { at, sent }) = &mut schedule.alarm
            && *at <= now
        {
            *sent = true;
            let reason = stall.map(|stall| stall.reason(now)).unwrap_or_default();
            self.tell_of_schedule(NoticeKind::StuckSchedule, name, &schedule.creator, &reason)?;
        }
        self.flush()?.store().save_schedule(&schedule)
    }

    /// Returns how many tasks the slot created, or `None` if this machine does not know its zone. That is
    /// no fault of the schedule's, so the slot stays due for a machine that does.
    fn run_due_slot(&self, name: &Name) -> Result<Option<usize>> {
        let schedule = self.flush()?.store().schedule(name)?;
        let Some(mut schedule) = schedule.filter(|schedule| schedule.recurrence.is_known_here())
        else {
            return Ok(None);
        };
        let now = self.context.now;
        let due = schedule.next_at.unwrap_or(now);
        let (slot, next) = schedule.recurrence.catch_up(due, now)?;
        let (reader, mut created) = (self.flush()?, 0);
        let last_run = reader.last_run(&schedule)?;
        let is_held_back = reader.must_skip(&schedule, &last_run)?;
        if is_held_back || self.member(&schedule.creator)?.disabled {
            schedule.skip(due, slot, is_held_back);
        } else {
            // Of the slots that collapse into this one, those that came during the last run were skipped.
            let ends = last_run
                .iter()
                .filter_map(|task| task.last_attempt.as_ref()?.ended_at);
            if let Some(end) = ends.max().filter(|_| !schedule.overlap) {
                schedule.skip(due, end.min(slot - Span::from_millis(1)), false);
            }
            created = self.create_run(&mut schedule, slot, None)?.len();
        }
        schedule.next_at = Some(next);
        self.save_schedule(&mut schedule)?;
        Ok(Some(created))
    }

    /// The creator is the author, whoever brings this about, so a command keeps the trust that it had.
    pub(super) fn create_run(
        &self,
        schedule: &mut Schedule,
        slot: Timestamp,
        actor: Option<&Account>,
    ) -> Result<Vec<TaskId>> {
        let tasks = match self.flush()?.store().workflow(&schedule.name)? {
            Some(workflow) => self.create_steps(&workflow, schedule, slot)?,
            None => {
                let new = schedule.task_for(slot);
                let task = Task {
                    slot: Some(slot),
                    schedule: Some(schedule.name.clone()),
                    ..new.build(schedule.creator.clone(), self.context.now)?
                };
                vec![self.create(task, &new, actor)?.id]
            }
        };
        schedule.record_run(slot, &tasks);
        Ok(tasks)
    }

    /// Returns the ids of the slot's tasks, in the workflow's order. A refusal comes before any is made.
    fn create_steps(
        &self,
        workflow: &Workflow,
        schedule: &Schedule,
        slot: Timestamp,
    ) -> Result<Vec<TaskId>> {
        let ids = self.new_task_ids(workflow.tasks().len())?;
        let (tasks, mut edges) = workflow.for_slot(schedule, slot, self.context.now, &ids)?;
        let keys = Vec::from_iter(tasks.iter().flat_map(|task| &task.key));
        let taken = self.flush()?.ids_by_key(&keys)?;
        for (mut task, row) in tasks.into_iter().zip(workflow.rows()) {
            // Whoever took one of its keys must not be able to stop the schedule.
            task.key.take_if(|key| taken.contains_key(key));
            (self.pending.borrow_mut().links.unchecked).extend(task.parent);
            let mut change = arrived(&task, row.notes.clone(), None, &self.context);
            self.insert(task, row.task.texts())?;
            self.record(&mut change)?;
        }
        let followed = edges.iter().filter(|edge| edge.prospect.is_some());
        self.upset(Upset::Other, followed.map(|edge| edge.prerequisite));
        self.change(0, |changes| changes.added_edges.append(&mut edges))?;
        self.link_early_children()?;
        self.resolve_cycles(OnCycle::CutGate)?;
        Ok(ids)
    }
}
