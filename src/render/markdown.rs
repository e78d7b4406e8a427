//! Markdown for a terminal.

use console::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::table::{Cell, Column, Layout};
use super::text::{many_lines, wrap};
use super::words::{ACCENT, BOLD, DIM, PLAIN, styled};

/// Deeper lists and quotes are drawn at this depth, so that the indents cannot outgrow the text.
const DEEPEST: usize = 8;
const WIDEST_TABLE: usize = 120;

/// The parser pads each short row of a table, so a few kilobytes can ask for millions of cells.
const MOST_CELLS: usize = 200_000;

pub fn parser(markdown: &str) -> Parser<'_> {
    let lines = || markdown.split(['\n', '\r']);
    let widest = lines().map(|line| line.matches('|').count()).max();
    let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let most_cells = widest.unwrap_or(0).saturating_mul(lines().count());
    options.set(Options::ENABLE_TABLES, most_cells <= MOST_CELLS);
    Parser::new_ext(markdown, options)
}

pub fn render(markdown: &str, width: usize) -> String {
    let mut page = Page {
        width,
        ..Page::default()
    };
    for event in parser(markdown) {
        page.take(event);
    }
    page.flush();
    page.out
}

/// A table that is too wide loses its columns, and none of its text.
fn table(rows: &[Vec<String>], width: usize) -> String {
    let columns = vec![Column::new(""); rows.first().map_or(0, Vec::len)];
    let mut cells = Vec::new();
    for row in rows {
        let style = if cells.is_empty() { BOLD } else { PLAIN };
        let cell = |text| Cell::new(text).style(style.clone());
        cells.push(Vec::from_iter(row.iter().map(cell)));
    }
    let layout = Layout::of(&columns, &cells, None);
    if layout.width() <= width {
        layout.draw(&cells)
    } else {
        rows.iter().map(|row| row.join(" │ ") + "\n").collect()
    }
}

#[derive(Default)]
struct Page {
    width: usize,
    out: String,
    /// The text of the block that is being read.
    block: String,
    /// Each open quote or item has one margin for its next line, and one for the lines after that.
    margins: Vec<(String, String)>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    styles: Vec<Style>,
    /// Each open link's address, and where its text starts in the block.
    links: Vec<(String, usize)>,
    table: Option<Vec<Vec<String>>>,
    gap_wanted: bool,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(&text, &self.style())
            }
            Event::Code(code) => self.write(&code, &ACCENT),
            Event::SoftBreak | Event::HardBreak => self.block.push('\n'),
            Event::TaskListMarker(done) => self.block += if done { "[x] " } else { "[ ] " },
            Event::Rule => {
                self.write(&"─".repeat(20), &DIM);
                self.end_block();
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().cloned().unwrap_or(PLAIN)
    }

    /// Each word is styled by itself, so that no style runs on into the margin of the next line.
    fn write(&mut self, text: &str, style: &Style) {
        for word in many_lines(text).split_inclusive([' ', '\n']) {
            let (word, space) = word.split_at(word.trim_end_matches([' ', '\n']).len());
            if self.table.is_some() || word.is_empty() {
                self.block += word;
            } else {
                self.block += &style.apply_to(word).to_string();
            }
            self.block += space;
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.styles.push(BOLD),
            Tag::Strong => self.styles.push(self.style().bold()),
            Tag::Emphasis => self.styles.push(self.style().italic()),
            Tag::Strikethrough => self.styles.push(self.style().strikethrough()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.to_string(), self.block.len()))
            }
            Tag::BlockQuote(_) => self.indent(styled(DIM, "│ "), styled(DIM, "│ ")),
            Tag::CodeBlock(_) => {
                self.indent("    ".to_owned(), "    ".to_owned());
                self.styles.push(ACCENT);
            }
            Tag::List(first) => {
                self.flush();
                self.numbers.push(first);
            }
            Tag::Item => {
                let mut marker = "• ".to_owned();
                if let Some(Some(number)) = self.numbers.last_mut() {
                    marker = format!("{number}. ");
                    *number += 1;
                }
                self.indent(marker.clone(), " ".repeat(marker.chars().count()));
            }
            Tag::Table(_) => {
                self.flush();
                self.table = Some(Vec::new());
            }
            Tag::TableHead | Tag::TableRow if let Some(rows) = &mut self.table => {
                rows.push(Vec::new());
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.flush();
                self.margins.pop();
                self.styles.pop_if(|_| tag == TagEnd::CodeBlock);
                self.gap_wanted |= tag != TagEnd::Item;
            }
            TagEnd::List(_) => {
                self.numbers.pop();
                self.gap_wanted |= self.numbers.is_empty();
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some((address, start)) = self.links.pop()
                    && self.block.get(start..) != Some(&address)
                {
                    self.write(&format!(" <{address}>"), &DIM);
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.block);
                if let Some(row) = self.table.as_mut().and_then(|rows| rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                self.block = table(
                    &self.table.take().unwrap_or_default(),
                    self.width.min(WIDEST_TABLE),
                );
                self.end_block();
            }
            _ => {}
        }
    }

    fn indent(&mut self, first: String, rest: String) {
        self.flush();
        self.margins.push((first, rest));
    }

    fn end_block(&mut self) {
        self.flush();
        self.gap_wanted = true;
    }

    fn flush(&mut self) {
        let block = std::mem::take(&mut self.block);
        if block.trim().is_empty() {
            return;
        }
        if std::mem::take(&mut self.gap_wanted) && !self.out.is_empty() {
            self.out.push('\n');
        }
        let (mut first, mut rest) = (String::new(), String::new());
        for (next, later) in self.margins.iter_mut().take(DEEPEST) {
            first += &std::mem::replace(next, later.clone());
            rest += later;
        }
        self.out += &wrap(
            block.trim_end(),
            &first,
            &rest,
            self.width.max(console::measure_text_width(&rest) + 10),
        );
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(markdown: &str, width: usize) -> String {
        console::strip_ansi_codes(&render(markdown, width)).into_owned()
    }

    #[test]
    fn blocks_are_set_apart_and_wrapped_under_their_markers() {
        let markdown = "# Plan\nSee [it](http://a.b).\n\n\
                        1. one two three four five\n   - [x] inner\n2. six\n\n> quoted\n\n\
                        ```\ncode\n```\n|a|b|\n|-|-|\n|1|2|";
        let expected = "Plan\n\nSee it <http://a.b>.\n\n\
                        1. one two three four\n   five\n   • [x] inner\n2. six\n\n\
                        │ quoted\n\n    code\n\na  b\n1  2\n";
        assert_eq!(plain(markdown, 22), expected);
    }

    #[test]
    fn a_table_of_any_width_keeps_its_text() {
        assert_eq!(
            plain("|a|b|\n|-|-|\n|one two|three|", 12),
            "a │ b\none two │\nthree\n"
        );
        assert_eq!(
            plain(&format!("|{}|\n|-|", "x".repeat(70_000)), usize::MAX / 2).len(),
            70_001
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_markdown_reaches_the_terminal_with_a_control_character(
            markdown in "([-*>#`|\\[\\]()!<~_ \n\t\r\u{7}日]|1\\. |&#7;|```|\\|-\\||a){0,60}",
            width in 0..40_usize,
        ) {
            prop_assert!(!plain(&markdown, width).contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
