//! What an edit would change. It is made in earnest and then undone, so it meets every rule.

use std::io::{BufReader, BufWriter, Seek};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::SpooledTempFile;

use super::{Batch, Queue, Writer};
use crate::error::{OrCannot, Result};
use crate::model::{EntryId, TaskId, Title, transition};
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
            let (mut previews, mut request) = (BufWriter::new(spool()), batch.request.clone());
            let start = writer.store()?.last_entry_id()?;
            for &id in batch.ids {
                request.proof = batch.proof_for(id);
                let before = writer.find(id)?;
                if let Some(task) = &before
                    && transition::is_refused_by_expired_claim(task, &request, &writer.context)
                {
                    writer.save(task, transition::expire(task, &writer.context)?)?;
                }
                let after = writer.act(id, &request)?;
                let preview = Preview {
                    id,
                    title: before.unwrap_or(after).title,
                    changes: writer.changes_since(id, start)?,
                };
                serde_json::to_writer(&mut previews, &preview).or_cannot(SPOOLING)?;
            }
            Ok(Previews(previews))
        })
    }
}

impl Writer<'_> {
    fn changes_since(&self, id: TaskId, start: EntryId) -> Result<Map<String, Value>> {
        let mut all = Map::new();
        self.store()?.entries_backwards(id, |mut entry| {
            if entry.id > start
                && let Some(Value::Object(mut changes)) = entry.extra.remove("changes")
            {
                changes.append(&mut all);
                all = changes;
            }
            Ok(entry.id > start)
        })?;
        Ok(all)
    }
}
