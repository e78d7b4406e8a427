//! The SQL that both databases run, in a file for each table or family of tables.
//!
//! `save` writes an operation's changes, and `ready` finds what can be claimed. It is all written in
//! what SQLite and PostgreSQL have in common, and in the few forms that `postgres::dialect` respells.
//! A flag is an integer in both, so a condition says `open = 1`.

mod accounts;
mod activity;
mod attempts;
mod check;
mod copy;
mod edges;
mod lanes;
mod listing;
mod log;
mod mutexes;
mod notices;
mod plans;
mod ready;
mod records;
mod save;
mod schedules;
mod search;
mod selection;
mod settings;
mod shortlist;
mod tallies;
mod tasks;
mod upgrade;
mod upkeep;
mod values;
mod waits;
mod workers;

pub use accounts::Names;
pub use lanes::TIMED;
pub use ready::{Group, Head, READY};
pub use settings::opening_query;
pub use tallies::Tallies;
pub use upkeep::DEADLINES;

use super::{Database, Store};
