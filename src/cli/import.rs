//! `import`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use encoding_rs::Encoding;
use serde_json::json;

use super::task_flags::TaskFlags;
use super::{Session, input, output, progress};
use crate::error::{Error, Result, quoted};
use crate::exchange::{CheckedExport, CheckedImport, Format, ImportOptions};
use crate::model::NewTask;
use crate::queue::Writer;
use crate::render::counted;
use crate::render::text::one_line;

#[derive(Args)]
pub struct Import {
    /// The file, or - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// lines is one title on each line [default: the file's extension, or else jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// The file's encoding, like windows-1252; a byte-order mark overrides it
    #[arg(long, default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
    /// Key each row by its lane and title, so that importing it again adds nothing
    #[arg(long)]
    dedupe: bool,
    /// Check everything and count, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Rebuild a whole queue from an export, in a new file
    #[arg(long, conflicts_with_all = ["format", "dedupe"])]
    restore: bool,
    #[command(flatten, next_help_heading = "Defaults for the rows")]
    defaults: TaskFlags,
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    let respelled = || Encoding::for_label_no_replacement(label.replace('-', "").as_bytes());
    Encoding::for_label_no_replacement(label.as_bytes()).or_else(respelled).ok_or_else(|| {
        Error::invalid(format!("unknown encoding {}", quoted(label)))
            .hint("use a name like utf-16le, windows-1252 or shift_jis")
    })
}

impl Import {
    pub fn run(self, session: &Session) -> Result<()> {
        let description_format = self.defaults.routed.content.description_format;
        let defaults = self.defaults.into_task()?;
        if self.file == Path::new("-") && std::io::stdin().is_terminal() {
            session.remark("Reading from the keyboard; end with Ctrl-D.");
        }
        refuse_binary(&self.file)?;
        if self.restore {
            if defaults != NewTask::default() {
                return Err(Error::invalid("a restore takes no defaults for its tasks").hint("leave out those flags"));
            }
            return restore(session, &self.file, self.dry_run);
        }
        let format = self.format.unwrap_or_else(|| Format::of_path(&self.file));
        let options =
            ImportOptions { format, encoding: self.encoding, dedupe: self.dedupe, defaults, description_format };
        let mut checked = {
            let bar = progress::counter(session, "Reading", None);
            CheckedImport::read(input::open(&self.file)?, options, || bar.inc(1))?
        };
        // Tried on a scratch queue first, so that a refusal leaves no new file behind.
        if checked.survey.refers_to_queue && !self.dry_run && session.access()?.is_missing() {
            write(session, true, |writer| checked.apply(writer, || ()))?;
        }
        let imported = {
            let bar = progress::counter(session, "Importing", Some(checked.survey.rows));
            write(session, self.dry_run, |writer| checked.apply(writer, || bar.inc(1)))?
        };
        if checked.survey.rows_above_header > 0 {
            output::tell(&format!("Left out {} above the header", counted(checked.survey.rows_above_header, "row")));
        }
        if !checked.survey.extra_fields.is_empty() {
            let names: Vec<_> = checked.survey.extra_fields.iter().map(|name| quoted(name)).collect();
            output::tell(&one_line(&format!("These fields go into the payload: {}", names.join(", "))));
        }
        let (tasks, skipped) = (counted(imported.created, "task"), imported.skipped);
        match self.dry_run {
            true => session.answer(&imported, || format!("{tasks} would be created, and {skipped} skipped\n")),
            false => session.confirm(&imported, &format!("{tasks} created, and {skipped} skipped")),
        }
    }
}

fn refuse_binary(file: &Path) -> Result<()> {
    let (kind, hint) = match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "xlsx" | "xls" | "ods" | "numbers" => ("a workbook", "save the sheet as CSV, and import that"),
        "db" | "sqlite" => {
            ("a database", "a backup needs no import: name it with --db, or copy it into the queue's place")
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{} is {kind}, and not a text file", file.display())).hint(hint))
}

fn restore(session: &Session, file: &Path, dry_run: bool) -> Result<()> {
    let mut checked = {
        let bar = progress::counter(session, "Reading", None);
        CheckedExport::read(input::open(file)?, || bar.inc(1))?
    };
    let tasks = {
        let bar = progress::counter(session, "Restoring", Some(checked.records));
        write(session, dry_run, |writer| checked.restore(writer, || bar.inc(1)))?
    };
    let (json, tasks) = (json!({ "created": tasks, "skipped": 0 }), counted(tasks, "task"));
    match dry_run {
        true => session.answer(&json, || format!("{tasks} would be restored\n")),
        false => session.confirm(&json, &format!("{tasks} restored; issue the accounts' keys again")),
    }
}

/// A dry run does all the work and then undoes it, so it finds every fault that the real one would.
fn write<T>(session: &Session, dry_run: bool, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
    let queue = if dry_run { session.access()?.open_or_scratch() } else { session.open_or_create() }?;
    queue.write_or_rehearse(!dry_run, work)
}
