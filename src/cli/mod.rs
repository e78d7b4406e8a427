//! The command line: parse, run one command, and turn its outcome into an exit code.

mod account;
mod act;
mod add;
mod claim;
mod commands;
mod complete;
mod decide;
mod edit;
mod exec;
mod help;
mod holder;
mod import;
mod inbox;
mod init;
mod input;
mod lane;
mod list;
mod log;
mod maintain;
mod manual;
mod note;
mod output;
mod progress;
mod prompt;
mod schedule;
mod session;
mod show;
mod suggestions;
mod task_flags;
mod triage;
mod usage;
mod wait;
mod work;

use std::ffi::OsStr;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::Command;
use self::session::Session;
use crate::error::{Error, Result};
use crate::render::text::many_lines;
use crate::wire;

const HELP_WIDTH: usize = 100;

const SUCCESS: u8 = 0;
/// Nothing to claim, or a timeout passed.
const NOTHING: u8 = 3;
/// A task that was waited for or worked on did not succeed.
const UNSUCCESSFUL: u8 = 8;

/// A task queue in one SQLite file, shared by people, cron jobs, shell workers and AI agents
#[derive(Parser)]
#[command(name = "claimq", version, max_term_width = HELP_WIDTH)]
struct Cli {
    #[command(flatten)]
    session: Session,
    #[command(subcommand)]
    command: Option<Command>,
}

/// The one definition behind parsing, help, man pages and completions.
fn definition() -> clap::Command {
    help::with_groups(Cli::command())
}

/// The definition of one command alone. clap copies the global flags into every subcommand that it is given, which
/// for all of them is a cost that each call would notice.
fn definition_of(name: &OsStr) -> Option<clap::Command> {
    let root = || clap::Command::new("claimq");
    let command = Command::augment_subcommands(root()).find_subcommand(name)?.clone();
    Some(Session::augment_args(root()).max_term_width(HELP_WIDTH).subcommand(command))
}

pub fn run() -> u8 {
    complete::answer_if_asked();
    let definition = std::env::args_os().nth(1).and_then(|name| definition_of(&name)).unwrap_or_else(definition);
    let parsed = definition.try_get_matches().and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches));
    let (json, outcome) = match parsed {
        Ok(Cli { session, command }) => (session.json, command.unwrap_or(Command::Status).run(&session)),
        Err(error) => (usage::wants_json(), usage::explain(&error).map(|()| SUCCESS)),
    };
    outcome.unwrap_or_else(|error| report(&error, json))
}

fn report(error: &Error, json: bool) -> u8 {
    if json {
        output::tell(&crate::render::text::inert_json(&wire::error(error).to_string()));
    } else {
        let label = |text: &'static str| console::style(text).for_stderr().bold();
        output::tell(&format!("{} {}", label("error:").red(), many_lines(&error.message)));
        error.hint.iter().for_each(|hint| output::tell(&format!("{} {}", label("hint:").cyan(), many_lines(hint))));
    }
    error.code.exit_status()
}

/// The reader of a listing may stop whenever it has seen enough.
fn quiet_if_closed(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if error.closed_pipe { Ok(()) } else { Err(error) })
}
