//! The parts of a long screen: each has a heading, and is cut with a way to see the rest.

use super::words::{BOLD, DIM, styled};

/// In a pipe nothing is wrapped, so a part is also cut at this many columns for each of its lines.
pub const LINE_WIDTH: usize = 200;

/// Puts `body` under a heading. An empty body gets no heading.
pub fn section(heading: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("\n{}\n{body}", BOLD.apply_to(heading))
    }
}

/// The first `most_lines` of `text`, and if there is more, the `command` that prints it.
pub fn start_of(text: &str, most_lines: usize, command: &str) -> String {
    let (mut start, mut room) = (String::new(), most_lines * LINE_WIDTH);
    for (place, line) in text.lines().enumerate() {
        if place == most_lines {
            return start + &elision("", command);
        }
        let Some(left) = room.checked_sub(console::measure_text_width(line)) else {
            return start + &console::truncate_str(line, room, "") + "\n" + &elision("", command);
        };
        room = left;
        start = start + line + "\n";
    }
    start
}

/// The last `most` of `items`, after a line that counts the earlier ones if there are any.
pub fn end_of<'a, T>(items: &'a [T], most: usize, command: &str) -> (String, &'a [T]) {
    match items.len().saturating_sub(most) {
        0 => (String::new(), items),
        cut => (elision(&format!("{cut} earlier; "), command), &items[cut..]),
    }
}

/// The line that stands for what was left out.
pub fn elision(what: &str, command: &str) -> String {
    styled(DIM, format!("  … {what}for all of it: claimq {command}")) + "\n"
}
