//! Markdown, written once from start to end.
//!
//! Spaces, line breaks, bullets and opening marks are only owed until a word follows. So an empty
//! element leaves nothing behind, and no mark has a space on its inner side.

use crate::model::LARGE_TEXT_BYTES;

/// What is owed before the next word, in rising order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    /// A break inside a paragraph.
    Break,
    Line,
    Paragraph,
}

/// A list item, a quotation or a heading.
struct Block {
    /// What stands before the first line of the block. It is taken when that line is written.
    first: Option<String>,
    others: String,
}

/// Emphasis, a link or the like.
struct Mark {
    open: &'static str,
    close: String,
    is_written: bool,
}

#[derive(Default)]
pub struct Markdown {
    /// Writing stops once the text is too long for a description, which the caller must check.
    pub text: String,
    gap: Gap,
    blocks: Vec<Block>,
    marks: Vec<Mark>,
    /// Whether this is the inside of a heading or a cell, where every gap is a space.
    pub on_one_line: bool,
    /// The length of the text when a mark was last closed, and that mark.
    last_closed: (usize, &'static str),
}

impl Markdown {
    pub fn gap(&mut self, gap: Gap) {
        // A paragraph that opens a list item does not part the item from the one before.
        let opens_block = matches!(self.blocks.last(), Some(Block { first: Some(_), .. }));
        self.gap = match gap {
            _ if self.on_one_line => self.gap.max(Gap::Space),
            _ if opens_block => self.gap,
            Gap::Break if self.gap == Gap::Break => Gap::Paragraph,
            _ => self.gap.max(gap),
        };
    }

    /// Puts `first` before the first line of `content`, and `others` before the rest.
    pub fn block(&mut self, gap: Gap, first: &str, others: &str, content: impl Fn(&mut Self)) {
        self.gap(gap);
        self.blocks.push(Block {
            first: Some(first.to_owned()),
            others: others.to_owned(),
        });
        content(self);
        self.blocks.pop();
        self.gap(gap);
    }

    pub fn one_line(&mut self, content: impl Fn(&mut Self)) {
        self.on_one_line = true;
        content(self);
        self.on_one_line = false;
    }

    pub fn has_mark(&self, open: &str) -> bool {
        self.marks.iter().any(|mark| mark.open == open)
    }

    pub fn mark(&mut self, open: &'static str, close: &str, content: impl Fn(&mut Self)) {
        // `**a****b**` would not be read as bold, so the first is continued.
        let continues = self.last_closed == (self.text.len(), open)
            && close == open
            && self.gap == Gap::None
            && self.marks.iter().all(|mark| mark.is_written);
        if continues {
            self.text.truncate(self.text.len() - close.len());
            self.last_closed = (0, "");
        }
        self.marks.push(Mark {
            open,
            close: close.to_owned(),
            is_written: continues,
        });
        content(self);
        if let Some(mark) = self.marks.pop().filter(|mark| mark.is_written) {
            self.text.push_str(&mark.close);
            self.last_closed = (self.text.len(), mark.open);
        }
    }

    /// Writes `text` with each run of white space as one space, and with nothing in it as markup.
    pub fn words(&mut self, text: &str) {
        for (place, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if place > 0 {
                self.gap(Gap::Space);
            }
            if !word.is_empty() {
                let starts_line =
                    !self.on_one_line && (self.text.is_empty() || self.gap >= Gap::Break);
                self.markup(&escaped(word, starts_line));
            }
        }
    }

    /// Pays what is owed, and writes `markup` as it is.
    pub fn markup(&mut self, markup: &str) {
        if self.text.len() > LARGE_TEXT_BYTES {
            return;
        }
        match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => self.start_line(),
            Gap::None => {}
            Gap::Space => self.text.push(' '),
            gap => self.end_line(gap),
        }
        for mark in self.marks.iter_mut().filter(|mark| !mark.is_written) {
            // An exclamation mark would turn a link into an image.
            if mark.open == "[" && self.text.ends_with('!') {
                self.text.insert(self.text.len() - 1, '\\');
            }
            self.text.push_str(mark.open);
            mark.is_written = true;
        }
        self.text.push_str(markup);
    }

    /// Writes whole lines, such as those of code or of a table, which no mark can enclose.
    pub fn lines(&mut self, text: &str) {
        self.close_marks_for_now();
        let marks = std::mem::take(&mut self.marks);
        self.gap(Gap::Paragraph);
        for line in text.lines() {
            self.markup(line);
            self.gap(Gap::Line);
        }
        self.gap(Gap::Paragraph);
        self.marks = marks;
    }

    /// A mark cannot reach across lines, so it is opened again at the next word.
    fn close_marks_for_now(&mut self) {
        for mark in self.marks.iter_mut().rev().filter(|mark| mark.is_written) {
            self.text.push_str(&mark.close);
            mark.is_written = false;
        }
    }

    fn end_line(&mut self, gap: Gap) {
        self.close_marks_for_now();
        self.text
            .push_str(if gap == Gap::Break { "  \n" } else { "\n" });
        if gap == Gap::Paragraph {
            let started = self.blocks.iter().filter(|block| block.first.is_none());
            let margin: String = started.map(|block| block.others.as_str()).collect();
            self.text.push_str(margin.trim_end());
            self.text.push('\n');
        }
        self.start_line();
    }

    fn start_line(&mut self) {
        for block in &mut self.blocks {
            match block.first.take() {
                Some(first) => self.text.push_str(&first),
                None => self.text.push_str(&block.others),
            }
        }
    }
}

/// Returns `word` with a backslash before whatever Markdown would read as markup.
pub fn escaped(word: &str, starts_line: bool) -> String {
    let digits = word.bytes().take_while(u8::is_ascii_digit).count();
    let last_semicolon = word.rfind(';').unwrap_or(0);
    let mut escaped = String::with_capacity(word.len());
    for (place, c) in word.char_indices() {
        let (before, after) = (&word[..place], &word[place + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '*' | '`' | '[' | ']' | '~' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '<' => !after.is_empty(),
            '&' => place < last_semicolon,
            '#' | '>' | '-' | '+' | '=' => starts_line && place == 0,
            '.' | ')' => starts_line && digits > 0 && place == digits && after.is_empty(),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
