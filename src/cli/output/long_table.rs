//! A table of any length in little memory: rows are measured as they come, and wait in a spool.

use std::io::BufRead;

use console::Style;

use crate::cli::output::{self, Spool};
use crate::error::{OrCannot, Result};
use crate::render::table::{Cell, Column, Layout};
use crate::spool::SPOOLING;

const ROWS_IN_A_BATCH: usize = 500;

pub struct LongTable<'a> {
    layout: Layout<'a>,
    /// A line for each row, with a style's place in `styles` and a text for each cell, all ended
    /// by tabs. A cell's text has no control characters.
    rows: Spool,
    styles: Vec<Style>,
}

impl<'a> LongTable<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            layout: Layout::new(columns),
            rows: Spool::new(),
            styles: Vec::new(),
        }
    }

    pub fn push(&mut self, row: &[Cell]) -> Result<()> {
        self.layout.measure(row);
        let mut line = String::new();
        for cell in row {
            let (text, style) = cell.parts();
            line += &format!("{}\t{text}\t", self.place_of(style));
        }
        line.push('\n');
        self.rows.push(&line)
    }

    fn place_of(&mut self, style: &Style) -> usize {
        if let Some(place) = self.styles.iter().position(|known| known == style) {
            return place;
        }
        self.styles.push(style.clone());
        self.styles.len() - 1
    }

    /// A table with no rows prints nothing.
    pub fn print(mut self, screen_width: Option<usize>) -> Result<()> {
        if self.styles.is_empty() {
            return Ok(());
        }
        self.layout.fit_to(screen_width);
        output::print(&self.layout.header())?;
        let mut batch = Vec::new();
        for line in self.rows.into_reader()?.lines() {
            batch.push(cells(&line.or_cannot(SPOOLING)?, &self.styles));
            if batch.len() == ROWS_IN_A_BATCH {
                output::print(&self.layout.draw(&batch))?;
                batch.clear();
            }
        }
        output::print(&self.layout.draw(&batch))
    }
}

fn cells(line: &str, styles: &[Style]) -> Vec<Cell> {
    let (mut fields, mut cells) = (line.split('\t'), Vec::new());
    while let (Some(place), Some(text)) = (fields.next(), fields.next()) {
        let style = place
            .parse()
            .ok()
            .and_then(|place: usize| styles.get(place));
        cells.push(Cell::new(text).style(style.cloned().unwrap_or_default()));
    }
    cells
}
