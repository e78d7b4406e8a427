//! The report on a period. It covers the tasks that the caller's lists have.

use std::collections::HashMap;

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::model::{Filter, Report, ReportBuilder, Sort, Task};
use crate::queue::{Queue, TaskQuery};
use crate::time::Timestamp;

impl Queue {
    /// The filter's limit is that of each list in the report.
    pub fn report(&self, filter: &Filter, since: Option<Timestamp>) -> Result<Report> {
        self.read(|reader| {
            let (store, now) = (reader.store(), reader.context.now);
            let since = since.unwrap_or(now - ReportBuilder::USUAL_PERIOD);
            if since > now {
                let fault = format!("the report would start in the future, at {since}");
                return Err(
                    Error::invalid(fault).hint("give a time that has passed, like monday or 2w")
                );
            }
            let most = filter.limit.map_or(usize::MAX, |limit| limit as usize);
            let mut builder = ReportBuilder::new(since, now, most);
            let filter = Filter {
                all: true,
                reported_since: Some(since),
                sort: Some(Sort::Id),
                limit: None,
                ..filter.clone()
            };
            reader.each_set(TaskQuery::Matching(&filter), |tasks| {
                let ids_of = |test: fn(&&Task) -> bool| {
                    Vec::from_iter(tasks.iter().filter(test).map(|task| task.id))
                };
                let attempts = store.earlier_attempts_of(&ids_of(|task| task.claims > 1))?;
                let attempts = attempts.into_iter().into_group_map();
                let moves =
                    HashMap::<_, _>::from_iter(store.last_moves(&ids_of(|task| task.is_open()))?);
                for task in &tasks {
                    let earlier = attempts.get(&task.id).map_or(&[][..], Vec::as_slice);
                    builder.add(
                        task,
                        earlier,
                        *moves.get(&task.id).unwrap_or(&task.created_at),
                    );
                }
                Ok(())
            })?;
            Ok(builder.finish())
        })
    }
}
