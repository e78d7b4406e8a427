//! Every command, in a file of its own name that holds its help, its arguments and its handler. A
//! command that only applies an `Action` to tasks needs no file, and is declared here.
//!
//! A new command also needs a place in `help::GROUPS`.

mod account;
mod add;
mod answer;
mod backup;
mod cancel;
mod check;
mod claim;
mod completions;
mod done;
mod edit;
mod exec;
mod export;
mod fail;
mod import;
mod inbox;
mod init;
mod lane;
mod list;
mod log;
mod man;
mod mcp;
mod note;
mod output;
mod purge;
mod reassign;
mod release;
mod renew;
mod review;
mod schedule;
mod show;
mod start;
mod status;
mod submit;
mod sweep;
mod top;
mod triage;
mod wait;
mod whoami;
mod work;
mod workers;

use std::ffi::OsStr;

use clap::{Args, CommandFactory, Parser, Subcommand};

use super::flags::DecisionFlags;
use super::help::{self, examples};
use super::output::quiet_if_closed;
use super::{Session, exit};
use crate::error::Result;
use crate::model::Action;

const HELP_WIDTH: usize = 100;

/// A task queue in one SQLite file, shared by people, cron jobs, shell workers and AI agents
#[derive(Parser)]
#[command(name = "claimq", version, max_term_width = HELP_WIDTH)]
pub struct Cli {
    #[command(flatten)]
    pub session: Session,
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// The one definition behind parsing, help, man pages and completions.
pub fn definition() -> clap::Command {
    help::with_groups(Cli::command())
}

/// The definition of one command alone. clap copies the global flags into every subcommand that it
/// is given, which for all of them is a cost that each call would notice.
pub fn definition_of(name: &OsStr) -> Option<clap::Command> {
    let root = || clap::Command::new("claimq");
    let command = Command::augment_subcommands(root())
        .find_subcommand(name)?
        .clone();
    Some(
        Session::augment_args(root())
            .max_term_width(HELP_WIDTH)
            .subcommand(command),
    )
}

// Only the command that is run has its arguments and its help built.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    Add(add::AddArgs),
    #[command(alias = "ls")]
    List(list::ListArgs),
    Show(show::ShowArgs),
    Status(status::StatusArgs),
    Top(top::TopArgs),
    Start(start::StartArgs),
    Done(done::DoneArgs),
    Note(note::NoteArgs),
    Edit(edit::EditArgs),
    Inbox(inbox::InboxArgs),
    Submit(submit::SubmitArgs),
    Output(output::OutputArgs),
    Work(work::WorkArgs),
    Claim(claim::ClaimArgs),
    Renew(renew::RenewArgs),
    Fail(fail::FailArgs),
    Release(release::ReleaseArgs),
    Reassign(reassign::ReassignArgs),
    Exec(exec::ExecArgs),
    Wait(wait::WaitArgs),
    Log(log::LogArgs),
    Triage(triage::TriageArgs),
    Answer(answer::AnswerArgs),
    #[command(subcommand)]
    Review(review::ReviewCommand),
    /// Make failed tasks new again, with all their retries
    #[command(after_help = examples!("retry 1", "retry 1 --start", "list --status failed --format ids | claimq retry -"))]
    Retry(work::RerunFlags),
    Cancel(cancel::CancelArgs),
    /// Sign off resolved tasks
    #[command(after_help = examples!("close 1"))]
    Close(DecisionFlags),
    /// Park tasks that are worth doing, but not now
    #[command(after_help = examples!("defer 1"))]
    Defer(DecisionFlags),
    /// Make pending, deferred or finished tasks new again
    #[command(after_help = examples!("reopen 1", "reopen 1 --start"))]
    Reopen(work::RerunFlags),
    /// Move tasks to the trash
    #[command(after_help = examples!("trash 1 2"))]
    Trash(DecisionFlags),
    /// Bring tasks back from the trash
    #[command(after_help = examples!("restore 1"))]
    Restore(DecisionFlags),
    Init(init::InitArgs),
    Whoami(whoami::WhoamiArgs),
    #[command(subcommand)]
    Account(account::AccountCommand),
    #[command(subcommand)]
    Lane(lane::LaneCommand),
    Workers(workers::WorkersArgs),
    #[command(subcommand)]
    Schedule(schedule::ScheduleCommand),
    Sweep(sweep::SweepArgs),
    Import(import::ImportArgs),
    Export(export::ExportArgs),
    Backup(backup::BackupArgs),
    Check(check::CheckArgs),
    Purge(purge::PurgeArgs),
    Mcp(mcp::McpArgs),
    Completions(completions::CompletionsArgs),
    Man(man::ManArgs),
}

impl Default for Command {
    fn default() -> Self {
        Self::Status(status::StatusArgs::default())
    }
}

impl Command {
    pub fn run(self, session: &Session) -> Result<u8> {
        let outcome = match self {
            Self::Work(command) => return command.run(session),
            Self::Claim(command) => return command.run(session),
            Self::Exec(command) => return command.run(session),
            Self::Wait(command) => return command.run(session),
            Self::Output(command) => return command.run(session),

            Self::List(command) => quiet_if_closed(command.run(session)),
            Self::Show(command) => quiet_if_closed(command.run(session)),
            Self::Status(command) => return command.run(session),
            Self::Top(command) => quiet_if_closed(command.run(session)),
            Self::Inbox(command) => quiet_if_closed(command.run(session)),
            Self::Log(command) => quiet_if_closed(command.run(session)),
            Self::Whoami(command) => quiet_if_closed(command.run(session)),
            Self::Workers(command) => quiet_if_closed(command.run(session)),
            Self::Completions(command) => quiet_if_closed(command.run(session)),
            Self::Man(command) => quiet_if_closed(command.run(session, definition())),

            Self::Add(command) => command.run(session),
            Self::Submit(command) => command.run(session),
            Self::Start(command) => command.run(session),
            Self::Done(command) => command.run(session),
            Self::Note(command) => command.run(session),
            Self::Edit(command) => command.run(session),
            Self::Renew(command) => command.run(session),
            Self::Fail(command) => command.run(session),
            Self::Release(command) => command.run(session),
            Self::Reassign(command) => command.run(session),
            Self::Answer(command) => command.run(session),
            Self::Triage(command) => command.run(session),
            Self::Review(command) => command.run(session),
            Self::Retry(flags) => flags.run(session, Action::Retry),
            Self::Cancel(command) => command.run(session),
            Self::Close(flags) => flags.run(session, Action::Close),
            Self::Defer(flags) => flags.run(session, Action::Defer),
            Self::Reopen(flags) => flags.run(session, Action::Reopen),
            Self::Trash(flags) => flags.run(session, Action::Trash),
            Self::Restore(flags) => flags.run(session, Action::Restore),
            Self::Init(command) => command.run(session),
            Self::Account(command) => command.run(session),
            Self::Lane(command) => command.run(session),
            Self::Schedule(command) => command.run(session),
            Self::Sweep(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::Export(command) => command.run(session),
            Self::Backup(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Purge(command) => command.run(session),
            Self::Mcp(command) => command.run(session),
        };
        outcome.map(|()| exit::SUCCESS)
    }
}
