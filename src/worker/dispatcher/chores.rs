//! What a worker or `serve` does besides its own work: sending follow-ups, purging, and starting the
//! delivery of the notices that other users caused. None needs a slot, so none waits for a long command.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::queue::{FollowUpRound, Queue};
use crate::retry::unless_transient;
use crate::secrets;
use crate::worker::config::RunMode;

const BETWEEN_DELIVERIES: Duration = Duration::from_secs(2);
const BETWEEN_FOLLOW_UPS: Duration = Duration::from_secs(60);

pub struct Chores {
    deliveries_due: Instant,
    follow_ups_due: Instant,
    /// A round goes a step at a time, so that it delays no renewal.
    round: Option<FollowUpRound>,
}

impl Chores {
    /// A worker that may soon be over sends follow-ups only once it has run for a while.
    pub fn new(mode: RunMode) -> Self {
        let now = Instant::now();
        let may_end = matches!(mode, RunMode::Once | RunMode::Drain | RunMode::UntilDone);
        Self {
            deliveries_due: now,
            follow_ups_due: now + BETWEEN_FOLLOW_UPS * u32::from(may_end),
            round: None,
        }
    }

    pub fn run_if_due(&mut self, queue: &Queue) -> Result<()> {
        let now = Instant::now();
        if self.deliveries_due <= now {
            self.deliveries_due = now + BETWEEN_DELIVERIES;
            unless_transient(queue.start_deliveries())?;
        }
        if self.round.is_none() && self.follow_ups_due <= now {
            self.follow_ups_due = now + BETWEEN_FOLLOW_UPS;
            self.round = unless_transient(queue.unattended_round())?;
        }
        if let Some(round) = &mut self.round
            && unless_transient(queue.follow_up_step(round))? != Some(true)
        {
            self.round = None;
        }
        Ok(())
    }
}

/// Takes the step of purging that a turn found to be due, if there is one.
pub fn purge_if_owed(queue: &Queue) -> Result<()> {
    if let Some(1..) = unless_transient(queue.purge_if_owed())? {
        secrets::tidy(queue);
    }
    Ok(())
}
