//! A command that a task carries, and who may be handed such a task.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Account, Host};
use crate::time::Span;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<String>,
    pub cwd: String,
    /// The host that must run the command, or `None` if any may.
    pub host: Option<Host>,
    pub env: BTreeMap<String, String>,
    /// This timeout replaces the worker's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Span>,
    /// The submitter's umask applies, so that the worker's cannot lay open what the command writes.
    #[serde(default, skip_serializing_if = "Umask::is_usual")]
    pub umask: Umask,
    /// The command reads this text in place of its task's payload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// As under cron, the run is over once nothing can write to its output, and what it leaves
    /// running is not ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spares_leftovers: bool,
}

/// Where the rest of a command's variables are. They hold secrets, so the queue never has them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedEnvironment {
    /// The name of a file on the command's host.
    pub name: String,
    pub folder: String,
    /// The Unix user who submitted the command, and who alone can read the file.
    pub uid: u32,
}

impl SavedEnvironment {
    pub fn path(&self) -> PathBuf {
        Path::new(&self.folder).join(&self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Umask(pub u16);

impl Default for Umask {
    fn default() -> Self {
        Self(0o022)
    }
}

impl Umask {
    fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// Where a task's command may run. It is kept on the task itself, because a claim reads no texts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunsOn {
    AnyHost,
    Host(Host),
}

impl Command {
    /// Whether a variable is in `env` unasked, so that any worker can find the program.
    pub fn always_records(name: &str) -> bool {
        matches!(name, "PATH" | "LANG" | "LANGUAGE") || name.starts_with("LC_")
    }

    /// Names a way in which `other` differs, if there is one. The variables that nobody asked for
    /// do not count, since they differ from one terminal to the next.
    pub fn difference_from(&self, other: &Self) -> Option<&'static str> {
        let asked_for = |command: &Self| {
            let mut variables = command.env.clone();
            variables.retain(|name, _| !Self::always_records(name));
            variables
        };
        [
            (self.argv != other.argv, "other arguments"),
            (self.cwd != other.cwd, "another folder"),
            (self.host != other.host, "another host"),
            (asked_for(self) != asked_for(other), "other --env values"),
            (self.timeout != other.timeout, "another --task-timeout"),
        ]
        .into_iter()
        .find_map(|(differs, what)| differs.then_some(what))
    }

    pub fn runs_on(&self) -> RunsOn {
        self.host.clone().map_or(RunsOn::AnyHost, RunsOn::Host)
    }
}

/// The tasks that are open to the same claimers. Each pool is indexed by itself, so a claimer never
/// reads a task that is not for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub assignee: Option<Account>,
    /// Who submitted the task's command and where it may run, if the task carries one.
    pub command: Option<(Account, RunsOn)>,
}
