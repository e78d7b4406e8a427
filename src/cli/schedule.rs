//! `schedule`.

use clap::{Args, Subcommand};

use super::help::examples;
use super::task_flags::Routed;
use super::{Session, output, quiet_if_closed};
use crate::error::{Error, Result};
use crate::model::{Name, NewTask, Schedule, Template};
use crate::queue::NewSchedule;
use crate::render::listing;
use crate::render::text::fit;
use crate::time::{Recurrence, Span, Timestamp, Timing, Zone};
use crate::wire;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ScheduleCommand {
    /// Add a schedule, or replace the one of that name
    ///
    /// Any claim, worker or sweep creates the tasks that are due. Missed slots collapse into one task.
    #[command(after_help = examples!(
        "schedule add nightly Back up the database --cron '30 2 * * *' --lane ops",
        "schedule add poll Fetch the feeds --every 15m --lane feeds",
    ))]
    Add(Box<AddSchedule>),
    /// List the schedules that you control, with their next runs
    #[command(after_help = examples!("schedule list"))]
    List,
    /// Stop a schedule from creating tasks
    #[command(after_help = examples!("schedule pause nightly"))]
    Pause(Named),
    /// Let a schedule create tasks again, from its next slot
    #[command(after_help = examples!("schedule resume nightly"))]
    Resume(Named),
    /// Remove a schedule; its tasks stay
    #[command(after_help = examples!("schedule remove nightly"))]
    Remove(Named),
}

#[derive(Args)]
pub struct Named {
    /// The schedule's name
    name: Name,
}

#[derive(Args)]
pub struct AddSchedule {
    #[command(flatten)]
    named: Named,
    /// The title of its tasks
    #[arg(required = true)]
    title: Vec<String>,
    /// Minute, hour, day, month and weekday, as in a crontab
    #[arg(long, value_name = "EXPR", conflicts_with = "every")]
    cron: Option<String>,
    /// The time between slots, starting from now
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    every: Option<Span>,
    /// The zone that --cron is read in [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Create a task even while the last one is still new or held
    #[arg(long)]
    overlap: bool,
    /// Make each task due this long after its slot
    #[arg(long, value_name = "DURATION")]
    due: Option<Span>,
    #[command(flatten)]
    task: Routed,
}

impl AddSchedule {
    fn into_schedule(self) -> Result<NewSchedule> {
        let timing = match (self.cron, self.every) {
            (Some(expression), _) => Timing::Cron(expression.split_whitespace().collect::<Vec<_>>().join(" ")),
            (_, Some(period)) => Timing::Every(period),
            (None, None) => return Err(Error::invalid("the schedule has no timing").hint("give --cron or --every")),
        };
        let zone = match (self.tz, &timing) {
            (Some(name), _) => Zone::named(&name).map(|_| name)?,
            (None, Timing::Cron(_)) => Zone::local_name()?,
            (None, Timing::Every(_)) => "UTC".to_owned(),
        };
        let task = NewTask { title: Some(self.title.join(" ").parse()?), ..self.task.into_task()? };
        let (recurrence, template) = (Recurrence { timing, zone }, Template { task, due_in: self.due });
        Ok(NewSchedule { name: self.named.name, recurrence, template, overlap: self.overlap })
    }
}

impl ScheduleCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let confirm = |schedule: Schedule| {
            let next = schedule.next_at.map(|next| format!("runs next at {}", listing::moment(next, Timestamp::now())));
            let title = fit(schedule.template.task.title.as_deref().unwrap_or_default(), 30);
            let line = format!("The schedule {} ({title}) {}", schedule.name, next.as_deref().unwrap_or("is paused"));
            session.confirm(&wire::schedule(&schedule), &line)
        };
        match self {
            Self::Add(arguments) => {
                let new = arguments.into_schedule()?;
                let (replaces, schedule) = session.write_or_create(|writer| {
                    Ok((writer.schedules()?.iter().any(|old| old.name == new.name), writer.add_schedule(&new)?))
                })?;
                if replaces {
                    session.remark(&format!("This replaces the schedule that was named {}", new.name));
                }
                confirm(schedule)
            }
            Self::List => {
                let schedules = session.open()?.read(|reader| reader.schedules())?;
                let json: Vec<_> = schedules.iter().map(wire::schedule).collect();
                quiet_if_closed(session.answer(&json, || listing::schedules(&schedules, output::screen())))
            }
            Self::Pause(Named { name }) => {
                confirm(session.open()?.write(|writer| writer.set_schedule_paused(&name, true))?)
            }
            Self::Resume(Named { name }) => {
                confirm(session.open()?.write(|writer| writer.set_schedule_paused(&name, false))?)
            }
            Self::Remove(Named { name }) => {
                let schedule = session.open()?.write(|writer| writer.remove_schedule(&name))?;
                session.confirm(&wire::schedule(&schedule), &format!("The schedule {name} is removed"))
            }
        }
    }
}
