//! How fast each lane's attempts end, now and over the last hours.
//!
//! The queue keeps only totals. Whoever watches it reads them again and again, and what they grew by
//! becomes the bars of a graph.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use crate::model::{Name, Outcome};
use crate::time::{Span, Timestamp};

/// Each scale keeps more bars than a wide terminal has columns.
const BARS_KEPT: i64 = 400;
/// A rate is taken over the shortest of these that has enough completions.
const WINDOWS: [(GraphScale, i64); 3] = [
    (GraphScale::Seconds, 30),
    (GraphScale::Minutes, 20),
    (GraphScale::Hours, 12),
];
const ENOUGH: i64 = 10;
/// Jobs that start together also end together, so a few endings in a moment are not a rate.
const SHORTEST_WINDOW: Span = Span::SECOND.times(10);
const TOO_MANY_FOR_A_BURST: i64 = 500;

/// How many attempts have completed and failed. One whose lease expired has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AttemptCounts {
    pub done: i64,
    pub failed: i64,
}

impl AttemptCounts {
    pub fn of(outcome: Outcome, count: i64) -> Self {
        let (done, failed) = match outcome {
            Outcome::Completed => (count, 0),
            Outcome::Failed | Outcome::LeaseExpired => (0, count),
            _ => (0, 0),
        };
        Self { done, failed }
    }
}

impl AddAssign for AttemptCounts {
    fn add_assign(&mut self, other: Self) {
        self.done += other.done;
        self.failed += other.failed;
    }
}

/// How much time one bar of a graph stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GraphScale {
    Seconds,
    Minutes,
    Hours,
}

impl GraphScale {
    const ALL: [Self; 3] = [Self::Seconds, Self::Minutes, Self::Hours];

    pub const fn bar(self) -> Span {
        match self {
            Self::Seconds => Span::SECOND.times(2),
            Self::Minutes => Span::SECOND.times(30),
            Self::Hours => Span::MINUTE.times(10),
        }
    }

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    /// A bar includes its end and not its start.
    fn bar_at(self, time: Timestamp) -> i64 {
        (time.millis() - 1).div_euclid(self.bar().millis())
    }

    fn start_of(self, bar: i64) -> Timestamp {
        Timestamp::from_millis(bar * self.bar().millis())
    }
}

/// When and how one attempt ended.
#[derive(Clone, Debug)]
pub struct EndedAttempt {
    pub lane: Option<Name>,
    pub at: Timestamp,
    pub outcome: Outcome,
}

pub type AttemptTotals = BTreeMap<Option<Name>, AttemptCounts>;

pub struct Throughput {
    lanes: BTreeMap<Option<Name>, Series>,
    totals: AttemptTotals,
    counted_at: Timestamp,
}

/// One lane's bars at each scale. Empty bars are left out.
struct Series {
    bars: [BTreeMap<i64, AttemptCounts>; 3],
    first: Timestamp,
}

impl Throughput {
    /// No graph reaches further back than this.
    pub const MEMORY: Span = GraphScale::Hours.bar().times(BARS_KEPT as u32);

    /// The `totals` must already include the attempts in `past`.
    pub fn new(past: &[EndedAttempt], totals: &AttemptTotals, now: Timestamp) -> Self {
        let mut throughput = Self {
            lanes: BTreeMap::new(),
            totals: totals.clone(),
            counted_at: now,
        };
        for ending in past {
            let moment = ending.at - Span::from_millis(1);
            let one = AttemptCounts::of(ending.outcome, 1);
            throughput.add(&ending.lane, one, moment, ending.at);
        }
        throughput
    }

    /// What the totals grew by is spread over the time since they were last known.
    pub fn count(&mut self, totals: &AttemptTotals, now: Timestamp) {
        let from = self.counted_at.min(now - Span::from_millis(1));
        for (lane, total) in totals {
            let before = self.totals.get(lane).copied().unwrap_or_default();
            let grown = AttemptCounts {
                done: (total.done - before.done).max(0),
                failed: (total.failed - before.failed).max(0),
            };
            self.add(lane, grown, from, now);
        }
        self.totals.clone_from(totals);
        self.counted_at = now;
    }

    /// Notes that the totals have not changed until `now`.
    pub fn count_nothing(&mut self, now: Timestamp) {
        self.counted_at = now;
    }

    fn add(&mut self, lane: &Option<Name>, ended: AttemptCounts, from: Timestamp, to: Timestamp) {
        if ended == AttemptCounts::default() {
            return;
        }
        let series = self.lanes.entry(lane.clone()).or_insert(Series {
            bars: Default::default(),
            first: from,
        });
        series.first = series.first.min(from);
        let length = to.since(from).millis().max(1) as f64;
        let share_by = |count: i64, time: Timestamp| {
            (count as f64 * time.min(to).since(from).millis() as f64 / length).round() as i64
        };
        for (scale, bars) in GraphScale::ALL.into_iter().zip(&mut series.bars) {
            let last = scale.bar_at(to);
            for bar in scale.bar_at(from).max(last - BARS_KEPT)..=last {
                let (start, end) = (scale.start_of(bar), scale.start_of(bar + 1));
                let part = AttemptCounts {
                    done: share_by(ended.done, end) - share_by(ended.done, start),
                    failed: share_by(ended.failed, end) - share_by(ended.failed, start),
                };
                if part != AttemptCounts::default() {
                    *bars.entry(bar).or_default() += part;
                }
            }
            while bars.len() > BARS_KEPT as usize {
                bars.pop_first();
            }
        }
    }

    /// The last `count` bars of these lanes together, oldest first. At the finest scale, the one that
    /// is still filling is left out, because it would flicker.
    pub fn bars<'a>(
        &self,
        lanes: impl IntoIterator<Item = &'a Option<Name>>,
        scale: GraphScale,
        count: usize,
    ) -> Vec<AttemptCounts> {
        let end = match scale {
            GraphScale::Seconds => scale.bar_at(self.counted_at + Span::from_millis(1)),
            GraphScale::Minutes | GraphScale::Hours => scale.bar_at(self.counted_at) + 1,
        };
        let first = end - count as i64;
        let mut sums = vec![AttemptCounts::default(); count];
        for series in lanes.into_iter().filter_map(|lane| self.lanes.get(lane)) {
            for (bar, ended) in series.bars[scale as usize].range(first..end) {
                sums[(bar - first) as usize] += *ended;
            }
        }
        sums
    }

    /// The lane's completions a second. A lane that holds nothing, and ended nothing in the last minute,
    /// has no rate.
    pub fn rate(&self, lane: &Option<Name>, is_busy: bool) -> Option<f64> {
        let series = self.lanes.get(lane)?;
        let mut rate = None;
        for (scale, length) in WINDOWS {
            let (done, rate_there) = series.done_in_window(scale, length, self.counted_at);
            if done == 0 && !is_busy {
                break;
            }
            if done > 1 {
                rate = Some(rate_there);
            }
            if done >= ENOUGH {
                break;
            }
        }
        rate
    }
}

impl Series {
    /// How many attempts completed in the window, and how many a second. If work began within the
    /// window, the first completion only marks the start.
    fn done_in_window(&self, scale: GraphScale, length: i64, now: Timestamp) -> (i64, f64) {
        let bars = &self.bars[scale as usize];
        let first = scale.bar_at(now) + 1 - length;
        let done: i64 = bars.range(first..).map(|(_, ended)| ended.done).sum();
        let earliest = bars.range(first - length..).next();
        let start = scale.start_of(earliest.map_or(first, |(bar, _)| first.max(*bar)));
        let shortest = if done < TOO_MANY_FOR_A_BURST {
            SHORTEST_WINDOW
        } else {
            Span::SECOND
        };
        let start = start.max(self.first);
        let timed = done - i64::from(start > scale.start_of(first));
        let seconds = now.since(start).max(shortest).duration().as_secs_f64();
        (done, timed as f64 / seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(number: i64) -> Timestamp {
        Timestamp::from_millis((1_800_000_000 + number) * 1000)
    }

    fn totals(done: i64, failed: i64) -> AttemptTotals {
        AttemptTotals::from([(None, AttemptCounts { done, failed })])
    }

    fn completed_at(seconds: impl Iterator<Item = i64>) -> Throughput {
        let past = Vec::from_iter(seconds.map(|number| EndedAttempt {
            lane: None,
            at: second(number),
            outcome: Outcome::Completed,
        }));
        Throughput::new(&past, &AttemptTotals::new(), second(0))
    }

    #[test]
    fn growth_is_spread_over_the_time_that_was_not_watched_and_none_is_lost() {
        let mut throughput = Throughput::new(&[], &totals(100, 7), second(0));
        throughput.count(&totals(110, 8), second(6));
        throughput.count_nothing(second(9));
        throughput.count(&totals(115, 8), second(10));
        let bars = throughput.bars([&None], GraphScale::Seconds, 6);
        let bars = Vec::from_iter(bars.iter().map(|bar| (bar.done, bar.failed)));
        assert_eq!(bars, [(0, 0), (3, 0), (4, 1), (3, 0), (0, 0), (5, 0)]);
        let whole = throughput.bars([&None], GraphScale::Hours, 1);
        assert_eq!((whole[0].done, whole[0].failed), (15, 1));
    }

    #[test]
    fn a_clock_that_goes_back_loses_nothing() {
        let mut throughput = Throughput::new(&[], &totals(0, 0), second(100));
        throughput.count(&totals(3, 0), second(50));
        let bars = throughput.bars([&None], GraphScale::Seconds, 1);
        assert_eq!(bars[0].done, 3);
    }

    #[test]
    fn the_rate_suits_a_steady_lane_a_new_one_and_a_slow_one() {
        for (seconds, step, expected) in [(600, 1, 1.0), (20, 1, 1.0), (7000, 300, 1.0 / 300.0)] {
            let throughput = completed_at((-seconds..0).step_by(step));
            let rate = throughput.rate(&None, true).unwrap();
            assert!((rate / expected - 1.0).abs() < 0.1, "{seconds}: {rate}");
        }
    }

    #[test]
    fn a_lane_that_has_stopped_has_no_rate_and_nor_has_one_completion() {
        assert_eq!(completed_at(-300..-100).rate(&None, false), None);
        assert_eq!(completed_at(-2..-1).rate(&None, true), None);
    }

    #[test]
    fn a_week_of_watching_keeps_a_bounded_number_of_bars() {
        let mut throughput = Throughput::new(&[], &totals(0, 0), second(0));
        for hour in 1..=7 * 24 {
            throughput.count(&totals(hour * 10_000, 0), second(hour * 3600));
        }
        let kept = throughput.lanes[&None].bars.each_ref().map(BTreeMap::len);
        assert_eq!(kept, [BARS_KEPT as usize; 3]);
    }
}
