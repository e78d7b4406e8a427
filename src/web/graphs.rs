//! The history behind the overview's graphs, which grows for as long as somebody watches.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::model::{Account, Context, Throughput};
use crate::queue::{Overview, OverviewRequest, Queue};
use crate::time::{Span, Timestamp};

/// After a longer gap between two readings, nobody can tell when the attempts in it ended.
const LONGEST_GAP: Span = Span::SECOND.times(90);

/// Staff share the history under `None`, and each member has that of their own tasks.
#[derive(Default)]
pub struct Graphs(Mutex<BTreeMap<Option<Account>, (Throughput, Timestamp)>>);

impl Graphs {
    /// Reads the overview, and draws it with the caller's history. The log is searched only if that is stale.
    pub fn with_overview<T>(
        &self,
        queue: &Queue,
        caller: &Context,
        draw: impl FnOnce(&Overview, &Throughput) -> T,
    ) -> Result<T> {
        let histories = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let owner = |caller: &Context| caller.counts_only_visible().then(|| caller.caller.clone());
        histories().retain(|_, (_, read_at)| caller.now.since(*read_at) < LONGEST_GAP);
        let with_past = !histories().contains_key(&owner(caller));
        let overview = queue.overview(&OverviewRequest {
            with_past,
            ..OverviewRequest::default()
        })?;
        let (mut histories, now) = (histories(), overview.context.now);
        let first = || (Throughput::new(&overview.past, &overview.totals, now), now);
        let (throughput, read_at) = histories
            .entry(owner(&overview.context))
            .or_insert_with(first);
        // Two readings may be under way at once, and the older must not be counted after the newer.
        if now > *read_at {
            throughput.count(&overview.totals, now);
            *read_at = now;
        }
        Ok(draw(&overview, throughput))
    }
}
