//! The one error type: a code for scripts, a cause and a way out for people.

use std::fmt::Display;
use std::io;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Io,
    Damaged,
    TooNew,
    Invalid,
    NotFound,
    Conflict,
    ClaimLost,
    TokenRequired,
    Forbidden,
    Busy,
}

impl Code {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Io | Self::Damaged | Self::TooNew => 1,
            Self::Invalid => 2,
            Self::NotFound => 4,
            Self::Conflict | Self::ClaimLost | Self::TokenRequired => 5,
            Self::Forbidden => 6,
            Self::Busy => 7,
        }
    }

    /// Whether a rule turned the request down, as opposed to the file or the system failing.
    pub fn is_refusal(self) -> bool {
        !matches!(self, Self::Io | Self::Damaged | Self::TooNew | Self::Busy)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
    /// The reader of stdout has gone, which ends a listing quietly.
    #[serde(skip)]
    pub closed_pipe: bool,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, closed_pipe: false }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(Code::Conflict, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Code::Forbidden, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Says where in the input the fault is.
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

/// Turns a failure of the system into an error that says what was being tried.
pub trait Attempt<T> {
    fn trying(self, action: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Attempt<T> for Result<T, E> {
    fn trying(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let cause: io::Error = cause.into();
            let hint = match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some("free some space, then try again"),
                io::ErrorKind::PermissionDenied => Some("check the permissions of the file and of its folder"),
                _ => None,
            };
            Error {
                hint: hint.map(str::to_owned),
                closed_pipe: cause.kind() == io::ErrorKind::BrokenPipe,
                ..Error::new(Code::Io, format!("cannot {action}: {cause}"))
            }
        })
    }
}

/// For those whom a busy file only delays.
pub fn unless_busy<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code == Code::Busy => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn until_not_busy<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    loop {
        if let Some(value) = unless_busy(attempt())? {
            return Ok(value);
        }
    }
}

/// A user's value as an error repeats it: in quotes, and short however long the input was.
pub fn quoted(text: &str) -> String {
    format!("'{}'", shortened(text, 60))
}

pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
