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
    /// How soon it is claimed; a new task's is normal
    #[arg(long, short)]
    pub priority: Option<Priority>,
    /// The kind of work
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<Name>,
    /// Give it this tag; may be repeated
    #[arg(long, add = complete::tags())]
    pub tag: Vec<Name>,
    /// What is to be done, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Read the description from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "description")]
    description_file: Option<PathBuf>,
    /// HTML is converted to Markdown
    #[arg(long, value_name = "FORMAT", default_value = "markdown")]
    pub description_format: DescriptionFormat,
    /// The worker's input
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    payload: Option<String>,
    /// Read the payload from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "payload")]
    payload_file: Option<PathBuf>,
    /// Put one string into the payload; may be repeated
    #[arg(long, value_name = "KEY=TEXT", value_parser = payload_field)]
    pub set: Vec<(String, Value)>,
    /// How many more attempts follow a failed one; a new task has 3
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_retries: Option<u32>,
    /// Of the tasks with this name, in any lanes, at most one is held at a time
    #[arg(long, value_name = "NAME")]
    pub mutex: Option<Name>,
    /// Always send the finished work for review
    #[arg(long, conflicts_with = "no_review")]
    review: bool,
    /// Send the finished work to this account for review, and not to its author
    #[arg(long, value_name = "ACCOUNT", conflicts_with = "no_review", add = complete::accounts())]
    pub reviewer: Option<Account>,
    /// Never send it for review
    #[arg(long)]
    no_review: bool,
    /// Only an active task can be claimed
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
    /// Let nobody claim it before this time, like +2h or 'tomorrow 9am'
    #[arg(long, value_name = "TIME", value_parser = parse_start)]
    pub at: Option<Timestamp>,
    /// Show it as overdue after this time; a bare date means the end of that day
    #[arg(long, value_name = "TIME", value_parser = parse_due)]
    pub due: Option<Timestamp>,
}

// clap would print a doc comment here as the summary of each command that has these flags.
// Every new task can have these flags, whether it is added now or by a schedule.
#[derive(Args)]
pub struct TemplateFlags {
    /// Route it to the workers of this lane
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    /// Let only this account do it; `me` is you
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    assign: Option<Account>,
    #[command(flatten)]
    pub content: ContentFlags,
    /// A pending task waits for a person, and a deferred one is parked
    #[arg(long, value_parser = keywords::unstarted_status())]
    status: Option<Status>,
    /// The system that it came from
    #[arg(long, value_name = "TEXT")]
    source: Option<Source>,
    /// Its record in that system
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
    /// Wait until these tasks are finished, like 5-7,9 or key:KEY
    #[arg(long, value_name = "IDS", add = complete::tasks())]
    blocked_by: Vec<TaskList>,
    /// Wait until these tasks have ended in any way, even by failing or being cancelled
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
    /// Add nothing if a task has this key already, and print that task's id
    #[arg(long)]
    key: Option<Key>,
    /// Count it as a call of this claim, and renew that [default: $CLAIMQ_TOKEN]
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
    /// Make it a sub-task of this task, which then waits for it
    #[arg(long, value_name = "ID", add = complete::tasks())]
    parent: Option<TaskRef>,
}

impl ParentFlag {
    pub fn find(&self, session: &Session) -> Result<Option<TaskId>> {
        targets::find(session, self.parent.as_ref())
    }
}
