//! The whole queue at a glance: what `top` shows, and the schedules.

use itertools::Itertools;
use maud::{Markup, html};

use super::controls::button;
use super::parts::{STATES, capitalised, icon, person, section, status_icon, table, task_link};
use super::{Address, Page, Place, Viewer, graph};
use crate::error::Result;
use crate::model::{FailureGroup, GraphScale, Outlook, Status, lane_name};
use crate::queue::{LaneSummary, Overview, Queue, RunningTask, ScheduleSummary, WorkerSummary};
use crate::render::terminal::last_line;
use crate::render::text::one_line;
use crate::render::{counted, dashboard, number, running_time, schedules, workers};
use crate::secrets::digest;
use crate::time::Timing;
use crate::web::graphs::Graph;
use crate::web::input::Form;
use crate::web::verbs::Verb;

const BARS: usize = 120;
const BARS_OF_A_LANE: usize = 30;
/// Each part lists at most so many lanes, tasks, workers, groups or schedules.
const MOST_ROWS: usize = 100;
const TASKS_OF_A_GROUP: usize = 3;

/// Each period has its word in the address, and is `BARS` bars of its scale long.
const PERIODS: [(&str, &str, GraphScale); 3] = [
    ("4m", "4 minutes", GraphScale::Seconds),
    ("", "1 hour", GraphScale::Minutes),
    ("20h", "20 hours", GraphScale::Hours),
];

/// One reading, and all that its parts are drawn with.
struct Drawing<'a> {
    viewer: &'a Viewer,
    overview: &'a Overview,
    graph: &'a Graph,
    period: (&'a str, &'a str, GraphScale),
    here: String,
}

pub fn overview(queue: &Queue, viewer: &Viewer, address: &Address) -> Result<Page> {
    let asked = PERIODS
        .into_iter()
        .find(|(word, ..)| *word == address.query.text("period"));
    let (graphs, all_schedules) = (&viewer.graphs, queue.schedules()?);
    let body = graphs.with_overview(queue, &viewer.context, |overview, graph| {
        let drawing = Drawing {
            viewer,
            overview,
            graph,
            period: asked.unwrap_or(PERIODS[1]),
            here: address.text(),
        };
        html! {
            header.top {
                h1 { "Overview" }
                @if viewer.context.counts_only_visible() { span.small { "Counts only the tasks that you can see" } }
            }
            .roomy #content {
                (drawing.totals())
                (drawing.graph())
                (drawing.lanes())
                .pair #pair { (drawing.running()) (drawing.failures()) }
                (drawing.workers())
                (drawing.schedules(&all_schedules))
            }
        }
    })?;
    Ok(Page::new("Overview", body))
}

fn listing(statuses: &[Status], lane: &str) -> String {
    let query = Form::default().with("status", statuses.iter().join(","));
    query.with("lane", lane).address(&Place::List.path())
}

/// A part of the page, which says what it is for while it has no rows.
fn part(heading: &str, rows: usize, has_more: bool, when_empty: &str, content: Markup) -> Markup {
    let beside = html! {
        @if has_more || rows > MOST_ROWS { span.aside { "Only the first are shown" } }
    };
    section(
        heading,
        beside,
        html! { @if rows == 0 { p.panel.blank { (when_empty) } } @else { (content) } },
    )
}

impl Drawing<'_> {
    fn totals(&self) -> Markup {
        html! {
            ul.totals {
                @for (heading, statuses) in STATES {
                    @let lanes = self.overview.lanes.values();
                    @let total = lanes.map(|lane| lane.count(|status| statuses.contains(&status))).sum();
                    li { a.panel href=(listing(statuses, "")) {
                        span { (icon(&statuses[0].to_string())) (heading) }
                        strong { (number(total)) }
                    } }
                }
            }
        }
    }

    fn graph(&self) -> Markup {
        let (chosen, length, scale) = self.period;
        let bars = self
            .graph
            .throughput
            .bars(self.overview.totals.keys(), scale, BARS);
        let start = self.overview.context.now - scale.bar().times(BARS as u32);
        let periods = html! {
            nav.switch aria-label="Period" {
                @for (word, label, _) in PERIODS {
                    a href=(Form::default().with("period", word).address(&Place::Overview.path()))
                        aria-current=[(word == chosen).then_some("page")] { (label) }
                }
            }
        };
        let figure = html! {
            figure.panel.graph {
                figcaption {
                    span.key.done { (number(bars.iter().map(|bar| bar.done).sum())) " completed" }
                    span.key.failed { (number(bars.iter().map(|bar| bar.failed).sum())) " failed" }
                    span.aside {
                        @match graph::peak(&bars) {
                            0 => "No attempt has ended in this time",
                            peak => { "A bar is " (scale.bar()) ", and the tallest has " (counted(number(peak), "attempt")) },
                        }
                    }
                }
                (graph::bars(&bars))
                p.axis {
                    span { (length) " ago" }
                    @if let Some(from) = self.graph.known_from.filter(|from| *from > start) {
                        span { "Counted since " (self.viewer.clock(from)) }
                    }
                    span { "now" }
                }
            }
        };
        section("Throughput", periods, figure)
    }

    fn lanes(&self) -> Markup {
        let mut lanes = Vec::from_iter(self.overview.lanes.values());
        lanes.sort_by_key(|lane| lane.count(Status::is_open) == 0);
        let mut columns = vec!["Lane"];
        columns.extend(STATES.map(|(heading, _)| heading));
        columns.extend(["Rate", "Left", "Activity", "Controls"]);
        let rows = html! { @for lane in lanes.iter().take(MOST_ROWS) { (self.lane(lane)) } };
        let when_empty =
            "Lanes sort tasks by the kind of work. Each appears here with its first task.";
        part(
            "Lanes",
            lanes.len(),
            false,
            when_empty,
            table("Table of lanes", &columns, rows),
        )
    }

    fn lane(&self, lane: &LaneSummary) -> Markup {
        let (name, now) = (lane_name(lane.name.as_ref()), self.overview.context.now);
        let rate = self
            .graph
            .throughput
            .rate(&lane.name, lane.count(Status::is_held) > 0);
        let (action, verb, done) = match lane.controls.is_paused(now) {
            true => ("/lanes/resume", "Resume", "Resumed"),
            false => ("/lanes/pause", "Pause", "Paused"),
        };
        let shown = lane.name.as_deref().map_or("No lane".into(), one_line);
        let control = html! { button aria-label={ (verb) " " (shown) } data-done={ (done) " " (shown) } { (verb) } };
        html! {
            tr.lane id={ "lane-" (digest(name.as_bytes())) } {
                th scope="row" { a href=(listing(&[], name)) { (shown) } }
                @for (heading, statuses) in STATES {
                    @let count = lane.count(|status| statuses.contains(&status));
                    td.figure data-label=(heading) {
                        @if count == 0 { span.small { "0" } } @else {
                            a.bad[statuses == [Status::Failed]] href=(listing(statuses, name)) { (number(count)) }
                        }
                    }
                }
                td.pace { @if let Some(rate) = rate { (per_time(rate)) } }
                td.pace { @if let Some(left) = lane.time_left(rate, now) { (left.rough()) } }
                td.spark { (graph::bars(&self.graph.throughput.bars([&lane.name], self.period.2, BARS_OF_A_LANE))) }
                td.control { div {
                    span.remarks.warning[lane.controls.is_paused(now)] { (dashboard::controls(&lane.controls, now)) }
                    @if self.viewer.context.is_staff() { (button(self.viewer, action, ("lane", name), &self.here, control)) }
                } }
            }
        }
    }

    fn running(&self) -> Markup {
        let Overview {
            running,
            has_more_running,
            context,
            ..
        } = self.overview;
        let list = html! {
            ul.panel.stack {
                @for RunningTask { task, since, output_end } in running.iter().take(MOST_ROWS) {
                    li id={ "running-" (task.id) } {
                        .row {
                            (status_icon(task.status))
                            (task_link(task))
                            span.facts {
                                @if let Some(holder) = task.holder() { (person(holder)) }
                                span { (running_time(context.now.since(*since))) }
                            }
                        }
                        @let host = task.last_attempt.as_ref().and_then(|attempt| attempt.host.as_deref());
                        p.line {
                            (one_line(host.unwrap_or_default()))
                            @if let Some(line) = last_line(output_end) { ": " (line) }
                        }
                    }
                }
            }
        };
        let when_empty = "A task shows here while a person, an agent or a worker holds it.";
        part(
            "In progress",
            running.len(),
            *has_more_running,
            when_empty,
            list,
        )
    }

    fn failures(&self) -> Markup {
        let Overview {
            groups,
            has_more_failed,
            ..
        } = self.overview;
        let list = html! { ul.panel.stack { @for group in groups.iter().take(MOST_ROWS) { (self.failure(group)) } } };
        let when_empty = "Nothing has failed. Tasks that have used up their retries are grouped here by their reason.";
        part("Failures", groups.len(), *has_more_failed, when_empty, list)
    }

    /// A group is retried all or none, so its button leaves out the tasks that the viewer may not retry.
    fn failure(&self, group: &FailureGroup) -> Markup {
        let tasks = Vec::from_iter(
            group
                .tasks
                .iter()
                .filter_map(|id| self.overview.failed.get(id)),
        );
        let retryable = tasks
            .iter()
            .filter(|task| Verb::Retry.is_offered(task, &self.viewer.context));
        let ids = Vec::from_iter(retryable.map(|task| task.id));
        let amount = counted(ids.len(), "task");
        let retry = html! { button data-done={ "Retrying " (amount) } { "Retry " (amount) } };
        html! {
            li.failure id={ "failure-" (group.tasks.iter().take(1).join("")) } {
                .row {
                    (icon("failed"))
                    code { (one_line(&group.reason)) }
                    @if !ids.is_empty() { (button(self.viewer, "/tasks/retry", ("ids", &ids.iter().join(",")), &self.here, retry)) }
                }
                @for task in tasks.iter().take(TASKS_OF_A_GROUP) { p { (task_link(task)) } }
                @if tasks.len() > TASKS_OF_A_GROUP { p.small { "and " (tasks.len() - TASKS_OF_A_GROUP) " more" } }
            }
        }
    }

    fn workers(&self) -> Markup {
        let all = &self.overview.workers;
        let rows = html! {
            @for WorkerSummary { worker, lost, running } in all.iter().sorted_by_key(|one| !one.lost).take(MOST_ROWS) {
                tr {
                    th scope="row" { (one_line(&worker.account)) " on " (one_line(&worker.host)) }
                    td {
                        @if *lost { span.bad { "Lost" } }
                        @else if worker.outlook == Outlook::Stopping { "Stopping" }
                        @else { span.live { "Live" } }
                    }
                    td { (one_line(&workers::takes(&worker.wanted))) }
                    td { (running.len()) " of " (worker.jobs) }
                    td { (self.viewer.ago(worker.started_at)) }
                }
            }
        };
        let when_empty = "No worker is running. A worker is a process that takes tasks and runs a command for each.";
        let columns = ["Worker", "State", "Takes", "Busy", "Started"];
        part(
            "Workers",
            all.len(),
            false,
            when_empty,
            table("Table of workers", &columns, rows),
        )
    }

    fn schedules(&self, all: &[ScheduleSummary]) -> Markup {
        let rows =
            html! { @for summary in all.iter().take(MOST_ROWS) { (self.schedule(summary)) } };
        let when_empty =
            "There are no schedules. A schedule adds a task at set times, as cron does.";
        let columns = ["Schedule", "Task", "When", "Next run", "Last run"];
        part(
            "Schedules",
            all.len(),
            false,
            when_empty,
            table("Table of schedules", &columns, rows),
        )
    }

    fn schedule(&self, summary: &ScheduleSummary) -> Markup {
        let (schedule, viewer) = (&summary.schedule, self.viewer);
        html! {
            tr {
                th scope="row" { (one_line(&schedule.name)) }
                td.long { (one_line(&schedules::title(schedule))) }
                td {
                    @match &schedule.recurrence.timing {
                        Timing::Cron(expression) => { code { (expression) } " " span.small { (schedule.recurrence.zone) } },
                        Timing::Every(period) => { "Every " (period) },
                    }
                }
                td {
                    @match (schedule.next_at, &schedule.fault, summary.stuck) {
                        (None, Some(fault), _) => span.bad { "Broken: " (one_line(fault)) },
                        (None, ..) => span.warning { "Paused" },
                        _ if summary.creator_is_disabled => span.warning { "Its author is disabled" },
                        (_, _, Some(stall)) => span.bad { "Stuck: " (one_line(&stall.reason(viewer.context.now))) },
                        (Some(next), ..) => { (viewer.clock(next)) " " span.small { (viewer.ago(next)) } },
                    }
                }
                td {
                    @if let Some((id, status)) = schedule.last_task.zip(summary.last_outcome) {
                        a.outcome href=(Place::Task(id).path()) { (icon(&status.to_string())) (capitalised(&status.to_string())) }
                        @if let Some(slot) = schedule.last_slot { " " span.small { (viewer.ago(slot)) } }
                    }
                }
            }
        }
    }
}

/// A rate in the shortest unit of time that makes it at least one.
fn per_time(per_second: f64) -> String {
    let units = [(per_second, "s"), (per_second * 60.0, "min")];
    let found = units.into_iter().find(|(rate, _)| *rate >= 1.0);
    let (rate, unit) = found.unwrap_or((per_second * 3600.0, "h"));
    format!("{rate:.0$}/{unit}", usize::from(rate < 10.0))
}
