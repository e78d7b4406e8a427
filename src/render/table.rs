//! Tables that fit the screen: empty columns go, then long ones are cut, then the least useful go.

use comfy_table::{CellAlignment, ColumnConstraint, Width, presets};
use console::Style;
use unicode_width::UnicodeWidthStr;

use super::text::{fit, one_line};
use super::words::{DIM, PLAIN};

const GAP: usize = 2;
/// In a pipe nothing is cut, but one very long cell does not widen every row past this.
const WIDEST_PADDING: usize = 120;

#[derive(Clone, Copy)]
pub struct Column {
    header: &'static str,
    right_aligned: bool,
    /// The width that it may be cut to.
    narrowest: usize,
    /// When room runs out, the column with the highest rank goes first. Rank 0 stays.
    rank: u8,
}

impl Column {
    pub const fn new(header: &'static str) -> Self {
        Self {
            header,
            right_aligned: false,
            narrowest: usize::MAX,
            rank: 0,
        }
    }

    pub const fn right(self) -> Self {
        Self {
            right_aligned: true,
            ..self
        }
    }

    pub const fn cut_to(self, narrowest: usize) -> Self {
        Self { narrowest, ..self }
    }

    pub const fn optional(self, rank: u8) -> Self {
        Self { rank, ..self }
    }
}

/// A cell's text is escaped as the cell is made.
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
    widths: Vec<usize>,
    is_fitted: bool,
}

impl<'a> Layout<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            widths: vec![0; columns.len()],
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
        total(&self.widths).saturating_sub(GAP)
    }

    pub fn measure(&mut self, row: &[Cell]) {
        for ((width, column), cell) in self.widths.iter_mut().zip(self.columns).zip(row) {
            if !cell.text.is_empty() {
                *width = cell.text.width().max(column.header.len()).max(*width);
            }
        }
    }

    pub fn fit_to(&mut self, screen_width: Option<usize>) {
        let Some(room) = screen_width else { return };
        self.is_fitted = true;
        let floors = |widths: &[usize]| -> Vec<usize> {
            widths
                .iter()
                .zip(self.columns)
                .map(|(width, column)| column.narrowest.min(*width))
                .collect()
        };
        while total(&floors(&self.widths)) > room + GAP
            && let Some((_, width)) = (self.columns.iter().zip(&mut self.widths))
                .filter(|(column, width)| column.rank > 0 && **width > 0)
                .max_by_key(|(column, _)| column.rank)
        {
            *width = 0;
        }
        let floors = floors(&self.widths);
        for _ in room + GAP..total(&self.widths) {
            let columns = self.widths.iter_mut().zip(&floors).zip(self.columns);
            // Past their floors, the columns that may be cut go on giving way, rather than let a
            // line wrap.
            let slack = |width: usize, floor: usize| width * 100 / floor.max(1);
            let cuttable = columns
                .filter(|((width, _), column)| column.narrowest != usize::MAX && **width > 4);
            if let Some(((width, _), _)) =
                cuttable.max_by_key(|((width, floor), _)| slack(**width, **floor))
            {
                *width -= 1;
            }
        }
    }

    pub fn header(&self) -> String {
        self.draw(&[self
            .columns
            .iter()
            .map(|column| Cell::new(column.header).style(DIM))
            .collect()])
    }

    pub fn draw(&self, rows: &[Vec<Cell>]) -> String {
        let is_long = |row: &Vec<Cell>| {
            !self.is_fitted && row.iter().any(|cell| cell.text.width() > WIDEST_PADDING)
        };
        rows.chunk_by(|a, b| !is_long(a) && !is_long(b))
            .map(|rows| self.draw_evenly(rows))
            .collect()
    }

    fn draw_evenly(&self, rows: &[Vec<Cell>]) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        for row in rows {
            let shown = row
                .iter()
                .zip(&self.widths)
                .filter(|(_, width)| **width > 0);
            table.add_row(
                shown.map(|(cell, width)| cell.style.apply_to(fit(&cell.text, *width)).to_string()),
            );
        }
        let shown = self
            .columns
            .iter()
            .zip(&self.widths)
            .filter(|(_, width)| **width > 0);
        for (drawn, (column, width)) in table.column_iter_mut().zip(shown) {
            let width = if self.is_fitted {
                *width
            } else {
                WIDEST_PADDING.min(*width)
            };
            drawn.set_padding((0, GAP as u16));
            drawn.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed(
                (width + GAP).try_into().unwrap_or(u16::MAX),
            )));
            if column.right_aligned {
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect()
    }
}

/// The width of a row, with a gap after each column that is shown.
fn total(widths: &[usize]) -> usize {
    widths
        .iter()
        .filter(|width| **width > 0)
        .map(|width| width + GAP)
        .sum()
}

/// A table that is small enough to hold. With no rows it is empty.
pub fn whole(columns: &[Column], rows: &[Vec<Cell>], screen_width: Option<usize>) -> String {
    let layout = Layout::of(columns, rows, screen_width);
    if rows.is_empty() {
        String::new()
    } else {
        layout.header() + &layout.draw(rows)
    }
}
