//! Reading the log.

use std::collections::{BTreeSet, HashMap};

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::{Entry, EntryId, LogFilter, TaskId, Title};
use crate::queue::{Queue, Reader};

const PAGE_BYTES: usize = 1 << 20;
/// What an entry counts for in a page, besides its texts.
const ENTRY_BYTES: usize = 1 << 10;

pub struct LogPage {
    /// An empty page is the end of the log for now.
    pub entries: Vec<Entry>,
    /// The titles of the entries' tasks, as far as those still exist and the caller may see them.
    pub titles: HashMap<TaskId, Title>,
    /// The next page starts after this entry.
    pub resume_after: EntryId,
}

impl Queue {
    /// Reads the next entries that match, few enough to hold in memory.
    pub fn log(&self, filter: &LogFilter) -> Result<LogPage> {
        let end = self.store.settled_end_of_log()?;
        self.read(|reader| {
            let (store, context) = (reader.store(), &reader.context);
            if let Some(id) = filter.task {
                reader.task(id)?;
            }
            let mut filter = filter.clone();
            for actor in &mut filter.actors {
                *actor = reader.account(actor)?;
            }
            let (mut entries, mut bytes) = (Vec::new(), 0);
            store.each_matching_entry(&filter, context, |entry| {
                if end.is_some_and(|end| entry.id > end) {
                    return Ok(false);
                }
                bytes += ENTRY_BYTES + entry.bytes();
                entries.push(entry);
                Ok(bytes < PAGE_BYTES)
            })?;
            let last = match entries.last().map(|entry| entry.id).or(end) {
                Some(last) => last,
                None => store.last_entry_id()?,
            };
            let ids = BTreeSet::from_iter(entries.iter().map(|entry| entry.task));
            let tasks = store.tasks(&Vec::from_iter(ids))?.into_iter();
            let seen = tasks.filter(|task| can_see(task, context));
            Ok(LogPage {
                entries,
                titles: seen.map(|task| (task.id, task.title)).collect(),
                resume_after: last.max(filter.after),
            })
        })
    }
}

impl Reader<'_> {
    /// The task's last `most` entries, oldest first.
    pub fn latest_entries(&self, id: TaskId, most: usize) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.store().entries_backwards(id, |entry| {
            entries.push(entry);
            Ok(entries.len() < most)
        })?;
        entries.reverse();
        Ok(entries)
    }
}
