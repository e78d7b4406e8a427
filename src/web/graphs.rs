//! The history behind the overview's graphs, which grows for as long as somebody watches.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::model::{Account, Context, Throughput};
use crate::queue::{Overview, OverviewRequest, Queue};
use crate::time::{Span, Timestamp};

/// After a longer gap between two readings, nobody can tell when the attempts in it ended.
const LONGEST_GAP: Span = Span::SECOND.times(90);

pub struct Graph {
    pub throughput: Throughput,
    /// Nothing is known of the time before this.
    pub known_from: Option<Timestamp>,
    read_at: Timestamp,
}

/// Staff share the graph under `None`, and each member has that of their own tasks.
#[derive(Default)]
pub struct Graphs(Mutex<BTreeMap<Option<Account>, Graph>>);

impl Graphs {
    /// Reads the overview, and draws it with the caller's graph. The log is searched only for a new graph.
    pub fn with_overview<T>(
        &self,
        queue: &Queue,
        caller: &Context,
        draw: impl FnOnce(&Overview, &Graph) -> T,
    ) -> Result<T> {
        let graphs = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let owner = |caller: &Context| caller.counts_only_visible().then(|| caller.caller.clone());
        graphs().retain(|_, graph| caller.now.since(graph.read_at) < LONGEST_GAP);
        let with_past = !graphs().contains_key(&owner(caller));
        let overview = queue.overview(&OverviewRequest {
            with_past,
            ..OverviewRequest::default()
        })?;
        let (mut graphs, now) = (graphs(), overview.context.now);
        let graph = graphs
            .entry(owner(&overview.context))
            .or_insert_with(|| Graph {
                throughput: Throughput::new(&overview.past, &overview.totals, now),
                known_from: if with_past {
                    overview.past_from
                } else {
                    Some(now)
                },
                read_at: now,
            });
        // Two readings may be under way at once, and the older must not be counted after the newer.
        if now > graph.read_at {
            graph.throughput.count(&overview.totals, now);
            graph.read_at = now;
        }
        Ok(draw(&overview, graph))
    }
}
