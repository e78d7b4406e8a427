//! Groups of arguments that several commands take. `task` has the flags that describe a task.

pub mod filter;
pub mod keywords;
pub mod task;

use std::fmt::Display;

use clap::Args;

use super::act::{Act, TokenFlag};
use super::targets::{IdArgument, Targets, own_task};
use super::{Session, complete};
use crate::error::{Error, Result};
use crate::model::{Action, Note, Wanted};
use crate::selection::{NameList, TaskRef};

#[derive(Args)]
pub struct TaskIds {
    /// The tasks, like 12, 5-7, key:KEY or schedule:NAME, or - for ids on stdin
    #[arg(value_name = "ID", add = complete::tasks())]
    pub ids: Vec<IdArgument>,
}

impl TaskIds {
    pub fn act(self, session: &Session, action: Action, note: Option<Note>) -> Result<Act<'_>> {
        let targets = Targets::named(session, &self.ids, Some(&action))?;
        Ok(Act::new(session, targets, action, note))
    }
}

#[derive(Args)]
pub struct ClaimFlags {
    /// The task [default: $CLAIMQ_ID]
    #[arg(add = complete::tasks())]
    pub id: Option<TaskRef>,
    #[command(flatten)]
    pub token: TokenFlag,
}

impl ClaimFlags {
    pub fn act<'a>(
        &'a self,
        session: &'a Session,
        action: Action,
        note: Option<Note>,
    ) -> Result<Act<'a>> {
        let targets = Targets::one(own_task(session, self.id.clone(), &action)?);
        Ok(Act::new(session, targets, action, note).with_token(&self.token))
    }
}

#[derive(Args)]
pub struct NoteFlag {
    /// A note for the log
    #[arg(
        long,
        alias = "reason",
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    pub note: Option<Note>,
}

#[derive(Args, Clone)]
pub struct WantedFlags {
    /// Take only from these lanes, like a,b; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<NameList>,
    /// Take only these types, like a,b; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<NameList>,
}

impl From<WantedFlags> for Wanted {
    fn from(flags: WantedFlags) -> Self {
        Self {
            lanes: NameList::flatten(flags.lane),
            kinds: NameList::flatten(flags.kind),
            ..Self::default()
        }
    }
}

/// `--json` stands for the format `as_json`, and goes with no other.
pub fn chosen_format<F: Display + PartialEq>(
    format: Option<F>,
    json: bool,
    as_json: F,
) -> Result<Option<F>> {
    match format {
        Some(other) if json && other != as_json => Err(format_conflict("--json", other)),
        format => Ok(json.then_some(as_json).or(format)),
    }
}

pub fn format_conflict(flag: &str, format: impl Display) -> Error {
    Error::invalid(format!("{flag} cannot be used with --format {format}")).hint("choose one")
}

/// A setting's new value, or `none` to lift it.
#[derive(Clone)]
pub struct OrNone<T>(pub Option<T>);

pub fn or_none<T>(text: &str, parse: fn(&str) -> Result<T>) -> Result<OrNone<T>> {
    let value = Some(text).filter(|text| !text.eq_ignore_ascii_case("none"));
    value.map(parse).transpose().map(OrNone)
}
