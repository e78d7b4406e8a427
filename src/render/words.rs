//! The words and colours in which every screen speaks of a task.

use console::Style;

use super::text::{fit, one_line};
use crate::model::{Action, Priority, Stage, Status, Task, Wait};
use crate::time::{Timestamp, Zone};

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

pub fn priority_style(priority: Priority) -> Style {
    match priority {
        Priority::Low => DIM,
        Priority::Normal => PLAIN,
        Priority::High => BOLD,
        Priority::Urgent => ALARM.bold(),
    }
}

/// Such as `1 task` or `2 tasks`.
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Such as `in 2h` or `3d ago`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    if time > now { format!("in {}", time.since(now).rough()) } else { format!("{} ago", now.since(time).rough()) }
}

/// A task on one line, as a picker or a message names it.
pub fn summary(task: &Task, width: usize) -> String {
    fit(&format!("#{} [{}] {}", task.id, task.status, one_line(&task.title)), width).into_owned()
}

/// What a terminal shows after a change.
pub fn confirmation(action: &Action, task: &Task) -> String {
    let participle = action.participle();
    let keeps_status =
        matches!(action, Action::Note | Action::Renew { .. } | Action::Trash | Action::Restore | Action::Edit(_));
    let is_news = !keeps_status && participle != task.status.to_string();
    let status = if is_news { format!(", now {}", task.status) } else { String::new() };
    format!("#{} {participle}{status}: {}", task.id, fit(&one_line(&task.title), 40))
}

/// Repeats the title and the dates, so that a word which ended up in the wrong one shows.
pub fn addition(task: &Task) -> String {
    let dates = [("starts", task.scheduled_for), ("due", task.due_at)];
    let dates =
        dates.into_iter().filter_map(|(label, time)| Some(format!(", {label} {}", Zone::local().minute(time?))));
    format!("#{} added: {}{}", task.id, fit(&one_line(&task.title), 40), dates.collect::<String>())
}

/// In few words, why a task waits or what is wrong with it, with the most pressing first.
pub fn remarks(task: &Task, waits: &[Wait], now: Timestamp) -> (Vec<String>, Style) {
    let expired = task.claim.as_ref().is_some_and(|claim| claim.is_expired(now));
    let due = task.due_at.filter(|_| task.is_open());
    let wait = |wait: &Wait| match wait {
        Wait::Stage => None,
        Wait::Schedule => task.scheduled_for.map(|time| format!("starts {}", relative(time, now))),
        Wait::Retry => task.retry_at.map(|time| format!("retry {}", relative(time, now))),
        Wait::Prerequisites => Some(format!("waits for {}", counted(task.open_prerequisites, "task"))),
        Wait::LanePaused => Some("lane paused".to_owned()),
        Wait::LaneLimit => Some("lane full".to_owned()),
    };
    let mut remarks = Vec::new();
    remarks.extend((task.shown_stage() != Stage::Active).then(|| task.shown_stage().to_string()));
    remarks.extend(expired.then(|| "lease expired".to_owned()));
    remarks.extend(due.filter(|due| *due < now).map(|due| format!("overdue {}", now.since(due).rough())));
    remarks.extend(task.stranded.then(|| "prerequisite dropped".to_owned()));
    remarks.extend(waits.iter().filter_map(wait));
    remarks.extend(task.last_error.as_deref().filter(|_| task.is_open()).map(|error| one_line(error).into_owned()));
    remarks.extend(due.filter(|due| *due >= now).map(|due| format!("due {}", relative(due, now))));
    (remarks, if expired || task.is_overdue(now) { ALARM } else { DIM })
}
