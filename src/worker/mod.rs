//! Running commands under claims: `work` and `exec`.
//!
//! `work` has three kinds of thread, so that neither a command nor a reader can delay a renewal:
//!
//! - The `dispatcher` is the only one that calls the queue. It claims, keeps each `held_claim` alive
//!   and records outcomes, as its `config` says.
//! - Each slot has a thread, which sees one `attempt` through at a time. `command` says what to run,
//!   and `output` takes in what that writes.
//! - `reporting` tells whoever watches.
//!
//! `exec` is one `step` under a claim that the caller holds, and `sending` hands a message to the command
//! of a rule for notices. All three run their commands through `process`, which knows nothing of tasks.

mod attempt;
mod command;
mod config;
mod dispatcher;
mod held_claim;
mod output;
mod process;
mod reporting;
mod sending;
mod step;

pub use command::program::Program;
pub use command::template::CommandTemplate;
pub use config::{Config, Echo, RunMode};
pub use dispatcher::chores::{Chores, purge_if_owed};
pub use dispatcher::work;
pub use process::{die_of, find_program};
pub use reporting::{AttemptResult, Observer, Report};
pub use sending::{Mailer, SendFailure};
pub use step::{ExecStep, exec};
