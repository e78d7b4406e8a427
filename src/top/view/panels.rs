//! The four panels: their columns, and a row for each kind of item.

use std::ops::Range;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::graph;
use super::ink::{
    self, ACCENT, ALARM, BOLD, DIM, GOOD, MARGIN, PLAIN, Text, WARNING, indented, maybe, take_rows,
    text,
};
use crate::model::{FailureGroup, Lane, Name, Outlook, Status, Task, lane_name};
use crate::queue::{LaneSummary, RunningTask, WorkerSummary};
use crate::render::number;
use crate::render::table::{Column, GAP, Layout};
use crate::render::workers::takes;
use crate::time::{Span, Timestamp};
use crate::top::listing::Item;
use crate::top::state::{Panel, Scope, State, host};

/// The last column is for the sparklines.
const LANES: &[Column] = &[
    Column::new("").at_least(8).at_most(20),
    Column::new("new").right().at_least(5),
    Column::new("held").right().at_least(4),
    Column::new("pending").right().optional(4),
    Column::new("review").right().optional(4),
    Column::new("failed").right().at_least(6),
    Column::new("done").right().at_least(6).optional(2),
    Column::new("rate").right().at_least(6),
    Column::new("left").right().at_least(5),
    Column::new("").at_most(26).optional(1),
    Column::new("").at_least(6).growing(1).optional(3),
];
const RUNNING: &[Column] = &[
    Column::new("").right().at_least(4),
    Column::new("").at_least(16).growing(2),
    Column::new("lane").at_least(6).at_most(12).optional(2),
    Column::new("host").at_least(6).at_most(16).optional(1),
    Column::new("time").right().at_least(5),
    Column::new("output").at_least(14).growing(3),
];
const WORKERS: &[Column] = &[
    Column::new("").at_least(16).at_most(30),
    Column::new("pid").right().at_least(5).optional(2),
    Column::new("up").right().at_least(4).optional(3),
    Column::new("takes").at_least(10).at_most(28).optional(1),
    Column::new("jobs").at_least(18).growing(1),
];
const FAILURES: &[Column] = &[
    Column::new("").right().at_least(4),
    Column::new("").at_least(20).growing(1),
    Column::new("lane").at_least(6).at_most(16).optional(1),
    Column::new("last").right().at_least(7),
];
const MOST_SLOTS_DRAWN: usize = 12;

pub fn panel(state: &mut State, panel: Panel, has_cursor: bool, area: Rect, buffer: &mut Buffer) {
    let mut body = area;
    let heading = take_rows(&mut body, 1);
    let window = state.listing_mut(panel).window(body.height.into());
    let listing = state.listing(panel);
    let has_focus = has_cursor && panel == state.focus;
    let (name, columns) = match panel {
        Panel::Lanes => ("Lanes", LANES),
        Panel::Running => ("Running", RUNNING),
        Panel::Workers => ("Workers", WORKERS),
        Panel::Failures => ("Failures", FAILURES),
    };
    let title = ink::title(name, has_focus);
    let extent = extent(state, panel, &window);
    let (title, note) = match panel {
        // The first column of the lanes is too narrow for the extent, and their last has no name.
        Panel::Lanes => (title, extent),
        _ => (Text::joined([title, extent], " "), Text::default()),
    };
    let note_room = match note.width() {
        0 => 0,
        width => width + 3,
    };
    let name_room = title.width() + MARGIN..area.width.saturating_sub(note_room);
    ink::rule(title, note, heading, buffer);
    if listing.items.is_empty() {
        return text(why_empty(state, panel), DIM).draw(indented(body, MARGIN), buffer);
    }
    let items = &listing.items[window.clone()];
    table(state, items, columns, name_room, area, buffer);
    if has_focus && let Some(row) = body.rows().nth(listing.cursor - window.start) {
        text("▌", ACCENT).draw(row, buffer);
        buffer.set_style(row, BOLD.not_dim());
    }
}

/// Says which rows are shown, unless they all are.
fn extent(state: &State, panel: Panel, window: &Range<usize>) -> Text {
    let (all, overview) = (state.listing(panel).items.len(), &state.overview);
    let part = (window.len() < all).then(|| format!("{}-{}/{all}", window.start + 1, window.end));
    let limit = match panel {
        Panel::Running if overview.has_more_running => Some("and more".to_owned()),
        Panel::Failures if overview.has_more_failed => {
            Some(format!("of the first {} tasks", overview.failed.len()))
        }
        _ => None,
    };
    text(part.iter().chain(&limit).join(" "), DIM)
}

fn why_empty(state: &State, panel: Panel) -> &'static str {
    let is_partial = !state.overview.context.is_staff();
    match panel {
        _ if !state.filter.is_empty() => "Nothing matches.",
        Panel::Lanes if !state.subject.lanes.is_empty() => "No tasks.",
        Panel::Lanes => "No tasks yet. Try `claimq submit -- sleep 5`.",
        Panel::Workers => "No worker is running.",
        Panel::Running | Panel::Failures if is_partial => "None that you can see.",
        Panel::Running => "Nothing is running.",
        Panel::Failures => "Nothing has failed.",
    }
}

/// Draws a row for each item, and sets the columns' names into the `name_room` of the opening line.
fn table(
    state: &State,
    items: &[Item],
    columns: &[Column],
    name_room: Range<u16>,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let mut layout = Layout::new(columns);
    let mut rows = Vec::new();
    for item in items {
        let row = row(state, item).unwrap_or_default();
        for (place, cell) in row.iter().enumerate().filter(|(_, cell)| cell.width() > 0) {
            layout.widen(place, cell.width().into());
        }
        rows.push((item, row));
    }
    layout.fit_to(Some(area.width.saturating_sub(MARGIN + 1).into()));

    let heading = take_rows(&mut area, 1);
    let mut x = MARGIN;
    for (place, column) in layout.shown() {
        let (width, length) = (layout.widths[place] as u16, column.header.len() as u16);
        let start = if column.right_aligned {
            x + width - length
        } else {
            x
        };
        if length > 0 && start > name_room.start && start + length < name_room.end {
            text(format!(" {} ", column.header), DIM).draw(indented(heading, start - 1), buffer);
        }
        let rest = indented(area, x);
        let cells = Rect { width, ..rest }.intersection(area);
        for ((item, row), room) in rows.iter().zip(cells.rows()) {
            match (row.get(place), item) {
                (Some(cell), _) if column.right_aligned => _ = cell.draw_right(room, buffer),
                (Some(cell), _) => cell.draw(room, buffer),
                (None, Item::Lane(name)) => graph::sparkline(state, name, room, buffer),
                (None, _) => {}
            }
        }
        x = x.saturating_add(width + GAP as u16);
    }
}

fn row(state: &State, item: &Item) -> Option<Vec<Text>> {
    Some(match item {
        Item::Lane(name) => lane(state, name, state.overview.lanes.get(name)?),
        Item::Running(id) => running(state, state.running(*id)?),
        Item::Worker(id) => worker(state, state.worker(*id)?),
        Item::Group(failures) => group(state, failures, state.is_unfolded(item)),
        Item::Failed(id) => failed(state.overview.failed.get(id)?, state.now),
    })
}

fn lane(state: &State, name: &Option<Name>, lane: &LaneSummary) -> Vec<Text> {
    let count = |count: i64, style| maybe((count > 0).then(|| number(count)), style);
    let of = |status| count(lane.count_of(status), ink::status_style(status));
    let rate = state.rate(name, lane);
    let left = lane.time_left(rate, state.now);
    let is_live = state.is_in_view(name) && lane.count(Status::is_open) > 0;
    vec![
        text(lane_name(name.as_ref()), if is_live { PLAIN } else { DIM }),
        of(Status::New),
        count(lane.count(Status::is_held), ACCENT),
        of(Status::Pending),
        of(Status::Review),
        of(Status::Failed),
        count(lane.count(Status::is_success), DIM),
        maybe(rate.map(ink::rate), GOOD),
        maybe(left.map(Span::rough), PLAIN),
        controls(&lane.controls, state.now),
    ]
}

/// A pause is all that matters while it lasts.
fn controls(lane: &Lane, now: Timestamp) -> Text {
    match (lane.is_paused(now), lane.paused_until) {
        (true, Some(end)) => text(format!("paused {}", end.since(now).rough()), WARNING),
        (true, None) => text("paused", WARNING),
        (false, _) => {
            let limit = lane.limit.map(|limit| format!("limit {limit}"));
            let rate = lane.rate.map(|rate| format!("max {rate}"));
            text(limit.iter().chain(&rate).join(", "), DIM)
        }
    }
}

fn running(state: &State, RunningTask { task, since, .. }: &RunningTask) -> Vec<Text> {
    let mut title = text(&task.title, PLAIN);
    if task.retry_count > 0 {
        title = title.and(format!(" try {}", task.attempt()), WARNING);
    }
    let claim = task.claim.as_ref();
    let worker = claim.and_then(|claim| claim.worker);
    let summary = worker.and_then(|id| state.worker(id));
    let output = match (claim, state.last_lines.get(&task.id)) {
        // A renewal is no news, so only the reading itself can tell.
        (Some(claim), _) if claim.is_expired(state.overview.context.now) => {
            text("its lease has expired", ALARM)
        }
        _ if summary.is_some_and(|summary| summary.lost) => text("its worker is lost", ALARM),
        (_, Some(line)) => text(line, DIM),
        (Some(claim), None) if worker.is_none() => {
            text(format!("held by {}", claim.holder), DIM.italic())
        }
        _ => Text::default(),
    };
    vec![
        text(format!("#{}", task.id), DIM),
        title,
        maybe(task.lane.as_ref(), DIM),
        maybe(host(task), DIM),
        text(ink::length(state.now.since(*since)), ACCENT),
        output,
    ]
}

fn worker(state: &State, summary: &WorkerSummary) -> Vec<Text> {
    let worker = &summary.worker;
    let (jobs, busy) = (worker.jobs as usize, summary.running.len());
    let slots = jobs.min(MOST_SLOTS_DRAWN);
    let filled = (busy * slots).div_ceil(jobs.max(1)).min(slots);
    let (mark, load, up) = if summary.lost {
        let lost = format!("lost, seen {} ago", state.now.since(worker.seen_at).rough());
        (text("✕ ", ALARM), text(lost, ALARM), String::new())
    } else {
        let meter = text(format!("{busy}/{jobs} "), PLAIN)
            .and("■".repeat(filled), ACCENT)
            .and("·".repeat(slots - filled), DIM);
        let up = match worker.outlook {
            Outlook::Stopping => "stopping".to_owned(),
            _ => state.now.since(worker.started_at).rough(),
        };
        (text("● ", GOOD), meter, up)
    };
    let is_aside = matches!(state.scope, Some(Scope::Worker(scope)) if scope != worker.id);
    let name = format!("{}@{}", worker.account, worker.host);
    vec![
        mark.and(name, if is_aside { DIM } else { PLAIN }),
        text(worker.pid, DIM),
        text(up, DIM),
        text(takes(&worker.wanted), PLAIN),
        load,
    ]
}

fn group(state: &State, group: &FailureGroup, is_unfolded: bool) -> Vec<Text> {
    let failed = &state.overview.failed;
    let tasks = || group.tasks.iter().filter_map(|id| failed.get(id));
    let lanes = tasks().filter_map(|task| task.lane.as_deref()).sorted();
    let last = tasks().map(failed_at).max().unwrap_or(state.now);
    vec![
        text(format!("{} ×", group.tasks.len()), ALARM),
        text(&group.reason, if is_unfolded { BOLD } else { PLAIN }),
        text(lanes.dedup().join(","), DIM),
        ago(last, state.now),
    ]
}

fn failed(task: &Task, now: Timestamp) -> Vec<Text> {
    let error = task.last_error.as_deref().unwrap_or_default();
    let title = text(format!("#{} ", task.id), DIM).and(&task.title, PLAIN);
    vec![
        Text::default(),
        title.and(format!("  {error}"), DIM),
        maybe(task.lane.as_ref(), DIM),
        ago(failed_at(task), now),
    ]
}

fn failed_at(task: &Task) -> Timestamp {
    let attempt = task.last_attempt.as_ref();
    let ended = attempt.and_then(|attempt| attempt.ended_at);
    ended.unwrap_or(task.updated_at)
}

fn ago(time: Timestamp, now: Timestamp) -> Text {
    text(format!("{} ago", now.since(time).rough()), DIM)
}
