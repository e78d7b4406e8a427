//! Adding the tasks of a file, all or none.

use std::collections::BTreeSet;
use std::io::{BufReader, BufWriter, Read, Seek};

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::SpooledTempFile;

use super::Format;
use super::export::{HEADER_FIELD, is_header};
use super::source::{at_line, check_and_keep, read_again};
use crate::error::{Attempt, Code, Error, Result, quoted};
use crate::model::{
    CycleSearch, DescriptionFormat, Json, Key, MOST_PREREQUISITES, NewTask, TaskId, cycle_error, too_many_prerequisites,
};
use crate::queue::Writer;
use crate::spool::{SPOOLING, spool};
use crate::wire::{Field, Fields};

/// Enough to name in a message.
const MOST_EXTRA_FIELDS: usize = 30;

pub struct ImportOptions {
    pub format: Format,
    pub encoding: &'static Encoding,
    pub dedupe: bool,
    pub defaults: NewTask,
    pub description_format: DescriptionFormat,
}

/// A file whose every row has been read and found sound, as far as that can be told without the queue.
pub struct CheckedImport {
    options: ImportOptions,
    text: SpooledTempFile,
    pub survey: Survey,
}

#[derive(Default)]
pub struct Survey {
    pub rows: u64,
    pub rows_above_header: usize,
    /// Whether a row names an account or a prerequisite, which the queue may yet refuse.
    pub refers_to_queue: bool,
    /// The fields that go into the payload.
    pub extra_fields: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub created: u64,
    pub skipped: u64,
}

/// An item of `blocked_by`. Text may be a key or an id, and only the queue can say which.
#[derive(Serialize, Deserialize)]
enum Reference {
    Id(TaskId),
    Text(Key),
}

/// The prerequisites of a new task. They are linked last, because a row may name one further down.
#[derive(Serialize, Deserialize)]
struct Links {
    line: u64,
    task: TaskId,
    references: Vec<Reference>,
}

impl ImportOptions {
    fn read_row(&self, mut fields: Fields, extra: &mut BTreeSet<String>) -> Result<(NewTask, Vec<Reference>)> {
        if fields.remaining().next() == Some(HEADER_FIELD) {
            return Err(is_an_export());
        }
        let mut task = fields.new_task(&self.defaults, self.description_format)?;
        if self.format == Format::Lines && task.title.as_deref().is_some_and(is_header) {
            return Err(is_an_export());
        }
        let references = fields.list_with("blocked_by", |item: Field| match item.is_number() {
            true => item.text()?.parse().map(Reference::Id),
            false => item.text()?.parse().map(Reference::Text),
        })?;
        if references.len() > MOST_PREREQUISITES {
            return Err(too_many_prerequisites().at("blocked_by"));
        }
        if !references.is_empty() {
            task.blocked_by.clear();
        }
        extra.extend(fields.remaining().take(MOST_EXTRA_FIELDS.saturating_sub(extra.len())).map(str::to_owned));
        task.payload = Json::merged(task.payload, fields.into_values()?).map_err(|error| error.at("payload"))?;
        let title = task.validate()?;
        if self.dedupe && task.key.is_none() {
            task.key = Some(dedupe_key(task.lane.as_deref().unwrap_or_default(), title));
        }
        Ok((task, references))
    }
}

fn is_an_export() -> Error {
    Error::invalid("this is an export of a whole queue").hint("rebuild it in a new file with `claimq import --restore`")
}

/// A hash, because a title can be longer than a key. Queues hold these keys, so the recipe must never change.
fn dedupe_key(lane: &str, title: &str) -> Key {
    let digest = Sha256::digest(format!("{lane}\n{title}"));
    Key::trusted(format!("dedupe:{:032x}", digest.iter().take(16).fold(0, |hash, byte| hash << 8 | u128::from(*byte))))
}

impl CheckedImport {
    pub fn read(input: impl Read, options: ImportOptions, mut progress: impl FnMut()) -> Result<Self> {
        let mut survey = Survey::default();
        let text = check_and_keep(input, options.encoding, |source, meter| {
            options.format.read(source, meter, &mut |line, fields| {
                progress();
                let (task, references) = options.read_row(fields, &mut survey.extra_fields).map_err(at_line(line))?;
                survey.rows += 1;
                survey.refers_to_queue |=
                    task.assigned_to.is_some() || !(task.blocked_by.is_empty() && references.is_empty());
                Ok(())
            })?;
            survey.rows_above_header = meter.rows_above_header.get();
            Ok(())
        })?;
        Ok(Self { options, text, survey })
    }

    pub fn apply(&mut self, writer: &Writer, mut progress: impl FnMut()) -> Result<Imported> {
        let mut imported = Imported::default();
        let mut links = BufWriter::new(spool());
        let mut first_new = None;
        read_again(&mut self.text, |source, meter| {
            self.options.format.read(source, meter, &mut |line, fields| {
                progress();
                let (new, references) =
                    self.options.read_row(fields, &mut self.survey.extra_fields).map_err(at_line(line))?;
                if writer.id_of_key(new.key.as_ref())?.is_some() {
                    imported.skipped += 1;
                    return Ok(());
                }
                if let Some(assignee) = &new.assigned_to {
                    writer.account(assignee).map_err(|error| at_line(line)(error.at("assigned_to")))?;
                }
                let task = writer.add(&new).map_err(at_line(line))?.0.id;
                imported.created += 1;
                first_new.get_or_insert(task);
                if references.is_empty() {
                    return Ok(());
                }
                serde_json::to_writer(&mut links, &Links { line, task, references }).trying(SPOOLING)
            })
        })?;
        let mut links = links.into_inner().trying(SPOOLING)?;
        let has_own_ids = self.survey.extra_fields.iter().any(|name| Fields::canonical(name) == "id");
        first_new.map_or(Ok(()), |first_new| link(writer, &mut links, first_new, has_own_ids))?;
        Ok(imported)
    }
}

fn each_links(spooled: &mut SpooledTempFile, mut visit: impl FnMut(Links) -> Result<()>) -> Result<()> {
    spooled.rewind().trying(SPOOLING)?;
    let mut all = serde_json::Deserializer::from_reader(BufReader::new(spooled)).into_iter::<Links>();
    all.try_for_each(|links| {
        let links = links.trying(SPOOLING)?;
        let line = links.line;
        visit(links).map_err(|error| at_line(line)(error.at("blocked_by")))
    })
}

fn link(writer: &Writer, spooled: &mut SpooledTempFile, first_new: TaskId, has_own_ids: bool) -> Result<()> {
    let mut points_forward = false;
    each_links(spooled, |Links { task, references, .. }| {
        let ids =
            references.iter().map(|item| resolve(writer, item, first_new, has_own_ids)).collect::<Result<Vec<_>>>()?;
        points_forward |= ids.iter().any(|id| *id >= task);
        writer.block(task, &ids)
    })?;
    // Edges that all point to older tasks cannot close a cycle.
    if !points_forward {
        return Ok(());
    }
    let mut search = CycleSearch::default();
    each_links(spooled, |links| {
        let name =
            |id: &TaskId| writer.task(*id).ok().and_then(|task| task.key).map_or(id.to_string(), |key| quoted(&key));
        writer.find_cycle(&mut search, links.task)?.map_or(Ok(()), |cycle| Err(cycle_error(cycle.iter().map(name))))
    })
}

/// An id must be older than the import, because nobody can know which ids its rows will get.
fn resolve(writer: &Writer, reference: &Reference, first_new: TaskId, has_own_ids: bool) -> Result<TaskId> {
    let (text, by_key) = match reference {
        Reference::Id(id) => (id.to_string(), None),
        Reference::Text(key) => (key.to_string(), writer.id_of_key(Some(key))?),
    };
    if has_own_ids && by_key.is_none() && text.parse::<i64>().is_ok() {
        return Err(Error::invalid(format!("{text} could be an `id` in the file, or a task in the queue"))
            .hint(format!("rename the file's `id` to `key`, or write #{text} for the task in the queue")));
    }
    let visible = |id: Option<TaskId>| match id.map(|id| writer.task(id)).transpose() {
        Err(error) if error.code == Code::NotFound => Ok(None),
        found => found.map(|task| task.map(|task| task.id)),
    };
    match (visible(by_key)?, visible(text.parse().ok().filter(|id| *id < first_new))?) {
        (Some(keyed), Some(numbered)) if keyed != numbered => {
            Err(Error::invalid(format!("{} is both one task's key and another's id", quoted(&text)))
                .hint(format!("write #{numbered} for the id, or give the other task a key that is not a number")))
        }
        (keyed, numbered) => keyed.or(numbered).ok_or_else(|| {
            Error::invalid(format!("no task has the key or id {}", quoted(&text)))
                .hint("name the `key` of a row in the file, or the key or id of a task in the queue")
        }),
    }
}
