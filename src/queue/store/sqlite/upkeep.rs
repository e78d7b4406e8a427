//! What only SQLite is asked: its counters and its own checks.

use super::Sqlite;
use super::file::format;
use crate::error::Result;
use crate::model::Counters;
use crate::queue::store::columns::Value;

impl Sqlite {
    pub fn last_id_of(&self, table: &str) -> Result<i64> {
        self.value(
            "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0)",
            [table],
        )
    }

    pub fn counters(&self) -> Result<Counters> {
        Ok(Counters {
            tasks: self.last_id_of("tasks")?,
            log: self.last_id_of("log")?,
            notices: self.last_id_of("notices")?,
        })
    }

    pub fn set_counters(&self, counters: Counters) -> Result<()> {
        self.execute("DELETE FROM sqlite_sequence", &[])?;
        self.execute(
            "INSERT INTO sqlite_sequence (name, seq) VALUES ('tasks', ?), ('log', ?), ('notices', ?)",
            &[counters.tasks, counters.log, counters.notices].map(Value::Integer),
        )
    }

    pub fn columns_of(&self, table: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.scan(
            "SELECT name FROM pragma_table_info(?)",
            &[Value::Text(table.into())],
            &mut |row| {
                names.push(row.get(0)?);
                Ok(true)
            },
        )?;
        Ok(names)
    }

    pub fn derive_from_format_1(&self) -> Result<()> {
        Ok(self.connection.execute_batch(format::FORMAT_2_HISTORY)?)
    }

    /// Up to `most` faults in the file's pages, or else in its references.
    pub fn damage(&self, most: usize) -> Result<Vec<String>> {
        let mut problems: Vec<String> = Vec::new();
        self.scan("PRAGMA integrity_check", &[], &mut |row| {
            problems.push(row.get(0)?);
            Ok(true)
        })?;
        problems.retain(|line| line != "ok");
        if problems.is_empty() {
            self.scan("PRAGMA foreign_key_check", &[], &mut |row| {
                let (table, parent): (String, String) = (row.get(0)?, row.get(2)?);
                problems.push(format!(
                    "a row of {table} refers to a missing row of {parent}"
                ));
                Ok(problems.len() < most)
            })?;
        }
        Ok(problems)
    }
}
