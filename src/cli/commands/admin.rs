//! The commands for whoever runs the queue.

use clap::Subcommand;
use serde_json::json;

use super::{account, agent, init, lane, notify, schedule, workers};
use crate::cli::help::examples;
use crate::cli::output::quiet_if_closed;
use crate::cli::{Session, courier, key};
use crate::error::Result;
use crate::model::follow_up;
use crate::render::counted;
use crate::render::text::one_line;
use crate::secrets;
use crate::time::Span;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AdminCommand {
    Init(init::InitArgs),
    /// Print your account, your role and which queue this is
    #[command(after_help = examples!("whoami --json"))]
    Whoami,
    #[command(subcommand)]
    Account(account::AccountCommand),
    #[command(subcommand)]
    Agent(agent::AgentCommand),
    #[command(subcommand)]
    Lane(lane::LaneCommand),
    Workers(workers::WorkersArgs),
    #[command(subcommand)]
    Schedule(schedule::ScheduleCommand),
    #[command(subcommand)]
    Notify(notify::NotifyCommand),
    /// Take back expired claims, run schedules, send follow-ups and deliver notices
    #[command(after_help = examples!("sweep --idle 2d"))]
    Sweep {
        /// How long a task may be idle before a reminder; an escalation follows after as long again
        #[arg(long, value_name = "DURATION", default_value_t = follow_up::DEFAULT_IDLE, value_parser = Span::parse_period)]
        idle: Span,
    },
}

impl AdminCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Init(command) => command.run(session),
            Self::Whoami => quiet_if_closed(whoami(session)),
            Self::Account(command) => command.run(session),
            Self::Agent(command) => command.run(session),
            Self::Lane(command) => command.run(session),
            Self::Workers(command) => command.run(session),
            Self::Schedule(command) => command.run(session),
            Self::Notify(command) => command.run(session),
            Self::Sweep { idle } => sweep(session, idle),
        }
    }
}

fn whoami(session: &Session) -> Result<()> {
    let queue = session.open_or_empty()?;
    let context = queue.whoami()?;
    let (account, role) = (context.caller, context.role);
    let (location, source, is_bound) = (
        queue.location(),
        session.source(),
        key::bound_file().is_some(),
    );
    let json = json!({
        "account": account,
        "role": role,
        "db": location.to_string(),
        "db_from": source,
        "bound": is_bound,
    });
    let (account, path) = (
        one_line(&account),
        one_line(&location.to_string()).into_owned(),
    );
    let binding = if is_bound {
        " (this worktree's agent)"
    } else {
        ""
    };
    let source = source.in_words();
    let text = format!(
        "account  {account}{binding}\nrole     {role}\ndb       {path}\nqueue    {source}\n"
    );
    session.answer(&json, || text)
}

fn sweep(session: &Session, idle: Span) -> Result<()> {
    let queue = session.open()?;
    let swept = queue.sweep(idle);
    secrets::tidy(&queue);
    // A sweep that fails must not keep the notices back.
    let delivered = courier::see_off(&queue);
    let swept = swept.and_then(|swept| delivered.and(Ok(swept)))?;
    let expired = counted(swept.expired, "claim");
    let scheduled = counted(swept.scheduled, "scheduled task");
    let follow_ups = counted(swept.follow_ups, "follow-up");
    let mut line = format!("{expired} taken back, {scheduled} created, {follow_ups} sent");
    if swept.purged > 0 {
        line += &format!(", {} purged", counted(swept.purged, "task"));
    }
    session.confirm(&swept, &line)
}
