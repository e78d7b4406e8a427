//! The variables that a worker's commands start with, before those of their task.

use std::ffi::OsString;

use nix::unistd::{User, geteuid};

use super::program::Program;
use crate::error::Result;
use crate::model::{SavedEnvironment, Task};
use crate::queue::{Location, NewClaim};
use crate::secrets::access::{AccessFiles, CONNECTION_FILE, KEY_FILE};
use crate::secrets::{Variables, environments, is_claimqs};
use crate::worker::config::Config;

/// The variables of the task that the worker itself runs under, which not every task replaces.
const OF_OUTER_TASK: [&str; 3] = ["CLAIMQ_PAYLOAD", "CLAIMQ_SLOT", "CLAIMQ_CHILDREN"];
/// The variables that `AccessFiles` takes the place of, for a submitted command.
const OF_ACCESS: [&str; 3] = ["CLAIMQ_KEY", KEY_FILE, CONNECTION_FILE];

pub struct Environment {
    /// What a command has unless it brings a variable of the same name.
    base: Variables,
    files: AccessFiles,
}

impl Environment {
    /// A command that the worker chose inherits its variables. A submitted one gets only claimq's
    /// own, since the rest may hold the worker's secrets.
    pub fn of_process(config: &Config, queue: &Location) -> Result<Self> {
        let mut base = Variables::from_iter(std::env::vars_os());
        base.retain(|name, _| !OF_OUTER_TASK.iter().any(|other| name == other));
        let files = if let Program::Submitted = config.program {
            base.retain(|name, _| is_claimqs(name) && !OF_ACCESS.iter().any(|other| name == other));
            base.extend(login_variables());
            AccessFiles::for_stranger(queue, config.key.as_ref())?
        } else {
            AccessFiles::for_heir(queue)?
        };
        // Into a pipe, Python would write nothing until it ends, and nothing at all if it is killed.
        base.entry("PYTHONUNBUFFERED".into()).or_insert("1".into());
        Ok(Self { base, files })
    }

    /// An error is the reason why the attempt fails.
    pub fn for_claim(&self, claim: &NewClaim) -> Result<Vec<(OsString, OsString)>, String> {
        let mut variables = self.base.clone();
        if let Some(saved) = &claim.environment {
            let loaded = environments::load(saved);
            variables.extend(loaded.map_err(|cause| unreadable(&claim.task, saved, &cause))?);
        }
        for (name, value) in claim.command.iter().flat_map(|command| &command.env) {
            variables.insert(name.into(), value.into());
        }
        for (name, path) in self.files.variables() {
            variables.insert(name.into(), path);
        }
        Ok(variables.into_iter().collect())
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

/// `HOME` and `USER`, which cron and service managers do not always set.
fn login_variables() -> Variables {
    let user = User::from_uid(geteuid()).ok().flatten();
    let (home, name) = user.map(|user| (user.dir.into(), user.name.into())).unzip();
    let mut variables = Variables::new();
    for (variable, fallback) in [("HOME", home), ("USER", name)] {
        if let Some(value) = std::env::var_os(variable).or(fallback) {
            variables.insert(variable.into(), value);
        }
    }
    variables
}
