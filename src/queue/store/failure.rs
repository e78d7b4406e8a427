//! SQLite's failures, in the words of the queue's users.

use rusqlite::ErrorCode;

use crate::error::{Code, Error};

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let io = |cause: &str, hint: &str| Self::new(Code::Io, format!("{cause} ({error})")).hint(hint);
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => busy(),
            Some(ErrorCode::DiskFull) => io("the disk is full", "nothing was changed; free some space, then try again"),
            Some(ErrorCode::SystemIoFailure) => {
                io("the queue file cannot be read or written", "check that its disk is sound and not full")
            }
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => io(
                "the queue file or its side files cannot be opened for writing",
                "you need write permission on the file, on its -wal and -shm files, and on their folder",
            ),
            Some(ErrorCode::OutOfMemory) => io("memory ran out", "free some memory, then try again"),
            Some(ErrorCode::NotADatabase) => foreign("it is not an SQLite database, or its header is damaged"),
            _ => damaged(error),
        }
    }
}

pub fn busy() -> Error {
    Error::new(Code::Busy, "another process held the queue's write lock for longer than --busy-timeout")
        .hint("nothing was changed, so it is safe to repeat; if this goes on, look for a stopped claimq process")
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Damaged, format!("the queue file is damaged: {cause}"))
        .hint("keep a copy of it, and restore a backup or an export in its place")
}

pub fn foreign(cause: &str) -> Error {
    Error::new(Code::Damaged, format!("the file is not a claimq queue: {cause}"))
        .hint("it was left as it was; check --db and CLAIMQ_DB")
}
