//! The commands with which a task's holder starts it, keeps it and lets it go.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};

use crate::cli::act::{Act, TokenFlag, with_confirmation};
use crate::cli::flags::{ClaimFlags, NoteFlag, keywords};
use crate::cli::help::examples;
use crate::cli::targets::{IdArgument, Targets, own_task};
use crate::cli::{Session, complete, input};
use crate::error::Result;
use crate::model::{Account, Action, Handoff, Json, Name, Note, Status, Terms, Via};
use crate::render::text::one_line;
use crate::time::Span;
use crate::worker::{self, ExecStep};

/// Mark a task as in progress, and take it if it is unclaimed
#[derive(Args)]
#[command(after_help = examples!("start 1"))]
pub struct StartArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// Lose the task after this long without a renewal [default: never]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    #[command(flatten)]
    remark: NoteFlag,
}

impl StartArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let terms = Terms {
            lease: self.lease,
            ..Terms::default()
        };
        let act = self.held.act(session, Action::Start, self.remark.note)?;
        let id = act.targets.ids[0];
        act.run_with(id, |queue, request| queue.start(id, terms, request))
    }
}

/// Finish tasks
///
/// An assigned task goes to review, unless its author finishes it. A second `done` with the same
/// token changes nothing.
#[derive(Args)]
#[command(after_help = examples!(
    "done 1 --note 'renewed until 2028'",
    "done --result '{\"width\":800}'",
))]
pub struct DoneArgs {
    /// The tasks, like 12, 5-7 or key:KEY, or - for ids on stdin [default: $CLAIMQ_ID]
    #[arg(value_name = "ID", add = complete::tasks())]
    ids: Vec<IdArgument>,
    /// The result, as JSON or plain text [default: the note]
    #[arg(long, allow_hyphen_values = true)]
    result: Option<String>,
    /// Read the result from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "result")]
    result_file: Option<PathBuf>,
    #[command(flatten)]
    remark: NoteFlag,
    #[command(flatten)]
    token: TokenFlag,
}

impl DoneArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let (inline, file) = (&self.result, &self.result_file);
        let result = input::inline_or_file("--result", inline, file, Json::or_string)?;
        let action = Action::Done { result };
        let targets = match self.ids.as_slice() {
            [] => Targets::one(own_task(session, None, &action)?),
            ids => Targets::named(session, ids, None)?,
        };
        let act = Act::new(session, targets, action, self.remark.note);
        act.with_token(&self.token).run()
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum HolderCommand {
    /// Extend the lease of a claim
    #[command(after_help = examples!("renew --lease 1h"))]
    Renew {
        #[command(flatten)]
        held: ClaimFlags,
        /// The new lease, counted from now [default: the length of the last lease]
        #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
        lease: Option<Span>,
        #[command(flatten)]
        remark: NoteFlag,
    },
    /// Report a failed attempt, which is retried while retries remain
    #[command(after_help = examples!(
        "fail --reason 'disk full' --retry-in 5m",
        "fail --needs-human --reason 'which size?'",
    ))]
    Fail {
        #[command(flatten)]
        held: ClaimFlags,
        /// What went wrong
        #[arg(long, alias = "note", value_name = "TEXT", allow_hyphen_values = true)]
        reason: Note,
        /// Wait this long before the retry
        #[arg(long, value_name = "DURATION")]
        retry_in: Option<Span>,
        /// Fail for good, with no retry
        #[arg(long)]
        permanent: bool,
        /// Send the reason to a person as a question, and use no retry; `answer` makes the task new
        /// again
        #[arg(long)]
        needs_human: bool,
        /// With --needs-human, ask this account, as well as the author [default: staff]
        #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
        to: Option<Account>,
    },
    /// Give a task back, using no retry
    #[command(after_help = examples!("release --for 1h --note 'rate limited'"))]
    Release {
        #[command(flatten)]
        held: ClaimFlags,
        /// Let nobody claim the task for this long
        #[arg(long = "for", value_name = "DURATION")]
        delay: Option<Span>,
        #[command(flatten)]
        remark: NoteFlag,
    },
    /// Hand a task to another account or lane
    #[command(after_help = examples!("reassign 1 --to me --note 'resized; needs a caption'"))]
    Reassign {
        #[command(flatten)]
        held: ClaimFlags,
        /// What is done, what is left, and why you hand the task over
        #[arg(
            long,
            alias = "reason",
            value_name = "TEXT",
            allow_hyphen_values = true
        )]
        note: Note,
        /// Assign the task to this account [default: nobody]
        #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
        to: Option<Account>,
        /// Move the task to this lane
        #[arg(long, alias = "queue", add = complete::lanes())]
        lane: Option<Name>,
        /// The task's new status
        #[arg(long, default_value = "new", value_parser = keywords::unstarted_status())]
        status: Status,
    },
}

impl HolderCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let (held, action, note) = match self {
            Self::Renew {
                held,
                lease,
                remark,
            } => (held, Action::Renew { lease }, remark.note),
            Self::Fail {
                held,
                reason,
                retry_in,
                permanent,
                needs_human,
                to,
            } => {
                let action = Action::failure(retry_in, permanent, needs_human, to, "--to")?;
                (held, action, Some(reason))
            }
            Self::Release {
                held,
                delay,
                remark,
            } => (held, Action::Release { delay }, remark.note),
            Self::Reassign {
                held,
                note,
                to,
                lane,
                status,
            } => {
                let handoff = Handoff { to, lane, status };
                (held, Action::Reassign(handoff), Some(note))
            }
        };
        held.act(session, action, note)?.run()
    }
}

/// Run one step of a job under a claim that you hold
///
/// The lease is renewed while the step runs. The step is stopped if the claim is lost or reaches
/// its maximum lease. The step uses your stdin, stdout and stderr, and `exec` exits with the step's
/// exit code. The task stays claimed.
#[derive(Args)]
#[command(after_help = examples!("exec -- ./resize banner.png"))]
pub struct ExecArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// How long the step has between TERM and KILL
    ///
    /// When the step exits, any processes that it left running also have this long to end.
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    grace: Span,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl ExecArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        let action = Action::KeepAlive {
            past_ceiling: false,
        };
        let act = self.held.act(session, action, None)?;
        let task = act.targets.ids[0];
        let queue = session.open_to_supervise(Via::Cli)?;
        with_confirmation(session, &queue, &[task], |confirmed| {
            let step = ExecStep {
                task,
                proof: act.proof(task, confirmed),
                token: self.held.token.text_for(task).unwrap_or_default(),
                command: &self.command,
                grace: self.grace,
            };
            let end = worker::exec(&queue, &step)?;
            if let Some(death) = end.death {
                session.tell(&format!("the step was {death}"));
            }
            if let Some(killing) = end.killing {
                session.tell(&one_line(&killing));
            }
            Ok(end.exit_code)
        })
    }
}
