//! `import`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use encoding_rs::Encoding;
use serde_json::json;

use crate::cli::flags::task::TaskFlags;
use crate::cli::help::examples;
use crate::cli::help::headings::GlobalsLast;
use crate::cli::output::{self, progress};
use crate::cli::{Session, input};
use crate::error::{Code, Error, Result};
use crate::exchange::{CheckedExport, CheckedImport, Format, ImportOptions, MapFlag, Origin};
use crate::model::NewTask;
use crate::queue::{Queue, Restored};
use crate::render::{self, counted};
use crate::secrets;
use crate::time::DateOrder;

/// Add the tasks of a file, or of another tracker's export, all or none
///
/// claimq recognises exports of Jira, Linear, Todoist, GitHub, Taskwarrior, beads and LH Tasks. It
/// also reads a Backlog.md folder or task, a todo.txt and a Markdown checklist.
///
/// In any other file, name each column after a task's JSON field, or use --map. The remaining
/// columns go into the payload. A row is skipped if its key is already in the queue.
///
/// To undo an import, give the new tasks' ids to `claimq trash` and then to `claimq purge`.
#[derive(Args)]
#[command(after_help = examples!(
    "import plan.csv --dry-run",
    "import plan.csv --update --map status:Shipped=resolved --date-order dmy",
    "import backlog/",
    "import --format lines --dedupe --lane video < files.txt",
    "import --restore queue.jsonl --db new.db",
))]
#[command(globals_last())]
pub struct ImportArgs {
    /// The file, a Backlog.md folder, or - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The tracker that wrote the file; plain means claimq's own field names [default: detected]
    #[arg(long, value_name = "NAME")]
    from: Option<Origin>,
    /// The file's format; lines means one title on each line [default: detected]
    #[arg(long)]
    format: Option<Format>,
    /// Read file names as find -print0 writes them, and put each in payload.path
    #[arg(short = '0', long, conflicts_with_all = ["format", "from", "encoding", "map"])]
    null: bool,
    /// The file's encoding, like windows-1252; a byte-order mark overrides it
    #[arg(long, default_value = "utf-8", value_parser = input::encoding)]
    encoding: &'static Encoding,
    /// Read a field from a column, or translate a value with FIELD:VALUE=NEW; may be repeated
    #[arg(long, value_name = "FIELD=COLUMN")]
    map: Vec<MapFlag>,
    /// Whether the day or the month comes first in a date like 03/04/2027
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Key each row by its lane and title, so that a second import adds nothing
    #[arg(long)]
    dedupe: bool,
    /// If a row's key is already in the queue, update that task from the row
    #[arg(long)]
    update: bool,
    /// Check the file and show how claimq reads it, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Rebuild a whole queue from an export, in a new file or schema
    #[arg(long, conflicts_with_all = ["format", "dedupe", "from", "null", "map", "date_order", "update"])]
    restore: bool,
    #[command(flatten, next_help_heading = "Defaults for the rows")]
    defaults: TaskFlags,
}

impl ImportArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let description_format = self.defaults.template.content.description_format;
        let defaults = self.defaults.into_task(session)?;
        if self.file == Path::new("-") && std::io::stdin().is_terminal() {
            session.remark("Reading from the keyboard; end with Ctrl-D.");
        }
        refuse_binary(&self.file)?;
        if self.restore {
            if defaults != NewTask::default() {
                return Err(Error::invalid("a restore takes no defaults for its tasks")
                    .hint("leave out those flags"));
            }
            return restore(session, &self.file, self.dry_run);
        }
        let is_folder = self.file != Path::new("-") && self.file.is_dir();
        let source = (!is_folder).then(|| input::open(&self.file)).transpose()?;
        let options = ImportOptions {
            path: self.file,
            format: self.format,
            from: self.from,
            is_paths: self.null,
            encoding: self.encoding,
            map: self.map,
            date_order: self.date_order,
            dedupe: self.dedupe,
            update: self.update,
            defaults,
            description_format,
            is_workflow: false,
        };
        let tick = progress::ticker(session, "Reading", None);
        let mut checked = match source {
            Some(source) => CheckedImport::read(source, options, tick)?,
            None => CheckedImport::read_folder(options, tick)?,
        };
        // The import is tried on a scratch queue first, so that a refusal leaves no new file behind.
        if checked.survey.refers_to_queue && !self.dry_run && session.access()?.is_missing() {
            checked.apply(&open(session, true)?, true, || ())?;
        }
        let tick = progress::ticker(session, "Importing", Some(checked.survey.rows));
        let imported = checked.apply(&open(session, self.dry_run)?, self.dry_run, tick)?;
        let remarks = render::import::remarks(&checked, &imported);
        remarks.iter().for_each(|remark| output::tell(remark));
        let created = &imported.created;
        let mut answer = json!({ "created": created.count(), "skipped": imported.skipped });
        if self.update {
            answer["updated"] = imported.updated.into();
        }
        let counts = render::import::counts(&imported, self.update, self.dry_run);
        if !self.dry_run {
            answer["created_ids"] = created.written().into();
            session.remark(&counts);
            // Cron would mail this line, so an import that had nothing else to say keeps it for a terminal.
            if let Some(way_back) = render::import::way_back(created)
                && (session.is_watched() || !remarks.is_empty())
            {
                session.tell(&way_back);
            }
            return session.answer(&answer, String::new);
        }
        // The ids of a dry run will go to other tasks.
        answer["created_ids"] = json!([]);
        let reading = render::import::reading(&checked.survey, output::screen());
        if session.json {
            output::tell(reading.trim_end());
        }
        session.answer(&answer, || format!("{reading}\n{counts}\n"))
    }
}

fn refuse_binary(file: &Path) -> Result<()> {
    let extension = file.extension().unwrap_or_default().to_string_lossy();
    let (kind, hint) = match extension.to_lowercase().as_str() {
        "xlsx" | "xls" | "ods" | "numbers" => {
            ("a workbook", "save the sheet as CSV, and import that")
        }
        "db" | "sqlite" => (
            "a database",
            "a backup needs no import: name it with --db, or copy it into the queue's place",
        ),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{} is {kind}, and not a text file", file.display())).hint(hint))
}

fn restore(session: &Session, file: &Path, dry_run: bool) -> Result<()> {
    let tick = progress::ticker(session, "Reading", None);
    let mut checked = CheckedExport::read(input::open(file)?, tick)?;
    let queue = open_to_restore(session, dry_run)?;
    let tick = progress::ticker(session, "Restoring", Some(checked.records));
    let Restored {
        tasks,
        commands,
        strangers,
    } = checked.restore(&queue, dry_run, tick)?;
    if !dry_run {
        // The old queue could delete the saved environments before the new one has marked them.
        secrets::tidy(&queue);
    }
    drop(queue);
    let json = json!({ "created": tasks, "skipped": 0, "commands": commands, "authors_without_login": strangers });
    let tasks = counted(tasks, "task");
    if commands > 0 {
        session.tell(&format!(
            "The export has {}, which `claimq work --commands` runs. Start a worker only if you \
             trust the export's source",
            counted(commands, "command")
        ));
    }
    if !strangers.is_empty() {
        let login = match session.access()?.location.file() {
            Some(_) => "Unix user on this host",
            None => "role on the server",
        };
        let names = Vec::from_iter(strangers.iter().map(|name| &**name)).join(", ");
        session.tell(&format!(
            "These authors of commands or schedules have no {login}: {}. Their commands wait for a \
             worker that has `--trust NAME`, or that runs under their name",
            render::text::one_line(&names)
        ));
    }
    if dry_run {
        return session.answer(&json, || format!("{tasks} would be restored\n"));
    }
    let line = format!(
        "{tasks} restored; an export has no keys, so an account that had one needs a new key"
    );
    session.confirm(&json, &line)
}

/// A restore creates a queue on a server too.
fn open_to_restore(session: &Session, dry_run: bool) -> Result<Queue> {
    let access = session.access()?;
    let is_missing =
        |error: &Error| error.code == Code::NotFound && access.location.file().is_none();
    match open(session, dry_run) {
        Err(error) if is_missing(&error) && dry_run => access.scratch(),
        Err(error) if is_missing(&error) => Ok(session.create()?.0),
        opened => opened,
    }
}

fn open(session: &Session, dry_run: bool) -> Result<Queue> {
    if dry_run {
        session.access()?.open_or_scratch()
    } else {
        session.open_or_create()
    }
}
