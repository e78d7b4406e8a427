//! Running commands under claims: `work` and `exec`.
//!
//! `work` has three kinds of thread, so that neither a command nor a reader can delay a renewal:
//!
//! - The `pool` is the only one that calls the queue. It claims, keeps each `held_claim` alive and
//!   records outcomes, as its `plan` says.
//! - Each slot has a thread (`slot_threads`), on which the `launcher` sees one attempt through.
//!   `program`, `template` and `environment` say what to run, and a `handler` is a process that stays
//!   for many tasks. `capture` takes in the output, and leaves the pool what the queue keeps of it
//!   in a `backlog`. `outcome` and `reason` say what the end means.
//! - `reporting` tells whoever watches.
//!
//! `exec` is one `step` under a claim that the caller holds. Both run their commands through
//! `process`, which knows nothing of tasks.

mod backlog;
mod capture;
mod environment;
mod handler;
mod held_claim;
mod launcher;
mod lines;
mod outcome;
mod output_file;
mod plan;
mod pool;
mod process;
mod program;
mod reason;
mod reporting;
mod slot_threads;
mod step;
mod tail;
mod template;

pub use outcome::AttemptResult;
pub use plan::{Echo, MOST_JOBS, Mode, Plan};
pub use pool::work;
pub use process::{die_of, find_program};
pub use program::Program;
pub use reporting::{Observer, Report};
pub use step::{Step, exec};
pub use template::{Template, Values};

use crate::time::Span;

/// A supervisor never gives up on a busy file. It waits in short turns, so that it can heed signals
/// between them.
pub const LOCK_PATIENCE: Span = Span::SECOND;
