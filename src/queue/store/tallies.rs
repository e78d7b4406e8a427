//! The changes to the tables of counts, which are summed in memory and written once in each transaction.

use std::collections::BTreeMap;

use crate::model::{Name, Outcome, Status, Task, lane_named};

/// A number for each lane and `K`.
pub type ByLane<K> = BTreeMap<(Option<Name>, K), i64>;

#[derive(Default)]
pub struct Tallies {
    pub counts: ByLane<Status>,
    pub completions: ByLane<i64>,
    pub outcomes: ByLane<Outcome>,
}

impl Tallies {
    pub fn add(&mut self, task: &Task, change: i64) {
        if task.trashed {
            return;
        }
        *self
            .counts
            .entry((task.lane.clone(), task.status))
            .or_default() += change;
        if let Some(finished) = task.finished_at.filter(|_| task.status.is_done()) {
            *self
                .completions
                .entry((task.lane.clone(), finished.hour()))
                .or_default() += change;
        }
    }

    pub fn count_change(&mut self, before: Option<&Task>, after: &Task) {
        self.add(after, 1);
        let Some(before) = before else { return };
        self.add(before, -1);
        let ending = |task: &Task| {
            task.last_attempt
                .as_ref()
                .and_then(|attempt| Some((attempt.number, attempt.outcome?)))
        };
        if let Some((_, outcome)) = ending(after).filter(|_| ending(after) != ending(before)) {
            *self
                .outcomes
                .entry((before.lane.clone(), outcome))
                .or_default() += 1;
        }
    }

    /// By how much the number of a lane's held tasks differs from the stored one.
    pub fn change_in_held(&self, lane: &Name) -> i64 {
        let change = |status| self.counts.get(&(lane_named(lane.clone()), status));
        [Status::Claimed, Status::InProgress]
            .into_iter()
            .filter_map(change)
            .sum()
    }

    /// The names of the derived tables in which `other` differs.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        [
            ("counts", self.counts != other.counts),
            ("completions", self.completions != other.completions),
        ]
        .into_iter()
        .filter_map(|(table, differs)| differs.then_some(table))
    }
}
