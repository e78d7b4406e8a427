//! The queue in a schema of a PostgreSQL database.
//!
//! What is its own is how writers keep out of each other's way (`transaction` and `claims`), and how few
//! round trips that takes: `statements` sends a change only with the next query or with the commit, `rows`
//! writes a set as one statement, and `turn` loads all of a worker's turn along with BEGIN. `receipts`
//! settles a commit whose reply was lost, `news` tells of others' commits, `schema` creates a queue, and
//! `logins` says who may use it. Nothing that outlives a transaction is relied on, so a pooler may stand
//! in between.

mod claims;
mod connect;
mod failure;
mod logins;
mod maintenance;
mod news;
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

use self::connect::Link;
use self::statements::Open;
use super::backend::{Backend, Receipt};
use crate::model::Account;

pub struct Postgres {
    pub address: Address,
    busy_timeout: Duration,
    /// `None` once the connection is lost, until the next transaction connects again.
    link: RefCell<Option<Link>>,
    lost_at: Cell<Option<Instant>>,
    /// The role that the server authenticated.
    pub login: Account,
    pub ownership: logins::Ownership,
    /// The id tells this queue's advisory locks and notifications from those of others in the database.
    schema_id: i32,
    open: RefCell<Open>,
    /// The receipt of this client's last commit, which its next one deletes.
    last_receipt: Cell<Option<Receipt>>,
    news: Cell<news::LatestNews>,
}

impl Backend for Postgres {}

#[cfg(test)]
mod tests;
