//! The shared column mapping, in PostgreSQL's terms.
//!
//! Every number is a `bigint`. A `text` cannot hold NUL, which a command's stderr can, so NUL is
//! stored as U+0001 U+0001, and U+0001 as U+0001 U+0002. That keeps the order of texts.

use std::borrow::Cow;
use std::error::Error;

use tokio_postgres::types::{FromSql, ToSql, Type};

use crate::error::Result;
use crate::queue::store::columns::{Value, damaged};

const ESCAPE: char = '\u{1}';

pub enum Parameter {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
    Integers(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
    Blobs(Vec<Option<Vec<u8>>>),
}

impl From<&Value<'_>> for Parameter {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(*number),
            Value::Text(text) => Self::Text(escaped(text)),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Value::Integers(numbers) => Self::Integers(numbers.iter().copied().map(Some).collect()),
            Value::Texts(texts) => {
                Self::Texts(texts.iter().map(|text| Some(escaped(text))).collect())
            }
        }
    }
}

impl Parameter {
    /// One column of many rows as an array, or `None` if it has only nulls, and so no type.
    pub fn column<'a>(values: impl Iterator<Item = &'a Value<'a>> + Clone) -> Option<Self> {
        Some(match values.clone().find(|value| **value != Value::Null)? {
            Value::Integer(_) => Self::Integers(values.map(Value::integer).collect()),
            Value::Text(_) => Self::Texts(values.map(|value| value.text().map(escaped)).collect()),
            _ => Self::Blobs(values.map(|value| value.bytes().map(Vec::from)).collect()),
        })
    }

    pub fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
        match self {
            // The server works its type out.
            Self::Null => (&None::<&str>, Type::UNKNOWN),
            Self::Integer(number) => (number, Type::INT8),
            Self::Text(text) => (text, Type::TEXT),
            Self::Bytes(bytes) => (bytes, Type::BYTEA),
            Self::Integers(numbers) => (numbers, Type::INT8_ARRAY),
            Self::Texts(texts) => (texts, Type::TEXT_ARRAY),
            Self::Blobs(blobs) => (blobs, Type::BYTEA_ARRAY),
        }
    }

    /// The value for a prepared statement, whose types the server has worked out.
    pub fn of_type(&self, kind: &Type) -> &(dyn ToSql + Sync) {
        match (self, kind) {
            (Self::Null, &Type::INT8) => &None::<i64>,
            (Self::Null, &Type::BYTEA) => &None::<&[u8]>,
            _ => self.typed().0,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Null | Self::Integer(_) => size_of::<i64>(),
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Integers(numbers) => size_of_val(numbers.as_slice()),
            Self::Texts(texts) => texts.iter().flatten().map(String::len).sum(),
            Self::Blobs(blobs) => blobs.iter().flatten().map(Vec::len).sum(),
        }
    }
}

fn escaped(text: &str) -> String {
    if !text.contains(['\0', ESCAPE]) {
        return text.to_owned();
    }
    text.replace(ESCAPE, "\u{1}\u{2}")
        .replace('\0', "\u{1}\u{1}")
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return text.into();
    }
    text.replace("\u{1}\u{1}", "\0")
        .replace("\u{1}\u{2}", "\u{1}")
        .into()
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(match *kind {
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => Self::Integer(bool::from_sql(kind, raw)?.into()),
            Type::TEXT | Type::NAME => Self::Text(unescaped(str::from_utf8(raw)?)),
            _ => Self::Bytes(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

pub fn values_of(row: &tokio_postgres::Row) -> Result<Vec<Value<'_>>> {
    let values = (0..row.len()).map(|place| row.try_get(place));
    values.collect::<Result<_, _>>().map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_stored_without_nul_and_comes_back_in_the_same_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            (0..random.usize(..6))
                .map(|_| random.char('\0'..='\u{3}'))
                .collect()
        };
        for _ in 0..10_000 {
            let (one, other) = (text(), text());
            assert!(!escaped(&one).contains('\0'));
            assert_eq!(unescaped(&escaped(&one)), one);
            assert_eq!(escaped(&one).cmp(&escaped(&other)), one.cmp(&other));
        }
    }
}
