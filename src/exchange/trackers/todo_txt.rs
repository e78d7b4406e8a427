//! todo.txt: a task on each line, like `(A) 2027-01-04 Call Ann +move @phone due:2027-01-08`.

use jiff::civil::Date;

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::record::{FileFacts, RawRecord};
use crate::exchange::sample::Sample;
use crate::exchange::vocabulary::{label, without_first_labels, without_last_labels};
use crate::time::Written;

pub static TRACKER: Tracker = Tracker {
    label: "a todo.txt list",
    recognises,
    reader: Some(|source, visit| {
        source.each_line(|line, text| visit(line, Ok(task(text))))?;
        Ok(FileFacts::default())
    }),
    typed_dates: Some(Written::Unknown),
    known_by: |title| without_first_labels(title, is_label),
    ..Tracker::USUAL
};

/// Any list may have a line with a date, an x or a plus, so it takes a third of the lines.
fn recognises(sample: &Sample) -> bool {
    let (mut lines, mut likely) = (0, 0);
    for line in sample.lines() {
        let done = line.strip_prefix("x ");
        if priority(line).is_some() || done.and_then(date).is_some() {
            return true;
        }
        lines += 1;
        let is_its_own = |word: &str| {
            project(word).is_some_and(|name| name.starts_with(char::is_alphabetic))
                || setting(word).is_some_and(|(key, _)| key == "due")
        };
        // In the middle of a line, a plus is as likely to be that of `chmod +x`.
        let words = line.split_whitespace().rev();
        let has_its_words = words.take_while(|word| is_label(word)).any(is_its_own);
        likely += usize::from(done.is_some() || date(line).is_some() || has_its_words);
    }
    let is_named = |name| sample.file_name.ends_with(name);
    is_named("todo.txt") || is_named("done.txt") || (likely > 0 && likely * 3 >= lines)
}

/// Returns the letter of a priority at the start of `text`, and the rest.
fn priority(text: &str) -> Option<(&str, &str)> {
    let is_priority = matches!(text.as_bytes(), [b'(', b'A'..=b'Z', b')', b' ', ..]);
    is_priority.then(|| (&text[1..2], text[4..].trim_start()))
}

/// Returns the date at the start of `text`, and the rest.
fn date(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_once(' ')?;
    let is_date = word.len() == 10 && word.as_bytes()[4] == b'-' && word.parse::<Date>().is_ok();
    is_date.then_some((word, rest.trim_start()))
}

/// Splits a word like `due:2027-01-08`, but not an address or a time of day.
fn setting(word: &str) -> Option<(&str, &str)> {
    let (key, value) = word.split_once(':')?;
    let is_key = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        && key != "mailto";
    (is_key && !value.is_empty() && !value.starts_with(['/', '\\', ':'])).then_some((key, value))
}

fn project(word: &str) -> Option<&str> {
    // A plus before digits alone starts a number.
    label(word, '+').filter(|name| !name.chars().all(|c| c.is_ascii_digit() || c == '-'))
}

fn task(line: &str) -> RawRecord {
    let line = line.replace(['\t', '\u{a0}'], " ");
    let mut record = RawRecord::default();
    let done = line.trim().strip_prefix("x ").map(str::trim_start);
    record.give(Status, if done.is_some() { "resolved" } else { "new" });
    let mut dates = vec![CreatedAt];
    dates.extend(done.map(|_| FinishedAt));
    let (mut text, mut letter, mut created) = (done.unwrap_or(line.trim()), None, None);
    // Programs differ in where they keep the priority of a finished task.
    loop {
        if let Some((found, rest)) = priority(text)
            && letter.is_none()
            && (done.is_some() || !dates.is_empty())
        {
            (letter, text) = (Some(found), rest);
        } else if let Some((day, rest)) = date(text)
            && let Some(target) = dates.pop()
        {
            record.give(target, day);
            created = day.parse().ok().filter(|_| target == CreatedAt);
            text = rest;
        } else {
            break;
        }
    }
    for word in text.split_whitespace() {
        match (project(word), label(word, '@'), setting(word)) {
            (Some(project), ..) => {
                record.give(Lane, project);
                record.give(Place, project);
                record.push("project", project);
            }
            (_, Some(context), _) => record.give(Tags, context),
            (.., Some(("pri", value))) => letter = letter.or(Some(value)),
            (.., Some((key, value))) => {
                let day = created.and_then(|created| day_after(created, value));
                let day = day.as_deref().unwrap_or(value);
                match key {
                    "due" => record.give(DueAt, day),
                    "t" => record.give(ScheduledFor, day),
                    _ => {}
                }
                record.push(key, value);
            }
            _ => {}
        }
    }
    if let Some(letter) = letter {
        record.push("priority", letter);
        let priority = match letter {
            "A" => "urgent",
            "B" => "high",
            "C" => "normal",
            _ => "low",
        };
        record.give(Priority, priority);
    }
    record.give(Title, without_last_labels(text, is_label));
    record
}

/// Returns the day that `+3d`, `1w`, `2m` or `1y` names. In these lists an `m` is a month.
fn day_after(created: Date, distance: &str) -> Option<String> {
    let span = format!("P{}", distance.strip_prefix('+').unwrap_or(distance));
    let day = created.checked_add(span.parse::<jiff::Span>().ok()?);
    Some(day.ok()?.to_string())
}

/// A word with a colon that no program writes may be part of the sentence.
fn is_label(word: &str) -> bool {
    let is_setting = setting(word).is_some_and(|(key, _)| SETTINGS.contains(&key));
    is_setting || project(word).is_some() || label(word, '@').is_some()
}

/// The keys of the settings that the common programs write.
const SETTINGS: &[&str] = &[
    "due", "t", "pri", "rec", "h", "id", "p", "uuid", "note", "tid",
];
