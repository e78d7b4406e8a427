//! Copying a queue on a server into a file, row for row, with its claims and keys.

use crate::error::Result;
use crate::queue::store::Store;
use crate::queue::store::sqlite::Sqlite;

/// Each comes after those that it refers to.
const TABLES: [&str; 17] = [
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
];
/// With the column whose parts are summed.
const TALLIES: [(&str, &str); 3] = [
    ("counts", "tasks"),
    ("completions", "tasks"),
    ("outcomes", "attempts"),
];

impl Store {
    /// `file` is a new queue, in a transaction.
    pub fn copy_rows(&self, file: &Sqlite) -> Result<()> {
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
