//! Adding the tasks of a file, all or none.
//!
//! The file is read once to check it and to make a `survey`, and again under the write lock, so
//! that only one row is in memory at a time. In each reading, `mapping` sorts a record's cells,
//! `values` types them, and `row` builds the row, with its `identity`, `payload` and `notes`.

mod identity;
mod mapping;
mod notes;
mod payload;
mod row;
mod survey;
#[cfg(test)]
mod tests;
mod values;
mod workflow;

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

pub use survey::Survey;
pub use workflow::read_workflow;

use super::columns::{MapFlag, Target, map_flag};
use super::export::{HEADER_FIELD, is_header};
use super::input::Input;
use super::opening::Opening;
use super::record::{Layout, Record, Visit};
use super::syntax::{Format, Header, read_paths};
use super::text_input::at_line;
use super::trackers::Origin;
use crate::error::{Error, Result, quoted};
use crate::faults::Faults;
use crate::json::Fields;
use crate::markup::DescriptionFormat;
use crate::model::{Clearable, Coverage, ImportRow, NewTask};
use crate::queue::{ImportTerms, Imported, Queue};
use crate::time::DateOrder;
use identity::Linked;
use mapping::Mapping;
use row::RowReader;

pub struct ImportOptions {
    /// The file's name hints at what it is. `-` is stdin.
    pub path: PathBuf,
    pub format: Option<Format>,
    pub from: Option<Origin>,
    /// The input is file names that each end in NUL.
    pub is_paths: bool,
    pub encoding: &'static Encoding,
    pub map: Vec<MapFlag>,
    pub date_order: Option<DateOrder>,
    pub dedupe: bool,
    pub update: bool,
    pub defaults: NewTask,
    pub description_format: DescriptionFormat,
    pub is_workflow: bool,
}

impl ImportOptions {
    /// With no flags.
    fn of_file(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            format: None,
            from: None,
            is_paths: false,
            encoding: encoding_rs::UTF_8,
            map: Vec::new(),
            date_order: None,
            dedupe: false,
            update: false,
            defaults: NewTask::default(),
            description_format: DescriptionFormat::Markdown,
            is_workflow: false,
        }
    }

    /// What the file is, and its format. Its name counts only where its content leaves that open.
    fn recognise(&self, input: &mut Input) -> Result<(Origin, Format)> {
        let is_lines = self.is_paths || self.format == Some(Format::Lines);
        match self.from.unwrap_or(Origin::Plain) {
            origin if is_lines && (origin == Origin::Plain || origin.is_prose()) => {
                return Ok((origin, Format::Lines));
            }
            origin if is_lines => {
                let fault = format!("{} is not one title on each line", origin.label());
                return Err(Error::invalid(fault).hint("leave out --format lines, or --from"));
            }
            _ => {}
        }
        let named = self.format.or(Format::of_path(&self.path));
        let opening = Opening::of(input, &self.path, named)?;
        let origin = self.from.unwrap_or_else(|| Origin::of(&opening));
        if origin == Origin::Plain {
            let header = || Mapping::new(origin.tracker(), &self.map).header();
            let format = named.unwrap_or_else(|| opening.plain_format(&header().titles));
            return Ok((origin, format));
        }
        if self.dedupe && self.from.is_none() {
            let format = if origin.is_prose() {
                " --format lines"
            } else {
                ""
            };
            return Err(Error::invalid(format!(
                "this looks like {}, and reading it so would not give the keys of --dedupe",
                origin.label()
            ))
            .hint(format!(
                "give --from plain{format} to key each row by its lane and title, or --from {origin} to \
                 read it as what it is"
            )));
        }
        Ok((origin, opening.format))
    }
}

/// A file whose every row has been found sound, as far as that can be told without the queue.
pub struct CheckedImport {
    options: ImportOptions,
    input: Input,
    format: Format,
    linked: Linked,
    /// As what it is read.
    pub origin: Origin,
    pub survey: Survey,
}

impl CheckedImport {
    pub fn read(
        source: Box<dyn Read>,
        options: ImportOptions,
        mut progress: impl FnMut(),
    ) -> Result<Self> {
        let mut input = Input::new(source, options.encoding);
        let (origin, format) = options.recognise(&mut input)?;
        let mut import = Self {
            options,
            input,
            format,
            linked: Linked::default(),
            origin,
            survey: Survey::default(),
        };
        import.check(&mut progress)?;
        Ok(import)
    }

    pub fn is_paths(&self) -> bool {
        self.options.is_paths
    }

    fn check(&mut self, progress: &mut dyn FnMut()) -> Result<()> {
        self.survey = self.each_row(&mut |_| {
            progress();
            Ok(())
        })?;
        // Only the whole file shows that `done` is no yes-or-no column, or whose a number is.
        if self.survey.has_count_named_done {
            self.options.map.push(MapFlag::Column {
                target: Target::Done,
                name: String::new(),
            });
        }
        if self.survey.has_count_named_done || self.linked.needs_second_reading() {
            self.survey = self.each_row(&mut |_| Ok(()))?;
        }
        Ok(())
    }

    pub fn apply(
        &mut self,
        queue: &Queue,
        dry_run: bool,
        mut progress: impl FnMut(),
    ) -> Result<Imported> {
        let has = |target| self.survey.targets.contains(&target);
        let clearable = [
            (Target::Description, Clearable::Description),
            (Target::DueAt, Clearable::DueAt),
            (Target::ScheduledFor, Clearable::ScheduledFor),
        ];
        // In a plain row, an empty field has its default, and so says nothing.
        let cleared = clearable
            .into_iter()
            .filter(|(target, _)| self.origin != Origin::Plain && has(*target));
        let terms = ImportTerms {
            dry_run,
            update: self.options.update,
            coverage: Coverage {
                cleared_if_empty: cleared.map(|(_, field)| field).collect(),
                has_tags: self.origin != Origin::Plain && has(Target::Tags),
            },
            has_own_ids: self
                .survey
                .extra_fields
                .iter()
                .any(|name| Fields::canonical(name) == "id"),
            lane: self.options.defaults.lane.clone(),
        };
        queue.import(&terms, |add| {
            self.each_row(&mut |row| {
                progress();
                add(row)
            })?;
            Ok(())
        })
    }

    fn each_row(&mut self, visit: &mut dyn FnMut(ImportRow) -> Result<()>) -> Result<Survey> {
        let (mut survey, mut faults) = (Survey::default(), Faults::default());
        let mut reader = RowReader::new(&self.options, self.origin, &mut self.linked);
        let header = reader.mapping.header();
        let source = Records {
            is_paths: self.options.is_paths,
            origin: self.origin,
            format: self.format,
            header,
        };
        let layout = source.read(&mut self.input, &mut |line, record| {
            if record.as_ref().is_ok_and(is_export_header) {
                return Err(
                    at_line(line)(Error::invalid("this is an export of a whole queue"))
                        .hint("rebuild it in a new file with `claimq import --restore`"),
                );
            }
            match record
                .map_err(|fault| vec![fault])
                .and_then(|record| reader.read(line, record, &mut survey))
            {
                Ok(None) => {}
                Ok(Some(row)) => {
                    survey.note_row(&row);
                    visit(row)?;
                }
                Err(found) => {
                    for fault in found {
                        faults.add(at_line(line)(fault))?;
                    }
                }
            }
            Ok(())
        });
        if let Ok(layout) = &layout {
            for name in &layout.header {
                reader.mapping.reading(name);
            }
            survey.note_layout(layout, &reader.mapping);
            for name in reader
                .mapping
                .missing_columns()
                .filter(|_| !survey.columns.is_empty())
            {
                let names: Vec<String> = survey
                    .columns
                    .iter()
                    .take(30)
                    .map(|column| quoted(&column.name))
                    .collect();
                let fault =
                    Error::invalid(format!("--map: the file has no column {}", quoted(name)));
                faults.add(fault.hint(format!("it has {}", names.join(", "))))?;
            }
            let is_unclear = self.origin.tracker().has_links_of_unknown_direction;
            for name in survey.unread_columns().filter(|name| is_unclear(name)) {
                faults.add(unclear_links(name))?;
            }
        }
        faults.finish(layout)?;
        Ok(survey)
    }
}

/// How the input is cut into records.
struct Records {
    is_paths: bool,
    origin: Origin,
    format: Format,
    header: Header,
}

impl Records {
    fn read(&self, input: &mut Input, visit: Visit) -> Result<Layout> {
        if self.is_paths {
            read_paths(input.bytes()?, visit)?;
            return Ok(Layout::default());
        }
        input.text(|text, meter| match self.origin.tracker().reader {
            Some(reader) => reader(text, meter, visit),
            None => self.format.read(text, meter, &self.header, visit),
        })
    }
}

/// Without these links, tasks would be ready before their prerequisites.
fn unclear_links(column: &str) -> Error {
    let [inward, outward] =
        [Target::BlockedBy, Target::Blocks].map(|target| map_flag(&format!("{target}={column}")));
    Error::invalid(format!(
        "the links in {} could point either way",
        quoted(column)
    ))
    .hint(format!(
        "give {inward} if each row waits for those issues, or {outward} if they wait for it"
    ))
}

fn is_export_header(record: &Record) -> bool {
    record
        .cells
        .first()
        .is_some_and(|(name, _)| **name == *HEADER_FIELD)
        || record
            .known
            .first()
            .is_some_and(|(_, title)| is_header(title.written()))
}
