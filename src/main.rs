//! claimq: a task queue in one SQLite file. docs/architecture.md is the map of these modules.

mod cli;
mod error;
mod exchange;
mod keyword;
mod mcp;
mod model;
mod queue;
mod render;
mod spool;
#[cfg(test)]
mod testing;
mod time;
mod wire;
mod worker;

fn main() -> std::process::ExitCode {
    cli::run().into()
}
