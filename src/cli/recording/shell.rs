//! Commands that are lines for a shell: `--shell`, and each line of `--lines`.

use std::path::Path;

use crate::error::{Error, Result};

/// The shells that read all that `sh` does. Others, such as fish and csh, have languages of their own.
const KNOWN_SHELLS: [&str; 3] = ["bash", "zsh", "ksh"];

/// The shell for a user whose `SHELL` is `own`. On another host it may be in another folder.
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

/// Each command, with the number of its first line. As in a script, blank lines and comments are
/// no commands, and a backslash at the end of a line continues it.
pub fn commands_in(script: &str) -> impl Iterator<Item = (u64, Result<String>)> {
    let is_command = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let is_continued = |line: &str| (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
    let mut lines = (1..).zip(script.lines());
    std::iter::from_fn(move || {
        let (number, mut line) = lines.find(|(_, line)| is_command(line))?;
        let mut command = line.to_owned();
        while is_continued(line) {
            let Some((_, next)) = lines.next() else {
                let cut_short =
                    Error::invalid("the command ends with a backslash, and no line follows")
                        .hint("add the rest of the command, or remove the backslash");
                return Some((number, Err(cut_short)));
            };
            // The shell joins the lines, since only it knows whether the backslash is in quotes.
            (command, line) = (command + "\n" + next, next);
        }
        Some((number, Ok(command)))
    })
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
        let script = "a \\\n  b \\\n#c\n\n# d \\\ne \\\\\nf \\";
        let commands = commands_in(script).map(|(number, command)| (number, command.ok()));
        assert_eq!(
            Vec::from_iter(commands),
            [
                (1, Some("a \\\n  b \\\n#c".to_owned())),
                (6, Some("e \\\\".to_owned())),
                (7, None)
            ]
        );
    }
}
