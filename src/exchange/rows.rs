//! Each import format as a series of rows with named fields.

use std::io::BufRead;
use std::path::Path;

use serde::Deserialize;

use super::sheet;
use super::source::{Meter, Source, at_line};
use crate::error::{Attempt, Error, Result, shortened};
use crate::keyword::keywords;
use crate::wire::{Field, Fields};

keywords!(Format as "format" {
    Jsonl = "jsonl" | "ndjson",
    Json = "json",
    Csv = "csv" | "tsv",
    Lines = "lines" | "txt",
});

/// Takes a row's line number and its fields.
pub type Visit<'a> = &'a mut dyn FnMut(u64, Fields) -> Result<()>;

impl Format {
    pub fn of_path(path: &Path) -> Self {
        path.extension().and_then(|extension| extension.to_str()?.parse().ok()).unwrap_or(Self::Jsonl)
    }

    pub(super) fn read(self, source: &mut Source, meter: &Meter, visit: Visit) -> Result<()> {
        match self {
            Self::Csv => sheet::read(source, meter, visit),
            Self::Json => read_json(source, meter, visit),
            Self::Jsonl => source.each_line(|line, text| {
                let fields = serde_json::from_str(text).map_err(|cause| match text.trim() {
                    start if start == "{" || start.starts_with('[') => {
                        Error::invalid("this is a JSON document, and not one object on each line")
                            .hint("use --format json")
                    }
                    _ => not_json(&cause),
                });
                visit(line, fields.map_err(at_line(line))?)
            }),
            Self::Lines => source.each_line(|line, title| {
                let mut fields = Fields::default();
                fields.push("title".to_owned(), Field::Text(title.to_owned()));
                visit(line, fields)
            }),
        }
    }
}

/// Without `serde_json`'s own position, which counts from the start of the row.
pub(super) fn not_json(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    Error::invalid(format!("not a JSON object that can be read: {}", shortened(message, 200)))
        .hint("correct it, or name the file's format with --format jsonl, json, csv or lines")
}

/// An array of objects, or objects one after another as `jq` prints them. Only one is in memory at a time.
fn read_json(source: &mut Source, meter: &Meter, visit: Visit) -> Result<()> {
    let fault = |message: &str| at_line(meter.line())(Error::invalid(message).hint("correct the JSON"));
    let mut in_array = take(source, b'[')? && !take(source, b']')?;
    while next_symbol(source)?.is_some() {
        let line = meter.line();
        let fields = Fields::deserialize(&mut serde_json::Deserializer::from_reader(&mut *source));
        visit(line, fields.map_err(|cause| at_line(meter.line())(not_json(&cause)))?)?;
        meter.end_of_row();
        if in_array && !take(source, b',')? {
            in_array = !take(source, b']')?;
            if in_array {
                return Err(fault("a comma or the array's closing bracket is missing"));
            }
        }
    }
    if in_array { Err(fault("the array is never closed")) } else { Ok(()) }
}

fn take(source: &mut Source, symbol: u8) -> Result<bool> {
    let found = next_symbol(source)? == Some(symbol);
    source.consume(usize::from(found));
    Ok(found)
}

fn next_symbol(source: &mut Source) -> Result<Option<u8>> {
    loop {
        let text = source.fill_buf().trying("read the input")?;
        match text.iter().take_while(|byte| byte.is_ascii_whitespace()).count() {
            0 => return Ok(text.first().copied()),
            spaces => source.consume(spaces),
        }
    }
}
