//! The words and colours in which every screen speaks of a task.

use std::fmt::Display;

use console::Style;
use itertools::Itertools;

use super::text::{fit, one_line};
use crate::error::shortened;
use crate::model::{
    Action, AncestorHold, Priority, RunsOn, Stage, Status, Task, TaskId, TaskView, WaitReason,
    WorkerNeed,
};
use crate::time::{Span, Timestamp, Zone};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const ALARM: Style = Style::new().red();
pub const ACCENT: Style = Style::new().cyan();

pub fn styled(style: Style, text: impl Display) -> String {
    style.apply_to(text).to_string()
}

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

/// A count with its thousands set apart, such as `1,204,000`.
pub fn number(count: i64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// A number with its noun, such as `1 task` or `2 tasks`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A keyword as prose, such as `lease expired`.
pub fn in_words(keyword: impl Display) -> String {
    keyword.to_string().replace('_', " ")
}

/// A time as seen from `now`, such as `in 2h` or `3d ago`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    if time > now {
        format!("in {}", time.since(now).rough())
    } else {
        format!("{} ago", now.since(time).rough())
    }
}

/// A time on the clock and as seen from `now`, such as `2027-01-05 09:00 (in 2h)`.
pub fn moment(time: Timestamp, now: Timestamp) -> String {
    format!("{} ({})", Zone::local().minute(time), relative(time, now))
}

/// How a lease that runs until `end` stands, such as `lease ends in 9m`.
pub fn lease(end: Option<Timestamp>, now: Timestamp) -> String {
    match end {
        None => "no lease".to_owned(),
        Some(end) if end > now => format!("lease ends {}", relative(end, now)),
        Some(end) => format!("lease ended {}", relative(end, now)),
    }
}

/// A duration such as `0.4s`, `3m05s` or `2h10m`. From two days up it is as rough as an age.
pub fn running_time(span: Span) -> String {
    let seconds = span.millis() / 1000;
    match seconds {
        ..10 => format!("{seconds}.{}s", span.millis() % 1000 / 100),
        10..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ if span < Span::DAY.times(2) => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        _ => span.rough(),
    }
}

/// A task on one line, as a picker or a message names it.
pub fn summary(task: &Task, width: usize) -> String {
    fit(
        &format!("#{} [{}] {}", task.id, task.status, one_line(&task.title)),
        width,
    )
    .into_owned()
}

/// What a terminal shows after a change. A task that it left new may still have to wait.
pub fn confirmation(action: &Action, view: &TaskView, now: Timestamp) -> String {
    let (task, participle) = (&view.task, action.participle());
    let mut line = match action {
        Action::Ask { .. } => format!("#{} has your question", task.id),
        _ => format!("#{} {participle}", task.id),
    };
    let keeps_status = matches!(
        action,
        Action::Note | Action::Renew { .. } | Action::Trash | Action::Restore | Action::Edit(_)
    );
    // Restoring a task whose prerequisite was dropped parks it.
    let is_parked = matches!(action, Action::Restore) && task.stranded;
    if is_parked || (!keeps_status && participle != task.status.to_string()) {
        let reasons = view.waiting_on.iter();
        let waits = reasons.map(|wait| waiting(task, *wait, now)).join(", ");
        if waits.is_empty() {
            line += &format!(", now {}", task.status);
        } else {
            line += &format!(", but not ready ({waits})");
        }
    }
    format!("{line}: {}", fit(&one_line(&task.title), 40))
}

/// Repeats the title and the dates, so that a word which ended up in the wrong one shows.
pub fn addition(task: &Task) -> String {
    let mut line = format!("#{} added: {}", task.id, fit(&one_line(&task.title), 40));
    for (label, time) in [("starts", task.scheduled_for), ("due", task.due_at)] {
        if let Some(time) = time {
            line += &format!(", {label} {}", Zone::local().minute(time));
        }
    }
    line
}

fn waiting(task: &Task, reason: WaitReason, now: Timestamp) -> String {
    let when = |time: Option<Timestamp>| relative(time.unwrap_or(now), now);
    match reason {
        WaitReason::Stage => task.shown_stage().to_string(),
        WaitReason::Schedule => format!("starts {}", when(task.scheduled_for)),
        WaitReason::Retry => format!("retry {}", when(task.retry_at)),
        WaitReason::Prerequisites => {
            format!("waits for {}", counted(task.open_prerequisites, "task"))
        }
        WaitReason::Parent => match task.ancestry.hold(now) {
            Some(AncestorHold::Stopped(stop)) => {
                format!("parent #{} {}", stop.ancestor, stop.cause)
            }
            Some(AncestorHold::Blocked(id)) => format!("parent #{id} waits"),
            Some(AncestorHold::Late(start)) => {
                format!("parent #{} starts {}", start.ancestor, when(Some(start.at)))
            }
            // The start time has come since the task was read.
            None => "parent starts now".to_owned(),
        },
        WaitReason::LanePaused => "lane paused".to_owned(),
        WaitReason::LaneLimit => "lane full".to_owned(),
        WaitReason::LaneRate => "lane at its rate".to_owned(),
        WaitReason::Mutex => {
            let mutex = task.mutex.as_deref().unwrap_or_default();
            format!("waits for mutex {}", one_line(mutex))
        }
    }
}

fn lacking(task: &Task, need: WorkerNeed) -> String {
    match (need, &task.runs_on) {
        (WorkerNeed::Trust, _) => format!("no worker trusts {}", one_line(&task.author)),
        (WorkerNeed::Host, Some(RunsOn::Host(host))) => format!("no worker on {}", one_line(host)),
        _ => "no worker".to_owned(),
    }
}

/// Names some of `count` prerequisites, as in `waits for #3 #4 #7 +2`.
fn waiting_for(named: &[TaskId], count: u32) -> String {
    let ids = String::from_iter(named.iter().map(|id| format!(" #{id}")));
    match (count as usize).saturating_sub(named.len()) {
        0 => format!("waits for{ids}"),
        rest => format!("waits for{ids} +{rest}"),
    }
}

pub fn tags(task: &Task) -> Option<String> {
    (!task.tags.is_empty()).then(|| task.tags.iter().join(", "))
}

/// What is known of why a task waits, beyond its own fields.
#[derive(Clone, Copy, Default)]
pub struct Waits<'a> {
    pub reasons: &'a [WaitReason],
    /// The first of the task's unfinished prerequisites, if they are to be named.
    pub awaited: &'a [TaskId],
    pub worker: Option<WorkerNeed>,
}

impl<'a> Waits<'a> {
    pub fn of(view: &'a TaskView) -> Self {
        Self {
            reasons: &view.waiting_on,
            awaited: &[],
            worker: view.needs_worker,
        }
    }
}

/// Says in few words why a task waits or what is wrong with it, with the most pressing remark first.
pub fn remarks(task: &Task, waits: Waits, now: Timestamp) -> (Vec<String>, Style) {
    let is_lost = task.worker_lost_since().is_some();
    let is_expired = task.claim.iter().any(|claim| claim.is_expired(now));
    let due = task.due_at.filter(|_| task.is_open());
    let mut remarks = Vec::new();
    if let Some(question) = &task.question {
        let text = shortened(&question.text, 120);
        remarks.push(format!("question: {}", one_line(&text)));
    }
    if task.shown_stage() != Stage::Active {
        remarks.push(task.shown_stage().to_string());
    }
    remarks.extend(is_lost.then(|| "worker lost".to_owned()));
    remarks.extend(is_expired.then(|| "lease expired".to_owned()));
    if let Some(due) = due.filter(|due| *due < now) {
        remarks.push(format!("overdue {}", now.since(due).rough()));
    }
    remarks.extend(task.stranded.then(|| "prerequisite dropped".to_owned()));
    for reason in waits.reasons {
        match reason {
            WaitReason::Stage => {}
            WaitReason::Prerequisites if !waits.awaited.is_empty() => {
                remarks.push(waiting_for(waits.awaited, task.open_prerequisites));
            }
            _ => remarks.push(waiting(task, *reason, now)),
        }
    }
    remarks.extend(waits.worker.map(|need| lacking(task, need)));
    if let Some(error) = &task.last_error
        && task.question.is_none()
        && task.is_open()
    {
        // Bare, "the lease expired" would seem to be said of the present claim.
        let when = if task.claim.is_some() {
            "earlier: "
        } else {
            ""
        };
        remarks.push(format!("{when}{}", one_line(error)));
    }
    if let Some(due) = due
        && due >= now
    {
        remarks.push(format!("due {}", relative(due, now)));
    }
    let style = match task.question {
        _ if is_lost || is_expired || task.is_overdue(now) => ALARM,
        Some(_) => WARNING,
        None => DIM,
    };
    (remarks, style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let numbers = [0, 999, 1000, 1_204_000].map(number);
        assert_eq!(numbers, ["0", "999", "1,000", "1,204,000"]);
    }
}
