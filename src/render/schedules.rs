//! The table of schedules.

use super::Screen;
use super::table::{self, Cell, Column};
use super::text::one_line;
use super::words::{self, ALARM, WARNING, counted, moment};
use crate::model::Schedule;
use crate::queue::ScheduleSummary;
use crate::time::Timing;

pub const WHY_LATE: &str = "nothing claims or sweeps";

pub fn table(summaries: &[ScheduleSummary], screen: Screen) -> String {
    let columns = [
        Column::new("NAME").cut_to(10),
        Column::new("WHEN").cut_to(14),
        Column::new("ZONE").optional(3),
        Column::new("NEXT RUN"),
        Column::new("LAST RUN"),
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
        Cell::maybe(schedule.template.task.lane.as_ref()),
        Cell::new(&schedule.creator),
        Cell::new(title(schedule)),
    ]
}

/// What the table has no room for: why schedules are late or broken, and the way out.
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
    for Schedule { name, fault, .. } in summaries.iter().map(|summary| &summary.schedule) {
        if let Some(fault) = fault {
            say(format!(
                "the schedule {name} is broken: {fault}; add it again, or resume it"
            ));
        }
    }
    out
}

pub fn title(schedule: &Schedule) -> String {
    let title = schedule.template.task.title.as_deref();
    match schedule.plan_tasks {
        Some(tasks) => format!("a plan of {}", counted(tasks, "task")),
        None => title.unwrap_or_default().to_owned(),
    }
}
