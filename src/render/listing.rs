//! The columns of each listing.

use super::Screen;
use super::table::{self, Cell, Column};
use super::words::{self, DIM, WARNING};
use crate::model::{Attempt, Priority, Task};
use crate::queue::{AccountSummary, Listed};
use crate::time::Timestamp;

pub const TASK_COLUMNS: &[Column] = &[
    Column::new("ID").right(),
    Column::new("STATUS"),
    Column::new("PRIO").optional(2),
    Column::new("LANE").cut_to(8).optional(3),
    Column::new("ASSIGNED").cut_to(8).optional(4),
    Column::new("HOLDER").cut_to(8).optional(6),
    Column::new("AGE").right().optional(5),
    Column::new("TIME").right().optional(2),
    Column::new("DONE").right(),
    Column::new("TITLE").cut_to(25),
    Column::new("TAGS").cut_to(10).optional(3),
    Column::new("WHY").cut_to(14).optional(1),
];

/// The usual priority is left blank, so that the others stand out.
pub fn task_row(listed: &Listed, now: Timestamp) -> Vec<Cell> {
    let task = &listed.task;
    let waits = words::Waits {
        reasons: &listed.waiting_on,
        awaited: &listed.awaited,
        worker: listed.needs_worker,
    };
    let (remarks, remarks_style) = words::remarks(task, waits, now);
    vec![
        Cell::new(task.id),
        Cell::new(task.status).style(words::status_style(task.status)),
        Cell::maybe(Some(task.priority).filter(|p| *p != Priority::Normal))
            .style(words::priority_style(task.priority)),
        Cell::maybe(task.lane.as_ref()),
        Cell::maybe(task.assigned_to.as_ref()),
        Cell::maybe(task.holder()),
        Cell::new(now.since(task.created_at).rough()).style(DIM),
        running_time(task, now),
        Cell::maybe(task.children.progress()),
        Cell::new(&task.title),
        Cell::maybe(words::tags(task)).style(DIM),
        Cell::new(remarks.join(", ")).style(remarks_style),
    ]
}

/// How long the task has been held, or else how long its latest attempt took.
fn running_time(task: &Task, now: Timestamp) -> Cell {
    if let Some(claim) = &task.claim {
        let end = claim.lost_since.unwrap_or(now);
        return Cell::new(words::running_time(end.since(claim.since)));
    }
    let took = task.last_attempt.as_ref().and_then(Attempt::duration);
    Cell::maybe(took.map(words::running_time)).style(DIM)
}

pub fn accounts(accounts: &[AccountSummary], screen: Screen) -> String {
    let columns = [
        Column::new("ACCOUNT").cut_to(16),
        Column::new("ROLE"),
        Column::new("KEYS").right(),
    ];
    let row = |account: &AccountSummary| {
        vec![
            Cell::new(&account.name),
            if account.disabled {
                Cell::new(format!("{}, disabled", account.role)).style(WARNING)
            } else {
                Cell::new(account.role)
            },
            Cell::new(account.keys),
        ]
    };
    table::whole(&columns, accounts.iter().map(row), screen)
}
