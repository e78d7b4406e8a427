//! Throughput as bars. Failures have a row of their own, so they show without colour too.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::ink::{self, ALARM, DIM, GOOD, PLAIN, Text, indented, rule, take_rows, text};
use crate::model::AttemptCounts;
use crate::top::state::State;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const LABEL_WIDTH: u16 = 9;
/// A lone attempt should not look like a peak.
const LOWEST_TOP: i64 = 4;

/// `area` has a row for the heading, one for the failures, and the rest for the completions.
pub fn graph(state: &State, mut area: Rect, buffer: &mut Buffer) {
    let heading = take_rows(&mut area, 1);
    let count = area.width.saturating_sub(LABEL_WIDTH + 1);
    let lanes = state.lanes_in_view().map(|(name, _)| name);
    let bars = state.throughput.bars(lanes, state.scale, count.into());
    let mut sum = AttemptCounts::default();
    bars.iter().for_each(|bar| sum += *bar);
    let note = text(ink::number(sum.done), if sum.done > 0 { GOOD } else { DIM })
        .and(" done and ", DIM)
        .and(
            ink::number(sum.failed),
            if sum.failed > 0 { ALARM } else { DIM },
        )
        .and(
            format!(
                " failed in {}",
                ink::length(state.scale.bar().times(count.into()))
            ),
            DIM,
        );
    let rates = state
        .lanes_in_view()
        .filter_map(|(name, lane)| state.rate(name, lane));
    let rate = rates
        .reduce(|sum, rate| sum + rate)
        .map(|rate| text(ink::rate(rate), PLAIN));
    let title = Text::joined(
        [ink::title("Throughput", false), rate.unwrap_or_default()],
        " ",
    );
    rule(title, note, heading, buffer);

    let height = area.height.saturating_sub(1);
    let done = take_rows(&mut area, height);
    let [done_top, failed_top] = [
        |bar: &AttemptCounts| bar.done,
        |bar: &AttemptCounts| bar.failed,
    ]
    .map(|part| bars.iter().map(part).max().unwrap_or(0).max(LOWEST_TOP));
    let label = |label: &str, area: Rect, buffer: &mut Buffer| {
        text(label, DIM).draw_right(
            Rect {
                width: LABEL_WIDTH - 1,
                ..area
            },
            buffer,
        );
    };
    if sum.done > 0 {
        label(
            &ink::rate(done_top as f64 / state.scale.bar().duration().as_secs_f64()),
            done,
            buffer,
        );
    }
    if let Some(last) = done
        .rows()
        .next_back()
        .filter(|_| height > 1 || sum.done == 0)
    {
        label("done", last, buffer);
    }
    label("failed", area, buffer);
    for (bar, place) in bars.iter().zip(LABEL_WIDTH..) {
        column(bar.done, done_top, GOOD, indented(done, place), buffer);
        column(bar.failed, failed_top, ALARM, indented(area, place), buffer);
    }
}

/// One row for a lane. A bar in which most attempts failed is red.
pub fn sparkline(bars: &[AttemptCounts], area: Rect, buffer: &mut Buffer) {
    let bars = &bars[bars.len().saturating_sub(area.width.into())..];
    let top = bars
        .iter()
        .map(|bar| bar.done + bar.failed)
        .max()
        .unwrap_or(0);

    // It stops short of the top, to stay apart from the row above.
    let top = (top + top.div_euclid(3) + 1).max(LOWEST_TOP);
    for (bar, place) in bars
        .iter()
        .zip(0..)
        .skip_while(|(bar, _)| **bar == AttemptCounts::default())
    {
        let style = if bar.failed > bar.done { ALARM } else { GOOD };
        column(
            bar.done + bar.failed,
            top,
            style,
            indented(area, place),
            buffer,
        );
    }
}

/// In the first column of `area`. Anything above zero shows, and zero is a faint line.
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
