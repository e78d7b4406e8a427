//! An attempt, from its claim until its outcome is on record.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Action, Request};
use crate::queue::AttemptUpdate;
use crate::worker::held_claim::HeldClaim;
use crate::worker::output::buffer::AttemptBuffer;

/// Output waits this long for more, so that it is in the queue within a second at little cost.
const OUTPUT_DELAY: Duration = Duration::from_millis(400);

pub struct Slot {
    pub held: HeldClaim,
    pub buffer: Arc<AttemptBuffer>,
    /// Updates that were taken from the buffer for a turn that has not committed yet.
    pub unsent: Vec<AttemptUpdate>,
    /// The outcome is known once the command's process group is gone.
    pub outcome: Option<Request>,
    /// Other slots' outcomes wait for this one's until this time.
    pub awaited_until: Instant,
}

impl Slot {
    pub fn has_output_due(&self, now: Instant) -> bool {
        let since = self.buffer.waiting_since();
        since.is_some_and(|since| since + OUTPUT_DELAY <= now)
    }

    /// Fills `unsent`, and returns about how many bytes a turn would write for this slot.
    pub fn gather(&mut self, now: Instant) -> usize {
        // While the file stays busy, the buffer keeps the output within its bound.
        let is_due = self.unsent.is_empty() && self.has_output_due(now);
        let with_output = is_due || self.outcome.is_some();
        if let Some(update) = self.buffer.take(self.held.handle, with_output) {
            self.unsent.push(update);
        }
        let chunks = self.unsent.iter().flat_map(|update| &update.output);
        let result = match self.outcome.as_ref().map(|outcome| &outcome.action) {
            Some(Action::Done { result: Some(json) }) => json.as_str().len(),
            _ => 0,
        };
        result + chunks.map(|chunk| chunk.bytes.len()).sum::<usize>()
    }
}
