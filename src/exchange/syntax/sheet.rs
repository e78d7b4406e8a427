//! CSV, as spreadsheets save it.

use std::collections::HashSet;
use std::io::Read;
use std::rc::Rc;

use csv::StringRecord;

use crate::error::{Error, OrCannot, Result, quoted};
use crate::exchange::columns::UsualName;
use crate::exchange::record::{FileFacts, RawRecord, Visit};
use crate::exchange::text_input::TextInput;
use crate::json::Fields;

/// How much of a file is searched for the header.
pub const SAMPLE_BYTES: u64 = 256 << 10;
/// The likeliest separator comes first.
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];
/// Room for the largest description and payload with every quote doubled. Each cell costs the
/// parser eight bytes.
const ROW_BYTES: usize = 5 << 20;
/// A sheet of one column has no separator, so a comma in it is part of a title.
const NO_SEPARATOR: u8 = 0x1f;
/// A row that is added after the input. The parser accepts a quote that is never closed, which
/// shows when it swallows this row.
const END: &str = "\n\u{0}end\n";

/// What is expected of a header.
pub struct HeaderRules {
    /// The canonical names for the column of titles. A header has one of them.
    pub titles: Vec<String>,
    pub usual_name: UsualName,
    /// Whether two columns may have one name.
    pub may_repeat: bool,
}

fn reader<R: Read>(input: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

fn cells(record: &StringRecord) -> impl Iterator<Item = &str> {
    record
        .iter()
        .map(|cell| cell.trim_start_matches('\u{feff}').trim())
}

fn filled(record: &StringRecord) -> usize {
    cells(record).filter(|cell| !cell.is_empty()).count()
}

/// Returns the cells of each row that could be the header, whatever the separator is.
pub fn first_rows(sample: &[u8]) -> Vec<Vec<String>> {
    let names = |row: StringRecord| cells(&row).map(str::to_owned).collect();
    let first = |separator| rows_of(sample, separator).take(20).map(names);
    SEPARATORS.into_iter().flat_map(first).collect()
}

/// Returns the rows of the sample, up to the first that cannot be read.
fn rows_of(sample: &[u8], separator: u8) -> impl Iterator<Item = StringRecord> {
    reader(sample, separator)
        .into_records()
        .map_while(Result::ok)
}

impl HeaderRules {
    /// Returns the separator, the header's place among the rows, and the header.
    fn find(&self, sample: &[u8]) -> Result<(u8, usize, StringRecord)> {
        let mut best: Option<(u8, usize, StringRecord)> = None;
        for separator in SEPARATORS {
            // The highest header wins, and then the widest.
            let rows = best.as_ref().map_or(usize::MAX, |(_, place, _)| place + 1);
            if let Some((place, header)) = self.find_with(sample, separator, rows)
                && best
                    .as_ref()
                    .is_none_or(|(_, at, other)| place < *at || header.len() > other.len())
            {
                best = Some((separator, place, header));
            }
        }
        best.ok_or_else(|| {
            let title = self.titles.first().map_or("title", String::as_str);
            let hint = "name the column of titles, like --map title=Name; for a plain list of titles, \
                 use --format lines";
            let fault = format!("no header with a column named {title} was found");
            Error::invalid(fault).at_line(1).hint(hint)
        })
    }

    /// Finds the first of so many `rows` with a column of titles. Only narrower rows may be above it.
    fn find_with(
        &self,
        sample: &[u8],
        separator: u8,
        rows: usize,
    ) -> Option<(usize, StringRecord)> {
        let mut widest = 0;
        for (place, record) in rows_of(sample, separator).take(rows).enumerate() {
            if cells(&record).any(|cell| self.is_title(cell))
                && (widest <= 1 || widest < filled(&record))
            {
                return Some((place, record));
            }
            widest = widest.max(filled(&record));
        }
        None
    }

    fn is_title(&self, cell: &str) -> bool {
        let mut names = [cell].into_iter().chain((self.usual_name)(cell));
        names.any(|name| self.titles.contains(&Fields::canonical(name)))
    }

    fn names(&self, header: &StringRecord) -> Result<Vec<Rc<str>>> {
        let (mut names, mut seen) = (Vec::new(), HashSet::new());
        for (cell, number) in cells(header).zip(1..) {
            let name: Rc<str> = match cell {
                "" => format!("column_{number}").into(),
                _ => cell.into(),
            };
            if !seen.insert(name.clone()) && !self.may_repeat {
                return Err(
                    Error::invalid(format!("two columns are named {}", quoted(&name))).hint(
                        "rename one of them, or read both with --map, like --map tags=Labels",
                    ),
                );
            }
            names.push(name);
        }
        Ok(names)
    }
}

pub fn read(source: &mut TextInput, expected: &HeaderRules, visit: Visit) -> Result<FileFacts> {
    source.row_limit = ROW_BYTES;
    let (mut facts, mut sample) = (FileFacts::default(), Vec::new());
    source
        .take(SAMPLE_BYTES)
        .read_to_end(&mut sample)
        .or_cannot("read the input")?;
    if sample.trim_ascii().is_empty() && (sample.len() as u64) < SAMPLE_BYTES {
        return Ok(facts);
    }
    let (mut separator, place, mut header) = expected.find(&sample)?;
    if header.len() == 1 {
        separator = NO_SEPARATOR;
    }
    let text = sample.as_slice().chain(source).chain(END.as_bytes());
    let mut rows = reader(text, separator);
    let (mut row, mut above, mut total_at) = (StringRecord::new(), place + 1, None);
    while rows
        .read_record(&mut row)
        .map_err(|cause| Error::invalid(cause.to_string()))?
    {
        // A row's own position would include the empty lines before it.
        let breaks = row.as_slice().matches('\n').count();
        let line = rows.position().line().saturating_sub(1 + breaks as u64);
        if row.as_slice().ends_with(END) {
            return Err(Error::invalid("a quote is opened and never closed")
                .at_line(line + 1)
                .hint("close the quote, and double any quote inside a cell"));
        }
        if above > 0 {
            above -= 1;
            facts.rows_above_header += usize::from(above > 0 && filled(&row) > 0);
            // The sample may have had only the start of the header.
            if above == 0 {
                header = row.clone();
                facts.header = expected
                    .names(&header)
                    .map_err(|fault| fault.at_line(line))?;
            }
        } else if is_data(&row, &header) {
            total_at = is_total(&row).then_some(line);
            visit(line, record(&facts.header, &row))?;
            let (_, source) = rows.get_mut().get_mut().0.get_mut();
            source.end_of_row();
        }
    }
    if let Some(line) = total_at {
        let fault =
            Error::invalid("the last row looks like the sheet's total, and not like a task");
        return Err(fault
            .at_line(line)
            .hint("delete the row or, if it is a task, give it a longer title"));
    }
    Ok(facts)
}

/// Joined sheets repeat their header, and one that was pasted from Markdown ends with its fence.
fn is_data(record: &StringRecord, header: &StringRecord) -> bool {
    let is_header = cells(record).eq(cells(header)) && filled(header) > 1;
    cells(record).any(|cell| !cell.is_empty())
        && ![END.trim(), "```"].contains(&record.as_slice())
        && !is_header
}

fn is_total(record: &StringRecord) -> bool {
    let label = cells(record)
        .find(|cell| !cell.is_empty())
        .unwrap_or_default()
        .trim_end_matches(':');
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word))
}

fn record(names: &[Rc<str>], row: &StringRecord) -> Result<RawRecord> {
    let (has, expected) = (row.len(), names.len());
    if has > expected && cells(row).skip(expected).any(|cell| !cell.is_empty()) {
        let fault = format!("the row has {has} cells, and the header only {expected}");
        let hint = "put quotes round a cell that has the separator in it";
        return Err(Error::invalid(fault).hint(hint));
    }
    let mut record = RawRecord::default();
    for (name, cell) in names.iter().zip(cells(row)) {
        if !cell.is_empty() {
            record.cells.push((name.clone(), cell.into()));
        }
    }
    Ok(record)
}
