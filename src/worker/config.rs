//! What a worker has been asked to do.

use std::path::PathBuf;

use super::command::program::Program;
use crate::model::{MOST_JOBS, Origin, Secret, Setup, Wanted};
use crate::time::Span;

/// When a worker stops by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunMode {
    Once,
    /// The worker stops when no task is ready, held up by a lane's rate, or due to be retried here.
    Drain,
    /// The worker stops when no task that it selects can come to run without a person.
    UntilDone,
    /// The worker of `submit --start` stops like `UntilDone`, unless a task comes just as it leaves.
    WhileNeeded,
    Forever,
}

/// How the observer gets the commands' output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Echo {
    AsWritten,
    /// Whole lines keep commands that run at once from cutting into each other.
    WholeLines,
    /// Each whole line comes after its task's id.
    Tagged,
}

pub struct Config {
    pub wanted: Wanted,
    pub program: Program,
    /// The worker's own key, with which a submitted command reaches the queue.
    pub key: Option<Secret>,
    pub jobs: usize,
    pub mode: RunMode,
    /// A worker in the background is in the register before it starts.
    pub origin: Origin,
    pub setup: Setup,
    pub lease: Span,
    pub backoff: Span,
    pub timeout: Option<Span>,
    pub grace: Span,
    /// How many failed attempts in a row stop the claiming.
    pub halt_after: Option<usize>,
    /// How many bytes of the end of each attempt's output go in the queue.
    pub keep_output: usize,
    /// This folder gets a file with the whole output of each attempt.
    pub output_folder: Option<PathBuf>,
    pub echo: Option<Echo>,
    /// Whether the observer hears of attempts that succeeded. Waking its thread has a cost.
    pub with_successes: bool,
    /// Whether each report carries the whole task.
    pub with_views: bool,
}

impl Config {
    /// A worker in the background may be resized.
    pub(super) fn most_jobs(&self) -> usize {
        match (self.origin, &self.setup.slot_env) {
            (Origin::ByHand, _) => self.jobs,
            (_, Some(slot_env)) => slot_env.values.len(),
            (_, None) => MOST_JOBS.into(),
        }
    }
}
