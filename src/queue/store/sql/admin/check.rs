//! Verifying the queue, and every value in it that is derived from others.

use std::hash::{BuildHasher, RandomState};
use std::num::Wrapping;

use crate::error::Result;
use crate::model::{Context, CycleSearch, Name, Record, Task, TaskId};
use crate::queue::store::Store;
use crate::queue::store::columns::{Columns, DERIVED_COLUMNS, column_list, derived_values};
use crate::queue::store::tallies::Tallies;
use crate::queue::store::terms::{COUNTS, GATE, UNFINISHED};

const MOST_PROBLEMS: usize = 100;

impl Store {
    pub fn problems(&self, context: &Context) -> Result<Vec<String>> {
        let mut problems = self.backend.damage(MOST_PROBLEMS)?;
        problems.append(&mut self.broken_references()?);
        if problems.is_empty() {
            problems = self.derived_problems(context)?;
        }
        problems.append(&mut self.backend.warnings()?);
        Ok(problems)
    }

    /// Reading every record also shows that each can still be read.
    fn derived_problems(&self, context: &Context) -> Result<Vec<String>> {
        let (mut problems, mut tallies) = (Vec::new(), Tallies::default());
        let mut cycles = Some(CycleSearch::default());
        self.each_record(context, |record| {
            match record {
                Record::Task { row: task, .. } => tallies.add(&task, 1),
                // Edges that all point to older tasks cannot close a cycle.
                Record::Edge(edge) if edge.prerequisite < edge.task => {}
                Record::Edge(edge) => {
                    let next = |task, after| self.next_prerequisite(task, after);
                    if let Some(search) = &mut cycles
                        && let Some(cycle) = search.from(edge.task, next)?
                    {
                        problems.extend(
                            cycle
                                .first()
                                .map(|id| format!("task {id} is its own prerequisite")),
                        );
                        cycles = None;
                    }
                }
                _ => {}
            }
            problems.truncate(MOST_PROBLEMS);
            Ok(())
        })?;
        problems.append(&mut self.wrong_columns()?);
        for id in self.wrong_in_plans()? {
            problems.push(format!(
                "task {id} does not match its parent or its sub-tasks"
            ));
        }
        for id in self.wrong_prospects()?.iter().take(MOST_PROBLEMS) {
            problems.push(format!(
                "task {id} does not match the tasks that run after it"
            ));
        }
        for id in self.misplaced_behind_mutexes()? {
            problems.push(format!("task {id} has a wrong place behind its mutex"));
        }
        let stored = self.stored_tallies()?;
        problems.extend(
            tallies
                .differences(&stored)
                .map(|table| format!("the table {table} does not match the tasks")),
        );
        Ok(problems)
    }

    fn wrong_columns(&self) -> Result<Vec<String>> {
        let awaited = format!(
            "FROM edges JOIN tasks AS awaited ON awaited.id = prerequisite WHERE task = tasks.id \
             AND {COUNTS} AND {UNFINISHED}"
        );
        let (mut problems, last_id) = (Vec::new(), self.counters()?.tasks);
        let sql = format!(
            "SELECT {}, {}, (SELECT count(*) {awaited}), (SELECT count(*) {awaited} AND {GATE})
             FROM tasks ORDER BY id",
            column_list::<Task>(),
            DERIVED_COLUMNS.join(", ")
        );
        // Sums that do not depend on the order, so that the two sides need not be held in memory.
        let (hasher, mut tags) = (RandomState::new(), Wrapping(0));
        self.scan(&sql, [], |row| {
            let (task, rest): (Task, _) = (self.decode(row)?, row.after(Task::WIDTH));
            let pairs = derived_values(&task).into_iter().zip(rest.0);
            let mut checks: Vec<_> = DERIVED_COLUMNS
                .into_iter()
                .zip(pairs.map(|(right, stored)| right == *stored))
                .collect();
            checks.extend([
                (
                    "open_prerequisites",
                    task.open_prerequisites == rest.get::<u32>(DERIVED_COLUMNS.len())?,
                ),
                (
                    "open_gates",
                    task.open_gates == rest.get::<u32>(DERIVED_COLUMNS.len() + 1)?,
                ),
                (
                    "wake_at",
                    task.wake_at.is_none() || task.wake_at == task.not_before(),
                ),
                ("id", task.id.0 <= last_id),
            ]);
            for (column, _) in checks.into_iter().filter(|(_, is_right)| !is_right) {
                problems.push(format!("task {} has a wrong {column}", task.id));
            }
            for tag in &task.tags {
                tags += hasher.hash_one((tag, task.id));
            }
            Ok(problems.len() < MOST_PROBLEMS)
        })?;
        self.each("SELECT tag, task FROM task_tags", [], |row| {
            tags -= hasher.hash_one((row.get::<Name>(0)?, row.get::<TaskId>(1)?));
            Ok(())
        })?;
        if tags.0 != 0 && problems.len() < MOST_PROBLEMS {
            problems.push("the table task_tags does not match the tasks".to_owned());
        }
        Ok(problems)
    }
}
