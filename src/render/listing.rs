//! The columns of each listing.

use super::Screen;
use super::table::{self, Cell, Column};
use super::words::{self, DIM, WARNING};
use crate::model::{Priority, Schedule, Task, Wait};
use crate::queue::AccountSummary;
use crate::time::{Timestamp, Timing, Zone};

pub const TASK_COLUMNS: &[Column] = &[
    Column::new("ID").right(),
    Column::new("STATUS"),
    Column::new("PRIO").optional(2),
    Column::new("LANE").cut_to(8).optional(3),
    Column::new("ASSIGNED").cut_to(8).optional(4),
    Column::new("HOLDER").cut_to(8).optional(6),
    Column::new("AGE").right().optional(5),
    Column::new("TITLE").cut_to(25),
    Column::new("WHY").cut_to(14).optional(1),
];

/// The usual priority is left blank, so that the others stand out.
pub fn task_row(task: &Task, waits: &[Wait], now: Timestamp) -> Vec<Cell> {
    let (remarks, remarks_style) = words::remarks(task, waits, now);
    vec![
        Cell::new(task.id),
        Cell::new(task.status).style(words::status_style(task.status)),
        Cell::maybe(Some(task.priority).filter(|p| *p != Priority::Normal)).style(words::priority_style(task.priority)),
        Cell::maybe(task.lane.as_ref()),
        Cell::maybe(task.assigned_to.as_ref()),
        Cell::maybe(task.holder()),
        Cell::new(now.since(task.created_at).rough()).style(DIM),
        Cell::new(&task.title),
        Cell::new(remarks.join(", ")).style(remarks_style),
    ]
}

pub fn accounts(accounts: &[AccountSummary], screen: Screen) -> String {
    let columns = [Column::new("ACCOUNT").cut_to(16), Column::new("ROLE"), Column::new("KEYS").right()];
    let row =
        |account: &AccountSummary| vec![Cell::new(&account.name), Cell::new(account.role), Cell::new(account.keys)];
    table::whole(&columns, &accounts.iter().map(row).collect::<Vec<_>>(), screen.width)
}

pub fn schedules(schedules: &[Schedule], screen: Screen) -> String {
    let columns = [
        Column::new("NAME").cut_to(10),
        Column::new("WHEN").cut_to(14),
        Column::new("ZONE").optional(2),
        Column::new("NEXT RUN"),
        Column::new("LANE").cut_to(8).optional(1),
        Column::new("AUTHOR").optional(3),
        Column::new("TITLE").cut_to(12),
    ];
    let row = |schedule: &Schedule| {
        let (when, zone) = match &schedule.recurrence.timing {
            Timing::Cron(expression) => (expression.clone(), Some(&schedule.recurrence.zone)),
            Timing::Every(period) => (format!("every {period}"), None),
        };
        vec![
            Cell::new(&schedule.name),
            Cell::new(when),
            Cell::maybe(zone),
            schedule.next_at.map_or(Cell::new("paused").style(WARNING), |next| Cell::new(moment(next, screen.now))),
            Cell::maybe(schedule.template.task.lane.as_ref()),
            Cell::new(&schedule.creator),
            Cell::maybe(schedule.template.task.title.as_ref()),
        ]
    };
    table::whole(&columns, &schedules.iter().map(row).collect::<Vec<_>>(), screen.width)
}

/// Such as `2027-01-05 09:00 (in 2h)`.
pub fn moment(time: Timestamp, now: Timestamp) -> String {
    format!("{} ({})", Zone::local().minute(time), words::relative(time, now))
}
