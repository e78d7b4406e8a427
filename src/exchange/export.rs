//! The export format: a header, one record on each line, and a footer that shows that none is
//! missing.

use std::io::{Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::input::Input;
use super::syntax::not_json;
use crate::error::{Code, Error, OrCannot, Result};
use crate::model::Record;
use crate::queue::{Queue, Restored};
use crate::spool::SPOOLING;

/// Each format only adds to the last, so one reader serves them all.
const FORMAT: u32 = 3;
pub(super) const HEADER_FIELD: &str = "claimq_export";

#[derive(Deserialize)]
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

pub fn export(queue: &Queue, out: &mut impl Write, mut progress: impl FnMut()) -> Result<()> {
    fn line(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut *out, value).or_cannot(SPOOLING)?;
        out.write_all(b"\n").or_cannot(SPOOLING)
    }
    let mut records = 0;
    line(out, &json!({ HEADER_FIELD: FORMAT }))?;
    queue.export(|record| {
        records += 1;
        progress();
        line(out, &record)
    })?;
    line(out, &Footer { records })
}

/// An export that is whole, and whose every record can be read.
pub struct CheckedExport {
    input: Input,
    pub records: u64,
    format: u32,
}

impl CheckedExport {
    pub fn read(source: Box<dyn Read>, mut progress: impl FnMut()) -> Result<Self> {
        let mut input = Input::new(source, encoding_rs::UTF_8);
        let (format, records) = each_record(&mut input, &mut progress, |_| Ok(()))?;
        Ok(Self {
            input,
            records,
            format,
        })
    }

    pub fn restore(
        &mut self,
        queue: &Queue,
        dry_run: bool,
        mut progress: impl FnMut(),
    ) -> Result<Restored> {
        queue.restore(dry_run, self.format, |restore| {
            each_record(&mut self.input, &mut progress, restore).map(drop)
        })
    }
}

fn altered(fault: &str) -> Error {
    Error::invalid(fault)
        .hint("the export was cut short or altered; export the queue again, or use an earlier copy")
}

fn not_an_export() -> Error {
    Error::invalid("this is not an export of a queue")
        .hint("leave out --restore to add the tasks in it")
}

fn known_format(header: &str) -> Result<u32> {
    let header: Header = serde_json::from_str(header).map_err(|_| not_an_export())?;
    match header.claimq_export {
        format @ 1..=FORMAT => Ok(format),
        0 => Err(not_an_export()),
        format => Err(Error::new(
            Code::TooNew,
            format!("the export has format {format}, and this claimq knows {FORMAT}"),
        )
        .hint("a newer claimq wrote it; upgrade claimq here")),
    }
}

/// Returns the export's format and its number of records.
fn each_record(
    input: &mut Input,
    progress: &mut dyn FnMut(),
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<(u32, u64)> {
    let (mut format, mut seen, mut footer) = (None, 0, None);
    let mut read_line = |text: &str| {
        if format.is_none() {
            format = Some(known_format(text)?);
            return Ok(());
        }
        if footer.is_some() {
            return Err(altered("there is more after the export's last line"));
        }
        match serde_json::from_str::<Record>(text) {
            Ok(record) => {
                progress();
                visit(record)?;
                seen += 1;
            }
            Err(cause) => match serde_json::from_str::<Footer>(text) {
                Ok(last) => footer = Some(last.records),
                Err(_) => return Err(altered(&not_json(&cause).message)),
            },
        }
        Ok(())
    };
    let visit_line = |line, text: &str| read_line(text).map_err(|fault| fault.at_line(line));
    input.text(|source| source.each_line(visit_line))?;
    match (format, footer) {
        (None, _) => Err(not_an_export()),
        (_, None) => Err(altered("the export's last line is missing")),
        (Some(format), Some(records)) if records == seen => Ok((format, records)),
        _ => Err(altered(
            "the export does not have the number of records that its last line gives",
        )),
    }
}
