//! A length of time, written like `90s` or `2h30m`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;

/// A number of milliseconds, which is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(i64);

const UNITS: [(&str, Span); 5] = [
    ("d", Span::DAY),
    ("h", Span::HOUR),
    ("m", Span::MINUTE),
    ("s", Span::SECOND),
    ("ms", Span(1)),
];

impl Span {
    pub const ZERO: Self = Self(0);
    pub const SECOND: Self = Self(1_000);
    pub const MINUTE: Self = Self::SECOND.times(60);
    pub const HOUR: Self = Self::MINUTE.times(60);
    pub const DAY: Self = Self::HOUR.times(24);
    const LONGEST: Self = Self::DAY.times(36_500);

    pub const fn from_millis(millis: i64) -> Self {
        Self(if millis < 0 { 0 } else { millis })
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn times(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor as i64))
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }

    /// Reads a duration for which zero makes no sense, such as a lease.
    pub fn parse_positive(text: &str) -> Result<Self> {
        match text.parse()? {
            Self::ZERO => Err(Error::invalid("the duration must be longer than zero")
                .hint("write it like 90s or 15m")),
            span => Ok(span),
        }
    }

    /// Reads a duration that may well be months long, where `1M` to `12M` could mean either unit.
    pub fn parse_long(text: &str) -> Result<Self> {
        let span = text.parse()?;
        match terms(text).as_deref() {
            Some(&[(count, "M")]) if count > 0.0 && count <= 12.0 => {
                Err(minutes_or_months(text, count))
            }
            _ => Ok(span),
        }
    }

    /// Reads the time between two things that recur: a long duration that is not zero.
    pub fn parse_period(text: &str) -> Result<Self> {
        Self::parse_long(text)?;
        Self::parse_positive(text)
    }

    /// Reads the age past which something is deleted. That has no undo, so no `M` is trusted.
    pub fn parse_age(text: &str) -> Result<Self> {
        let span = text.parse()?;
        let terms = terms(text).unwrap_or_default();
        match terms.iter().find(|(_, unit)| *unit == "M") {
            Some((count, _)) => Err(minutes_or_months(text, *count)),
            None => Ok(span),
        }
    }

    /// The span in the largest unit that it has two of, such as `3h` or `47h`.
    pub fn rough(self) -> String {
        let (name, unit) = UNITS[..4]
            .iter()
            .find(|(_, unit)| self >= unit.times(2))
            .unwrap_or(&("s", Self::SECOND));
        format!("{}{name}", self.0 / unit.0)
    }
}

fn unit(word: &str) -> Option<Span> {
    Some(match word {
        "ms" => Span(1),
        "s" | "sec" | "secs" | "second" | "seconds" => Span::SECOND,
        "m" | "min" | "mins" | "minute" | "minutes" => Span::MINUTE,
        "h" | "hr" | "hrs" | "hour" | "hours" => Span::HOUR,
        "d" | "day" | "days" => Span::DAY,
        "w" | "week" | "weeks" => Span::DAY.times(7),
        _ => return None,
    })
}

/// Each number with its unit as it is written, such as `(2, "h")` and `(30, "m")`.
fn terms(text: &str) -> Option<Vec<(f64, &str)>> {
    let mut rest = text.trim();
    let mut terms = Vec::new();
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let after = after.trim_start();
        let letters = after.find(|c: char| !c.is_alphabetic());
        let (word, after) = after.split_at(letters.unwrap_or(after.len()));
        terms.push((number.parse().ok()?, word));
        rest = after.trim_start();
    }
    (!terms.is_empty()).then_some(terms)
}

fn total_millis(text: &str) -> Option<f64> {
    let mut total = 0.0;
    for (count, word) in terms(text)? {
        total += count * unit(word)?.0 as f64;
    }
    Some(total)
}

fn minutes_or_months(text: &str, count: f64) -> Error {
    let days = count * 30.0;
    Error::invalid(format!(
        "the M in {} could be minutes or months",
        quoted(text)
    ))
    .hint(format!("write {count}m for minutes, or {days}d for months"))
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().to_lowercase();
        match total_millis(&plain) {
            _ if plain == "0" => Ok(Self::ZERO),
            Some(millis) if millis <= Self::LONGEST.0 as f64 => Ok(Self(millis.round() as i64)),
            Some(_) => Err(
                Error::invalid(format!("{} is longer than 100 years", quoted(text)))
                    .hint("use a shorter duration"),
            ),
            None => Err(
                Error::invalid(format!("{} is not a duration", quoted(text)))
                    .hint("write a number and a unit, like 90s, 15m, 2h30m or 3d"),
            ),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ZERO {
            return f.write_str("0s");
        }
        let mut left = self.0;
        for (name, unit) in UNITS {
            if left >= unit.0 {
                write!(f, "{}{name}", left / unit.0)?;
                left %= unit.0;
            }
        }
        Ok(())
    }
}

serde_as_text!(Span);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, seconds) in [
            ("90s", 90),
            ("2h30m", 9000),
            (" 2 Hours 30 min", 9000),
            ("1.5m", 90),
            ("0", 0),
        ] {
            assert_eq!(text.parse(), Ok(Span::SECOND.times(seconds)), "{text}");
        }
    }

    #[test]
    fn a_bare_number_a_sign_and_an_unknown_unit_are_refused() {
        for text in [
            "",
            "15",
            "-1s",
            "1x",
            "s",
            "1h30",
            "1..2s",
            "99999999999999999999d",
        ] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_capital_m_is_refused_where_it_could_be_months() {
        let hint = Span::parse_long("6M").unwrap_err().hint_text();
        assert_eq!(hint, "write 6m for minutes, or 180d for months");
        for text in ["1M", " 12 M", "1.5M"] {
            assert!(Span::parse_period(text).is_err(), "{text}");
        }
        for text in ["13M", "90M", "1H30M"] {
            assert!(Span::parse_period(text).is_ok(), "{text}");
            assert!(Span::parse_age(text).is_err(), "{text}");
        }
        for text in ["6m", "6MIN", "6 Minutes"] {
            assert_eq!(Span::parse_age(text), Ok(Span::MINUTE.times(6)), "{text}");
        }
        assert_eq!(Span::parse_positive("5M"), Ok(Span::MINUTE.times(5)));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_printed_duration_reads_back(millis in 0..Span::LONGEST.0) {
            prop_assert_eq!(Span(millis).to_string().parse(), Ok(Span(millis)));
        }

        #[test]
        fn any_text_is_a_bounded_duration_or_an_error_with_a_hint(text in "[0-9.dhmsw é+-]{0,12}|\\PC{0,20}") {
            match text.parse::<Span>() {
                Ok(span) => prop_assert!(span <= Span::LONGEST),
                Err(error) => prop_assert!(error.hint.is_some()),
            }
        }
    }
}
