//! Keeping schedules, and creating the tasks that they owe.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::model::permission::require_schedule_control;
use crate::model::transition::import::arrived;
use crate::model::{
    Account, Name, Schedule, Status, Task, TaskId, Template, Workflow, is_outstanding,
    outcome_of_run,
};
use crate::queue::tasks::cycles::OnCycle;
use crate::queue::{Queue, Reader, Writer};
use crate::time::{Recurrence, Timestamp};

#[derive(Clone, Debug)]
pub struct NewSchedule {
    pub name: Name,
    pub recurrence: Recurrence,
    pub template: Template,
    /// The workflow that `--plan` gives, which each slot creates in place of the template's one task.
    pub plan: Option<Workflow>,
    pub overlap: bool,
}

#[derive(Debug)]
pub struct ScheduleSummary {
    pub schedule: Schedule,
    /// There is no outcome before the first run, or once the last is purged.
    pub last_outcome: Option<Status>,
    pub is_late: bool,
    /// The schedule's slots are skipped until its creator is enabled.
    pub creator_is_disabled: bool,
}

/// What a schedule created when it was run by hand.
pub struct ManualRun {
    pub schedule: Schedule,
    pub tasks: Vec<TaskId>,
    /// The run before this one was still underway.
    pub overlaps: bool,
}

/// The most schedules that one step of upkeep runs, and the time after which it starts no other.
const RUN_IN_A_STEP: u32 = 200;
const STEP_TIME: Duration = Duration::from_millis(50);
/// A run that waits for more tasks than this outside itself is taken to be underway.
const MOST_FOLLOWED: usize = 5000;

impl Queue {
    /// A schedule holds the text of tasks to come, so a member sees only their own.
    pub fn schedules(&self) -> Result<Vec<ScheduleSummary>> {
        self.read(|reader| {
            let schedules = reader.store().schedules()?.into_iter();
            schedules
                .filter(|schedule| require_schedule_control(schedule, &reader.context).is_ok())
                .map(|schedule| reader.summarise(schedule))
                .collect()
        })
    }

    /// Replaces a schedule of the same name, which is then the caller's, and says whether it did.
    /// With the same timing it keeps its next slot, or stays paused if a person paused it.
    pub fn add_schedule(&self, new: &NewSchedule) -> Result<(ScheduleSummary, bool)> {
        let permit = self.permit(|reader| reader.schedule_to_replace(&new.name).and(Ok(())))?;
        self.write_alone(permit, |writer| {
            let mut template = new.template.clone();
            let mut workflow = new.plan.clone();
            match &mut workflow {
                Some(workflow) => writer.look_up_accounts(workflow)?,
                None => _ = template.task.validate()?,
            }
            let task = &mut template.task;
            task.assigned_to = writer.account_if_any(task.assigned_to.as_ref())?;
            task.reviewer = writer.account_if_any(task.reviewer.as_ref())?;
            let recurrence = new.recurrence.clone();
            let old = writer.flush()?.schedule_to_replace(&new.name)?;
            let next_at = match &old {
                Some(old) if old.recurrence == recurrence && old.fault.is_none() => old.next_at,
                _ => Some(recurrence.first_after(writer.context.now)?),
            };
            let replaces = old.is_some();
            let (last_task, last_steps, last_slot) = old
                .map(|old| (old.last_task, old.last_steps, old.last_slot))
                .unwrap_or_default();
            let schedule = Schedule {
                name: new.name.clone(),
                creator: writer.context.caller.clone(),
                recurrence,
                template,
                overlap: new.overlap,
                next_at,
                last_task,
                plan_tasks: workflow.as_ref().map(|all| all.tasks().len() as u32),
                last_steps,
                last_slot,
                fault: None,
            };
            let store = writer.flush()?.store();
            store.save_schedule(&schedule)?;
            store.save_workflow(&schedule.name, workflow.as_ref())?;
            writer.withdraw_pause_notices(&schedule.name)?;
            Ok((writer.flush()?.summarise(schedule)?, replaces))
        })
    }

    /// The slots that passed during a pause are not made up. Either way, a fault has been seen to.
    pub fn set_schedule_paused(&self, name: &Name, paused: bool) -> Result<ScheduleSummary> {
        self.write_schedule(name, |writer, mut schedule| {
            schedule.next_at = match schedule.next_at {
                _ if paused => None,
                None => Some(schedule.recurrence.first_after(writer.context.now)?),
                running => running,
            };
            writer.withdraw_pause_notices(name)?;
            schedule.fault = None;
            writer.flush()?.store().save_schedule(&schedule)?;
            writer.flush()?.summarise(schedule)
        })
    }

    pub fn remove_schedule(&self, name: &Name) -> Result<ScheduleSummary> {
        self.write_schedule(name, |writer, schedule| {
            writer.flush()?.store().delete_schedule(name)?;
            writer.withdraw_pause_notices(name)?;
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
            let overlaps = writer.flush()?.is_underway(&schedule)?;
            let context = &writer.context;
            let tasks = writer.create_run(&mut schedule, context.now, Some(&context.caller))?;
            writer.flush()?.store().save_schedule(&schedule)?;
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

    fn controlled_schedule(&self, name: &Name) -> Result<Schedule> {
        self.schedule_to_replace(name)?.ok_or_else(|| {
            Error::not_found(format!("there is no schedule named {name}"))
                .hint("`claimq schedule list` shows yours")
        })
    }

    pub fn summarise(&self, schedule: Schedule) -> Result<ScheduleSummary> {
        let last_run = self.store().tasks(schedule.last_run())?;
        Ok(ScheduleSummary {
            last_outcome: outcome_of_run(&last_run),
            is_late: schedule.is_late(&last_run, self.context.now),
            creator_is_disabled: self.member(&schedule.creator)?.disabled,
            schedule,
        })
    }

    /// Whether the last run can still make progress without a person.
    fn is_underway(&self, schedule: &Schedule) -> Result<bool> {
        let store = self.store();
        if schedule.last_steps.is_empty() {
            return Ok(store.tasks(schedule.last_run())?.iter().any(is_outstanding));
        }
        // A step may have come to wait for tasks outside the workflow, such as its own sub-tasks.
        let mut next = schedule.last_steps.clone();
        let mut seen = BTreeSet::from_iter(next.iter().copied());
        while !next.is_empty() {
            let (mut blocked, mut ancestors) = (Vec::new(), BTreeSet::new());
            for task in store.tasks(&next)?.into_iter().filter(is_outstanding) {
                if task.status.is_held() || !task.waits_for_others() {
                    return Ok(true);
                }
                blocked.push(task.id);
                ancestors.extend(task.ancestry.blocked);
            }
            let mut edges = store.edges_of(&blocked)?;
            edges.append(&mut store.gates_of(&Vec::from_iter(ancestors))?);
            let prerequisites = edges.into_iter().map(|(_, id)| id);
            next = prerequisites.filter(|id| seen.insert(*id)).collect();
            if seen.len() > schedule.last_steps.len() + MOST_FOLLOWED {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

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
                Err(error) if matches!(error.code, Code::Io | Code::Busy) => return Err(error),
                Err(error) => {
                    self.flush()?.store().break_schedule(name, &error.message)?;
                    self.tell_of_pause(name, creator, &error)?;
                }
            }
        }
        Ok(due.len() < RUN_IN_A_STEP as usize || left_to_others == due.len())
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
        let mut created = 0;
        if !self.member(&schedule.creator)?.disabled
            && (schedule.overlap || !self.flush()?.is_underway(&schedule)?)
        {
            created = self.create_run(&mut schedule, slot, None)?.len();
        }
        schedule.next_at = Some(next);
        self.flush()?.store().save_schedule(&schedule)?;
        Ok(Some(created))
    }

    /// The creator is the author, whoever brings this about, so a command keeps the trust that it had.
    fn create_run(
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
        self.change(0, |changes| changes.added_edges.append(&mut edges))?;
        self.link_early_children()?;
        self.resolve_cycles(OnCycle::CutGate)?;
        Ok(ids)
    }

    /// Looks up the workflow's assignees and reviewers, so that its slots need not.
    fn look_up_accounts(&self, workflow: &mut Workflow) -> Result<()> {
        for row in workflow.rows_mut() {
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
