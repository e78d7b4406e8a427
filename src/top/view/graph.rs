//! Throughput as bars. Failures have a row of their own, so they show without colour too.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::ink::{self, ALARM, DIM, GOOD, PLAIN, Text, indented, maybe, rule, take_rows, text};
use crate::model::{AttemptCounts, Name};
use crate::render::number;
use crate::top::state::State;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const LABEL_WIDTH: u16 = 9;
/// A full bar stands for at least this many attempts, so that a lone one does not look like a peak.
const LEAST_TOP: i64 = 4;

/// `area` has a row for the heading, one for the failures, and the rest for the completions.
pub fn graph(state: &State, mut area: Rect, buffer: &mut Buffer) {
    let heading = take_rows(&mut area, 1);
    let count = area.width.saturating_sub(LABEL_WIDTH + 1);
    let lanes = state.lanes_in_view().map(|(name, _)| name);
    let bars = state.throughput.bars(lanes, state.scale, count.into());
    let mut sum = AttemptCounts::default();
    bars.iter().for_each(|bar| sum += *bar);
    let total = |count, style| text(number(count), if count > 0 { style } else { DIM });
    let period = ink::length(state.scale.bar().times(count.into()));
    let note = total(sum.done, GOOD)
        .and(" done and ", DIM)
        .then(total(sum.failed, ALARM))
        .and(format!(" failed in {period}"), DIM);
    let lanes = state.lanes_in_view();
    let rates = lanes.filter_map(|(name, lane)| state.rate(name, lane));
    let rate = rates.reduce(|sum, rate| sum + rate).map(ink::rate);
    let title = Text::joined([ink::title("Throughput", false), maybe(rate, PLAIN)], " ");
    rule(title, note, heading, buffer);

    let height = area.height.saturating_sub(1);
    let done = take_rows(&mut area, height);
    let done_top = bars.iter().map(|bar| bar.done).fold(LEAST_TOP, i64::max);
    let failed_top = bars.iter().map(|bar| bar.failed).fold(LEAST_TOP, i64::max);
    let mut label = |label: &str, area: Rect| {
        let width = LABEL_WIDTH - 1;
        text(label, DIM).draw_right(Rect { width, ..area }, buffer);
    };
    if sum.done > 0 {
        let seconds = state.scale.bar().duration().as_secs_f64();
        label(&ink::rate(done_top as f64 / seconds), done);
    }
    if let Some(last) = done.rows().next_back()
        && (height > 1 || sum.done == 0)
    {
        label("done", last);
    }
    label("failed", area);
    for (bar, place) in bars.iter().zip(LABEL_WIDTH..) {
        column(bar.done, done_top, GOOD, indented(done, place), buffer);
        column(bar.failed, failed_top, ALARM, indented(area, place), buffer);
    }
}

/// Draws a lane's bars in one row. A bar in which most attempts failed is red.
pub fn sparkline(state: &State, lane: &Option<Name>, area: Rect, buffer: &mut Buffer) {
    let bars = state
        .throughput
        .bars([lane], state.scale, area.width.into());
    let total = |bar: &AttemptCounts| bar.done + bar.failed;
    let top = bars.iter().map(total).max().unwrap_or(0);
    // The tallest bar stops short of the top, to stay apart from the row above.
    let top = (top + top.div_euclid(3) + 1).max(LEAST_TOP);
    for (bar, place) in bars.iter().zip(0..).skip_while(|(bar, _)| total(bar) == 0) {
        let style = if bar.failed > bar.done { ALARM } else { GOOD };
        column(total(bar), top, style, indented(area, place), buffer);
    }
}

/// Draws one bar in the first column of `area`. Anything above zero shows, and zero is a faint line.
fn column(value: i64, top: i64, style: Style, area: Rect, buffer: &mut Buffer) {
    let mut eighths = (value as f64 / top as f64 * f64::from(area.height) * 8.0).ceil() as usize;
    for (place, row) in area.rows().rev().enumerate() {
        let (symbol, style) = match eighths {
            0 if place == 0 => ("_", DIM),
            0 => return,
            _ => (EIGHTHS[eighths.min(8)], style),
        };
        if let Some(cell) = buffer.cell_mut(row.as_position()) {
            cell.set_symbol(symbol).set_style(style);
        }
        eighths = eighths.saturating_sub(8);
    }
}
