//! Sending statements to the server in few round trips, and reading its answers.

use std::time::Instant;

use super::connect::{self, Link, Statement};
use super::values::values_of;
use super::{AbortCause, Postgres, failure};
use crate::error::Result;
use crate::queue::store::backend::{
    Dialect, Failed, HasTerm, Lock, OnConflict, QueryKind, Statements, Visit,
};
use crate::queue::store::columns::{Row, Value, damaged};

/// More unsent statements, or more bytes in them, are sent early, so that memory stays bounded.
const MOST_UNSENT: usize = 1000;
const MOST_UNSENT_BYTES: usize = 1 << 20;
/// A scan fetches this many rows at first, and then as many as make about so many bytes.
const FIRST_PAGE: usize = 32;
const PAGE_BYTES: usize = 1 << 19;

pub type Rows = Vec<tokio_postgres::Row>;

/// A set is bound as an array. The planner takes no hints, and `transaction` keeps it to the indexes.
pub static DIALECT: Dialect = Dialect {
    in_set: |parameter| format!("= ANY(${parameter})"),
    in_query: |query| format!("= ANY(ARRAY({query}))"),
    set_table: |parameter| format!("unnest(${parameter}) AS members (value)"),
    indexed_by: |_| String::new(),
    for_update: "FOR NO KEY UPDATE",
    has_foreign_keys: false,
};

impl Statements for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Result<()> {
        self.change(Statement::new(sql, values))
    }

    fn query(&self, kind: QueryKind, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        if kind == QueryKind::Scan {
            return self.scan(sql, values, visit);
        }
        self.open.borrow_mut().has_changes |= kind == QueryKind::Write;
        visit_all(&self.rows(Statement::new(sql, values))?, visit).and(Ok(()))
    }

    fn insert(
        &self,
        table: &str,
        columns: &[&str],
        on_conflict: OnConflict,
        rows: Vec<Vec<Value>>,
    ) -> Result<()> {
        self.insert_rows(table, columns, on_conflict, rows)
    }

    fn update_tasks(&self, columns: &[&str], rows: &[Vec<Value>]) -> Result<()> {
        self.open.borrow_mut().updated_tasks += rows.len();
        self.change(super::rows::update_of_tasks(columns, rows))
    }

    fn define_has_term(&self, _: HasTerm) -> Result<bool> {
        Ok(false)
    }
}

impl Postgres {
    /// A scan goes through a cursor, so that the visitor may stop early and may ask questions of its own.
    fn scan(&self, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        let cursor = {
            let open = &mut *self.open.borrow_mut();
            open.cursors += 1;
            format!("scan_{}", open.cursors)
        };
        let declaration = format!("DECLARE {cursor} NO SCROLL CURSOR FOR {sql}");
        self.later(Statement::new(&declaration, values))?;
        let mut page = FIRST_PAGE;
        loop {
            let rows = self.rows(Statement::new(&format!("FETCH {page} FROM {cursor}"), &[]))?;
            if !visit_all(&rows, visit)? || rows.len() < page {
                return self.later(Statement::script(format!("CLOSE {cursor}")));
            }
            let bytes: usize = rows.iter().map(tokio_postgres::Row::raw_size_bytes).sum();
            page = (page * PAGE_BYTES / bytes.max(1)).clamp(1, page * 8);
        }
    }

    pub(super) fn change(&self, statement: Statement) -> Result<()> {
        self.open.borrow_mut().has_changes = true;
        self.later(statement)
    }

    pub(super) fn later(&self, statement: Statement) -> Result<()> {
        let is_full = {
            let open = &mut *self.open.borrow_mut();
            if let Some((_, error)) = &open.aborted {
                return Err(error.clone());
            }
            open.unsent_bytes += statement.bytes();
            open.unsent.push(statement);
            open.unsent.len() >= MOST_UNSENT || open.unsent_bytes >= MOST_UNSENT_BYTES
        };
        if is_full {
            self.round_trip(Vec::new())?;
        }
        Ok(())
    }

    pub(super) fn rows(&self, question: Statement) -> Result<Rows> {
        Ok(self.round_trip(vec![question])?.pop().unwrap_or_default())
    }

    /// Sends what is unsent and then `questions`, and returns the answers to those. A failure stays
    /// with the transaction, so that one which the caller swallows cannot be followed by a commit.
    pub(super) fn round_trip(&self, questions: Vec<Statement>) -> Result<Vec<Rows>> {
        let open = &mut *self.open.borrow_mut();
        if let Some((_, error)) = &open.aborted {
            return Err(error.clone());
        }
        let mut statements = std::mem::take(&mut open.unsent);
        let unsent = statements.len();
        statements.extend(questions);
        open.unsent_bytes = 0;

        let mut link = self.link.borrow_mut();
        let outcome = match link.as_mut() {
            Some(link) => link.exchange(&statements, open.patience, open.lock == Lock::Rows),
            None => Err(connect::Failure::Lost("it is closed".to_owned())),
        };
        let failure = match outcome {
            Ok(mut answers) => return Ok(answers.split_off(unsent)),
            Err(failure) => failure,
        };
        let is_on_standby = link.as_ref().is_some_and(Link::is_on_standby);
        let cause = match &failure {
            failure if failure::ends_the_link(failure) => {
                *link = None;
                self.lost_at.set(Some(Instant::now()));
                match failure {
                    connect::Failure::Refused(..) => AbortCause::Refusal,
                    _ => AbortCause::LostLink,
                }
            }
            connect::Failure::Refused(state, _)
                if open.lock == Lock::Rows && failure::is_collision(state) =>
            {
                AbortCause::Collision
            }
            connect::Failure::Refused(state, _) if failure::is_cancellation(state) => {
                AbortCause::Cancelled
            }
            _ => AbortCause::Refusal,
        };
        let error = match cause {
            AbortCause::Collision => Failed::collision().error,
            _ => failure::explained(&failure, &self.address, is_on_standby),
        };
        open.aborted = Some((cause, error.clone()));
        Err(error)
    }
}

/// Returns `false` if `visit` did.
fn visit_all(rows: &Rows, visit: Visit) -> Result<bool> {
    for row in rows {
        if !visit(&Row(&values_of(row)?))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Reads the row of a query that always has one.
pub fn only_row<T>(rows: &Rows, read: impl FnOnce(&Row) -> Result<T>) -> Result<T> {
    let row = rows
        .first()
        .ok_or_else(|| damaged("its settings are missing"))?;
    read(&Row(&values_of(row)?))
}

pub fn read_rows<T>(rows: &Rows, mut read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    rows.iter()
        .map(|row| read(&Row(&values_of(row)?)))
        .collect()
}

/// A schema's or a role's name, whatever characters it has.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
