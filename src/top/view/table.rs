//! A panel's rows in columns, whose names are set into the line that opens the panel.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::graph;
use super::ink::{ACCENT, BOLD, DIM, Text, indented, rule, take_rows, text};
use crate::model::AttemptCounts;

/// The cursor is drawn in this margin.
pub const MARGIN: u16 = 2;
const GAP: u16 = 2;

pub enum Cell {
    Text(Text),
    /// A sparkline, which shows as many of the last bars as fit.
    Bars(Vec<AttemptCounts>),
}

/// A column is as wide as its content, within limits that keep it from moving at each refresh.
#[derive(Clone, Copy)]
pub struct Column {
    name: &'static str,
    least: u16,
    most: u16,
    is_right: bool,
    /// The column's share of the width that is left over.
    share: u16,
    /// On a narrow screen, the column with the highest rank is left out first. Rank 0 stays.
    dispensable: u8,
}

impl Column {
    pub const fn left(name: &'static str, least: u16, most: u16) -> Self {
        Self {
            name,
            least,
            most,
            is_right: false,
            share: 0,
            dispensable: 0,
        }
    }

    pub const fn right(name: &'static str, least: u16) -> Self {
        Self {
            is_right: true,
            ..Self::left(name, least, 20)
        }
    }

    pub const fn growing(name: &'static str, least: u16, share: u16) -> Self {
        Self {
            share,
            ..Self::left(name, least, least)
        }
    }

    pub const fn dispensable(self, rank: u8) -> Self {
        Self {
            dispensable: rank,
            ..self
        }
    }
}

pub struct Table<'a> {
    pub title: Text,
    /// The note stands at the right end of the opening line.
    pub note: Text,
    pub columns: &'a [Column],
    pub rows: Vec<Vec<Cell>>,
    pub cursor: Option<usize>,
}

impl Table<'_> {
    pub fn draw(self, mut area: Rect, buffer: &mut Buffer) {
        let widths = self.widths(area.width.saturating_sub(MARGIN + 1));
        let heading = take_rows(&mut area, 1);
        let note_room = match self.note.width() {
            0 => 0,
            width => width.saturating_add(3),
        };
        let name_room =
            self.title.width().saturating_add(MARGIN)..area.width.saturating_sub(note_room);
        rule(self.title, self.note, heading, buffer);
        let mut x = MARGIN;
        for (place, (column, width)) in self.columns.iter().zip(widths).enumerate() {
            if width == 0 {
                continue;
            }
            let length = column.name.len() as u16;
            let start = x + if column.is_right { width - length } else { 0 };
            if length > 0 && start > name_room.start && start + length < name_room.end {
                text(format!(" {} ", column.name), DIM).draw(indented(heading, start - 1), buffer);
            }
            let rest = indented(area, x);
            let cells = Rect { width, ..rest }.intersection(area);
            for (row, room) in self.rows.iter().zip(cells.rows()) {
                match row.get(place) {
                    Some(Cell::Text(text)) if column.is_right => {
                        text.draw_right(room, buffer);
                    }
                    Some(Cell::Text(text)) => text.draw(room, buffer),
                    Some(Cell::Bars(bars)) => graph::sparkline(bars, room, buffer),
                    None => {}
                }
            }
            x = x.saturating_add(width + GAP);
        }
        if let Some(row) = self.cursor.and_then(|place| area.rows().nth(place)) {
            text("▌", ACCENT).draw(row, buffer);
            buffer.set_style(row, BOLD.not_dim());
        }
    }

    /// A column that is left out has the width 0, as has an empty one whose least width is 0.
    fn widths(&self, room: u16) -> Vec<u16> {
        let mut widths = Vec::new();
        for (place, column) in self.columns.iter().enumerate() {
            let cells = self.rows.iter().filter_map(|row| match row.get(place)? {
                Cell::Text(text) => Some(text.width()),
                Cell::Bars(_) => None,
            });
            let width = cells.max().unwrap_or(0).clamp(column.least, column.most);
            widths.push(if width == 0 {
                0
            } else {
                width.max(column.name.len() as u16)
            });
        }
        let used = |widths: &[u16]| {
            let shown = widths.iter().filter(|width| **width > 0);
            let with_gaps: u16 = shown.map(|width| width + GAP).sum();
            with_gaps.saturating_sub(GAP)
        };
        let mut dispensable = Vec::from_iter(0..widths.len());
        dispensable.retain(|place| self.columns[*place].dispensable > 0);
        dispensable.sort_by_key(|place| self.columns[*place].dispensable);
        while used(&widths) > room
            && let Some(place) = dispensable.pop()
        {
            widths[place] = 0;
        }
        let mut spare = u32::from(room.saturating_sub(used(&widths)));
        let mut growing = Vec::from_iter(self.columns.iter().zip(&mut widths));
        growing.retain(|(column, width)| column.share > 0 && **width > 0);
        let mut shares: u32 = growing
            .iter()
            .map(|(column, _)| u32::from(column.share))
            .sum();
        for (column, width) in growing {
            let more = spare * u32::from(column.share) / shares;
            *width += more as u16;
            spare -= more;
            shares -= u32::from(column.share);
        }
        widths
    }
}
