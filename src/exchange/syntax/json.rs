//! JSON objects, of which only one is in memory at a time.

use std::io::BufRead;

use serde::Deserialize;

use crate::error::{Error, OrCannot, Result, shortened};
use crate::exchange::record::{RawRecord, Visit};
use crate::exchange::text_input::TextInput;

/// Reads one object from each line.
pub fn read_lines(source: &mut TextInput, visit: Visit) -> Result<()> {
    source.each_line(|line, text| match serde_json::from_str(text) {
        Ok(record) => visit(line, Ok(record)),
        Err(_) if text.trim() == "{" || text.trim().starts_with('[') => {
            let fault = Error::invalid("this is a JSON document, and not one object on each line");
            Err(fault.at_line(line).hint("use --format json"))
        }
        Err(cause) if text.trim().starts_with('{') => visit(line, Err(not_json(&cause))),
        // It is some other format, so every line would have the same fault.
        Err(cause) => Err(not_json(&cause).at_line(line)),
    })
}

/// Returns the names in each of the first few objects.
pub fn first_objects(source: &mut TextInput) -> Vec<Vec<String>> {
    const ENOUGH: usize = 20;
    let mut objects = Vec::new();
    // Having enough ends the reading, and so does a fault, which the real reading will report.
    let _ = read_document(source, &mut |_, record| {
        let cells = record?.cells;
        objects.push(cells.iter().map(|(name, _)| shortened(name, 60)).collect());
        if objects.len() < ENOUGH {
            Ok(())
        } else {
            Err(Error::invalid("enough"))
        }
    });
    objects
}

/// The error leaves out `serde_json`'s own position, which counts from the start of the row.
pub fn not_json(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(message, _)| message);
    Error::invalid(format!(
        "not a JSON object that can be read: {}",
        shortened(message, 200)
    ))
    .hint(
        "correct it, or say what the file is, like --format lines, --format csv or --from todo.txt",
    )
}

/// Reads arrays of objects, one for each page as `gh api --paginate` prints them, or bare
/// objects, with or without commas between them.
pub fn read_document(source: &mut TextInput, visit: Visit) -> Result<()> {
    let fault = |message: &str| Error::invalid(message).hint("correct the JSON");
    let mut in_array = false;
    while next_symbol(source)?.is_some() {
        if !in_array && take(source, b'[')? {
            in_array = !take(source, b']')?;
            continue;
        }
        let line = source.line;
        match RawRecord::deserialize(&mut serde_json::Deserializer::from_reader(&mut *source)) {
            Ok(record) => visit(line, Ok(record))?,
            Err(cause) => return Err(not_json(&cause).at_line(source.line)),
        }
        source.end_of_row();
        if !take(source, b',')? && in_array {
            if !take(source, b']')? {
                let fault = fault("a comma or the array's closing bracket is missing");
                return Err(fault.at_line(source.line));
            }
            in_array = false;
        }
    }
    if in_array {
        return Err(fault("the array is never closed").at_line(source.line));
    }
    Ok(())
}

fn take(source: &mut TextInput, symbol: u8) -> Result<bool> {
    let found = next_symbol(source)? == Some(symbol);
    source.consume(usize::from(found));
    Ok(found)
}

fn next_symbol(source: &mut TextInput) -> Result<Option<u8>> {
    loop {
        let text = source.fill_buf().or_cannot("read the input")?;
        match text.len() - text.trim_ascii_start().len() {
            0 => return Ok(text.first().copied()),
            spaces => source.consume(spaces),
        }
    }
}
