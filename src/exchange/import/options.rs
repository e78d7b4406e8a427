//! What the flags of an import say, and how they settle what kind of file it is.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::mapping::Mapping;
use crate::error::{Error, Result};
use crate::exchange::input::Input;
use crate::exchange::map_flag::MapFlag;
use crate::exchange::sample::Sample;
use crate::exchange::syntax::Format;
use crate::exchange::trackers::Origin;
use crate::markup::DescriptionFormat;
use crate::model::NewTask;
use crate::time::DateOrder;

pub struct ImportOptions {
    /// The file's name hints at what it is. `-` is stdin.
    pub path: PathBuf,
    pub format: Option<Format>,
    pub from: Option<Origin>,
    /// Whether the input is file names that each end in NUL.
    pub is_paths: bool,
    pub encoding: &'static Encoding,
    pub map: Vec<MapFlag>,
    pub date_order: Option<DateOrder>,
    pub dedupe: bool,
    pub update: bool,
    pub defaults: NewTask,
    pub description_format: DescriptionFormat,
    /// Whether times are durations that count from the slot of a schedule.
    pub is_workflow: bool,
}

impl ImportOptions {
    /// Returns the options of `import FILE` with no flags.
    pub(super) fn of_file(path: &Path) -> Self {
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

    /// Only Backlog.md keeps its tasks in a folder.
    pub(super) fn recognise_folder(&self) -> Result<Origin> {
        let origin = self.from.unwrap_or(Origin::Backlog);
        if origin == Origin::Backlog && self.format.is_none() && !self.is_paths {
            return Ok(origin);
        }
        let fault = format!("{} is a folder, and not a file", self.path.display());
        Err(Error::invalid(fault)
            .hint("name a file; for a Backlog.md folder, leave out --from, --format and -0"))
    }

    /// Returns what the file is, and its format. Its name counts only where its content leaves doubt.
    pub(super) fn recognise(&self, input: &mut Input) -> Result<(Origin, Format)> {
        if self.is_paths || self.format == Some(Format::Lines) {
            let origin = self.from.unwrap_or(Origin::Plain);
            if origin == Origin::Plain || origin.is_prose() {
                return Ok((origin, Format::Lines));
            }
            let fault = format!("{} is not one title on each line", origin.label());
            return Err(Error::invalid(fault).hint("leave out --format lines, or --from"));
        }
        let named = self.format.or(Format::of_path(&self.path));
        let sample = Sample::of(input, &self.path, named)?;
        let origin = self.from.unwrap_or_else(|| Origin::of(&sample));
        if origin == Origin::Plain {
            let header = || Mapping::new(origin.tracker(), &self.map).header();
            let format = named.unwrap_or_else(|| sample.plain_format(&header().titles));
            return Ok((origin, format));
        }
        if self.dedupe && self.from.is_none() {
            let format = if origin.is_prose() {
                " --format lines"
            } else {
                ""
            };
            return Err(Error::invalid(format!(
                "the file looks like {}, and in that format rows do not get the keys of --dedupe",
                origin.label()
            ))
            .hint(format!(
                "give --from plain{format} to key each row by its lane and title, or --from \
                 {origin} to read the file in its own format"
            )));
        }
        Ok((origin, sample.format))
    }
}
