//! The first and last lines of the screen, and the list of keys.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::ink::{ACCENT, ALARM, BOLD, DIM, GOOD, MARGIN, PLAIN, Text, WARNING, indented, text};
use crate::model::{Status, lane_name};
use crate::render::number;
use crate::time::Zone;
use crate::top::keys::KEYS;
use crate::top::listing::Item;
use crate::top::state::{InputMode, Message, QueueChange, Scope, State};

pub fn heading(state: &State, area: Rect, buffer: &mut Buffer) {
    let total = |wanted: fn(Status) -> bool, word: &str, style| {
        let counts = state.lanes_in_view().map(|(_, lane)| lane.count(wanted));
        match counts.sum() {
            0 => Text::default(),
            count => text(number(count), style).and(format!(" {word}"), DIM),
        }
    };
    let moment = Zone::local().second(state.now);
    let totals = [
        total(|status| status == Status::New, "new", PLAIN),
        total(Status::is_held, "held", ACCENT),
        total(|status| status == Status::Failed, "failed", ALARM),
        text(moment.rsplit(' ').next().unwrap_or_default(), DIM),
    ];
    let rest = text("  ", PLAIN)
        .then(Text::joined(totals, "  "))
        .and(" ", PLAIN)
        .draw_right(area, buffer);

    let scope = match &state.scope {
        Some(Scope::Lane(lane)) => format!("lane {}", lane_name(lane.as_ref())),
        Some(Scope::Worker(id)) => match state.worker(*id) {
            Some(summary) => format!("worker {}", summary.worker.pid),
            None => "a worker that has left".to_owned(),
        },
        None => state.subject.lanes.iter().join(","),
    };
    let slash = if state.filter.is_empty() { "" } else { "/" };
    let parts = [
        text("claimq", ACCENT.bold()),
        text(scope, WARNING),
        text(format!("{slash}{}", state.filter), WARNING),
        text(&state.subject.name, PLAIN).and(format!(" as {}", state.overview.context.caller), DIM),
    ];
    Text::joined(parts, "  ").draw(indented(rest, MARGIN), buffer);
}

/// A question, a message, the filter that is being typed, or else the keys that are of use now.
pub fn footer(state: &State, area: Rect, buffer: &mut Buffer) {
    let (line, at_the_end): (Text, &[_]) = match (&state.mode, &state.message) {
        (InputMode::Asking(change), _) => (question(change), &[("y", "yes"), ("n", "no")]),
        (InputMode::Filtering, _) => (
            text("/", ACCENT)
                .and(&state.filter, PLAIN)
                .and(" ", PLAIN.reversed()),
            &[("Enter", "keep"), ("Esc", "clear")],
        ),
        (InputMode::Help, _) => (text("Press any key.", DIM), &[]),
        (_, Some((Message::Done(words), _))) => (text(words, GOOD), &[]),
        (_, Some((Message::Refused(words), _))) => (text(words, ALARM), &[]),
        (_, None) => (keys(&useful_keys(state)), &[("?", "keys"), ("q", "quit")]),
    };
    let rest = text(" ", PLAIN)
        .then(keys(at_the_end))
        .and(" ", PLAIN)
        .draw_right(area, buffer);
    line.draw(indented(rest, 2), buffer);
}

fn question(change: &QueueChange) -> Text {
    let (verb, object) = match change {
        QueueChange::Retry(tasks) => ("Retry ", &*tasks.name),
        QueueChange::Cancel(tasks) => ("Cancel ", &*tasks.name),
        QueueChange::Pause(lane) => ("Pause ", &**lane),
        QueueChange::Resume(lane) => ("Resume ", &**lane),
    };
    text(verb, WARNING.bold()).and(object, BOLD).and("?", BOLD)
}

fn keys(keys: &[(&str, &str)]) -> Text {
    let each = keys
        .iter()
        .map(|(key, what)| text(key, ACCENT).and(format!(" {what}"), DIM));
    Text::joined(each, "  ")
}

fn useful_keys(state: &State) -> Vec<(&'static str, &'static str)> {
    let (open, retry, cancel) = (("Enter", "open"), ("r", "retry"), ("c", "cancel"));
    if state.page.is_some() {
        let opened = state.overview.opened.as_ref();
        let mut keys = vec![("Esc", "back"), ("↑↓", "scroll"), ("Tab", "log or output")];
        if let Some(status) = opened.map(|opened| opened.view.task.status) {
            keys.extend((status == Status::Failed).then_some(retry));
            keys.extend((!status.is_terminal()).then_some(cancel));
        }
        return keys;
    }
    let is_narrowed = state.scope.is_some() || state.unfolded.is_some() || !state.filter.is_empty();
    let (back, travel) = (("Esc", "back"), ("↑↓", "move"));
    let mut keys = vec![if is_narrowed { back } else { travel }];
    match state.listing(state.focus).selected() {
        Some(Item::Lane(name)) => {
            let is_paused = state.is_paused(name);
            let pause = ("p", if is_paused { "resume" } else { "pause" });
            keys.extend([("Enter", "this lane"), pause]);
        }
        Some(Item::Running(_)) => keys.extend([open, cancel]),
        Some(Item::Worker(_)) => keys.push(("Enter", "its tasks")),
        Some(Item::Group(_) | Item::Failed(_)) => keys.extend([open, retry, cancel]),
        None => {}
    }
    keys.extend([("/", "filter"), ("g", "graph")]);
    keys
}

pub fn help(screen: Rect, buffer: &mut Buffer) {
    let rows = KEYS.map(|(key, what)| text(format!("{key:<11}"), ACCENT).and(what, PLAIN));
    let width = rows.iter().map(Text::width).max().unwrap_or(0) + 6;
    let padding = u16::from(usize::from(screen.height) >= rows.len() + 4);
    let height = rows.len() as u16 + 2 + 2 * padding;
    let area = screen.centered(Constraint::Length(width), Constraint::Length(height));
    buffer.set_style(screen, DIM.not_bold());
    Clear.render(area, buffer);
    let frame = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(ACCENT);
    frame.title(" Keys ").title_style(BOLD).render(area, buffer);
    let inside = area.inner(Margin::new(3, 1 + padding));
    for (row, room) in rows.iter().zip(inside.rows()) {
        row.draw(room, buffer);
    }
}
