//! Styles, numbers and the one way that text gets onto the screen, which makes it harmless.

use std::fmt::Display;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::model::Status;
use crate::render::text::{fit, one_line};
use crate::time::Span;

// The terminal's own colours, so that a light theme works as well as a dark one.
pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const ALARM: Style = Style::new().red();
pub const ACCENT: Style = Style::new().cyan();

pub fn status_style(status: Status) -> Style {
    match status {
        Status::New => PLAIN,
        Status::Claimed | Status::InProgress => ACCENT,
        Status::Pending | Status::Review => WARNING,
        Status::Failed => ALARM,
        Status::Resolved => GOOD,
        Status::Deferred | Status::Closed | Status::Cancelled => DIM,
    }
}

/// One line in several styles. Its control characters are spelled out as they come in.
#[derive(Clone, Default)]
pub struct Text(Vec<(String, Style)>);

pub fn text(content: impl Display, style: Style) -> Text {
    Text::default().and(content, style)
}

pub fn maybe(content: Option<impl Display>, style: Style) -> Text {
    content.map_or_else(Text::default, |content| text(content, style))
}

impl Text {
    pub fn and(mut self, content: impl Display, style: Style) -> Self {
        self.0.push((one_line(&content.to_string()).into(), style));
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Joins the parts that are not empty, with `gap` between them.
    pub fn joined(parts: impl IntoIterator<Item = Self>, gap: &str) -> Self {
        let parts = parts.into_iter().filter(|part| part.width() > 0);
        parts
            .reduce(|all, part| all.and(gap, DIM).then(part))
            .unwrap_or_default()
    }

    pub fn width(&self) -> u16 {
        let width: usize = self.0.iter().map(|(content, _)| content.width()).sum();
        u16::try_from(width).unwrap_or(u16::MAX)
    }

    /// Draws the text on the first row of `area`. It ends with `…` if it does not fit.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for (content, style) in &self.0 {
            let room = usize::from(area.right().saturating_sub(x));
            let style = Style::reset().patch(*style);
            (x, _) = buffer.set_stringn(x, area.y, fit(content, room), room, style);
            if content.width() > room {
                return;
            }
        }
    }

    /// Draws the text at the right end of `area`, and returns the part that is left of it.
    pub fn draw_right(&self, area: Rect, buffer: &mut Buffer) -> Rect {
        let width = area.width.saturating_sub(self.width());
        self.draw(indented(area, width), buffer);
        Rect { width, ..area }
    }
}

/// The cursor is drawn in this margin, and everything else starts after it.
pub const MARGIN: u16 = 2;

pub fn indented(area: Rect, columns: u16) -> Rect {
    Rect {
        x: area.x.saturating_add(columns),
        width: area.width.saturating_sub(columns),
        ..area
    }
}

/// Takes rows from the top of `area`, as many as it has.
pub fn take_rows(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    let taken = Rect { height, ..*area };
    area.y += height;
    area.height -= height;
    taken
}

/// The line that opens a panel.
pub fn rule(title: Text, note: Text, area: Rect, buffer: &mut Buffer) {
    text("─".repeat(area.width.into()), DIM).draw(area, buffer);
    if note.width() > 0 && title.width().saturating_add(note.width()) < area.width.saturating_sub(5)
    {
        text(" ", PLAIN)
            .then(note)
            .and(" ─", DIM)
            .draw_right(area, buffer);
    }
    text("─ ", DIM)
        .then(title)
        .and(" ", PLAIN)
        .draw(area, buffer);
}

pub fn title(name: &str, has_focus: bool) -> Text {
    text(name, if has_focus { ACCENT.bold() } else { BOLD })
}

/// A duration in its two largest units, such as `9s`, `4m05s` or `3d02h`.
pub fn length(span: Span) -> String {
    let seconds = span.millis() / 1000;
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match (days, hours, minutes) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, _) => format!("{minutes}m{:02}s", seconds % 60),
        (0, _, _) => format!("{hours}h{:02}m", minutes % 60),
        (..100, _, _) => format!("{days}d{:02}h", hours % 24),
        _ => format!("{days}d"),
    }
}

/// A rate in the shortest unit that has at least one, such as `4.2/s`, `18/m` or `3.0/h`.
pub fn rate(per_second: f64) -> String {
    let (count, unit) = match per_second {
        1.0.. => (per_second, 's'),
        _ if per_second * 60.0 >= 1.0 => (per_second * 60.0, 'm'),
        _ => (per_second * 3600.0, 'h'),
    };
    let decimals = usize::from(count < 9.95);
    format!("{count:.decimals$}/{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_rates_are_short_and_easy_to_read() {
        let lengths =
            ["9s", "245s", "61m", "74h", "400d"].map(|span| length(span.parse().unwrap()));
        assert_eq!(lengths, ["9s", "4m05s", "1h01m", "3d02h", "400d"]);
        let rates = [2500.4, 9.99, 4.24, 0.3, 0.001].map(rate);
        assert_eq!(rates, ["2500/s", "10/s", "4.2/s", "18/m", "3.6/h"]);
    }
}
