//! Creating the tasks of a schedule's plan.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::transition::import::arrived;
use crate::model::{Account, Key, Name, TaskId, Workflow, WorkflowTask};
use crate::queue::Writer;
use crate::queue::tasks::cycles::OnCycle;
use crate::time::Timestamp;

impl Writer<'_> {
    /// Looks up the plan's assignees and reviewers, so that its slots need not.
    pub(super) fn check_plan(&self, plan: &mut Workflow) -> Result<()> {
        let mut accounts = HashMap::new();
        for row in plan.rows_mut() {
            let (task, line) = (&mut row.task, row.line);
            for (field, account) in [
                ("assigned_to", &mut task.assigned_to),
                ("reviewer", &mut task.reviewer),
            ] {
                let Some(name) = account.take() else {
                    continue;
                };
                if !accounts.contains_key(&name) {
                    let found = self
                        .account(&name)
                        .map_err(|error| error.at(field).at_line(line))?;
                    accounts.insert(name.clone(), found);
                }
                *account = accounts.get(&name).cloned();
            }
        }
        Ok(())
    }

    /// The ids of the slot's tasks, in the plan's order. A refusal comes before any of them is made.
    pub(super) fn create_plan(
        &self,
        plan: &Workflow,
        schedule: &Name,
        author: &Account,
        slot: Timestamp,
    ) -> Result<Vec<TaskId>> {
        let now = self.context.now;
        let ids = self.new_task_ids(plan.tasks().count())?;
        let planned = plan.for_slot(schedule, author, (slot, now), &ids)?;
        let keys: Vec<&Key> = planned.iter().flat_map(|one| &one.task.key).collect();
        let taken: HashMap<Key, TaskId> = self
            .flush()?
            .store()
            .ids_of_keys(&keys)?
            .into_iter()
            .collect();
        let mut edges = Vec::new();
        for WorkflowTask {
            mut task,
            row,
            edges: mut own_edges,
        } in planned
        {
            // Whoever took one of its keys must not be able to stop the schedule.
            task.key.take_if(|key| taken.contains_key(key));
            edges.append(&mut own_edges);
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
}
