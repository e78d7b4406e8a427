//! An instant, to the millisecond.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{DateTime, SecondsFormat};

use super::span::Span;
use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;

/// Milliseconds since 1970 in UTC. Arithmetic stops at the years that RFC 3339 can write, so it
/// never overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    const FIRST: i64 = -62_135_596_800_000; // 0001-01-01
    const LAST: i64 = 253_402_128_000_000; // 9999-12-30, which every zone can still write

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::FIRST, Self::LAST))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// Whole hours since 1970.
    pub fn hour(self) -> i64 {
        self.0.div_euclid(Span::HOUR.millis())
    }

    /// The time from `earlier` to this instant, or zero if that is in fact later.
    pub fn since(self, earlier: Self) -> Span {
        Span::from_millis(self.0 - earlier.0)
    }
}

impl Add<Span> for Timestamp {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self::from_millis(self.0.saturating_add(span.millis()))
    }
}

impl Sub<Span> for Timestamp {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self::from_millis(self.0.saturating_sub(span.millis()))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instant = DateTime::from_timestamp_millis(self.0).unwrap_or_default();
        f.write_str(&instant.to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let instant = DateTime::parse_from_rfc3339(text).map_err(|cause| {
            Error::invalid(format!("{} is not an RFC 3339 time: {cause}", quoted(text)))
        })?;
        Ok(Self::from_millis(instant.timestamp_millis()))
    }
}

serde_as_text!(Timestamp);
