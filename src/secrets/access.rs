//! Giving another process the means to reach the queue.
//!
//! A variable's value ends up in output and logs, and the `PG*` variables belong to the command. So
//! `CLAIMQ_DB` gets an address with no password, and the rest is in a file that a variable names.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use super::folder::{Folder, digest};
use super::variables::{decode, encode};
use crate::error::{OrCannot, Result};
use crate::model::Secret;
use crate::queue::{Location, this_host};

pub const CONNECTION_FILE: &str = "CLAIMQ_CONNECTION_FILE";
pub const KEY_FILE: &str = "CLAIMQ_KEY_FILE";
/// The folder for the files of running processes, each locked by its owner.
const IN_USE: &str = "access";
/// The folder for the files of `claim --shell`, which are read after that command has ended.
const KEPT: &str = "connections";

/// Reads the name of a queue. An address that claimq passed on is read as its sender read it,
/// whatever this process's `PG*` variables are.
pub fn locate(name: &OsStr) -> Result<Location> {
    let file = std::env::var_os(CONNECTION_FILE).filter(|path| !path.is_empty());
    if let Some(path) = file.filter(|_| Location::is_address(name)) {
        let bytes = fs::read(path)
            .or_cannot(format!("read the file that {CONNECTION_FILE} names"))
            .map_err(|error| {
                error.hint(format!(
                    "a worker deletes this file when it ends; unset {CONNECTION_FILE} to \
                     connect with your own settings"
                ))
            })?;
        if let Some(location) = Location::of_settings(&decode(&bytes))?
            && location.without_password() == name
        {
            return Ok(location);
        }
    }
    Location::parse(name)
}

/// The files through which other processes reach the queue. They last until this is dropped.
#[derive(Default)]
pub struct AccessFiles(Vec<(&'static str, NamedTempFile)>);

impl AccessFiles {
    /// The files for a command that inherits this process's variables. That command lacks only the
    /// password that was cut from the address, and the folder from which a relative path starts.
    pub fn for_heir(queue: &Location) -> Result<Self> {
        if queue.is_portable() {
            return Ok(Self::default());
        }
        Self::for_stranger(queue, None)
    }

    /// The files for a process with other variables, or in another folder.
    pub fn for_stranger(queue: &Location, key: Option<&Secret>) -> Result<Self> {
        let mut files = Vec::new();
        if let Some(settings) = queue.settings() {
            files.push((CONNECTION_FILE, hold(&encode(settings))?));
        }
        if let Some(key) = key {
            files.push((KEY_FILE, hold(key.reveal().as_bytes())?));
        }
        Ok(Self(files))
    }

    pub fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        self.0
            .iter()
            .map(|(name, file)| (*name, file.path().into()))
    }
}

/// A file that stays, for the shell that asked for a claim, if the address alone is not enough.
pub fn lasting_connection_file(queue: &Location) -> Result<Option<PathBuf>> {
    let Some(settings) = queue.settings().filter(|_| !queue.is_portable()) else {
        return Ok(None);
    };
    let folder = Folder::create(KEPT)?;
    let name = folder
        .keep(settings.clone())
        .or_cannot(writing_in(&folder))?;
    Ok(Some(folder.path.join(name)))
}

fn writing_in(folder: &Folder) -> String {
    format!("write a private file in {}", folder.path.display())
}

/// Hosts may share a home without sharing its locks, so each looks only at its own files.
fn host_prefix() -> String {
    digest(this_host().as_bytes()) + "-"
}

fn hold(bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = Folder::create(IN_USE)?;
    let write = || loop {
        let file = folder.temporary(&host_prefix(), bytes)?;
        file.as_file().lock()?;
        // A `tidy` may have taken the file for a leftover before it was locked.
        if file.path().exists() {
            return io::Result::Ok(file);
        }
    };
    write().or_cannot(writing_in(&folder))
}

/// Removes the files of processes that were killed.
pub(super) fn tidy() {
    for folder in Folder::existing(IN_USE) {
        let (names, prefix) = (folder.file_names().unwrap_or_default(), host_prefix());
        for name in names.iter().filter(|name| name.starts_with(&prefix)) {
            let path = folder.path.join(name);
            if let Ok(file) = File::options().write(true).open(&path)
                && file.try_lock().is_ok()
            {
                let _ = fs::remove_file(path);
            }
        }
    }
}
