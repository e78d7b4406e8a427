//! The one door to the queue. Every front end calls `Queue`.
//!
//! An operation takes plain data and returns plain data, and has no effect outside the store, so it
//! can be run again. Inside, it loads tasks, lets the model decide, and saves, as `transaction`
//! describes. Each file in the other folders has one subject: first its operations on `Queue`, then
//! what they do on a `Reader` or a `Writer`, which never leave this module.
//!
//! An operation makes its change in one transaction. Upkeep has transactions of its own, and work of
//! unbounded size, such as a purge, goes in steps, so as to hold the lock briefly.

mod admin;
mod identity;
mod notify;
mod pool;
mod reports;
mod schedules;
mod store;
mod tasks;
mod transaction;
mod transfer;
mod work;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use admin::accounts::{AccountChange, AccountSummary};
pub use admin::purge::PurgeScope;
pub use identity::Identity;
pub use notify::{Delivery, Message, MessageItem, NewRule, RuleSummary, RuleTrouble};
pub use pool::Pool;
pub use reports::*;
pub use schedules::control::NewSchedule;
pub use schedules::standing::ScheduleSummary;
pub use store::Location;
use store::{Receipt, Store};
pub use tasks::adding::Added;
pub use tasks::batch::Batch;
pub use tasks::notices::InboxItem;
pub use tasks::undo::{UndoRequest, Undone};
use transaction::{Reader, Transaction, Writer};
pub use transfer::copies::Restored;
pub use transfer::import::{ImportTerms, Imported};
pub use work::attempts::OutputPart;
pub use work::claims::{ClaimRequest, Claimed};
pub use work::follow_ups::FollowUpRound;
pub use work::messages::{
    Applied, AttemptUpdate, ClaimHandle, ClaimState, Ending, Heartbeat, NewClaim, Recorded, Turn,
    TurnRequest,
};
pub use work::upkeep::Swept;
pub use work::workers::WorkerSummary;

use crate::error::Result;
use crate::model::{Account, Host, Name, NoticeRule, Via, WorkerId};
use crate::time::{Clock, Span, Timestamp};

/// Which queue to open, and as whom.
#[derive(Clone, Debug)]
pub struct Access {
    pub location: Location,
    pub identity: Identity,
    pub via: Via,
    /// The caller came through `serve`.
    pub over_http: bool,
    pub busy_timeout: Span,
    pub clock: Clock,
    /// This is called outside any transaction, with a rule that has notices for this process to deliver.
    pub start_delivery: fn(&Queue, &NoticeRule),
}

impl Access {
    pub fn is_missing(&self) -> bool {
        self.location.is_missing()
    }

    pub fn open(&self) -> Result<Queue> {
        Ok(self.on(Store::open(&self.location, false, self.busy_timeout.duration())?.0))
    }

    /// Returns the queue, and whether this call created it.
    pub fn open_or_create(&self) -> Result<(Queue, bool)> {
        if self.is_missing() {
            self.identity.require_login()?;
        }
        let (store, created) = Store::open(&self.location, true, self.busy_timeout.duration())?;
        Ok((self.on(store), created))
    }

    /// An empty queue that stands in for a missing file, and is gone when it is dropped.
    pub fn scratch(&self) -> Result<Queue> {
        Ok(self.on(Store::scratch()?))
    }

    pub fn open_or_scratch(&self) -> Result<Queue> {
        if self.is_missing() {
            self.scratch()
        } else {
            self.open()
        }
    }

    fn on(&self, store: Store) -> Queue {
        let worker = WorkerId(uuid::Uuid::new_v4().as_u64_pair().1.cast_signed() & i64::MAX);
        let location = match store.file().and_then(|file| file.path()) {
            Some(path) => Location::File(path.to_owned()),
            None => self.location.clone(),
        };
        Queue {
            store,
            access: Access {
                location,
                ..self.clone()
            },
            host: this_host(),
            worker: (self.via == Via::Work).then_some(worker),
            expiry_seen: Cell::default(),
            owes_purge: Cell::default(),
            failed_reads: Cell::default(),
            last_lane: RefCell::default(),
            bookmark: Cell::default(),
            cancelled: None,
            admits_add_only: Cell::default(),
            caller: OnceCell::new(),
            unconfirmed_turn: RefCell::default(),
            identity: OnceCell::new(),
            to_deliver: RefCell::default(),
        }
    }
}

pub fn this_host() -> Host {
    let name = nix::unistd::gethostname().unwrap_or_default();
    name.to_string_lossy()
        .parse()
        .unwrap_or_else(|_| Host::trusted("localhost"))
}

/// When this process, holding the write lock, found leases that had run out.
#[derive(Clone, Copy)]
struct ExpirySeen {
    at: Timestamp,
    since: Instant,
}

pub struct Queue {
    store: Store,
    access: Access,
    host: Host,
    worker: Option<WorkerId>,
    expiry_seen: Cell<Option<ExpirySeen>>,
    /// Whether this process has seen that a step of purging is due.
    owes_purge: Cell<bool>,
    /// How many reads have failed with an error that may pass.
    failed_reads: Cell<u64>,
    /// The lane of the last task that this process claimed, for claims that take lanes in turn.
    last_lane: RefCell<Option<Name>>,
    bookmark: Cell<Option<store::Bookmark>>,
    /// Once this is set, a write that gets the lock gives it up again, having done nothing.
    cancelled: Option<Arc<AtomicBool>>,
    /// Whether the operation that is under way is open to a key that can only add tasks.
    admits_add_only: Cell<bool>,
    /// The account that the first transaction proved. A credential never moves to another account.
    caller: OnceCell<Account>,
    /// A turn whose commit got no reply. Its receipt is gone once the commit is known to have happened.
    unconfirmed_turn: RefCell<Option<(Option<Receipt>, Turn)>>,
    identity: OnceCell<Vec<u8>>,
    to_deliver: RefCell<Vec<NoticeRule>>,
}

impl Queue {
    /// Whether this queue only stands in for a missing file.
    pub fn is_scratch(&self) -> bool {
        self.store.file().is_some_and(|file| file.path().is_none())
    }

    /// The queue's own time, which costs no request.
    pub fn now(&self) -> Timestamp {
        self.access.clock.now()
    }

    /// Whether others may still reach the queue while this process cannot.
    pub fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    /// A file's path is absolute and free of links.
    pub fn location(&self) -> &Location {
        &self.access.location
    }
}

#[cfg(test)]
mod tests;
