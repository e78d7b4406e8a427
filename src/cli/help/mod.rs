//! The shape of the help: commands in groups, flags under `headings`, and examples. `usage` explains a
//! line that does not parse, with `suggestions` for the words of other tools.

pub mod headings;
mod suggestions;
pub mod usage;

use clap::{Arg, ArgAction, Command};

/// Each example is a command line without its first word.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("Examples:", $("\n  claimq ", $line),+) };
}
pub(super) use examples;

/// The commands are grouped by who uses them, with the everyday ones first.
pub const GROUPS: [(&str, &[&str]); 7] = [
    (
        "Every day",
        &[
            "add", "list", "show", "status", "top", "start", "done", "note", "edit", "inbox",
            "report",
        ],
    ),
    ("Running commands", &["submit", "output", "wait"]),
    (
        "For workers and scripts",
        &[
            "work", "claim", "renew", "fail", "release", "reassign", "exec", "log",
        ],
    ),
    (
        "For authors",
        &[
            "triage", "answer", "review", "retry", "cancel", "close", "defer", "reopen", "trash",
            "restore", "undo",
        ],
    ),
    (
        "For whoever runs the queue",
        &[
            "init", "whoami", "account", "lane", "workers", "schedule", "notify", "sweep", "serve",
        ],
    ),
    (
        "Data in and out",
        &["import", "export", "backup", "check", "purge"],
    ),
    (
        "For agents and shells",
        &["agent", "prime", "mcp", "completions", "man"],
    ),
];

/// clap's own help flag has no heading, so it would come before the flags that have one.
pub fn flag() -> Arg {
    Arg::new("help")
        .short('h')
        .long("help")
        .action(ArgAction::Help)
        .global(true)
        .help("Print help: a summary with -h, and more with --help")
        .help_heading(headings::GLOBAL)
}

/// clap lists subcommands under one heading only, so the top-level help has a template of its own.
pub fn with_groups(command: Command) -> Command {
    let heading = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    // A command has no summary until it is built.
    let mut built = command.clone();
    built.build();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (group, names) in GROUPS {
        template += &format!("\n{heading}{group}:{heading:#}\n");
        for name in names {
            if let Some(about) = built.find_subcommand(name).and_then(Command::get_about) {
                template += &format!("  {literal}{name:<12}{literal:#} {about}\n");
            }
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(examples!(
        "add Resize banner --lane images --set file=banner.png",
        "work --lane images --drain -- ./resize {payload.file}",
        "help work",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::commands::definition;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        let definition = definition();
        let mut defined = Vec::from_iter(definition.get_subcommands().map(Command::get_name));
        grouped.sort_unstable();
        defined.sort_unstable();
        assert_eq!(grouped, defined);
    }
}
