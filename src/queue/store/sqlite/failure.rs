//! SQLite's failures, in the words of the queue's users.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use rusqlite::{ErrorCode, ffi};

use crate::error::{Code, Error};
use crate::hint::nothing_changed;

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let io = |cause: &str| Self::new(Code::Io, format!("{cause} ({error})"));
        match error.sqlite_error_code() {
            Some(
                ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
                | ErrorCode::FileLockingProtocolFailed,
            ) => busy(),
            Some(ErrorCode::DiskFull) => full(),
            Some(ErrorCode::SystemIoFailure) => match size_limit_behind(&error) {
                Some(bytes) => io(&format!(
                    "a file cannot grow, and this process's file size limit is {bytes} bytes"
                ))
                .hint(nothing_changed() + "; raise the limit (ulimit -f), or else check the disk"),
                None => io("the queue file cannot be read or written")
                    .hint("check that its disk is sound and not full"),
            },
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => io(
                "the queue file or its side files cannot be opened for writing",
            )
            .hint(
                "you need write permission on the file, on its -wal and -shm files, and on their \
                 folder",
            ),
            Some(ErrorCode::OutOfMemory) => {
                io("memory ran out").hint("free some memory, then try again")
            }
            Some(ErrorCode::NotADatabase) => {
                foreign("it is not an SQLite database, or its header is damaged")
            }
            Some(ErrorCode::DatabaseCorrupt) => damaged(error),
            _ if is_unreadable_value(&error) => damaged(error),
            code => Self {
                broke_constraint: code == Some(ErrorCode::ConstraintViolation),
                ..Self::new(Code::Io, format!("SQLite failed: {error}")).hint(
                    nothing_changed()
                        + "; `claimq check` says whether the file is sound, and if it \
                 is, please report this",
                )
            },
        }
    }
}

/// SQLite does not pass on why a write failed, so a limit that could be the cause is named.
fn size_limit_behind(error: &rusqlite::Error) -> Option<nix::libc::rlim_t> {
    let is_growing = matches!(
        error.sqlite_error()?.extended_code.get(),
        ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_TRUNCATE | ffi::SQLITE_IOERR_SHMSIZE
    );
    let (limit, _) = getrlimit(Resource::RLIMIT_FSIZE).ok()?;
    (is_growing && limit != RLIM_INFINITY).then_some(limit)
}

/// Whether the file holds something that claimq never writes.
fn is_unreadable_value(error: &rusqlite::Error) -> bool {
    use rusqlite::Error::{
        FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
    };
    matches!(
        error,
        FromSqlConversionFailure(..)
            | IntegralValueOutOfRange(..)
            | InvalidColumnType(..)
            | Utf8Error(..)
    )
}

pub fn full() -> Error {
    Error::new(Code::Io, "the disk is full")
        .hint(nothing_changed() + "; free some space or `claimq purge` old tasks, then try again")
}

pub fn busy() -> Error {
    let fault = "another process held the queue's write lock for longer than --busy-timeout";
    Error::new(Code::Busy, fault).hint(
        nothing_changed()
            + ", so it is safe to repeat; if this goes on, look for a stopped claimq \
         process",
    )
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Damaged, format!("the queue file is damaged: {cause}"))
        .hint("keep a copy of it, and restore a backup or an export in its place")
}

pub fn foreign(cause: &str) -> Error {
    Error::new(
        Code::Damaged,
        format!("the file is not a claimq queue: {cause}"),
    )
    .hint("the file was left as it was; check --db and CLAIMQ_DB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_shows_damage_is_called_damage() {
        let code = |sqlite| {
            Error::from(rusqlite::Error::SqliteFailure(
                ffi::Error::new(sqlite),
                None,
            ))
            .code
        };
        assert_eq!(code(ffi::SQLITE_CORRUPT), Code::Damaged);
        for unlisted in [
            ffi::SQLITE_ERROR,
            ffi::SQLITE_TOOBIG,
            ffi::SQLITE_INTERRUPT,
            ffi::SQLITE_CONSTRAINT,
        ] {
            assert_eq!(code(unlisted), Code::Io);
        }
        assert_eq!(
            Error::from(rusqlite::Error::IntegralValueOutOfRange(0, -1)).code,
            Code::Damaged
        );
    }
}
