//! Every command, with its help, its arguments and its handler. A large command has a file of its own
//! name. The small ones are gathered by subject in `holder`, `author`, `admin` and `data`, whose enums
//! have no doc comment because clap would print it as the summary of claimq itself.
//!
//! A new command also needs a place in `help::GROUPS`.

mod account;
mod add;
mod admin;
mod agent;
mod author;
mod claim;
mod data;
mod edit;
mod holder;
mod import;
mod inbox;
mod init;
mod lane;
mod list;
mod log;
mod man;
mod note;
mod notify;
mod output;
mod prime;
mod purge;
mod report;
mod schedule;
mod serve;
mod show;
mod status;
mod submit;
mod top;
mod triage;
mod undo;
mod wait;
mod work;
mod workers;

use std::ffi::OsStr;

use clap::{Args, CommandFactory, Parser, Subcommand};
use serde_json::json;

use super::help::{self, examples, headings};
use super::output::quiet_if_closed;
use super::{Session, complete, exit};
use crate::error::Result;
use crate::model::Via;
use crate::queue::Access;
use crate::tools::Toolbox;

const HELP_WIDTH: usize = 100;

/// A task queue in one SQLite file, shared by people, cron jobs, shell workers and AI agents
#[derive(Parser)]
#[command(name = "claimq", version, max_term_width = HELP_WIDTH, disable_help_flag = true)]
pub struct Cli {
    #[command(flatten)]
    pub session: Session,
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// The one definition behind parsing, help, man pages and completions.
pub fn definition() -> clap::Command {
    let root = Cli::command().mut_subcommands(with_headings);
    help::with_groups(root.arg(help::flag()))
}

/// A command has no flags to arrange until it is built, so this replaces the step that builds it.
fn with_headings(command: clap::Command) -> clap::Command {
    use headings::{ADD, LIST, SUBMIT, WORK, arrange};
    match command.get_name() {
        "add" => command.defer(|add| arrange(add::AddArgs::augment_args(add), ADD)),
        "list" => command.defer(|list| arrange(list::ListArgs::augment_args(list), LIST)),
        "work" => command.defer(|work| arrange(work::WorkArgs::augment_args(work), WORK)),
        "submit" => {
            command.defer(|submit| arrange(submit::SubmitArgs::augment_args(submit), SUBMIT))
        }
        _ => command,
    }
}

/// The definition of one command alone, with no way to ask for help. clap copies the global flags into
/// every subcommand that it is given, which for all of them is a cost that each call would notice.
pub fn definition_of(name: &OsStr) -> Option<clap::Command> {
    let root = || clap::Command::new("claimq");
    // Scripts run these three for each task, so they are spared even the listing of the others.
    let command = match name.to_str()? {
        "add" => add::AddArgs::augment_args(clap::Command::new("add")),
        "claim" => claim::ClaimArgs::augment_args(clap::Command::new("claim")),
        "done" => holder::DoneArgs::augment_args(clap::Command::new("done")),
        _ => Command::augment_subcommands(root())
            .find_subcommand(name)?
            .clone(),
    };
    Some(
        Session::augment_args(root())
            .disable_help_flag(true)
            .disable_help_subcommand(true)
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
    Report(report::ReportArgs),
    Start(holder::StartArgs),
    Done(holder::DoneArgs),
    Note(note::NoteArgs),
    Edit(edit::EditArgs),
    Inbox(inbox::InboxArgs),
    Submit(submit::SubmitArgs),
    Output(output::OutputArgs),
    Work(work::WorkArgs),
    Claim(claim::ClaimArgs),
    #[command(flatten)]
    Holder(holder::HolderCommand),
    Exec(holder::ExecArgs),
    Wait(wait::WaitArgs),
    Log(log::LogArgs),
    Triage(triage::TriageArgs),
    #[command(flatten)]
    Author(author::AuthorCommand),
    Undo(undo::UndoArgs),
    #[command(flatten)]
    Admin(admin::AdminCommand),
    #[command(flatten)]
    Data(data::DataCommand),
    Serve(serve::ServeArgs),
    Prime(prime::PrimeArgs),
    /// Serve the Model Context Protocol on stdio, for AI agents
    ///
    /// If the queue's file is missing, only the tool create-task creates it.
    #[command(after_help = examples!("mcp --db queue.db"))]
    Mcp,
    /// Print the completion script for a shell
    #[command(after_help = examples!("completions bash > claimq.bash"))]
    Completions {
        /// The shell
        #[arg(value_parser = ["bash", "zsh", "fish"])]
        shell: String,
    },
    Man(man::ManArgs),
}

impl Default for Command {
    fn default() -> Self {
        Self::Status(status::StatusArgs::default())
    }
}

impl Command {
    /// A binding that has gone bad must not keep anyone from replacing it. `init` decides for itself.
    fn follows_binding(&self) -> bool {
        use admin::AdminCommand::{Agent, Init};
        !matches!(
            self,
            Self::Completions { .. }
                | Self::Man(_)
                | Self::Admin(Init(_) | Agent(agent::AgentCommand::Use { .. }))
        )
    }

    pub fn run(self, session: &Session) -> Result<u8> {
        if self.follows_binding() {
            session.follow_binding();
        }
        let outcome = match self {
            Self::Work(command) => return command.run(session),
            Self::Claim(command) => return command.run(session),
            Self::Exec(command) => return command.run(session),
            Self::Wait(command) => return command.run(session),
            Self::Output(command) => return quiet_if_closed(command.run(session)),
            Self::Status(command) => return command.run(session),

            Self::List(command) => quiet_if_closed(command.run(session)),
            Self::Show(command) => quiet_if_closed(command.run(session)),
            Self::Top(command) => quiet_if_closed(command.run(session)),
            Self::Report(command) => quiet_if_closed(command.run(session)),
            Self::Prime(command) => quiet_if_closed(command.run(session)),
            Self::Inbox(command) => quiet_if_closed(command.run(session)),
            Self::Log(command) => quiet_if_closed(command.run(session)),
            Self::Completions { shell } => {
                let script = complete::script(&shell)?;
                let json = json!({ "shell": shell, "script": script });
                quiet_if_closed(session.answer(&json, || script))
            }
            Self::Man(command) => quiet_if_closed(command.run(session, definition())),

            Self::Add(command) => command.run(session),
            Self::Submit(command) => command.run(session),
            Self::Start(command) => command.run(session),
            Self::Done(command) => command.run(session),
            Self::Note(command) => command.run(session),
            Self::Edit(command) => command.run(session),
            Self::Triage(command) => command.run(session),
            Self::Holder(command) => command.run(session),
            Self::Undo(command) => command.run(session),
            Self::Author(command) => command.run(session),
            Self::Admin(command) => command.run(session),
            Self::Data(command) => command.run(session),
            Self::Serve(command) => command.run(session),
            Self::Mcp => serve_mcp(session),
        };
        outcome.map(|()| exit::SUCCESS)
    }
}

fn serve_mcp(session: &Session) -> Result<()> {
    let access = Access {
        via: Via::Mcp,
        ..session.access()?
    };
    let session = session.clone();
    let create_queue = Box::new(move || session.create().map(drop));
    crate::mcp::serve(Toolbox::new(access, create_queue)?)
}
