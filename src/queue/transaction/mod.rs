//! The inside of an operation: load, decide, save.
//!
//! A `Transaction` loads tasks by their ids, and shows them with the operation's changes so far. A
//! `Reader` adds every other question, and a `Writer` adds changes. A writer has no reader until it
//! calls `flush`, so no question misses an unsaved change, and no question saves one.
//!
//! `locks` begins and ends transactions, `loading` and `saving` are what they do in between, and
//! `settle` ends every write.

mod loading;
mod locks;
mod pending;
mod saving;
mod settle;
mod working_set;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::time::Duration;

pub use locks::Permit;
use pending::PendingEffects;
pub use pending::{NewLinks, Restaging, RunSuccess};
use working_set::WorkingSet;

use crate::error::Result;
use crate::model::{Account, Context, NoticeRule, Worker};
use crate::queue::Queue;
use crate::queue::store::Store;

/// How many tasks are loaded together, when there are more.
pub const TASKS_AT_A_TIME: usize = 500;

/// How long one transaction of long work aims to hold the lock.
pub const STEP_TIME: Duration = Duration::from_millis(50);
/// The pause between the transactions of long work, in which a waiting writer can take the lock.
pub const PAUSE_BETWEEN_STEPS: Duration = Duration::from_millis(2);

pub struct Transaction<'a> {
    pub context: Context,
    store: &'a Store,
    working_set: RefCell<WorkingSet>,
    pub known_accounts: KnownAccounts,
    /// The workers, each with whether it is lost.
    pub register: OnceCell<Vec<(Worker, bool)>>,
    pub has_rules: bool,
    /// The rules whose deliveries this process starts once it has committed.
    pub to_deliver: &'a RefCell<Vec<NoticeRule>>,
}

/// What a transaction has found out about accounts, so that it need not ask again for each task.
#[derive(Default)]
pub struct KnownAccounts {
    pub owners: OnceCell<Vec<Account>>,
    pub staff: OnceCell<Vec<Account>>,
    pub named: RefCell<HashMap<Account, Account>>,
}

/// A transaction that has no unsaved change, so the store's answers are the whole truth.
pub struct Reader<'a>(Transaction<'a>);

pub struct Writer<'a> {
    reader: Reader<'a>,
    pub queue: &'a Queue,
    /// How long the lock took to get.
    pub waited: Duration,
    pub pending: RefCell<PendingEffects>,
    /// The last id that this writer has given a task, if it is alone and so counts them itself.
    last_id: Cell<Option<i64>>,
}

impl<'a> Deref for Reader<'a> {
    type Target = Transaction<'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Deref for Writer<'a> {
    type Target = Transaction<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl Transaction<'_> {
    /// The store, for a question whose answer no unsaved change can alter, such as one about accounts.
    pub fn store_as_saved(&self) -> &Store {
        self.store
    }
}

impl Reader<'_> {
    pub fn store(&self) -> &Store {
        self.store
    }
}

/// The value in `cell`, which is loaded the first time.
pub fn once<T>(cell: &OnceCell<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}
