//! Commands that are lines for a shell: `--shell`, and each line of `--lines`.

use std::path::Path;

use crate::error::{Error, Result};

/// These shells read all that `sh` does. Others, such as fish and csh, have languages of their own.
const KNOWN_SHELLS: [&str; 3] = ["bash", "zsh", "ksh"];

/// Returns the shell for a user whose `SHELL` is `own`. On another host it may be elsewhere.
pub fn shell_for(own: Option<&str>, any_host: bool) -> &str {
    let name = own.and_then(|path| Path::new(path).file_name()?.to_str());
    let is_known = |name: &&str| {
        KNOWN_SHELLS
            .contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c)))
    };
    match own.zip(name.filter(is_known)) {
        Some((_, name)) if any_host => name,
        Some((path, _)) => path,
        None => "sh",
    }
}

/// The shell and the line of a command that is one line for a shell.
pub fn parts_of(argv: &[String]) -> Option<(&str, &str)> {
    let is_shell = |word: &str| word.ends_with("/sh") || shell_for(Some(word), false) == word;
    match argv {
        [shell, flag, line] if flag == "-c" && is_shell(shell) => Some((shell, line)),
        _ => None,
    }
}

/// A line without the backslashes that continue it.
pub fn joined(line: &str) -> String {
    line.replace("\\\n", "")
}

/// Returns each command, with the number of its first line. As in a script, blank lines and comments
/// are no commands, and a backslash at the end of a line continues it.
pub fn commands_in(script: &str) -> impl Iterator<Item = (u64, Result<String>)> {
    let is_comment = |line: &str| line.trim_start().starts_with('#') && !line.contains('\r');
    let is_command = move |line: &str| !line.trim().is_empty() && !is_comment(line);
    let mut lines = (1..).zip(script.lines());
    std::iter::from_fn(move || {
        let (number, first) = lines.find(|(_, line)| is_command(line))?;
        Some((
            number,
            command_from(first, lines.by_ref().map(|(_, line)| line)),
        ))
    })
}

fn command_from<'a>(mut line: &'a str, mut rest: impl Iterator<Item = &'a str>) -> Result<String> {
    let mut command = line.to_owned();
    while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
        if ends_in_comment(line) {
            return Err(
                Error::invalid("the backslash is in a comment, so it continues nothing")
                    .hint("remove the comment, or the backslash"),
            );
        }
        line = rest.next().ok_or_else(|| {
            Error::invalid("the command ends with a backslash, and no line follows")
                .hint("add the rest of the command, or remove the backslash")
        })?;
        // The shell joins the lines, since only it knows whether the backslash is in quotes.
        command = command + "\n" + line;
    }
    if command.contains('\r') {
        // An editor shows a line break there, while a shell reads on.
        return Err(
            Error::invalid("the line has a carriage return in the middle")
                .hint("if carriage returns end your lines, pass the input through: tr '\\r' '\\n'"),
        );
    }
    Ok(command)
}

/// Only in a comment does one more letter change no word.
fn ends_in_comment(line: &str) -> bool {
    let words = |line: &str| shell_words::split(line).ok();
    words(line).is_some_and(|before| Some(before) == words(&format!("{line}x")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shell_that_reads_sh_takes_its_place() {
        for (own, any_host, expected) in [
            (Some("/opt/bin/bash"), false, "/opt/bin/bash"),
            (Some("/opt/bin/zsh-5.9"), true, "zsh-5.9"),
            (Some("/bin/ksh93"), false, "/bin/ksh93"),
            (Some("/usr/bin/fish"), false, "sh"),
            (Some("/usr/sbin/nologin"), false, "sh"),
            (None, false, "sh"),
        ] {
            assert_eq!(shell_for(own, any_host), expected);
        }
    }

    #[test]
    fn only_an_unescaped_backslash_outside_a_comment_continues_a_line() {
        let script = "a '#' $# \\\n  b \\\n#c\n\n# d \\\ne \\\\\nf \\";
        let commands = commands_in(script).map(|(number, command)| (number, command.ok()));
        assert_eq!(
            Vec::from_iter(commands),
            [
                (1, Some("a '#' $# \\\n  b \\\n#c".to_owned())),
                (6, Some("e \\\\".to_owned())),
                (7, None)
            ]
        );
    }
}
