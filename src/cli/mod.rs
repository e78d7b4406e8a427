//! The command line: parse, run one command, and turn its outcome into an exit code.
//!
//! `commands` has the commands, and the rest is what they share. On the way in, `flags` declares
//! common flags, `recording` captures a command to submit, `input` reads files and stdin, and
//! `prompt` asks a person. `session` finds the queue and the caller, `targets` finds the tasks, `act`
//! changes them and `waiting` waits for them. On the way out, `output` prints and `exit` has the
//! codes. `help` and `complete` describe the commands to people and to shells. `background` starts a
//! process that outlives this one, such as the `courier` that delivers notices.

mod act;
mod background;
mod commands;
mod complete;
mod courier;
mod exit;
mod flags;
mod help;
mod input;
mod key;
mod output;
mod prompt;
mod recording;
mod session;
mod targets;
mod waiting;

use clap::{CommandFactory, FromArgMatches};

use self::commands::{Cli, definition, definition_of};
use self::help::usage;
pub use self::session::Session;

fn parse() -> clap::error::Result<Cli> {
    let first_word = std::env::args_os().nth(1);
    let quick = first_word.and_then(|name| definition_of(&name));
    // Help needs the whole definition, which only a line that fails the quick parse pays for.
    let mut matches = (quick.unwrap_or_else(Cli::command).try_get_matches())
        .or_else(|_| definition().try_get_matches())?;
    Cli::from_arg_matches_mut(&mut matches)
}

pub fn run() -> u8 {
    complete::answer_if_asked(definition);
    let mut parsed = parse();
    if parsed.as_ref().is_ok_and(|cli| cli.session.offer_clock()) {
        // Times in words were read by this machine's clock.
        parsed = parse();
    }
    let (json, outcome) = match parsed {
        Ok(Cli { session, command }) => (session.json, command.unwrap_or_default().run(&session)),
        Err(error) => (
            usage::wants_json(),
            usage::explain(&error, definition).map(|()| exit::SUCCESS),
        ),
    };
    outcome.unwrap_or_else(|error| {
        output::report(&error, json);
        error.code.exit_status()
    })
}
