//! The fields of a crontab's line that say when it runs.

use super::BLANKS;
use crate::error::{Error, Result, quoted};
use crate::time::{Recurrence, Timestamp, Timing};

pub enum Times {
    Slots { cron: String, remarks: Vec<String> },
    LeftToCron(&'static str),
}

struct Field {
    unit: &'static str,
    low: u32,
    high: u32,
    /// The names of the values, from `low` on.
    names: &'static str,
}

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";

const FIELDS: [Field; 5] = [
    Field::new("minute", 0, 59, ""),
    Field::new("hour", 0, 23, ""),
    Field::new("day", 1, 31, ""),
    Field::new("month", 1, 12, MONTHS),
    Field::new("weekday", 0, 7, WEEKDAYS),
];

/// Returns the line's five fields, or its one word that starts with `@`, and all that follows.
pub fn split(line: &str) -> Result<(Vec<&str>, &str)> {
    let (mut fields, mut rest) = (Vec::new(), line);
    for _ in 0..if line.starts_with('@') { 1 } else { 5 } {
        let (field, after) = rest.split_once(BLANKS).unwrap_or((rest, ""));
        fields.push(field);
        rest = after.trim_start_matches(BLANKS);
    }
    let starts_with_time = line.starts_with(|c: char| c.is_ascii_digit() || "*@~".contains(c));
    if !starts_with_time || fields.contains(&"") {
        let fault = format!("{} is neither a job nor a variable", quoted(line));
        return Err(Error::invalid(fault)
            .hint("write five times and a command, or NAME=VALUE, or start a comment with #"));
    }
    if rest.starts_with('*') {
        return Err(Error::invalid("the line has more than five times")
            .hint("give minute, hour, day, month and weekday"));
    }
    Ok((fields, rest))
}

pub fn read(fields: &[&str]) -> Result<Times> {
    if let [word] = fields {
        return read_word(word);
    }
    let (mut spelled, mut remarks) = (Vec::new(), Vec::new());
    for (field, text) in FIELDS.iter().zip(fields) {
        let items = text.split(',').map(|item| field.item(item, &mut remarks));
        let Some(items) = items.collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(Times::LeftToCron(
                "versions of cron disagree about a range that runs backwards; write two ranges instead",
            ));
        };
        spelled.push(items.join(","));
    }
    let cron = spelled.join(" ");
    let recurrence = Recurrence {
        timing: Timing::Cron(cron.clone()),
        zone: "UTC".to_owned(),
    };
    Ok(match recurrence.first_after(Timestamp::from_millis(0)) {
        Ok(_) => Times::Slots { cron, remarks },
        Err(_) => Times::LeftToCron("the job's date never occurs"),
    })
}

fn read_word(word: &str) -> Result<Times> {
    let cron = match word {
        "@reboot" => return Ok(Times::LeftToCron("only cron knows when the machine starts")),
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        _ => {
            return Err(Error::invalid(format!("{} is not a time", quoted(word)))
                .hint("use @hourly, @daily, @weekly, @monthly, @yearly or @reboot"));
        }
    };
    let (cron, remarks) = (cron.to_owned(), Vec::new());
    Ok(Times::Slots { cron, remarks })
}

impl Field {
    const fn new(unit: &'static str, low: u32, high: u32, names: &'static str) -> Self {
        Self {
            unit,
            low,
            high,
            names,
        }
    }

    /// Spells one item of a list in numbers, or returns `None` for a range that runs backwards. A
    /// `*` is kept, because it also decides how the two day fields combine, and what a change of the
    /// clocks does.
    fn item(&self, item: &str, remarks: &mut Vec<String>) -> Result<Option<String>> {
        let Self {
            unit, low, high, ..
        } = *self;
        let fault = || {
            Error::invalid(format!("{} is not a valid {unit} for cron", quoted(item))).hint(format!(
                "write *, a {unit} from {low} to {high}, a range or a list, with any step after a /"
            ))
        };
        let value = |text: &str| self.value(text).ok_or_else(fault);
        if let Some((from, to)) = item.split_once('~') {
            let bound = |text: &str, end| {
                if text.is_empty() {
                    Ok(end)
                } else {
                    value(text)
                }
            };
            let (from, to) = (bound(from, low)?, bound(to, high)?);
            // cronie too picks once, as it loads the crontab.
            return Ok(fastrand::choice(from..to + 1).map(|picked| picked.to_string()));
        }
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => {
                let step = number(step).filter(|step| *step > 0);
                (range, Some(step.ok_or_else(fault)?))
            }
            None => (item, None),
        };
        let (first, range) = match range.split_once('-') {
            None if range == "*" => (low, range.to_owned()),
            None if step.is_none() => return Ok(Some(value(range)?.to_string())),
            None => (value(range)?, format!("{}-{high}", value(range)?)),
            Some((from, to)) => match (value(from)?, value(to)?) {
                (from @ 1.., 0) if self.names == WEEKDAYS => (from, format!("{from}-7")),
                (from, to) if from > to => return Ok(None),
                (from, to) => (from, format!("{from}-{to}")),
            },
        };
        // Sunday has two numbers.
        let values = high - low + u32::from(self.names != WEEKDAYS);
        Ok(Some(match step {
            None => range,
            Some(step) if step <= values => format!("{range}/{step}"),
            Some(_) => {
                remarks.push(format!("to cron, {item} means only {unit} {first}"));
                format!("{range}/{values}")
            }
        }))
    }

    fn value(&self, text: &str) -> Option<u32> {
        let named = || {
            let start = Some(text.to_ascii_lowercase()).filter(|start| start.len() >= 3)?;
            let mut names = (self.low..).zip(self.names.split(' '));
            names.find_map(|(value, name)| name.starts_with(&start).then_some(value))
        };
        let value = number(text).or_else(named);
        value.filter(|value| (self.low..=self.high).contains(value))
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
