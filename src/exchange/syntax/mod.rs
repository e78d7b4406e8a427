//! Each format of file as a series of records.

mod json;
mod paths;
mod sheet;
pub mod yaml;

use std::path::Path;

pub use json::{first_objects, not_json};
pub use paths::read_paths;
pub use sheet::{HeaderRules, SAMPLE_BYTES, first_rows};

use super::columns::Target;
use super::record::{FileFacts, RawRecord, Visit};
use super::text_input::TextInput;
use crate::error::{Error, Result};
use crate::keyword::keywords;

keywords!(Format as "format" {
    Jsonl = "jsonl" | "ndjson",
    Json = "json",
    Csv = "csv" | "tsv",
    Lines = "lines" | "txt",
});

impl Format {
    pub(super) fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    pub(super) fn read(
        self,
        source: &mut TextInput,
        header: &HeaderRules,
        visit: Visit,
    ) -> Result<FileFacts> {
        match self {
            Self::Csv => return sheet::read(source, header, visit),
            Self::Json => json::read_document(source, visit)?,
            Self::Jsonl => json::read_lines(source, visit)?,
            Self::Lines => source.each_line(|line, title| {
                if title.contains('\0') {
                    let hint = "if it is what `find -print0` wrote, give -0 and no --format";
                    return Err(Error::invalid("the line has a NUL character")
                        .at_line(line)
                        .hint(hint));
                }
                let mut record = RawRecord::default();
                record.give(Target::Title, title);
                visit(line, Ok(record))
            })?,
        }
        Ok(FileFacts::default())
    }
}
