//! An attempt, from its claim until its outcome is on record.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::Request;
use crate::queue::AttemptUpdate;
use crate::time::Timestamp;
use crate::worker::attempt::outcome;
use crate::worker::held_claim::HeldClaim;
use crate::worker::output::buffer::AttemptBuffer;

/// Output waits this long for more, so that it is in the queue within a second at little cost.
const OUTPUT_DELAY: Duration = Duration::from_millis(400);

/// Counts a worker's claims. A task's id will not do, as a turn may give a task back and claim it again.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial(pub u64);

pub struct OpenAttempt {
    pub held: HeldClaim,
    /// Whether the task is of a kind that may be claimed ahead.
    pub may_wait: bool,
    pub buffer: Arc<AttemptBuffer>,
    /// Updates that were taken from the buffer for a turn that has not committed yet.
    pub unsent: Vec<AttemptUpdate>,
    pub exit: Option<Exit>,
}

/// How an attempt came out, which is known once the command's process group is gone.
pub struct Exit {
    pub outcome: Request,
    /// The end, by the monotonic clock and by the queue's.
    pub at: Instant,
    pub ended_at: Timestamp,
    /// `None` if no slot ever took the attempt up.
    pub duration: Option<Duration>,
    /// About how much output and result the attempt has.
    pub bytes: usize,
}

impl Exit {
    pub fn unstarted(outcome: Request, ended_at: Timestamp) -> Self {
        Self {
            outcome,
            at: Instant::now(),
            ended_at,
            duration: None,
            bytes: 0,
        }
    }

    pub fn is_unstarted(&self) -> bool {
        self.duration.is_none()
    }
}

impl OpenAttempt {
    pub fn is_unstarted(&self) -> bool {
        self.exit.as_ref().is_some_and(Exit::is_unstarted)
    }

    /// Since when the attempt has had something to record, if it has.
    pub fn waiting_since(&self) -> Option<Instant> {
        match &self.exit {
            Some(exit) => Some(exit.at),
            None => self.buffer.waiting_since(),
        }
    }

    pub fn has_output_due(&self, now: Instant) -> bool {
        let since = self.buffer.waiting_since();
        since.is_some_and(|since| since + OUTPUT_DELAY <= now)
    }

    /// Fills `unsent`, and returns about how many bytes a turn would write for this attempt.
    pub fn gather(&mut self, now: Instant) -> usize {
        // While the file stays busy, the buffer keeps the output within its bound.
        let is_due = self.unsent.is_empty() && self.has_output_due(now);
        let with_output = is_due || self.exit.is_some();
        if let Some(update) = self.buffer.take(self.held.handle, with_output) {
            self.unsent.push(update);
        }
        let chunks = self.unsent.iter().flat_map(|update| &update.output);
        let result = self
            .exit
            .as_ref()
            .map_or(0, |exit| outcome::bytes(&exit.outcome));
        result + chunks.map(|chunk| chunk.bytes.len()).sum::<usize>()
    }
}
