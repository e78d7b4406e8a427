//! A command's output, which was written for a terminal and may hold anything.
//!
//! `as_shown` gives the plain text that a terminal would have been left showing. `Filter` passes a
//! stream on to a real terminal with its colours and progress bars, and nothing else to obey.

use anstyle_parse::{Params, Parser, Perform};
use itertools::Itertools;

use super::text::is_unsafe;

const BACKSPACE: u8 = 0x08;
/// A sequence that is never closed would swallow the rest of the output, and fill memory with it.
const LONGEST_SEQUENCE: usize = 4096;
/// A jump to the right becomes spaces, so a few bytes must not be able to ask for many.
const FURTHEST_JUMP: usize = 200;

/// The lines that are left once each `\r`, backspace and erasure has had its effect. They have no
/// colours, no control character but tab, and no blank space or empty line at their end.
pub fn as_shown(output: &[u8]) -> String {
    let mut canvas = Canvas::default();
    Splitter::default().read(output, true, |piece| canvas.apply(piece));
    let mut text = String::new();
    for line in &canvas.lines {
        text.push_str(String::from_iter(line).trim_end());
        text.push('\n');
    }
    text.trim_end().to_owned()
}

/// The last line of `as_shown` that is not blank.
pub fn last_line(output: &[u8]) -> Option<String> {
    Some(as_shown(output).lines().last()?.trim().replace('\t', " "))
}

/// Passes text, colours, `\r`, `\n`, tab, backspace and erase-in-line. Use one for each stream,
/// since a character or a sequence may be split between two chunks.
#[derive(Default)]
pub struct Filter {
    splitter: Splitter,
    has_coloured: bool,
}

impl Filter {
    pub fn pass(&mut self, chunk: &[u8]) -> String {
        self.filter(chunk, false)
    }

    /// Ends the stream with a mark for any half character, and a return to the usual colours.
    pub fn finish(mut self) -> String {
        let mut rest = self.filter(&[], true);
        if self.has_coloured {
            rest.push_str("\x1b[0m");
        }
        rest
    }

    fn filter(&mut self, chunk: &[u8], is_last: bool) -> String {
        let mut safe = String::with_capacity(chunk.len());
        self.splitter.read(chunk, is_last, |piece| match piece {
            Piece::Text(c) => safe.push(c),
            Piece::Control(byte @ (b'\r' | b'\n' | b'\t' | BACKSPACE)) => safe.push(byte.into()),
            Piece::Sequence(params, action @ (b'm' | b'K')) => {
                self.has_coloured |= action == b'm';
                // The sequence is written anew from its numbers, so nothing else can ride along.
                let numbers = params.iter().map(|parts| parts.iter().join(":")).join(";");
                safe += &format!("\x1b[{numbers}{}", char::from(action));
            }
            Piece::Control(_) | Piece::Sequence(..) => {}
        });
        safe
    }
}

enum Piece<'a> {
    Text(char),
    Control(u8),
    /// A standard control sequence: its numbers and its final letter.
    Sequence(&'a Params, u8),
}

/// Splits bytes into pieces, and drops titles, links, private modes and the like.
struct Splitter {
    /// The parser's own decoding would lose the byte after a bad one, which may be a line break.
    decoder: encoding_rs::Decoder,
    parser: Parser,
    bytes_in_sequence: usize,
}

impl Default for Splitter {
    fn default() -> Self {
        Self {
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            parser: Parser::default(),
            bytes_in_sequence: 0,
        }
    }
}

impl Splitter {
    fn read(&mut self, chunk: &[u8], is_last: bool, visit: impl FnMut(Piece)) {
        let room = self.decoder.max_utf8_buffer_length(chunk.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let _ = self.decoder.decode_to_string(chunk, &mut text, is_last);
        let mut visitor = Visitor {
            visit,
            was_called: false,
        };
        for c in text.chars() {
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                self.parser.advance(&mut visitor, byte);
            }
            self.bytes_in_sequence += c.len_utf8();
            if std::mem::take(&mut visitor.was_called) {
                self.bytes_in_sequence = 0;
            } else if self.bytes_in_sequence > LONGEST_SEQUENCE {
                self.parser = Parser::default();
                self.bytes_in_sequence = 0;
            }
        }
    }
}

struct Visitor<F> {
    visit: F,
    was_called: bool,
}

impl<F: FnMut(Piece)> Perform for Visitor<F> {
    fn print(&mut self, c: char) {
        self.was_called = true;
        if !is_unsafe(c) {
            (self.visit)(Piece::Text(c));
        }
    }

    fn execute(&mut self, byte: u8) {
        self.was_called = true;
        (self.visit)(Piece::Control(byte));
    }

    fn csi_dispatch(&mut self, params: &Params, private: &[u8], is_too_long: bool, action: u8) {
        self.was_called = true;
        if private.is_empty() && !is_too_long {
            (self.visit)(Piece::Sequence(params, action));
        }
    }
}

/// A screen with no edges, where each character takes one cell.
#[derive(Default)]
struct Canvas {
    lines: Vec<Vec<char>>,
    row: usize,
    column: usize,
}

impl Canvas {
    fn apply(&mut self, piece: Piece) {
        match piece {
            Piece::Text(c) => self.put(c),
            Piece::Control(b'\t') => self.put('\t'),
            Piece::Control(b'\r') => self.column = 0,
            Piece::Control(b'\n') => (self.row, self.column) = (self.row + 1, 0),
            Piece::Control(BACKSPACE) => self.column = self.column.saturating_sub(1),
            Piece::Control(_) => {}
            Piece::Sequence(params, action) => {
                let first = params.iter().flatten().next().copied();
                self.obey(action, first.unwrap_or(0).into());
            }
        }
    }

    /// The movements and erasures that progress bars use, those of several lines included.
    fn obey(&mut self, action: u8, number: usize) {
        let count = number.max(1);
        let column = self.column;
        match (action, number) {
            (b'A', _) => self.row = self.row.saturating_sub(count),
            (b'B', _) => self.row = (self.row + count).min(self.lines.len().max(self.row)),
            (b'F', _) => (self.row, self.column) = (self.row.saturating_sub(count), 0),
            (b'C', _) => self.column = (column + count).min(FURTHEST_JUMP.max(column)),
            (b'D', _) => self.column = column.saturating_sub(count),
            (b'G', _) => self.column = (count - 1).min(FURTHEST_JUMP),
            (b'K', 0) => self.line().truncate(column),
            (b'K', _) => self.line().clear(),
            (b'J', 0) => {
                self.line().truncate(column);
                self.lines.truncate(self.row + 1);
            }
            _ => {}
        }
    }

    fn line(&mut self) -> &mut Vec<char> {
        if self.lines.len() <= self.row {
            self.lines.resize(self.row + 1, Vec::new());
        }
        &mut self.lines[self.row]
    }

    fn put(&mut self, c: char) {
        // The cursor may have come from the end of a far longer line.
        let column = self.column.min(self.line().len() + FURTHEST_JUMP);
        let line = self.line();
        if line.len() <= column {
            line.resize(column + 1, ' ');
        }
        line[column] = c;
        self.column = column + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn filtered<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
        let mut filter = Filter::default();
        let passed = String::from_iter(chunks.into_iter().map(|chunk| filter.pass(chunk)));
        passed + &filter.finish()
    }

    #[test]
    fn only_what_stays_on_the_screen_is_shown() {
        for (output, shown) in [
            (&b"10%\r50%\r100%\r\ndone\n\n"[..], "100%\ndone"),
            (b"copying 50%\r\x1b[Kno disk\n", "no disk"),
            (b"abcdef\rxy", "xycdef"),
            (b"\x1b[1;31merror\x1b[0m: x\n\x1b[0m\x1b[?25h", "error: x"),
            (b"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2"),
            (b"|\x08/\x08-\0\x07\tx", "-\tx"),
            (b"\x1b]0;title\x07caf\xe9\nnext", "caf\u{fffd}\nnext"),
        ] {
            assert_eq!(as_shown(output), shown);
        }
    }

    #[test]
    fn the_filter_passes_colours_and_progress_bars_and_no_other_sequence() {
        let output = "\x1b[38;5;9mé\r\x1b[2K\t\x08\n\x1b[2J\x1b]52;c;eA==\x07\x1b[6n\x1b[>4;2m\
                      \x1bc\x07\u{9b}\u{202e}end";
        let expected = "\x1b[38;5;9mé\r\x1b[2K\t\x08\nend\x1b[0m";
        assert_eq!(filtered([output.as_bytes()]), expected);
        assert_eq!(filtered(output.as_bytes().chunks(1)), expected);
    }

    #[test]
    fn a_sequence_that_is_never_closed_hides_only_a_little() {
        let output = format!("\x1b]0;{}\nthe end", "x".repeat(LONGEST_SEQUENCE));
        assert!(as_shown(output.as_bytes()).ends_with("\nthe end"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn nothing_else_gets_through(
            output in "(\x1b\\[[0-9;?]{0,4}[A-Km]|[\x00-\x1f\x7f-\u{9f}a\\]\\[P]){0,30}"
        ) {
            let shown = as_shown(output.as_bytes());
            prop_assert!(!shown.contains(|c| is_unsafe(c) && !"\n\t".contains(c)));
            let passed = filtered([output.as_bytes()]);
            prop_assert!(!passed.contains(|c| is_unsafe(c) && !"\x1b\r\n\t\x08".contains(c)));
            for sequence in passed.split('\x1b').skip(1) {
                let action = sequence.trim_start_matches(|c| "[0123456789;:".contains(c));
                prop_assert!(action.starts_with(['m', 'K']));
            }
        }
    }
}
