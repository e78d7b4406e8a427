//! A new folder, environment or host for a schedule's command.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::folder_as_named;
use super::variables::{self, Variable, exact};
use crate::error::{Error, OrCannot, Result, quoted};
use crate::model::CommandEdit;
use crate::queue::this_host;
use crate::secrets::Variables;

#[derive(Args)]
pub struct SurroundingFlags {
    /// Run the command in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Store this variable with the command, as `submit --env` does; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<Variable>,
    /// Drop a variable that --env gave; may be repeated
    #[arg(long, value_name = "NAME")]
    unset_env: Vec<String>,
    /// Run the command on this host, with your environment as it is now
    #[arg(long, conflicts_with = "any_host")]
    record_env: bool,
    /// Let a worker on any host run the command, and drop the saved environment
    #[arg(long)]
    any_host: bool,
}

impl SurroundingFlags {
    /// Also returns the variables to save, if the environment is to be recorded again.
    pub fn into_edit(self) -> Result<(CommandEdit, Option<Variables>)> {
        let env = match self.record_env {
            true => variables::chosen_variables(&self.env)?,
            false => variables::named_variables(&self.env)?,
        };
        let edit = CommandEdit {
            cwd: self.cwd.map(existing_folder).transpose()?,
            host: (self.record_env || self.any_host).then(|| self.record_env.then(this_host)),
            env,
            unset: self.unset_env,
            ..CommandEdit::default()
        };
        let lasting = || variables::lasting(variables::whole_environment());
        Ok((edit, self.record_env.then(lasting)))
    }
}

/// Links stay as they were typed, since one such as `current` is meant to move.
fn existing_folder(path: PathBuf) -> Result<String> {
    if !path.is_dir() {
        let fault = format!("{} is not a folder", quoted(&path.to_string_lossy()));
        return Err(Error::invalid(fault).hint("check the path, or create it first"));
    }
    let start = PathBuf::from(folder_as_named().unwrap_or_default());
    let whole = std::path::absolute(start.join(path)).or_cannot("find the current folder")?;
    let plain = PathBuf::from_iter(whole.components());
    exact(plain.as_os_str(), "the name of the folder")
}
