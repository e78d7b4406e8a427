//! SQLite's own checks of a file.

use super::Sqlite;
use super::file::format;
use crate::error::Result;
use crate::queue::store::backend::{DatabaseFile, Maintenance, QueryKind, Statements};
use crate::queue::store::columns::Value;

impl Sqlite {
    pub fn columns_of(&self, table: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pragma_table_info(?)";
        self.texts(sql, &[Value::Text(table.into())])
    }

    fn texts(&self, sql: &str, values: &[Value]) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        self.query(QueryKind::Scan, sql, values, &mut |row| {
            texts.push(row.get(0)?);
            Ok(true)
        })?;
        Ok(texts)
    }
}

impl Maintenance for Sqlite {
    fn file(&self) -> Option<&dyn DatabaseFile> {
        Some(self)
    }

    fn warnings(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn derive_from_format_1(&self) -> Result<()> {
        Ok(self.connection.execute_batch(format::FORMAT_2_HISTORY)?)
    }

    /// The references are checked only if the file's pages are sound.
    fn damage(&self, most: usize) -> Result<Vec<String>> {
        let mut problems = self.texts("PRAGMA integrity_check", &[])?;
        problems.retain(|line| line != "ok");
        if problems.is_empty() {
            self.query(
                QueryKind::Scan,
                "PRAGMA foreign_key_check",
                &[],
                &mut |row| {
                    let (table, parent): (String, String) = (row.get(0)?, row.get(2)?);
                    problems.push(format!(
                        "a row of {table} refers to a missing row of {parent}"
                    ));
                    Ok(problems.len() < most)
                },
            )?;
        }
        Ok(problems)
    }
}
