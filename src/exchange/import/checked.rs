//! The two readings of a file: one that checks it, and one that hands its rows to the queue.

use std::io::Read;
use std::path::Path;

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
use crate::exchange::trackers::{Origin, TaskFiles};
use crate::faults::Faults;
use crate::json::Fields;
use crate::model::{
    Clearable, ImportCoverage, ImportRow, NewTask, RowPlaces, Workflow, WorkflowDraft,
};
use crate::queue::{ImportTerms, Imported, Queue};
use crate::time::Span;

/// A file whose every row has been found sound, as far as that can be told without the queue.
pub struct CheckedImport {
    options: ImportOptions,
    records: Records,
    linked: LinkTargets,
    /// The program whose export the file is taken for.
    pub origin: Origin,
    pub survey: Survey,
}

/// Where each reading gets its records.
enum Records {
    OneFile(Input, Format),
    FileEach(TaskFiles),
}

impl Records {
    fn places(&self) -> RowPlaces {
        match self {
            Self::OneFile(..) => RowPlaces::Lines,
            Self::FileEach(files) => files.places(),
        }
    }
}

impl CheckedImport {
    pub fn read(
        source: Box<dyn Read>,
        options: ImportOptions,
        progress: impl FnMut(),
    ) -> Result<Self> {
        let mut input = Input::new(source, options.encoding);
        let (origin, format) = options.recognise(&mut input)?;
        let records = if origin == Origin::Backlog {
            Records::FileEach(TaskFiles::of_file(
                &mut input,
                &options.path,
                options.encoding,
            )?)
        } else {
            Records::OneFile(input, format)
        };
        Self::check(records, origin, options, progress)
    }

    /// Reads the folder that the options name.
    pub fn read_folder(options: ImportOptions, progress: impl FnMut()) -> Result<Self> {
        let origin = options.recognise_folder()?;
        let files = TaskFiles::of_folder(&options.path, options.encoding)?;
        Self::check(Records::FileEach(files), origin, options, progress)
    }

    fn check(
        records: Records,
        origin: Origin,
        options: ImportOptions,
        mut progress: impl FnMut(),
    ) -> Result<Self> {
        let mut import = Self {
            options,
            records,
            linked: LinkTargets::default(),
            origin,
            survey: Survey::default(),
        };
        import.survey = import.each_row(&mut progress, &mut |_| Ok(()))?;
        // Only the whole file shows that `done` is no yes-or-no column, or whose a number is.
        if import.survey.has_count_named_done {
            import.options.map.push("done=".parse()?);
        }
        let LinkTargets { numbers, pinned } = &import.linked;
        let may_have_wrong_links = numbers.values().any(Option::is_none) || !pinned.is_empty();
        if import.survey.has_count_named_done || may_have_wrong_links {
            import.survey = import.each_row(&mut || (), &mut |_| Ok(()))?;
        }
        Ok(import)
    }

    pub fn is_paths(&self) -> bool {
        self.options.is_paths
    }

    pub fn apply(
        &mut self,
        queue: &Queue,
        dry_run: bool,
        mut progress: impl FnMut(),
    ) -> Result<Imported> {
        // In a plain row, an empty field has its default, and so says nothing.
        let covers = |target| self.origin != Origin::Plain && self.survey.targets.contains(&target);
        let clearable = [
            (Target::Description, Clearable::Description),
            (Target::DueAt, Clearable::DueAt),
            (Target::ScheduledFor, Clearable::ScheduledFor),
        ];
        let cleared = clearable.into_iter().filter(|(target, _)| covers(*target));
        let mut extra_fields = self.survey.extra_fields.iter();
        let terms = ImportTerms {
            dry_run,
            update: self.options.update,
            coverage: ImportCoverage {
                cleared_if_empty: cleared.map(|(_, field)| field).collect(),
                has_tags: covers(Target::Tags),
            },
            has_own_ids: extra_fields.any(|name| Fields::canonical(name) == "id"),
            lane: self.options.defaults.lane.clone(),
            reuses_ids: self.origin.tracker().reuses_ids,
            places: self.records.places(),
        };
        queue.import(&terms, |add| self.each_row(&mut progress, add).map(drop))
    }

    fn each_row(
        &mut self,
        progress: &mut dyn FnMut(),
        visit: &mut dyn FnMut(ImportRow) -> Result<()>,
    ) -> Result<Survey> {
        let (mut survey, mut faults) = (Survey::default(), Faults::default());
        let mut reader = RowReader::new(&self.options, self.origin, &mut self.linked);
        let (tracker, header) = (self.origin.tracker(), reader.mapping.header());
        let places = self.records.places();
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
                    progress();
                    visit(row)
                }
                Err(found) => found
                    .into_iter()
                    .try_for_each(|fault| faults.add(places.locate(fault, line))),
            }
        };
        let mut outcome = match &mut self.records {
            Records::FileEach(files) => files.read(take),
            Records::OneFile(input, _) if self.options.is_paths => {
                read_paths(input.rewound()?, take)
            }
            Records::OneFile(input, format) => input.text(|text| match tracker.reader {
                Some(reader) => reader(text, take),
                None => format.read(text, &header, take),
            }),
        };
        if let Ok(facts) = &mut outcome {
            survey.note_facts(std::mem::take(facts), &mut reader.mapping);
            if !self.options.is_workflow {
                for fault in missing_columns(&survey, &reader.mapping) {
                    faults.add(fault)?;
                }
            }
            let is_unclear = tracker.has_links_of_unknown_direction;
            for name in survey.unread_columns().filter(|name| is_unclear(name)) {
                faults.add(unclear_links(name))?;
            }
        }
        faults.finish(outcome)?;
        Ok(survey)
    }
}

/// Reads the workflow of a schedule as `import FILE` would, but its times are durations that count
/// from the slot. `due_in` is for the rows that have none.
pub fn read_workflow(
    source: Box<dyn Read>,
    path: &Path,
    defaults: NewTask,
    due_in: Option<Span>,
) -> Result<Workflow> {
    let options = ImportOptions {
        defaults: NewTask {
            blocked_by: Vec::new(),
            after: Vec::new(),
            parent: None,
            ..defaults
        },
        is_workflow: true,
        map: vec![MapFlag::Column {
            target: Target::After,
            name: Target::After.to_string(),
        }],
        ..ImportOptions::of_file(path)
    };
    let mut draft = WorkflowDraft::default();
    CheckedImport::read(source, options, || ())?.each_row(&mut || (), &mut |mut row| {
        row.due_in = row.due_in.or(due_in);
        draft.push(row)
    })?;
    draft.finish()
}

/// Returns a fault for each column that `--map` names and the file lacks, unless the file is empty.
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
