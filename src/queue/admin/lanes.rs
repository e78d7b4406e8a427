//! Pausing and limiting lanes, and setting how long they keep finished tasks.

use crate::error::{Error, Result, quoted};
use crate::model::{Keeper, Lane, LaneChange, Name, lane_named};
use crate::queue::{LaneSummary, Queue};

impl Queue {
    /// A lane needs no tasks to be controlled, so it can be paused before it is filled.
    pub fn control_lane(&self, name: &Name, change: LaneChange) -> Result<LaneSummary> {
        self.write_as_staff("change a lane's controls", |writer| {
            let (store, now) = (writer.flush()?.store(), writer.context.now);
            let names = std::slice::from_ref(name);
            // Where lanes are selected, a comma separates them.
            if name.contains(',') && store.known_lanes(names)?.is_empty() {
                return Err(Error::invalid(format!(
                    "{} looks like a list of lanes, and no lane has that name",
                    quoted(name)
                ))
                .hint("run the command once for each lane"));
            }
            let stored = store.lanes_named(names, now)?.pop();
            let mut lane = stored.unwrap_or_else(|| Lane::unrestricted(name.clone()));
            lane.apply(change, now);
            store.save_lane(&lane, now)?;
            if let LaneChange::Keep(keep) = change {
                store.set_lane_keep(name, keep)?;
                writer.start_purging(&Keeper::Lanes)?;
            }
            let name = lane_named(lane.name);
            let mut summaries = writer.flush()?.lane_summaries()?.into_iter();
            let summary = summaries.find(|summary| summary.name == name);
            Ok(summary.unwrap_or_else(|| LaneSummary::empty(name)))
        })
    }
}
