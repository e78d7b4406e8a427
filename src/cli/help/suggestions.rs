//! Where to send somebody who typed a word from another tool. Spelling alone would suggest the
//! wrong thing.

/// Returns the hint for a word that clap does not know, given to `command`.
pub fn for_word(command: &str, word: &str) -> Option<&'static str> {
    Some(match (command, word) {
        ("", "delete" | "rm" | "remove") => {
            "`claimq trash` puts a task away, and `claimq purge` deletes for good"
        }
        ("", "stop" | "kill") => "`claimq cancel` drops a task, and `claimq release` gives it back",
        ("", "search" | "find") => "`claimq list TEXT` searches",
        ("", "finish" | "complete") => "use `claimq done`",
        ("", "run" | "enqueue") => "`claimq submit -- COMMAND` queues a command",
        ("", "logs" | "follow" | "tail") => {
            "`claimq output` prints what a command wrote, and `claimq log` what happened"
        }
        ("", "pause" | "resume" | "parallel") => "`claimq lane` pauses, resumes and limits a lane",
        ("", "restart") => {
            "`claimq retry ID --start` runs a failed command again, and `claimq reopen` reruns \
             any other command"
        }
        ("", "clean") => "`claimq purge` deletes finished tasks",
        ("add" | "submit", "--delay") => "use --at, as in --at +1h",
        ("add" | "submit", "--group") => "use --lane",
        ("review", "approve" | "reject") => "use `claimq review accept` or `claimq review return`",
        ("list", "--trash" | "--trashed") => "use --stage trashed",
        ("defer", "--until") => "to delay a task until a time, use `claimq edit ID --at TIME`",
        (
            "retry" | "cancel" | "close" | "trash" | "done",
            "--all" | "--lane" | "--status" | "--type",
        ) => "pipe the ids in, as in `claimq list --status failed --format ids | claimq retry -`",
        ("work" | "exec" | "submit", _) if !word.starts_with('-') => "put -- before the command",
        ("export", _) if !word.starts_with('-') => {
            "the export goes to stdout, so use `claimq export > FILE`"
        }
        ("check", _) if !word.starts_with('-') => "name the file with --db",
        _ => return None,
    })
}

/// Returns the hint for a value that `command` cannot read.
pub fn for_value(command: &str, argument: &str) -> Option<&'static str> {
    Some(match (command, argument) {
        ("edit", "ID") => "put a flag such as --title before the text, or put -- before a command",
        ("edit", "--due" | "--at") => "to unset it, use --clear due or --clear at",
        ("restore", "ID") => "for an export, use `claimq import --restore`",
        ("list", "--status") => "the trash and drafts are under --stage",
        _ => return None,
    })
}
