//! Copying new notices into the outbox.

use std::collections::BTreeMap;

use crate::error::{Code, Result};
use crate::model::rule::MOST_WAITING;
use crate::model::{Letter, NewTask, Notice, NoticeRule, NoticeScope, Task};
use crate::queue::{Reader, RuleSummary};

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
        rules.retain(RuleSummary::takes_notices);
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
                if self.concerns(&rule.scope, notice, task)? {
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

    /// Whether `scope` covers the notice's task, or one that its schedule creates.
    fn concerns(&self, scope: &NoticeScope, notice: &Notice, task: Option<&Task>) -> Result<bool> {
        if let Some(task) = task {
            return Ok(scope.covers(task.lane.as_ref(), &task.tags));
        }
        let is_narrowed = !(scope.lanes.is_empty() && scope.tags.is_empty());
        let Some(name) = notice.schedule.as_ref().filter(|_| is_narrowed) else {
            return Ok(scope.covers(None, &[]));
        };
        let is_covered = |task: &NewTask| scope.covers(task.lane.as_ref(), &task.tags);
        let fills =
            |found: Option<_>| found.map_or(Ok(true), |one| self.creates_any(&one, is_covered));
        match self.store().schedule(name).and_then(fills) {
            // Nobody can tell what a damaged schedule creates, so every rule reports it.
            Err(error) if error.code == Code::Damaged => Ok(true),
            fills => fills,
        }
    }
}
