//! The SQL that both databases run, in a file for each table or family of tables.
//!
//! `save` writes an operation's changes, and `ready` finds what can be claimed. It is all written in
//! what SQLite and PostgreSQL have in common, and in the few forms that `postgres::dialect` respells.
//! A flag is an integer in both, so a condition says `open = 1`.

mod admin;
mod reports;
mod save;
mod tasks;
mod values;
mod work;

pub use admin::accounts::Names;
pub use admin::settings::opening_query;
pub use reports::tallies::Tallies;
pub use work::lanes::TIMED;
pub use work::ready::{Group, Head, READY};
pub use work::upkeep::DEADLINES;

use super::{Database, Store};
