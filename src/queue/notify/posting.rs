//! Copying new notices into the outbox.

use std::collections::BTreeMap;

use crate::error::{Code, Result};
use crate::model::rule::MOST_WAITING;
use crate::model::{Letter, Name, Notice, NoticeRule, Task, is_among_lanes};
use crate::queue::Reader;

impl Reader<'_> {
    /// Call this once the `notices` and their tasks are saved. A notice that has an id is being restored,
    /// and so is no news.
    pub fn post(&self, notices: &[Notice]) -> Result<()> {
        let notices = Vec::from_iter(notices.iter().filter(|notice| notice.id == 0));
        if !self.has_rules || notices.is_empty() {
            return Ok(());
        }
        let takes_any = |rule: &NoticeRule| notices.iter().any(|notice| rule.scope.takes(notice));
        let mut rules = self.rules(takes_any)?;
        rules.retain(|summary| summary.off.is_none());
        if rules.is_empty() {
            return Ok(());
        }
        let ids = Vec::from_iter(notices.iter().filter_map(|notice| notice.task));
        let tasks = self.store().tasks(&ids)?.into_iter();
        let tasks = BTreeMap::from_iter(tasks.map(|task| (task.id, task)));
        for summary in rules {
            let (rule, mut letters) = (summary.rule, Vec::new());
            for notice in notices.iter().filter(|notice| rule.scope.takes(notice)) {
                let task = notice.task.and_then(|id| tasks.get(&id));
                if self.concerns(&rule.scope.lanes, notice, task)? {
                    letters.push(Letter {
                        notice: Notice {
                            id: fastrand::i64(1..1 << 52),
                            ..Notice::clone(notice)
                        },
                        rule: rule.id,
                        attempt: task.map_or(0, |task| task.claims),
                    });
                }
            }
            let room = MOST_WAITING.saturating_sub(summary.waiting) as usize;
            let (kept, left_out) = letters.split_at(room.min(letters.len()));
            self.store().add_letters(kept)?;
            if !left_out.is_empty() {
                (self.store()).add_to_left_out(rule.id, left_out.len() as i64)?;
            }
            let to_deliver = &mut *self.to_deliver.borrow_mut();
            let is_listed = to_deliver.iter().any(|other| other.id == rule.id);
            if summary.is_runnable && !letters.is_empty() && !is_listed {
                to_deliver.push(rule);
            }
        }
        Ok(())
    }

    /// Whether the notice's task is in one of `lanes`, or its schedule fills one.
    fn concerns(&self, lanes: &[Name], notice: &Notice, task: Option<&Task>) -> Result<bool> {
        let Some(name) = (notice.schedule.as_ref()).filter(|_| task.is_none() && !lanes.is_empty())
        else {
            return Ok(is_among_lanes(
                lanes,
                task.and_then(|task| task.lane.as_ref()),
            ));
        };
        let fills = |schedule: Option<_>| schedule.map_or(Ok(true), |one| self.fills(&one, lanes));
        match self.store().schedule(name).and_then(fills) {
            // Nobody can tell which lanes a damaged schedule fills, so it is reported for all.
            Err(error) if error.code == Code::Damaged => Ok(true),
            fills => fills,
        }
    }
}
