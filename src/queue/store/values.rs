//! How the model's types are stored in columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::keyword::Keyword;
use crate::model::{
    Account, Description, EntryId, Event, Json, Key, Name, Note, NoticeKind, Priority, Role, SecretHash, Source, Stage,
    Status, TaskId, Title, Via, Visibility,
};
use crate::time::{Span, Timestamp};

macro_rules! stored {
    ($($name:ty),+: |$this:ident| $to_sql:expr, |$value:ident| $from_sql:expr) => {$(
        impl<'a> From<&'a $name> for ValueRef<'a> {
            fn from($this: &'a $name) -> Self {
                $to_sql
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
                ValueRef::from(self).to_sql(assign)
            }
        }

        impl FromSql for $name {
            fn column_result($value: ValueRef<'_>) -> FromSqlResult<Self> {
                $from_sql
            }
        }
    )+};
}

stored!(Account, Description, Key, Name, Note, Source, Title: |text| Self::Text(text.as_bytes()), |value| value.as_str().map(Self::trusted));
stored!(Event, NoticeKind, Role, Stage, Status, Via, Visibility:
    |keyword| keyword.as_str().into(), |value| value.as_str()?.parse().map_err(FromSqlError::other));
stored!(TaskId, EntryId: |id| Self::Integer(id.0), |value| value.as_i64().map(Self));
stored!(Timestamp, Span: |time| Self::Integer(time.millis()), |value| value.as_i64().map(Self::from_millis));
stored!(SecretHash: |hash| Self::Blob(&hash.0), |value| FromSql::column_result(value).map(Self));
stored!(Json: |json| json.as_str().into(), |value| Self::stored(value.as_str()?.to_owned()).map_err(FromSqlError::other));
stored!(Priority: |priority| Self::Integer(*priority as i64), |value| {
    let rank = value.as_i64()?;
    Self::ALL.iter().copied().find(|priority| *priority as i64 == rank).ok_or(FromSqlError::OutOfRange(rank))
});

/// A structure kept as JSON in one column.
pub struct AsJson<T>(pub T);

impl<T: Serialize> ToSql for AsJson<T> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?
            .to_sql(assign)
    }
}

impl<T: DeserializeOwned> FromSql for AsJson<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A lane or a type as it is stored, where none is the empty text.
pub fn name_or_blank(name: Option<&Name>) -> &str {
    name.map_or("", |name| name)
}

pub fn unless_blank(name: Name) -> Option<Name> {
    Some(name).filter(|name| !name.is_empty())
}
