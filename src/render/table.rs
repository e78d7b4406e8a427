//! Tables that fit the screen: empty columns go, then long ones are cut, then the least useful go.
//! The panels of `top` are laid out here too.

use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};
use console::Style;
use unicode_width::UnicodeWidthStr;

use super::Screen;
use super::text::{fit, one_line};
use super::words::{DIM, PLAIN};

pub const GAP: usize = 2;
/// In a pipe nothing is cut, but one very long cell does not widen every row past this.
const WIDEST_PADDING: usize = 120;

#[derive(Clone, Copy)]
pub struct Column {
    pub header: &'static str,
    pub right_aligned: bool,
    /// The column is as wide as its content within these limits, which keep a live table steady.
    least: usize,
    most: usize,
    /// The width to which the column may be cut when room runs out.
    narrowest: usize,
    /// When room runs out, the column with the highest rank goes first. Rank 0 stays.
    rank: u8,
    /// The column's share of the room that is left over.
    share: usize,
}

impl Column {
    pub const fn new(header: &'static str) -> Self {
        Self {
            header,
            right_aligned: false,
            least: 0,
            most: usize::MAX,
            narrowest: usize::MAX,
            rank: 0,
            share: 0,
        }
    }

    pub const fn right(mut self) -> Self {
        self.right_aligned = true;
        self
    }

    pub const fn at_least(self, least: usize) -> Self {
        Self { least, ..self }
    }

    pub const fn at_most(self, most: usize) -> Self {
        Self { most, ..self }
    }

    /// A growing column takes its least width and a `share` of the spare room, whatever it holds.
    pub const fn growing(self, share: usize) -> Self {
        Self { share, ..self }.at_most(self.least)
    }

    pub const fn cut_to(self, narrowest: usize) -> Self {
        Self { narrowest, ..self }
    }

    pub const fn optional(self, rank: u8) -> Self {
        Self { rank, ..self }
    }
}

/// A cell's text is escaped as the cell is made.
#[derive(Clone)]
pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        Self {
            text: one_line(&text.to_string()).into_owned(),
            style: PLAIN,
        }
    }

    pub fn maybe(text: Option<impl ToString>) -> Self {
        text.map_or_else(|| Self::new(""), Self::new)
    }

    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub fn parts(&self) -> (&str, &Style) {
        (&self.text, &self.style)
    }
}

/// Rows are measured first and drawn afterwards, a batch at a time, so a table of any length takes
/// little memory.
pub struct Layout<'a> {
    columns: &'a [Column],
    /// The width of each column, which is 0 for one that is left out.
    pub widths: Vec<usize>,
    is_fitted: bool,
}

impl<'a> Layout<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            widths: columns.iter().map(|column| column.least).collect(),
            is_fitted: false,
        }
    }

    pub fn of(columns: &'a [Column], rows: &[Vec<Cell>], screen_width: Option<usize>) -> Self {
        let mut layout = Self::new(columns);
        for row in rows {
            layout.measure(row);
        }
        layout.fit_to(screen_width);
        layout
    }

    pub fn width(&self) -> usize {
        total(&self.widths)
    }

    pub fn measure(&mut self, row: &[Cell]) {
        for (place, cell) in (0..self.columns.len()).zip(row) {
            if !cell.text.is_empty() {
                self.widen(place, cell.text.width());
            }
        }
    }

    /// Makes room in the column at `place` for its header, and for a text of this `width`.
    pub fn widen(&mut self, place: usize, width: usize) {
        let Column { header, most, .. } = self.columns[place];
        self.widths[place] = width.min(most).max(header.len()).max(self.widths[place]);
    }

    pub fn fit_to(&mut self, screen_width: Option<usize>) {
        let Some(room) = screen_width else { return };
        self.is_fitted = true;
        let mut floors = self.widths.clone();
        for (floor, column) in floors.iter_mut().zip(self.columns) {
            *floor = column.narrowest.min(*floor);
        }
        while total(&floors) > room
            && let Some((place, _)) = (self.shown())
                .filter(|(_, column)| column.rank > 0)
                .max_by_key(|(_, column)| column.rank)
        {
            self.widths[place] = 0;
            floors[place] = 0;
        }
        // Past their floors, the columns that may be cut go on giving way, rather than let a line
        // wrap.
        while self.width() > room
            && let Some((place, _)) = (self.shown())
                .filter(|(place, column)| column.narrowest != usize::MAX && self.widths[*place] > 4)
                .max_by_key(|(place, _)| self.widths[*place] * 100 / floors[*place])
        {
            self.widths[place] -= 1;
        }
        let mut shares: usize = self.shown().map(|(_, column)| column.share).sum();
        for (place, column) in Vec::from_iter(self.shown()) {
            self.widths[place] += room.saturating_sub(self.width()) * column.share / shares.max(1);
            shares -= column.share;
        }
    }

    /// The columns that are not left out, each with its place.
    pub fn shown(&self) -> impl Iterator<Item = (usize, &'a Column)> {
        let columns = self.columns.iter().enumerate();
        columns.filter(|(place, _)| self.widths[*place] > 0)
    }

    pub fn header(&self) -> String {
        let header = |column: &Column| Cell::new(column.header).style(DIM);
        self.draw(&[self.columns.iter().map(header).collect()])
    }

    /// A row with a very long cell is drawn by itself, so that it widens no other.
    pub fn draw(&self, rows: &[Vec<Cell>]) -> String {
        let is_long = |row: &Vec<Cell>| {
            !self.is_fitted && row.iter().any(|cell| cell.text.width() > WIDEST_PADDING)
        };
        let runs = rows.chunk_by(|one, next| !is_long(one) && !is_long(next));
        runs.map(|rows| self.draw_evenly(rows)).collect()
    }

    fn draw_evenly(&self, rows: &[Vec<Cell>]) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        for row in rows {
            let shown = row
                .iter()
                .zip(&self.widths)
                .filter(|(_, width)| **width > 0);
            table.add_row(shown.map(|(cell, width)| cell.style.apply_to(fit(&cell.text, *width))));
        }
        for (drawn, (place, column)) in table.column_iter_mut().zip(self.shown()) {
            let mut width = self.widths[place];
            if !self.is_fitted {
                width = width.min(WIDEST_PADDING);
            }
            let least = Width::Fixed((width + GAP).try_into().unwrap_or(u16::MAX));
            drawn.set_constraint(ColumnConstraint::LowerBoundary(least));
            drawn.set_padding((0, GAP as u16));
            if column.right_aligned {
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        let lines = table.lines();
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// The width of a row, with a gap between the columns that are shown.
fn total(widths: &[usize]) -> usize {
    let shown = widths.iter().filter(|width| **width > 0);
    let with_gaps: usize = shown.map(|width| width + GAP).sum();
    with_gaps.saturating_sub(GAP)
}

/// Draws a table that is small enough to hold. A table with no rows has no header either.
pub fn whole(columns: &[Column], rows: impl Iterator<Item = Vec<Cell>>, screen: Screen) -> String {
    let rows = Vec::from_iter(rows);
    if rows.is_empty() {
        return String::new();
    }
    let layout = Layout::of(columns, &rows, screen.width);
    layout.header() + &layout.draw(&rows)
}
