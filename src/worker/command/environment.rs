//! The variables that a worker's commands start with.

use std::ffi::OsStr;

use nix::unistd::{User, geteuid};

use super::program::Program;
use crate::error::Result;
use crate::json;
use crate::model::{SavedEnvironment, SlotEnv, Task};
use crate::queue::{Location, NewClaim};
use crate::secrets::access::{AccessFiles, CONNECTION_FILE, KEY_FILE};
use crate::secrets::{Variables, environments, is_claimqs, slot_locks};
use crate::worker::config::Config;

/// The variables of the task that the worker itself runs under, which not every task replaces.
const OF_OUTER_TASK: [&str; 3] = ["CLAIMQ_PAYLOAD", "CLAIMQ_SLOT", "CLAIMQ_CHILDREN"];
/// The variables that `AccessFiles` takes the place of, for a submitted command.
const OF_ACCESS: [&str; 3] = ["CLAIMQ_KEY", KEY_FILE, CONNECTION_FILE];

pub struct Environment<'a> {
    /// What a command has unless it brings a variable of the same name.
    base: Variables,
    files: AccessFiles,
    config: &'a Config,
    queue: &'a Location,
}

impl<'a> Environment<'a> {
    /// A command that the worker chose inherits its variables. A submitted one gets only claimq's
    /// own, since the rest may hold the worker's secrets.
    pub fn of_process(config: &'a Config, queue: &'a Location) -> Result<Self> {
        let mut base = Variables::from_iter(std::env::vars_os());
        base.retain(|name, _| !OF_OUTER_TASK.iter().any(|other| name == other));
        let files = if let Program::Submitted = config.program {
            base.retain(|name, _| is_claimqs(name) || name == "HOME" || name == "USER");
            base.retain(|name, _| !OF_ACCESS.iter().any(|other| name == other));
            // Cron and service managers do not always set these two.
            if let Ok(Some(user)) = User::from_uid(geteuid()) {
                base.entry("HOME".into()).or_insert(user.dir.into());
                base.entry("USER".into()).or_insert(user.name.into());
            }
            AccessFiles::for_stranger(queue, config.key.as_ref())?
        } else {
            AccessFiles::for_heir(queue)?
        };
        // Into a pipe, Python would write nothing until it ends, and nothing at all if it is killed.
        base.entry("PYTHONUNBUFFERED".into()).or_insert("1".into());
        Ok(Self {
            base,
            files,
            config,
            queue,
        })
    }

    /// The `slot` is counted from 0. An error is the reason why the attempt fails.
    pub fn for_claim(&self, claim: &NewClaim, slot: usize) -> Result<Variables, String> {
        let (task, payload) = (&claim.task, claim.payload.as_ref());
        let mut variables = self.base.clone();
        if let Some(saved) = &claim.environment {
            let loaded = environments::load(saved);
            variables.extend(loaded.map_err(|cause| unreadable(task, saved, &cause))?);
        }
        for (name, value) in claim.command.iter().flat_map(|command| &command.env) {
            variables.insert(name.into(), value.into());
        }
        if let Some(slot_env @ SlotEnv { name, values }) = &self.config.setup.slot_env {
            let lock = slot_locks::path(&self.config.setup.lock_folder, &slot_env.share(slot));
            variables.insert(slot_locks::VARIABLE.into(), lock.into());
            variables.insert(name.into(), (&values[slot]).into());
        }
        variables.insert("CLAIMQ_JOB".into(), (slot + 1).to_string().into());
        for (name, path) in self.files.variables() {
            variables.insert(name.into(), path);
        }
        let is_handler = matches!(self.config.program, Program::Pipe(_));
        for (name, value) in json::variables(task, payload, claim.token.reveal(), self.queue) {
            // A handler outlives its first task, so of these it gets only the way to the queue.
            if is_handler && name != "CLAIMQ_DB" {
                variables.remove(OsStr::new(name));
            } else {
                variables.insert(name.into(), value);
            }
        }
        if !is_handler {
            let children = task.children_of_splits().to_string();
            variables.insert("CLAIMQ_CHILDREN".into(), children.into());
            if let Some(slot) = task.slot {
                variables.insert("CLAIMQ_SLOT".into(), slot.to_string().into());
            }
        }
        Ok(variables)
    }
}

fn unreadable(task: &Task, saved: &SavedEnvironment, cause: &std::io::Error) -> String {
    let way_out = match (task.slot, &task.key) {
        (Some(_), _) => "`claimq schedule submit` again".to_owned(),
        (None, Some(_)) => format!("`claimq submit` again, then `claimq retry {}`", task.id),
        (None, None) => "`claimq submit` again".to_owned(),
    };
    format!(
        "its saved environment is gone; to record it again, run {way_out}\n\n\
         cannot read {}: {cause}",
        saved.path().display()
    )
}
