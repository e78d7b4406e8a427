//! Beginning and ending transactions, and how writers keep out of each other's way.
//!
//! Every writer takes the queue's advisory lock. A frequent operation takes it shared, and locks the
//! rows that it loads. Any other takes it alone, and so runs as it would in a file. A transaction that
//! collides with another is run again, in the end alone, so each gets through. No lock is upgraded.
//! Only a renewal goes past that lock, so that a long import ends nobody's command.

use std::time::{Duration, Instant};

use super::connect::{self, Statement, StatementCache};
use super::statements::{Rows, identifier, only_row, read_rows};
use super::{AbortCause, LOCK_CLASS, Open, Postgres, schema, turn};
use crate::error::{Code, Error, Result};
use crate::model::{Account, Counters, TaskId};
use crate::queue::store::backend::{Begin, Begun, Failed, Lock, Receipt, Remedy, Transactions};
use crate::queue::store::bells::Announcement;
use crate::queue::store::caller::{CallerRow, Credential};
use crate::queue::store::columns::{Row, Value};
use crate::time::{Timestamp, clock};

/// The server ends the session of a writer that says or reads nothing for so long.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// The wait for a row. It is short, because the server takes a second to notice a deadlock.
const ROW_WAIT: Duration = Duration::from_millis(200);
/// A wait for the whole queue stalls every later writer, so it is short, and made again and again.
const FIRST_WAIT_ALONE: Duration = Duration::from_millis(20);
const LAST_WAIT_ALONE: Duration = Duration::from_millis(250);
/// After an outage, the holders of claims have this long to come back before any lease is taken.
const TIME_TO_RECONNECT: Duration = Duration::from_secs(2);

/// A statement that was cancelled is sent again after this long.
const AFTER_CANCELLATION: Duration = Duration::from_millis(20);
/// A command that writes less often gains nothing from prepared statements.
const WRITES_BEFORE_PREPARING: u32 = 4;

/// An expression that makes this transaction's commit wait for the disk, whatever the server's default.
pub const DURABLY: &str = "CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') \
    THEN set_config('synchronous_commit', 'on', true) END";

/// A transaction that has updated more tasks than this before it collides is run alone at once.
const MANY_TASKS: usize = 500;

/// The last ids that were given out, in the order of the fields of `Counters`.
const LAST_IDS: &str = "(SELECT last_value FROM task_ids), (SELECT last_value FROM log_ids), \
    (SELECT last_value FROM notice_ids)";

fn read_counters(row: &Row) -> Result<Counters> {
    Ok(Counters {
        tasks: row.get(0)?,
        log: row.get(1)?,
        notices: row.get(2)?,
    })
}

/// The wait is rounded up, because a wait that ends early is taken for a collision, and made all over again.
fn millis(duration: Duration) -> u128 {
    // To the server 0 is for ever.
    (duration.as_nanos().div_ceil(1_000_000)).clamp(1, i32::MAX as u128)
}

impl Transactions for Postgres {
    fn is_remote(&self) -> bool {
        true
    }

    fn transact(
        &self,
        begin: Begin,
        account_name: &dyn Fn(i64) -> Result<Account>,
        work: &mut dyn FnMut(Begun) -> Result<Announcement, Failed>,
    ) -> Result<(), Failed> {
        let mut run = || {
            let announcement = work(self.begin(begin, account_name)?)?;
            self.end(begin.keep, &announcement)
        };
        run().map_err(|mut failed| {
            let after_rollback = self.roll_back();
            failed.remedy = failed.remedy.or(after_rollback);
            failed
        })
    }

    fn was_committed(&self, receipt: Receipt) -> Result<bool> {
        self.ask_for_receipt(receipt)
    }

    fn counters(&self) -> Result<Counters> {
        if let Some(counters) = self.open.borrow().counters {
            return Ok(counters);
        }
        let rows = self.rows(Statement::new(&format!("SELECT {LAST_IDS}"), &[]))?;
        only_row(&rows, read_counters)
    }

    fn set_counters(&self, counters: Counters) -> Result<()> {
        let open = &mut *self.open.borrow_mut();
        (open.counters, open.has_changes) = (Some(counters), true);
        Ok(())
    }

    fn draw_task_ids(&self, count: usize) -> Result<Option<Vec<TaskId>>> {
        if self.lock() == Lock::Queue {
            return Ok(None);
        }
        let sql = "SELECT nextval('task_ids') FROM generate_series(1, $1)";
        let rows = self.rows(Statement::new(sql, &[Value::Integer(count as i64)]))?;
        read_rows(&rows, |row| row.get(0)).map(Some)
    }
}

impl Postgres {
    /// One round trip takes the lock, loads any turn and reads the caller. The clock is read after any wait.
    fn begin(&self, begin: Begin, account_name: &dyn Fn(i64) -> Result<Account>) -> Result<Begun> {
        let (started, lock) = (Instant::now(), begin.lock);
        if lock == Lock::Rows {
            self.consider_preparing()?;
        }
        let credential = match begin.credential {
            Credential::Login { uid, .. } => Credential::Login {
                uid,
                account: &self.login,
            },
            key => key,
        };
        let (caller, credential) = CallerRow::query(&credential);
        let caller = self.with_ownership(&caller);
        let (mut wait_alone, mut is_fresh) = (FIRST_WAIT_ALONE, self.reconnect()?);
        let (mut answers, asked) = loop {
            let left = self.busy_timeout.saturating_sub(started.elapsed());
            let wait = if lock == Lock::Queue {
                left.min(wait_alone)
            } else {
                left
            };
            self.open.replace(Open {
                lock,
                patience: matches!(lock, Lock::Leases | Lock::Rows)
                    .then_some(wait + LONGEST_SILENCE),
                ..Open::default()
            });
            let mut statements = vec![Statement::script(self.beginning(lock, wait))];
            statements.extend(begin.turn.into_iter().flat_map(turn::statements));
            statements.push(Statement::new(&caller, std::slice::from_ref(&credential)));
            statements.push(Statement::new(&state_query(lock), &[]));
            let asked = started.elapsed();
            let error = match self.round_trip(statements) {
                Ok(answers) => break (answers, asked),
                Err(error) => error,
            };
            match error.code {
                _ if self.was_cancelled() && started.elapsed() < self.busy_timeout => {
                    self.roll_back();
                    std::thread::sleep(AFTER_CANCELLATION);
                    is_fresh = self.reconnect()?;
                }
                _ if self.was_cancelled() => return Err(self.give_up(error)),
                // The server may have closed a connection that was idle.
                Code::Unreachable if !is_fresh => is_fresh = self.reconnect()?,
                Code::Busy if lock == Lock::Queue && started.elapsed() < self.busy_timeout => {
                    self.roll_back();
                    std::thread::sleep(wait_alone.mul_f64(1.0 + fastrand::f64()).min(left));
                    wait_alone = LAST_WAIT_ALONE.min(wait_alone * 2);
                }
                Code::Busy if started.elapsed() >= self.busy_timeout => {
                    return Err(self.give_up(error));
                }
                _ => return Err(error),
            }
        };
        let state = answers.pop().unwrap_or_default();
        let caller = answers.pop().unwrap_or_default();
        // Earlier requests for the lock count as waiting too.
        let waited = only_row(&state, |row| self.take_in(row))? + asked;
        let turn = begin
            .turn
            .map(|query| turn::read(query, &answers[1..], account_name));
        Ok(Begun {
            waited,
            caller: only_row(&caller, |row| {
                CallerRow::read(row, row.get(CallerRow::WIDTH)?)
            })?,
            turn: turn.transpose()?,
        })
    }

    /// Marks a transaction that has had its whole wait, so that it is not run again.
    fn give_up(&self, error: Error) -> Error {
        self.open.borrow_mut().aborted = Some((AbortCause::Refusal, error.clone()));
        error
    }

    fn was_cancelled(&self) -> bool {
        matches!(self.open.borrow().aborted, Some((AbortCause::Cancelled, _)))
    }

    /// Whether no pooler stands in between. A pooler names a process of its own making at the login,
    /// because it cannot know which of the server's will run the client's statements.
    pub(super) fn has_own_session(&self) -> Result<bool> {
        if let Some(is_own) = (self.link.borrow().as_ref()).and_then(|link| link.is_own_session) {
            return Ok(is_own);
        }
        let rows = self.aside(|| Statement::new("SELECT pg_backend_pid()", &[]))?;
        let process = Some(only_row(&rows, |row| row.get(0))?);
        let link = &mut *self.link.borrow_mut();
        Ok((link.as_mut()).is_some_and(|link| {
            let is_own = link.process() == process;
            *link.is_own_session.insert(is_own)
        }))
    }

    fn consider_preparing(&self) -> Result<()> {
        let writes = self.link.borrow_mut().as_mut().map(|link| {
            link.writes = link.writes.saturating_add(1);
            link.writes
        });
        if writes != Some(WRITES_BEFORE_PREPARING) {
            return Ok(());
        }
        let is_own = self.has_own_session()?;
        if let Some(link) = self.link.borrow_mut().as_mut() {
            link.prepared = is_own.then(StatementCache::default);
        }
        Ok(())
    }

    fn beginning(&self, lock: Lock, wait: Duration) -> String {
        // The statistics of a queue are always out of date, so the planner is kept to the indexes.
        let settings = format!(
            "SET LOCAL search_path = {}, pg_temp; SET LOCAL jit = off; \
             SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off",
            identifier(&self.address.schema)
        );
        let key = format!("{LOCK_CLASS}, {}", self.schema_id);
        let (locking, row_wait, planner) = match lock {
            Lock::None => {
                return format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}");
            }
            Lock::Leases => ("NULL".to_owned(), ROW_WAIT, ""),
            Lock::Rows => (
                format!("pg_advisory_xact_lock_shared({key})"),
                ROW_WAIT.mul_f64(0.5 + fastrand::f64()),
                "SET LOCAL enable_sort = off; SET LOCAL plan_cache_mode = force_generic_plan;",
            ),
            Lock::Queue => (
                format!("pg_advisory_xact_lock({key})"),
                self.busy_timeout,
                "",
            ),
        };
        let silence = millis(LONGEST_SILENCE);
        format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {settings}; {planner}
             SET LOCAL idle_in_transaction_session_timeout = {silence};
             SET LOCAL tcp_user_timeout = {silence}; SET LOCAL lock_timeout = {};
             SELECT {locking},
               {DURABLY};
             SET LOCAL lock_timeout = {}",
            millis(wait),
            millis(row_wait)
        )
    }

    fn take_in(&self, state: &Row) -> Result<Duration> {
        // Workers outlive upgrades, so the format is checked every time.
        schema::require_current(state.get(0)?)?;
        self.require_same_schema(state.get(1)?)?;
        let (now, began, booted): (Timestamp, _, _) = (state.get(2)?, state.get(3)?, state.get(4)?);
        clock::follow(now);
        if self.lock() == Lock::Queue {
            self.open.borrow_mut().counters = Some(read_counters(&state.after(5))?);
        }
        let was_lost = self
            .lost_at
            .get()
            .is_some_and(|at| at.elapsed() < TIME_TO_RECONNECT);
        if was_lost || now.since(booted).duration() < TIME_TO_RECONNECT {
            return Ok(TIME_TO_RECONNECT);
        }
        Ok(now.since(began).duration())
    }

    /// Returns whether it made a new connection.
    pub(super) fn reconnect(&self) -> Result<bool> {
        if self.link.borrow().is_some() {
            return Ok(false);
        }
        self.link.replace(Some(connect::connect(&self.address)?));
        self.lost_at.set(Some(Instant::now()));
        Ok(true)
    }

    /// On success, changes that are to be kept are on the server's disk. On failure they are not, unless
    /// the remedy is to ask later.
    fn end(&self, keep: bool, announcement: &Announcement) -> Result<(), Failed> {
        if !keep || !self.open.borrow().has_changes {
            self.round_trip(vec![Statement::script("ROLLBACK")])?;
            return Ok(());
        }
        // What failed before COMMIT was sent leaves no doubt.
        if let Some((_, error)) = &self.open.borrow().aborted {
            return Err(error.clone().into());
        }
        let mut statements = Vec::from_iter(self.open.borrow().counters.map(|last| {
            Statement::new(
                "SELECT setval('task_ids', $1), setval('log_ids', $2), setval('notice_ids', $3)",
                &[last.tasks, last.log, last.notices].map(Value::Integer),
            )
        }));
        let (receipt, statement) = self.new_receipt();
        statements.push(statement);
        statements.extend(self.announce(announcement));
        statements.push(Statement::script("COMMIT"));
        match self.round_trip(statements) {
            Ok(_) => self.last_receipt.set(Some(receipt)),
            Err(error) if self.has_lost_link() => self.settle_lost_commit(receipt, error)?,
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn has_lost_link(&self) -> bool {
        matches!(self.open.borrow().aborted, Some((AbortCause::LostLink, _)))
    }

    /// Returns how the transaction may be run again, if that could help.
    fn roll_back(&self) -> Option<Remedy> {
        let open = self.open.take();
        let mut link = self.link.borrow_mut();
        if let Some(connected) = link.as_mut()
            && connected
                .exchange(
                    &[Statement::script("ROLLBACK")],
                    Some(LONGEST_SILENCE),
                    false,
                )
                .is_err()
        {
            *link = None;
        }
        match open.aborted?.0 {
            AbortCause::LostLink | AbortCause::Refusal => None,
            _ if open.updated_tasks > MANY_TASKS => Some(Remedy::RunAlone),
            AbortCause::Collision | AbortCause::Cancelled => Some(Remedy::RunAgain),
        }
    }

    pub fn lock(&self) -> Lock {
        self.open.borrow().lock
    }

    /// Runs a statement outside any transaction of the queue's, on a new connection if need be. It takes
    /// only one, because some poolers lose the replies to a pipeline of several transactions.
    pub(super) fn aside(&self, statement: impl Fn() -> Statement) -> Result<Rows> {
        let started = Instant::now();
        loop {
            let is_fresh = self.reconnect()?;
            let patience = Some(LONGEST_SILENCE * 2);
            self.open.replace(Open {
                patience,
                ..Open::default()
            });
            match self.rows(statement()) {
                Err(_) if self.was_cancelled() && started.elapsed() < self.busy_timeout => {
                    std::thread::sleep(AFTER_CANCELLATION);
                }
                Err(_) if self.has_lost_link() && !is_fresh => {}
                outcome => return outcome,
            }
        }
    }
}

fn state_query(lock: Lock) -> String {
    let times = ["clock_timestamp", "now", "pg_postmaster_start_time"]
        .map(|clock| format!("floor(date_part('epoch', {clock}()) * 1000)::bigint"));
    let counters = if lock == Lock::Queue {
        LAST_IDS
    } else {
        "NULL::bigint"
    };
    format!(
        "SELECT format, to_regnamespace(quote_ident(current_schema()))::oid::int, {}, {counters} \
         FROM settings",
        times.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_waits_no_less_than_it_was_asked_to_and_never_for_ever() {
        let waits = [0, 999_001, 1_000_000, u64::MAX].map(Duration::from_micros);
        assert_eq!(waits.map(millis), [1, 1000, 1000, i32::MAX as u128]);
    }
}
