//! The table of schedules, and one schedule in full.

use itertools::Itertools;

use super::detail::{command_text, pretty};
use super::parts::{section, start_of};
use super::table::{self, Cell, Column};
use super::text::one_line;
use super::words::{self, ALARM, BOLD, DIM, WARNING, counted, moment, styled};
use super::{Screen, markdown, shell};
use crate::model::{Keep, Schedule};
use crate::queue::ScheduleSummary;
use crate::time::{Timestamp, Timing};

/// Each long part of a schedule is cut at this many lines.
const PART_LINES: usize = 30;

pub const WHY_LATE: &str = "nothing claims or sweeps";

pub fn table(summaries: &[ScheduleSummary], screen: Screen) -> String {
    let columns = [
        Column::new("NAME").cut_to(10),
        Column::new("WHEN").cut_to(14),
        Column::new("ZONE").optional(3),
        Column::new("NEXT RUN"),
        Column::new("LAST RUN"),
        Column::new("SKIPPED").right().optional(1),
        Column::new("LANE").cut_to(8).optional(2),
        Column::new("AUTHOR").optional(4),
        Column::new("TITLE").cut_to(12).optional(1),
    ];
    let rows = summaries.iter().map(|summary| row(summary, screen));
    table::whole(&columns, rows, screen)
}

fn row(summary: &ScheduleSummary, Screen { now, width }: Screen) -> Vec<Cell> {
    let schedule = &summary.schedule;
    let (when, zone) = match &schedule.recurrence.timing {
        Timing::Cron(expression) => (expression.clone(), Some(&schedule.recurrence.zone)),
        Timing::Every(period) => (format!("every {period}"), None),
    };
    let next = match schedule.next_at {
        None if schedule.fault.is_some() => Cell::new("broken").style(ALARM),
        None => Cell::new("paused").style(WARNING),
        Some(_) if summary.creator_is_disabled => Cell::new("author disabled").style(WARNING),
        Some(_) if summary.stuck.is_some() => Cell::new("stuck").style(ALARM),
        Some(due) if summary.is_late => {
            Cell::new(format!("late by {}", now.since(due).rough())).style(ALARM)
        }
        Some(next) if matches!(width, Some(..100)) => Cell::new(words::relative(next, now)),
        Some(next) => Cell::new(moment(next, now)),
    };
    let last = match (summary.last_outcome, schedule.last_slot) {
        (Some(status), slot) => {
            let ago = slot.map(|slot| format!(", {}", words::relative(slot, now)));
            Cell::new(format!("{status}{}", ago.unwrap_or_default()))
                .style(words::status_style(status))
        }
        (None, _) => Cell::new(""),
    };
    vec![
        Cell::new(&schedule.name),
        Cell::new(when),
        Cell::maybe(zone),
        next,
        last,
        Cell::maybe((summary.skipped > 0).then_some(summary.skipped)).style(WARNING),
        Cell::maybe(schedule.template.task.lane.as_ref()),
        Cell::new(&schedule.creator),
        Cell::new(title(schedule)),
    ]
}

/// What the table has no room for: why schedules are late, stuck or broken, and the way out.
pub fn notes(summaries: &[ScheduleSummary], screen: Screen) -> String {
    let mut out = String::new();
    let mut say = |line: String| out += &screen.paragraph("! ", &one_line(&line));
    let late = summaries.iter().filter(|summary| summary.is_late).count();
    if late > 0 {
        say(format!(
            "{} late, because {WHY_LATE}: keep `claimq work` running, or run `claimq sweep` from cron",
            counted(late, "schedule") + if late == 1 { " is" } else { " are" }
        ));
    }
    for summary in summaries {
        let Schedule { name, fault, .. } = &summary.schedule;
        if let Some(stall) = summary.stuck {
            say(format!(
                "the schedule {name} is stuck: {}",
                stall.reason(screen.now)
            ));
        }
        if let Some(fault) = fault {
            say(format!(
                "the schedule {name} is broken: {fault}; add it again, or resume it"
            ));
        }
    }
    out
}

pub fn detail(summary: &ScheduleSummary, screen: Screen) -> String {
    let (schedule, task) = (&summary.schedule, &summary.schedule.template.task);
    let title = styled(BOLD, one_line(&title(schedule)));
    let mut out = screen.paragraph("", &format!("{}: {title}", one_line(&schedule.name))) + "\n";
    for (label, value) in run_facts(summary, screen.now)
        .into_iter()
        .chain(settings(schedule))
    {
        if let Some(value) = value {
            out += &screen.paragraph(&styled(DIM, format!("{label:<14}")), &one_line(&value));
        }
    }
    let name = shell::command_line(&[schedule.name.to_string()]);
    let whole = format!("schedule show {name} --json");
    let has_environment = task.environment.is_some();
    let (description, command) = (task.description.as_ref(), task.command.as_ref());
    for (heading, text) in [
        (
            "Description",
            description.map(|text| markdown::render(text, screen.prose_width())),
        ),
        (
            "Command",
            command.map(|command| command_text(command, has_environment, screen)),
        ),
        (
            "Payload",
            task.payload.as_ref().map(|json| pretty(json, screen)),
        ),
    ] {
        out += &section(
            heading,
            &start_of(&text.unwrap_or_default(), PART_LINES, &whole),
        );
    }
    match notes(std::slice::from_ref(summary), screen) {
        notes if notes.is_empty() => out,
        notes => out + "\n" + &notes,
    }
}

/// A label, and its value if there is one.
type Fact = (&'static str, Option<String>);

fn run_facts(summary: &ScheduleSummary, now: Timestamp) -> Vec<Fact> {
    let schedule = &summary.schedule;
    let when = match &schedule.recurrence.timing {
        Timing::Cron(expression) => format!("{expression} in {}", schedule.recurrence.zone),
        Timing::Every(period) => format!("every {period}"),
    };
    let next = match schedule.next_at {
        None => "none, while it is paused".to_owned(),
        Some(_) if summary.creator_is_disabled => "none, while its author is disabled".to_owned(),
        Some(next) => moment(next, now),
    };
    let last = schedule.last_task.map(|id| {
        let tasks = match schedule.last_run() {
            [first, .., last] => format!("#{first} to #{last}"),
            _ => format!("#{id}"),
        };
        let outcome = summary
            .last_outcome
            .map_or("purged".to_owned(), |status| status.to_string());
        let slot = schedule
            .last_slot
            .map(|slot| format!(", for {}", moment(slot, now)));
        format!("{tasks}, {outcome}{}", slot.unwrap_or_default())
    });
    let success = schedule.history.last_success;
    vec![
        ("When", Some(when)),
        ("Next run", Some(next)),
        ("Last run", last),
        (
            "Last success",
            success.map(|success| moment(success.at, now)),
        ),
        ("Skipped", Some(counted(summary.skipped, "slot"))),
    ]
}

fn settings(schedule: &Schedule) -> Vec<Fact> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let task = &schedule.template.task;
    let review = task
        .requires_review
        .map(|always| if always { "always" } else { "never" });
    let keep = schedule.keep.map(|keep| match keep {
        Keep::Runs(count) => format!("the latest {}", counted(count, "run")),
        Keep::For(age) => format!("its runs for {age}"),
    });
    let source = task.source.iter().chain(&task.source_id).join(" ");
    vec![
        ("Author", text(Some(&schedule.creator))),
        ("Overlap", text(schedule.overlap.then_some("allowed"))),
        (
            "Expect",
            schedule
                .expect
                .map(|span| format!("a success every {span}")),
        ),
        ("Keeps", keep),
        ("Output", text(schedule.report_output.then_some("reported"))),
        (
            "Due",
            schedule
                .template
                .due_in
                .map(|span| format!("{span} after its slot")),
        ),
        ("Lane", text(task.lane.as_ref())),
        ("Type", text(task.kind.as_ref())),
        ("Priority", text(task.priority)),
        (
            "Tags",
            (!task.tags.is_empty()).then(|| task.tags.iter().join(", ")),
        ),
        ("Mutex", text(task.mutex.as_ref())),
        ("Assigned", text(task.assigned_to.as_ref())),
        ("Max retries", text(task.max_retries)),
        ("Review", text(review)),
        ("Reviewer", text(task.reviewer.as_ref())),
        ("Status", text(task.status)),
        ("Stage", text(task.stage)),
        ("Source", (!source.is_empty()).then_some(source)),
    ]
}

pub fn title(schedule: &Schedule) -> String {
    let title = schedule.template.task.title.as_deref();
    match schedule.plan_tasks {
        Some(tasks) => format!("a plan of {}", counted(tasks, "task")),
        None => title.unwrap_or_default().to_owned(),
    }
}
