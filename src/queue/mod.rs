//! The one door to the queue. Every front end calls `Queue`, and one call is one transaction.
//!
//! An operation takes plain data and returns plain data, and has no effect outside the store, so it
//! can be run again. Inside, it loads tasks, lets the model decide, and saves; `transaction`,
//! `loading` and `memory` have that machinery. Each other file has one subject: first its operations on
//! `Queue`, then what they do on a `Reader` or a `Writer`, which never leave this module.
//!
//! Upkeep has transactions of its own, and work of unbounded size, such as a purge, goes in steps, so
//! as to hold the lock briefly.

mod admin;
mod identity;
mod reports;
mod schedules;
mod store;
mod tasks;
mod transaction;
mod transfer;
mod work;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use admin::accounts::AccountSummary;
pub use admin::purge::PurgeScope;
pub use identity::Identity;
pub use reports::*;
pub use schedules::{NewSchedule, ScheduleSummary};
pub use store::Location;
use store::{Doubt, Store};
pub use tasks::batch::Batch;
pub use tasks::lifecycle::Added;
pub use tasks::notices::InboxItem;
use transaction::{Reader, Writer};
pub use transfer::copies::Restored;
pub use transfer::import::{ImportTerms, Imported};
pub use work::attempts::{AttemptUpdate, OutputPart};
pub use work::claims::{ClaimRequest, Claimed, Prospect};
pub use work::turn::{
    Applied, ClaimHandle, ClaimState, Ending, NewClaim, Recorded, Turn, TurnRequest,
};
pub use work::upkeep::Swept;
pub use work::workers::{Heartbeat, StandIn, WorkerSummary};

use crate::error::Result;
use crate::model::{Context, Host, Name, Via, WorkerId};
use crate::time::{Clock, Span};

/// Which queue to open, and as whom.
#[derive(Clone, Debug)]
pub struct Access {
    pub location: Location,
    pub identity: Identity,
    pub via: Via,
    pub busy_timeout: Span,
    pub clock: Clock,
}

impl Access {
    pub fn is_missing(&self) -> bool {
        self.location.is_missing()
    }

    pub fn open(&self) -> Result<Queue> {
        Ok(self.on(Store::open(&self.location, false, self.busy_timeout.duration())?.0))
    }

    /// Also says whether this call created the queue.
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
            failed_reads: Cell::default(),
            last_lane: RefCell::default(),
            cancelled: None,
            last_context: RefCell::default(),
            turn_in_doubt: RefCell::default(),
        }
    }
}

pub fn this_host() -> Host {
    let name = nix::unistd::gethostname().unwrap_or_default();
    name.to_string_lossy()
        .parse()
        .unwrap_or_else(|_| Host::trusted("localhost"))
}

pub struct Queue {
    store: Store,
    access: Access,
    host: Host,
    worker: Option<WorkerId>,
    expiry_seen: Cell<Option<work::upkeep::ExpirySeen>>,
    /// Those that may succeed when tried again.
    failed_reads: Cell<u64>,
    /// The lane of the last task that it claimed, for claims that take lanes in turn.
    last_lane: RefCell<Option<Name>>,
    cancelled: Option<Arc<AtomicBool>>,
    /// The caller, as an earlier transaction found them, so that a server can be asked for their tasks at once.
    last_context: RefCell<Option<Context>>,
    /// The doubt is gone once the turn is known to have committed.
    turn_in_doubt: RefCell<Option<(Option<Doubt>, Turn)>>,
}

impl Queue {
    /// Once `flag` is set, a write that gets the lock gives it up again, having done nothing.
    pub fn cancel_on(&mut self, flag: Arc<AtomicBool>) {
        self.cancelled = Some(flag);
    }

    /// Whether it only stands in for a missing file.
    pub fn is_scratch(&self) -> bool {
        self.store.file().is_some_and(|file| file.path().is_none())
    }

    /// A file's path is absolute and free of links.
    pub fn location(&self) -> &Location {
        &self.access.location
    }
}

#[cfg(test)]
mod tests;
