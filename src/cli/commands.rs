//! Every command: its line in the help, its examples and its handler.

use clap::Subcommand;

use super::help::examples;
use super::{
    SUCCESS, Session, account, add, claim, complete, decide, edit, exec, holder, import, inbox, init, lane, list, log,
    maintain, manual, note, quiet_if_closed, schedule, show, triage, wait, work,
};
use crate::error::Result;
use crate::model::Action;

// Only the command that is run has its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task, and print its id
    #[command(after_help = examples!(
        "add Renew the certificate --due friday --priority high",
        "add Resize banner --lane images --set file=banner.png --key banner",
    ))]
    Add(add::Add),
    /// List open tasks, in the order in which they would be claimed
    #[command(alias = "ls", after_help = examples!("list --mine", "list banner --all --format csv"))]
    List(list::List),
    /// Show one task, with its prerequisites and its log
    #[command(after_help = examples!("show 1", "show 1 --field payload.file"))]
    Show(show::Show),
    /// Show what needs you, and how each lane stands (the default)
    #[command(after_help = examples!("status", "status --json"))]
    Status,
    /// Mark a task as in progress, and take it if it is unclaimed
    #[command(after_help = examples!("start 1"))]
    Start(holder::Start),
    /// Finish tasks
    ///
    /// An assigned task that anyone but its author finishes goes to review. Repeating it with the same token changes
    /// nothing.
    #[command(after_help = examples!("done 1 --note 'renewed until 2028'", "done --result '{\"width\":800}'"))]
    Done(holder::Done),
    /// Write in a task's log
    #[command(after_help = examples!("note 1 halfway there"))]
    Note(note::AddNote),
    /// Change tasks
    ///
    /// Only what the flags name changes, and a claim survives a change of content. With no flags at a terminal, it
    /// opens the description in $VISUAL or $EDITOR.
    #[command(after_help = examples!("edit 1 --priority urgent --clear due", "edit 1 --release --assign me"))]
    Edit(edit::EditTasks),
    /// List your unread notices
    #[command(after_help = examples!("inbox --mark-read"))]
    Inbox(inbox::Inbox),

    /// Claim tasks and run a command for each
    ///
    /// The command gets the payload on stdin, and the task in CLAIMQ_ID, CLAIMQ_TITLE and the other variables of
    /// `claim --shell`. Exit 0 finishes the task, with stdout as its result; anything else fails the attempt. The first
    /// INT, TERM or HUP lets commands finish, and the second ends them and releases their tasks.
    #[command(after_help = examples!(
        "work --lane images --once -- ./resize {payload.file}",
        "work --handlers ./handlers --jobs 4 --drain --task-timeout 10m",
    ))]
    Work(work::Work),
    /// Take the best ready task, and get its token
    ///
    /// The best is the one with the highest priority, and then the oldest. It exits 3 if no task is ready.
    #[command(after_help = examples!("claim --lane images --shell", "claim --wait --timeout 1s --json"))]
    Claim(claim::Claim),
    /// Extend the lease of a claim
    #[command(after_help = examples!("renew --lease 1h"))]
    Renew(holder::Renew),
    /// Report a failed attempt, which is retried while retries remain
    #[command(after_help = examples!("fail --reason 'disk full' --retry-in 5m", "fail --needs-human --reason 'which size?'"))]
    Fail(holder::Fail),
    /// Give a task back, using no retry
    #[command(after_help = examples!("release --for 1h --note 'rate limited'"))]
    Release(holder::Release),
    /// Hand a task to another account or lane
    #[command(after_help = examples!("reassign 1 --to me --note 'resized; needs a caption'"))]
    Reassign(holder::Reassign),
    /// Run one step of a job under a claim that you hold
    ///
    /// The lease is renewed while the step runs. The step is stopped if the claim is lost or reaches its maximum lease.
    /// It keeps your streams and its own exit code, and the task stays claimed.
    #[command(after_help = examples!("exec -- ./resize banner.png"))]
    Exec(exec::Exec),
    /// Wait until tasks have succeeded
    ///
    /// It exits 8 as soon as one cannot succeed without a person, and 3 if the timeout passes.
    #[command(after_help = examples!("wait 1 2 --timeout 1s"))]
    Wait(wait::Wait),
    /// Print the log of one task or of all
    #[command(after_help = examples!("log 1", "log --since 120 --event failed --json"))]
    Log(log::Log),

    /// Go through failed, pending and review tasks, with a menu for each
    #[command(after_help = examples!("triage --lane images"))]
    Triage(triage::Triage),
    /// Accept finished work, or send it back
    #[command(subcommand, after_help = examples!("review accept 1"))]
    Review(decide::Review),
    /// Make failed tasks new again, with all their retries
    #[command(after_help = examples!("retry 1", "list --status failed --format ids | claimq retry -"))]
    Retry(decide::Decision),
    /// Drop tasks, and end any claim on them
    #[command(after_help = examples!("cancel 1 --note 'no longer needed'"))]
    Cancel(decide::Decision),
    /// Sign off resolved tasks
    #[command(after_help = examples!("close 1"))]
    Close(decide::Decision),
    /// Park tasks that are worth doing, but not now
    #[command(after_help = examples!("defer 1"))]
    Defer(decide::Decision),
    /// Make pending, deferred or finished tasks new again
    #[command(after_help = examples!("reopen 1"))]
    Reopen(decide::Decision),
    /// Move tasks to the trash
    #[command(after_help = examples!("trash 1 2"))]
    Trash(decide::Decision),
    /// Bring tasks back from the trash
    #[command(after_help = examples!("restore 1"))]
    Restore(decide::Decision),

    /// Create a queue, or change who shares it
    #[command(after_help = examples!("init --visibility all", "init --db team/queue.db --group users"))]
    Init(init::Init),
    /// Print your account, your role and the queue's file
    #[command(after_help = examples!("whoami --json"))]
    Whoami,
    /// Manage accounts, their roles and their keys
    #[command(subcommand, after_help = examples!("account list"))]
    Account(account::AccountCommand),
    /// List, pause and limit lanes
    #[command(subcommand, after_help = examples!("lane limit images 2"))]
    Lane(lane::LaneCommand),
    /// Create tasks at recurring times
    #[command(subcommand, after_help = examples!("schedule list"))]
    Schedule(schedule::ScheduleCommand),
    /// Take back expired claims, run schedules and send follow-ups
    #[command(after_help = examples!("sweep --idle 2d"))]
    Sweep(maintain::Sweep),

    /// Add the tasks of a file, all or none
    ///
    /// Fields have their JSON names, and any other field goes into the payload. The flags of `add` give defaults. A row
    /// whose key is already in the queue is skipped.
    #[command(after_help = examples!(
        "import plan.csv --dry-run",
        "import --format lines --dedupe --lane video < files.txt",
        "import --restore queue.jsonl --db new.db",
    ))]
    Import(import::Import),
    /// Write the whole queue as JSON Lines
    #[command(after_help = examples!("export > queue.jsonl"))]
    Export,
    /// Copy the queue to a new file, even while it is in use
    #[command(after_help = examples!("backup nightly.db --force"))]
    Backup(maintain::Backup),
    /// Verify the file, and every derived value in it
    #[command(after_help = examples!("check"))]
    Check,
    /// Delete finished or trashed tasks for good
    #[command(after_help = examples!("purge --older-than 90d --yes", "purge --trash --dry-run"))]
    Purge(maintain::PurgeTasks),

    /// Serve the Model Context Protocol on stdio, for AI agents
    #[command(after_help = examples!("mcp --db queue.db"))]
    Mcp,
    /// Print the completion script for a shell
    #[command(after_help = examples!("completions bash > claimq.bash"))]
    Completions(complete::Completions),
    /// Show a man page, or write them all to a folder
    #[command(after_help = examples!("man work > claimq-work.1", "man --dir man1"))]
    Man(manual::Man),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<u8> {
        let outcome = match self {
            Self::Work(command) => return command.run(session),
            Self::Claim(command) => return command.run(session),
            Self::Exec(command) => return command.run(session),
            Self::Wait(command) => return command.run(session),

            Self::List(command) => quiet_if_closed(command.run(session)),
            Self::Show(command) => quiet_if_closed(command.run(session)),
            Self::Status => quiet_if_closed(show::status(session)),
            Self::Inbox(command) => quiet_if_closed(command.run(session)),
            Self::Log(command) => quiet_if_closed(command.run(session)),
            Self::Export => maintain::export(session),
            Self::Whoami => quiet_if_closed(init::whoami(session)),
            Self::Completions(command) => quiet_if_closed(command.run(session)),
            Self::Man(command) => quiet_if_closed(command.run(session)),

            Self::Add(command) => command.run(session),
            Self::Start(command) => command.run(session),
            Self::Done(command) => command.run(session),
            Self::Note(command) => command.run(session),
            Self::Edit(command) => command.run(session),
            Self::Renew(command) => command.run(session),
            Self::Fail(command) => command.run(session),
            Self::Release(command) => command.run(session),
            Self::Reassign(command) => command.run(session),
            Self::Triage(command) => command.run(session),
            Self::Review(command) => command.run(session),
            Self::Retry(command) => command.run(session, Action::Retry),
            Self::Cancel(command) => command.run(session, Action::Cancel),
            Self::Close(command) => command.run(session, Action::Close),
            Self::Defer(command) => command.run(session, Action::Defer),
            Self::Reopen(command) => command.run(session, Action::Reopen),
            Self::Trash(command) => command.run(session, Action::Trash),
            Self::Restore(command) => command.run(session, Action::Restore),
            Self::Init(command) => command.run(session),
            Self::Account(command) => command.run(session),
            Self::Lane(command) => command.run(session),
            Self::Schedule(command) => command.run(session),
            Self::Sweep(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::Backup(command) => command.run(session),
            Self::Check => maintain::check(session),
            Self::Purge(command) => command.run(session),
            Self::Mcp => session.serve_mcp(),
        };
        outcome.map(|()| SUCCESS)
    }
}
