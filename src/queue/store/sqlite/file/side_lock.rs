//! Taking turns to write.
//!
//! SQLite's busy handler sleeps and retries, so under load it starves some waiters for seconds.
//! Writers therefore first queue on `flock` of an empty side file. That only makes waiting fair:
//! `BEGIN IMMEDIATE` makes it correct.

use std::cell::Cell;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;

use super::side_files::SideFile;
use crate::error::{OrCannot, Result};
use crate::queue::store::sqlite::failure;

pub struct SideLock {
    queue: PathBuf,
    /// A thread still blocked in `flock` after a timeout. The next attempt takes it over.
    waiter: Cell<Option<Receiver<SideLockGuard>>>,
}

/// A guard holds the lock, if there was one to take, until it is dropped.
pub struct SideLockGuard(Option<File>);

impl Drop for SideLockGuard {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        if let Some(file) = &self.0 {
            let _ = file.unlock();
        }
    }
}

impl SideLock {
    pub fn new(queue: &Path) -> Self {
        Self {
            queue: queue.to_owned(),
            waiter: Cell::new(None),
        }
    }

    pub fn acquire(&self, timeout: Duration) -> Result<SideLockGuard> {
        let started = Instant::now();
        loop {
            let waiter = match self.waiter.take() {
                Some(waiter) => waiter,
                None => {
                    let Ok(file) = self.open() else {
                        return Ok(SideLockGuard(None));
                    };
                    match file.try_lock() {
                        Ok(()) => return Ok(SideLockGuard(Some(file))),
                        Err(TryLockError::WouldBlock) => wait_on_a_thread(file)?,
                        Err(TryLockError::Error(_)) => return Ok(SideLockGuard(None)),
                    }
                }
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
        let path = SideFile::Lock.of(&self.queue);
        let mut options = OpenOptions::new();
        options
            .read(true)
            .write(true)
            .mode(0o600)
            .custom_flags(OFlag::O_NOFOLLOW.bits());
        match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => return opened,
        }
        // Before the queue exists there is nobody to share it with, and the usual mode will do.
        if let Ok(queue) = self.queue.metadata() {
            let _ = SideFile::Lock.create(&self.queue, &queue, &[]);
        }
        options.create(!path.exists()).open(&path)
    }
}

/// `flock` has no timeout. The thread hands the lock over only if somebody is still waiting, and
/// otherwise drops it.
fn wait_on_a_thread(file: File) -> Result<Receiver<SideLockGuard>> {
    let (sender, receiver) = mpsc::sync_channel(0);
    let wait = move || {
        let _ = sender.try_send(SideLockGuard(file.lock().is_ok().then_some(file)));
    };
    std::thread::Builder::new()
        .spawn(wait)
        .or_cannot("wait for the write lock")?;
    Ok(receiver)
}
