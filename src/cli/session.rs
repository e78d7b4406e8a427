//! What every command shares: which queue, as whom, and how to answer.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::Args;
use serde::Serialize;

use super::help::headings;
use super::{courier, key, output};
use crate::error::{Error, OrCannot, Result};
use crate::keyword::keywords;
use crate::model::Via;
use crate::queue::{Access, Identity, Location, Queue};
use crate::render::text::one_line;
use crate::repository::Repository;
use crate::retry;
use crate::secrets::access;
use crate::secrets::create_folders;
use crate::time::{Clock, Span, clock};

#[derive(Args, Clone)]
#[command(next_help_heading = headings::GLOBAL)]
pub struct Session {
    /// Use this queue: a file or a postgres:// address
    ///
    /// Without --db, claimq uses $CLAIMQ_DB, then this repository's queue, then your own queue.
    #[arg(long, global = true, value_name = "PATH")]
    pub db: Option<PathBuf>,
    /// Print results and errors as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// How long to wait for the write lock
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s")]
    pub busy_timeout: Span,
}

keywords!(
    /// What told a command which queue to use. The first that applies wins.
    QueueSource as "source" {
        Flag = "flag",
        Variable = "variable",
        Repository = "repository",
        User = "user",
    }
);

impl QueueSource {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Flag => "named by --db",
            Self::Variable => "named by CLAIMQ_DB",
            Self::Repository => "this repository's",
            Self::User => "your own",
        }
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.is_empty())
}

impl Session {
    fn named_path(&self) -> Option<PathBuf> {
        let inherited = || std::env::var_os("CLAIMQ_DB").filter(|path| !path.is_empty());
        self.db.clone().or_else(|| inherited().map(PathBuf::from))
    }

    /// The repository whose queue this command uses, if it names no other.
    pub fn repository(&self) -> Option<&'static Repository> {
        self.named_path()
            .map_or_else(|| FOUND.as_ref().ok()?.as_ref(), |_| None)
    }

    pub fn source(&self) -> QueueSource {
        match (self.named_path(), self.repository()) {
            _ if self.db.is_some() => QueueSource::Flag,
            (Some(_), _) => QueueSource::Variable,
            (None, Some(_)) => QueueSource::Repository,
            (None, None) => QueueSource::User,
        }
    }

    /// Acts from now on as the agent that the worktree is bound to, if any, and tells a person so.
    pub fn follow_binding(&self) {
        let Some(repository) = self.repository() else {
            return;
        };
        key::follow_binding(repository);
        // A failure is reported when the command opens the queue for itself.
        if key::bound_file().is_some()
            && self.is_watched()
            && let Ok(context) = self.open().and_then(|queue| queue.whoami())
        {
            let agent = context.caller;
            self.remark(&format!(
                "Acting as {agent}, this worktree's agent. `claimq agent use --none` ends that."
            ));
        }
    }

    pub fn access(&self) -> Result<Access> {
        if self.named_path().is_none()
            && let Some(repository) = FOUND.as_ref().map_err(Error::clone)?
        {
            repository.require_usable()?;
        }
        let found = || self.repository().map(Repository::queue);
        let folders = || directories::ProjectDirs::from("", "", "claimq");
        let default = || Some(folders()?.data_dir().join("queue.db"));
        let path = self
            .named_path()
            .or_else(found)
            .or_else(default)
            .ok_or_else(|| {
                Error::invalid("there is no home folder to keep the queue in")
                    .hint("name a file with --db or CLAIMQ_DB")
            })?;

        Ok(Access {
            location: access::locate(path.as_os_str())?,
            identity: IDENTITY.clone()?,
            via: Via::Cli,
            over_http: false,
            busy_timeout: self.busy_timeout,
            clock: Clock::System,
            start_delivery: courier::start,
        })
    }

    /// Lets a time in words go by the server's clock, though it is read before the queue is opened.
    /// Returns whether there is a server.
    pub fn offer_clock(&self) -> bool {
        let path = self.named_path();
        if path.is_some_and(|path| Location::is_address(path.as_os_str()))
            && let Ok(access) = self.access()
        {
            // A failure is reported when the command opens the queue for itself.
            clock::ask_server_with(move || drop(access.open()));
            return true;
        }
        false
    }

    pub fn open(&self) -> Result<Queue> {
        self.access()?.open()
    }

    /// `work` and `exec` never give up on a busy file. They wait a second at a time, so that they can
    /// heed signals in between.
    pub fn open_to_supervise(&self, via: Via) -> Result<Queue> {
        let access = Access {
            via,
            busy_timeout: Span::SECOND,
            ..self.access()?
        };
        retry::while_busy(|| access.open())
    }

    /// Shows a missing default file as an empty queue. A missing file that was named is probably a
    /// typing error.
    pub fn open_or_empty(&self) -> Result<Queue> {
        let access = self.access()?;
        if self.named_path().is_none() {
            access.open_or_scratch()
        } else {
            access.open()
        }
    }

    /// The first write creates a file, but no queue on a server.
    pub fn open_or_create(&self) -> Result<Queue> {
        let access = self.access()?;
        if access.location.file().is_none() {
            return access.open();
        }
        Ok(self.create()?.0)
    }

    /// Opens the queue if it is there, and says whether it had to be created.
    pub fn create(&self) -> Result<(Queue, bool)> {
        let access = self.access()?;
        if let Some(path) = access.location.file()
            && self.named_path().is_none()
            && access.is_missing()
        {
            create_folder_of(path, 0o700)?;
        }
        let (queue, created) = access.open_or_create()?;
        if created {
            let location = queue.location().to_string();
            output::tell(&format!("Created the queue {}", one_line(&location)));
        }
        Ok((queue, created))
    }

    /// A first write is tried on a scratch queue, so that one which is refused leaves no file.
    pub fn write_or_create<T>(
        &self,
        operation: impl Fn(&Queue) -> Result<T>,
    ) -> Result<(Queue, T)> {
        let access = self.access()?;
        if access.is_missing() {
            operation(&access.scratch()?)?;
        }
        let queue = self.open_or_create()?;
        let value = operation(&queue)?;
        Ok((queue, value))
    }

    /// Whether a person is there to read stderr.
    pub fn is_watched(&self) -> bool {
        !self.json && std::io::stderr().is_terminal()
    }

    pub fn can_prompt(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    /// Prints a line for a person at a terminal. Cron would mail it, so it is silent elsewhere.
    pub fn remark(&self, line: &str) {
        if self.is_watched() {
            output::tell(&one_line(line));
        }
    }

    /// Prints a line on stderr for a person or a script. Under `--json`, the answer has the same facts.
    pub fn tell(&self, line: &str) {
        if !self.json {
            output::tell(line);
        }
    }

    /// Answers a change with `value` under `--json`, and otherwise with a remark.
    pub fn confirm(&self, value: &impl Serialize, line: &str) -> Result<()> {
        self.remark(line);
        self.answer(value, String::new)
    }

    /// Answers a question with `value` under `--json`, and otherwise with `text`.
    pub fn answer(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            output::print_json(value)
        } else {
            output::print(&text())
        }
    }
}

pub fn create_folder_of(path: &Path, mode: u32) -> Result<()> {
    let Some(folder) = path.parent() else {
        return Ok(());
    };
    let creating = format!("create {}", folder.display());
    let folder = std::path::absolute(Path::new(".").join(folder)).or_cannot(&creating)?;
    create_folders(&folder, mode).or_cannot(&creating)
}

/// The identity is found once, because the user database may be on the network.
static IDENTITY: LazyLock<Result<Identity>> = LazyLock::new(|| {
    Ok(key::key()?.map_or_else(Identity::of_process, |key| Identity::key(key.hash())))
});

static FOUND: LazyLock<Result<Option<Repository>>> = LazyLock::new(|| {
    std::env::current_dir().map_or(Ok(None), |folder| Repository::with_queue_for(&folder))
});
