//! Where a queue is: a file's path, or a PostgreSQL address.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::postgres::Address;
use super::sqlite;
use crate::error::{Error, OrCannot, Result};

/// A location is shown without any password.
#[derive(Clone, Debug)]
pub enum Location {
    File(PathBuf),
    Postgres(Box<Address>),
}

impl Location {
    pub fn is_address(text: &OsStr) -> bool {
        Address::is_one(&text.to_string_lossy())
    }

    pub fn parse(text: &OsStr) -> Result<Self> {
        if !Self::is_address(text) {
            if seems_an_address(&text.to_string_lossy()) && !Path::new(text).exists() {
                return Err(Error::invalid(
                    "the queue's name is neither a path nor an address that claimq reads",
                )
                .hint("write postgres://USER@HOST:PORT/DATABASE, or start a file's name with ./"));
            }
            let path = std::path::absolute(text).or_cannot(format!("find {}", text.display()))?;
            return Ok(Self::File(path));
        }
        let variable = |name: &str| match name {
            // The variable itself may be out of date.
            "PWD" => Some(std::env::current_dir().ok()?.to_str()?.to_owned()),
            _ => std::env::var(name).ok(),
        };
        let address = Address::parse(&text.to_string_lossy(), variable)?;
        Ok(Self::Postgres(Box::new(address)))
    }

    /// The reverse of `settings`.
    pub fn of_settings(settings: &BTreeMap<OsString, OsString>) -> Result<Option<Self>> {
        let address = Address::of_settings(settings)?;
        Ok(address.map(|address| Self::Postgres(Box::new(address))))
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Postgres(_) => None,
        }
    }

    /// Whether the location is a file that the first write would create.
    pub fn is_missing(&self) -> bool {
        self.file().is_some_and(sqlite::is_missing)
    }

    /// The value for a command's `CLAIMQ_DB`.
    pub fn without_password(&self) -> OsString {
        match self {
            Self::File(path) => path.into(),
            Self::Postgres(address) => address.to_string().into(),
        }
    }

    /// Whether `without_password` is enough for a process that has the same variables, in any folder.
    pub fn is_portable(&self) -> bool {
        !matches!(self, Self::Postgres(address) if !address.is_portable)
    }

    /// All that another process needs in order to reach a server as this one does, passwords too.
    pub fn settings(&self) -> Option<&BTreeMap<OsString, OsString>> {
        match self {
            Self::File(_) => None,
            Self::Postgres(address) => Some(&address.settings),
        }
    }

    /// Bytes that differ for any two places, and do not depend on who connects. Marks on disk are
    /// named after them, so the recipe must not change.
    pub fn identity(&self) -> Vec<u8> {
        match self {
            Self::File(path) => path.as_os_str().as_bytes().to_vec(),
            Self::Postgres(address) => {
                let servers = address.servers.iter().map(|server| {
                    format!(
                        "{}:{}",
                        server.ip.as_ref().unwrap_or(&server.host),
                        server.port
                    )
                });
                let servers = Vec::from_iter(servers).join(",");
                format!("{servers}\0{}\0{}", address.database, address.schema).into_bytes()
            }
        }
    }
}

/// Whether `text` has a mistyped scheme or psql's keywords, and so would make a file that is named
/// after a password.
fn seems_an_address(text: &str) -> bool {
    let (first, rest) = text.split_once('/').unwrap_or((text, ""));
    let is_keyword = |word: &str| {
        ["host=", "dbname=", "password="]
            .iter()
            .any(|name| word.starts_with(name))
    };
    (first.ends_with(':') && (first.contains("postgr") || rest.starts_with('/')))
        || (first.contains(' ') && first.split(' ').any(is_keyword))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Postgres(address) => address.fmt(f),
        }
    }
}
