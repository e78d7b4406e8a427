//! The two readings of a file: one that checks it, and one that hands its rows to the queue.

use std::io::Read;

use super::identity::LinkTargets;
use super::mapping::Mapping;
use super::options::ImportOptions;
use super::row::RowReader;
use super::survey::Survey;
use crate::error::{Error, Result, quoted};
use crate::exchange::columns::Target;
use crate::exchange::export::{HEADER_FIELD, is_header};
use crate::exchange::input::Input;
use crate::exchange::map_flag::{MapFlag, map_flag};
use crate::exchange::record::{RawRecord, Visit};
use crate::exchange::syntax::{Format, read_paths};
use crate::exchange::trackers::Origin;
use crate::faults::Faults;
use crate::json::Fields;
use crate::model::{Clearable, ImportCoverage, ImportRow};
use crate::queue::{ImportTerms, Imported, Queue};

/// A file whose every row has been found sound, as far as that can be told without the queue.
pub struct CheckedImport {
    options: ImportOptions,
    input: Input,
    format: Format,
    linked: LinkTargets,
    /// The program whose export the file is taken for.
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
            linked: LinkTargets::default(),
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
        let mut extra_fields = self.survey.extra_fields.iter();
        let terms = ImportTerms {
            dry_run,
            update: self.options.update,
            coverage: ImportCoverage {
                cleared_if_empty: cleared.map(|(_, field)| field).collect(),
                has_tags: self.origin != Origin::Plain && has(Target::Tags),
            },
            has_own_ids: extra_fields.any(|name| Fields::canonical(name) == "id"),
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

    pub(super) fn each_row(
        &mut self,
        visit: &mut dyn FnMut(ImportRow) -> Result<()>,
    ) -> Result<Survey> {
        let (mut survey, mut faults) = (Survey::default(), Faults::default());
        let mut reader = RowReader::new(&self.options, self.origin, &mut self.linked);
        let (tracker, header) = (self.origin.tracker(), reader.mapping.header());
        let take: Visit = &mut |line, record| {
            let row = match record {
                Ok(record) if is_export_header(&record) => {
                    let fault = Error::invalid("this is an export of a whole queue").at_line(line);
                    return Err(
                        fault.hint("rebuild it in a new file with `claimq import --restore`")
                    );
                }
                Ok(record) => reader.read(line, record, &mut survey),
                Err(fault) => Err(vec![fault]),
            };
            match row {
                Ok(None) => Ok(()),
                Ok(Some(row)) => {
                    survey.note_row(&row);
                    visit(row)
                }
                Err(found) => found
                    .into_iter()
                    .try_for_each(|fault| faults.add(fault.at_line(line))),
            }
        };
        let facts = if self.options.is_paths {
            read_paths(self.input.rewound()?, take)
        } else {
            self.input.text(|text| match tracker.reader {
                Some(reader) => reader(text, take),
                None => self.format.read(text, &header, take),
            })
        };
        if let Ok(facts) = &facts {
            survey.note_facts(facts, &mut reader.mapping);
            for fault in missing_columns(&survey, &reader.mapping) {
                faults.add(fault)?;
            }
            let is_unclear = tracker.has_links_of_unknown_direction;
            for name in survey.unread_columns().filter(|name| is_unclear(name)) {
                faults.add(unclear_links(name))?;
            }
        }
        faults.finish(facts)?;
        Ok(survey)
    }
}

/// A fault for each column that `--map` names and the file lacks. An empty file has no such fault.
fn missing_columns(survey: &Survey, mapping: &Mapping) -> Vec<Error> {
    let present = survey.columns.iter().take(30);
    let present = Vec::from_iter(present.map(|column| quoted(&column.name))).join(", ");
    let fault = |name| {
        Error::invalid(format!("--map: the file has no column {}", quoted(name)))
            .hint(format!("it has {present}"))
    };
    let missing = mapping.missing_columns().filter(|_| !present.is_empty());
    missing.map(fault).collect()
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

fn is_export_header(record: &RawRecord) -> bool {
    matches!(record.cells.first(), Some((name, _)) if **name == *HEADER_FIELD)
        || matches!(record.known.first(), Some((_, title)) if is_header(title.written()))
}
