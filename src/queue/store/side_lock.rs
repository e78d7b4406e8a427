//! Taking turns to write.
//!
//! SQLite's busy handler sleeps and retries, so under load it starves some waiters for seconds. Writers therefore
//! first queue on `flock` of an empty side file. That only makes waiting fair: `BEGIN IMMEDIATE` makes it correct.

use std::cell::Cell;
use std::fs::{File, OpenOptions, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;

use super::failure;
use super::file::side_file;
use crate::error::{Attempt, Result};

pub struct SideLock {
    queue: PathBuf,
    /// A thread still blocked in `flock` after a timeout. The next attempt takes it over.
    waiter: Cell<Option<Receiver<Turn>>>,
}

/// Holds the lock, if there was one to take, until it is dropped.
pub struct Turn(Option<File>);

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.0.as_ref().map(File::unlock);
    }
}

/// Only those who may write the queue may open its lock, so that a reader cannot hold it against them.
pub fn mode_for(queue_mode: u32) -> u32 {
    let writers = queue_mode & 0o222;
    0o600 | writers | writers << 1
}

impl SideLock {
    pub fn new(queue: &Path) -> Self {
        Self { queue: queue.to_owned(), waiter: Cell::new(None) }
    }

    pub fn acquire(&self, timeout: Duration) -> Result<Turn> {
        let started = Instant::now();
        loop {
            let waiter = match self.waiter.take() {
                Some(waiter) => waiter,
                None => match self.open().map(|file| (file.try_lock(), file)) {
                    Ok((Ok(()), file)) => return Ok(Turn(Some(file))),
                    Ok((Err(std::fs::TryLockError::WouldBlock), file)) => wait_on_a_thread(file)?,
                    _ => return Ok(Turn(None)),
                },
            };
            match waiter.recv_timeout(timeout.saturating_sub(started.elapsed())) {
                Ok(turn) => return Ok(turn),
                Err(RecvTimeoutError::Disconnected) => {}
                Err(RecvTimeoutError::Timeout) => {
                    self.waiter.set(Some(waiter));
                    return Err(failure::busy());
                }
            }
        }
    }

    fn open(&self) -> std::io::Result<File> {
        let path = side_file(&self.queue, "-lock");
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(0o600).custom_flags(OFlag::O_NOFOLLOW.bits());
        match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => return opened,
        }
        let Ok(file) = options.clone().create_new(true).open(&path) else { return options.open(&path) };
        if let Ok(queue) = self.queue.metadata() {
            // Only root can give a file away, but any member of the queue's group can set the group.
            let _ =
                fchown(&file, Some(queue.uid()), Some(queue.gid())).or_else(|_| fchown(&file, None, Some(queue.gid())));
            file.set_permissions(Permissions::from_mode(mode_for(queue.mode())))?;
        }
        Ok(file)
    }
}

/// `flock` has no timeout. The thread hands the lock over only if somebody is still waiting, and otherwise drops it.
fn wait_on_a_thread(file: File) -> Result<Receiver<Turn>> {
    let (sender, receiver) = mpsc::sync_channel(0);
    let wait = move || {
        let _ = sender.try_send(Turn(file.lock().is_ok().then_some(file)));
    };
    std::thread::Builder::new().spawn(wait).trying("wait for the write lock")?;
    Ok(receiver)
}
