//! The commands that move the queue's data in and out, and that verify it.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::{import, purge};
use crate::cli::Session;
use crate::cli::help::examples;
use crate::cli::output::{Spool, progress};
use crate::error::{Code, Error, Result};
use crate::exchange;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum DataCommand {
    Import(Box<import::ImportArgs>),
    /// Write the whole queue as JSON Lines
    #[command(after_help = examples!("export > queue.jsonl"))]
    Export,
    /// Copy the queue to a new file, even while it is in use
    #[command(after_help = examples!("backup nightly.db --force"))]
    Backup {
        /// The file to write
        path: PathBuf,
        /// Replace that file if it exists
        #[arg(long)]
        force: bool,
    },
    /// Verify the file, and every derived value in it
    #[command(after_help = examples!("check"))]
    Check,
    Purge(purge::PurgeArgs),
}

impl DataCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Import(command) => command.run(session),
            Self::Export => {
                let mut spool = Spool::new();
                let tick = progress::ticker(session, "Exporting", None);
                exchange::export(&session.open()?, spool.writer(), tick)?;
                spool.print_raw_json()
            }
            Self::Backup { path, force } => {
                session.open()?.backup(&path, force)?;
                let path = path.to_string_lossy();
                let line = format!("The queue is backed up in {path}");
                session.confirm(&json!({ "path": path }), &line)
            }
            Self::Check => check(session),
            Self::Purge(command) => command.run(session),
        }
    }
}

fn check(session: &Session) -> Result<()> {
    let problems = session.open()?.problems()?;
    if problems.is_empty() {
        return session.confirm(&json!({ "ok": true }), "The queue is sound");
    }
    let fault = format!("the queue file is damaged: {}", problems.join("; "));
    Err(Error::new(Code::Damaged, fault).hint(
        "`claimq export` and `claimq import --restore` rebuild derived values; \
         for other damage, use a backup",
    ))
}
