//! Pausing and limiting lanes.

use super::{LaneSummary, Writer};
use crate::error::Result;
use crate::model::{Lane, Name};

impl Writer<'_> {
    /// A lane needs no tasks to be controlled, so it can be paused before it is filled.
    pub fn control_lane(&self, name: &Name, change: impl FnOnce(&mut Lane)) -> Result<LaneSummary> {
        self.context.require_staff("pause, resume or limit a lane")?;
        let mut lane = self.store.lanes()?.0.remove(name).unwrap_or_else(|| Lane::unrestricted(name.clone()));
        change(&mut lane);
        self.store.save_lane(&lane)?;
        let summary = self.lane_summaries()?.into_iter().find(|summary| summary.name.as_ref() == Some(name));
        Ok(summary.unwrap_or_else(|| LaneSummary { name: Some(lane.name), ..LaneSummary::default() }))
    }
}
