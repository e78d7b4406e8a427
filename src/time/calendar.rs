//! The day that some words name: `friday`, `5 Jan`, `25/07/2027`.

use jiff::civil::{Date, Weekday};

use crate::keyword::keywords;

const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];
/// Each month's name, with how Spanish, Portuguese, French and German shorten it where English does not.
const MONTHS: [(&str, &[&str]); 12] = [
    ("january", &["ene", "janv", "jän"]),
    ("february", &["fev", "févr"]),
    ("march", &["mars", "mär", "märz", "mrz"]),
    ("april", &["abr", "avr"]),
    ("may", &["mai"]),
    ("june", &["juin", "juni"]),
    ("july", &["juil", "juli"]),
    ("august", &["ago", "août"]),
    ("september", &["set"]),
    ("october", &["out", "okt"]),
    ("november", &[]),
    ("december", &["dic", "dez", "déc"]),
];

keywords!(
    /// Which comes first in a date like `03/04/2027`.
    DateOrder as "date order" {
        DayFirst = "dmy",
        MonthFirst = "mdy",
    }
);

pub(super) enum DateFault {
    Unreadable,
    Ambiguous(&'static str),
}

/// What is known about how a day is written.
#[derive(Clone, Copy)]
pub(super) struct Calendar {
    pub today: Date,
    pub order: Option<DateOrder>,
    /// Whether the year is known to come last in `05/Mar/26`.
    pub short_years: bool,
    /// Whether `monday` and `5 Jan` are the latest such day, and not the next.
    pub looks_back: bool,
    /// Whether `5 Jan` is in the year of `today`, even if that day is past.
    pub omits_this_year: bool,
}

impl Calendar {
    pub fn day(self, words: &[&str]) -> Result<Date, DateFault> {
        let today = self.today;
        let found = match *words {
            ["today"] => Some(today),
            ["tomorrow"] => today.tomorrow().ok(),
            ["yesterday"] => today.yesterday().ok(),
            ["next", "week"] => today.nth_weekday(1, Weekday::Monday).ok(),
            ["this", "week"] if self.looks_back => self.latest(Weekday::Monday, 1),
            ["last", "week"] => self.latest(Weekday::Monday, 2),
            ["last", day] => weekday(day).and_then(|day| today.nth_weekday(-1, day).ok()),
            [day] | ["this", day]
                if self.looks_back
                    && let Some(day) = weekday(day) =>
            {
                self.latest(day, 1)
            }
            [day] | ["next" | "this", day] if let Some(day) = weekday(day) => {
                today.nth_weekday(1, day).ok()
            }
            [day, ref rest @ ..] if let Some(day) = weekday(day) => {
                Some(self.date(rest)?).filter(|date| date.weekday() == day)
            }
            _ => Some(self.date(words)?),
        };
        found.ok_or(DateFault::Unreadable)
    }

    /// The `nth` such day, counting back. Today counts.
    fn latest(self, day: Weekday, nth: i32) -> Option<Date> {
        self.today.tomorrow().ok()?.nth_weekday(-nth, day).ok()
    }

    fn date(self, words: &[&str]) -> Result<Date, DateFault> {
        let parts: Vec<&str> = words
            .iter()
            .flat_map(|word| word.split(['-', '/', '.', '年', '月', '日']))
            .filter(|part| !part.is_empty())
            .collect();
        let found = match *parts {
            [a, b] => named_month_and_day(a, b).and_then(|(month, day)| self.nearest(month, day)),
            [a, b, c] if let Some(year) = full_year(a) => {
                date_of(Some(year), month(b).or(number(b)).zip(number(c)))
            }
            [a, b, c] if let Some((a, b)) = number(a).zip(number(b)) => {
                let month_and_day = self.month_and_day(a, b)?;
                date_of(last_year(c, self.order.is_some())?, Some(month_and_day))
            }
            [a, b, c]
                if let Some(named) =
                    named_month_and_day(a, b).or(month_abroad(b).zip(number(a))) =>
            {
                let may_be_short = self.short_years || self.order.is_some();
                date_of(last_year(c, may_be_short)?, Some(named))
            }
            _ => None,
        };
        found.ok_or(DateFault::Unreadable)
    }

    /// The first such day from today on, or back. A leap day can be eight years away.
    fn nearest(self, month: i8, day: i8) -> Option<Date> {
        if self.omits_this_year {
            return Date::new(self.today.year(), month, day).ok();
        }
        let step = if self.looks_back { -1 } else { 1 };
        (0..=8)
            .filter_map(|years| Date::new(self.today.year() + years * step, month, day).ok())
            .find(|date| *date == self.today || (*date < self.today) == self.looks_back)
    }

    fn month_and_day(self, first: i8, second: i8) -> Result<(i8, i8), DateFault> {
        match self.order {
            Some(DateOrder::DayFirst) => Ok((second, first)),
            Some(DateOrder::MonthFirst) => Ok((first, second)),
            None if first != second && first.max(second) <= 12 => Err(DateFault::Ambiguous(
                "the day and the month could be either way round",
            )),
            None => Ok((first.min(second), first.max(second))),
        }
    }
}

fn date_of(year: Option<i16>, month_and_day: Option<(i8, i8)>) -> Option<Date> {
    let (month, day) = month_and_day?;
    Date::new(year?, month, day).ok()
}

/// The number, from 1, of the name that `word` spells or abbreviates.
fn named(word: &str, names: &[&str]) -> Option<i8> {
    let word = word.trim_end_matches('.');
    let is_meant = |name: &&str| word.len() >= 3 && name.starts_with(word);
    Some(names.iter().position(is_meant)? as i8 + 1)
}

fn weekday(word: &str) -> Option<Weekday> {
    Weekday::from_monday_one_offset(named(word, &WEEKDAYS)?).ok()
}

fn month(word: &str) -> Option<i8> {
    named(word, &MONTHS.map(|(name, _)| name))
}

/// Reads a number with or without the ending of `5th`.
fn number(part: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| part.strip_suffix(ending));
    digits.unwrap_or(part).parse().ok()
}

fn named_month_and_day(a: &str, b: &str) -> Option<(i8, i8)> {
    month(a).zip(number(b)).or(month(b).zip(number(a)))
}

/// A foreign month counts only in a date with its year, since `5 ago` and `5 out` are English too.
fn month_abroad(word: &str) -> Option<i8> {
    let mut months = MONTHS.iter().zip(1..);
    months.find_map(|((_, names), month)| names.contains(&word).then_some(month))
}

fn full_year(part: &str) -> Option<i16> {
    part.parse()
        .ok()
        .filter(|year| part.len() == 4 && *year >= 1000)
}

/// The year at the end of a date. Two digits are from 1969 to 2068, as in POSIX.
fn last_year(part: &str, may_be_short: bool) -> Result<Option<i16>, DateFault> {
    match part.parse::<i16>() {
        Ok(_) if part.len() == 2 && !may_be_short => {
            Err(DateFault::Ambiguous("the year has only two digits"))
        }
        Ok(year) if part.len() == 2 => Ok(Some(year + if year < 69 { 2000 } else { 1900 })),
        _ => Ok(full_year(part)),
    }
}
