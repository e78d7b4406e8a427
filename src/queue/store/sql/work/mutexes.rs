//! `mutexes`, and the lines of tasks that wait for them.
//!
//! A task with a mutex is in the indexes of ready tasks only while it is `up_next`: its mutex is
//! free, and it is the first in its line. So no claim reads the tasks behind a mutex.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Name, TaskId};
use crate::queue::store::MutexChange;
use crate::queue::store::Store;
use crate::queue::store::query::{among, params, set_of};
use crate::time::Timestamp;

/// With the terms of the index, which a query must spell the same to use it.
const IN_LINE: &str = "tasks INDEXED BY tasks_mutex \
    WHERE mutex_line IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL";

impl Store {
    /// Those of `names` that are held.
    pub fn held_mutexes(&self, names: &[Name]) -> Result<BTreeSet<Name>> {
        Ok(match names {
            [] => BTreeSet::new(),
            [name] => BTreeSet::from_iter(self.is_mutex_held(name)?.then(|| name.clone())),
            _ => BTreeSet::from_iter(self.column::<Name>(
                "SELECT name FROM mutexes WHERE name IN (SELECT value FROM json_each(?))",
                [set_of(names)],
            )?),
        })
    }

    fn is_mutex_held(&self, name: &Name) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM mutexes WHERE name = ?)",
            [name],
        )
    }

    /// Frees up to `most` of those that were kept past the end of a claim, and returns how many.
    pub fn free_kept_mutexes(&self, now: Timestamp, most: u32) -> Result<usize> {
        self.foreseen.take();
        let names: Vec<Name> = self.column(
            "DELETE FROM mutexes WHERE name IN (SELECT name FROM mutexes WHERE until <= ? LIMIT ?) \
             RETURNING name",
            params![now, most],
        )?;
        let freed = names.len();
        self.line_up(&names.into_iter().collect())?;
        Ok(freed)
    }

    /// Returns the names whose lines they may have moved.
    pub fn change_mutexes(&self, changes: &[MutexChange]) -> Result<BTreeSet<Name>> {
        let released = Vec::from_iter(changes.iter().filter_map(|change| match change {
            MutexChange::Release { task, .. } => Some(*task),
            _ => None,
        }));
        let mut names = BTreeSet::new();
        if !released.is_empty() {
            let (among, tasks) = among(&released);
            let sql = format!("SELECT name FROM mutexes WHERE task {among}");
            names.extend(self.column::<Name>(&sql, [tasks])?);
        }
        for change in changes {
            match change {
                MutexChange::Take {
                    task,
                    attempt,
                    name,
                } => {
                    names.insert(name.clone());
                    self.execute(
                        "INSERT INTO mutexes (task, attempt, name) VALUES (?, ?, ?)",
                        params![task, attempt, name],
                    )
                }
                MutexChange::KeepUntil {
                    task,
                    attempt,
                    until,
                } => self.execute(
                    "UPDATE mutexes SET until = ? WHERE task = ? AND attempt = ?",
                    params![until, task, attempt],
                ),
                MutexChange::Release { task, attempt } => self.execute(
                    "DELETE FROM mutexes WHERE task = ? AND attempt = ?",
                    params![task, attempt],
                ),
            }?;
        }
        Ok(names)
    }

    /// Sets `up_next` right for each of these mutexes. It costs a seek for each line.
    pub fn line_up(&self, mutexes: &BTreeSet<Name>) -> Result<()> {
        if let Some(postgres) = self.postgres().filter(|_| !mutexes.is_empty()) {
            return postgres.line_up(mutexes);
        }

        for name in mutexes {
            let sql = format!("SELECT id FROM {IN_LINE} AND mutex = ? AND up_next = 1");
            for id in self.column::<TaskId>(&sql, [name])? {
                self.execute(
                    "UPDATE tasks SET up_next = ? WHERE id = ?",
                    params![false, id],
                )?;
            }
            if self.is_mutex_held(name)? {
                continue;
            }
            let sql = format!(
                "SELECT id, mutex_line FROM {IN_LINE} AND mutex = ? AND up_next = 0 \
                 AND mutex_line > ? ORDER BY mutex_line, priority DESC, id LIMIT 1"
            );
            let mut line = String::new();
            while let Some(first) = self.first(&sql, params![name, line], |row| {
                Ok((row.get::<TaskId>(0)?, row.get(1)?))
            })? {
                self.execute(
                    "UPDATE tasks SET up_next = ? WHERE id = ?",
                    params![true, first.0],
                )?;
                line = first.1;
            }
        }
        Ok(())
    }

    /// Tasks whose `up_next` is not what `line_up` would make it, or that are held without their mutex.
    pub fn misplaced_behind_mutexes(&self) -> Result<Vec<TaskId>> {
        self.column(
            &format!(
                "SELECT id FROM (
                   SELECT id, up_next, CASE WHEN mutex NOT IN (SELECT name FROM mutexes) AND 1 = row_number()
                     OVER (PARTITION BY mutex, mutex_line ORDER BY priority DESC, id) THEN 1 ELSE 0 END AS wanted
                   FROM {IN_LINE}) AS lines
                 WHERE up_next != wanted
                 UNION SELECT id FROM tasks WHERE claimed_by IS NOT NULL AND mutex != ''
                   AND NOT EXISTS (SELECT 1 FROM mutexes WHERE name = mutex AND task = id)
                 UNION SELECT task FROM mutexes WHERE until IS NULL
                   AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = task AND claimed_by IS NOT NULL)
                 LIMIT 100"
            ),
            [],
        )
    }
}
