//! Tasks that failed, grouped by their reasons.

use crate::error::Result;
use crate::model::{FailureGroup, FailureGrouping, Filter};
use crate::queue::{Queue, Reader};

/// A group holds its ids, and is acted on in one transaction.
pub const MOST_GROUPED: u32 = 10_000;

impl Queue {
    /// Groups the first tasks that match: as many as the filter's limit, and at most 10,000.
    pub fn failure_groups(&self, filter: &Filter) -> Result<Vec<FailureGroup>> {
        self.read(|reader| reader.failure_groups(filter))
    }
}

impl Reader<'_> {
    pub(in crate::queue) fn failure_groups(&self, filter: &Filter) -> Result<Vec<FailureGroup>> {
        let bounded = Filter {
            limit: Some(filter.limit.unwrap_or(MOST_GROUPED).min(MOST_GROUPED)),
            ..filter.clone()
        };
        let mut grouping = FailureGrouping::default();
        self.list(&bounded, |listed| {
            grouping.add(&listed.task);
            Ok(())
        })?;
        Ok(grouping.into_groups())
    }
}
