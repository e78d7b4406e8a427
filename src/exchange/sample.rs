//! The start of a file, by which a tracker recognises its own.

use std::io::Read;
use std::path::Path;

use super::columns::UsualName;
use super::input::Input;
use super::syntax::{Format, SAMPLE_BYTES, first_objects, first_rows};
use crate::error::Result;
use crate::json::Fields;

pub struct Sample {
    /// The name of the file, in lower case.
    pub file_name: String,
    /// The format is `Json` or `Jsonl` if the file starts with objects, and otherwise `Csv`.
    pub format: Format,
    pub is_array: bool,
    /// The canonical names in each of the first objects, or in each row that could be a header.
    names: Vec<Vec<String>>,
    /// The text itself, or nothing if the file is JSON or a sheet.
    prose: Option<String>,
}

impl Sample {
    /// `named` is what a flag or the file's extension says. Whatever cannot be read is left for the
    /// real reading to report.
    pub fn of(input: &mut Input, path: &Path, named: Option<Format>) -> Result<Self> {
        let mut bytes = Vec::new();
        input.text(|source| Ok(source.take(SAMPLE_BYTES).read_to_end(&mut bytes).is_ok()))?;
        let text = String::from_utf8_lossy(&bytes);
        let mut names = Vec::new();
        if text.trim_start().starts_with(['[', '{']) {
            names = input.text(|source| Ok(first_objects(source)))?;
        }
        let is_array = !names.is_empty() && text.trim_start().starts_with('[');
        let first_line = text.trim_start().lines().next().unwrap_or_default();
        let format = if names.is_empty() {
            names = first_rows(&bytes);
            Format::Csv
        } else if is_array || named == Some(Format::Json) || !first_line.trim_end().ends_with('}') {
            Format::Json
        } else {
            Format::Jsonl
        };
        for name in names.iter_mut().flatten() {
            *name = Fields::canonical(name);
        }
        let file_name = path.file_name().unwrap_or_default();
        let file_name = file_name.to_string_lossy().to_lowercase();
        let is_named_as_prose = [".md", ".markdown", ".txt"]
            .iter()
            .any(|end| file_name.ends_with(end));
        // A sentence can have a title between commas, but the next line seldom has as many.
        let is_header = |rows: &[Vec<String>]| {
            matches!(rows, [row, next] if row.len() > 1 && row.len() == next.len())
                && rows[0].iter().any(|name| name == "title")
        };
        let has_header = !is_named_as_prose && names.windows(2).any(is_header);
        let is_prose = format == Format::Csv
            && !has_header
            && !matches!(named, Some(Format::Csv | Format::Json));
        Ok(Self {
            file_name,
            format,
            is_array,
            names,
            prose: is_prose.then(|| text.into_owned()),
        })
    }

    /// Whether one object, or the header, has all of these names.
    pub fn has(&self, wanted: &[&str]) -> bool {
        self.has_by_any_name(|_| None, wanted)
    }

    /// Whether one object, or the header, has all of these names or others that stand for them.
    pub fn has_by_any_name(&self, usual_name: UsualName, wanted: &[&str]) -> bool {
        /// The columns by which a file is recognised are among its first.
        const COLUMNS_TRIED: usize = 50;
        let wanted: Vec<String> = wanted.iter().map(|name| Fields::canonical(name)).collect();
        self.names.iter().any(|names| {
            let tried = names.iter().take(COLUMNS_TRIED);
            let usual = tried.filter_map(|name| usual_name(name));
            let usual: Vec<String> = usual.map(Fields::canonical).collect();
            wanted
                .iter()
                .all(|name| names.contains(name) || usual.contains(name))
        })
    }

    /// Guesses the format of plain rows. A header has one of `titles`. What is neither JSON nor a
    /// sheet is refused as JSON Lines, because any text would pass as titles.
    pub fn plain_format(&self, titles: &[String]) -> Format {
        let is_header = |(place, row): (usize, &Vec<String>)| {
            (place == 0 || row.len() > 1) && row.iter().any(|name| titles.contains(name))
        };
        if self.is_sheet() && !self.names.iter().enumerate().any(is_header) {
            Format::Jsonl
        } else {
            self.format
        }
    }

    pub fn has_titles_throughout(&self) -> bool {
        self.names
            .iter()
            .all(|names| names.iter().any(|name| name == "title"))
    }

    pub fn is_sheet(&self) -> bool {
        self.format == Format::Csv
    }

    /// Returns the lines that are not blank, of a file that is neither JSON nor a sheet.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.prose.iter().flat_map(|text| text.lines());
        lines.filter(|line| !line.trim().is_empty())
    }
}
