//! Whether a worker that runs no command has anything left to wait for.

use std::time::{Duration, Instant};

use super::state::{Dispatcher, ReadyTasks};
use crate::error::{Code, Result};
use crate::queue::{BatchOf, Verdict};
use crate::retry;
use crate::worker::config::RunMode;

/// A verdict may read every open task. After one that took longer than `QUICK_VERDICT`, the next
/// waits this many times as long.
const REST_FACTOR: u32 = 10;
const QUICK_VERDICT: Duration = Duration::from_millis(2);

impl Dispatcher<'_, '_> {
    pub(super) fn is_over(&mut self) -> Result<bool> {
        if self.capacity() == 0 {
            return Ok(true);
        }
        let started = Instant::now();
        if self.ready != ReadyTasks::Likely && self.next_end_check.is_some_and(|due| due <= started)
        {
            // If the queue gives no answer, it is asked again after a pause.
            self.next_end_check = Some(started + retry::PAUSE);
            if self.has_nothing_left()? {
                return Ok(true);
            }
            self.next_end_check = None;
            self.earliest_end_check =
                Instant::now() + started.elapsed().saturating_sub(QUICK_VERDICT) * REST_FACTOR;
        }
        self.is_waiting |= self.ready != ReadyTasks::Likely;
        Ok(false)
    }

    fn has_nothing_left(&mut self) -> Result<bool> {
        let (queue, wanted) = (self.queue, &self.config.wanted);
        if self.waits_for_value()? {
            return Ok(false);
        }
        match self.config.mode {
            RunMode::Forever => Ok(false),
            RunMode::Once => Ok(true),
            RunMode::Drain => {
                let last = queue.last_coming_back(&self.coming_back, wanted)?;
                self.coming_back.truncate(last.map_or(0, |place| place + 1));
                Ok(self.coming_back.is_empty() && !queue.waits_for_rate(wanted)?)
            }
            RunMode::UntilDone => {
                let verdict = queue.verdict(BatchOf::Worker(wanted))?;
                self.verdict = Some(verdict).filter(|verdict| *verdict != Verdict::Underway);
                Ok(self.verdict.is_some())
            }
            RunMode::WhileNeeded => Ok(!self.is_underway()? && self.leave_unless_needed()?),
        }
    }

    fn is_underway(&self) -> Result<bool> {
        Ok(self.queue.verdict(BatchOf::Worker(&self.config.wanted))? == Verdict::Underway)
    }

    /// `submit` adds its task and then looks for a worker, and this leaves the register and then
    /// looks for a task. So at least one of the two sees the other, and no task is stranded.
    fn leave_unless_needed(&mut self) -> Result<bool> {
        retry::until_answered(|| self.leave())?;
        let (queue, heartbeat) = (self.queue, self.heartbeat());
        if self.launcher.is_stopping() || !retry::until_answered(|| self.is_underway())? {
            return Ok(true);
        }
        match retry::until_answered(|| queue.enlist(&heartbeat, false)) {
            Ok(true) => {}
            // A conflict means that a worker with other values has taken the lane meanwhile.
            Err(error) if error.code != Code::Conflict => return Err(error),
            _ => return Ok(true),
        }
        self.registered = Some((Instant::now(), heartbeat.outlook));
        self.ready = ReadyTasks::Likely;
        Ok(false)
    }
}
