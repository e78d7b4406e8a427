//! A message that leaves the queue, as text for mail or chat.
//!
//! Only claimq's own words start a line. Users' text is always indented, since some `mail` programs obey
//! a line that starts with `~` or is a lone dot, and a header would be taken for one.

use itertools::Itertools;

use super::attempts::output_as_shown;
use super::text::one_line;
use super::timeline::notice_kind;
use super::words::{counted, in_words};
use crate::error::shortened;
use crate::model::{NoticeKind, NoticeRule};
use crate::queue::{Message, MessageItem};
use crate::selection::IdRanges;
use crate::time::Zone;

const INDENT: &str = "    ";
/// A longer line is split, because mail allows 998 bytes, and a program may read the rest as a new line.
const LINE_CHARS: usize = 200;
const OUTPUT_LINES: usize = 20;
const QUOTED_CHARS: usize = 2000;
/// Once the text is this long, the other notices get only their ids, so that a chat accepts it.
const DETAILED_BYTES: usize = 8 << 10;

/// What a message says. `subject` is one line of ASCII, with nothing that a user could make a header of.
pub struct Wording {
    pub subject: String,
    pub text: String,
}

impl Wording {
    /// `queue` is where the notices come from.
    pub fn of(message: &Message, queue: &str) -> Self {
        let events = Vec::from_iter(message.items.chunk_by(is_same_event));
        let subject = match events[..] {
            [[only, ..]] => headline(only),
            _ => tally(&events),
        };
        let (mut text, mut rest) = (String::new(), &events[..]);
        if events.len() > 1 {
            text += &format!("{subject}\n\n");
        }
        while text.len() < DETAILED_BYTES
            && let Some(event) = rest.split_off_first()
        {
            text += &(details(event, &message.rule) + "\n");
        }
        text += &in_brief(rest);
        if let count @ 1.. = message.rule.left_out {
            let notices = counted(count, "more notice");
            text += &format!("The outbox had no room for {notices}. See `claimq inbox`.\n\n");
        }
        Self::signed(&subject, text, &message.rule, queue)
    }

    pub fn of_test(rule: &NoticeRule, queue: &str) -> Self {
        let text = "This is a test. Notices will arrive in this way.\n\n".to_owned();
        Self::signed("This is a test", text, rule, queue)
    }

    fn signed(subject: &str, text: String, rule: &NoticeRule, queue: &str) -> Self {
        let origin = format!("rule {} on {}, queue {queue}", rule.name, rule.host);
        Self {
            subject: format!("claimq: {subject}"),
            text: text + "Sent by claimq:\n" + &quote(&origin),
        }
    }

    /// The message with its headers, as `sendmail` reads it.
    pub fn as_mail(&self) -> String {
        format!(
            "Subject: {}\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n\
             Content-Transfer-Encoding: 8bit\nAuto-Submitted: auto-generated\n\n{}",
            self.subject, self.text
        )
    }
}

/// A rule for every account gets one notice for each account that is told of an event.
fn is_same_event(one: &MessageItem, other: &MessageItem) -> bool {
    let (a, b) = (&one.item.notice, &other.item.notice);
    (a.at, a.kind, a.task, &a.schedule, &a.note) == (b.at, b.kind, b.task, &b.schedule, &b.note)
        && one.item.title == other.item.title
}

fn what(item: &MessageItem) -> &'static str {
    match item.item.notice.kind {
        // The reader of a message need not be the account that was told.
        NoticeKind::Assigned => "assigned",
        NoticeKind::Ready => "ready",
        _ => notice_kind(&item.item).0,
    }
}

fn headline(item: &MessageItem) -> String {
    let notice = &item.item.notice;
    let task = notice.task.map(|id| format!("Task {id}"));
    // A name goes in a headline only if no reader could take it for anything but a name.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let schedule = item.schedule().filter(|name| name.chars().all(is_plain));
    let subject = match (task, schedule) {
        (Some(task), Some(schedule)) => format!("{task} of schedule {schedule}"),
        (Some(task), None) => task,
        (None, Some(schedule)) => format!("Schedule {schedule}"),
        (None, None) => "A schedule".to_owned(),
    };
    let what = what(item);
    format!("{subject}: {}", what.trim_start_matches("schedule "))
}

/// Such as `12 notices: failed (10), question (2)`.
fn tally(events: &[&[MessageItem]]) -> String {
    let kinds = events.iter().flat_map(|event| event.first()).map(what);
    let counts = kinds.sorted().dedup_with_count();
    let counts = counts.map(|(count, what)| format!("{what} ({count})"));
    let total = counted(events.len(), "notice");
    format!("{total}: {}", Vec::from_iter(counts).join(", "))
}

fn details(event: &[MessageItem], rule: &NoticeRule) -> String {
    let Some(first) = event.first() else {
        return String::new();
    };
    let (notice, task) = (&first.item.notice, first.task.as_ref());
    let mut text = headline(first) + "\n";
    text += &quote(first.item.title.as_deref().unwrap_or_default());
    let lane = task.and_then(|task| task.lane.as_ref());
    let mut facts = Vec::from_iter(lane.map(|lane| format!("lane {lane}")));
    facts.extend(notice.actor.iter().map(|actor| format!("by {actor}")));
    if rule.scope.needs_staff(&rule.creator) {
        let mut recipients = event.iter().map(|one| &one.item.notice.to);
        facts.push(format!("for {}", recipients.join(" and ")));
    }
    facts.push(Zone::UTC.second(notice.at) + " UTC");
    if let Some(task) = task.filter(|task| !notice.kind.stands(task) && task.updated_at > notice.at)
    {
        facts.push(format!("now {}", in_words(task.status)));
    }
    text += &quote(&facts.join(", "));
    if let Some(page) = &first.page {
        text += &format!("{INDENT}{page}\n");
    }

    let output = last_lines(first);
    if let Some(note) = note_of(first) {
        let label = match notice.kind {
            NoticeKind::NeedsHuman if first.item.has_question => "Question",
            NoticeKind::Note | NoticeKind::Assigned | NoticeKind::ReviewWanted => "Note",
            _ => "Reason",
        };
        // A command's reason goes on with the end of its output, which need not be said twice.
        let repeated = output
            .as_deref()
            .filter(|_| notice.kind == NoticeKind::Failed);
        let is_repeat = |line: &&str| repeated.is_some_and(|output| output.contains(line));
        let mut lines = note.lines();
        let mut lines = lines
            .next()
            .into_iter()
            .chain(lines.filter(|line| !is_repeat(line)));
        let note = shortened(&lines.join("\n"), QUOTED_CHARS);
        text += &format!("{label}:\n{}", quote(&note));
    }
    if let Some((output, id)) = output.zip(notice.task) {
        text += &format!("Last lines of output:\n{}", quote(&output));
        if output.starts_with('…') || output.lines().count() == OUTPUT_LINES {
            text += &format!("`claimq output {id}` has the rest.\n");
        }
    }
    text
}

/// A notice keeps only the start of a question, which its reader needs whole in order to answer.
pub fn note_of(item: &MessageItem) -> Option<&str> {
    let notice = &item.item.notice;
    let question = item.task.as_ref().and_then(|task| task.question.as_ref());
    match question.filter(|asked| notice.kind == NoticeKind::NeedsHuman && asked.at == notice.at) {
        Some(question) => Some(&question.text),
        None => notice.note.as_deref(),
    }
}

/// The end of what the notice's command printed, as a terminal would have shown it.
pub fn last_lines(item: &MessageItem) -> Option<String> {
    let shown = output_as_shown(&item.output, None);
    let lines = Vec::from_iter(shown.lines());
    let text = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n");
    let excess = text.chars().count().saturating_sub(QUOTED_CHARS);
    let kept = String::from_iter(text.chars().skip(excess));
    (!kept.trim().is_empty()).then(|| {
        if excess > 0 {
            format!("…{kept}")
        } else {
            kept
        }
    })
}

/// A paragraph for each kind of the notices that get no details, with the ids of their tasks.
fn in_brief(events: &[&[MessageItem]]) -> String {
    let items = events.iter().flat_map(|event| event.first());
    let mut text = String::new();
    for (what, items) in &items
        .sorted_by_key(|item| what(item))
        .chunk_by(|item| what(item))
    {
        let notices = Vec::from_iter(items.map(|item| &item.item.notice));
        let tasks = notices.iter().filter_map(|notice| notice.task);
        let mut ids = IdRanges::default();
        tasks.sorted().dedup().for_each(|id| ids.push(id));
        let mut names = ids.written();
        let of_schedules = notices.iter().filter(|notice| notice.task.is_none());
        names.extend(of_schedules.filter_map(|notice| Some(notice.schedule.as_ref()?.to_string())));
        let list = textwrap::fill(&names.join(", "), 72);
        text += &format!("{} more, {what}:\n{}\n", notices.len(), quote(&list));
    }
    text
}

/// Users' text as indented lines, with no control character and no live mention.
fn quote(text: &str) -> String {
    let mut quoted = String::new();
    for line in text.trim_end().lines() {
        let safe = Vec::from_iter(one_line(&line.replace('\t', INDENT)).chars());
        if safe.is_empty() {
            quoted.push('\n');
        }
        for piece in safe.chunks(LINE_CHARS) {
            let piece = without_mentions(&String::from_iter(piece));
            quoted += &format!("{INDENT}{piece}\n");
        }
    }
    quoted
}

/// Puts a space into what a chat would read as a mention: `@name`, and Slack's and Google's `<…>` forms.
/// An address such as `ann@example.org` stays whole, but Discord finds `@everyone` even inside a word.
fn without_mentions(line: &str) -> String {
    let (mut defused, lowered) = (String::new(), line.to_ascii_lowercase());
    for (place, c) in line.char_indices() {
        let (before, after) = (&line[..place], &lowered[place + c.len_utf8()..]);
        let starts_with = |starts: &[&str]| starts.iter().any(|start| after.starts_with(start));
        let is_live = match c {
            '@' if before.ends_with(|c: char| c.is_ascii_alphanumeric()) => {
                starts_with(&["everyone", "here", "channel", "all", "room"])
            }
            '@' => after.starts_with(|c: char| !c.is_whitespace() && c != '@'),
            '<' => starts_with(&["!", "@", "#", "users/", "at>"]),
            _ => false,
        };
        defused.push(c);
        defused.extend(is_live.then_some(' '));
    }
    defused
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_defused_and_addresses_are_not() {
        for (text, defused) in [
            ("@channel, @**all**", "@ channel, @ **all**"),
            ("x@everyone <!here> <@U1>", "x@ everyone < !here> < @ U1>"),
            ("<users/all> @@ann", "< users/all> @@ ann"),
            ("ann@example.org @ 5 < 6", "ann@example.org @ 5 < 6"),
        ] {
            assert_eq!(without_mentions(text), defused);
        }
    }

    #[test]
    fn no_line_of_users_text_starts_at_the_margin_or_is_too_long_for_mail() {
        let text = format!(
            "~!id\r~!id\n.\n\u{85}\u{2028}To: x\n{}~!id",
            "😀".repeat(999)
        );
        let quoted = quote(&text);
        assert!(!quoted.contains(|c: char| c.is_control() && c != '\n'));
        for line in quoted.lines() {
            assert!(line.starts_with(INDENT) && line.len() < 998, "{line}");
        }
    }
}
