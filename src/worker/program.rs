//! Which command a task runs. A task's text only ever becomes a whole argument, and no shell sees it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use crate::error::{Code, Error, Result, quoted};
use crate::model::{Json, Name, Task};

#[derive(Debug)]
pub enum Program {
    /// A command and its arguments, which may be placeholders.
    Template(Vec<OsString>),
    /// An executable for each type.
    Handlers(BTreeMap<Name, PathBuf>),
}

/// Why a command did not start.
#[derive(Debug)]
pub enum Unlaunched {
    /// The task's own data is at fault, so it would never start.
    Task(String),
    /// No task would start.
    Worker(Error),
}

enum Placeholder<'a> {
    Id,
    Title,
    Payload(Option<&'a str>),
}

fn placeholder(argument: &OsStr) -> Option<Placeholder<'_>> {
    match argument.to_str()?.strip_prefix('{')?.strip_suffix('}')? {
        "id" => Some(Placeholder::Id),
        "title" => Some(Placeholder::Title),
        "payload" => Some(Placeholder::Payload(None)),
        name => name
            .strip_prefix("payload.")
            .filter(|path| !path.contains('}'))
            .map(|path| Placeholder::Payload(Some(path))),
    }
}

fn fill(argument: &OsStr, task: &Task, payload: Option<&Json>) -> Result<OsString, Unlaunched> {
    let text = match placeholder(argument) {
        None => return Ok(argument.to_owned()),
        Some(Placeholder::Id) => Some(task.id.to_string()),
        Some(Placeholder::Title) => Some(task.title.to_string()),
        Some(Placeholder::Payload(None)) => payload.map(|json| json.as_str().to_owned()),
        Some(Placeholder::Payload(Some(path))) => {
            payload.and_then(|json| json.at(path)).filter(|json| json.as_str() != "null").map(|json| json.bare())
        }
    };
    let refuse = |fault| Err(Unlaunched::Task(format!("the task has {fault} for {}", argument.display())));
    match text {
        None => refuse("no value"),
        Some(text) if text.contains('\0') => refuse("a NUL character in the value"),
        Some(text) => Ok(text.into()),
    }
}

impl Program {
    /// The executables in `folder`, or those of them that `only` names. A type is looked up among them and never
    /// joined to a path, so it cannot reach outside the folder.
    pub fn handlers(folder: &Path, only: &[Name]) -> Result<Self> {
        let entries = std::fs::read_dir(folder).map_err(|cause| {
            Error::invalid(format!("cannot read the handlers in {}: {cause}", folder.display()))
                .hint("check --handlers")
        })?;
        let executables = entries.flatten().map(|entry| entry.path());
        let executables = executables.filter(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok());
        let mut handlers: BTreeMap<Name, PathBuf> =
            executables.filter_map(|path| Some((path.file_name()?.to_str()?.parse().ok()?, path))).collect();
        handlers.retain(|kind, _| only.is_empty() || only.contains(kind));
        let missing = only.iter().find(|kind| !handlers.contains_key(kind));
        if handlers.is_empty() || missing.is_some() {
            let named = missing.map(|kind| format!(" named {}", quoted(kind))).unwrap_or_default();
            return Err(Error::invalid(format!("{} has no executable file{named}", folder.display()))
                .hint("name each handler after its type, and run `chmod +x` on it"));
        }
        Ok(Self::Handlers(handlers))
    }

    /// Arguments that have a placeholder inside longer text, where it is not replaced.
    pub fn unreplaced(&self) -> impl Iterator<Item = &OsString> {
        let arguments = if let Self::Template(arguments) = self { arguments.as_slice() } else { &[] };
        arguments.iter().filter(|argument| {
            let text = argument.to_string_lossy().replace("${", "");
            placeholder(argument).is_none()
                && ["{id}", "{title}", "{payload}", "{payload."].iter().any(|p| text.contains(p))
        })
    }

    pub(super) fn command(&self, task: &Task, payload: Option<&Json>) -> Result<Command, Unlaunched> {
        let words: Vec<OsString> = match self {
            Self::Template(words) => words.iter().map(|word| fill(word, task, payload)).collect::<Result<_, _>>()?,
            Self::Handlers(handlers) => {
                task.kind.iter().filter_map(|kind| handlers.get(kind)).map(Into::into).collect()
            }
        };
        let (program, arguments) = words.split_first().ok_or(Unlaunched::Task("the task has no handler".to_owned()))?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }

    /// Whose fault it is that `program` could not be started.
    pub(super) fn blame(&self, program: &OsStr, cause: &io::Error) -> Unlaunched {
        let chosen_by_task =
            matches!(self, Self::Template(words) if words.first().is_some_and(|word| placeholder(word).is_some()));
        let error = cannot_run(program, cause);
        match cause.raw_os_error().map(Errno::from_raw) {
            Some(Errno::E2BIG) => Unlaunched::Task(error.message),
            Some(Errno::EAGAIN | Errno::ENOMEM | Errno::EMFILE | Errno::ENFILE) => Unlaunched::Worker(error),
            _ if chosen_by_task => Unlaunched::Task(error.message),
            _ => Unlaunched::Worker(error),
        }
    }
}

pub fn cannot_run(program: &OsStr, cause: &io::Error) -> Error {
    Error::new(Code::Io, format!("cannot run {}: {cause}", quoted(&program.to_string_lossy())))
        .hint("check its path, its execute permission, its #! line and PATH; no shell splits it into words")
}
