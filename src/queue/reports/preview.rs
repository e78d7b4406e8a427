//! What an edit would change. It is made in earnest and then undone, so it meets every rule.

use std::io::{BufReader, BufWriter, Seek};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::SpooledTempFile;

use super::views::TextsAhead;
use crate::error::{OrCannot, Result};
use crate::model::{TaskId, Title, transition};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Batch, Queue, Writer};
use crate::spool::{SPOOLING, spool};

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub id: TaskId,
    /// As it is now.
    pub title: Title,
    /// As the log would have them.
    pub changes: Map<String, Value>,
}

/// One for each task. There may be a million, so they wait in a spool.
pub struct Previews(BufWriter<SpooledTempFile>);

impl Previews {
    pub fn each(self, mut visit: impl FnMut(Preview) -> Result<()>) -> Result<()> {
        let mut file = self.0.into_inner().or_cannot(SPOOLING)?;
        file.rewind().or_cannot(SPOOLING)?;
        for preview in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter() {
            visit(preview.or_cannot(SPOOLING)?)?;
        }
        Ok(())
    }
}

impl Queue {
    pub fn preview(&self, batch: &Batch) -> Result<Previews> {
        self.write_or_rehearse(false, |writer| {
            let mut previews = BufWriter::new(spool());
            for set in batch.ids.chunks(TASKS_AT_A_TIME) {
                for preview in writer.preview(set, batch)? {
                    serde_json::to_writer(&mut previews, &preview).or_cannot(SPOOLING)?;
                }
            }
            Ok(Previews(previews))
        })
    }
}

impl Writer<'_> {
    fn preview(&self, set: &[TaskId], batch: &Batch) -> Result<Vec<Preview>> {
        let (start, mut request) = (self.store()?.last_entry_id()?, batch.request.clone());
        let (mut texts, mut previews) = (TextsAhead::of(set), Vec::new());
        self.each_loaded(set, |id| {
            request.proof = batch.proof_for(id);
            let before = self.find(id)?;
            if let Some(task) = &before
                && transition::is_refused_by_expired_claim(task, &request, &self.context)
            {
                self.save(task, transition::expire(task, &self.context)?)?;
            }
            let after = self.act_knowing(id, &request, Some(texts.take(self, id)?))?;
            previews.push(Preview {
                id,
                title: before.unwrap_or(after).title,
                changes: Map::new(),
            });
            Ok(())
        })?;
        self.store()?.each_entry_after(start, |mut entry| {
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
