//! The command line: parse, run one command, and turn its outcome into an exit code.
//!
//! `commands` has a file for each command, and the rest is what they share. On the way in,
//! `arguments`, `task_flags` and `keywords` declare common flags, `input` reads files and stdin,
//! `prompt` asks a person, and `usage` explains a line that does not parse. `session` finds the
//! queue and the caller, `targets` finds the tasks, and `act` is the path of every change to them.
//! On the way out, `output` and `long_table` print, and `progress` draws bars. `help` and
//! `complete` describe the commands to people and to shells.

mod act;
mod arguments;
mod commands;
mod complete;
mod help;
mod input;
mod keywords;
mod long_table;
mod output;
mod progress;
mod prompt;
mod recording;
mod session;
mod suggestions;
mod targets;
mod task_flags;
mod usage;
mod verdict;
mod waiting;

use std::ffi::OsStr;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::Command;
use self::session::Session;
use crate::error::{Error, Result};
use crate::json;
use crate::render::text::{inert_json, many_lines};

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

/// The definition of one command alone. clap copies the global flags into every subcommand that it
/// is given, which for all of them is a cost that each call would notice.
fn definition_of(name: &OsStr) -> Option<clap::Command> {
    let root = || clap::Command::new("claimq");
    let command = Command::augment_subcommands(root())
        .find_subcommand(name)?
        .clone();
    Some(
        Session::augment_args(root())
            .max_term_width(HELP_WIDTH)
            .subcommand(command),
    )
}

fn parse() -> clap::error::Result<Cli> {
    let first_word = std::env::args_os().nth(1);
    let mut matches = match first_word.and_then(|name| definition_of(&name)) {
        Some(one_command) => one_command.try_get_matches()?,
        // The overview in the help needs every command built, which only a failed parse pays for.
        None => Cli::command()
            .try_get_matches()
            .or_else(|_| definition().try_get_matches())?,
    };
    Cli::from_arg_matches_mut(&mut matches)
}

pub fn run() -> u8 {
    complete::answer_if_asked();
    let mut parsed = parse();
    if parsed.as_ref().is_ok_and(|cli| cli.session.offer_clock()) {
        // Times in words were read by this machine's clock.
        parsed = parse();
    }
    let (json, outcome) = match parsed {
        Ok(Cli { session, command }) => (session.json, command.unwrap_or_default().run(&session)),
        Err(error) => (
            usage::wants_json(),
            usage::explain(&error).map(|()| SUCCESS),
        ),
    };
    match outcome {
        Ok(status) => status,
        Err(error) => {
            report(&error, json);
            error.code.exit_status()
        }
    }
}

fn report(error: &Error, json: bool) {
    if json {
        output::tell(&inert_json(&json::error(error).to_string()));
        return;
    }
    let label = |text: &'static str| console::style(text).for_stderr().bold();
    output::tell(&format!(
        "{} {}",
        label("error:").red(),
        many_lines(&error.message)
    ));
    if let Some(hint) = &error.hint {
        let hint = hint.to_string();
        output::tell(&format!("{} {}", label("hint:").cyan(), many_lines(&hint)));
    }
}

/// The reader of a listing may stop whenever it has seen enough.
fn quiet_if_closed(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.closed_pipe => Ok(()),
        outcome => outcome,
    }
}
