//! One column of a row, in either database.

use std::borrow::Cow;

use crate::error::{Code, Error};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    /// The last two are sets, which are bound but never stored.
    Integers(Vec<i64>),
    Texts(Vec<String>),
}

impl Value<'_> {
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Damaged, format!("the queue is damaged: {cause}"))
        .hint("keep a copy of it, and restore a backup or an export in its place")
}
