//! Waking a thread that waits in `poll`, from another thread or from a signal's handler.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub struct Waker {
    reader: UnixStream,
    writer: UnixStream,
    /// This flag spares all but the first of several wakings their system call.
    is_pending: AtomicBool,
}

impl Waker {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self {
            reader,
            writer,
            is_pending: AtomicBool::new(false),
        })
    }

    pub fn wake(&self) {
        if !self.is_pending.swap(true, SeqCst) {
            let _ = (&self.writer).write(&[0]);
        }
    }

    pub fn sleep(&self, longest: Duration) {
        let timeout = PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX);
        let _ = poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], timeout);
    }

    /// Call this after sleeping, and before looking for what has happened.
    pub fn reset(&self) {
        let _ = (&self.reader).read(&mut [0; 8]);
        self.is_pending.store(false, SeqCst);
    }
}

impl AsFd for Waker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}
