//! `sweep`, `export`, `backup`, `check` and `purge`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::output::Spool;
use super::{Session, progress, prompt};
use crate::error::{Code, Error, Result};
use crate::exchange;
use crate::model::{Purge, follow_up};
use crate::queue::Swept;
use crate::render::counted;
use crate::time::{Span, Timestamp};

#[derive(Args)]
pub struct Sweep {
    /// How long a task may be quiet before a reminder, and again before an escalation
    #[arg(long, value_name = "DURATION", default_value_t = follow_up::DEFAULT_IDLE, value_parser = Span::parse_positive)]
    idle: Span,
}

impl Sweep {
    pub fn run(self, session: &Session) -> Result<()> {
        let swept @ Swept { expired, scheduled, follow_ups } =
            session.open()?.write(|writer| writer.sweep(self.idle))?;
        let (expired, scheduled) = (counted(expired, "claim"), counted(scheduled, "scheduled task"));
        session.confirm(
            &swept,
            &format!("{expired} taken back, {scheduled} created, {} sent", counted(follow_ups, "follow-up")),
        )
    }
}

pub fn export(session: &Session) -> Result<()> {
    let mut spool = Spool::new();
    let bar = progress::counter(session, "Exporting", None);
    session.open()?.read(|reader| exchange::export(reader, spool.writer(), || bar.inc(1)))?;
    drop(bar);
    spool.print_raw_json()
}

#[derive(Args)]
pub struct Backup {
    /// The file to write
    path: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
}

impl Backup {
    pub fn run(self, session: &Session) -> Result<()> {
        session.open()?.backup(&self.path, self.force)?;
        let path = self.path.to_string_lossy();
        session.confirm(&json!({ "path": path }), &format!("The queue is backed up in {path}"))
    }
}

pub fn check(session: &Session) -> Result<()> {
    let problems = session.open()?.read(|reader| reader.problems())?;
    if problems.is_empty() {
        return session.confirm(&json!({ "ok": true }), "The queue is sound");
    }
    Err(Error::new(Code::Damaged, format!("the queue file is damaged: {}", problems.join("; ")))
        .hint("`claimq export` and `claimq import --restore` rebuild derived values; for other damage, use a backup"))
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct PurgeTasks {
    /// Finished and trashed tasks that have not changed for this long
    #[arg(long, value_name = "DURATION", group = "which")]
    older_than: Option<Span>,
    /// Every task in the trash
    #[arg(long, group = "which")]
    trash: bool,
    /// Only count them
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl PurgeTasks {
    pub fn run(self, session: &Session) -> Result<()> {
        let purge = self.older_than.map_or(Purge::Trash, |age| Purge::FinishedBy(Timestamp::now() - age));
        let queue = session.open()?;
        let count = queue.read(|reader| reader.count_to_purge(purge))?;
        let tasks = counted(count, "task");
        if self.dry_run {
            return session
                .answer(&json!({ "purged": count, "dry_run": true }), || format!("{tasks} would be purged\n"));
        }
        let question = format!("Delete {tasks} for good?");
        let agreed = self.yes || (session.can_prompt() && (count == 0 || prompt::confirm(&question)?));
        if !agreed {
            return Err(Error::invalid(format!("purging {tasks} was not confirmed, so nothing was deleted"))
                .hint("add --yes to go ahead"));
        }
        let bar = progress::counter(session, "Purging", Some(count));
        let purged = queue.purge(purge, |purged| bar.set_position(purged))?;
        drop(bar);
        session.confirm(&json!({ "purged": purged, "dry_run": false }), &format!("{} purged", counted(purged, "task")))
    }
}
