//! The commands for whoever runs the queue.

use clap::Subcommand;
use serde_json::json;

use super::{account, lane, notify, schedule, workers};
use crate::cli::help::examples;
use crate::cli::output::quiet_if_closed;
use crate::cli::session::create_folder_of;
use crate::cli::{Session, courier};
use crate::error::Result;
use crate::model::{Visibility, follow_up};
use crate::render::counted;
use crate::render::text::one_line;
use crate::secrets;
use crate::time::Span;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AdminCommand {
    /// Create a queue, or change who shares it
    #[command(after_help = examples!("init --visibility all", "init --db team/queue.db --group users"))]
    Init {
        /// Whether members see only their own tasks, or every active one; a new queue has own
        #[arg(long)]
        visibility: Option<Visibility>,
        /// Share the queue, and its folder, with this Unix group; on PostgreSQL, with this role
        #[arg(long)]
        group: Option<String>,
    },
    /// Print your account, your role and where the queue is
    #[command(after_help = examples!("whoami --json"))]
    Whoami,
    #[command(subcommand)]
    Account(account::AccountCommand),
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
        /// How long a task may be quiet before a reminder, and again before an escalation
        #[arg(long, value_name = "DURATION", default_value_t = follow_up::DEFAULT_IDLE, value_parser = Span::parse_period)]
        idle: Span,
    },
}

impl AdminCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Init { visibility, group } => init(session, visibility, group.as_deref()),
            Self::Whoami => quiet_if_closed(whoami(session)),
            Self::Account(command) => command.run(session),
            Self::Lane(command) => command.run(session),
            Self::Workers(command) => command.run(session),
            Self::Schedule(command) => command.run(session),
            Self::Notify(command) => command.run(session),
            Self::Sweep { idle } => sweep(session, idle),
        }
    }
}

fn init(session: &Session, visibility: Option<Visibility>, group: Option<&str>) -> Result<()> {
    let access = session.access()?;
    if let Some(path) = access.location.file().filter(|_| access.is_missing()) {
        // The group must be able to pass through the folders above its own.
        create_folder_of(path, if group.is_some() { 0o755 } else { 0o700 })?;
        if let Some(group) = group {
            access.share_folder(group)?;
        }
    }
    let (queue, created) = session.create()?;
    let (visibility, group) = queue.share(visibility, group)?;
    let path = queue.location().to_string();
    let mut line = match visibility {
        Visibility::All => format!("Members of {path} see every active task"),
        Visibility::Own => format!("Members of {path} see their own tasks"),
    };
    if let Some(group) = &group {
        line += &format!(", and the group {group} shares it");
    }
    let json = json!({ "db": path, "created": created, "visibility": visibility, "group": group });
    session.confirm(&json, &line)
}

fn whoami(session: &Session) -> Result<()> {
    let queue = session.open_or_empty()?;
    let context = queue.whoami()?;
    let (account, role) = (context.caller, context.role);
    let path = queue.location().to_string();
    let json = json!({ "account": account, "role": role, "db": path });
    let (account, path) = (one_line(&account), one_line(&path));
    let text = format!("account  {account}\nrole     {role}\ndb       {path}\n");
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
