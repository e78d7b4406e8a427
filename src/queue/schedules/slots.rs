//! Creating the tasks of the slots that are due, which is a part of upkeep.

use std::time::{Duration, Instant};

use crate::error::{Code, Result};
use crate::model::transition::import::arrived;
use crate::model::{Account, Name, Schedule, Task, TaskId, Upset, Workflow};
use crate::queue::Writer;
use crate::queue::tasks::cycles::OnCycle;
use crate::time::Timestamp;

/// The most schedules that one step of upkeep runs, and the time after which it starts no other.
const RUN_IN_A_STEP: u32 = 200;
const STEP_TIME: Duration = Duration::from_millis(50);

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
