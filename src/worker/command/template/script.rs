//! Finding the arguments that an interpreter would run as code, such as the one after `sh -c`.
//!
//! An interpreter may stand anywhere in the command, behind `nice`, `env` or `docker run`.

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// How a family of programs is given its code.
struct Interpreter {
    names: &'static [&'static str],
    /// The short options that make the next operand code. A family with none always takes code.
    code_options: &'static [char],
    /// The short options that take the next argument as their value.
    value_options: &'static [char],
    /// How many operands may come before the code's option, as the user does in `su ada -c`.
    operands: usize,
    /// How its code gets a value safely, with `{}` for the placeholder.
    safe_form: &'static str,
}

const LONG_CODE_OPTIONS: [&str; 3] = ["--command", "--eval", "--print"];
const SSH_VALUE_OPTIONS: &[u8] = b"BbcDEeFIiJLlmOoPpQRSWw";
const SHELL_FORM: &str = r#"sh -c 'echo "$1"' sh {}"#;

const INTERPRETERS: [Interpreter; 7] = [
    Interpreter {
        names: &[
            "sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "yash", "zsh",
        ],
        code_options: &['c'],
        value_options: &['o', 'O'],
        operands: 0,
        safe_form: SHELL_FORM,
    },
    Interpreter {
        names: &["su", "runuser", "sg", "flock", "script"],
        code_options: &['c'],
        value_options: &['s', 'g', 'w'],
        operands: 1,
        safe_form: SHELL_FORM,
    },
    Interpreter {
        names: &["python", "pypy"],
        code_options: &['c'],
        value_options: &['W', 'X'],
        operands: 0,
        safe_form: "python3 -c 'import sys; print(sys.argv[1])' {}",
    },
    Interpreter {
        names: &["perl", "ruby", "lua"],
        code_options: &['e', 'E'],
        value_options: &['I'],
        operands: 0,
        safe_form: "perl -e 'print $ARGV[0]' -- {}",
    },
    Interpreter {
        names: &["node", "nodejs"],
        code_options: &['e', 'p'],
        value_options: &['r'],
        operands: 0,
        safe_form: "node -e 'console.log(process.argv[1])' -- {}",
    },
    Interpreter {
        names: &["php"],
        code_options: &['r'],
        value_options: &['d'],
        operands: 0,
        safe_form: "php -r 'echo $argv[1];' -- {}",
    },
    Interpreter {
        names: &["awk", "gawk", "mawk"],
        code_options: &[],
        value_options: &['v', 'F'],
        operands: 0,
        safe_form: "awk -v value={} 'BEGIN { print value }'",
    },
];

pub struct Script<'a> {
    /// The script's place among the arguments.
    pub place: usize,
    pub program: &'a str,
    interpreter: &'static Interpreter,
}

impl Script<'_> {
    pub fn is_for_a_shell(&self) -> bool {
        self.interpreter.safe_form == SHELL_FORM
    }

    pub fn safe_form(&self, placeholder: impl Display) -> String {
        let form = self.interpreter.safe_form;
        let form = form.replace("{}", &placeholder.to_string());
        format!(
            "pass it as an argument, like {form}; or write {{{placeholder}}} to keep the braces"
        )
    }
}

pub fn find(arguments: &[OsString]) -> Vec<Script<'_>> {
    let mut scripts = Vec::new();
    for (start, argument) in arguments.iter().enumerate() {
        let program = argument.to_str().unwrap_or_default();
        let name = program.rsplit('/').next().unwrap_or_default();
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if let Some(interpreter) = INTERPRETERS.iter().find(|one| one.names.contains(&name))
            && let Some(offset) = interpreter.place_of_code(&arguments[start + 1..])
        {
            scripts.push(Script {
                place: start + 1 + offset,
                program,
                interpreter,
            });
        }
    }
    scripts
}

/// Where the words start that `ssh` joins into a script for the shell on its host.
pub fn remote_command(arguments: &[OsString]) -> Option<usize> {
    let mut rest = arguments.iter().enumerate();
    rest.find(|(_, word)| Path::new(word).ends_with("ssh"))?;
    let mut has_host = false;
    while let Some((place, word)) = rest.next() {
        match word.as_bytes() {
            [b'-', letters @ ..] => {
                // An option's value is the rest of its word, or else the next word.
                let mut letters = letters.iter();
                if letters.any(|one| SSH_VALUE_OPTIONS.contains(one)) && letters.next().is_none() {
                    rest.next();
                }
            }
            _ if has_host => return Some(place),
            _ => has_host = true,
        }
    }
    None
}

impl Interpreter {
    fn place_of_code(&self, arguments: &[OsString]) -> Option<usize> {
        let (mut expects_code, mut operands) = (self.code_options.is_empty(), 0);
        let mut arguments = arguments.iter().enumerate();
        while let Some((place, argument)) = arguments.next() {
            let argument = argument.to_string_lossy();
            if argument.starts_with("--") {
                match argument.split_once('=') {
                    Some((option, _)) if LONG_CODE_OPTIONS.contains(&option) => return Some(place),
                    _ => expects_code |= LONG_CODE_OPTIONS.contains(&&*argument),
                }
            } else if let Some(cluster) = argument.strip_prefix(['-', '+']) {
                let attached = cluster.trim_start_matches(|c: char| c.is_ascii_alphabetic());
                let letters = &cluster[..cluster.len() - attached.len()];
                // A program that always takes code takes it from a file after -f.
                if self.code_options.is_empty() && letters.starts_with('f') {
                    return None;
                }
                let has_code_option = letters.contains(self.code_options);
                if has_code_option && !attached.is_empty() {
                    return Some(place);
                }
                expects_code |= has_code_option;
                if attached.is_empty() && letters.ends_with(self.value_options) {
                    arguments.next();
                }
            } else if expects_code {
                return Some(place);
            } else if operands == self.operands {
                return None;
            } else {
                operands += 1;
            }
        }
        None
    }
}
