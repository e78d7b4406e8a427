//! The one error type: a code for scripts, a cause and a way out for people.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use serde::Serialize;

use crate::hint::{Hint, Part};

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
    /// The queue is on a server that does not answer.
    Unreachable,
}

impl Code {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Io | Self::Damaged | Self::TooNew | Self::Unreachable => 1,
            Self::Invalid => 2,
            Self::NotFound => 4,
            Self::Conflict | Self::ClaimLost | Self::TokenRequired => 5,
            Self::Forbidden => 6,
            Self::Busy => 7,
        }
    }

    /// Whether a rule turned the request down, as opposed to the file or the system failing.
    pub fn is_refusal(self) -> bool {
        !matches!(self, Self::Io | Self::Damaged | Self::TooNew) && !self.is_transient()
    }

    /// Whether the same request may succeed a little later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Busy | Self::Unreachable)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<Hint>,
    /// The reader of stdout has gone, which ends a listing quietly.
    #[serde(skip)]
    pub closed_pipe: bool,
    /// The database turned a row down, which is a bug unless the row came from an export.
    #[serde(skip)]
    pub broke_constraint: bool,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: without_password(&message.into()),
            hint: None,
            closed_pipe: false,
            broke_constraint: false,
        }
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

    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Returns the hint as the command line words it, or an empty string.
    pub fn hint_text(&self) -> String {
        self.hint.as_ref().map(Hint::to_string).unwrap_or_default()
    }

    /// Says where in the input the fault is.
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Says that earlier transactions of the same work have committed. `done` follows "after".
    pub fn partway(mut self, done: impl Display) -> Self {
        for part in self.hint.iter_mut().flat_map(|hint| &mut hint.0) {
            if *part == Part::NothingChanged {
                *part = Part::Prose("what was done is kept".to_owned());
            }
        }
        self.at(format_args!("claimq stopped after {done}"))
    }

    pub fn at_line(self, line: u64) -> Self {
        self.at(format_args!("line {line}"))
    }
}

/// Turns a failure of the system into an error that says what was being tried.
pub trait OrCannot<T> {
    fn or_cannot(self, action: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> OrCannot<T> for Result<T, E> {
    fn or_cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let cause: io::Error = cause.into();
            let hint = match cause.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    Some("free some space, then try again")
                }
                ErrorKind::FileTooLarge => {
                    Some("raise the file size limit (ulimit -f), then try again")
                }
                ErrorKind::PermissionDenied => {
                    Some("check the permissions of the file and of its folder")
                }
                _ => None,
            };
            Error {
                hint: hint.map(Hint::from),
                closed_pipe: cause.kind() == ErrorKind::BrokenPipe,
                ..Error::new(Code::Io, format!("cannot {action}: {cause}"))
            }
        })
    }
}

/// Quotes a user's value for an error, and keeps it short however long the input was.
pub fn quoted(text: &str) -> String {
    format!("'{}'", shortened(&without_password(text), 60))
}

/// Hides the password in a server's address. A user may give an address where something else was
/// wanted, and the error would repeat it.
fn without_password(text: &str) -> String {
    let hide = |word: &str| {
        let mut word = word.to_owned();
        if let Some(scheme) = word.find("postgres")
            && let Some(slash) = word[scheme..].find(":/").map(|place| scheme + place + 1)
            && let Some((colon, at)) = word[slash..].find(':').zip(word[slash..].rfind('@'))
            && colon < at
        {
            word.replace_range(slash + colon..slash + at, "");
        }
        match word.split_once("password=") {
            Some((before, _)) => format!("{before}password=…"),
            None => word,
        }
    };
    Vec::from_iter(text.split(' ').map(hide)).join(" ")
}

pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
