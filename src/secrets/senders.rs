//! The commands that send notices.
//!
//! A rule's command is saved as one more variable of its environment, so the file is kept and tidied as
//! any other environment is. The rule's mark on that file is the lock of whoever is delivering.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

use nix::fcntl::{OFlag, open, openat};
use nix::sys::stat::Mode;
use nix::unistd::geteuid;

use super::environments;
use super::variables::{Variables, is_claimqs};
use crate::error::{OrCannot, Result};
use crate::model::{Command, SavedEnvironment};
use crate::queue::Queue;

/// No recorded environment has a variable of claimq's own, so none can pass for a rule's file.
const COMMAND: &str = "CLAIMQ_RULE_COMMAND";
/// A random value gives each rule a file of its own, and so a lock of its own.
const NONCE: &str = "CLAIMQ_RULE_NONCE";

/// A rule's command, and its whole environment.
#[derive(Clone)]
pub struct Sender {
    pub command: Command,
    pub variables: Variables,
}

impl Sender {
    /// Saves the command, and lets `add` put its file to use in `queue`.
    pub fn save_for<T>(
        &self,
        queue: &Queue,
        add: impl FnOnce(SavedEnvironment) -> Result<T>,
    ) -> Result<T> {
        let mut variables = self.variables.clone();
        let command = serde_json::to_string(&self.command).or_cannot("write JSON")?;
        variables.insert(COMMAND.into(), command.into());
        variables.insert(NONCE.into(), uuid::Uuid::new_v4().to_string().into());
        environments::save_for(queue, variables, add)
    }

    pub fn load(file: &SavedEnvironment) -> io::Result<Self> {
        let opened = open_private(file, &file.name, OFlag::O_RDONLY)?;
        let mut variables = environments::read(file, opened)?;
        let command = variables.get(OsStr::new(COMMAND)).cloned();
        variables.retain(|name, _| !is_claimqs(name));
        Ok(Self {
            command: serde_json::from_slice(command.unwrap_or_default().as_encoded_bytes())?,
            variables,
        })
    }
}

/// Takes the lock on delivering for the rule that has this `file`, unless another process has it.
pub fn try_lock(queue: &Queue, file: &SavedEnvironment) -> Result<Option<File>> {
    let mark = format!("{}.{}", file.name, environments::id_of(queue)?);
    let lock = open_private(file, &mark, OFlag::O_RDWR | OFlag::O_CREAT);
    let lock = lock.or_cannot("lock a rule's file")?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

/// Opens `name` in the folder of `file`. Whoever can write the queue can name any place there, so this
/// refuses all but a plain name in a folder that only this user can enter.
fn open_private(file: &SavedEnvironment, name: &str, flags: OFlag) -> io::Result<File> {
    let as_folder = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
    let folder = File::from(open(file.folder.as_str(), as_folder, Mode::empty())?);
    let found = folder.metadata()?;
    let is_plain = file.name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 || !is_plain {
        return Err(io::Error::other("it is not in a private folder of yours"));
    }
    let flags = flags | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    Ok(openat(folder, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
}
