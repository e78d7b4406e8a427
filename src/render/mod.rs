//! Values in, text out. Users' text is made harmless here, for a terminal, a shell, a browser or a
//! spreadsheet.
//!
//! `dashboard`, `listing`, `detail` and `timeline` are the screens. They speak in the terms and
//! colours of `words`, and lay out with `table`, `markdown`, `parts` and `text`. `csv`, `html`,
//! `shell` and `terminal` each make text safe for one kind of reader. Nothing here does I/O.

pub mod agents;
pub mod attempts;
pub mod columns;
pub mod csv;
pub mod dashboard;
pub mod detail;
pub mod html;
pub mod import;
pub mod listing;
mod markdown;
pub mod message;
mod parts;
pub mod primer;
pub mod problems;
pub mod prometheus;
pub mod relatives;
pub mod report;
pub mod rules;
pub mod schedules;
pub mod shell;
pub mod table;
pub mod terminal;
pub mod text;
pub mod timeline;
mod words;
pub mod workers;

pub use words::{
    Waits, addition, confirmation, counted, in_words, moment, number, relative, remarks,
    running_time, summary,
};

use crate::time::Timestamp;

/// Where and when the text will be read.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// The width is `None` for a pipe or a file, where nothing is cut to fit.
    pub width: Option<usize>,
    pub now: Timestamp,
}

impl Screen {
    /// The width of prose, which is hard to read in long lines.
    fn prose_width(self) -> usize {
        self.width.map_or(usize::MAX / 2, |width| width.min(100))
    }

    /// Wraps `text` as prose, with `lead` before its first line.
    pub fn paragraph(self, lead: &str, text: &str) -> String {
        text::hang(lead, text, self.prose_width())
    }
}
