//! When to read the queue: each second if it has changed, and less often if that would be costly.

use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::queue::Overview;
use crate::time::{Span, Timestamp};

/// A reading is followed by a rest of this many times its cost, which keeps it to 1% of a core.
const REST_FACTOR: u32 = 100;
const LONGEST_REST: Span = Span::SECOND.times(30);
/// A worker that is killed writes nothing, so only another reading can tell.
const WORKERS_TRUSTED_FOR: Span = Span::SECOND.times(5);

pub struct RefreshTimer {
    looked_at: Timestamp,
    /// How many whole seconds pass before the queue is asked again.
    rest: i64,
    /// How much processor time had been used when the queue was last asked whether it had changed.
    used: Option<Duration>,
}

impl RefreshTimer {
    pub fn new(now: Timestamp) -> Self {
        Self {
            looked_at: now,
            rest: 1,
            used: None,
        }
    }

    /// Whether it is time to ask if the queue has changed.
    pub fn is_due(&mut self, now: Timestamp) -> bool {
        let second = |time: Timestamp| time.millis().div_euclid(1000);
        let is_due = !(0..self.rest).contains(&(second(now) - second(self.looked_at)));
        if is_due {
            (self.looked_at, self.rest) = (now, 1);
        }
        self.used = is_due.then(processor_time);
        is_due
    }

    /// Whether `overview` may be out of date although nobody has written.
    pub fn may_be_stale(&self, overview: &Overview, now: Timestamp) -> bool {
        (!overview.workers.is_empty() || !overview.running.is_empty())
            && now.since(overview.context.now) >= WORKERS_TRUSTED_FOR
    }

    /// A reading that a key asked for earns no rest.
    pub fn count_reading(&mut self, now: Timestamp) {
        let used = self.used.take();
        let cost = used.map(|used| processor_time().saturating_sub(used));
        (self.looked_at, self.rest) = (now, rest_after(cost.unwrap_or_default()));
    }
}

fn rest_after(cost: Duration) -> i64 {
    let rest = (cost * REST_FACTOR).min(LONGEST_REST.duration());
    (rest.as_secs_f64().ceil() as i64).max(1)
}

fn processor_time() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_SELF);
    let time = usage.map_or(0, |usage| {
        (usage.user_time() + usage.system_time()).num_microseconds()
    });
    Duration::from_micros(time.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_reading_earns_a_longer_rest() {
        let rests = [0, 9, 25, 60_000].map(|millis| rest_after(Duration::from_millis(millis)));
        assert_eq!(rests, [1, 1, 3, 30]);
    }

    #[test]
    fn it_is_due_once_in_each_second_and_when_the_clock_goes_back() {
        let mut refresh = RefreshTimer::new(Timestamp::from_millis(5_400));
        let due = [5_900, 6_000, 6_999, 7_001, 2_000]
            .map(|millis| refresh.is_due(Timestamp::from_millis(millis)));
        assert_eq!(due, [false, true, false, true, true]);
    }
}
