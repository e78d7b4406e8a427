//! Times as people and spreadsheets write them.

use jiff::civil::{Date, Time, Weekday};

use super::{Span, Timestamp, Zone};
use crate::error::{Error, Result, quoted};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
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
const LAST_MILLISECOND: Time = Time::constant(23, 59, 59, 999_000_000);

/// A time at which something begins: a bare date starts that day.
pub fn parse_start(text: &str) -> Result<Timestamp> {
    parse(text, Timestamp::now(), Zone::local(), Time::midnight())
}

/// A deadline: a bare date ends that day.
pub fn parse_due(text: &str) -> Result<Timestamp> {
    parse(text, Timestamp::now(), Zone::local(), LAST_MILLISECOND)
}

enum Fault {
    Unreadable,
    Ambiguous(&'static str),
}

fn parse(text: &str, now: Timestamp, zone: &Zone, bare_date_time: Time) -> Result<Timestamp> {
    let plain = text.trim().to_lowercase();
    if let Ok(instant) = plain.parse::<jiff::Timestamp>() {
        return Ok(Timestamp::from_millis(instant.as_millisecond()));
    }
    if let Some(span) = plain.strip_prefix('+').or_else(|| plain.strip_prefix("in ")) {
        return Ok(now + span.parse::<Span>()?);
    }
    if let Some(span) = plain.parse::<Span>().ok().filter(|span| *span > Span::ZERO) {
        return Ok(now + span);
    }
    if plain == "now" {
        return Ok(now);
    }
    civil(&plain, now, zone, bare_date_time).map_err(|fault| match fault {
        Fault::Ambiguous(why) => Error::invalid(format!("the date {} is ambiguous: {why}", quoted(text)))
            .hint("write the year first, like 2027-04-03"),
        Fault::Unreadable => Error::invalid(format!("{} is not a time", quoted(text)))
            .hint("write it like 2027-01-05, '2027-01-05 09:00', +2h or 'tomorrow 9am'"),
    })
}

fn civil(plain: &str, now: Timestamp, zone: &Zone, bare_date_time: Time) -> Result<Timestamp, Fault> {
    let mut words = split_words(plain);
    let utc = Zone(jiff::tz::TimeZone::UTC);
    let zone = if words.pop_if(|word| matches!(word.as_str(), "utc" | "gmt" | "z")).is_some() { &utc } else { zone };
    let time = words.iter().position(|word| time_of_day(word).is_some()).and_then(|i| time_of_day(&words.remove(i)));
    let local = zone.at(now);
    let date = match (words.as_slice(), time) {
        ([], None) => return Err(Fault::Unreadable),
        ([], Some(time)) if time > local.time() => local.date(),
        ([], Some(_)) => local.date().tomorrow().or(Err(Fault::Unreadable))?,
        _ => date(&words.iter().map(String::as_str).collect::<Vec<_>>(), local.date())?,
    };
    let zoned = date.to_datetime(time.unwrap_or(bare_date_time)).to_zoned_datetime(zone.0.clone());
    zoned.map(Timestamp::from).or(Err(Fault::Unreadable))
}

/// Drops filler words, joins `9 am`, and parts the date from the time in `2027-01-05t09:00`.
fn split_words(plain: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in plain.split(|c: char| c.is_whitespace() || c == ',') {
        match (word, word.split_once('t'), words.last_mut()) {
            ("" | "at" | "on" | "of", ..) => {}
            ("am" | "pm", _, Some(last)) => last.push_str(word),
            (_, Some((date, time)), _) if date.ends_with(|c: char| c.is_ascii_digit()) && time.contains(':') => {
                words.extend([date.to_owned(), time.to_owned()]);
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

fn time_of_day(word: &str) -> Option<Time> {
    let twelve_hour = |clock: &str, offset: i8| {
        let (hour, rest) = clock.split_once(':').unwrap_or((clock, "00"));
        let hour = hour.parse::<i8>().ok().filter(|hour| (1..=12).contains(hour))?;
        format!("{:02}:{rest}", hour % 12 + offset).parse().ok()
    };
    match (word, word.strip_suffix("am"), word.strip_suffix("pm")) {
        ("noon", ..) => Some(Time::constant(12, 0, 0, 0)),
        ("midnight", ..) => Some(Time::midnight()),
        // The time parser would accept an offset, and then ignore it.
        _ if word.contains(['+', '-', '[']) => None,
        (_, Some(clock), _) => twelve_hour(clock, 0),
        (_, _, Some(clock)) => twelve_hour(clock, 12),
        _ => word.split_once(':').and_then(|(hour, rest)| format!("{hour:0>2}:{rest}").parse().ok()),
    }
}

/// The position of a name that `word` spells or abbreviates.
fn named(word: &str, names: &[&str]) -> Option<i8> {
    let word = word.trim_end_matches('.');
    names.iter().zip(1..).find(|(name, _)| word.len() >= 3 && name.starts_with(word)).map(|(_, number)| number)
}

fn date(words: &[&str], today: Date) -> Result<Date, Fault> {
    let weekday = |word| named(word, &WEEKDAYS).and_then(|day| Weekday::from_monday_one_offset(day).ok());
    let found = match *words {
        ["today"] => Some(today),
        ["tomorrow"] => today.tomorrow().ok(),
        ["yesterday"] => today.yesterday().ok(),
        ["next", "week"] => today.nth_weekday(1, Weekday::Monday).ok(),
        [day] | ["next" | "this", day] if weekday(day).is_some() => {
            weekday(day).and_then(|day| today.nth_weekday(1, day).ok())
        }
        [day, ref rest @ ..] if weekday(day).is_some() => {
            Some(calendar_date(rest, today)?).filter(|date| Some(date.weekday()) == weekday(day))
        }
        _ => Some(calendar_date(words, today)?),
    };
    found.ok_or(Fault::Unreadable)
}

fn calendar_date(words: &[&str], today: Date) -> Result<Date, Fault> {
    let parts: Vec<&str> =
        words.iter().flat_map(|word| word.split(['-', '/', '.', '年', '月', '日'])).filter(|p| !p.is_empty()).collect();
    let number = |part: &str| {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| part.strip_suffix(ending)).unwrap_or(part);
        digits.parse::<i8>().ok()
    };
    let year = |part: &str| part.parse::<i16>().ok().filter(|year| part.len() == 4 && *year >= 1000);
    let month = |part: &str| named(part, &MONTHS);
    let month_and_day = |a: &str, b: &str| month(a).zip(number(b)).or_else(|| month(b).zip(number(a)));
    let (year, (month, day)) = match *parts {
        [a, b] => {
            let (month, day) = month_and_day(a, b).ok_or(Fault::Unreadable)?;
            (Some(today.year() + i16::from((month, day) < (today.month(), today.day()))), (month, day))
        }
        [a, b, c] if year(a).is_some() => (year(a), month(b).or(number(b)).zip(number(c)).ok_or(Fault::Unreadable)?),
        [a, b, c] => {
            let month_and_day = match (number(a), number(b)) {
                (Some(a), Some(b)) if a != b && a.max(b) <= 12 => {
                    return Err(Fault::Ambiguous("the day and the month could be either way round"));
                }
                (Some(a), Some(b)) => (a.min(b), a.max(b)),
                _ => month_and_day(a, b).ok_or(Fault::Unreadable)?,
            };
            if c.len() == 2 && number(c).is_some() {
                return Err(Fault::Ambiguous("the year has only two digits"));
            }
            (year(c), month_and_day)
        }
        _ => return Err(Fault::Unreadable),
    };
    year.and_then(|year| Date::new(year, month, day).ok()).ok_or(Fault::Unreadable)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Read on Monday 2027-01-04 at 11:00, in a zone one hour east of UTC.
    fn read(text: &str, bare_date_time: Time) -> Result<String> {
        let zone = Zone::named("CET-1CEST,M3.5.0,M10.5.0/3")?;
        parse(text, "2027-01-04T10:00:00Z".parse()?, &zone, bare_date_time).map(|instant| instant.to_string())
    }

    #[test]
    fn many_spellings_give_one_instant() {
        for text in [
            "2027-01-05T08:00:00Z",
            "2027-01-05 10:00:00+02:00",
            "2027-01-05 09:00",
            "2027-01-05T09:00:00",
            "2027/1/5 9:00",
            "2027-01-05 08:00 UTC",
            "Tomorrow 9am",
            "9 AM tomorrow",
            "tuesday at 9:00",
            "9am",
            "5 Jan 2027 9:00",
            "Tue, January 5th, 2027 9:00:00\u{202f}AM",
            "jan 5 9am",
            "+22h",
            "22h",
            "in 22 hours",
        ] {
            assert_eq!(read(text, Time::midnight()).as_deref(), Ok("2027-01-05T08:00:00.000Z"), "{text}");
        }
    }

    #[test]
    fn a_bare_date_starts_its_day_and_a_due_date_ends_it() {
        for text in ["2027-07-25", "25/07/2027", "7/25/2027", "25.07.2027", "25-Jul-2027", "2027年7月25日"] {
            assert_eq!(read(text, Time::midnight()).as_deref(), Ok("2027-07-24T22:00:00.000Z"), "{text}");
            assert_eq!(read(text, LAST_MILLISECOND).as_deref(), Ok("2027-07-25T21:59:59.999Z"), "{text}");
        }
    }

    #[test]
    fn a_date_with_two_readings_is_refused_as_ambiguous() {
        for text in ["03/04/2027", "3.4.2027 10:00", "25/07/27", "05-Jan-27"] {
            assert!(read(text, Time::midnight()).unwrap_err().message.contains("ambiguous"), "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in ["", "soon", "2027-02-30", "46392", "13pm", "25:00", "friday 2027-01-05", "tomorrow 09:00+05:00"] {
            assert!(read(text, Time::midnight()).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn any_text_is_a_time_that_reads_back_or_an_error_with_a_hint(
            text in "([0-9]{1,4}|[-/.:+ t]|am|pm|jan|mon|next|9999-12-31|é){0,8}|\\PC{0,20}",
        ) {
            match read(&text, LAST_MILLISECOND) {
                Ok(printed) => prop_assert_eq!(read(&printed, LAST_MILLISECOND), Ok(printed)),
                Err(error) => prop_assert!(error.hint.is_some()),
            }
        }
    }
}
