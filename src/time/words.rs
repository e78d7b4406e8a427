//! Times as people, spreadsheets and other programs write them.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use super::calendar::{Calendar, DateFault, DateOrder};
use super::span::Span;
use super::timestamp::Timestamp;
use super::zone::{Zone, utc_offset};
use crate::error::{Error, Result, quoted};

const LAST_MILLISECOND: Time = Time::constant(23, 59, 59, 999_000_000);

const YEAR_FIRST: &str = "write the year first, like 2027-04-03";

/// Whether this fault of a date is one that a `DateOrder` settles.
pub fn is_ambiguous(fault: &Error) -> bool {
    fault.hint == Some(YEAR_FIRST.into())
}

/// A time at which something begins: a bare date starts that day.
pub fn parse_start(text: &str) -> Result<Timestamp> {
    DateStyle::default().read(text, Meaning::Start)
}

/// A deadline: a bare date ends that day.
pub fn parse_due(text: &str) -> Result<Timestamp> {
    DateStyle::default().read(text, Meaning::Due)
}

/// A time to look back to: `monday` is the latest Monday, and `2h` is two hours ago.
pub fn parse_past(text: &str) -> Result<Timestamp> {
    DateStyle::default().read(text, Meaning::Past)
}

/// What a time stands for, which decides where in its day a date falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Start,
    /// The time is read like a `Start`, but before now if it could lie on either side of now.
    Past,
    Due,
    /// A deadline from a program that knows only days, and writes a time of day all the same.
    DueDay,
    /// A due day, written as the instant at which that day starts in a zone that is not named.
    DueDayStart,
}

/// When a time was written, which decides what `tomorrow`, `+1w` and `5 Jan` mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Written {
    #[default]
    Now,
    /// The time was written now, by a program that leaves out the year only if it is the current one.
    ThisYear,
    At(Timestamp),
    /// Only a time that means the same on any day can be read.
    Unknown,
}

/// What is known about how a file writes its times.
#[derive(Clone, Debug, Default)]
pub struct DateStyle {
    pub order: Option<DateOrder>,
    /// Whether the year is known to come last in `05/Mar/26`.
    pub short_years: bool,
    /// The zone of times that name none, if it is not the local one.
    pub zone: Option<Zone>,
    pub written: Written,
}

impl DateStyle {
    pub fn read(&self, text: &str, meaning: Meaning) -> Result<Timestamp> {
        let now = super::clock::queue_time();
        match self.written {
            Written::Now | Written::ThisYear => self.parse(text, now, meaning),
            Written::At(then) => self.parse(text, then, meaning),
            Written::Unknown => {
                let time = self.parse(text, now, meaning)?;
                if self.parse(text, now - Span::DAY.times(3000), meaning)? == time {
                    return Ok(time);
                }
                let fault = format!("{} is relative to a day that is not known", quoted(text));
                Err(Error::invalid(fault).hint("write the date"))
            }
        }
    }

    fn zone(&self) -> Result<&Zone> {
        self.zone.as_ref().map_or_else(|| Zone::known_local(), Ok)
    }

    /// The day that starts at `instant` here, or else in some other zone. Every zone is a whole number
    /// of quarter hours from UTC, so any other instant is a deadline of its own.
    fn day_that_starts_at(&self, instant: Timestamp) -> Result<Option<Date>> {
        // Midnight at 10:00 UTC is far likelier to be Hawaii's than Kiribati's.
        let furthest_east = Span::MINUTE.times(13 * 60 + 45);
        let local = self.zone()?.at(instant);
        let is_midnight_somewhere = instant.millis() % Span::MINUTE.times(15).millis() == 0;
        Ok(if local.time() == Time::midnight() {
            Some(local.date())
        } else {
            is_midnight_somewhere.then(|| Zone(TimeZone::UTC).at(instant + furthest_east).date())
        })
    }

    fn parse(&self, text: &str, now: Timestamp, meaning: Meaning) -> Result<Timestamp> {
        if meaning == Meaning::DueDayStart {
            let instant = self.parse(text, now, Meaning::Start)?;
            return match self.day_that_starts_at(instant)? {
                Some(day) => self.parse(&day.to_string(), now, Meaning::Due),
                None => Ok(instant),
            };
        }
        let typed = text.trim();
        let mut plain = typed.to_lowercase();
        if let Ok(instant) = plain.parse::<jiff::Timestamp>() {
            if meaning != Meaning::DueDay {
                return Ok(Timestamp::from_millis(instant.as_millisecond()));
            }
            plain.truncate(plain.find(['t', ' ']).unwrap_or(plain.len()));
        }
        let after_in = typed.get(3..).filter(|_| plain.starts_with("in "));
        if let Some(span) = typed.strip_prefix('+').or(after_in) {
            return Ok(now + Span::parse_long(span)?);
        }
        let before_ago = typed
            .get(..typed.len().saturating_sub(4))
            .filter(|_| plain.ends_with(" ago"));
        if meaning == Meaning::Past {
            let span = before_ago.or(typed.strip_prefix('-')).unwrap_or(typed);
            if Span::parse_positive(span).is_ok() {
                return Ok(now - Span::parse_long(span)?);
            }
        }
        if Span::parse_positive(typed).is_ok() {
            return Ok(now + Span::parse_long(typed)?);
        }
        if plain == "now" {
            return Ok(now);
        }
        let mut words = split_words(&plain);
        let zone = match take_zone(&mut words) {
            Some(written) if meaning != Meaning::DueDay => written,
            _ => self.zone()?.clone(),
        };
        self.civil(words, now, &zone, meaning)
            .map_err(|fault| match fault {
                DateFault::Ambiguous(why) => {
                    Error::invalid(format!("the date {} is ambiguous: {why}", quoted(text)))
                        .hint(YEAR_FIRST)
                }
                DateFault::Unreadable => Error::invalid(format!("{} is not a time", quoted(text)))
                    .hint("write it like 2027-01-05, '2027-01-05 09:00', +2h or 'tomorrow 9am'"),
            })
    }

    fn civil(
        &self,
        mut words: Vec<String>,
        now: Timestamp,
        zone: &Zone,
        meaning: Meaning,
    ) -> Result<Timestamp, DateFault> {
        let place = words.iter().position(|word| time_of_day(word).is_some());
        let clock = place.map(|place| words.remove(place));
        let time = clock.as_deref().and_then(time_of_day);
        let local = zone.at(now);
        let calendar = Calendar {
            today: local.date(),
            order: self.order,
            short_years: self.short_years,
            looks_back: meaning == Meaning::Past,
            omits_this_year: self.written == Written::ThisYear,
        };
        let day_after = |date: Date| date.tomorrow().or(Err(DateFault::Unreadable));
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let date = match (words.as_slice(), time) {
            ([], None) => return Err(DateFault::Unreadable),
            ([], Some(time)) if time > local.time() && calendar.looks_back => {
                calendar.day(&["yesterday"])?
            }
            ([], Some(time)) if time > local.time() || calendar.looks_back => local.date(),
            ([], Some(_)) => day_after(local.date())?,
            _ if clock.as_deref() == Some("midnight") => day_after(calendar.day(&words)?)?,
            _ => calendar.day(&words)?,
        };
        let time = match (meaning, time) {
            (Meaning::DueDay, _) | (Meaning::Due, None) => LAST_MILLISECOND,
            (_, None) => Time::midnight(),
            (_, Some(time)) => time,
        };
        let zoned = date.to_datetime(time).to_zoned_datetime(zone.0.clone());
        zoned.map(Timestamp::from).or(Err(DateFault::Unreadable))
    }
}

/// Removes `utc`, or an offset after a time of day with the name that JavaScript puts behind it.
fn take_zone(words: &mut Vec<String>) -> Option<Zone> {
    let end = words
        .iter()
        .position(|word| word.starts_with('('))
        .unwrap_or(words.len());
    let (last, before) = words[..end].split_last()?;
    let zone = match last.as_str() {
        "utc" | "gmt" | "z" => TimeZone::UTC,
        _ if before.iter().any(|word| time_of_day(word).is_some()) => {
            TimeZone::fixed(utc_offset(last)?)
        }
        _ => return None,
    };
    words.truncate(end - 1);
    Some(Zone(zone))
}

/// Drops filler words, joins `9 am`, and parts the date from the time in `2027-01-05t09:00`.
fn split_words(plain: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in plain.split(|c: char| c.is_whitespace() || c == ',') {
        match (word, word.split_once('t'), words.last_mut()) {
            ("" | "at" | "on" | "of", ..) => {}
            ("am" | "pm" | "a.m." | "p.m.", _, Some(last)) => last.push_str(&word.replace('.', "")),
            (_, Some((date, time)), _)
                if date.ends_with(|c: char| c.is_ascii_digit()) && time.contains(':') =>
            {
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
        let hour = hour
            .parse::<i8>()
            .ok()
            .filter(|hour| (1..=12).contains(hour))?;
        format!("{:02}:{rest}", hour % 12 + offset).parse().ok()
    };
    match (word, word.strip_suffix("am"), word.strip_suffix("pm")) {
        ("noon", ..) => Some(Time::constant(12, 0, 0, 0)),
        ("midnight", ..) => Some(Time::midnight()),
        // The time parser would accept an offset, and then ignore it.
        _ if word.contains(['+', '-', '[']) => None,
        (_, Some(clock), _) => twelve_hour(clock, 0),
        (_, _, Some(clock)) => twelve_hour(clock, 12),
        _ => word
            .split_once(':')
            .and_then(|(hour, rest)| format!("{hour:0>2}:{rest}").parse().ok()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Read on Monday 2027-01-04 at 11:00, in a zone one hour east of UTC.
    fn read(text: &str, meaning: Meaning) -> Result<String> {
        read_in(DateStyle::default(), text, meaning)
    }

    fn read_in(mut style: DateStyle, text: &str, meaning: Meaning) -> Result<String> {
        style.zone = Some(Zone::named("CET-1CEST,M3.5.0,M10.5.0/3")?);
        let instant = style.parse(text, "2027-01-04T10:00:00Z".parse()?, meaning)?;
        Ok(instant.to_string())
    }

    #[track_caller]
    fn assert_reads(text: &str, meaning: Meaning, instant: &str) {
        assert_eq!(read(text, meaning).as_deref(), Ok(instant), "{text}");
    }

    #[test]
    fn midnight_ends_its_day_and_a_leap_day_is_the_next_one() {
        for (text, instant) in [
            ("midnight", "2027-01-04T23:00:00.000Z"),
            ("today midnight", "2027-01-04T23:00:00.000Z"),
            ("tomorrow at midnight", "2027-01-05T23:00:00.000Z"),
            ("tomorrow 00:00", "2027-01-04T23:00:00.000Z"),
            ("29 Feb", "2028-02-28T23:00:00.000Z"),
        ] {
            assert_reads(text, Meaning::Start, instant);
        }
    }

    #[test]
    fn a_time_to_look_back_to_is_the_latest_such() {
        for (text, instant) in [
            ("monday", "2027-01-03T23:00"),
            ("last monday", "2026-12-27T23:00"),
            ("friday 9am", "2027-01-01T08:00"),
            ("last week", "2026-12-27T23:00"),
            ("5 Jan", "2026-01-04T23:00"),
            ("4 Jan", "2027-01-03T23:00"),
            ("9am", "2027-01-04T08:00"),
            ("noon", "2027-01-03T11:00"),
            ("2h", "2027-01-04T08:00"),
            ("-2h", "2027-01-04T08:00"),
            ("2 hours ago", "2027-01-04T08:00"),
            ("+2h", "2027-01-04T12:00"),
        ] {
            assert_eq!(&read(text, Meaning::Past).unwrap()[..16], instant, "{text}");
        }
    }

    #[test]
    fn what_could_be_months_from_now_is_refused() {
        for text in ["6M", "+6M", "In 6 M"] {
            let hint = read(text, Meaning::Due).unwrap_err().hint_text();
            assert!(hint.contains("6m") && hint.contains("180d"), "{text}");
        }
    }

    #[test]
    fn an_order_settles_a_date_and_refuses_one_in_the_other_order() {
        for (order, text, day) in [
            (DateOrder::DayFirst, "03/04/27", Some("2027-04-03")),
            (DateOrder::MonthFirst, "03/04/2027", Some("2027-03-04")),
            (DateOrder::MonthFirst, "2027-04-03", Some("2027-04-03")),
            (DateOrder::MonthFirst, "25/07/2027", None),
        ] {
            let style = DateStyle {
                order: Some(order),
                ..DateStyle::default()
            };
            let instant = read_in(style, text, Meaning::Due).ok();
            assert_eq!(instant.as_ref().map(|instant| &instant[..10]), day);
        }
    }

    #[test]
    fn a_due_day_ends_here_whatever_time_it_was_written_with() {
        for text in [
            "05/Mar/27 12:00 AM",
            "2027-03-05T00:00:00Z",
            "Fri Mar 05 2027 00:00:00 GMT+0000 (GMT)",
        ] {
            let style = DateStyle {
                short_years: true,
                ..DateStyle::default()
            };
            let instant = read_in(style, text, Meaning::DueDay);
            assert_eq!(instant.as_deref(), Ok("2027-03-05T22:59:59.999Z"), "{text}");
        }
    }

    #[test]
    fn a_due_day_that_is_written_as_its_start_is_the_same_day_from_every_zone() {
        for text in [
            "2027-03-05",
            "2027-03-04T10:15:00Z",
            "2027-03-04T11:00:00Z",
            "2027-03-04T18:30:00Z",
            "Thu Mar 04 2027 23:00:00 GMT+0000 (GMT)",
            "Fri Mar 05 2027 00:00:00 GMT+0900 (JST)",
            "2027-03-05T00:00:00Z",
            "2027-03-05T10:00:00Z",
        ] {
            assert_reads(text, Meaning::DueDayStart, "2027-03-05T22:59:59.999Z");
        }
        let exact = "2027-03-05T01:26:56.825Z";
        assert_reads(exact, Meaning::DueDayStart, exact);
    }

    #[test]
    fn a_day_that_is_past_stays_in_this_year_if_the_writer_leaves_that_out() {
        let style = DateStyle {
            written: Written::ThisYear,
            ..DateStyle::default()
        };
        let day = |style| read_in(style, "2 Jan", Meaning::Due).unwrap()[..10].to_owned();
        assert_eq!(day(style), "2027-01-02");
        assert_eq!(day(DateStyle::default()), "2028-01-02");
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
            "5/ene/2027 9:00 a.m.",
            "tuesday at 9:00",
            "9am",
            "5 Jan 2027 9:00",
            "Tue, January 5th, 2027 9:00:00\u{202f}AM",
            "jan 5 9am",
            "20270105T080000Z",
            "Tue Jan 05 2027 03:00:00 GMT-0500 (Eastern Standard Time)",
            "Tue, 5 Jan 2027 08:00:00 +0000",
            "+22h",
            "22h",
            "in 22 hours",
        ] {
            assert_reads(text, Meaning::Start, "2027-01-05T08:00:00.000Z");
        }
    }

    #[test]
    fn a_bare_date_starts_its_day_and_a_due_date_ends_it() {
        for text in [
            "2027-07-25",
            "25/07/2027",
            "7/25/2027",
            "25.07.2027",
            "25-Jul-2027",
            "25/juil./2027",
            "2027年7月25日",
        ] {
            assert_reads(text, Meaning::Start, "2027-07-24T22:00:00.000Z");
            assert_reads(text, Meaning::Due, "2027-07-25T21:59:59.999Z");
        }
    }

    #[test]
    fn a_date_with_two_readings_is_refused_as_ambiguous() {
        for text in ["03/04/2027", "3.4.2027 10:00", "25/07/27", "05-Jan-27"] {
            assert!(
                read(text, Meaning::Start)
                    .unwrap_err()
                    .message
                    .contains("ambiguous"),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in [
            "",
            "soon",
            "2027-02-30",
            "46392",
            "13pm",
            "25:00",
            "friday 2027-01-05",
            "tomorrow 09:00+05:00",
        ] {
            assert!(read(text, Meaning::Start).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn any_text_is_a_time_that_reads_back_or_an_error_with_a_hint(
            text in "([0-9]{1,4}|[-/.:+ t]|am|pm|jan|mon|next|9999-12-31|é){0,8}|\\PC{0,20}",
        ) {
            match read(&text, Meaning::Due) {
                Ok(printed) => prop_assert_eq!(read(&printed, Meaning::Due), Ok(printed)),
                Err(error) => prop_assert!(error.hint.is_some()),
            }
        }
    }
}
