//! Which command a task runs. No shell sees a task's text.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use super::template::CommandTemplate;
use crate::error::{Code, Error, Result, quoted};
use crate::model::{Command, Json, Name, Task};
use crate::selection::as_listed;
use crate::worker::process::Invocation;

#[derive(Debug)]
pub enum Program {
    Template(CommandTemplate),
    /// Each type has an executable of its own.
    Handlers(BTreeMap<Name, PathBuf>),
    /// Each task carries its own command.
    Submitted,
    /// One process stays, and reads its tasks from stdin.
    Pipe(Vec<OsString>),
}

/// Why a command did not start.
pub enum LaunchError {
    /// The task's own data is at fault, so it would never start.
    Task(String),
    /// The task lacks something that may come back, so only this attempt fails.
    Attempt(String),
    /// No task would start.
    Worker(Error),
}

impl From<Error> for LaunchError {
    fn from(error: Error) -> Self {
        Self::Worker(error)
    }
}

impl Program {
    /// The executables in `folder`, or those of them that `only` names. A type is looked up among
    /// them and never joined to a path, so it cannot reach outside the folder.
    pub fn handlers(folder: &Path, only: &[Name]) -> Result<Self> {
        let shown = folder.display();
        let entries = std::fs::read_dir(folder).map_err(|cause| {
            Error::invalid(format!("cannot read the handlers in {shown}: {cause}"))
                .hint("check --handlers")
        })?;
        let mut handlers = BTreeMap::new();
        for entry in entries.flatten() {
            let path = entry.path();
            if let Some(Ok(kind)) = entry.file_name().to_str().map(str::parse::<Name>)
                && (only.is_empty() || only.contains(&kind))
                && path.is_file()
                && access(&path, AccessFlags::X_OK).is_ok()
            {
                handlers.insert(kind, path);
            }
        }
        let mut asked_for = as_listed(only).into_iter();
        let lack = match asked_for.find(|kind| !handlers.contains_key(kind)) {
            Some(kind) => format!("{shown} has no executable file named {}", quoted(kind)),
            None if handlers.is_empty() => format!("{shown} has no executable file"),
            None => return Ok(Self::Handlers(handlers)),
        };
        Err(Error::invalid(lack).hint("name each handler after its type, and run `chmod +x` on it"))
    }

    /// The program and its arguments, or why the task can have none.
    pub fn words(
        &self,
        task: &Task,
        payload: Option<&Json>,
        slot: usize,
        command: Option<&Command>,
    ) -> Result<Vec<OsString>, String> {
        match self {
            Self::Template(template) => template.fill(task, payload, slot),
            Self::Pipe(words) => Ok(words.clone()),
            Self::Submitted => {
                let command = command.ok_or("the task has no command")?;
                Ok(command.argv.iter().map(OsString::from).collect())
            }
            Self::Handlers(handlers) => {
                let path = task.kind.as_ref().and_then(|kind| handlers.get(kind));
                Ok(vec![path.ok_or("the task has no handler")?.into()])
            }
        }
    }

    /// Whose fault it is that the command could not be started.
    pub fn blame(&self, invocation: &Invocation, cause: &io::Error) -> LaunchError {
        if let Some(folder) = &invocation.folder
            && let Err(cause) = access(&folder.join("."), AccessFlags::X_OK)
        {
            let (folder, cause) = (folder.display(), cause.desc());
            return LaunchError::Task(format!("cannot enter the folder {folder}: {cause}"));
        }
        let chosen_by_task = match self {
            Self::Template(template) => template.task_names_program(),
            Self::Handlers(_) | Self::Pipe(_) => false,
            Self::Submitted => true,
        };
        let error = cannot_run(&invocation.program, cause);
        match cause.raw_os_error().map(Errno::from_raw) {
            Some(Errno::E2BIG) => LaunchError::Task(error.message),
            Some(Errno::EAGAIN | Errno::ENOMEM | Errno::EMFILE | Errno::ENFILE) => error.into(),
            _ if chosen_by_task => LaunchError::Task(error.message),
            _ => error.into(),
        }
    }
}

pub fn cannot_run(program: &OsStr, cause: &io::Error) -> Error {
    let hint = match cause.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EMFILE | Errno::ENFILE) => {
            "too many files are open: raise the limit (ulimit -n), or run fewer commands at once"
        }
        Some(Errno::EAGAIN | Errno::ENOMEM) => {
            "the system is short of processes or memory: raise the limit (ulimit -u), or run \
             fewer at once"
        }
        _ => {
            "check its path, its execute permission, its #! line and PATH; \
             no shell splits it into words"
        }
    };
    let program = quoted(&program.to_string_lossy());
    Error::new(Code::Io, format!("cannot run {program}: {cause}")).hint(hint)
}
