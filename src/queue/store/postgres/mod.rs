//! The queue in a schema of a PostgreSQL database.
//!
//! `transaction` and `claims` keep writers out of each other's way. To save round trips, `statements`
//! sends a change only with the next query or with the commit, `rows` writes a set as one statement, and
//! `turn` loads all of a worker's turn along with BEGIN. `receipts` settles a commit whose reply was
//! lost, `news` tells of others' commits, `schema` creates a queue, and `logins` says who may use it.
//! Nothing relies on state that outlives a transaction, so a pooler may stand in between.

mod claims;
mod connect;
mod failure;
mod logins;
mod maintenance;
mod news;
mod ownership;
mod receipts;
mod rows;
mod schema;
mod statements;
mod transaction;
mod turn;
mod values;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

pub use connect::Address;
pub use logins::logins_on_server;

use self::connect::{Link, Statement};
use self::ownership::Ownership;
use super::backend::{Backend, Lock, Receipt};
use crate::error::Error;
use crate::model::{Account, Counters};

/// "clmq" in ASCII. With the schema's id, it is the key of the queue's advisory lock.
const LOCK_CLASS: i32 = 0x636c_6d71;

pub struct Postgres {
    pub address: Address,
    busy_timeout: Duration,
    /// `None` once the connection is lost, until the next transaction connects again.
    link: RefCell<Option<Link>>,
    lost_at: Cell<Option<Instant>>,
    /// The role that the server authenticated.
    pub login: Account,
    pub ownership: Ownership,
    /// The id tells this queue's advisory locks and notifications from those of others in the database.
    schema_id: i32,
    open: RefCell<Open>,
    /// The receipt of this client's last commit, which its next one deletes.
    last_receipt: Cell<Option<Receipt>>,
    news: Cell<LatestNews>,
}

/// The transaction that is under way.
#[derive(Default)]
struct Open {
    lock: Lock,
    unsent: Vec<Statement>,
    unsent_bytes: usize,
    cursors: usize,
    /// How long the server may take over a round trip.
    patience: Option<Duration>,
    has_changes: bool,
    /// With the queue locked, ids are counted here, since a sequence does not roll back.
    counters: Option<Counters>,
    /// How many rows of tasks it has updated.
    updated_tasks: usize,
    /// Once a statement has failed, nothing more is sent, and nothing can be committed.
    aborted: Option<(AbortCause, Error)>,
}

/// Why a transaction cannot go on.
#[derive(Clone, Copy, PartialEq)]
enum AbortCause {
    /// Another transaction had a row that this one needed.
    Collision,
    /// The server broke a statement off.
    Cancelled,
    LostLink,
    Refusal,
}

/// What this client last told others, and last heard.
#[derive(Clone, Copy, Default)]
struct LatestNews {
    announced: Option<Instant>,
    /// The version, and when it was read.
    seen: Option<(i64, Instant)>,
}

impl Backend for Postgres {}

#[cfg(test)]
mod tests;
