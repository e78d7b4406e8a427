//! `schedule`. A subcommand with flags of its own has a file of its own.

mod add;
mod edit;
mod import;
mod pause;
mod shared;

use clap::Subcommand;

use self::add::{AddSchedule, SubmitSchedule};
use self::edit::EditSchedule;
use self::import::ImportCrontab;
use self::pause::NameOrAll;
use self::shared::{ScheduleName, remark_if_unserved};
use crate::cli::Session;
use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::targets::Targets;
use crate::error::Result;
use crate::json;
use crate::model::Name;
use crate::render::{counted, schedules};

/// Create tasks at recurring times
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("schedule list"))]
pub enum ScheduleCommand {
    /// Add a schedule, or replace the schedule of that name
    ///
    /// Any claim, worker or sweep creates the tasks that are due. If several runs were missed, only
    /// one run makes up for them.
    #[command(after_help = examples!(
        "schedule add nightly Back up the database --cron '30 2 * * *' --lane ops",
        "schedule add poll Fetch the feeds --every 15m --lane feeds",
        "schedule add reports --plan plan.csv --cron '0 6 * * mon'",
    ))]
    Add(Box<AddSchedule>),
    /// Schedule a command, or replace the schedule of that name
    ///
    /// The command is recorded as `submit` records it, but without the variables of this login,
    /// such as SSH_AUTH_SOCK. --tz also sets TZ for the command. `claimq work --commands` runs the
    /// command.
    ///
    /// Runs never overlap unless you give --overlap. A run that fails is not retried unless you
    /// give --max-retries.
    #[command(after_help = examples!(
        "schedule submit backup --cron '30 2 * * *' --max-retries 2 -- ./backup /srv",
        "schedule submit usage --every 1h --shell 'du -sh . >> usage.log'",
    ))]
    Submit(Box<SubmitSchedule>),
    /// Make paused schedules of the jobs in a user's crontab
    ///
    /// Each job runs as it does under cron: in your home folder, with only the crontab's variables.
    /// Failures and output are mailed through sendmail, unless MAILTO is empty. The import prints
    /// the next steps, and any lines that must stay in cron. A second import adds nothing.
    #[command(after_help = examples!("schedule import jobs.crontab", "schedule import - < jobs.crontab"))]
    Import(ImportCrontab),
    /// List the schedules that you control, with their next and last runs
    #[command(after_help = examples!("schedule list"))]
    List,
    /// Show a schedule's settings, and how its runs are going
    #[command(after_help = examples!("schedule show nightly"))]
    Show(ScheduleName),
    /// Change a schedule's settings
    ///
    /// Only the settings that you name change. Existing runs stay as they are. Words after --
    /// replace the schedule's command. Only the schedule's creator can change the command, folder,
    /// environment or host.
    #[command(after_help = examples!(
        "schedule edit nightly --cron '0 3 * * *' --keep 30d",
        "schedule edit nightly --expect none --priority high",
    ))]
    Edit(Box<EditSchedule>),
    /// Create a schedule's tasks now, and print their ids
    #[command(after_help = examples!("schedule run nightly"))]
    Run(ScheduleName),
    /// Stop a schedule from creating tasks
    #[command(after_help = examples!("schedule pause nightly"))]
    Pause(NameOrAll),
    /// Let a schedule create tasks again, from its next scheduled time
    #[command(after_help = examples!("schedule resume nightly", "schedule resume --all"))]
    Resume(NameOrAll),
    /// Remove a schedule; its tasks stay
    #[command(after_help = examples!("schedule remove nightly"))]
    Remove(ScheduleName),
}

impl ScheduleCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add(arguments) => arguments.run(session),
            Self::Submit(arguments) => arguments.run(session),
            Self::Import(arguments) => arguments.run(session),
            Self::List => quiet_if_closed(list(session)),
            Self::Show(ScheduleName { name }) => quiet_if_closed(show(session, &name)),
            Self::Edit(arguments) => arguments.run(session),
            Self::Run(ScheduleName { name }) => run_now(session, &name),
            Self::Pause(chosen) => chosen.set_paused(session, true),
            Self::Resume(chosen) => chosen.set_paused(session, false),
            Self::Remove(ScheduleName { name }) => session.confirm(
                &json::schedule(&session.open()?.remove_schedule(&name)?),
                &format!("The schedule {name} is removed"),
            ),
        }
    }
}

fn list(session: &Session) -> Result<()> {
    let summaries = session.open()?.schedules()?;
    let json = Vec::from_iter(summaries.iter().map(json::schedule));
    let screen = output::screen();
    let text = || schedules::table(&summaries, screen) + &schedules::notes(&summaries, screen);
    session.answer(&json, text)
}

fn show(session: &Session, name: &Name) -> Result<()> {
    let summary = session.open()?.schedule(name)?;
    let text = || schedules::detail(&summary, output::screen());
    session.answer(&json::schedule(&summary), text)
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
