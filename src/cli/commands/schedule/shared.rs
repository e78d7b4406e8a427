//! What the subcommands of `schedule` share: the name that they take, and what they say afterwards.

use clap::Args;

use crate::cli::{Session, complete};
use crate::error::Result;
use crate::json;
use crate::model::{Name, Schedule};
use crate::queue::{Queue, ScheduleSummary};
use crate::render::text::fit;
use crate::render::{moment, schedules};
use crate::time::Timestamp;

#[derive(Args)]
pub struct ScheduleName {
    /// The schedule's name
    #[arg(add = complete::schedules())]
    pub name: Name,
}

pub fn remark_if_unserved(session: &Session, queue: &Queue, schedule: &Schedule) {
    let template = &schedule.template.task;
    if session.is_watched()
        && template.command.is_some()
        && let Ok(task) = template.build(schedule.creator.clone(), Timestamp::now())
        && queue.is_served(&task) == Ok(false)
    {
        session.remark(
            "No worker would take it now: run `claimq work --commands --start`, and put that line in your crontab.",
        );
    }
}

pub fn confirm(session: &Session, summary: &ScheduleSummary) -> Result<()> {
    session.confirm(&json::schedule(summary), &state(&summary.schedule))
}

pub fn state(schedule: &Schedule) -> String {
    let state = match schedule.next_at {
        Some(next) => format!("runs next at {}", moment(next, Timestamp::now())),
        None => "is paused".to_owned(),
    };
    let (name, title) = (&schedule.name, schedules::title(schedule));
    format!("The schedule {name} ({}) {state}", fit(&title, 30))
}
