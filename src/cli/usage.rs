//! clap's complaints as the queue's own errors, and keywords as clap's values.

use std::error::Error as _;
use std::ffi::OsStr;
use std::marker::PhantomData;
use std::str::FromStr;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser, ValueParserFactory};
use clap::error::{ContextKind, ErrorKind};

use super::suggestions;
use crate::error::{Attempt, Error, Result, shortened};
use crate::exchange::Format;
use crate::keyword::Keyword;
use crate::model::{
    Clearable, DescriptionFormat, Event, Priority, Role, Sort, Stage, Status, StatusChoice, Visibility,
};

/// Looked for by hand, because the arguments could not be parsed.
pub fn wants_json() -> bool {
    std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json")
}

/// Prints help or the version, or returns the mistake.
pub fn explain(error: &clap::Error) -> Result<()> {
    if !error.use_stderr() {
        return super::quiet_if_closed(error.print().trying("write to stdout"));
    }
    let typed_command = std::env::args_os().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    if let Some(cause) = error.source().and_then(|source| source.downcast_ref::<Error>()) {
        let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let argument = argument.split(' ').next().unwrap_or_default().trim_matches(['<', '>', '[', ']', '.']);
        let hints = cause.hint.as_deref().into_iter().chain(suggestions::for_value(&typed_command, argument));
        return Err(cause.clone().at(argument).hint(hints.collect::<Vec<_>>().join("; ")));
    }
    let text = error.render().to_string();
    let usage = text.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap_or("claimq COMMAND");
    let command: Vec<_> = usage.split(' ').take_while(|word| !word.starts_with(['[', '<', '-'])).collect();
    let see_help = format!("see `{} --help`", command.join(" "));
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let choices = text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let choices: Vec<_> =
            choices.filter_map(|line| line.split_whitespace().next()).filter(|word| *word != "help").collect();
        return Err(Error::invalid(format!("a subcommand is missing: one of {}", choices.join(", "))).hint(see_help));
    }
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let cause = Error::invalid(shortened(&cause.split_whitespace().collect::<Vec<_>>().join(" "), 300));
    let unknown = error.get(ContextKind::InvalidSubcommand).or(error.get(ContextKind::InvalidArg));
    let unknown = unknown.filter(|_| matches!(error.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument));
    let parent = command.get(1).copied().unwrap_or_default();
    if let Some(suggestion) = unknown.and_then(|word| suggestions::for_word(parent, &word.to_string())) {
        return Err(cause.hint(suggestion));
    }
    let tips = text.lines().filter_map(|line| line.trim().strip_prefix("tip: ")).map(|tip| shortened(tip, 200));
    // Only free text can start with a hyphen, so only there is `--` the way out.
    let tips = tips.filter(|tip| !tip.starts_with("to pass") || matches!(parent, "add" | "note" | "list"));
    Err(cause.hint(tips.chain([see_help]).collect::<Vec<_>>().join("; ")))
}

/// Reads a keyword in any of its spellings, and lists the plain ones for help and completion.
#[derive(Clone)]
pub struct KeywordParser<K>(Vec<&'static str>, PhantomData<K>);

impl<K: FromStr<Err = Error> + Clone + Send + Sync + 'static> TypedValueParser for KeywordParser<K> {
    type Value = K;

    fn parse_ref(&self, command: &clap::Command, arg: Option<&clap::Arg>, value: &OsStr) -> Result<K, clap::Error> {
        StringValueParser::new().try_map(|text| text.parse::<K>()).parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}

/// For an argument that takes only the statuses in which a task can start.
pub fn unstarted_status() -> KeywordParser<Status> {
    KeywordParser(Status::ALL.iter().filter(|status| status.is_unstarted()).map(|s| s.as_str()).collect(), PhantomData)
}

macro_rules! parsed_as_keywords {
    ($($name:ty $(= $words:expr)?),+) => {$(
        impl ValueParserFactory for $name {
            type Parser = KeywordParser<Self>;

            fn value_parser() -> Self::Parser {
                KeywordParser(parsed_as_keywords!(@words $($words)?), PhantomData)
            }
        }
    )+};
    (@words) => { Self::words() };
    (@words $words:expr) => { $words };
}

parsed_as_keywords!(
    Clearable,
    DescriptionFormat,
    Event,
    Format,
    Priority,
    Role,
    Sort,
    Stage,
    Status,
    Visibility,
    super::list::ListFormat,
    StatusChoice = [vec!["open"], Status::words()].concat()
);
