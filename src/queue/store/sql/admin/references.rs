//! References to tasks, for a database that has no foreign keys. PostgreSQL's schema has none, since
//! each would lock the row that it refers to in every write.

use crate::error::Result;
use crate::queue::store::Store;
use crate::queue::store::columns::Value;

/// The columns that refer to a task, and whose rows go with it.
const REFERENCES: [(&str, &str); 7] = [
    ("task_texts", "task"),
    ("edges", "task"),
    ("edges", "prerequisite"),
    ("log", "task"),
    ("notices", "task"),
    ("attempts", "task"),
    ("output", "task"),
];

impl Store {
    /// Deletes the rows that refer to a set of `tasks`, which are about to be deleted.
    pub fn delete_references(&self, tasks: &Value) -> Result<()> {
        if self.backend.dialect().has_foreign_keys {
            return Ok(());
        }
        let in_set = self.in_set(1);
        for (table, column) in REFERENCES {
            let sql = format!("DELETE FROM {table} WHERE {column} {in_set}");
            self.execute(&sql, [tasks])?;
        }
        let sql = format!("UPDATE tasks SET parent = NULL WHERE parent {in_set}");
        self.execute(&sql, [tasks])
    }

    pub fn broken_references(&self) -> Result<Vec<String>> {
        if self.backend.dialect().has_foreign_keys {
            return Ok(Vec::new());
        }
        let checks = REFERENCES.map(|(table, column)| {
            format!(
                "SELECT 'a row of {table} refers to a missing row of tasks' WHERE EXISTS (SELECT 1 FROM {table} AS child \
                 WHERE {column} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tasks WHERE tasks.id = child.{column}))"
            )
        });
        self.column(&checks.join(" UNION ALL "), [])
    }
}
