//! Flow control: what a lane or a mutex lets through.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;
use crate::model::{Name, WaitReason};
use crate::time::{Span, Timestamp};

/// The name by which the tasks that have no lane are shown, selected and controlled.
pub static NO_LANE: LazyLock<Name> = LazyLock::new(|| Name::trusted("(none)"));

/// The name that selects and controls a task in `lane`.
pub fn lane_name(lane: Option<&Name>) -> &Name {
    lane.unwrap_or(&NO_LANE)
}

/// The lane that a task has if it is put in `name`.
pub fn lane_named(name: Name) -> Option<Name> {
    (name != *NO_LANE).then_some(name)
}

/// Whether `selected` has a task's `lane`. An empty selection has every lane.
pub fn is_among_lanes(selected: &[Name], lane: Option<&Name>) -> bool {
    selected.is_empty() || selected.contains(lane_name(lane))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub name: Name,
    /// This flag stays set after `paused_until` has passed, so ask `is_paused`.
    pub paused: bool,
    /// The most claims at once, over all workers.
    pub limit: Option<u32>,
    pub paused_until: Option<Timestamp>,
    pub rate: Option<Rate>,
    /// How long finished tasks stay. No claim needs this, so only a report or an export loads it.
    pub keep: Option<Span>,
    #[serde(skip)]
    pub usage: LaneUsage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LaneUsage {
    /// The claims held now.
    pub held: u32,
    /// The claims made in the rate's latest window.
    pub recent: u32,
    /// When the first of the recent claims was made.
    pub oldest_recent: Option<Timestamp>,
}

/// No window of the length `per` has more than `claims` claims.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub claims: u32,
    pub per: Span,
}

/// What staff can do to a lane.
#[derive(Clone, Copy, Debug)]
pub enum LaneChange {
    /// With a `length`, the pause ends by itself.
    Pause {
        length: Option<Span>,
    },
    Resume,
    Limit(Option<u32>),
    Rate(Option<Rate>),
    Keep(Option<Span>),
}

impl Lane {
    pub fn unrestricted(name: Name) -> Self {
        Self {
            name,
            paused: false,
            limit: None,
            paused_until: None,
            rate: None,
            keep: None,
            usage: LaneUsage::default(),
        }
    }

    pub fn is_restricted(&self, now: Timestamp) -> bool {
        self.is_paused(now) || self.limit.is_some() || self.rate.is_some()
    }

    pub fn is_paused(&self, now: Timestamp) -> bool {
        self.paused && self.paused_until.is_none_or(|end| now < end)
    }

    pub fn apply(&mut self, change: LaneChange, now: Timestamp) {
        match change {
            LaneChange::Pause { length } => {
                self.paused = true;
                self.paused_until = length.map(|length| now + length);
            }
            LaneChange::Resume => (self.paused, self.paused_until) = (false, None),
            LaneChange::Limit(limit) => self.limit = limit,
            LaneChange::Rate(rate) => self.rate = rate,
            LaneChange::Keep(keep) => self.keep = keep,
        }
    }

    /// How many more claims each control allows now.
    fn allowances(&self, now: Timestamp) -> [(WaitReason, Option<u32>); 3] {
        let LaneUsage { held, recent, .. } = self.usage;
        let under_limit = self.limit.map(|limit| limit.saturating_sub(held));
        let under_rate = self.rate.map(|rate| rate.claims.saturating_sub(recent));
        [
            (WaitReason::LanePaused, self.is_paused(now).then_some(0)),
            (WaitReason::LaneLimit, under_limit),
            (WaitReason::LaneRate, under_rate),
        ]
    }

    pub fn waits(&self, now: Timestamp) -> impl Iterator<Item = WaitReason> + use<> {
        let allowances = self.allowances(now).into_iter();
        allowances.filter_map(|(reason, left)| (left == Some(0)).then_some(reason))
    }

    /// How many more claims the lane allows now.
    pub fn room(&self, now: Timestamp) -> u32 {
        let allowed = self.allowances(now).map(|(_, left)| left);
        allowed.into_iter().flatten().min().unwrap_or(u32::MAX)
    }

    /// The next time at which a pause ends or the rate allows another claim.
    pub fn reopens_at(&self, now: Timestamp) -> Option<Timestamp> {
        if self.is_paused(now) {
            return self.paused_until;
        }
        let rate = self.rate.filter(|rate| self.usage.recent >= rate.claims)?;
        // A window includes both of its ends.
        Some(self.usage.oldest_recent? + rate.per + Span::from_millis(1))
    }

    pub fn count_claim(&mut self, now: Timestamp) {
        self.usage.held = self.usage.held.saturating_add(1);
        self.usage.recent = self.usage.recent.saturating_add(1);
        self.usage.oldest_recent.get_or_insert(now);
    }
}

/// What may hold one task back from outside it.
#[derive(Clone, Debug, Default)]
pub struct Controls {
    /// The task's lane, or `None` if that has no controls.
    pub lane: Option<Lane>,
    pub mutex_is_held: bool,
}

impl FromStr for Rate {
    type Err = Error;

    /// Reads a rate such as `10/5s`, or `10/s` for a window of one unit.
    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (claims, per) = text.split_once('/')?;
            let claims = claims.trim().parse().ok().filter(|claims| *claims > 0)?;
            let mut per = per.trim().to_owned();
            if per.starts_with(char::is_alphabetic) {
                per.insert(0, '1');
            }
            let per = Span::parse_positive(&per).ok()?;
            Some(Self { claims, per })
        };
        read().ok_or_else(|| {
            Error::invalid(format!("{} is not a rate", quoted(text)))
                .hint("write a number of claims and a duration, like 10/5s or 100/h")
        })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.claims, self.per)
    }
}

serde_as_text!(Rate);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_a_count_and_a_window() {
        for (text, read) in [
            ("10/5s", "10/5s"),
            ("100 / hour", "100/1h"),
            ("3/m", "3/1m"),
        ] {
            assert_eq!(text.parse::<Rate>().unwrap().to_string(), read);
        }
        for text in ["", "10", "0/5s", "10/0s", "-1/s", "10/5", "/s"] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_tightest_control_gives_the_room() {
        let now = Timestamp::from_millis(0);
        let mut lane = Lane::unrestricted(Name::trusted("crawl"));
        lane.apply(LaneChange::Limit(Some(3)), now);
        lane.apply(LaneChange::Rate("2/5s".parse().ok()), now);
        assert_eq!((lane.room(now), lane.reopens_at(now)), (2, None));
        lane.count_claim(now);
        lane.count_claim(now);
        assert_eq!(lane.waits(now).collect::<Vec<_>>(), [WaitReason::LaneRate]);
        assert_eq!(lane.reopens_at(now), Some(Timestamp::from_millis(5001)));
    }
}
