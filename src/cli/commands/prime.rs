//! `prime`.

use clap::Args;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::Result;
use crate::render::primer::{self, SHELL_LOOP};

/// Tell an agent who it is, what it holds and how to go on
///
/// It prints under 2 KB and changes nothing, so it suits a hook that runs whenever an agent starts or
/// loses its context.
#[derive(Args)]
#[command(after_help = examples!("prime"))]
pub struct PrimeArgs {}

impl PrimeArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open_or_empty()?;
        let (state, location) = (queue.primer()?, queue.location());
        let json = primer::json(&state, location, SHELL_LOOP);
        session.answer(&json, || primer::text(&state, location))
    }
}
