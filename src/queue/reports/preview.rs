//! What an edit would change. The edit is really made and then undone, so it meets every rule.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::gather::TextsAhead;
use crate::error::Result;
use crate::model::{TaskId, Title, transition};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Batch, Queue, Writer};
use crate::spool::Spooled;

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub id: TaskId,
    /// The title before the edit.
    pub title: Title,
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
                title: before.unwrap_or(after).title,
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
