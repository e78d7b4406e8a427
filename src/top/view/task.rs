//! An opened task: its facts, its log and the end of its output.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::ink::{self, BOLD, DIM, MARGIN, PLAIN, Text, indented, rule, take_rows, text};
use crate::keyword::Keyword;
use crate::model::{Attempt, Entry, Json, TaskView};
use crate::queue::OpenedTask;
use crate::render::shell::command_line;
use crate::render::{Screen, Waits, in_words, remarks, timeline};
use crate::time::Timestamp;
use crate::top::state::TaskPage;

/// No line shows more of a payload or a description, which may be a megabyte long.
const FACT_CHARS: usize = 500;
const TAB_STOP: usize = 8;

pub fn page(
    page: &mut TaskPage,
    opened: &OpenedTask,
    now: Timestamp,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let task = &opened.view.task;
    let title = text(format!("#{} ", task.id), DIM).and(&task.title, BOLD);
    rule(title, Text::default(), take_rows(&mut area, 1), buffer);
    let facts = facts(&opened.view, now);
    for (label, value) in facts.into_iter().take((area.height / 3).into()) {
        let line = text(format!("{label:<9}"), DIM).then(value);
        line.draw(indented(take_rows(&mut area, 1), MARGIN), buffer);
    }

    let width = usize::from(area.width.saturating_sub(MARGIN + 1));
    let entries = opened.log.iter();
    let log = Vec::from_iter(entries.flat_map(|entry| entry_rows(entry, width, now)));
    let most = if page.is_on_log || page.output.is_empty() {
        area.height * 2 / 3
    } else {
        area.height / 3
    };
    let log_area = take_rows(&mut area, (log.len() + 1).min(most.into()) as u16);
    let (title, rows) = (ink::title("Log", page.is_on_log), log.into_iter().rev());
    pane(title, rows, &mut page.log_back, log_area, buffer);

    let none = page.output.is_empty().then(|| text("There is none.", DIM));
    let lines = page.output.lines().rev();
    let rows = lines.flat_map(|line| fold(line, width).into_iter().rev());
    let rows = rows.map(|row| text(row, PLAIN)).chain(none);
    let title = ink::title("Output", !page.is_on_log);
    pane(title, rows, &mut page.output_back, area, buffer);
}

/// Shows the rows that end `back` rows before the last, and keeps `back` within what there is.
fn pane(
    title: Text,
    last_first: impl Iterator<Item = Text>,
    back: &mut usize,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let heading = take_rows(&mut area, 1);
    let height = usize::from(area.height);
    let rows = Vec::from_iter(last_first.take(back.saturating_add(height)));
    *back = rows.len().saturating_sub(height);
    let note = match *back {
        0 => Text::default(),
        back => text(format!("{back} more below, End follows"), ink::WARNING),
    };
    rule(title, note, heading, buffer);
    let shown = rows[*back..].iter().rev();
    for (row, room) in shown.zip(indented(area, MARGIN).rows()) {
        row.draw(room, buffer);
    }
}

fn facts(view: &TaskView, now: Timestamp) -> Vec<(&'static str, Text)> {
    let (task, texts) = (&view.task, &view.texts);
    let plain = |words: &str| {
        let start = String::from_iter(words.chars().take(FACT_CHARS));
        text(start.split_whitespace().join(" "), PLAIN)
    };
    let status = text(task.status, ink::status_style(task.status));
    let (remarks, _) = remarks(task, Waits::of(view), now);
    let remarks = remarks.into_iter().map(|remark| text(remark, PLAIN));
    let status = Text::joined([status].into_iter().chain(remarks), " · ");
    let about = [
        ("lane ", task.lane.as_deref()),
        ("type ", task.kind.as_deref()),
        ("priority ", Some(task.priority.as_str())),
        ("by ", Some(&task.author)),
        ("for ", task.assigned_to.as_deref()),
        ("mutex ", task.mutex.as_deref()),
    ];
    let named = |(label, name): (_, Option<_>)| Some(text(label, DIM).and(name?, PLAIN));
    let about = about.into_iter().filter_map(named);
    let command = texts
        .command
        .as_ref()
        .map(|command| command_line(&command.argv));
    let command = command.filter(|line| *line != *task.title);
    let latest = task.last_attempt.as_ref();
    let result = texts.result.as_ref().filter(|_| task.last_error.is_none());
    let json = |json: &Json| plain(json.as_str());
    let facts = [
        ("Status", Some(status)),
        ("Attempt", latest.map(|latest| attempt(latest, now))),
        ("Task", Some(Text::joined(about, " · "))),
        ("Command", command.as_deref().map(plain)),
        ("Payload", texts.payload.as_ref().map(json)),
        ("Result", result.map(json)),
        ("About", texts.description.as_deref().map(plain)),
    ];
    let known = |(label, value): (_, Option<Text>)| Some((label, value?));
    facts.into_iter().filter_map(known).collect()
}

fn attempt(attempt: &Attempt, now: Timestamp) -> Text {
    let length = ink::length(attempt.duration().unwrap_or(now.since(attempt.started_at)));
    let host = attempt.host.as_ref().map(|host| format!("@{host}"));
    let parts = [
        Some(attempt.number.to_string()),
        Some(format!("{}{}", attempt.account, host.unwrap_or_default())),
        attempt.pid.map(|pid| format!("pid {pid}")),
        Some(match attempt.outcome {
            Some(outcome) => format!("{} after {length}", in_words(outcome)),
            None => format!("running for {length}"),
        }),
        attempt.exit_code.map(|code| format!("exit {code}")),
        attempt.signal.map(|signal| format!("signal {signal}")),
    ];
    let parts = parts.into_iter().flatten();
    Text::joined(parts.map(|part| text(part, PLAIN)), " · ")
}

/// The rows of a log entry, in the words of `show`.
fn entry_rows(entry: &Entry, width: usize, now: Timestamp) -> Vec<Text> {
    let screen = Screen {
        width: Some(width),
        now,
    };
    let styled = timeline::entry(entry, screen);
    let mut rows = Vec::new();
    for line in console::strip_ansi_codes(&styled).lines() {
        let moved_to = entry.to_status.filter(|to| entry.from_status != Some(*to));
        rows.push(match line.split_once("  ").filter(|_| rows.is_empty()) {
            Some((time, what)) => text(time, DIM)
                .and("  ", PLAIN)
                .and(what, moved_to.map_or(PLAIN, ink::status_style)),
            None => text(line, PLAIN),
        });
    }
    rows
}

/// Breaks a line into rows, as a terminal of that width would.
fn fold(line: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for grapheme in line.graphemes(true) {
        let spaces = &"        "[used % TAB_STOP..];
        let shown = if grapheme == "\t" { spaces } else { grapheme };
        if used > 0 && used + shown.width() > width {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push_str(shown);
        used += shown.width();
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_folded_between_characters_and_keeps_its_tab_stops() {
        assert_eq!(fold("日本語です", 5), ["日本", "語で", "す"]);
        assert_eq!(fold("a\tb\tc", 40), ["a       b       c"]);
        assert_eq!(fold("", 5), [""]);
    }
}
