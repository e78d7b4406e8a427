//! The queue in a schema of a PostgreSQL database.
//!
//! It runs the SQL of `tables`, which `dialect` respells. What is its own is how writers keep out of
//! each other's way (`transaction`), and how few round trips that takes: a change is sent only with the
//! next question or with the commit, `rows` writes a set as one statement, and `lookahead` loads all of
//! a worker's turn along with BEGIN. `receipts` settles a commit whose reply was lost, `news` tells of
//! others' commits, `schema` creates a queue, and `roles` says who may use it. Nothing that outlives a
//! transaction is relied on, so a pooler may stand in between. This file sends statements.

mod check;
mod connect;
mod dialect;
mod failure;
mod lookahead;
mod mutexes;
mod news;
mod ready;
mod receipts;
mod roles;
mod rows;
mod schema;
mod transaction;
mod values;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

pub use connect::Address;
pub use lookahead::statements as lookahead_statements;
pub use receipts::Receipt;
pub use roles::logins_on_server;

use self::connect::{Link, Statement};
use self::dialect::respelled;
use self::transaction::{Open, Setback};
use self::values::values_of;
use super::Lock;
use super::columns::Value;
use super::query::{Row, Visit};
use crate::error::Result;
use crate::model::Account;

/// More unsent statements, or more bytes in them, are sent early, so that memory stays bounded.
const MOST_UNSENT: usize = 1000;
const MOST_UNSENT_BYTES: usize = 1 << 20;
/// A scan fetches this many rows at first, and then as many as make about so many bytes.
const FIRST_PAGE: usize = 32;
const PAGE_BYTES: usize = 1 << 19;

type Rows = Vec<tokio_postgres::Row>;

pub struct Postgres {
    pub address: Address,
    busy_timeout: Duration,
    /// `None` once it is lost, until the next transaction connects again.
    link: RefCell<Option<Link>>,
    lost_at: Cell<Option<Instant>>,
    /// The role that the server authenticated.
    pub login: Account,
    pub ownership: roles::Ownership,
    /// It tells this queue's advisory locks and notifications from those of others in the database.
    schema_id: i32,
    open: RefCell<Open>,
    receipts: Cell<receipts::Receipts>,
    news: Cell<news::News>,
}

impl Postgres {
    pub fn execute(&self, sql: &str, values: &[Value]) -> Result<()> {
        self.change(Statement::new(&respelled(sql), values))
    }

    pub fn ask(&self, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        if sql.contains("RETURNING") {
            self.open.borrow_mut().has_changes = true;
        }
        let rows = self.rows(Statement::new(&respelled(sql), values))?;
        visit_all(&rows, visit).and(Ok(()))
    }

    /// Through a cursor, so that the visitor may stop early and may ask questions of its own.
    pub fn scan(&self, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        let cursor = {
            let open = &mut *self.open.borrow_mut();
            open.cursors += 1;
            format!("scan_{}", open.cursors)
        };
        let declaration = format!("DECLARE {cursor} NO SCROLL CURSOR FOR {}", respelled(sql));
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

    fn change(&self, statement: Statement) -> Result<()> {
        self.open.borrow_mut().has_changes = true;
        self.later(statement)
    }

    fn later(&self, statement: Statement) -> Result<()> {
        let is_full = {
            let open = &mut *self.open.borrow_mut();
            if let Some((_, error)) = &open.setback {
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

    fn rows(&self, question: Statement) -> Result<Rows> {
        Ok(self.round_trip(vec![question])?.pop().unwrap_or_default())
    }

    /// Sends what is unsent and then `questions`, and returns the answers to those. A failure stays
    /// with the transaction, so that one which the caller swallows cannot be followed by a commit.
    fn round_trip(&self, questions: Vec<Statement>) -> Result<Vec<Rows>> {
        let open = &mut *self.open.borrow_mut();
        if let Some((_, error)) = &open.setback {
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
        let setback = match &failure {
            failure if failure::ends_the_link(failure) => {
                *link = None;
                self.lost_at.set(Some(Instant::now()));
                match failure {
                    connect::Failure::Refused(..) => Setback::Refusal,
                    _ => Setback::LostLink,
                }
            }
            connect::Failure::Refused(state, _)
                if open.lock == Lock::Rows && failure::is_collision(state) =>
            {
                Setback::Collision
            }
            connect::Failure::Refused(state, _) if failure::is_cancellation(state) => {
                Setback::Cancelled
            }
            _ => Setback::Refusal,
        };
        let error = match setback {
            Setback::Collision => failure::busy(),
            _ => failure::explained(&failure, &self.address, is_on_standby),
        };
        open.setback = Some((setback, error.clone()));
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
        .ok_or_else(|| super::query::damaged("its settings are missing"))?;
    read(&Row(&values_of(row)?))
}

#[cfg(test)]
mod tests;
