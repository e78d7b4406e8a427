//! `attempts` and `output`.

use crate::error::Result;
use crate::model::{Attempt, OutputChunk, Record, TaskId};
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{Columns, Scalar, Value, column_list, names_of, params};
use crate::queue::store::{OutputChange, Store};

impl Store {
    /// All the attempts of each of `tasks` but its latest, oldest first.
    pub fn earlier_attempts_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, Attempt)>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let ((among, tasks), columns) = (self.among(tasks), column_list::<Attempt>());
        let sql = format!(
            "SELECT {columns}, task FROM attempts WHERE task {among} ORDER BY task, attempt"
        );
        self.all(&sql, [tasks], |row| {
            Ok((row.get(Attempt::WIDTH)?, self.decode(row)?))
        })
    }

    /// Visits the chunks that end after `place`, in order, until `visit` returns `false`.
    pub fn output_from(
        &self,
        task: TaskId,
        attempt: u32,
        place: u64,
        visit: impl FnMut(OutputChunk) -> Result<bool>,
    ) -> Result<()> {
        self.scan_records(
            "output WHERE task = $1 AND attempt = $2 AND start + length(bytes) > $3 AND start >= coalesce(
               (SELECT max(start) FROM output WHERE task = $1 AND attempt = $2 AND start <= $3), 0)
             ORDER BY start",
            params![task, attempt, place],
            visit,
        )
    }

    /// Visits the chunks from the last to the first, until `visit` returns `false`.
    pub fn output_backwards(
        &self,
        task: TaskId,
        attempt: u32,
        visit: impl FnMut(OutputChunk) -> Result<bool>,
    ) -> Result<()> {
        self.scan_records(
            "output WHERE task = $1 AND attempt = $2 ORDER BY start DESC",
            params![task, attempt],
            visit,
        )
    }

    /// Deletes up to `most` chunks of the output of `tasks`, and returns how many.
    pub fn delete_output(&self, tasks: &[TaskId], most: usize) -> Result<usize> {
        let (among, tasks) = self.among(tasks);
        let sql = format!(
            "DELETE FROM output WHERE (task, attempt, start) IN \
             (SELECT task, attempt, start FROM output WHERE task {among} LIMIT $2) RETURNING task"
        );
        let deleted = self.execute_returning(&sql, params![tasks, most as i64], |_| Ok(()))?;
        Ok(deleted.len())
    }

    pub fn save_output(&self, change: &OutputChange) -> Result<()> {
        let OutputChange {
            task,
            attempt,
            added,
            dropped,
        } = change;
        let names = [names_of::<OutputChunk>(), vec!["task", "attempt"]].concat();
        let rows = added.iter().map(|chunk| {
            let mut row = self.encode(chunk)?;
            row.extend([Value::Integer(task.0), attempt.to_value()]);
            Ok(row)
        });
        self.insert_rows("output", &names, OnConflict::Replace, rows)?;
        if dropped.is_empty() {
            return Ok(());
        }
        const STARTS_WITHIN: &str = "task = $1 AND attempt = $2 AND start >= $3 AND start < $4";
        let range = params![task, attempt, dropped.start, dropped.end];
        let sql =
            format!("DELETE FROM output WHERE {STARTS_WITHIN} AND start + length(bytes) <= $4");
        self.execute(&sql, range)?;
        self.execute(&format!("UPDATE output SET bytes = substr(bytes, CAST($4 - start + 1 AS INTEGER)), start = $4 WHERE {STARTS_WITHIN}"), range)
    }

    pub fn each_attempt_and_chunk(
        &self,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT {}, task FROM attempts ORDER BY task, attempt",
            column_list::<Attempt>()
        );
        self.each(&sql, [], |row| {
            visit(Record::Attempt {
                task: row.get(Attempt::WIDTH)?,
                row: self.decode(row)?,
            })
        })?;
        let sql = format!(
            "SELECT {}, task, attempt FROM output ORDER BY task, attempt, start",
            column_list::<OutputChunk>()
        );
        self.each(&sql, [], |row| {
            visit(Record::Output {
                task: row.get(OutputChunk::WIDTH)?,
                attempt: row.get(OutputChunk::WIDTH + 1)?,
                chunk: self.decode(row)?,
            })
        })
    }
}
