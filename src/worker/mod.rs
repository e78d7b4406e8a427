//! Running commands under claims: `work` and `exec`, on one supervisor.

mod crew;
mod group;
mod guardian;
mod outcome;
mod pool;
mod program;
mod reporting;
mod signals;
mod spawn;
mod step;
mod streams;
mod supervisor;
mod tenure;
mod terminal;

pub use outcome::Verdict;
pub use pool::{Mode, Plan, work};
pub use program::Program;
pub use reporting::{Observer, Report, Stream};
pub use step::{Step, exec};

use crate::time::Span;

/// A supervisor never gives up on a busy file. It waits in short turns, so that it can heed signals between them.
pub const LOCK_PATIENCE: Span = Span::SECOND;
