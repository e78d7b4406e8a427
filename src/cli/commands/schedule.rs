//! `schedule`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::cli::flags::task::TemplateFlags;
use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::recording::CommandFlags;
use crate::cli::targets::Targets;
use crate::cli::{Session, complete, input};
use crate::error::{Error, Result};
use crate::exchange::read_workflow;
use crate::json;
use crate::model::{Name, NewTask, Schedule, Template};
use crate::queue::{NewSchedule, Queue, ScheduleSummary};
use crate::render::text::fit;
use crate::render::{counted, moment, schedules};
use crate::time::{Recurrence, Span, Timestamp, Timing, Zone};

/// Create tasks at recurring times
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("schedule list"))]
pub enum ScheduleCommand {
    /// Add a schedule, or replace the one of that name
    ///
    /// Any claim, worker or sweep creates the tasks that are due. Missed slots collapse into one.
    #[command(after_help = examples!(
        "schedule add nightly Back up the database --cron '30 2 * * *' --lane ops",
        "schedule add poll Fetch the feeds --every 15m --lane feeds",
        "schedule add reports --plan plan.csv --cron '0 6 * * mon'",
    ))]
    Add(Box<AddSchedule>),
    /// Schedule a command, or replace the schedule of that name
    ///
    /// The command is recorded as `submit` records it, less the variables of this login, such as
    /// SSH_AUTH_SOCK, and --tz also sets its TZ. `work --commands` runs it. Two of its runs never
    /// overlap, unless you give --overlap. It is not retried unless you give --max-retries.
    #[command(after_help = examples!(
        "schedule submit backup --cron '30 2 * * *' --max-retries 2 -- ./backup /srv",
        "schedule submit usage --every 1h --shell 'du -sh . >> usage.log'",
    ))]
    Submit(Box<SubmitSchedule>),
    /// List the schedules that you control, with their next and last runs
    #[command(after_help = examples!("schedule list"))]
    List,
    /// Create a schedule's tasks now, and print their ids
    #[command(after_help = examples!("schedule run nightly"))]
    Run(ScheduleName),
    /// Stop a schedule from creating tasks
    #[command(after_help = examples!("schedule pause nightly"))]
    Pause(ScheduleName),
    /// Let a schedule create tasks again, from its next slot
    #[command(after_help = examples!("schedule resume nightly"))]
    Resume(ScheduleName),
    /// Remove a schedule; its tasks stay
    #[command(after_help = examples!("schedule remove nightly"))]
    Remove(ScheduleName),
}

#[derive(Args)]
pub struct ScheduleName {
    /// The schedule's name
    #[arg(add = complete::schedules())]
    name: Name,
}

#[derive(Args)]
struct SlotFlags {
    /// Minute, hour, day, month and weekday, as in a crontab
    #[arg(long, value_name = "EXPR", conflicts_with = "every")]
    cron: Option<String>,
    /// The time between slots, starting from now
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_period)]
    every: Option<Span>,
    /// The zone that --cron is read in, like Europe/Berlin or UTC+2 [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Skip no slot, even while the last run is still underway
    #[arg(long)]
    overlap: bool,
    /// Make each task due this long after its slot
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_long)]
    due: Option<Span>,
}

#[derive(Args)]
pub struct AddSchedule {
    #[command(flatten)]
    named: ScheduleName,
    /// The title of its tasks
    #[arg(required_unless_present = "plan")]
    title: Vec<String>,
    /// Store this import file, and create all its tasks for each slot; the other flags give defaults
    #[arg(long, value_name = "FILE", conflicts_with = "title")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    slots: SlotFlags,
    #[command(flatten)]
    task: TemplateFlags,
}

#[derive(Args)]
#[command(mut_arg("max_retries", |flag| {
    flag.help("How many more attempts follow a failed one [default: 0]")
}))]
pub struct SubmitSchedule {
    #[command(flatten)]
    named: ScheduleName,
    #[command(flatten)]
    slots: SlotFlags,
    #[command(flatten)]
    recorded: CommandFlags,
    #[command(flatten, next_help_heading = "Options of any task")]
    task: TemplateFlags,
}

impl SlotFlags {
    fn into_schedule(self, name: Name, task: NewTask) -> Result<NewSchedule> {
        let timing = match (self.cron, self.every) {
            (Some(cron), _) => Timing::Cron(Vec::from_iter(cron.split_whitespace()).join(" ")),
            (_, Some(period)) => Timing::Every(period),
            (None, None) => {
                let missing = Error::invalid("the schedule has no timing");
                return Err(missing.hint("give --cron or --every"));
            }
        };
        timing.require_steps_within_fields()?;
        let zone = match (self.tz, &timing) {
            (Some(name), _) => Zone::name_of_typed(&name)?,
            (None, Timing::Cron(_)) => Zone::local_name()?,
            (None, Timing::Every(_)) => "UTC".to_owned(),
        };
        Ok(NewSchedule {
            name,
            recurrence: Recurrence { timing, zone },
            template: Template {
                task,
                due_in: self.due,
            },
            plan: None,
            overlap: self.overlap,
        })
    }
}

impl AddSchedule {
    fn into_schedule(self) -> Result<NewSchedule> {
        let (mut task, mut workflow) = (self.task.into_task()?, None);
        if let Some(path) = &self.plan {
            let file = input::open(path)?;
            workflow = Some(read_workflow(file, path, task.clone(), self.slots.due)?);
        } else {
            task.title = Some(self.title.join(" ").parse()?);
        }
        let mut new = self.slots.into_schedule(self.named.name, task)?;
        new.plan = workflow;
        Ok(new)
    }
}

impl SubmitSchedule {
    fn run(self, session: &Session) -> Result<()> {
        let tz = self.slots.tz.as_deref().map(Zone::variable_for_typed);
        let recorder = self.recorded.recorder()?.for_schedule(tz.transpose()?);
        let task = recorder.task(self.task.into_task()?)?;
        let new = self.slots.into_schedule(self.named.name, task)?;
        add(session, |queue| {
            recorder.with_environment(queue, new.template.task.clone(), |task| {
                let mut new = new.clone();
                new.template.task = task;
                queue.add_schedule(&new)
            })
        })
    }
}

impl ScheduleCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let set_paused = |name, paused| session.open()?.set_schedule_paused(&name, paused);
        match self {
            Self::Add(arguments) => {
                let new = arguments.into_schedule()?;
                add(session, |queue| queue.add_schedule(&new))
            }
            Self::Submit(arguments) => arguments.run(session),
            Self::List => quiet_if_closed(list(session)),
            Self::Run(ScheduleName { name }) => run_now(session, &name),
            Self::Pause(ScheduleName { name }) => confirm(session, &set_paused(name, true)?),
            Self::Resume(ScheduleName { name }) => confirm(session, &set_paused(name, false)?),
            Self::Remove(ScheduleName { name }) => session.confirm(
                &json::schedule(&session.open()?.remove_schedule(&name)?),
                &format!("The schedule {name} is removed"),
            ),
        }
    }
}

/// Adds a schedule through `save`, which also says whether it replaced one.
fn add(session: &Session, save: impl Fn(&Queue) -> Result<(ScheduleSummary, bool)>) -> Result<()> {
    let (queue, (summary, replaces)) = session.write_or_create(save)?;
    if replaces {
        let name = &summary.schedule.name;
        session.remark(&format!("This replaces the schedule that was named {name}"));
    }
    confirm(session, &summary)?;
    remark_if_unserved(session, &queue, &summary.schedule);
    Ok(())
}

fn remark_if_unserved(session: &Session, queue: &Queue, schedule: &Schedule) {
    let template = &schedule.template.task;
    if session.is_watched()
        && template.command.is_some()
        && let Ok(task) = template.build(schedule.creator.clone(), Timestamp::now())
        && queue.is_served(&task) == Ok(false)
    {
        session.remark(
            "No worker would take it now: run `claimq work --commands`, or from cron with --drain.",
        );
    }
}

fn confirm(session: &Session, summary: &ScheduleSummary) -> Result<()> {
    let schedule = &summary.schedule;
    let state = match schedule.next_at {
        Some(next) => format!("runs next at {}", moment(next, Timestamp::now())),
        None => "is paused".to_owned(),
    };
    let (name, title) = (&schedule.name, schedules::title(schedule));
    let line = format!("The schedule {name} ({}) {state}", fit(&title, 30));
    session.confirm(&json::schedule(summary), &line)
}

fn list(session: &Session) -> Result<()> {
    let summaries = session.open()?.schedules()?;
    let json = Vec::from_iter(summaries.iter().map(json::schedule));
    let screen = output::screen();
    let text = || schedules::table(&summaries, screen) + &schedules::notes(&summaries, screen);
    session.answer(&json, text)
}

fn run_now(session: &Session, name: &Name) -> Result<()> {
    let queue = session.open()?;
    let run = queue.run_schedule(name)?;
    let count = counted(run.tasks.len(), "task");
    let mut line = format!("The schedule {name} created {count}");
    if run.overlaps {
        line += ", while its last run is still underway";
    }
    session.remark(&line);
    remark_if_unserved(session, &queue, &run.schedule);
    if !session.json {
        return output::print_ids(&run.tasks);
    }
    Targets::of(run.tasks).as_json(&queue)?.print()
}
