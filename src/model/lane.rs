//! The controls on a lane.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Name, Wait};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub name: Name,
    pub paused: bool,
    /// The most claims at once, over all workers.
    pub limit: Option<u32>,
    /// The claims held now. They are counted only where there is a limit.
    #[serde(skip)]
    pub held: u32,
}

impl Lane {
    pub fn unrestricted(name: Name) -> Self {
        Self { name, paused: false, limit: None, held: 0 }
    }

    pub fn waits(&self) -> impl Iterator<Item = Wait> {
        let full = self.limit.is_some_and(|limit| self.held >= limit);
        self.paused.then_some(Wait::LanePaused).into_iter().chain(full.then_some(Wait::LaneLimit))
    }

    pub fn is_shut(&self) -> bool {
        self.waits().next().is_some()
    }
}

/// The lanes that are paused or limited. Any other lane is open.
#[derive(Clone, Debug, Default)]
pub struct Lanes(pub BTreeMap<Name, Lane>);

impl Lanes {
    pub fn waits(&self, lane: Option<&Name>) -> impl Iterator<Item = Wait> {
        lane.and_then(|name| self.0.get(name)).into_iter().flat_map(Lane::waits)
    }

    pub fn is_shut(&self, lane: Option<&Name>) -> bool {
        lane.and_then(|name| self.0.get(name)).is_some_and(Lane::is_shut)
    }
}
