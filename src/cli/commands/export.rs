//! `export`.

use clap::Args;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::cli::output::{Spool, progress};
use crate::error::Result;
use crate::exchange;

/// Write the whole queue as JSON Lines
#[derive(Args)]
#[command(after_help = examples!("export > queue.jsonl"))]
pub struct ExportArgs {}

impl ExportArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut spool = Spool::new();
        let bar = progress::counter(session, "Exporting", None);
        exchange::export(&session.open()?, spool.writer(), || bar.inc(1))?;
        drop(bar);
        spool.print_raw_json()
    }
}
