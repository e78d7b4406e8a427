//! Verifying the file, and every value in it that is derived from others.

use super::Store;
use super::tallies::Tallies;
use crate::error::Result;
use crate::model::{CycleSearch, Record, Status, Task};

const MOST_PROBLEMS: usize = 100;

impl Store {
    pub fn problems(&self) -> Result<Vec<String>> {
        let mut problems: Vec<String> = self.column("PRAGMA integrity_check", [])?;
        problems.retain(|line| line != "ok");
        if !problems.is_empty() {
            return Ok(problems);
        }
        self.scan("PRAGMA foreign_key_check", [], |row| {
            let (table, parent): (String, String) = (row.get(0)?, row.get(2)?);
            problems.push(format!("a row of {table} refers to a missing row of {parent}"));
            Ok(problems.len() < MOST_PROBLEMS)
        })?;
        if problems.is_empty() { self.derived_problems() } else { Ok(problems) }
    }

    /// Reading every record also shows that each can still be read.
    fn derived_problems(&self) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        let mut tallies = Tallies::default();
        let mut cycles = Some(CycleSearch::default());
        let counters = self.counters()?;
        self.each_record(|record| {
            match record {
                Record::Task { row: task, .. } => {
                    tallies.add(&task, 1);
                    let wrong = self.wrong_columns(&task)?.chain((task.id.0 > counters.tasks).then_some("id"));
                    problems.extend(wrong.map(|column| format!("task {} has a wrong {column}", task.id)));
                }
                Record::Edge(edge) => {
                    let next = |task, after| self.next_prerequisite(task, after);
                    if let Some(search) = &mut cycles
                        && let Some(cycle) = search.from(edge.task, next)?
                    {
                        problems.extend(cycle.first().map(|id| format!("task {id} is its own prerequisite")));
                        cycles = None;
                    }
                }
                _ => {}
            }
            problems.truncate(MOST_PROBLEMS);
            Ok(())
        })?;
        let stored = self.stored_tallies()?;
        problems
            .extend(tallies.differences(&stored).map(|table| format!("the table {table} does not match the tasks")));
        Ok(problems)
    }

    fn wrong_columns(&self, task: &Task) -> Result<impl Iterator<Item = &'static str>> {
        let mut unfinished = 0;
        for id in self.prerequisites(task.id)? {
            unfinished += u32::from(self.task(id)?.is_some_and(|prerequisite| prerequisite.is_unfinished()));
        }
        let open: bool = self.value("SELECT open FROM tasks WHERE id = ?", [task.id])?;
        let delay = task.scheduled_for.max(task.retry_at).filter(|_| task.status == Status::New);
        let wrong = [
            ("open_prerequisites", task.open_prerequisites != unfinished),
            ("open", open != task.is_open()),
            ("wake_at", task.wake_at.is_some() && task.wake_at != delay),
        ];
        Ok(wrong.into_iter().filter_map(|(column, is_wrong)| is_wrong.then_some(column)))
    }
}
