//! A lane's controls in the model.

use crate::model::{LaneChange, Rate};
use crate::time::Timestamp;

#[derive(Clone, Default)]
pub struct Lane {
    pub limit: Option<u32>,
    /// With its end, if it has one.
    pause: Option<Option<Timestamp>>,
    rate: Option<Rate>,
    claims: Vec<Timestamp>,
}

impl Lane {
    pub fn change(&mut self, change: LaneChange, now: Timestamp) {
        match change {
            LaneChange::Pause { length } => self.pause = Some(length.map(|length| now + length)),
            LaneChange::Resume => self.pause = None,
            LaneChange::Limit(limit) => self.limit = limit,
            LaneChange::Rate(rate) => self.rate = rate,
            LaneChange::Keep(_) => {}
        }
        if self.rate.is_none() {
            self.claims.clear();
            // A lane with no control left is forgotten, so a clock that goes back finds no pause.
            if self.limit.is_none() && !self.is_paused(now) {
                self.pause = None;
            }
        }
    }

    pub fn is_paused(&self, now: Timestamp) -> bool {
        self.pause
            .is_some_and(|end| end.is_none_or(|end| now < end))
    }

    pub fn is_at_its_rate(&self, now: Timestamp) -> bool {
        self.rate.is_some_and(|rate| {
            self.claims
                .iter()
                .filter(|at| **at + rate.per >= now)
                .count()
                >= rate.claims as usize
        })
    }

    pub fn count_claim(&mut self, now: Timestamp) {
        if let Some(rate) = self.rate {
            self.claims
                .push(self.claims.last().map_or(now, |last| now.max(*last)));
            self.claims.retain(|at| *at + rate.per >= now);
        }
    }
}
