//! A Markdown checklist. It is read line by line, so that its size does not matter and any
//! indentation nests, as its writer meant it to.

use super::tracker::Tracker;
use crate::error::Result;
use crate::exchange::columns::Target::*;
use crate::exchange::record::{FileFacts, RawRecord, Visit};
use crate::exchange::text_input::TextInput;
use crate::model::LARGE_TEXT_BYTES;

pub static TRACKER: Tracker = Tracker {
    label: "a Markdown checklist",
    recognises: |sample| {
        sample
            .lines()
            .any(|line| matches!(checkbox(line), Some((' ' | 'x' | 'X', _))))
    },
    reader: Some(read),
    ..Tracker::USUAL
};

fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_whitespace() || c == '>')
}

/// Returns what follows the marker of a list item.
fn list_item(line: &str) -> Option<&str> {
    let line = unquoted(line);
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers = if after_digits == line { "-*+" } else { ".)" };
    let item = after_digits.strip_prefix(|c| markers.contains(c))?;
    Some(item.strip_prefix(char::is_whitespace)?.trim_start())
}

/// Returns the backticks or tildes with which a line opens a block of code.
fn fence(line: &str) -> Option<&str> {
    let text = list_item(line).unwrap_or(unquoted(line));
    let sign = text.chars().next().filter(|sign| "`~".contains(*sign))?;
    let (fence, rest) = text.split_at(text.len() - text.trim_start_matches(sign).len());
    (fence.len() >= 3 && !rest.contains(sign)).then_some(fence)
}

/// Returns the mark in an item's box, and the text after it.
fn checkbox(line: &str) -> Option<(char, &str)> {
    let mut inside = list_item(line)?.strip_prefix('[')?.chars();
    let mark = inside
        .next()
        .map(|mark| if mark.is_whitespace() { ' ' } else { mark })?;
    let text = inside.as_str().strip_prefix(']')?;
    (text.is_empty() || text.starts_with(char::is_whitespace)).then_some((mark, text.trim()))
}

struct Item {
    line: u64,
    record: RawRecord,
    description: String,
    /// The indentation of the description's first line.
    margin: Option<usize>,
}

#[derive(Default)]
struct Checklist {
    /// The headings above the current line, each with its level.
    headings: Vec<(usize, String)>,
    /// The items that may yet get more text, since they or their parents have not ended.
    items: Vec<Item>,
    bytes: usize,
    /// The indentation and the line of each item that the current line is inside.
    inside: Vec<(usize, u64)>,
    /// What ends the code, the comment or the front matter that the current line is in.
    closing_mark: Option<String>,
    last_line: u64,
    facts: FileFacts,
}

fn read(source: &mut TextInput, visit: Visit) -> Result<FileFacts> {
    let mut list = Checklist::default();
    source.each_line(|line, text| {
        list.read_line(line, text);
        list.last_line = line;
        if list.inside.len() <= 1 && list.items.last().is_some_and(|item| item.line == line) {
            list.pass_on(list.items.len() - 1, visit)?;
        } else if list.bytes > 2 * LARGE_TEXT_BYTES {
            list.pass_on(list.items.len(), visit)?;
        }
        Ok(())
    })?;
    list.pass_on(list.items.len(), visit)?;
    Ok(list.facts)
}

impl Checklist {
    fn read_line(&mut self, line: u64, whole: &str) {
        let text = whole.trim();
        let margin = whole.chars().take_while(|c| c.is_whitespace() || *c == '>');
        let indent = margin.map(|c| if c == '\t' { 4 } else { 1 }).sum();
        if let Some(end) = &self.closing_mark {
            let is_bare_fence = unquoted(text).trim_matches(['`', '~', '-']).is_empty();
            if (is_bare_fence && unquoted(text).starts_with(end.as_str()))
                || (end == "-->" && text.contains(end.as_str()))
            {
                self.closing_mark = None;
            }
            return self.describe(line, indent, text);
        }
        self.inside.retain(|(outer, _)| *outer < indent);
        let level = text.len() - text.trim_start_matches('#').len();
        let is_heading = (1..=6).contains(&level) && text[level..].starts_with(' ');
        match checkbox(whole) {
            Some((mark @ (' ' | 'x' | 'X'), title)) if !title.is_empty() => {
                return self.add(line, indent, mark != ' ', title);
            }
            Some(_) => self.facts.other_entries += 1,
            None if line == 1 && text == "---" => self.closing_mark = Some(text.to_owned()),
            None if text.starts_with("<!--") && !text.contains("-->") => {
                self.closing_mark = Some("-->".to_owned())
            }
            None if is_heading && self.inside.is_empty() => {
                self.headings.retain(|(outer, _)| *outer < level);
                self.headings.push((level, text[level..].trim().to_owned()));
            }
            None => self.closing_mark = fence(text).map(str::to_owned),
        }
        self.describe(line, indent, text);
    }

    fn add(&mut self, line: u64, indent: usize, is_done: bool, title: &str) {
        let mut record = RawRecord::default();
        record.give(Title, title);
        record.give(Status, if is_done { "resolved" } else { "new" });
        record.give(Indent, &(self.inside.len() + 1).to_string());
        for (_, heading) in &self.headings {
            record.give(Place, heading);
            self.bytes += heading.len();
        }
        if let Some((_, heading)) = self.headings.last() {
            record.push("section", heading);
        }
        self.inside.push((indent, line));
        self.bytes += title.len() + size_of::<Item>();
        self.items.push(Item {
            line,
            record,
            description: String::new(),
            margin: None,
        });
    }

    /// Adds a line to the item that it is inside, if any.
    fn describe(&mut self, line: u64, indent: usize, text: &str) {
        let Some((_, owner)) = self.inside.last() else {
            return;
        };
        let Ok(place) = self.items.binary_search_by_key(owner, |item| item.line) else {
            self.facts.other_entries += 1;
            return;
        };
        let item = &mut self.items[place];
        if item.margin.is_some() {
            item.description.push_str(if line > self.last_line + 1 {
                "\n\n"
            } else {
                "\n"
            });
        }
        let indent = indent.saturating_sub(*item.margin.get_or_insert(indent));
        item.description
            .push_str(&format!("{}{text}", " ".repeat(indent)));
        self.bytes += indent + text.len();
    }

    fn pass_on(&mut self, count: usize, visit: Visit) -> Result<()> {
        self.bytes = 0;
        for mut item in self.items.drain(..count) {
            item.record.give(Description, &item.description);
            visit(item.line, Ok(item.record))?;
        }
        Ok(())
    }
}
