//! The values that take one column each.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::params::Param;
use super::value::{Value, damaged};
use crate::error::{Error, Result, shortened};
use crate::keyword::Keyword;
use crate::model::{
    Account, AddOnly, Command, Description, EdgeKind, EntryId, Event, History, Host, Json, Keep,
    Key, MessageFormat, Name, Note, NoticeKind, NoticeScope, Origin, Outcome, Outlook, Priority,
    Prospect, Question, ReviewPolicy, Role, RuleId, RunsOn, SecretHash, SecretKind, SendingPace,
    Setup, Site, Source, Splits, Stage, Status, StopCause, Stream, TaskId, Template, Title, Via,
    Visibility, Wanted, WorkerId, Workflow,
};
use crate::time::{Recurrence, Span, Timestamp};

pub trait Scalar: Sized {
    /// How `None` is stored.
    const NONE: Value<'static> = Value::Null;

    fn to_value(&self) -> Value<'_>;

    /// `None` if the value is not one that `to_value` gives.
    fn decode(value: &Value) -> Option<Self>;

    fn from_value(value: &Value) -> Result<Self> {
        Self::decode(value).ok_or_else(|| unreadable(value, std::any::type_name::<Self>()))
    }
}

/// What one column of an answer can be read as.
pub trait FromValue: Sized {
    fn read(value: &Value) -> Result<Self>;
}

impl<T: Scalar> FromValue for T {
    fn read(value: &Value) -> Result<Self> {
        T::from_value(value)
    }
}

impl FromValue for Account {
    fn read(value: &Value) -> Result<Self> {
        String::from_value(value).map(Self::trusted)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn read(value: &Value) -> Result<Self> {
        match value {
            Value::Null => Ok(None),
            value => T::read(value).map(Some),
        }
    }
}

fn unreadable(value: &Value, kind: &str) -> Error {
    let value = shortened(&format!("{value:?}"), 60);
    let kind = kind.rsplit("::").next().unwrap_or_default();
    damaged(format!("it has {value} in place of a {kind}"))
}

fn text(text: &str) -> Value<'_> {
    Value::Text(Cow::Borrowed(text))
}

/// The model's structures have only text for keys, so they always serialise.
fn as_json(value: &impl Serialize) -> Value<'static> {
    Value::Text(serde_json::to_string(value).unwrap_or_default().into())
}

fn from_json<T: DeserializeOwned>(value: &Value) -> Option<T> {
    serde_json::from_str(value.text()?).ok()
}

macro_rules! scalars {
    ($($name:ty),+: |$this:ident| $encode:expr, |$value:ident| $decode:expr $(, none: $none:expr)?) => {
        scalars!(@each [$($name),+] {
            $(const NONE: Value<'static> = $none;)?

            fn to_value(&self) -> Value<'_> {
                let $this = self;
                $encode
            }

            fn decode($value: &Value) -> Option<Self> {
                $decode
            }
        });
    };
    (@each [$($name:ty),+] $body:tt) => {$(
        impl Scalar for $name $body

        impl Param for $name {
            fn param(&self) -> Value<'_> { Scalar::to_value(self)
            }
        }
    )+};
}

scalars!(i64: |number| Value::Integer(*number), |value| value.integer());
scalars!(i32, u32: |number| Value::Integer(i64::from(*number)), |value| Self::try_from(value.integer()?).ok());
scalars!(u64: |number| Value::Integer(number.cast_signed()), |value| value.integer()?.try_into().ok());
scalars!(bool: |flag| Value::Integer(i64::from(*flag)), |value| Some(value.integer()? != 0));
scalars!(TaskId, EntryId, RuleId, WorkerId: |id| Value::Integer(id.0), |value| value.integer().map(Self));
scalars!(Timestamp, Span:
    |time| Value::Integer(time.millis()), |value| value.integer().map(Self::from_millis));
scalars!(EdgeKind, Origin, Outlook, Priority:
    |keyword| Value::Integer(*keyword as i64),
    |value| Self::ALL.get(usize::try_from(value.integer()?).ok()?).copied());

scalars!(Prospect:
|prospect| Value::Integer(match prospect {
    Self::Ended => -1,
    Self::Clear => 0,
    Self::Behind(id) => id.0,
}),
|value| match value.integer()? {
    -1 => Some(Self::Ended),
    0 => Some(Self::Clear),
    id => (id > 0).then_some(Self::Behind(TaskId(id))),
});

scalars!(String: |string| text(string), |value| value.text().map(str::to_owned));
scalars!(Description, Host, Key, Note, Source, Title:
    |string| text(string), |value| value.text().map(Self::trusted));
// No name is '' and not NULL, so that one comparison steps from each lane or type to the next.
scalars!(Name:
    |name| text(name), |value| value.text().map(Self::trusted), none: Value::Text(Cow::Borrowed("")));
scalars!(Event, MessageFormat, NoticeKind, Outcome, ReviewPolicy, Role, SecretKind, Stage, Status, StopCause, Stream, Via, Visibility:
    |keyword| text(keyword.as_str()), |value| value.text()?.parse().ok());
scalars!(AddOnly: |lanes| as_json(lanes), |value| from_json(value));
scalars!(Keep, Site: |shown| Value::Text(shown.to_string().into()), |value| value.text()?.parse().ok());
scalars!(RunsOn:
|place| match place {
    Self::AnyHost => text(""),
    Self::Host(host) => text(host),
},
|value| match value.text()? {
    "" => Some(Self::AnyHost),
    host => Some(Self::Host(Host::trusted(host))),
});

scalars!(SecretHash: |hash| Value::Bytes(&hash.0), |value| value.bytes()?.try_into().ok().map(Self));
scalars!(Vec<u8>: |bytes| Value::Bytes(bytes), |value| value.bytes().map(Self::from));

scalars!(Json: |json| text(json.as_str()), |value| Self::stored(value.text()?.to_owned()).ok());
scalars!(Command, Question, Setup, Splits, Workflow, Recurrence, Template, Wanted: |structure| as_json(structure), |value| from_json(value));
scalars!(History, NoticeScope, SendingPace: |structure| as_json(structure), |value| from_json(value));
scalars!(Vec<Account>, Vec<Name>, Vec<TaskId>, serde_json::Map<String, serde_json::Value>:
    |items| if items.is_empty() { Value::Null } else { as_json(items) },
    |value| if *value == Value::Null { Some(Self::new()) } else { from_json(value) });
