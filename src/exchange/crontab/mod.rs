//! A user's crontab, read as Vixie cron and cronie read it.
//!
//! This file reads its lines, `times` the fields that say when a job runs, and `command` what it runs.

mod command;
#[cfg(test)]
mod tests;
mod times;

use std::collections::BTreeMap;
use std::io::Read;

use encoding_rs::Encoding;

use self::times::Times;
use super::text_input;
use crate::error::{Error, Result};
use crate::faults::Faults;
use crate::model::{LARGE_TEXT_BYTES, too_long};
use crate::time::Zone;

/// Each job keeps its own copy of the variables, so both are limited.
const MOST_JOBS: usize = 1000;
const MOST_VARIABLES: usize = 1000;
const VARIABLE_BYTES: usize = 64 << 10;

const BLANKS: [char; 2] = [' ', '\t'];

pub type Assignments = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Crontab {
    pub jobs: Vec<Job>,
    pub left: Vec<LeftToCron>,
    /// What a line that is added at the end would be given.
    pub variables: Assignments,
}

#[derive(Debug)]
pub struct Job {
    pub line: u64,
    /// The line's times as claimq spells them, with the meaning that they have for cron.
    pub cron: String,
    /// The line's times and command, with single spaces between the times.
    pub text: String,
    pub command: String,
    /// The text after the first `%`.
    pub stdin: Option<String>,
    /// The assignments above the line.
    pub variables: Assignments,
    /// cronie's `-n` mails only the output of a failure.
    pub mails_only_failures: bool,
    /// What cron makes of the line, if that may be a surprise.
    pub remarks: Vec<String>,
}

#[derive(Debug, PartialEq, serde::Serialize)]
pub struct LeftToCron {
    pub line: u64,
    pub text: String,
    pub reason: &'static str,
}

impl Crontab {
    pub fn read(input: Box<dyn Read + '_>, encoding: &'static Encoding) -> Result<Self> {
        let (mut crontab, mut faults, mut bytes) = (Self::default(), Faults::default(), 0);
        let outcome = text_input::decode(input, encoding, |text| {
            text.row_limit = LARGE_TEXT_BYTES;
            text.each_line(|number, line| {
                bytes += line.len();
                crontab.require_room(bytes)?;
                let added = crontab.add_line(number, line.trim_start_matches(BLANKS));
                added.or_else(|fault| faults.add(fault.at_line(number)))
            })
        });
        faults.finish(outcome.and_then(|()| crontab.require_room(bytes)))?;
        if bytes == 0 {
            return Err(Error::invalid("the crontab is empty")
                .hint("check that `crontab -l` prints one for this user"));
        }
        Ok(crontab)
    }

    fn require_room(&self, bytes_read: usize) -> Result<()> {
        let hint = "import it in parts";
        let variables = self.variables.iter();
        let variable_bytes: usize = variables.map(|(name, text)| name.len() + text.len()).sum();
        if bytes_read > LARGE_TEXT_BYTES {
            Err(too_long("crontab", LARGE_TEXT_BYTES, hint))
        } else if self.jobs.len() + self.left.len() > MOST_JOBS {
            Err(Error::invalid(format!("the crontab has more than {MOST_JOBS} jobs")).hint(hint))
        } else if self.variables.len() > MOST_VARIABLES || variable_bytes > VARIABLE_BYTES {
            let most = format!(
                "{MOST_VARIABLES} variables, or {} KiB",
                VARIABLE_BYTES >> 10
            );
            Err(Error::invalid(format!(
                "the crontab's variables exceed the limit of {most}"
            ))
            .hint(hint))
        } else {
            Ok(())
        }
    }

    fn add_line(&mut self, number: u64, line: &str) -> Result<()> {
        if line.starts_with('#') {
            return Ok(());
        }
        if line.contains('\0') {
            return Err(Error::invalid("it has a NUL character")
                .hint("remove it, or name the file's encoding with --encoding"));
        }
        if let Some((name, value)) = assignment(line) {
            if name == "CRON_TZ" && !value.is_empty() {
                Zone::named(value)?;
            }
            self.variables.insert(name.to_owned(), value.to_owned());
            return Ok(());
        }
        // In cronie, a dash in front keeps the job out of the system's log.
        let (fields, rest) = times::split(line.strip_prefix('-').unwrap_or(line))?;
        let (times, after_option) = (times::read(&fields)?, rest.strip_prefix("-n "));
        let (command, stdin) = command::split_at_percent(after_option.unwrap_or(rest));
        if command.trim().is_empty() {
            return Err(Error::invalid("the line has no command")
                .hint("put one after the times, and write a % in it as \\%"));
        }
        let reason = match (times, command::reason_to_leave(&command, &self.variables)) {
            (Times::LeftToCron(reason), _) | (_, Some(reason)) => reason,
            (Times::Slots { cron, mut remarks }, None) => {
                if stdin.is_some() {
                    remarks.push(
                        "the % ends the command, as under cron, and the rest is its stdin"
                            .to_owned(),
                    );
                }
                self.jobs.push(Job {
                    line: number,
                    cron,
                    text: format!("{} {}", fields.join(" "), rest.trim_end()),
                    command,
                    stdin,
                    variables: self.variables.clone(),
                    mails_only_failures: after_option.is_some(),
                    remarks,
                });
                return Ok(());
            }
        };
        self.left.push(LeftToCron {
            line: number,
            text: line.to_owned(),
            reason,
        });
        Ok(())
    }
}

impl Job {
    /// A variable that is empty counts as unset.
    pub fn setting(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name).map(String::as_str);
        value.filter(|value| !value.is_empty())
    }

    /// A word for what the job runs, such as `backup` for `cd /srv && nice ./backup.sh --all`.
    pub fn subject(&self) -> String {
        command::subject(&self.command)
    }

    /// The word that would name a user in a system crontab, where a command follows it.
    pub fn user_column(&self) -> Option<&str> {
        let mut words = self.command.split_whitespace();
        let (user, program) = words.next().zip(words.next())?;
        (!program.starts_with(['-', '>', '<', '|', '&', ';'])).then_some(user)
    }
}

/// Reads `NAME = VALUE`. Nothing in the value is expanded, and a `#` in it starts no comment.
pub fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim_matches(BLANKS), value.trim_matches(BLANKS));
    let name = unquoted(name).or(Some(name).filter(|name| !name.contains(BLANKS)))?;
    (!name.is_empty()).then_some((name, unquoted(value).unwrap_or(value)))
}

fn unquoted(text: &str) -> Option<&str> {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\''))
}
