//! One record's values as a task's typed fields. A fault is noted, and the reading goes on.
//!
//! A value under claimq's own name, or under `--map`, must be right. What a tracker wrote cannot
//! be asked to be, so it is made to fit where that loses nothing, and otherwise left and counted.

use std::borrow::Cow;
use std::str::FromStr;

use super::mapping::{Authority, Given, fault_in};
use super::survey::Survey;
use crate::error::{Error, Result, quoted, shortened};
use crate::exchange::columns::{Target, look_up};
use crate::exchange::map_flag::map_flag;
use crate::exchange::vocabulary::{YES_OR_NO, own_priority, own_status};
use crate::model::{Name, Priority, Status, or_leave_in_payload};
use crate::time::{DateStyle, Meaning, Timestamp, is_ambiguous};

pub struct RowValues<'a> {
    pub given: &'a [Given],
    pub faults: Vec<Error>,
    pub survey: &'a mut Survey,
    pub dates: DateStyle,
    pub has_typed_dates: bool,
}

impl<'a> RowValues<'a> {
    pub fn all(&self, target: Target) -> impl Iterator<Item = &'a Given> + use<'a> {
        self.given
            .iter()
            .filter(move |given| given.target == target && given.is_placed)
    }

    pub fn first(&self, target: Target) -> Option<&'a Given> {
        self.all(target).next()
    }

    /// Whether a value for `target` comes from a column that `--map` names or translates.
    fn is_mapped(&self, target: Target) -> bool {
        self.first(target).map(|given| given.authority) == Some(Authority::Flag)
    }

    /// Returns the value that counts for `target`. Two plain columns for one target are a fault.
    pub fn one(&mut self, target: Target) -> Option<&'a Given> {
        let mut all = self.all(target);
        let first = all.next()?;
        if let Some(second) = all.next()
            && [first.authority, second.authority] == [Authority::Plain; 2]
        {
            let (first, second) = (quoted(&first.column), quoted(&second.column));
            let fault = Error::invalid(format!("{first} and {second} both give the {target}"));
            self.faults.push(fault.hint("keep one of them"));
        }
        Some(first)
    }

    pub fn check<T>(&mut self, target: Target, outcome: Result<T>) -> Option<T> {
        let note = |fault| self.faults.push(fault_in(target, fault));
        outcome.map_err(note).ok()
    }

    pub fn text<'g>(&mut self, given: &'g Given) -> Option<Cow<'g, str>> {
        self.check(given.target, given.field.text())
    }

    pub fn read<T>(&mut self, target: Target, parse: impl FnOnce(&str) -> Result<T>) -> Option<T> {
        let given = self.one(target)?;
        let text = self.text(given)?;
        self.check(target, parse(&text))
    }

    pub fn parse<T: FromStr<Err = Error>>(&mut self, target: Target) -> Option<T> {
        self.read(target, str::parse)
    }

    pub fn name(&mut self, given: &Given) -> Option<Name> {
        let mut text = self.text(given)?;
        if given.authority == Authority::Tracker {
            text = text
                .replace(char::is_control, " ")
                .trim()
                .to_lowercase()
                .into();
            if text.parse::<Name>().is_err() {
                return shortened(&text, 60).parse().ok();
            }
        }
        self.check(given.target, text.parse())
    }

    pub fn priority(&mut self) -> Option<Priority> {
        let Some(given) = self.one(Target::Priority) else {
            self.note_unplaced(Target::Priority);
            return None;
        };
        let text = self.text(given)?;
        let mend = |fault: Error| translation_hint(fault, Target::Priority, &text, "normal");
        self.check(Target::Priority, own_priority(&text).map_err(mend))?
    }

    /// Whether any column for `target` says yes.
    pub fn says_yes(&mut self, target: Target) -> bool {
        let mut yes = false;
        for given in self.all(target) {
            let text = given.field.as_text();
            match look_up(YES_OR_NO, &text) {
                Some(answer) => yes |= answer == "yes",
                None if given.authority == Authority::Flag => {
                    let fault = Error::invalid(format!(
                        "{target}: {} is neither yes nor no",
                        quoted(&text)
                    ));
                    self.faults
                        .push(translation_hint(fault, target, &text, "yes"));
                }
                None => {
                    self.survey.has_count_named_done |=
                        target == Target::Done && text.parse::<f64>().is_ok();
                    self.survey.note_unplaced(target, &text);
                }
            }
        }
        yes
    }

    /// Returns where the record stands, if it says.
    pub fn status(&mut self) -> Option<Status> {
        let mut is_the_users = self.is_mapped(Target::Status);
        let mut status = self.written_status();
        let has_finished = status.is_none() && self.is_mapped(Target::FinishedAt);
        if (self.says_yes(Target::Done) || has_finished) && !status.is_some_and(Status::is_terminal)
        {
            (status, is_the_users) = (Some(Status::Resolved), false);
        }
        match status {
            _ if is_the_users => status,
            Some(Status::Resolved) if self.says_yes(Target::Cancelled) => Some(Status::Cancelled),
            Some(finished) if finished.is_terminal() => status,
            _ if self.says_yes(Target::Parked) || self.says_yes(Target::Pinned) => {
                Some(Status::Deferred)
            }
            _ => status,
        }
    }

    fn written_status(&mut self) -> Option<Status> {
        let Some(given) = self.one(Target::Status) else {
            return self.note_unplaced(Target::Status).map(|_| Status::Pending);
        };
        let text = self.text(given)?;
        let fault = match own_status(&text) {
            // Nobody holds the task in this queue.
            Ok(status) if status.is_held() => return Some(Status::New),
            Ok(status) if status.is_unstarted() || status.is_terminal() => return Some(status),
            Ok(status) if given.authority == Authority::Tracker => return Some(status),
            Err(_) if given.authority == Authority::Tracker => {
                self.survey.note_unplaced(Target::Status, &text);
                return Some(Status::Pending);
            }
            Ok(status) => Error::invalid(format!("a task cannot start with the status {status}")),
            Err(fault) => fault,
        };
        let fault = fault.hint("use new, pending, deferred, resolved, closed or cancelled");
        let fault = translation_hint(fault, Target::Status, &text, "STATUS");
        self.check(Target::Status, Err(fault))
    }

    /// Notes and returns the value that the tracker's table lacks, if the record has one.
    fn note_unplaced(&mut self, target: Target) -> Option<&'a Given> {
        let is_unplaced = |given: &&Given| given.target == target && !given.is_placed;
        // The last is the team's own word, where the first may be its category.
        let given = self.given.iter().rfind(is_unplaced)?;
        self.survey.note_unplaced(target, &given.field.as_text());
        Some(given)
    }

    pub fn first_time(&mut self, target: Target, meaning: Meaning) -> Option<Timestamp> {
        self.one(target)?;
        self.all(target).find_map(|given| self.time(given, meaning))
    }

    /// A task waits for each of its start times.
    pub fn start(&mut self) -> Option<Timestamp> {
        self.one(Target::ScheduledFor)?;
        let starts = self.all(Target::ScheduledFor);
        starts
            .filter_map(|given| self.time(given, Meaning::Start))
            .max()
    }

    fn time(&mut self, given: &Given, mut meaning: Meaning) -> Option<Timestamp> {
        let (target, text) = (given.target, self.text(given)?);
        let is_the_trackers = given.authority == Authority::Tracker;
        if target == Target::DueAt && !is_the_trackers {
            meaning = Meaning::Due;
        }
        // Go and MySQL write these dates for no time at all.
        if is_the_trackers && matches!(text.get(..10), Some("0000-00-00" | "0001-01-01")) {
            return None;
        }
        let fault = match self.dates.read(&text, meaning) {
            Ok(time) => return Some(time),
            Err(fault) => fault,
        };
        let only_informs =
            matches!(target, Target::CreatedAt | Target::FinishedAt) && !is_ambiguous(&fault);
        if is_the_trackers && (self.has_typed_dates || only_informs) {
            self.survey.note_unplaced(target, &text);
            return None;
        }
        let fault = if is_ambiguous(&fault) {
            fault.hint("give --date-order dmy or --date-order mdy, or write the year first")
        } else {
            or_leave_in_payload(fault, target)
        };
        self.check(target, Err(fault))
    }
}

fn translation_hint(fault: Error, target: Target, value: &str, example: &str) -> Error {
    let flag = map_flag(&format!("{target}:{}={example}", shortened(value, 60)));
    let hint = match &fault.hint {
        Some(words) => format!("translate it with {flag}; {words}"),
        None => format!("translate it with {flag}"),
    };
    fault.hint(hint)
}
