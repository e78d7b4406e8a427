//! The four panels: their columns, and a row for each kind of item.

use std::collections::BTreeSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::ink::{self, ACCENT, ALARM, DIM, GOOD, PLAIN, Text, WARNING, indented, take_rows, text};
use super::table::{Cell, Column, MARGIN, Table};
use crate::model::{FailureGroup, Lane, Name, Status, Task};
use crate::queue::{LaneSummary, RunningTask, WorkerSummary};
use crate::render::workers::takes;
use crate::time::Timestamp;
use crate::top::listing::Item;
use crate::top::state::{Panel, Scope, State, host};

const LANES: &[Column] = &[
    Column::left("", 8, 20),
    Column::right("new", 5),
    Column::right("held", 4),
    Column::right("pending", 0).dispensable(4),
    Column::right("review", 0).dispensable(4),
    Column::right("failed", 6),
    Column::right("done", 6).dispensable(2),
    Column::right("rate", 6),
    Column::right("left", 5),
    Column::left("", 0, 26).dispensable(1),
    Column::growing("", 6, 1).dispensable(3),
];
const RUNNING: &[Column] = &[
    Column::right("", 4),
    Column::growing("", 16, 2),
    Column::left("lane", 6, 12).dispensable(2),
    Column::left("host", 6, 16).dispensable(1),
    Column::right("time", 5),
    Column::growing("output", 14, 3),
];
const WORKERS: &[Column] = &[
    Column::left("", 16, 30),
    Column::right("pid", 5).dispensable(2),
    Column::right("up", 4).dispensable(3),
    Column::left("takes", 10, 28).dispensable(1),
    Column::growing("jobs", 18, 1),
];
const FAILURES: &[Column] = &[
    Column::right("", 4),
    Column::growing("", 20, 1),
    Column::left("lane", 6, 16).dispensable(1),
    Column::right("last", 7),
];
const NO_TASKS: &str = "No tasks yet. Try `claimq submit -- sleep 5`.";
const MOST_SLOTS_DRAWN: usize = 12;

pub fn panel(state: &mut State, panel: Panel, has_cursor: bool, area: Rect, buffer: &mut Buffer) {
    let height = area.height.saturating_sub(1);
    let window = state.listing_mut(panel).window(height.into());
    let (listing, overview) = (state.listing(panel), &state.overview);
    let has_focus = has_cursor && panel == state.focus;
    let (name, columns, when_empty) = match panel {
        Panel::Lanes => ("Lanes", LANES, NO_TASKS),
        Panel::Running => ("Running", RUNNING, "Nothing is running."),
        Panel::Workers => ("Workers", WORKERS, "No worker is running."),
        Panel::Failures => ("Failures", FAILURES, "Nothing has failed."),
    };
    let mut remarks = Vec::new();
    if window.len() < listing.items.len() {
        let (first, all) = (window.start + 1, listing.items.len());
        remarks.push(format!("{first}-{}/{all}", window.end));
    }
    match panel {
        Panel::Running if overview.has_more_running => remarks.push("and more".to_owned()),
        Panel::Failures if overview.has_more_failed => {
            remarks.push(format!("of the first {} tasks", overview.failed.len()));
        }
        _ => {}
    }
    let [beside, at_the_end] = match text(remarks.join(" "), DIM) {
        // The first column of the lanes is too narrow for it, and their last has no name.
        remark if panel == Panel::Lanes => [Text::default(), remark],
        remark => [remark, Text::default()],
    };
    let items = &listing.items[window.clone()];
    let table = Table {
        title: Text::joined([ink::title(name, has_focus), beside], " "),
        note: at_the_end,
        columns: if items.is_empty() { &[] } else { columns },
        rows: items
            .iter()
            .map(|item| row(state, item, area.width).unwrap_or_default())
            .collect(),
        cursor: (has_focus && !items.is_empty()).then(|| listing.cursor - window.start),
    };
    table.draw(area, buffer);
    if listing.items.is_empty() {
        let mut body = indented(area, MARGIN);
        take_rows(&mut body, 1);
        let is_partial =
            matches!(panel, Panel::Running | Panel::Failures) && !overview.context.is_staff();
        let words = match when_empty {
            _ if !state.filter.is_empty() => "Nothing matches.",
            _ if is_partial => "None that you can see.",
            _ if panel == Panel::Lanes && !state.subject.lanes.is_empty() => "No tasks.",
            words => words,
        };
        text(words, DIM).draw(body, buffer);
    }
}

fn row(state: &State, item: &Item, width: u16) -> Option<Vec<Cell>> {
    let texts = match item {
        Item::Lane(name) => {
            let texts = lane(state, name, state.overview.lanes.get(name)?);
            let mut cells = Vec::from(texts.map(Cell::Text));
            let bars = state.throughput.bars([name], state.scale, width.into());
            cells.push(Cell::Bars(bars));
            return Some(cells);
        }
        Item::Running(id) => Vec::from(running(state, state.running(*id)?)),
        Item::Worker(id) => Vec::from(worker(state, state.worker(*id)?)),
        Item::Group(failures) => Vec::from(group(state, failures, state.is_unfolded(item))),
        Item::Failed(id) => Vec::from(failed(state.overview.failed.get(id)?, state.now)),
    };
    Some(texts.into_iter().map(Cell::Text).collect())
}

pub fn lane_name(name: &Option<Name>) -> &str {
    crate::model::lane_name(name.as_ref())
}

fn lane(state: &State, name: &Option<Name>, lane: &LaneSummary) -> [Text; 10] {
    let count = |count: i64, style| match count {
        0 => Text::default(),
        count => text(ink::number(count), style),
    };
    let of = |status| count(lane.count_of(status), ink::status_style(status));
    let rate = state.rate(name, lane);
    let left = lane.time_left(rate, state.now);
    let is_live = state.is_in_view(name) && lane.count(Status::is_open) > 0;
    [
        text(lane_name(name), if is_live { PLAIN } else { DIM }),
        of(Status::New),
        count(lane.count(Status::is_held), ACCENT),
        of(Status::Pending),
        of(Status::Review),
        of(Status::Failed),
        count(lane.count(Status::is_success), DIM),
        text(rate.map(ink::rate).unwrap_or_default(), GOOD),
        text(left.map(|left| left.rough()).unwrap_or_default(), PLAIN),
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
            text(
                Vec::from_iter(limit.into_iter().chain(rate)).join(", "),
                DIM,
            )
        }
    }
}

fn running(state: &State, RunningTask { task, since, .. }: &RunningTask) -> [Text; 6] {
    let mut title = text(&*task.title, PLAIN);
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

    [
        text(format!("#{}", task.id), DIM),
        title,
        text(task.lane.as_deref().unwrap_or_default(), DIM),
        text(host(task).unwrap_or_default(), DIM),
        text(ink::length(state.now.since(*since)), ACCENT),
        output,
    ]
}

fn worker(state: &State, summary: &WorkerSummary) -> [Text; 5] {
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
        let up = state.now.since(worker.started_at).rough();
        (text("● ", GOOD), meter, up)
    };
    let is_aside = matches!(state.scope, Some(Scope::Worker(scope)) if scope != worker.id);
    let name = format!("{}@{}", worker.account, worker.host);
    [
        mark.and(name, if is_aside { DIM } else { PLAIN }),
        text(worker.pid.to_string(), DIM),
        text(up, DIM),
        text(takes(&worker.wanted), PLAIN),
        load,
    ]
}

fn group(state: &State, group: &FailureGroup, is_unfolded: bool) -> [Text; 4] {
    let failed = &state.overview.failed;
    let tasks = || group.tasks.iter().filter_map(|id| failed.get(id));
    let lanes = BTreeSet::from_iter(tasks().filter_map(|task| task.lane.as_deref()));
    let last = tasks().map(failed_at).max().unwrap_or(state.now);
    [
        text(format!("{} ×", group.tasks.len()), ALARM),
        text(&group.reason, if is_unfolded { ink::BOLD } else { PLAIN }),
        text(Vec::from_iter(lanes).join(","), DIM),
        ago(last, state.now),
    ]
}

fn failed(task: &Task, now: Timestamp) -> [Text; 4] {
    let error = task.last_error.as_deref().unwrap_or_default();
    let title = text(format!("#{} ", task.id), DIM).and(&*task.title, PLAIN);
    [
        Text::default(),
        title.and(format!("  {error}"), DIM),
        text(task.lane.as_deref().unwrap_or_default(), DIM),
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
