//! What the holder of a task does with it: `start`, `renew`, `done`, `fail`, `release` and `reassign`.

use std::path::PathBuf;

use clap::Args;

use super::act::{Act, IdArgument, Targets, Token, own_task};
use super::{Session, complete, input, usage};
use crate::error::Result;
use crate::model::{Account, Action, Handoff, Json, Name, Note, Status, TaskId, Terms};
use crate::time::Span;

#[derive(Args)]
pub struct Held {
    /// The task [default: $CLAIMQ_ID]
    #[arg(add = complete::tasks())]
    pub id: Option<TaskId>,
    #[command(flatten)]
    pub token: Token,
}

impl Held {
    fn act<'a>(&'a self, session: &'a Session, action: Action, note: Option<Note>) -> Result<Act<'a>> {
        let targets = Targets::one(own_task(session, self.id, &action)?);
        Ok(Act { session, targets, action, note, token: Some(&self.token) })
    }
}

#[derive(Args)]
pub struct Remark {
    /// A note for the log
    #[arg(long, alias = "reason", value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<Note>,
}

#[derive(Args)]
pub struct Start {
    #[command(flatten)]
    held: Held,
    /// Lose the task after this long without a renewal [default: never]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    #[command(flatten)]
    remark: Remark,
}

impl Start {
    pub fn run(self, session: &Session) -> Result<()> {
        let terms = Terms { lease: self.lease, ..Terms::default() };
        self.held
            .act(session, Action::Start, self.remark.note)?
            .run_with(|writer, id, request| writer.start(id, terms, request))
    }
}

#[derive(Args)]
pub struct Renew {
    #[command(flatten)]
    held: Held,
    /// The new lease, from now [default: as long as the last]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    #[command(flatten)]
    remark: Remark,
}

impl Renew {
    pub fn run(self, session: &Session) -> Result<()> {
        self.held.act(session, Action::Renew { lease: self.lease }, self.remark.note)?.run()
    }
}

#[derive(Args)]
pub struct Done {
    /// The tasks, or - for ids on stdin [default: $CLAIMQ_ID]
    #[arg(value_name = "ID", add = complete::tasks())]
    ids: Vec<IdArgument>,
    /// JSON, or else any text [default: the note]
    #[arg(long, allow_hyphen_values = true)]
    result: Option<String>,
    /// Read the result from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "result")]
    result_file: Option<PathBuf>,
    #[command(flatten)]
    remark: Remark,
    #[command(flatten)]
    token: Token,
}

impl Done {
    pub fn run(self, session: &Session) -> Result<()> {
        let result =
            input::inline_or_file("--result", self.result.as_deref(), self.result_file.as_deref(), Json::or_string)?;
        let action = Action::Done { result };
        let targets = match self.ids.as_slice() {
            [] => Targets::one(own_task(session, None, &action)?),
            ids => Targets::named(session, ids, None)?,
        };
        Act { session, targets, action, note: self.remark.note, token: Some(&self.token) }.run()
    }
}

#[derive(Args)]
pub struct Fail {
    #[command(flatten)]
    held: Held,
    /// What went wrong
    #[arg(long, alias = "note", value_name = "TEXT", allow_hyphen_values = true)]
    reason: Note,
    /// Wait this long before the retry
    #[arg(long, value_name = "DURATION")]
    retry_in: Option<Span>,
    /// Fail for good, with no retry
    #[arg(long)]
    permanent: bool,
    /// Make the task pending until a person decides, using no retry
    #[arg(long)]
    needs_human: bool,
    /// With --needs-human, assign it to this account [default: nobody]
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    to: Option<Account>,
}

impl Fail {
    pub fn run(self, session: &Session) -> Result<()> {
        let action = Action::failure(self.retry_in, self.permanent, self.needs_human, self.to)?;
        self.held.act(session, action, Some(self.reason))?.run()
    }
}

#[derive(Args)]
pub struct Release {
    #[command(flatten)]
    held: Held,
    /// Let nobody claim it for this long
    #[arg(long = "for", value_name = "DURATION")]
    delay: Option<Span>,
    #[command(flatten)]
    remark: Remark,
}

impl Release {
    pub fn run(self, session: &Session) -> Result<()> {
        self.held.act(session, Action::Release { delay: self.delay }, self.remark.note)?.run()
    }
}

#[derive(Args)]
pub struct Reassign {
    #[command(flatten)]
    held: Held,
    /// What is done, what is left, and why it moves
    #[arg(long, alias = "reason", value_name = "TEXT", allow_hyphen_values = true)]
    note: Note,
    /// Assign it to this account [default: nobody]
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    to: Option<Account>,
    /// Move it to this lane
    #[arg(long, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    /// The status to leave it in
    #[arg(long, default_value = "new", value_parser = usage::unstarted_status())]
    status: Status,
}

impl Reassign {
    pub fn run(self, session: &Session) -> Result<()> {
        let handoff = Handoff { to: self.to, lane: self.lane, status: self.status };
        self.held.act(session, Action::Reassign(handoff), Some(self.note))?.run()
    }
}
