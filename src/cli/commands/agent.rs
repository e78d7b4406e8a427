//! `agent`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use crate::cli::background::own_path;
use crate::cli::help::examples;
use crate::cli::session::QueueSource;
use crate::cli::{Session, complete, key};
use crate::error::{Code, Error, Result};
use crate::model::{Account, Secret};
use crate::queue::{Access, Identity, Queue};
use crate::render::agents::{Agent, Setup};
use crate::render::shell::command_line;
use crate::secrets::agent_keys::{self, NewKeyFile};

/// Set up AI agents, each with an account and a key of its own
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("agent add writer tester"))]
pub enum AgentCommand {
    /// Give agents accounts and key files, and print what to paste into their clients
    ///
    /// `agent add` is safe to repeat, and prints the same settings. An agent gets a new key only if
    /// its key file is gone or its key was revoked.
    #[command(after_help = examples!("agent add writer tester"))]
    Add {
        /// The agents' names
        #[arg(value_name = "NAME", required = true)]
        names: Vec<Account>,
    },
    /// Make the commands in this git worktree act as an agent
    ///
    /// The agent is used only for the repository's own queue, and not for a queue that --db or
    /// CLAIMQ_DB names. A key in CLAIMQ_KEY or CLAIMQ_KEY_FILE overrides the agent.
    #[command(after_help = examples!("agent use writer", "agent use --none"))]
    Use {
        /// The agent
        #[arg(required_unless_present = "none", add = complete::accounts())]
        name: Option<Account>,
        /// Act as yourself again
        #[arg(long, conflicts_with = "name")]
        none: bool,
    },
}

impl AgentCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { names } => add(session, names.into_iter().unique().collect()),
            Self::Use { name, .. } => bind(session, name.as_ref()),
        }
    }
}

enum KeyFile {
    Working(PathBuf),
    New(NewKeyFile),
}

fn add(session: &Session, names: Vec<Account>) -> Result<()> {
    let (program, access) = (own_path()?, session.access()?);
    let keyless = Vec::from_iter(names.iter().map(|name| (name.clone(), None)));
    // A refusal must leave no new queue behind.
    if access.is_missing() {
        access.scratch()?.add_agents(&keyless)?;
    }
    let queue = session.open_or_create()?;
    let (mut wanted, mut files) = (keyless, Vec::new());
    for (name, hash) in &mut wanted {
        files.push(match working_key_file(&access, &queue, name)? {
            Some(path) => KeyFile::Working(path),
            None => {
                let key = Secret::new_key();
                *hash = Some(key.hash());
                KeyFile::New(NewKeyFile::write(&queue, name, &key)?)
            }
        });
    }
    let are_new = queue.add_agents(&wanted)?;
    let mut agents = Vec::new();
    for ((name, file), created) in names.into_iter().zip(files).zip(are_new) {
        let key_file = match file {
            KeyFile::Working(path) => path,
            KeyFile::New(file) => file.keep()?,
        };
        agents.push(Agent {
            name,
            created,
            key_file,
        });
    }
    let setup = Setup {
        program,
        queue: queue.location(),
        can_bind: session.repository().is_some(),
        agents,
    };
    session.answer(&setup.json(), || setup.text())
}

/// The agent's key file, if the queue takes its key.
fn working_key_file(access: &Access, queue: &Queue, name: &Account) -> Result<Option<PathBuf>> {
    let is_accepted = |path: &Path| {
        let Ok(key) = key::read_file(path) else {
            return Ok(false);
        };
        let identity = Identity::key(key.hash());
        match (Access {
            identity,
            ..access.clone()
        })
        .open()?
        .whoami()
        {
            Err(refusal) if refusal.code == Code::Forbidden => Ok(false),
            proved => proved.map(|context| context.caller == *name),
        }
    };
    match agent_keys::find(queue, name)? {
        Some(path) if is_accepted(&path)? => Ok(Some(path)),
        _ => Ok(None),
    }
}

fn bind(session: &Session, name: Option<&Account>) -> Result<()> {
    let Some(repository) = session.repository() else {
        let way_out = if session.source() == QueueSource::User {
            "run `claimq init --here` in the repository first"
        } else {
            "leave out --db and unset CLAIMQ_DB, or give the agent CLAIMQ_KEY_FILE"
        };
        return Err(Error::invalid(
            "a worktree's agent works only with the repository's own queue",
        )
        .hint(way_out));
    };
    let (mut account, mut key_file) = (None, None);
    if let Some(name) = name {
        let queue = session.open()?;
        let name = account.insert(queue.account(name)?);
        let found = working_key_file(&session.access()?, &queue, name)?;
        key_file = Some(found.ok_or_else(|| {
            Error::not_found(format!("you have no key file that works for {name}")).hint(format!(
                "staff make one with `claimq agent add {}`",
                command_line(&[&**name])
            ))
        })?);
    }
    repository.bind(key_file.as_deref())?;
    let worktree = repository.worktree.display().to_string();
    let line = match &account {
        Some(name) => format!(
            "Commands in {worktree} now act as {name}. `claimq agent use --none` ends that."
        ),
        None => format!("Commands in {worktree} now act as you."),
    };
    let key_file = key_file.map(|path| path.display().to_string());
    session.confirm(
        &json!({ "worktree": worktree, "account": account, "key_file": key_file }),
        &line,
    )
}
