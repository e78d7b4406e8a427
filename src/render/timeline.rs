//! Log entries and notices, as lines to read.

use serde_json::{Map, Value};

use console::Style;

use super::Screen;
use super::shell::command_line;
use super::text::{fit, many_lines, one_line};
use super::words::{self, DIM, PLAIN, in_words, styled};
use crate::error::shortened;
use crate::model::{Entry, Event, NoticeKind, Title};
use crate::queue::InboxItem;
use crate::time::Zone;

const TITLE_WIDTH: usize = 60;
/// How much of each side of a change is shown. The JSON has all of it.
const VALUE_CHARS: usize = 60;

/// One line for a stream, which starts with the entry's own id and its task's.
pub fn line(entry: &Entry, title: Option<&Title>) -> String {
    let lead = DIM.apply_to(format!("{} {}", entry.id.0, Zone::local().second(entry.at)));
    let mut line = format!("{lead} #{} {}", entry.task, happening(entry));
    if let Some(title) = title {
        line += &format!(" [{}]", fit(&one_line(title), TITLE_WIDTH));
    }
    let mut said = entry_changes(entry, Zone::local());
    said.extend(entry.note.as_ref().map(|note| one_line(note).into_owned()));
    if !said.is_empty() {
        line += &format!(": {}", said.join("; "));
    }
    line + "\n"
}

/// A paragraph in a task's history.
pub fn entry(entry: &Entry, screen: Screen) -> String {
    let mut lines = vec![happening(entry)];
    lines.extend(entry_changes(entry, Zone::local()));
    lines.extend(
        entry
            .note
            .as_ref()
            .map(|note| many_lines(note).into_owned()),
    );
    let time = DIM.apply_to(Zone::local().minute(entry.at));
    screen.paragraph(&format!("{time}  "), &lines.join("\n"))
}

pub fn entry_changes(entry: &Entry, zone: &Zone) -> Vec<String> {
    let fields = entry.changes();
    fields.map_or_else(Vec::new, |fields| changes(fields, zone))
}

/// A line for each field, such as `priority: normal → high`.
pub fn changes(fields: &Map<String, Value>, zone: &Zone) -> Vec<String> {
    let line = |(name, change): (&String, &Value)| {
        let [from, to] = ["from", "to"].map(|side| spelled(name, &change[side], zone));
        // Long texts are shown from just before where they part.
        let pairs = from.chars().zip(to.chars());
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let (gap, skipped) = if shared < VALUE_CHARS * 2 / 3 {
            ("", 0)
        } else {
            ("…", shared - VALUE_CHARS / 3)
        };
        let [from, to] = [from, to].map(|text| {
            let rest = String::from_iter(text.chars().skip(skipped).take(VALUE_CHARS + 1));
            format!("{gap}{}", shortened(&rest, VALUE_CHARS))
        });
        one_line(&format!("{name}: {from} → {to}")).into_owned()
    };
    fields.iter().map(line).collect()
}

fn spelled(field: &str, value: &Value, zone: &Zone) -> String {
    match (field, value) {
        (_, Value::Null) => "none".to_owned(),
        ("title" | "description" | "payload", _) => value.to_string(),
        ("due_at" | "scheduled_for" | "retry_at", Value::String(time))
            if let Ok(time) = time.parse() =>
        {
            zone.minute(time)
        }
        ("argv", Value::Array(words)) => {
            command_line(&Vec::from_iter(words.iter().filter_map(Value::as_str)))
        }
        (_, Value::String(text)) => text.clone(),
        _ => value.to_string(),
    }
}

fn happening(entry: &Entry) -> String {
    let moved_to = entry
        .to_status
        .filter(|to| entry.from_status.is_some_and(|from| from != *to));
    let style = moved_to.map_or(PLAIN, words::status_style);
    let mut what = styled(style, event_name(entry));
    if let Some(actor) = &entry.actor {
        what += &format!(" by {}", one_line(actor));
    }
    if let Some(particulars) = particulars(entry) {
        what += &format!(" {}", one_line(&particulars));
    }
    if let Some(status) = moved_to
        && status.to_string() != entry.event.to_string()
    {
        what += &styled(DIM, format!(" → {status}"));
    }
    what
}

pub fn event_name(entry: &Entry) -> String {
    in_words(if is_question(entry) {
        Event::Asked
    } else {
        entry.event
    })
}

/// A log from before format 3 has a question as `reassigned`, with the same fields.
fn is_question(entry: &Entry) -> bool {
    entry.extra.contains_key("question")
}

/// What else there is to say of an event, such as to whom a task was handed.
pub fn particulars(entry: &Entry) -> Option<String> {
    let text = |field| entry.extra.get(field).and_then(Value::as_str);
    match entry.event {
        _ if is_question(entry) => text("to_assigned_to").map(|to| format!("of {to}")),
        Event::Released => {
            let children = words::counted(entry.extra.get("children")?, "sub-task");
            Some(format!("after adding {children}"))
        }
        Event::Undone => Some(match entry.prerequisite() {
            Some(id) => format!("(the loss of #{id})"),
            None => format!("(the {})", text("action")?),
        }),
        _ if let Some(top) = entry.came_down_from() => Some(format!("with #{top}")),
        Event::Reassigned => Some(format!("to {}", text("to_assigned_to").unwrap_or("nobody"))),
        Event::LeaseExpired => text("from_claimed_by").map(|holder| format!("for {holder}")),
        _ if entry.changes().is_some_and(|fields| !fields.is_empty()) => None,
        _ => {
            let fields: Vec<_> = entry
                .extra
                .get("fields")?
                .as_array()?
                .iter()
                .filter_map(Value::as_str)
                .collect();
            (!fields.is_empty()).then(|| format!("({})", fields.join(", ")))
        }
    }
}

/// What somebody wrote to the holder of a task.
pub fn new_note(entry: &Entry) -> String {
    let actor = one_line(entry.actor.as_deref().unwrap_or_default());
    let note = many_lines(entry.note.as_deref().unwrap_or_default());
    format!(
        "New note on #{} from {actor}: {}",
        entry.task,
        note.replace('\n', "\n    ")
    )
}

pub fn notice_kind(item: &InboxItem) -> (&'static str, Style) {
    match item.notice.kind {
        NoticeKind::Assigned => ("assigned to you", words::ACCENT),
        NoticeKind::ReviewWanted => ("review wanted", words::WARNING),
        NoticeKind::SentBack => ("sent back", words::WARNING),
        NoticeKind::Failed => ("failed", words::ALARM),
        NoticeKind::NeedsHuman if item.has_question => ("question", words::WARNING),
        NoticeKind::NeedsHuman => ("needs a person", words::WARNING),
        NoticeKind::PrerequisiteDropped => ("prerequisite dropped", words::WARNING),
        NoticeKind::FollowUp => ("follow-up", words::ACCENT),
        NoticeKind::FollowUpEscalated => ("follow-up escalated", words::ALARM),
        NoticeKind::SchedulePaused => ("schedule paused", words::ALARM),
        NoticeKind::StuckSchedule => ("schedule stuck", words::ALARM),
        NoticeKind::Printed => ("printed", words::ACCENT),
        NoticeKind::Note => ("note", words::ACCENT),
        NoticeKind::Proposed => ("proposed", words::WARNING),
        NoticeKind::Ready => ("ready for you", words::GOOD),
    }
}

pub fn notice(item: &InboxItem, screen: Screen) -> String {
    let notice = &item.notice;
    let (what, style) = notice_kind(item);
    let mut line = notice.task.map(|id| format!("#{id} ")).unwrap_or_default();
    line += &styled(style, what);
    if let Some(title) = &item.title {
        line += &format!(": {}", one_line(title));
    }
    let mut origin = words::relative(notice.at, screen.now);
    if let Some(actor) = &notice.actor {
        origin = format!("{}, {origin}", one_line(actor));
    }
    line += &styled(DIM, format!(" ({origin})"));
    let note = notice.note.as_deref().map(many_lines);
    let note = note.map(|note| screen.paragraph("    ", &note));
    screen.paragraph("", &line) + &note.unwrap_or_default()
}
