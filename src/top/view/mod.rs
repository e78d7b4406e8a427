//! The state, drawn on a buffer. Drawing changes nothing but how far things are scrolled.
//!
//! This file shares the screen out. `bars` has its first and last lines, `graph` and `panels`
//! fill the rest, or else an opened `task` does. All of them write through `ink`.

mod bars;
mod graph;
mod ink;
mod panels;
mod task;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use self::ink::{PLAIN, indented, take_rows, text};
use super::listing::Item;
use super::state::{InputMode, Panel, State};

const LEAST_WIDTH: u16 = 40;
const LEAST_HEIGHT: u16 = 10;
/// On a screen this wide, the workers and the failures stand side by side.
const SIDE_BY_SIDE_WIDTH: u16 = 150;
/// On a screen this tall, there is an empty row between panels.
const SPACED_HEIGHT: u16 = 34;
const MOST_PRINTED_ROWS: usize = 1000;

pub fn draw(state: &mut State, buffer: &mut Buffer) {
    let mut area = buffer.area;
    if area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT {
        let advice = format!("top needs {LEAST_WIDTH}×{LEAST_HEIGHT}; q quits");
        return text(advice, PLAIN).draw(area, buffer);
    }
    let gap = u16::from(area.height >= SPACED_HEIGHT);
    bars::heading(state, take_rows(&mut area, 1 + gap), buffer);
    let height = area.height - 1 - gap;
    let body = take_rows(&mut area, height);
    take_rows(&mut area, gap);
    bars::footer(state, area, buffer);
    match (&mut state.page, &state.overview.opened) {
        (Some(page), Some(opened)) if opened.view.task.id == page.id => {
            task::page(page, opened, state.now, body, buffer);
        }
        _ => overview(state, gap, body, buffer),
    }
    if state.mode == InputMode::Help {
        bars::help(buffer.area, buffer);
    }
}

fn overview(state: &mut State, gap: u16, mut area: Rect, buffer: &mut Buffer) {
    let is_wide = area.width >= SIDE_BY_SIDE_WIDTH;
    let [lanes, running, workers, failures] = Panel::ALL.map(|panel| demand(state, panel));
    let demands = if is_wide {
        let taller = std::cmp::max_by_key(workers, failures, |demand| demand.rows);
        vec![lanes, running, taller]
    } else {
        vec![lanes, running, workers, failures]
    };
    if area.height >= 14 {
        let height = (area.height / 6 + 1).clamp(3, 9);
        graph::graph(state, take_rows(&mut area, height), buffer);
        take_rows(&mut area, gap);
    }
    let count = demands.len() as u16;
    let room = area.height.saturating_sub(count + gap * (count - 1));
    let mut areas = Vec::new();
    for rows in share(room, &demands) {
        areas.push(take_rows(&mut area, 1 + rows));
        take_rows(&mut area, gap);
    }
    if is_wide && let Some(both) = areas.pop() {
        let width = both.width * 9 / 20;
        areas.extend([Rect { width, ..both }, indented(both, width + 2)]);
    }
    for (panel, area) in Panel::ALL.into_iter().zip(areas) {
        panels::panel(state, panel, true, area, buffer);
    }
}

/// How many rows a panel could fill, and how many it takes in each round of sharing.
#[derive(Clone, Copy)]
struct RowDemand {
    rows: usize,
    weight: usize,
}

fn demand(state: &State, panel: Panel) -> RowDemand {
    let items = &state.listing(panel).items;
    let (rows, weight) = match panel {
        // This panel is sized by the workers' slots, so that it stays put as tasks come and go.
        Panel::Running => {
            let workers = state.overview.workers.iter();
            let live = workers.filter(|summary| !summary.lost);
            let slots: usize = live.map(|summary| summary.worker.jobs as usize).sum();
            (slots.max(items.len()), 2)
        }
        Panel::Lanes => (items.len(), 2),
        Panel::Failures if items.iter().any(|item| matches!(item, Item::Failed(_))) => {
            (items.len(), 8)
        }
        Panel::Workers | Panel::Failures => (items.len(), 1),
    };
    RowDemand { rows, weight }
}

/// Each panel gets a row, and the running tasks get the rows that no panel wants.
fn share(room: u16, demands: &[RowDemand]) -> Vec<u16> {
    let mut heights = vec![1; demands.len()];
    let mut left = usize::from(room).saturating_sub(demands.len());
    loop {
        let before = left;
        for (height, demand) in heights.iter_mut().zip(demands) {
            let more = demand
                .rows
                .saturating_sub(*height)
                .min(demand.weight)
                .min(left);
            *height += more;
            left -= more;
        }
        if left == before {
            break;
        }
    }
    heights[Panel::Running as usize] += left;
    heights.into_iter().map(|height| height as u16).collect()
}

/// The overview with all its rows, and with no cursor and no keys.
pub fn as_text(state: &mut State, width: u16) -> String {
    const GRAPH_HEIGHT: u16 = 4;
    let heights = Panel::ALL
        .map(|panel| state.listing(panel).items.len().clamp(1, MOST_PRINTED_ROWS) as u16 + 1);
    let height = 1 + GRAPH_HEIGHT + heights.iter().sum::<u16>();
    let mut area = Rect::new(0, 0, width.max(LEAST_WIDTH), height);
    let mut buffer = Buffer::empty(area);
    bars::heading(state, take_rows(&mut area, 1), &mut buffer);
    graph::graph(state, take_rows(&mut area, GRAPH_HEIGHT), &mut buffer);
    for (panel, height) in Panel::ALL.into_iter().zip(heights) {
        let area = take_rows(&mut area, height);
        panels::panel(state, panel, false, area, &mut buffer);
    }
    characters(&buffer)
}

pub fn characters(buffer: &Buffer) -> String {
    let mut lines = String::new();
    for row in buffer.content.chunks(buffer.area.width.max(1).into()) {
        let (mut line, mut place) = (String::new(), 0);
        while let Some(cell) = row.get(place) {
            line.push_str(cell.symbol());
            place += cell.symbol().width().max(1);
        }
        lines += line.trim_end();
        lines.push('\n');
    }
    lines
}
