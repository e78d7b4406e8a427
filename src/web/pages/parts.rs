//! The small things in which every page speaks of tasks, people and times.

use maud::{Markup, html};

use super::{Place, Viewer};
use crate::model::{Account, Priority, Status, Task};
use crate::queue::Listed;
use crate::render::text::{many_lines, one_line};
use crate::render::{Waits, in_words, number, relative, remarks};
use crate::time::Timestamp;

/// No page counts further than this, so that it costs the same in a queue of any size.
pub const MOST_COUNTED: i64 = 1000;

/// The board and the overview both gather the statuses under these headings.
pub const STATES: [(&str, &[Status]); 6] = [
    ("New", &[Status::New]),
    ("In progress", &[Status::InProgress, Status::Claimed]),
    ("Pending", &[Status::Pending]),
    ("Review", &[Status::Review]),
    ("Failed", &[Status::Failed]),
    ("Done", &[Status::Resolved, Status::Closed]),
];

/// The name is that of a symbol in `symbols.svg`, and also the class that colours it.
pub fn icon(name: &str) -> Markup {
    html! { svg class={ "icon i-" (name) } aria-hidden="true" { use href={ "#i-" (name) } {} } }
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    let first = chars.next().into_iter().flat_map(char::to_uppercase);
    first.chain(chars).collect()
}

pub fn status_name(status: Status) -> String {
    capitalised(&in_words(status))
}

pub fn status_icon(status: Status) -> Markup {
    let name = status_name(status);
    html! { span.mark role="img" aria-label=(name) title=(name) { (icon(&status.to_string())) } }
}

/// A count that stopped at `MOST_COUNTED`.
pub fn count(count: i64) -> Markup {
    html! { span.count { (number(count)) @if count >= MOST_COUNTED { "+" } } }
}

/// An account has the same colour wherever it is shown.
pub fn person(account: &Account) -> Markup {
    let hue = account
        .bytes()
        .fold(0, |hash, byte| (hash * 31 + u32::from(byte)) % 1009)
        % 8;
    let name = one_line(account);
    html! {
        span.person {
            span class={ "avatar hue-" (hue) } aria-hidden="true" {
                (String::from_iter(name.chars().take(1).flat_map(char::to_uppercase)))
            }
            span.name { (name) }
        }
    }
}

impl Viewer {
    /// A time as seen from now. The pointer shows it on the clock.
    pub(super) fn ago(&self, time: Timestamp) -> Markup {
        let exact = format!("{} {}", self.zone.second(time), self.zone_name);
        // A page is not drawn each second, so it counts no seconds.
        let shown = match self.context.now.millis() - time.millis() {
            -59_999..0 => "in a moment".to_owned(),
            0..60_000 => "just now".to_owned(),
            60_000..120_000 => "1m ago".to_owned(),
            -119_999..=-60_000 => "in 1m".to_owned(),
            _ => relative(time, self.context.now),
        };
        html! { time datetime=(time) title=(exact) { (shown) } }
    }

    /// A time on the viewer's clock.
    pub(super) fn clock(&self, time: Timestamp) -> Markup {
        html! { time datetime=(time) title=(self.zone_name) { (self.zone.minute(time)) } }
    }

    /// Why a task waits, or what is wrong with it.
    pub(super) fn remarks(&self, task: &Task, waits: Waits) -> Markup {
        let now = self.context.now;
        let is_bad = task.status == Status::Failed
            || task.is_overdue(now)
            || task.worker_lost_since().is_some();
        let text = remarks(task, waits, now).0.join(", ");
        html! { @if !text.is_empty() { span.remarks.bad[is_bad] { (text) } } }
    }

    /// A task in a list or on a board.
    pub(super) fn row(&self, listed: &Listed) -> Markup {
        let task = &listed.task;
        let waits = Waits {
            reasons: &listed.waiting_on,
            awaited: &listed.awaited,
            worker: listed.needs_worker,
        };
        html! {
            li.row id={ "task-" (task.id) } {
                (status_icon(task.status))
                (task_link(task))
                (self.remarks(task, waits))
                span.facts {
                    (labels(task))
                    @if let Some(doer) = task.holder().or(task.assigned_to.as_ref()) { (person(doer)) }
                    (self.ago(task.updated_at))
                }
            }
        }
    }
}

pub fn task_link(task: &Task) -> Markup {
    html! {
        a.task href=(Place::Task(task.id).path()) {
            span.id { "#" (task.id) } " " span.title { (one_line(&task.title)) }
        }
    }
}

/// What sets a task apart: an unusual priority, its progress, its tags and its lane.
pub fn labels(task: &Task) -> Markup {
    const MOST_TAGS: usize = 3;
    html! {
        @if task.priority != Priority::Normal { (priority(task.priority)) }
        @if let Some(progress) = task.children.progress() {
            span.chip title="Sub-tasks that are finished" { (icon("tree")) (progress) }
        }
        @for tag in task.tags.iter().take(MOST_TAGS) { span.chip { span { (one_line(tag)) } } }
        @if let Some(lane) = &task.lane { span.chip { (icon("lane")) span { (one_line(lane)) } } }
    }
}

pub fn priority(priority: Priority) -> Markup {
    html! { span class={ "chip priority-" (priority) } { (icon("flag")) (capitalised(&priority.to_string())) } }
}

/// Users' text, with its line breaks.
pub fn quote(text: &str) -> Markup {
    html! { p.quote { (many_lines(text.trim_end())) } }
}

/// What stands where there is nothing to show.
pub fn empty(symbol: &str, heading: &str, explanation: Markup) -> Markup {
    html! { .empty #empty { (icon(symbol)) h2 { (heading) } p { (explanation) } } }
}

pub fn table(label: &str, columns: &[&str], rows: Markup) -> Markup {
    html! {
        .scroller tabindex="0" role="group" aria-label=(label) {
            table {
                thead { tr { @for column in columns { th scope="col" { (column) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// A part of a page, whose `id` is made of its heading.
pub fn section(heading: &str, beside: Markup, content: Markup) -> Markup {
    html! {
        section id=(heading.to_lowercase().replace(' ', "-")) aria-label=(heading) {
            .heading { h2 { (heading) } (beside) }
            (content)
        }
    }
}
