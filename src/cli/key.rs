//! The account's key that this process was given, by a variable or by its worktree's binding.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use crate::error::{Error, Result};
use crate::model::Secret;
use crate::repository::Repository;
use crate::secrets::access::KEY_FILE;

const VARIABLES: [&str; 2] = ["CLAIMQ_KEY", KEY_FILE];

/// The key is read once, because its file may be a pipe.
static KEY: LazyLock<Result<Option<Secret>>> = LazyLock::new(read_key);
static BINDING: OnceLock<Result<PathBuf>> = OnceLock::new();

/// Returns the account's key that this process was given, if any.
pub fn key() -> Result<Option<Secret>> {
    KEY.clone()
}

/// Takes the key that the worktree is bound to, unless a variable gives one. Call it before any thread starts.
pub fn follow_binding(repository: &Repository) {
    if VARIABLES
        .iter()
        .any(|name| std::env::var_os(name).is_some())
    {
        return;
    }
    let Some(binding) = repository.binding().transpose() else {
        return;
    };
    if repository.require_usable().is_err() {
        return;
    }
    // The processes that this one starts are told the queue in CLAIMQ_DB, where no binding applies.
    if let Ok(path) = BINDING.get_or_init(|| binding)
        && !path.as_os_str().as_encoded_bytes().contains(&0)
    {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(KEY_FILE, path) };
    }
}

/// The key's file, if the worktree's binding named it.
pub fn bound_file() -> Option<&'static Path> {
    BINDING.get()?.as_deref().ok()
}

pub fn read_file(path: &Path) -> io::Result<Secret> {
    const LONGEST_KEY_FILE: u64 = 4096;
    let mut bytes = Vec::new();
    File::open(path)?
        .take(LONGEST_KEY_FILE)
        .read_to_end(&mut bytes)?;
    match encoding_rs::UTF_8.decode_with_bom_removal(&bytes) {
        (key, false) => Ok(Secret::given(key.into_owned())),
        (_, true) => Err(io::Error::other("it is not UTF-8")),
    }
}

/// A key that is set but unusable is refused. Falling back to the login could give an agent a
/// person's powers.
fn read_key() -> Result<Option<Secret>> {
    if let Some(path) = BINDING.get().cloned().transpose()? {
        return read_file(&path).map(Some).map_err(|cause| {
            let fault = format!(
                "cannot read the key of this worktree's agent, {}: {cause}",
                path.display()
            );
            Error::forbidden(fault).hint(
                "staff can issue the key again with `claimq agent add NAME` in another worktree, \
                 or choose this worktree's agent again with `claimq agent use`",
            )
        });
    }
    let refuse = |fault: &str| {
        Error::forbidden(fault).hint(
            "set CLAIMQ_KEY to a key or CLAIMQ_KEY_FILE to a path, or unset both to act as your login",
        )
    };
    let key = match VARIABLES.map(std::env::var_os) {
        [None, None] => return Ok(None),
        [Some(key), _] => Secret::given(key.to_string_lossy().into_owned()),
        // The error leaves the path out, in case it is a key in the wrong variable.
        [None, Some(path)] => read_file(path.as_ref()).map_err(|cause| {
            refuse(&format!(
                "cannot read the file that CLAIMQ_KEY_FILE names: {cause}"
            ))
        })?,
    };
    if key.reveal().trim().is_empty() {
        return Err(refuse(
            "CLAIMQ_KEY or CLAIMQ_KEY_FILE is set, but the key is empty",
        ));
    }
    Ok(Some(key))
}
