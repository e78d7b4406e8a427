//! CSV, as spreadsheets save it.

use std::collections::HashSet;
use std::io::Read;

use csv::StringRecord;

use super::rows::Visit;
use super::source::{Meter, Source, at_line};
use crate::error::{Attempt, Error, Result, quoted};
use crate::wire::{Field, Fields};

/// How much is searched for the header.
const OPENING_BYTES: u64 = 256 << 10;
/// Room for the largest description and payload with every quote doubled. Each cell costs the parser eight bytes.
const ROW_BYTES: usize = 5 << 20;
/// A sheet of one column has no separator, so a comma in it is part of a title.
const NO_SEPARATOR: u8 = 0x1f;
/// Added after the input. The parser accepts a quote that is never closed, and then swallows this too.
const END: &str = "\n\u{0}end\n";

fn reader<R: Read>(input: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input)
}

fn cells(record: &StringRecord) -> impl Iterator<Item = &str> {
    record.iter().map(|cell| cell.trim_start_matches('\u{feff}').trim())
}

fn filled(record: &StringRecord) -> usize {
    cells(record).filter(|cell| !cell.is_empty()).count()
}

/// The first row with a column named `title`, with its place among the rows. Only narrower rows may stand above it.
fn find_header(opening: &[u8], separator: u8) -> Option<(usize, StringRecord)> {
    let mut widest = 0;
    for (place, record) in reader(opening, separator).into_records().map_while(Result::ok).enumerate() {
        if cells(&record).any(|cell| Fields::canonical(cell) == "title") && (widest <= 1 || widest < filled(&record)) {
            return Some((place, record));
        }
        widest = widest.max(filled(&record));
    }
    None
}

fn column_names(header: &StringRecord) -> Result<Vec<String>> {
    let name =
        |(cell, number): (&str, usize)| if cell.is_empty() { format!("column_{number}") } else { cell.to_owned() };
    let names: Vec<String> = cells(header).zip(1..).map(name).collect();
    let mut seen = HashSet::new();
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::invalid(format!("two columns are named {}", quoted(name))).hint("rename one of them")),
        None => Ok(names),
    }
}

pub fn read(source: &mut Source, meter: &Meter, visit: Visit) -> Result<()> {
    meter.row_limit.set(Some(ROW_BYTES));
    let mut opening = Vec::new();
    source.take(OPENING_BYTES).read_to_end(&mut opening).trying("read the input")?;
    if opening.trim_ascii().is_empty() && (opening.len() as u64) < OPENING_BYTES {
        return Ok(());
    }
    let candidates = [b'\t', b';', b','].map(|separator| Some((separator, find_header(&opening, separator)?)));
    let (separator, (place, header)) = candidates
        .into_iter()
        .flatten()
        .max_by_key(|(_, (place, header))| (std::cmp::Reverse(*place), header.len()))
        .ok_or_else(|| {
            at_line(1)(Error::invalid("no header with a column named title was found"))
                .hint("name the column of titles `title`; for a plain list of titles, use --format lines")
        })?;
    let names = column_names(&header).map_err(at_line(header.position().map_or(1, csv::Position::line)))?;
    let separator = if header.len() == 1 { NO_SEPARATOR } else { separator };
    let mut rows = reader(opening.as_slice().chain(source).chain(END.as_bytes()), separator);
    let (mut record, mut above, mut total_at) = (StringRecord::new(), place + 1, None);
    while rows.read_record(&mut record).map_err(|cause| Error::invalid(cause.to_string()))? {
        // A record's own position would include the empty lines before it.
        let breaks: usize = record.iter().map(|cell| cell.matches('\n').count()).sum();
        let line = rows.position().line().saturating_sub(1 + breaks as u64);
        if record.iter().next_back().is_some_and(|cell| cell.ends_with(END)) {
            return Err(at_line(line + 1)(Error::invalid("a quote is opened and never closed"))
                .hint("close it, and write a quote inside a cell as two"));
        }
        if above > 0 {
            above -= 1;
            meter.rows_above_header.update(|rows| rows + usize::from(above > 0 && filled(&record) > 0));
        } else if is_data(&record, &header) {
            total_at = is_total(&record).then_some(line);
            visit(line, fields(&names, &record).map_err(at_line(line))?)?;
            meter.end_of_row();
        }
    }
    total_at.map_or(Ok(()), |line| {
        Err(at_line(line)(Error::invalid("the last row looks like the sheet's total, and not like a task"))
            .hint("delete the row or, if it is a task, give it a longer title"))
    })
}

/// Sheets that were joined repeat their header, and one that was pasted from Markdown ends with its fence.
fn is_data(record: &StringRecord, header: &StringRecord) -> bool {
    let is_header = filled(header) > 1 && cells(record).eq(cells(header));
    filled(record) > 0 && ![END.trim(), "```"].contains(&record.as_slice()) && !is_header
}

fn is_total(record: &StringRecord) -> bool {
    let label = cells(record).find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| label.eq_ignore_ascii_case(word))
}

fn fields(names: &[String], record: &StringRecord) -> Result<Fields> {
    if cells(record).skip(names.len()).any(|cell| !cell.is_empty()) {
        return Err(Error::invalid(format!("the row has {} cells, and the header only {}", record.len(), names.len()))
            .hint("put quotes round a cell that has the separator in it"));
    }
    let mut fields = Fields::default();
    for (name, cell) in names.iter().zip(cells(record)).filter(|(_, cell)| !cell.is_empty()) {
        fields.push(name.clone(), Field::Text(cell.to_owned()));
    }
    Ok(fields)
}
