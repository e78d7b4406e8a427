//! What an edit or an undo would change. It is really made and then rolled back, so it meets every rule.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::gather::{TextsAhead, in_sets};
use crate::error::Result;
use crate::model::{EntryId, TaskId, Title, transition};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Batch, Queue, Reader, Writer};
use crate::spool::Spooled;

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub id: TaskId,
    /// A task that the caller cannot see has neither title nor changes.
    pub title: Option<Title>,
    /// The old and new values, as the log would have them.
    pub changes: Map<String, Value>,
}

impl Queue {
    /// Returns a preview for each task of the batch, of which there may be a million.
    pub fn preview(&self, batch: &Batch) -> Result<Spooled<Preview>> {
        let permit =
            self.permit(|reader| reader.authorize_first(batch.ids, &batch.first_request()))?;
        self.write_or_rehearse(permit, false, |writer| {
            let mut previews = Spooled::new();
            for set in batch.ids.chunks(TASKS_AT_A_TIME) {
                for preview in writer.preview(set, batch)? {
                    previews.push(&preview)?;
                }
            }
            Ok(previews)
        })
    }
}

impl Reader<'_> {
    /// A preview for each entry of the log after `start` that changes something.
    pub fn changes_after(&self, start: EntryId) -> Result<Spooled<Preview>> {
        let mut previews = Spooled::new();
        in_sets(
            |found| self.store().each_entry_after(start, found),
            |entries| {
                self.preload(&Vec::from_iter(entries.iter().map(|entry| entry.task)))?;
                for mut entry in entries {
                    let mut changes = Map::new();
                    if entry.from_status != entry.to_status {
                        let change = json!({ "from": entry.from_status, "to": entry.to_status });
                        changes.insert("status".to_owned(), change);
                    }
                    if let Some(Value::Object(mut others)) = entry.extra.remove("changes") {
                        changes.append(&mut others);
                    }
                    if changes.is_empty() && !entry.extra.contains_key("undoes") {
                        continue;
                    }
                    let title = self.find_visible(entry.task)?.map(|task| task.title);
                    changes.retain(|_, _| title.is_some());
                    previews.push(&Preview {
                        id: entry.task,
                        title,
                        changes,
                    })?;
                }
                Ok(())
            },
        )?;
        Ok(previews)
    }
}

impl Writer<'_> {
    fn preview(&self, set: &[TaskId], batch: &Batch) -> Result<Vec<Preview>> {
        let start = self.flush()?.store().last_entry_id()?;
        let mut request = batch.request.clone();
        let (mut texts, mut previews) = (TextsAhead::of(set), Vec::new());
        self.each_loaded(set, |id| {
            request.proof = batch.proof_for(id);
            let before = self.find(id)?;
            if let Some(task) = &before
                && transition::is_refused_by_expired_claim(task, &request, &self.context)
            {
                self.apply(task, transition::expire(task, &self.context)?)?;
            }
            let after = self.act_knowing(id, &request, Some(texts.take(self, id)?))?;
            previews.push(Preview {
                id,
                title: Some(before.unwrap_or(after).title),
                changes: Map::new(),
            });
            Ok(())
        })?;
        self.flush()?.store().each_entry_after(start, |mut entry| {
            if let Some(preview) = previews.iter_mut().find(|preview| preview.id == entry.task)
                && let Some(Value::Object(mut changes)) = entry.extra.remove("changes")
            {
                preview.changes.append(&mut changes);
            }
            Ok(true)
        })?;
        Ok(previews)
    }
}
