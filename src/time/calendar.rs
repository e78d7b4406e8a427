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
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How Spanish, Portuguese, French and German shorten each month, where English does not.
const MONTHS_ABROAD: [&[&str]; 12] = [
    &["ene", "janv", "jän"],
    &["fev", "févr"],
    &["mars", "mär", "märz", "mrz"],
    &["abr", "avr"],
    &["mai"],
    &["juin", "juni"],
    &["juil", "juli"],
    &["ago", "août"],
    &["set"],
    &["out", "okt"],
    &[],
    &["dic", "dez", "déc"],
];

keywords!(
    /// Which comes first in a date like `03/04/2027`.
    DateOrder as "date order" {
        DayFirst = "dmy",
        MonthFirst = "mdy",
    }
);

pub(super) enum Fault {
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
    pub fn day(self, words: &[&str]) -> Result<Date, Fault> {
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
        found.ok_or(Fault::Unreadable)
    }

    /// The `nth` such day, counting back. Today counts.
    fn latest(self, day: Weekday, nth: i32) -> Option<Date> {
        self.today.tomorrow().ok()?.nth_weekday(-nth, day).ok()
    }

    fn date(self, words: &[&str]) -> Result<Date, Fault> {
        let parts: Vec<&str> = words
            .iter()
            .flat_map(|word| word.split(['-', '/', '.', '年', '月', '日']))
            .filter(|part| !part.is_empty())
            .collect();
        let (year, month_and_day) = match *parts {
            [a, b] => {
                return self
                    .nearest(named_month_and_day(a, b))
                    .ok_or(Fault::Unreadable);
            }
            [a, b, c] if full_year(a).is_some() => {
                (full_year(a), named(b, &MONTHS).or(number(b)).zip(number(c)))
            }
            [a, b, c] => match (
                number(a),
                number(b),
                named_month_and_day(a, b).or(month_abroad(b).zip(number(a))),
            ) {
                (Some(a), Some(b), _) => {
                    let month_and_day = self.month_and_day(a, b)?;
                    (last_year(c, self.order.is_some())?, Some(month_and_day))
                }
                (_, _, None) => return Err(Fault::Unreadable),
                (_, _, named) => (
                    last_year(c, self.short_years || self.order.is_some())?,
                    named,
                ),
            },
            _ => return Err(Fault::Unreadable),
        };
        year.zip(month_and_day)
            .and_then(|(year, (month, day))| Date::new(year, month, day).ok())
            .ok_or(Fault::Unreadable)
    }

    /// The first such day from today on, or back. A leap day can be eight years away.
    fn nearest(self, month_and_day: Option<(i8, i8)>) -> Option<Date> {
        let (month, day) = month_and_day?;
        if self.omits_this_year {
            return Date::new(self.today.year(), month, day).ok();
        }
        let step = if self.looks_back { -1 } else { 1 };
        (0..=8)
            .filter_map(|years| Date::new(self.today.year() + years * step, month, day).ok())
            .find(|date| *date == self.today || (*date < self.today) == self.looks_back)
    }

    fn month_and_day(self, first: i8, second: i8) -> Result<(i8, i8), Fault> {
        match self.order {
            Some(DateOrder::DayFirst) => Ok((second, first)),
            Some(DateOrder::MonthFirst) => Ok((first, second)),
            None if first != second && first.max(second) <= 12 => Err(Fault::Ambiguous(
                "the day and the month could be either way round",
            )),
            None => Ok((first.min(second), first.max(second))),
        }
    }
}

/// The position of a name that `word` spells or abbreviates.
fn named(word: &str, names: &[&str]) -> Option<i8> {
    let word = word.trim_end_matches('.');
    names
        .iter()
        .zip(1..)
        .find(|(name, _)| word.len() >= 3 && name.starts_with(word))
        .map(|(_, number)| number)
}

fn weekday(word: &str) -> Option<Weekday> {
    Weekday::from_monday_one_offset(named(word, &WEEKDAYS)?).ok()
}

/// Reads a number with or without the ending of `5th`.
fn number(part: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| part.strip_suffix(ending));
    digits.unwrap_or(part).parse().ok()
}

fn named_month_and_day(a: &str, b: &str) -> Option<(i8, i8)> {
    named(a, &MONTHS)
        .zip(number(b))
        .or_else(|| named(b, &MONTHS).zip(number(a)))
}

/// A foreign month counts only in a date with its year, since `5 ago` and `5 out` are English too.
fn month_abroad(word: &str) -> Option<i8> {
    let mut months = MONTHS_ABROAD.iter().zip(1..);
    months.find_map(|(names, month)| names.contains(&word).then_some(month))
}

fn full_year(part: &str) -> Option<i16> {
    part.parse()
        .ok()
        .filter(|year| part.len() == 4 && *year >= 1000)
}

/// The year at the end of a date. Two digits are from 1969 to 2068, as in POSIX.
fn last_year(part: &str, may_be_short: bool) -> Result<Option<i16>, Fault> {
    match part.parse::<i16>() {
        Ok(_) if part.len() == 2 && !may_be_short => {
            Err(Fault::Ambiguous("the year has only two digits"))
        }
        Ok(year) if part.len() == 2 => Ok(Some(year + if year < 69 { 2000 } else { 1900 })),
        _ => Ok(full_year(part)),
    }
}
