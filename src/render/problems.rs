//! One line for each problem, which must make sense by itself in a mail or a page.

use super::rules;
use super::schedules::WHY_LATE;
use super::text::one_line;
use super::words::{counted, relative};
use crate::model::Name;
use crate::queue::{Problem, ScheduleTrouble};
use crate::time::Timestamp;

pub fn line(problem: &Problem, now: Timestamp) -> String {
    let place = |lane: &Option<&Name>| match lane {
        Some(lane) => format!("in lane {lane}"),
        None => "with no lane".to_owned(),
    };
    let text = match problem {
        Problem::Failed { lane, count } => {
            format!("{} {}", counted(count, "failed task"), place(lane))
        }
        Problem::ExpiredLeases { lane, count } => {
            format!("{} {}", counted(count, "expired lease"), place(lane))
        }
        Problem::Stale { lane, waiting } => format!(
            "{} {} has been ready for {}, and nobody has claimed it",
            waiting
                .task
                .map_or("a task".to_owned(), |id| format!("task {id}")),
            place(lane),
            now.since(waiting.since).rough()
        ),
        Problem::Schedule(name, ScheduleTrouble::Late { due }) => {
            format!(
                "schedule {name} is late by {}, because {WHY_LATE}",
                now.since(*due).rough()
            )
        }
        Problem::Schedule(name, ScheduleTrouble::Broken { fault }) => {
            format!("schedule {name} is broken: {fault}")
        }
        Problem::Rule(rule, trouble) => rules::trouble_line(rule, trouble, now),
        Problem::StuckSchedule(name, stall) => {
            format!("schedule {name} is stuck: {}", stall.reason(now))
        }
        Problem::LostWorker(worker) => format!(
            "the worker of {} on {} (pid {}) is lost, and was last seen {}",
            worker.account,
            worker.host,
            worker.pid,
            relative(worker.seen_at.min(now), now)
        ),
    };
    one_line(&text).into_owned()
}
