//! What has happened to a task: its output, its attempts and its log.

use maud::{Markup, html};

use super::parts::{capitalised, icon, quote, section, table};
use super::{Place, Viewer};
use crate::error::{Result, shortened};
use crate::model::{Attempt, Entry, Event, Outcome, Task, Via};
use crate::queue::{Detail, OutputPart, Queue};
use crate::render::attempts::{exit, outcome, output_as_shown};
use crate::render::running_time;
use crate::render::text::one_line;
use crate::render::timeline::{entry_changes, event_name, particulars};

const OUTPUT_BYTES: usize = 64 << 10;
const LAST_ATTEMPTS: usize = 20;
pub const LAST_ENTRIES: usize = 100;
const NOTE_CHARS: usize = 10_000;

pub fn attempts_and_log(viewer: &Viewer, detail: &Detail) -> Markup {
    let all = detail.attempts.as_deref().unwrap_or_default();

    let log = html! {
        @if detail.log.len() == LAST_ENTRIES { p.small { "These are the last " (LAST_ENTRIES) " events." } }
        ol.log #entries { @for entry in &detail.log { (event(viewer, entry)) } }
    };
    html! {
        @if !all.is_empty() { (section("Attempts", html! {}, attempts(viewer, &detail.view.task, all))) }
        (section("Log", html! {}, log))
    }
}

/// The end of what one attempt printed.
pub struct Output<'a> {
    attempt: &'a Attempt,
    is_whole: bool,
    pub text: String,
}

impl<'a> Output<'a> {
    /// Reads the attempt that was `asked` for, or else the latest. One that ran no process has no output.
    pub fn read(queue: &Queue, detail: &'a Detail, asked: Option<u32>) -> Result<Option<Self>> {
        let all = detail.attempts.as_deref().unwrap_or_default();
        let Some(attempt) = all
            .iter()
            .find(|one| Some(one.number) == asked)
            .or(all.last())
        else {
            return Ok(None);
        };
        let part = OutputPart::Last {
            bytes: OUTPUT_BYTES,
        };
        let chunks = queue
            .output(detail.view.task.id, Some(attempt.number), part)?
            .chunks;
        Ok((attempt.pid.is_some() || !chunks.is_empty()).then(|| Self {
            attempt,
            is_whole: chunks.first().is_none_or(|first| first.start == 0),
            text: output_as_shown(&chunks, None),
        }))
    }

    pub fn draw(&self, task: &Task) -> Markup {
        let beside = html! {
            @if self.attempt.outcome.is_none() && task.worker_lost_since().is_none() { span.live { "Live" } }
            span.aside { @if self.is_whole { "Attempt " } @else { "The end of attempt " } (self.attempt.number) }
        };
        // The scroller starts at its end, and stays there as output comes.
        let content = html! {
            @if self.text.trim().is_empty() { p.small { "The command has printed nothing." } } @else {
                .terminal tabindex="0" role="group" aria-label="Output" { pre { (self.text) } }
            }
        };
        section("Output", beside, content)
    }
}

fn attempts(viewer: &Viewer, task: &Task, all: &[Attempt]) -> Markup {
    let lost_since = task.worker_lost_since();
    let rows = html! {
        @for attempt in all.iter().rev().take(LAST_ATTEMPTS) {
            @let end = attempt.ended_at.or(lost_since).unwrap_or(viewer.context.now);
            @let is_lost = attempt.outcome.is_none() && lost_since.is_some();
            @let is_bad = is_lost || matches!(attempt.outcome, Some(Outcome::Failed | Outcome::LeaseExpired));
            tr {
                td { a href={ (Place::Task(task.id).path()) "?attempt=" (attempt.number) "#output" } { "Attempt " (attempt.number) } }
                td.bad[is_bad] { @if is_lost { "Worker lost" } @else { (capitalised(&outcome(attempt))) } }
                td { (exit(attempt).unwrap_or_default()) }
                td { (running_time(end.since(attempt.started_at))) }
                td { (viewer.ago(attempt.started_at)) }
                td { (one_line(&attempt.account)) @if let Some(host) = &attempt.host { " on " (one_line(host)) } }
            }
        }
    };
    table(
        "Table of attempts",
        &["Attempt", "Outcome", "Exit", "Time", "Started", "By"],
        rows,
    )
}

fn event(viewer: &Viewer, entry: &Entry) -> Markup {
    let moved_to = entry.to_status.filter(|to| entry.from_status != Some(*to));
    // A worker's reason goes on with the end of the output, which has a part of its own.
    let is_workers_reason = entry.event == Event::Failed && entry.via == Via::Work;
    let note = entry
        .note
        .as_deref()
        .map(|note| match note.split_once("\n\n") {
            Some((summary, _)) if is_workers_reason => summary,
            _ => note,
        });
    html! {
        li id={ "entry-" (entry.id.0) } {
            (icon(&moved_to.map_or("dot".to_owned(), |status| status.to_string())))
            p {
                strong { (capitalised(&event_name(entry))) }
                @if let Some(actor) = &entry.actor { " by " (one_line(actor)) }
                @if let Some(more) = particulars(entry) { " " (one_line(&more)) }
                " · " (viewer.ago(entry.at))
            }
            @for change in entry_changes(entry, &viewer.zone) { p.small { (change) } }
            @if let Some(note) = note { (quote(&shortened(note, NOTE_CHARS))) }
        }
    }
}
