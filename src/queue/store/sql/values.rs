//! Records as rows, by way of the shared column mapping.

use super::{Database, Store};
use crate::error::Result;
use crate::model::{Name, TaskId};
use crate::queue::store::columns::{Columns, RowReader, RowWriter, Value, names_of};
use crate::queue::store::query::{Params, Row};

/// The names of the columns of `T`, for a statement.
pub fn column_list<T: Columns>() -> String {
    names_of::<T>().join(", ")
}

/// A lane or a type as it is stored, where none is the empty text.
pub fn name_or_blank(name: Option<&Name>) -> &str {
    name.map_or("", |name| name)
}

pub fn unless_blank(name: Name) -> Option<Name> {
    Some(name).filter(|name| !name.is_empty())
}

impl Store {
    pub(super) fn encode<'a, T: Columns>(&self, record: &'a T) -> Result<Vec<Value<'a>>> {
        let mut row = RowWriter {
            values: Vec::with_capacity(T::WIDTH + 4),
            account_id: &|name| self.account_id(name),
        };
        record.write(&mut row)?;
        Ok(row.values)
    }

    /// From the first columns of `row`.
    pub fn decode<T: Columns>(&self, row: &Row) -> Result<T> {
        T::read(&mut RowReader {
            values: row.0,
            account_name: &|id| self.account_name(id),
        })
    }

    /// Visits records until `visit` returns `false`. `from` is whatever follows `FROM`.
    pub(super) fn scan_records<T: Columns>(
        &self,
        from: &str,
        params: impl Params,
        mut visit: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!("SELECT {} FROM {from}", column_list::<T>());
        self.scan(&sql, params, |row| visit(self.decode(row)?))
    }

    pub(super) fn records<T: Columns>(&self, from: &str, params: impl Params) -> Result<Vec<T>> {
        let sql = format!("SELECT {} FROM {from}", column_list::<T>());
        self.all(&sql, params, |row| self.decode(row))
    }

    /// `into` is the start of the statement, such as `INSERT INTO log`. Each row has a value for each of `names`.
    pub(super) fn insert_rows<'a>(
        &self,
        into: &str,
        names: &[&str],
        rows: impl IntoIterator<Item = Result<Vec<Value<'a>>>>,
    ) -> Result<()> {
        self.write_rows(into, names, "", rows)
    }

    /// No two of the rows may have the same key.
    pub(super) fn upsert_rows<'a>(
        &self,
        table: &str,
        names: &[&str],
        on_conflict: &str,
        rows: impl IntoIterator<Item = Result<Vec<Value<'a>>>>,
    ) -> Result<()> {
        self.write_rows(&format!("INSERT INTO {table}"), names, on_conflict, rows)
    }

    fn write_rows<'a>(
        &self,
        into: &str,
        names: &[&str],
        ending: &str,
        rows: impl IntoIterator<Item = Result<Vec<Value<'a>>>>,
    ) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.insert(into, names, ending, rows),
            Database::Postgres(postgres) => {
                postgres.insert(into, names, ending, rows.collect::<Result<_>>()?)
            }
        }
    }

    /// An `id` of 0 asks the database for the next one.
    pub(super) fn insert_records<T: Columns>(&self, into: &str, records: &[T]) -> Result<()> {
        let names = names_of::<T>();
        let rows = records.iter().map(|record| {
            let mut row = self.encode(record)?;
            if names[0] == "id" && row[0] == Value::Integer(0) {
                row[0] = Value::Null;
            }
            Ok(row)
        });
        self.insert_rows(into, &names, rows)
    }

    /// For records that belong to a task, and do not name it themselves.
    pub(super) fn insert_for_tasks<T: Columns>(
        &self,
        into: &str,
        records: &[(TaskId, T)],
    ) -> Result<()> {
        let mut names = names_of::<T>();
        names.push("task");
        let rows = records.iter().map(|(task, record)| {
            let mut row = self.encode(record)?;
            row.push(Value::Integer(task.0));
            Ok(row)
        });
        self.insert_rows(into, &names, rows)
    }
}
