//! `schedule add` and `schedule submit`.

use std::path::PathBuf;

use clap::Args;

use super::shared::{ScheduleName, TimingFlags, confirm, remark_if_unserved};
use crate::cli::flags::task::TemplateFlags;
use crate::cli::help::headings::GlobalsLast;
use crate::cli::recording::CommandFlags;
use crate::cli::{Session, input};
use crate::error::{Error, Result};
use crate::exchange::read_workflow;
use crate::model::{Keep, Name, NewTask, Template};
use crate::queue::{NewSchedule, Queue, ScheduleSummary};
use crate::time::{Recurrence, Span, Timing, Zone};

#[derive(Args)]
struct SlotFlags {
    #[command(flatten)]
    timing: TimingFlags,
    /// Start each run even if the last run has not finished
    #[arg(long)]
    overlap: bool,
    /// Make each task due this long after its scheduled time
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_long)]
    due: Option<Span>,
    /// Send you a notice, and fail `status --check`, if no run succeeds for this long
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_period)]
    expect: Option<Span>,
    /// Send you a notice when a run succeeds and prints something, as cron would mail it
    #[arg(long)]
    report_output: bool,
    /// Keep this many finished runs, like 100, or keep them this long, like 30d
    #[arg(long, value_name = "N|DURATION")]
    keep: Option<Keep>,
}

#[derive(Args)]
pub struct AddSchedule {
    #[command(flatten)]
    named: ScheduleName,
    /// The title of the schedule's tasks
    #[arg(required_unless_present = "plan")]
    title: Vec<String>,
    /// Create all the tasks of this import file on each run
    ///
    /// The schedule stores a copy of the file. The other flags give defaults for the file's rows.
    #[arg(long, value_name = "FILE", conflicts_with = "title")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    slots: SlotFlags,
    #[command(flatten)]
    task: TemplateFlags,
}

#[derive(Args)]
#[command(mut_arg("max_retries", |flag| {
    flag.help("How many times to retry after a failure [default: 0]")
}))]
#[command(globals_last())]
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
        let timing = self.timing.timing()?.ok_or_else(|| {
            Error::invalid("the schedule has no timing").hint("give --cron or --every")
        })?;
        let zone = match (self.timing.zone()?, &timing) {
            (Some(zone), _) => zone,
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
            report_output: self.report_output,
            expect: self.expect,
            keep: self.keep,
        })
    }
}

impl AddSchedule {
    pub fn run(self, session: &Session) -> Result<()> {
        let new = self.into_schedule()?;
        add(session, |queue| queue.add_schedule(&new))
    }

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
    pub fn run(self, session: &Session) -> Result<()> {
        let tz = self.slots.timing.zone_variable()?;
        let recorder = self.recorded.recorder()?.for_schedule(tz);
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
