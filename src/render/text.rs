//! Text that cannot drive a terminal, and that fits its room.

use std::borrow::Cow;

use textwrap::{Options, WordSplitter};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Whether `c` is a control character, or reorders or breaks the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    let needs_escape = |c| is_unsafe(c) && !keep(c);
    if !text.contains(needs_escape) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if needs_escape(c) {
                spell(c)
            } else {
                c.to_string()
            }
        })
        .collect()
}

fn spell(c: char) -> String {
    if c.is_ascii() {
        (c as u8).escape_ascii().to_string()
    } else {
        c.escape_unicode().to_string()
    }
}

pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false, spell)
}

/// Spells out the unsafe characters, except for line breaks and tabs.
pub fn many_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| matches!(c, '\n' | '\t'), spell)
}

/// Escapes the characters that JSON allows but a terminal obeys. The value stays the same.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    escape(json, |c| c == '\n', |c| format!("\\u{:04x}", u32::from(c)))
}

/// Cuts `text` to `width` and marks the cut with `…`. No wide character or emoji is split.
pub fn fit(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let kept = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used <= width
    });
    kept.chain((width > 0).then_some("…")).collect()
}

/// Wraps text that is already safe. The first line starts with `lead`, and the others are indented
/// to match.
pub fn hang(lead: &str, text: &str, width: usize) -> String {
    let indent = " ".repeat(console::measure_text_width(lead));
    wrap(text, lead, &indent, width)
}

pub(super) fn wrap(text: &str, first: &str, rest: &str, width: usize) -> String {
    let options = Options::new(width)
        .initial_indent(first)
        .subsequent_indent(rest)
        .word_splitter(WordSplitter::NoHyphenation);
    let mut out = String::new();
    for line in textwrap::wrap(&text.replace('\t', "    "), options) {
        out = out + line.trim_end() + "\n";
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_reordering_characters_are_spelled_out() {
        assert_eq!(
            one_line("a\x1b[2J\n\u{9b}\u{202e}é"),
            r"a\x1b[2J\n\u{9b}\u{202e}é"
        );
        assert_eq!(many_lines("a\r\n\tb"), "a\\r\n\tb");
        assert_eq!(inert_json("\"\u{9b}\""), r#""\u009b""#);
    }

    #[test]
    fn cutting_keeps_wide_characters_and_emoji_whole() {
        assert_eq!(fit("日本語です", 6), "日本…");
        assert_eq!(fit("👩‍👩‍👧👩‍👩‍👧x", 4), "👩‍👩‍👧…");
        assert_eq!(fit("short", 5), "short");
    }
}
