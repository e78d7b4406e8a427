//! The flags that describe a task, which `add`, `submit`, `edit`, `import` and `schedule add` share.

use std::path::PathBuf;

use clap::Args;
use serde_json::Value;

use super::keywords;
use crate::cli::session::variable;
use crate::cli::{Session, complete, input, targets};
use crate::error::{Error, Result, quoted};
use crate::markup::DescriptionFormat;
use crate::model::{
    Account, Description, Json, Key, Name, NewTask, Priority, SecretHash, Source, Stage, Status,
    TaskId,
};
use crate::selection::{TaskList, TaskRef};
use crate::time::{Timestamp, parse_due, parse_start};

#[derive(Args)]
pub struct ContentFlags {
    /// The task's priority
    ///
    /// Tasks with a higher priority are claimed first. A new task's priority is normal.
    #[arg(long, short)]
    pub priority: Option<Priority>,
    /// The kind of work
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<Name>,
    /// Add this tag; may be repeated
    #[arg(long, add = complete::tags())]
    pub tag: Vec<Name>,
    /// What is to be done, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Read the description from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "description")]
    description_file: Option<PathBuf>,
    /// Read the description as markdown or html
    ///
    /// HTML is converted to Markdown.
    #[arg(long, value_name = "FORMAT", default_value = "markdown")]
    #[arg(hide_possible_values = true)]
    pub description_format: DescriptionFormat,
    /// The input for the task's worker, as JSON
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    payload: Option<String>,
    /// Read the payload from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "payload")]
    payload_file: Option<PathBuf>,
    /// Put one string into the payload; may be repeated
    #[arg(long, value_name = "KEY=TEXT", value_parser = payload_field)]
    pub set: Vec<(String, Value)>,
    /// How many times to retry after a failure; a new task gets 3 retries
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_retries: Option<u32>,
    /// Let only one task with this mutex be claimed at a time
    ///
    /// A mutex applies across all lanes.
    #[arg(long, value_name = "NAME")]
    pub mutex: Option<Name>,
    /// Always send the finished work for review
    #[arg(long, conflicts_with = "no_review")]
    review: bool,
    /// Have this account review the work, in place of the author
    #[arg(long, value_name = "ACCOUNT", conflicts_with = "no_review", add = complete::accounts())]
    pub reviewer: Option<Account>,
    /// Never send the finished work for review
    #[arg(long)]
    no_review: bool,
    /// The stage, like draft; only an active task can be claimed
    #[arg(long)]
    pub stage: Option<Stage>,
}

fn payload_field(text: &str) -> Result<(String, Value)> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.into())),
        _ => Err(Error::invalid(format!("{} is not KEY=TEXT", quoted(text)))
            .hint("write it like --set file=banner.png")),
    }
}

impl ContentFlags {
    pub fn description(&self) -> Result<Option<Description>> {
        let (inline, file) = (&self.description, &self.description_file);
        let read = |text: &str| self.description_format.read(text);
        input::inline_or_file("--description", inline, file, read)
    }

    pub fn payload(&self) -> Result<Option<Json>> {
        input::inline_or_file("--payload", &self.payload, &self.payload_file, str::parse)
    }

    pub fn requires_review(&self) -> Option<bool> {
        (self.review || self.no_review).then_some(self.review)
    }
}

#[derive(Args)]
pub struct DateFlags {
    /// Do not start before this time, like +2h or 'tomorrow 9am'
    #[arg(long, value_name = "TIME", value_parser = parse_start)]
    pub at: Option<Timestamp>,
    /// The due date, like friday or 2027-01-05
    ///
    /// The task shows as overdue after this time. A date with no time means the end of that day.
    #[arg(long, value_name = "TIME", value_parser = parse_due)]
    pub due: Option<Timestamp>,
}

// clap would print a doc comment here as the summary of each command that has these flags.
// Every new task can have these flags, whether it is added now or by a schedule.
#[derive(Args)]
pub struct TemplateFlags {
    /// Put the task in this lane, for that lane's workers
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    /// Let only this account do the task; `me` is you
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    assign: Option<Account>,
    #[command(flatten)]
    pub content: ContentFlags,
    /// The task's status
    ///
    /// A pending task waits for a person. A deferred task is parked until someone reopens it.
    #[arg(long, value_parser = keywords::unstarted_status())]
    status: Option<Status>,
    /// The system that the task came from
    #[arg(long, value_name = "TEXT")]
    source: Option<Source>,
    /// The task's id in the system that it came from
    #[arg(long, value_name = "TEXT")]
    source_id: Option<Source>,
}

impl TemplateFlags {
    pub fn into_task(self) -> Result<NewTask> {
        let content = self.content;
        Ok(NewTask {
            description: content.description()?,
            requires_review: content.requires_review(),
            payload: Json::merged(content.payload()?, content.set)?,
            lane: self.lane,
            kind: content.kind,
            priority: content.priority,
            assigned_to: self.assign,
            max_retries: content.max_retries,
            source: self.source,
            source_id: self.source_id,
            status: self.status,
            stage: content.stage,
            mutex: content.mutex,
            tags: content.tag,
            reviewer: content.reviewer,
            ..NewTask::default()
        })
    }
}

// Only a task that is added now can have dates and prerequisites.
#[derive(Args)]
pub struct TaskFlags {
    #[command(flatten)]
    pub template: TemplateFlags,
    #[command(flatten)]
    dates: DateFlags,
    /// Wait until these tasks succeed, like 5-7,9 or key:KEY
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    blocked_by: Vec<TaskList>,
    /// Wait until these tasks end, even if they fail or are cancelled
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    after: Vec<TaskList>,
}

impl TaskFlags {
    pub fn into_task(self, session: &Session) -> Result<NewTask> {
        Ok(NewTask {
            scheduled_for: self.dates.at,
            due_at: self.dates.due,
            blocked_by: targets::find_all(session, self.blocked_by)?,
            after: targets::find_all(session, self.after)?,
            ..self.template.into_task()?
        })
    }
}

// `add` and `submit` have these flags, and `import` has only the `TaskFlags` among them.
#[derive(Args)]
pub struct NewTaskFlags {
    #[command(flatten)]
    flags: TaskFlags,
    #[command(flatten)]
    parent: ParentFlag,
    /// A unique key, so that a repeat adds no second task
    ///
    /// If a task already has this key, claimq prints that task's id and adds nothing.
    #[arg(long)]
    key: Option<Key>,
    /// Act under this claim, and renew it [default: $CLAIMQ_TOKEN]
    #[arg(long)]
    token: Option<String>,
}

impl NewTaskFlags {
    /// Returns the task, and the token of the claim under which it is added.
    pub fn into_task(self, session: &Session) -> Result<(NewTask, Option<SecretHash>)> {
        let task = NewTask {
            key: self.key,
            parent: self.parent.find(session)?,
            ..self.flags.into_task(session)?
        };
        let token = self.token.or_else(|| variable("CLAIMQ_TOKEN"));
        Ok((task, token.as_deref().map(SecretHash::of)))
    }
}

#[derive(Args)]
pub struct ParentFlag {
    /// Make the task a sub-task of this parent
    ///
    /// A parent waits for its sub-tasks.
    #[arg(long, value_name = "ID", add = complete::tasks())]
    parent: Option<TaskRef>,
}

impl ParentFlag {
    pub fn find(&self, session: &Session) -> Result<Option<TaskId>> {
        targets::find(session, self.parent.as_ref())
    }
}
