//! Whom a commit concerns. A commit rings bells, and each process that waits listens for its own.
//!
//! A bell is only a hint to look, and a writer may die before it rings. So listeners also poll, slowly.

use std::collections::BTreeSet;
use std::fmt;
use std::os::fd::OwnedFd;

use super::changes::{Changes, TaskChange};
use crate::model::{Event, Name};

/// A commit that touches more lanes rings for all of them.
const MOST_LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bell {
    AnyChange,
    EveryLane,
    /// Lanes share a bell if their names have the same hash.
    Lane(u8),
}

impl Bell {
    /// The hash is written out, because every release must agree on it.
    pub fn of(lane: &Name) -> Self {
        let mix = |hash: u8, byte: u8| hash.wrapping_mul(31).wrapping_add(byte);
        Self::Lane(lane.bytes().fold(0, mix))
    }
}

impl fmt::Display for Bell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AnyChange => f.write_str("any"),
            Self::EveryLane => f.write_str("all"),
            Self::Lane(hash) => write!(f, "lane{hash}"),
        }
    }
}

pub type Bells = BTreeSet<Bell>;

/// What a process finds when it listens for its bells.
pub enum BellState {
    /// No bell has rung. This becomes readable when one does.
    Quiet(OwnedFd),
    /// A bell has rung, or may have before the listening began.
    Rung,
    /// The process has no way to hear a bell.
    Inaudible,
}

/// What a transaction tells others when it commits.
#[derive(Default)]
pub struct Announcement {
    pub bells: Bells,
    /// The transaction claims tasks, so its worker is busy and will commit again soon.
    pub has_claims: bool,
}

impl Announcement {
    /// Heartbeats and renewals ring no bell, or every idle worker would wake for them.
    pub fn add(&mut self, changes: &Changes) {
        let follows_an_ancestor = |TaskChange { before, after }: &TaskChange| {
            (before.iter()).any(|before| before.ancestry != after.ancestry)
        };
        if changes.entries.is_empty()
            && changes.output.is_empty()
            && changes.mutexes.is_empty()
            && !changes
                .tasks
                .values()
                .map(Box::as_ref)
                .any(follows_an_ancestor)
        {
            return;
        }
        self.has_claims |= (changes.entries.iter()).any(|entry| entry.event == Event::Claimed);
        self.bells.insert(Bell::AnyChange);
        let tasks = changes.tasks.values();
        let tasks = tasks.flat_map(|change| change.before.iter().chain([&change.after]));
        (self.bells).extend(tasks.map(|task| Bell::of(task.lane_name())));
        if self.bells.len() > MOST_LANES || self.bells.contains(&Bell::EveryLane) {
            self.add_every_lane();
        }
    }

    pub fn add_every_lane(&mut self) {
        self.bells = Bells::from([Bell::AnyChange, Bell::EveryLane]);
    }
}
