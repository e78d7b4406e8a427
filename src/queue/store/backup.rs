//! Backing the queue up into a file. A queue on a server is copied row for row, with its claims and keys.

use std::path::Path;
use std::time::Duration;

use super::Store;
use super::backend::{DatabaseFile, Lock, Statements, Transactions};
use super::sqlite::{Sqlite, write_whole};
use crate::error::Result;

/// Each table comes after those that it refers to.
const TABLES: [&str; 20] = [
    "settings",
    "accounts",
    "account_keys",
    "tasks",
    "task_texts",
    "task_tags",
    "edges",
    "log",
    "notices",
    "attempts",
    "output",
    "mutexes",
    "lanes",
    "lane_names",
    "rated_claims",
    "schedules",
    "workers",
    "purges",
    "notice_rules",
    "outbox",
];
/// The tables of counts, each with the column whose shards are summed.
const TALLIES: [(&str, &str); 3] = [
    ("counts", "tasks"),
    ("completions", "tasks"),
    ("outcomes", "attempts"),
];

impl Store {
    /// Writes a queue file from one snapshot, while others go on writing. A server's rows are read
    /// inside `in_snapshot`.
    pub fn copy_to(
        &self,
        target: &Path,
        replace: bool,
        in_snapshot: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        if let Some(file) = self.file() {
            return file.copy_to(target, replace);
        }
        write_whole(target, replace, |partial| {
            let (file, _) = Sqlite::open(partial.path(), true, Duration::ZERO)?;
            file.locked(Lock::Queue, true, || in_snapshot(&|| self.copy_rows(&file)))?;
            file.empty_wal()
        })
    }

    /// `file` is a new queue, in a transaction.
    fn copy_rows(&self, file: &Sqlite) -> Result<()> {
        let plain = TABLES.into_iter().map(|table| (table, None));
        for (table, summed) in plain.chain(TALLIES.map(|(table, summed)| (table, Some(summed)))) {
            let mut names = file.columns_of(table)?;
            let select = match summed {
                None => format!("SELECT {} FROM {table}", names.join(", ")),
                Some(summed) => {
                    names.retain(|name| name != summed);
                    let key = names.join(", ");
                    names.push(summed.to_owned());
                    format!(
                        "SELECT {key}, CAST(sum({summed}) AS BIGINT) FROM {table} GROUP BY {key}"
                    )
                }
            };
            let marks = vec!["?"; names.len()].join(", ");
            let insert = format!(
                "REPLACE INTO {table} ({}) VALUES ({marks})",
                names.join(", ")
            );
            self.each(&select, [], |row| file.execute(&insert, row.0))?;
        }
        file.set_counters(self.counters()?)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn a_backup_of_a_server_has_every_table_of_the_file() {
        let fixture = Fixture::in_file();
        let file = rusqlite::Connection::open(fixture.folder.path().join("queue.db")).unwrap();
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
        let mut statement = file.prepare(sql).unwrap();
        let names = statement.query_map([], |row| row.get(0)).unwrap();
        let copied = TABLES.into_iter().chain(TALLIES.map(|(table, _)| table));
        assert_eq!(
            BTreeSet::from_iter(copied.map(str::to_owned)),
            BTreeSet::from_iter(names.map(rusqlite::Result::unwrap))
        );
    }
}
