//! clap's complaints as the queue's own errors, worded from the facts that clap attaches to them.

use std::error::Error as _;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::suggestions;
use crate::cli::output::quiet_if_closed;
use crate::error::{Error, OrCannot, Result, quoted, shortened};

/// Looks for `--json` by hand, because the arguments could not be parsed.
pub fn wants_json() -> bool {
    std::env::args_os()
        .take_while(|argument| argument != "--")
        .any(|argument| argument == "--json")
}

/// Prints help or the version, or returns the mistake.
pub fn explain(error: &clap::Error, definition: fn() -> clap::Command) -> Result<()> {
    if !error.use_stderr() {
        return quiet_if_closed(error.print().or_cannot("write to stdout"));
    }
    let invoked = invoked_command(definition());
    let full_name = invoked.get_bin_name().unwrap_or_default();
    let command = match invoked.get_name() {
        // `schedule submit` invites the same mistakes.
        "submit" => "submit",
        _ => full_name.split(' ').nth(1).unwrap_or_default(),
    };
    let own_cause = error
        .source()
        .and_then(|cause| cause.downcast_ref::<Error>());
    if let Some(cause) = own_cause {
        let argument = argument_name(&fact(error, ContextKind::InvalidArg));
        let mut hints = Vec::from_iter(cause.hint.as_ref().map(ToString::to_string));
        hints.extend(suggestions::for_value(command, &argument).map(str::to_owned));
        return Err(cause.clone().at(argument).hint(hints.join("; ")));
    }
    let mistake = Error::invalid(message(error, &invoked));
    let unknown_word = match error.kind() {
        ErrorKind::InvalidSubcommand => Some(fact(error, ContextKind::InvalidSubcommand)),
        ErrorKind::UnknownArgument => Some(fact(error, ContextKind::InvalidArg)),
        _ => None,
    };
    if let Some(word) = unknown_word
        && let Some(suggestion) = suggestions::for_word(command, &word)
    {
        return Err(mistake.hint(suggestion));
    }
    let see_help = format!("see `{full_name} --help`");
    Err(mistake.hint(match tip(error, command) {
        Some(tip) => format!("{tip}; {see_help}"),
        None => see_help,
    }))
}

/// Returns the command that the line names, as far as it could be read. Parsing gives the command its
/// full name, such as `claimq lane limit`.
fn invoked_command(definition: clap::Command) -> clap::Command {
    let mut root = definition.bin_name("claimq").ignore_errors(true);
    let matches = root
        .try_get_matches_from_mut(std::env::args_os())
        .unwrap_or_default();
    let (mut command, mut matches) = (&root, &matches);
    while let Some((name, inner_matches)) = matches.subcommand()
        && let Some(inner) = command.find_subcommand(name)
    {
        (command, matches) = (inner, inner_matches);
    }
    command.clone()
}

fn facts(error: &clap::Error, kind: ContextKind) -> Vec<String> {
    match error.get(kind) {
        None | Some(ContextValue::None) => Vec::new(),
        Some(ContextValue::Strings(several)) => several.clone(),
        Some(one) => vec![one.to_string()],
    }
}

fn fact(error: &clap::Error, kind: ContextKind) -> String {
    facts(error, kind).join(", ")
}

/// Returns `--lane` for `--lane <LANE>`, and `ID` for `[ID]...`.
fn argument_name(usage: &str) -> String {
    let first_word = usage.split(' ').next().unwrap_or_default();
    first_word
        .trim_matches(['<', '>', '[', ']', '.'])
        .to_owned()
}

fn message(error: &clap::Error, invoked: &clap::Command) -> String {
    let arguments = fact(error, ContextKind::InvalidArg);
    let argument = argument_name(&arguments);
    let value = fact(error, ContextKind::InvalidValue);
    match error.kind() {
        ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let names = invoked.get_subcommands().map(clap::Command::get_name);
            let choices = Vec::from_iter(names.filter(|name| *name != "help")).join(", ");
            format!("a subcommand is missing: one of {choices}")
        }
        ErrorKind::InvalidSubcommand => {
            let word = fact(error, ContextKind::InvalidSubcommand);
            format!("unrecognized subcommand {}", quoted(&word))
        }
        ErrorKind::UnknownArgument => format!("unexpected argument {}", quoted(&arguments)),
        ErrorKind::MissingRequiredArgument => {
            format!("a required argument is missing: {arguments}")
        }
        ErrorKind::ArgumentConflict => match fact(error, ContextKind::PriorArg) {
            same if same == arguments => format!("{argument} can be given only once"),
            none if none.is_empty() => {
                format!("{argument} cannot be used with the other arguments")
            }
            others => format!("{argument} cannot be used with {others}"),
        },
        ErrorKind::InvalidValue if value.is_empty() => format!("{argument} needs a value"),
        ErrorKind::InvalidValue => {
            let choices = fact(error, ContextKind::ValidValue);
            format!("{argument}: {} is not one of {choices}", quoted(&value))
        }
        ErrorKind::ValueValidation => {
            let cause = error.source().map(ToString::to_string).unwrap_or_default();
            let (value, cause) = (quoted(&value), shortened(&cause, 200));
            format!("{argument}: invalid value {value}: {cause}")
        }
        ErrorKind::TooManyValues => format!("{argument}: unexpected value {}", quoted(&value)),
        other => other
            .as_str()
            .unwrap_or("the arguments cannot be read")
            .to_owned(),
    }
}

fn tip(error: &clap::Error, command: &str) -> Option<String> {
    for kind in [
        ContextKind::SuggestedSubcommand,
        ContextKind::SuggestedArg,
        ContextKind::SuggestedValue,
    ] {
        // clap puts the likeliest last.
        let words = facts(error, kind);
        let similar = Vec::from_iter(words.iter().rev().take(2).map(|word| quoted(word)));
        if !similar.is_empty() {
            return Some(format!("you may mean {}", similar.join(" or ")));
        }
    }
    // Only free text can start with a hyphen, so only there is `--` the way out.
    let takes_free_text = matches!(command, "add" | "note" | "list");
    (takes_free_text && error.kind() == ErrorKind::UnknownArgument)
        .then(|| "put -- before words that start with a hyphen".to_owned())
}
