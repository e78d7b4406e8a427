//! What the subcommands of `schedule` share: the name and the timing that they take, and what they say afterwards.

use clap::Args;

use crate::cli::{Session, complete};
use crate::error::Result;
use crate::json;
use crate::model::{Name, Schedule};
use crate::queue::{Queue, ScheduleSummary};
use crate::render::text::fit;
use crate::render::{moment, schedules};
use crate::time::{Span, Timestamp, Timing, Zone};

#[derive(Args)]
pub struct ScheduleName {
    /// The schedule's name
    #[arg(add = complete::schedules())]
    pub name: Name,
}

#[derive(Args)]
pub struct TimingFlags {
    /// Minute, hour, day, month and weekday, as in a crontab
    #[arg(long, value_name = "EXPR", conflicts_with = "every")]
    cron: Option<String>,
    /// The time between runs, starting from now
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_period)]
    every: Option<Span>,
    /// The time zone for --cron, like Europe/Berlin or UTC+2; a new schedule uses your zone
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

impl TimingFlags {
    pub fn timing(&self) -> Result<Option<Timing>> {
        let cron =
            (self.cron.as_ref()).map(|cron| Vec::from_iter(cron.split_whitespace()).join(" "));
        let timing = cron.map(Timing::Cron).or(self.every.map(Timing::Every));
        timing
            .iter()
            .try_for_each(Timing::require_steps_within_fields)?;
        Ok(timing)
    }

    pub fn zone(&self) -> Result<Option<String>> {
        self.tz.as_deref().map(Zone::name_of_typed).transpose()
    }

    /// The value of `TZ` that means the same as `--tz`.
    pub fn zone_variable(&self) -> Result<Option<String>> {
        self.tz.as_deref().map(Zone::variable_for_typed).transpose()
    }
}

pub fn remark_if_unserved(session: &Session, queue: &Queue, schedule: &Schedule) {
    let template = &schedule.template.task;
    if session.is_watched()
        && template.command.is_some()
        && let Ok(task) = template.build(schedule.creator.clone(), Timestamp::now())
        && queue.is_served(&task) == Ok(false)
    {
        session.remark(
            "No running worker would take this schedule's tasks: run `claimq work --commands \
             --start`, and put that line in your crontab.",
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
