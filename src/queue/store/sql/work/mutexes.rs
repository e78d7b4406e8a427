//! `mutexes`, and the lines of tasks that wait for them.
//!
//! A task with a mutex is in the indexes of ready tasks only while it is `up_next`: its mutex is
//! free, and it is the first in its line. So no claim reads the tasks behind a mutex.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Name, TaskId};
use crate::queue::store::columns::params;
use crate::queue::store::{MutexChange, MutexStep, Store};
use crate::time::Timestamp;

/// A task that waits for nothing but its mutex. These are the terms of the index `tasks_mutex`.
const IN_LINE: &str = "mutex_line IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL";

impl Store {
    /// The condition that the `up_next` of a `waiter` is wrong. It costs a few seeks: naming both values
    /// of `up_next` lets SQLite seek past that column, and keeps PostgreSQL to the index of whole lines.
    fn is_misplaced(&self) -> String {
        let ahead = format!(
            "SELECT 0 FROM tasks {} WHERE {IN_LINE} AND mutex = waiter.mutex AND up_next IN (0, 1) \
             AND mutex_line = waiter.mutex_line",
            self.indexed_by("tasks_mutex")
        );
        format!(
            "up_next != coalesce((SELECT 0 FROM mutexes WHERE name = waiter.mutex),
               ({ahead} AND priority > waiter.priority LIMIT 1),
               ({ahead} AND priority = waiter.priority AND id < waiter.id LIMIT 1), 1)"
        )
    }

    /// The `names` that are held.
    pub fn held_mutexes(&self, names: &[Name]) -> Result<Vec<Name>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (among, names) = self.among(names);
        self.column(
            &format!("SELECT name FROM mutexes WHERE name {among}"),
            [names],
        )
    }

    /// Frees up to `most` of the mutexes that were kept past the end of a claim, and returns how many.
    pub fn free_kept_mutexes(&self, now: Timestamp, most: u32) -> Result<usize> {
        let sql = "DELETE FROM mutexes WHERE name IN (SELECT name FROM mutexes WHERE until <= $1 LIMIT $2) \
            RETURNING name";
        let names: Vec<Name> = self.execute_returning(sql, params![now, most], |row| row.get(0))?;
        let freed = names.len();
        self.line_up(names.into_iter().collect())?;
        Ok(freed)
    }

    /// Returns the mutexes whose lines the changes may have moved.
    pub fn change_mutexes(&self, changes: &[MutexChange]) -> Result<BTreeSet<Name>> {
        let releases = changes
            .iter()
            .filter(|change| change.step == MutexStep::Release);
        let released = Vec::from_iter(releases.map(|change| change.task));
        let mut names = BTreeSet::new();
        if !released.is_empty() {
            let (among, tasks) = self.among(&released);
            let sql = format!("SELECT name FROM mutexes WHERE task {among}");
            names.extend(self.column::<Name>(&sql, [tasks])?);
        }
        for MutexChange {
            task,
            attempt,
            step,
        } in changes
        {
            match step {
                MutexStep::Take(name) => {
                    names.insert(name.clone());
                    let sql = "INSERT INTO mutexes (task, attempt, name) VALUES ($1, $2, $3)";
                    self.execute(sql, params![task, attempt, name])
                }
                MutexStep::KeepUntil(until) => {
                    let sql = "UPDATE mutexes SET until = $3 WHERE task = $1 AND attempt = $2";
                    self.execute(sql, params![task, attempt, until])
                }
                MutexStep::Release => {
                    let sql = "DELETE FROM mutexes WHERE task = $1 AND attempt = $2";
                    self.execute(sql, params![task, attempt])
                }
            }?;
        }
        Ok(names)
    }

    /// Sets `up_next` right for these mutexes. It costs a few seeks for each line, and touches only the
    /// tasks that are wrong. Whoever changes a line comes here afterwards and takes its mutex's lock,
    /// so the last to come sees every change.
    pub fn line_up(&self, mutexes: BTreeSet<Name>) -> Result<()> {
        if mutexes.is_empty() {
            return Ok(());
        }
        let mutexes = Vec::from_iter(mutexes);
        self.backend.lock_mutexes(&mutexes)?;
        let ((names, value), (among, _)) = (self.table_of(&mutexes), self.among(&mutexes));
        let in_line = format!("tasks {} WHERE {IN_LINE}", self.indexed_by("tasks_mutex"));
        let first_after = |name: &str, line: &str| {
            format!(
                "(SELECT id FROM {in_line} AND mutex = {name} AND up_next = 0 AND mutex_line > {line}
                  ORDER BY mutex_line, priority DESC, id LIMIT 1)"
            )
        };
        // The first of a line is either marked already, or the first of the line's unmarked tasks.
        let contenders = (self.backend.dialect().in_query)(&format!(
            "WITH RECURSIVE firsts (of_mutex, task) AS (
               SELECT value, {} FROM {names} WHERE (SELECT 1 FROM mutexes WHERE name = value) IS NULL
               UNION ALL SELECT of_mutex, {} FROM firsts WHERE task IS NOT NULL)
             SELECT task FROM firsts UNION ALL SELECT id FROM {in_line} AND up_next = 1 AND mutex {among}",
            first_after("value", "''"),
            first_after("of_mutex", "(SELECT mutex_line FROM tasks AS first WHERE first.id = task)"),
        ));
        let sql = format!(
            "UPDATE tasks AS waiter SET up_next = 1 - up_next WHERE id {contenders} AND {}",
            self.is_misplaced()
        );
        self.execute(&sql, [value])
    }

    /// Tasks whose `up_next` is not what `line_up` would make it, or that are held without their mutex.
    pub fn misplaced_behind_mutexes(&self) -> Result<Vec<TaskId>> {
        let by_mutex = self.indexed_by("tasks_mutex");
        let misplaced = self.is_misplaced();
        let sql = format!(
            "SELECT id FROM tasks AS waiter {by_mutex} WHERE {IN_LINE} AND {misplaced}
             UNION SELECT id FROM tasks WHERE claimed_by IS NOT NULL AND mutex != ''
               AND NOT EXISTS (SELECT 1 FROM mutexes WHERE name = mutex AND task = id)
             UNION SELECT task FROM mutexes WHERE until IS NULL
               AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = task AND claimed_by IS NOT NULL)
             LIMIT 100"
        );
        self.column(&sql, [])
    }
}
