//! The headings in the help of the commands that have the most flags.
//!
//! The commands share their flags but differ in which are common, so the order is kept here and not
//! beside each flag. Only help and man pages need it, so a line that parses never pays for it.

use clap::{Arg, Command};
use itertools::Itertools;

/// A heading, and the ids of the flags under it.
type Section = (&'static str, &'static [&'static str]);

const COMMON: &str = "Common options";
pub const GLOBAL: &str = "Global options";

/// More possible values than this do not fit on a flag's line of `-h`.
const MOST_VALUES_ON_A_LINE: usize = 4;

const PAYLOAD: Section = ("Payload", &["set", "payload", "payload_file"]);
const REVIEW: Section = ("Review", &["review", "reviewer", "no_review"]);
const STATE: Section = ("Starting state", &["status", "stage"]);
const ORIGIN: Section = (
    "Scripts and other systems",
    &["key", "source", "source_id", "token"],
);

#[rustfmt::skip]
pub const ADD: &[Section] = &[
    (COMMON, &["lane", "priority", "due", "assign", "tag", "description"]),
    ("When the task runs", &["at", "blocked_by", "after", "parent", "mutex", "max_retries"]),
    ("Describing the task", &["kind", "description_file", "description_format"]),
    PAYLOAD,
    REVIEW,
    STATE,
    ORIGIN,
];

#[rustfmt::skip]
pub const SUBMIT: &[Section] = &[
    (COMMON, &["start", "jobs", "shell", "lane", "after", "at", "max_retries"]),
    ("How the command runs", &["lines", "task_timeout", "env", "any_host"]),
    ("When the command runs", &["priority", "blocked_by", "parent", "mutex"]),
    ("The background worker", &["slot_env", "trust"]),
    (
        "Describing the task",
        &[
            "title", "tag", "kind", "assign", "due", "description", "description_file",
            "description_format",
        ],
    ),
    PAYLOAD,
    REVIEW,
    STATE,
    ORIGIN,
];

#[rustfmt::skip]
pub const WORK: &[Section] = &[
    (COMMON, &["lane", "commands", "jobs", "drain", "verbose", "dry_run"]),
    ("Which tasks to take", &["kind", "any", "fair", "trust"]),
    ("How commands run", &["handlers", "pipe", "expand", "slot_env"]),
    ("Starting and stopping", &["start", "once", "until_done", "halt_after"]),
    ("Timeouts and retries", &["task_timeout", "backoff", "lease", "grace"]),
    ("Output", &["quiet", "tag_output", "output_dir", "keep_output"]),
];

#[rustfmt::skip]
pub const LIST: &[Section] = &[
    (COMMON, &["all", "status", "lane", "tag", "mine", "limit"]),
    ("Searching", &["words", "places", "error"]),
    ("Filtering by state", &["ready", "blocked", "stage"]),
    ("Filtering by field", &["priority", "kind", "without_tag", "parent", "schedule", "source"]),
    ("Filtering by account", &["assigned", "unassigned", "author", "completed_by"]),
    ("Filtering by time", &["overdue", "due_before", "finished_after"]),
    ("Output", &["sort", "format", "columns", "count"]),
];

/// clap prints headings in the order of their flags, and `mut_arg` moves a flag to the end.
pub fn arrange(mut command: Command, sections: &[Section]) -> Command {
    for (heading, ids) in sections {
        for (place, id) in ids.iter().enumerate() {
            command = command.mut_arg(id, |flag| {
                on_one_line(flag).help_heading(heading).display_order(place)
            });
        }
    }
    command.globals_last()
}

/// clap gives a command the global flags before its own, so a command that has headings needs this.
pub trait GlobalsLast {
    fn globals_last(self) -> Self;
}

impl GlobalsLast for Command {
    fn globals_last(self) -> Self {
        let globals = self.get_arguments().filter(|flag| flag.is_global_set());
        let ids = Vec::from_iter(globals.map(|flag| flag.get_id().clone()));
        (ids.iter()).fold(self, |command, id| command.mut_arg(id, |flag| flag))
    }
}

/// Moves a long list of possible values from `-h` to `--help`.
fn on_one_line(flag: Arg) -> Arg {
    let values = flag.get_possible_values();
    if values.len() <= MOST_VALUES_ON_A_LINE || flag.is_hide_possible_values_set() {
        return flag;
    }
    let shown = values.iter().filter(|value| !value.is_hide_set());
    let names = shown.map(|value| value.get_name()).join(", ");
    let help = flag.get_long_help().or(flag.get_help());
    let help = help.cloned().unwrap_or_default();
    flag.long_help(format!("{help}\n\n[possible values: {names}]"))
        .hide_possible_values(true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::commands::definition;

    #[test]
    fn every_command_has_the_global_flags_last() {
        let mut root = definition().disable_help_subcommand(true);
        root.build();
        let mut unseen = vec![&root];
        while let Some(command) = unseen.pop() {
            let headings = command.get_arguments().filter_map(Arg::get_help_heading);
            assert_eq!(headings.unique().last(), Some(GLOBAL), "{command}");
            unseen.extend(command.get_subcommands());
        }
    }
}
