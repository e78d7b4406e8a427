//! A failure to log in, with what to try next.

use std::io;

use crate::error::{Code, Error};

pub struct Refusal {
    pub error: Error,
    pub next: Fallback,
}

/// What may succeed where a login has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Fallback {
    WithoutTls,
    OtherIp,
    OtherHost,
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        Self {
            error: unreachable(cause.to_string()),
            next: Fallback::OtherIp,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let next = Fallback::OtherHost;
        Self { error, next }
    }
}

pub fn unreachable(message: impl Into<String>) -> Error {
    Error::new(Code::Unreachable, message)
}
