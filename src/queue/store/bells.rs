//! Whom a commit concerns. It rings their bells, and those who wait listen for their own.
//!
//! A bell is only a hint to look, and a writer may die before it rings. So listeners also poll, slowly.

use std::collections::BTreeSet;
use std::fmt;
use std::os::fd::OwnedFd;

use super::{Changes, Database, Store, TaskChange};
use crate::model::Name;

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
    fn of(lane: &Name) -> Self {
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

/// How a process that waits learns of a commit.
pub enum Hearing {
    /// This becomes readable when a bell rings.
    Through(OwnedFd),
    /// One has rung, or may have before the listening began.
    Rung,
    Deaf,
}

impl Store {
    /// Heartbeats and renewals are no news, or every idle worker would wake for them.
    pub(super) fn ring_for(&self, changes: &Changes) {
        let follows_an_ancestor = |TaskChange { before, after }: &TaskChange| {
            (before.iter()).any(|before| before.ancestry != after.ancestry)
        };
        if changes.entries.is_empty()
            && changes.output.is_empty()
            && changes.mutexes.is_empty()
            && !changes.tasks.values().any(follows_an_ancestor)
        {
            return;
        }
        let bells = &mut *self.to_ring.borrow_mut();
        bells.insert(Bell::AnyChange);
        let tasks = changes.tasks.values();
        let tasks = tasks.flat_map(|change| change.before.iter().chain([&change.after]));
        bells.extend(tasks.map(|task| Bell::of(task.lane_name())));
        if bells.len() > MOST_LANES || bells.contains(&Bell::EveryLane) {
            *bells = Bells::from([Bell::AnyChange, Bell::EveryLane]);
        }
    }

    /// For a change whose effect may reach any lane, as through a mutex or a prerequisite.
    pub(super) fn ring_for_all(&self) {
        self.to_ring
            .replace(Bells::from([Bell::AnyChange, Bell::EveryLane]));
    }

    /// From now on only commits that may concern `lanes` are heard, or any if there are none.
    pub fn listen_for(&self, lanes: &[Name]) {
        if !lanes.is_empty() {
            self.listened_for.replace(
                lanes
                    .iter()
                    .map(Bell::of)
                    .chain([Bell::EveryLane])
                    .collect(),
            );
        }
    }

    /// A ring is heard once.
    pub fn hearing(&self) -> Hearing {
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.hearing(&self.listened_for.borrow()),
            Database::Postgres(postgres) => postgres.hearing(),
        }
    }
}
