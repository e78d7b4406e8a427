//! Looking after the queue as a whole: sweep, check, backup, purge, export and restore.

use std::path::Path;

use super::{Queue, Reader, Writer};
use crate::error::{Error, Result};
use crate::model::{Counters, Purge, Record, Stage, TaskId, follow_up, transition};
use crate::time::Span;

/// Few enough that a claim never waits long behind a purge.
const PURGED_AT_A_TIME: usize = 1000;

#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Swept {
    pub expired: usize,
    pub scheduled: usize,
    pub follow_ups: usize,
}

impl Queue {
    pub fn backup(&self, target: &Path, replace: bool) -> Result<()> {
        self.read(|reader| reader.context.require_staff("back up the queue"))?;
        self.store.copy_to(target, replace)
    }

    /// Deletes in short transactions, so an interrupted purge has removed whole tasks and can be run again.
    pub fn purge(&self, purge: Purge, mut progress: impl FnMut(u64)) -> Result<u64> {
        let (mut after, mut purged) = (TaskId(0), 0);
        loop {
            let mut batch = Vec::new();
            self.read(|reader| {
                reader.each_to_purge(purge, after, |id| {
                    batch.push(id);
                    batch.len() < PURGED_AT_A_TIME
                })
            })?;
            let Some(&last) = batch.last() else { break };
            purged += self.write(|writer| writer.purge(purge, &batch))?;
            progress(purged);
            after = last;
        }
        self.store.checkpoint()?;
        Ok(purged)
    }
}

impl Reader<'_> {
    pub fn problems(&self) -> Result<Vec<String>> {
        self.context.require_staff("check the queue")?;
        self.store.problems()
    }

    pub fn count_to_purge(&self, purge: Purge) -> Result<u64> {
        let mut count = 0;
        self.each_to_purge(purge, TaskId(0), |_| {
            count += 1;
            true
        })?;
        Ok(count)
    }

    fn each_to_purge(&self, purge: Purge, after: TaskId, visit: impl FnMut(TaskId) -> bool) -> Result<()> {
        self.context.require_staff("purge tasks")?;
        self.store.each_to_purge(purge, after, visit)
    }

    pub fn export(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.context.require_staff("export the queue")?;
        self.store.each_record(|mut record| {
            if let Record::Task { row, .. } = &mut record {
                transition::forget_claim(row);
            }
            visit(record)
        })
    }
}

impl Writer<'_> {
    pub fn sweep(&self, idle: Span) -> Result<Swept> {
        let mut swept = self.upkeep()?;
        let lanes = self.store.lanes()?;
        let mut quiet = Vec::new();
        self.store.each_quiet_task(self.context.now - idle, |task| {
            quiet.push(task.id);
            Ok(true)
        })?;
        for id in quiet {
            let task = self.load(id)?;
            if let Some(change) = follow_up::send(&task, idle, &lanes, &self.context) {
                self.save(&task, change)?;
                swept.follow_ups += 1;
            }
        }
        self.store.set_swept_at(self.context.now)?;
        Ok(swept)
    }

    /// Each task is judged again under the lock, because it may have been reopened since it was chosen.
    fn purge(&self, purge: Purge, ids: &[TaskId]) -> Result<u64> {
        self.context.require_staff("purge tasks")?;
        let mut purged = 0;
        for id in ids {
            if let Some(task) = self.store.task(*id)?.filter(|task| purge.takes(task)) {
                self.store.delete_task(&task)?;
                purged += 1;
            }
        }
        self.store.shrink()?;
        Ok(purged)
    }

    pub fn require_empty_for_restore(&self) -> Result<()> {
        self.context.require_staff("restore an export")?;
        if self.store.counters()? == Counters::default() && self.store.schedules()?.is_empty() {
            return Ok(());
        }
        Err(Error::conflict("this queue has already been used, and an export can be restored only into an empty one")
            .hint("name a new file with --db"))
    }

    pub fn restore(&self, record: Record) -> Result<()> {
        match record {
            Record::Settings { visibility, counters } => {
                self.store.set_visibility(visibility)?;
                self.store.set_counters(counters)
            }
            Record::Account(member) => self.store.save_member(&member),
            Record::Lane(lane) => self.store.save_lane(&lane),
            Record::Task { row, .. } if row.stage == Stage::Trashed || row.id.0 < 1 => {
                Err(Error::invalid("the task's id or stage is not one that claimq writes"))
            }
            Record::Task { mut row, texts } => {
                transition::forget_claim(&mut row);
                row.wake_at = row.delayed_until(self.context.now);
                self.store.insert_task(&row, &texts).map(drop)
            }
            Record::Edge(edge) => self.store.insert_edge(edge, self.load(edge.prerequisite)?.is_unfinished()),
            Record::Entry(entry) => self.store.append(&entry),
            Record::Notice(notice) => self.store.insert_notice(&notice),
            Record::Schedule(schedule) => self.store.save_schedule(&schedule),
        }
    }
}
