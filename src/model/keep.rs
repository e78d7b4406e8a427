//! How much history a schedule or a lane keeps, and so what upkeep may purge.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;
use crate::model::{Name, Status, Task};
use crate::time::{Span, Timestamp};

/// Each round counts the runs that are kept, so their number is limited.
const MOST_RUNS: u32 = 1_000_000;

/// Which of a schedule's runs stay in the queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    /// So many of the latest runs stay.
    Runs(u32),
    /// A run stays until it has not changed for this long.
    For(Span),
}

/// Whose tasks a round of purging goes through. One round serves all lanes, since it reads every task.
#[derive(Clone, Debug, PartialEq)]
pub enum Keeper {
    Lanes,
    Schedule(Name),
}

impl Keep {
    /// Reads the time for which tasks are kept.
    pub fn parse_age(text: &str) -> Result<Span> {
        Span::parse_age(text)?;
        Span::parse_positive(text)
    }

    /// The time between two rounds, which is also the longest that a task outstays an age.
    pub fn rest(self) -> Span {
        match self {
            Self::Runs(_) => Span::HOUR,
            Self::For(age) => Span::from_millis(age.millis() / 24).clamp(Span::SECOND, Span::HOUR),
        }
    }

    /// Whether the tasks of one slot may go, if that is not among the latest that are kept. They go
    /// together or not at all. `last_success` is the latest slot whose run has succeeded.
    pub fn lets_go(self, run: &[Task], last_success: Option<Timestamp>, now: Timestamp) -> bool {
        run.iter().all(|task| {
            let is_superseded = task.status == Status::Failed && task.slot < last_success;
            let is_old = match self {
                Self::Runs(_) => true,
                Self::For(age) => task.updated_at <= now - age,
            };
            is_old && (is_superseded || !task.is_unfinished())
        })
    }
}

impl FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(char::is_alphabetic) {
            return Self::parse_age(text).map(Self::For);
        }
        match text.parse() {
            Ok(runs @ 1..=MOST_RUNS) => Ok(Self::Runs(runs)),
            _ => Err(
                Error::invalid(format!("{} is not an amount to keep", quoted(text))).hint(format!(
                    "give a number of runs from 1 to {MOST_RUNS}, or a duration like 30d"
                )),
            ),
        }
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runs(runs) => runs.fmt(f),
            Self::For(age) => age.fmt(f),
        }
    }
}

serde_as_text!(Keep);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_number_counts_runs_and_a_unit_makes_it_an_age() {
        assert_eq!("100".parse(), Ok(Keep::Runs(100)));
        assert_eq!("2 weeks".parse(), Ok(Keep::For(Span::DAY.times(14))));
        for text in ["", "0", "0s", "-1", "1.5", "d", "3M", "5x", "1000001"] {
            assert!(text.parse::<Keep>().is_err(), "{text}");
        }
    }
}
