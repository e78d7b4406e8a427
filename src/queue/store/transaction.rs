//! One transaction, in either database.

use std::time::{Duration, Instant};

use super::foreseen::Lookahead;
use super::postgres::{self, Postgres, Receipt};
use super::sql::opening_query;
use super::{Credential, Database, Opening, Store};
use crate::error::{Error, Result};

/// What a transaction keeps others from. In a file, every writer has the whole queue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lock {
    /// It reads one snapshot, and no writer waits for it.
    #[default]
    None,
    /// It only lengthens leases, so it need not wait for one who has the whole queue.
    Leases,
    /// The tasks that it loads, and the lanes and mutexes that it claims from.
    Rows,
    Queue,
}

/// How to run a transaction that gave way to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Again {
    AsItWas,
    Alone,
}

/// A commit whose reply was lost, and that the server could not yet be asked about.
#[derive(Clone, Copy)]
pub struct Doubt(Receipt);

pub struct Transaction<'a> {
    pub lock: Lock,
    /// Unset to undo the changes at the end.
    pub keep: bool,
    pub credential: Credential<'a>,
    pub lookahead: Option<&'a Lookahead<'a>>,
}

impl Store {
    /// If `work` succeeds and its changes are kept, they are on the disk on return. It is also told how
    /// long the lock took to get.
    pub fn transact<T>(
        &self,
        transaction: &Transaction,
        work: impl FnOnce(Opening, Duration) -> Result<T>,
    ) -> Result<T> {
        let work_and_count = |opening, waited| {
            let value = work(opening, waited)?;
            if transaction.keep {
                self.flush_tallies()?;
            }
            Ok(value)
        };
        self.again.set(None);
        self.to_ring.take();
        if transaction.lock == Lock::Queue {
            self.ring_for_all();
        }
        let outcome = match &self.database {
            Database::Sqlite(sqlite) => {
                let asked = Instant::now();
                let outcome = sqlite.transact(transaction.lock, transaction.keep, || {
                    work_and_count(self.opening(transaction.credential)?, asked.elapsed())
                });
                if outcome.is_ok() && transaction.keep {
                    sqlite.ring(&self.to_ring.borrow());
                    sqlite.keep_reserve();
                }
                outcome
            }
            Database::Postgres(postgres) => self.on_server(postgres, transaction, work_and_count),
        };
        if transaction.lock != Lock::None && (outcome.is_err() || !transaction.keep) {
            self.names.take();
            self.tallies.take();
        }
        outcome
    }

    fn on_server<T>(
        &self,
        postgres: &Postgres,
        transaction: &Transaction,
        work: impl FnOnce(Opening, Duration) -> Result<T>,
    ) -> Result<T> {
        let lookahead = transaction
            .lookahead
            .filter(|_| transaction.lock == Lock::Rows);
        let run = || {
            let begun = postgres.begin(
                transaction.lock,
                opening_query(&transaction.credential),
                || {
                    lookahead
                        .map(postgres::lookahead_statements)
                        .unwrap_or_default()
                },
            )?;
            let opening = postgres::only_row(&begun.opening, |row| self.read_opening(row))?;
            if let Some(lookahead) = lookahead {
                self.foreseen
                    .replace(postgres.foreseen(self, lookahead, &begun.ahead)?);
            }
            let value = work(opening, begun.waited)?;
            postgres.end(transaction.keep, &self.to_ring.borrow())?;
            Ok(value)
        };
        let outcome = run();
        self.foreseen.take();
        if outcome.is_err() {
            self.again.set(postgres.roll_back());
        }
        outcome
    }

    /// After a failure: whether running the transaction again could help, and how.
    pub fn again(&self) -> Option<Again> {
        self.again.get()
    }

    /// For a step that is safe only if nobody else writes, such as the search for a cycle. It fails
    /// if that is not so, and the operation is then run again with the whole queue locked.
    pub fn require_whole_queue(&self) -> Result<()> {
        match self.among_writers() {
            Some(postgres) => Err(postgres.give_way(Again::Alone)),
            None => Ok(()),
        }
    }

    /// The reason to run the operation again, if its search passed over a ready task because
    /// another transaction had it locked.
    pub fn skipped_a_task(&self) -> Option<impl FnOnce() -> Error> {
        let postgres = self
            .among_writers()
            .filter(|postgres| postgres.has_skipped())?;
        Some(|| postgres.give_way(Again::AsItWas))
    }

    /// The server, if others may write while this transaction does.
    pub(super) fn among_writers(&self) -> Option<&Postgres> {
        self.postgres()
            .filter(|postgres| matches!(postgres.lock(), Lock::Leases | Lock::Rows))
    }

    /// Ends a query whose rows must stay as they are read.
    pub(super) fn locking(&self) -> &'static str {
        if self.among_writers().is_some() {
            "FOR NO KEY UPDATE"
        } else {
            ""
        }
    }

    pub fn take_doubt(&self) -> Option<Doubt> {
        self.postgres()?.take_doubt().map(Doubt)
    }

    pub fn was_committed(&self, doubt: Doubt) -> Result<bool> {
        self.postgres()
            .map_or(Ok(false), |postgres| postgres.was_committed(doubt.0))
    }
}
