//! Where the queue is kept. A store loads and saves what an operation asks for, and decides nothing.
//!
//! `sql` has the statements that both databases run, and `columns` turns the model's values into
//! rows. Whatever differs is behind `Backend`, which `sqlite` and `postgres` implement.

mod backend;
mod backup;
mod bells;
mod caller;
mod changes;
mod columns;
mod location;
mod postgres;
mod ready;
mod sql;
mod sqlite;
mod tallies;
mod terms;

pub use backend::{Begin, Begun, Failed, Lock, Receipt, Remedy};
pub use bells::BellState;
pub use caller::{CallerRow, Credential, unix_account};
pub use changes::{
    Changes, MutexChange, MutexStep, OutputChange, ProspectChange, TaskChange, Withdrawal,
    WorkerChange, effect_on_dependents,
};
pub use location::Location;
pub use postgres::logins_on_server;
pub use ready::{Bookmark, Briefing, Reach, Search, TurnQuery, TurnRows};
pub use sql::{Affected, Selection, Store};
pub use sqlite::{reserve, share_folder};
