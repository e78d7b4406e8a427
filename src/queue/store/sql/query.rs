//! Running statements, and reading and writing the model's records by way of `columns`.

use super::Store;
use crate::error::Result;
use crate::model::TaskId;
use crate::queue::store::backend::{OnConflict, QueryKind};
use crate::queue::store::columns::{
    Columns, FromValue, Param, Params, Row, RowWriter, SetMember, Value, column_list, damaged,
    names_of, set_of,
};

/// The fragments in which the databases differ. `Dialect` says what each means.
impl Store {
    pub(super) fn in_set(&self, parameter: usize) -> String {
        (self.backend.dialect().in_set)(parameter)
    }

    pub(super) fn set_table(&self, parameter: usize) -> String {
        (self.backend.dialect().set_table)(parameter)
    }

    pub(super) fn indexed_by(&self, index: &str) -> String {
        (self.backend.dialect().indexed_by)(index)
    }

    /// Ends a query whose rows must stay as they are read.
    pub(super) fn locking(&self) -> &'static str {
        if self.is_among_writers() {
            self.backend.dialect().for_update
        } else {
            ""
        }
    }

    /// A test for being one of `members`, and the value of its parameter `$1`. For one member, SQLite
    /// compiles `=` much faster.
    pub(super) fn among<'a, T: SetMember + Param>(&self, members: &'a [T]) -> (String, Value<'a>) {
        match members {
            [only] => ("= $1".to_owned(), only.param()),
            members => (self.in_set(1), set_of(members)),
        }
    }

    /// As `among`, for a table whose column `value` has the `members`.
    pub(super) fn table_of<'a, T: SetMember + Param>(
        &self,
        members: &'a [T],
    ) -> (String, Value<'a>) {
        match members {
            [only] => ("(SELECT $1 AS value) AS members".to_owned(), only.param()),
            members => (self.set_table(1), set_of(members)),
        }
    }
}

impl Store {
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.backend.execute(sql, &params.values())
    }

    /// Runs a statement that writes, and reads the rows of its `RETURNING`.
    pub(super) fn execute_returning<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.collect(QueryKind::Write, sql, &params.values(), read)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.collect(QueryKind::Read, sql, &params.values(), read)
    }

    fn collect<T>(
        &self,
        kind: QueryKind,
        sql: &str,
        values: &[Value],
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut answers = Vec::new();
        self.backend.query(kind, sql, values, &mut |row| {
            answers.push(read(row)?);
            Ok(true)
        })?;
        Ok(answers)
    }

    /// Reads the row of a query that has one at most.
    pub(super) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    pub(super) fn column<T: FromValue>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }

    /// Reads the first two columns of each row.
    pub(super) fn pairs<A: FromValue, B: FromValue>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<(A, B)>> {
        self.all(sql, params, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The one value of a query that always has a row.
    pub(super) fn value<T: FromValue>(&self, sql: &str, params: impl Params) -> Result<T> {
        self.first(sql, params, |row| row.get(0))?
            .ok_or_else(|| damaged("a row that every queue has is missing"))
    }

    /// Visits rows until `visit` returns `false`, with few of them in memory however many there are.
    pub(super) fn scan(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        (self.backend).query(QueryKind::Scan, sql, &params.values(), &mut visit)
    }

    pub(in crate::queue::store) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        self.scan(sql, params, |row| visit(row).map(|()| true))
    }

    pub(super) fn encode<'a, T: Columns>(&self, record: &'a T) -> Result<Vec<Value<'a>>> {
        let mut row = RowWriter {
            values: Vec::with_capacity(T::WIDTH + 4),
            account_id: &|name| self.account_id(name),
        };
        record.write(&mut row)?;
        Ok(row.values)
    }

    /// Reads a record from the first columns of `row`.
    pub(super) fn decode<T: Columns>(&self, row: &Row) -> Result<T> {
        row.decode(&|id| self.account_name(id))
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

    /// Each row has a value for each of `columns`.
    pub(super) fn insert_rows<'a>(
        &self,
        table: &str,
        columns: &[&str],
        on_conflict: OnConflict,
        rows: impl IntoIterator<Item = Result<Vec<Value<'a>>>>,
    ) -> Result<()> {
        let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
        if rows.is_empty() {
            return Ok(());
        }
        self.backend.insert(table, columns, on_conflict, rows)
    }

    /// An `id` of 0 asks the database for the next one.
    pub(super) fn insert_records<T: Columns>(&self, table: &str, records: &[T]) -> Result<()> {
        let names = names_of::<T>();
        let rows = records.iter().map(|record| {
            let mut row = self.encode(record)?;
            if names[0] == "id" && row[0] == Value::Integer(0) {
                row[0] = Value::Null;
            }
            Ok(row)
        });
        self.insert_rows(table, &names, OnConflict::Fail, rows)
    }

    /// Inserts records that belong to a task, and do not name it themselves.
    pub(super) fn insert_for_tasks<T: Columns>(
        &self,
        table: &str,
        on_conflict: OnConflict,
        records: &[(TaskId, T)],
    ) -> Result<()> {
        let mut names = names_of::<T>();
        names.push("task");
        let rows = records.iter().map(|(task, record)| {
            let mut row = self.encode(record)?;
            row.push(Value::Integer(task.0));
            Ok(row)
        });
        self.insert_rows(table, &names, on_conflict, rows)
    }
}
