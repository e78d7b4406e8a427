//! Giving a batch's rows their keys, where a tracker has given one id to several records.

use std::collections::HashMap;

use super::Import;
use crate::error::Result;
use crate::model::{ImportRow, Key, TaskId, dated_key};

const MOST_NAMED: usize = 10;

impl Import<'_> {
    /// Makes a link from `task` name the record that it means, among those that have had an id.
    pub(super) fn aim_at_holder(&self, task: TaskId, key: &mut Key) -> Result<()> {
        let task = self
            .reused_ids
            .is_shared(key)
            .then(|| self.writer.load(task));
        let over = task.transpose()?.filter(|task| !task.is_unfinished());
        if let Some(holder) = self
            .reused_ids
            .holder_of(key, over.map(|task| task.created_at))
        {
            *key = holder.clone();
        }
        Ok(())
    }

    pub(super) fn tell_reused_ids_apart(&mut self, batch: &mut [ImportRow]) -> Result<()> {
        let mut keys = Vec::new();
        for row in batch.iter() {
            if let Some(plain) = &row.task.key {
                keys.push(plain.clone());
                // A key that is too long is refused below, where its row is named.
                keys.extend(dated_key(plain, row.created_at));
            }
        }
        let ids = self.writer.flush()?.ids_by_key(&Vec::from_iter(&keys))?;
        self.writer
            .preload(&Vec::from_iter(ids.values().copied()))?;
        let mut stored = HashMap::new();
        for (key, id) in ids {
            stored.insert(key, self.writer.load(id)?.created_at);
        }
        for row in batch {
            let Some(plain) = &row.task.key else { continue };
            let key = self.reused_ids.key_for(plain, row.created_at, &stored);
            let key = key.map_err(|fault| self.terms.places.locate(fault, row.line))?;
            if key != *plain && !stored.contains_key(&key) {
                let counts = &mut self.counts;
                counts.with_reused_ids += 1;
                if counts.dated_keys.len() < MOST_NAMED {
                    counts.dated_keys.push(key.clone());
                }
            }
            row.task.key = Some(key);
        }
        Ok(())
    }
}
