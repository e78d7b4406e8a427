//! Log entries and notices, as lines to read.

use serde_json::Value;

use super::Screen;
use super::text::{hang, many_lines, one_line};
use super::words::{self, DIM, PLAIN};
use crate::model::{Entry, Event, NoticeKind};
use crate::queue::InboxItem;
use crate::time::Zone;

/// In a stream, each entry is one line that starts with its own id and its task's.
pub fn entry(entry: &Entry, in_stream: bool, screen: Screen) -> String {
    let moved_to = entry.to_status.filter(|to| entry.from_status.is_some_and(|from| from != *to));
    let style = moved_to.map_or(PLAIN, words::status_style);
    let mut what = style.apply_to(entry.event.to_string().replace('_', " ")).to_string();
    what.extend(entry.actor.as_ref().map(|actor| format!(" by {}", one_line(actor))));
    what.extend(particulars(entry).map(|particulars| format!(" {}", one_line(&particulars))));
    let news = moved_to.filter(|status| status.to_string() != entry.event.to_string());
    what.extend(news.map(|status| DIM.apply_to(format!(" → {status}")).to_string()));
    if in_stream {
        let lead = DIM.apply_to(format!("{} {}", entry.id.0, Zone::local().second(entry.at)));
        let note = entry.note.as_ref().map(|note| format!(": {}", one_line(note))).unwrap_or_default();
        return format!("{lead} #{} {what}{note}\n", entry.task);
    }
    let time = Zone::local().minute(entry.at);
    what.extend(entry.note.as_ref().map(|note| format!("\n{}", many_lines(note))));
    hang(&format!("{}  ", DIM.apply_to(time)), &what, screen.prose_width())
}

fn particulars(entry: &Entry) -> Option<String> {
    let text = |field| entry.extra.get(field).and_then(Value::as_str);
    match entry.event {
        Event::Reassigned => Some(format!("to {}", text("to_assigned_to").unwrap_or("nobody"))),
        Event::LeaseExpired => text("from_claimed_by").map(|holder| format!("for {holder}")),
        _ => {
            let fields: Vec<_> = entry.extra.get("fields")?.as_array()?.iter().filter_map(Value::as_str).collect();
            (!fields.is_empty()).then(|| format!("({})", fields.join(", ")))
        }
    }
}

pub fn notice(InboxItem { notice, title }: &InboxItem, screen: Screen) -> String {
    let (what, style) = match notice.kind {
        NoticeKind::Assigned => ("assigned to you", words::ACCENT),
        NoticeKind::ReviewWanted => ("review wanted", words::WARNING),
        NoticeKind::SentBack => ("sent back", words::WARNING),
        NoticeKind::Failed => ("failed", words::ALARM),
        NoticeKind::NeedsHuman => ("needs a person", words::WARNING),
        NoticeKind::PrerequisiteDropped => ("prerequisite dropped", words::WARNING),
        NoticeKind::FollowUp => ("follow-up", words::ACCENT),
        NoticeKind::FollowUpEscalated => ("follow-up escalated", words::ALARM),
        NoticeKind::SchedulePaused => ("schedule paused", words::ALARM),
    };
    let mut line = notice.task.map(|id| format!("#{id} ")).unwrap_or_default() + &style.apply_to(what).to_string();
    line.extend(title.as_ref().map(|title| format!(": {}", one_line(title))));
    let actor = notice.actor.as_ref().map(|actor| format!("{}, ", one_line(actor))).unwrap_or_default();
    line += &DIM.apply_to(format!(" ({actor}{})", words::relative(notice.at, screen.now))).to_string();
    let note = notice.note.as_ref().map(|note| hang("    ", &many_lines(note), screen.prose_width()));
    hang("", &line, screen.prose_width()) + &note.unwrap_or_default()
}
