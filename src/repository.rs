//! A git repository's own queue, and the agent that a worktree is bound to.
//!
//! Both are in git's own folders, which no clone, checkout or `git clean` writes to. They are found by
//! reading git's files, because starting git would cost more than a whole command does.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, OrCannot, Result};
use crate::queue::Location;
use crate::secrets::trust;

/// The queue has a folder of its own, so that a sandbox can be let into that alone.
const QUEUE: &str = "claimq/queue.db";
/// This file holds random text, which tells the repository from another that takes its place.
const MARK: &str = "claimq-id";
const BINDING: &str = "claimq-agent";
const LONGEST_FILE: u64 = 8192;

#[derive(Clone, Debug)]
pub struct Repository {
    pub worktree: PathBuf,
    /// The worktree's own git folder, and the one that all worktrees share.
    git: PathBuf,
    common: PathBuf,
}

impl Repository {
    /// The nearest repository that `folder` is in. A bare one is never found, since a checkout can
    /// bring a folder that looks like one.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        for worktree in folder.ancestors() {
            let dot_git = worktree.join(".git");
            let pointer = line_in(&dot_git).ok();
            let target = pointer
                .as_deref()
                .and_then(|line| line.strip_prefix(b"gitdir: "));
            let git = target.map_or(dot_git, |path| worktree.join(OsStr::from_bytes(path)));
            match Self::at(worktree, &git) {
                // The lost repository may have a queue and a binding, if this user has any such.
                None if target.is_some() && trust::is_ever_given() => {
                    return Err(lost(worktree, &git));
                }
                None => {}
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    /// The repository whose queue serves `folder`. A submodule that has none uses its superproject's. An
    /// agent's worktree never goes on to another queue, where it would be its login.
    pub fn with_queue_for(folder: &Path) -> Result<Option<Self>> {
        let Some(nearest) = Self::around(folder)? else {
            return Ok(None);
        };
        if nearest.has_queue() || nearest.git.join(BINDING).exists() {
            return Ok(Some(nearest));
        }
        let outer = nearest.worktree.parent().map(Self::with_queue_for);
        let outer = outer.and_then(|outer| outer.ok()?);
        Ok(outer.filter(|outer| nearest.common.starts_with(&outer.common)))
    }

    fn at(worktree: &Path, git: &Path) -> Option<Self> {
        // A git folder that this user cannot enter may still have a queue, which must not be passed over.
        if (git.join("HEAD").symlink_metadata())
            .is_err_and(|cause| cause.kind() != ErrorKind::PermissionDenied)
        {
            return None;
        }
        let git = git.canonicalize().ok()?;
        let common = match line_in(&git.join("commondir")) {
            Ok(path) => git.join(OsStr::from_bytes(&path)).canonicalize().ok()?,
            Err(_) => git.clone(),
        };
        let worktree = worktree.to_owned();
        Some(Self {
            worktree,
            git,
            common,
        })
    }

    fn has_queue(&self) -> bool {
        !Location::File(self.queue()).is_missing()
    }

    pub fn queue(&self) -> PathBuf {
        self.common.join(QUEUE)
    }

    /// Refuses a queue that this user has not trusted. It can carry commands, and an archive or another
    /// user can bring a whole git folder.
    pub fn require_usable(&self) -> Result<()> {
        if !self.has_queue() {
            let fault = format!(
                "this worktree is bound to an agent, but its queue is gone: {}",
                self.queue().display()
            );
            return Err(
                Error::not_found(fault).hint("restore the file, or run `claimq agent use --none`")
            );
        }
        if self
            .identity()
            .is_ok_and(|identity| trust::is_given(&identity))
        {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "this repository has a queue that you have not trusted yet: {}",
            self.queue().display()
        ))
        .hint(
            "a queue can carry commands; if you know where this queue came from, run `claimq \
             init --here`; otherwise name another queue with --db or CLAIMQ_DB",
        ))
    }

    pub fn trust(&self) -> Result<()> {
        let (path, mark) = (self.common.join(MARK), uuid::Uuid::new_v4().to_string());
        let writing = format!("write {}", path.display());
        if !path.exists() {
            let file = filled(&self.common, mark.as_bytes()).or_cannot(&writing)?;
            // Another process may have made it meanwhile, and the next step reports any other failure.
            let _ = file.persist_noclobber(&path);
        }
        trust::give(&self.identity().or_cannot(&writing)?)
    }

    fn identity(&self) -> io::Result<Vec<u8>> {
        let mark = line_in(&self.common.join(MARK))?;
        Ok([self.common.as_os_str().as_bytes(), b"\0", &mark].concat())
    }

    /// The key file of the agent that the worktree is bound to.
    pub fn binding(&self) -> Result<Option<PathBuf>> {
        let path = self.git.join(BINDING);
        match line_in(&path) {
            Ok(key_file) => Ok(Some(OsStr::from_bytes(&key_file).into())),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause).or_cannot(format!("read {}", path.display())),
        }
    }

    pub fn bind(&self, key_file: Option<&Path>) -> Result<()> {
        let path = self.git.join(BINDING);
        let write = || match key_file {
            Some(key_file) => {
                filled(&self.git, key_file.as_os_str().as_bytes())?.persist(&path)?;
                File::open(&self.git)?.sync_all()
            }
            None if path.symlink_metadata().is_ok() => fs::remove_file(&path),
            None => Ok(()),
        };
        write().or_cannot(format!("write {}", path.display()))
    }
}

fn lost(worktree: &Path, git: &Path) -> Error {
    let (worktree, git) = (worktree.display(), git.display());
    Error::not_found(format!(
        "the worktree {worktree} has lost its git folder {git}, and so its queue"
    ))
    .hint("run `git worktree repair` in the repository, or name a queue with --db or CLAIMQ_DB")
}

/// The content of a small file, without the line break at its end.
fn line_in(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(LONGEST_FILE)
        .read_to_end(&mut bytes)?;
    while bytes.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {}
    Ok(bytes)
}

/// A file in `folder` that holds one line, and that is still to be given its name. Everyone who shares
/// the repository must be able to read it.
fn filled(folder: &Path, line: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[line, b"\n"].concat())?;
    file.as_file()
        .set_permissions(Permissions::from_mode(0o644))?;
    file.as_file().sync_all()?;
    Ok(file)
}
