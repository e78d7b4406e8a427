//! Workers, and what a batch has left.

use itertools::Itertools;

use super::Screen;
use super::table::{self, Cell, Column};
use super::words::{ALARM, GOOD, relative};
use crate::model::{Leftover, Outlook, Wanted};
use crate::queue::{Leftovers, WorkerSummary};
use crate::selection::as_listed;

pub fn table(workers: &[WorkerSummary], screen: Screen) -> String {
    let columns = [
        Column::new("STATE"),
        Column::new("ACCOUNT").cut_to(8),
        Column::new("HOST").cut_to(8),
        Column::new("PID").right(),
        Column::new("TAKES").cut_to(12),
        Column::new("JOBS").right(),
        Column::new("RUNNING").cut_to(10),
        Column::new("STARTED").optional(2),
        Column::new("SEEN").optional(1),
        Column::new("VERSION").optional(3),
        Column::new("SLOT-ENV").cut_to(12),
    ];
    let row = |summary: &WorkerSummary| {
        let worker = &summary.worker;
        vec![
            if summary.lost {
                Cell::new("lost").style(ALARM)
            } else if worker.outlook == Outlook::Stopping {
                Cell::new("stopping")
            } else {
                Cell::new("live").style(GOOD)
            },
            Cell::new(&worker.account),
            Cell::new(&worker.host),
            Cell::new(worker.pid),
            Cell::new(takes(&worker.wanted)),
            Cell::new(worker.jobs),
            Cell::new(summary.running.iter().join(",")),
            Cell::new(relative(worker.started_at, screen.now)),
            Cell::new(relative(worker.seen_at, screen.now)),
            Cell::new(&worker.version),
            Cell::maybe(worker.setup.slot_env.as_ref()),
        ]
    };
    table::whole(&columns, workers.iter().map(row), screen)
}

/// What a worker takes, such as `images,video`, `type resize` or `commands in build`.
pub fn takes(wanted: &Wanted) -> String {
    let lanes = as_listed(&wanted.lanes).iter().join(",");
    let kinds = as_listed(&wanted.kinds).iter().join(",");
    let place = match (lanes.as_str(), kinds.as_str()) {
        (lanes, "") => lanes.to_owned(),
        ("", kinds) => format!("type {kinds}"),
        (lanes, kinds) => format!("{lanes}, type {kinds}"),
    };
    match (wanted.commands_of.is_empty(), place.is_empty()) {
        (true, true) => "any task".to_owned(),
        (true, false) => place,
        (false, true) => "commands".to_owned(),
        (false, false) => format!("commands in {place}"),
    }
}

pub fn leftovers(left: &Leftovers) -> String {
    let mut groups = Vec::new();
    for (leftover, count) in left {
        let why = match leftover {
            Leftover::Failed => "failed",
            Leftover::Pending => "pending",
            Leftover::InReview => "in review",
            Leftover::Stopped => "behind a parent that needs a person",
            Leftover::Held => "held by others",
            Leftover::Blocked => "waiting for prerequisites",
            Leftover::Delayed => "delayed",
            Leftover::LanePaused => "in a paused lane",
            Leftover::LaneFull => "waiting for a lane's limit or rate",
            Leftover::MutexHeld => "waiting for a mutex",
            Leftover::AssignedToAnother => "assigned to others",
            Leftover::Ready => "ready",
        };
        groups.push(format!("{count} {why}"));
    }
    format!("left open: {}", groups.join(", "))
}
