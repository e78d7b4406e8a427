//! The export format: a header, one record on each line, and a footer that shows that none is missing.

use std::io::{Read, Write};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::rows::not_json;
use super::source::{Source, at_line, check_and_keep, read_again};
use crate::error::{Attempt, Code, Error, Result};
use crate::model::{CycleSearch, Record, TaskId, cycle_error};
use crate::queue::{Reader, Writer};
use crate::spool::SPOOLING;

const FORMAT: u32 = 1;
pub(super) const HEADER_FIELD: &str = "claimq_export";

#[derive(Serialize, Deserialize)]
struct Header {
    claimq_export: u32,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    records: u64,
}

pub(super) fn is_header(line: &str) -> bool {
    line.starts_with('{') && serde_json::from_str::<Header>(line).is_ok()
}

pub fn export(reader: &Reader, out: &mut impl Write, mut progress: impl FnMut()) -> Result<()> {
    fn line(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut *out, value).trying(SPOOLING)?;
        out.write_all(b"\n").trying(SPOOLING)
    }
    let mut records = 0;
    line(out, &Header { claimq_export: FORMAT })?;
    reader.export(|record| {
        records += 1;
        progress();
        line(out, &record)
    })?;
    line(out, &Footer { records })
}

/// An export that is whole, and whose every record can be read.
pub struct CheckedExport {
    text: SpooledTempFile,
    pub records: u64,
}

impl CheckedExport {
    pub fn read(input: impl Read, mut progress: impl FnMut()) -> Result<Self> {
        let mut records = 0;
        let text = check_and_keep(input, encoding_rs::UTF_8, |source, _| {
            each_record(source, |_| {
                records += 1;
                progress();
                Ok(())
            })
        })?;
        Ok(Self { text, records })
    }

    /// Returns the number of tasks.
    pub fn restore(&mut self, writer: &Writer, mut progress: impl FnMut()) -> Result<u64> {
        writer.require_empty_for_restore()?;
        let mut tasks = 0;
        let mut pointing_forward = Vec::new();
        read_again(&mut self.text, |source, _| {
            each_record(source, |record| {
                progress();
                match &record {
                    Record::Task { .. } => tasks += 1,
                    Record::Edge(edge) if edge.prerequisite >= edge.task => pointing_forward.push(edge.task),
                    _ => {}
                }
                writer.restore(record).map_err(|error| match error.code {
                    Code::Io => error,
                    _ => altered("the record repeats another, or refers to one that is missing"),
                })
            })
        })?;
        let mut search = CycleSearch::default();
        for task in pointing_forward {
            if let Some(cycle) = writer.find_cycle(&mut search, task)? {
                return Err(cycle_error(cycle.iter().map(TaskId::to_string)));
            }
        }
        Ok(tasks)
    }
}

fn altered(fault: &str) -> Error {
    Error::invalid(fault).hint("the export was cut short or altered; export the queue again, or use an earlier copy")
}

fn not_an_export() -> Error {
    Error::invalid("this is not an export of a queue").hint("leave out --restore to add the tasks in it")
}

fn require_known_format(header: &str) -> Result<()> {
    match serde_json::from_str::<Header>(header).map_err(|_| not_an_export())?.claimq_export {
        FORMAT => Ok(()),
        0 => Err(not_an_export()),
        format => {
            Err(Error::new(Code::TooNew, format!("the export has format {format}, and this claimq knows {FORMAT}"))
                .hint("a newer claimq wrote it; upgrade this one"))
        }
    }
}

fn each_record(source: &mut Source, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let (mut seen, mut footer) = (None, None);
    source.each_line(|line, text| {
        let read = match (&mut seen, serde_json::from_str::<Record>(text)) {
            (None, _) => require_known_format(text).map(|()| seen = Some(0)),
            _ if footer.is_some() => Err(altered("there is more after the export's last line")),
            (Some(seen), Ok(record)) => visit(record).map(|()| *seen += 1),
            (Some(_), Err(cause)) => serde_json::from_str::<Footer>(text)
                .map(|found| footer = Some(found.records))
                .map_err(|_| altered(&not_json(&cause).message)),
        };
        read.map_err(at_line(line))
    })?;
    match (seen, footer) {
        (None, _) => Err(not_an_export()),
        (_, None) => Err(altered("the export's last line is missing")),
        _ if seen != footer => Err(altered("the export does not have the number of records that its last line gives")),
        _ => Ok(()),
    }
}
