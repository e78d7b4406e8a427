//! What the dispatcher does between two turns: sleeping until something happens, and learning what.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::state::{Dispatcher, ReadyTasks};
use crate::error::Result;
use crate::model::{Origin, ahead};
use crate::retry::unless_transient;
use crate::worker::held_claim::{self, CHECK_INTERVAL};

/// When one turn could not do everything, others get the lock before the next.
const BETWEEN_TURNS: Duration = Duration::from_millis(3);
/// How often the running commands are looked over for output and for leases to renew.
const TICK: Duration = Duration::from_millis(50);

impl Dispatcher<'_, '_> {
    pub(super) fn sleep(&mut self) {
        let (waker, next_look) = (&self.signals.waker, self.slots.next_look());
        if self.needs_turn() || (self.outbox.is_backed_up() && self.ready == ReadyTasks::Likely) {
            return waker.sleep(BETWEEN_TURNS);
        }
        let tick = Instant::now() + TICK;
        let attempts = self.attempts.values();
        let renewals = attempts.filter_map(|open| open.held.next_renewal());
        let own_deadline = renewals.chain([tick]).chain(next_look).min();
        match self.ready {
            ReadyTasks::Likely => waker.sleep(time_until(own_deadline)),
            ReadyTasks::Starved(given_back) => {
                let own_deadline = match self.attempts.len() {
                    0 => self.next_end_check,
                    _ => own_deadline,
                };
                let given_back = given_back.filter(|due| *due > Instant::now());
                let until = own_deadline.into_iter().chain(given_back).min();
                self.watch.sleep(time_until(until), Some(waker.as_fd()));
            }
        }
    }

    pub(super) fn take_in_exits(&mut self) {
        self.signals.waker.reset();
        for (serial, exit) in self.slots.take_exits() {
            let Some(open) = self.attempts.get_mut(&serial) else {
                continue;
            };
            if let Some(duration) = exit.duration {
                let could_wait = open.may_wait && exit.bytes <= ahead::MOST_BYTES;
                self.pace.count_attempt(duration, exit.at, could_wait);
            }
            open.exit = Some(exit);
        }
    }

    /// This only reads, so that idle workers do not all take the lock after each commit.
    pub(super) fn take_in_news(&mut self) -> Result<()> {
        if self.ready != ReadyTasks::Likely && self.watch.has_news()? {
            self.check_end_soon();
            if unless_transient(self.watch.may_claim(&self.config.wanted))? != Some(false) {
                self.ready = ReadyTasks::Likely;
            }
            // A turn tells the worker whether to stop, though not how many jobs it is to have.
            let has_turn_next = self.ready == ReadyTasks::Likely && !self.values.are_lacking;
            if !has_turn_next || self.config.origin != Origin::ByHand {
                self.heed(unless_transient(self.queue.own_entry())?.flatten());
            }
        }
        if !self.attempts.is_empty() && self.checked.elapsed() >= CHECK_INTERVAL {
            self.needs_check |= self.commits.has_news()?;
            if self.needs_check {
                self.needs_check = unless_transient(self.check())?.is_none();
            }
            self.checked = Instant::now();
        }
        Ok(())
    }

    /// Learns what others have done to this worker and its claims.
    fn check(&mut self) -> Result<()> {
        if self.config.origin != Origin::ByHand {
            self.heed(self.queue.own_entry()?);
        }
        let claims = self.attempts.values_mut().map(|open| &mut open.held);
        held_claim::check(self.queue, claims.collect())
    }
}

/// The time is a millisecond longer, since `poll` rounds down and would return before the time.
fn time_until(deadline: Option<Instant>) -> Duration {
    deadline.map_or(Duration::MAX, |deadline| {
        deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(1)
    })
}
