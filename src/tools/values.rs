//! The types that an argument can have: the schema of each, and how it is read.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::Argument;
use crate::error::{Error, Result};
use crate::json::{self, Field};
use crate::keyword::{Keyword, keywords};
use crate::markup::DescriptionFormat;
use crate::model::{
    Account, Clearable, Json, Key, Name, Note, Priority, SearchPlace, SecretHash, Sort, Source,
    Stage, Status, StatusChoice, Title,
};
use crate::selection::{NameList, TaskList, TaskRef};
use crate::time::{Span, Timestamp, parse_due, parse_past, parse_start};

pub struct LeaseLength(pub Span);
/// A time in which a bare date is the start of its day.
pub struct StartTime(pub Timestamp);
/// A time in which a bare date is the end of its day.
pub struct DueTime(pub Timestamp);
/// A time in which `monday` is the latest Monday, and `2h` is two hours ago.
pub struct PastTime(pub Timestamp);
/// Lanes or types to select by.
pub struct NameFilter(pub Vec<Name>);

keywords!(
    /// How a client that was written for the LH Tasks plugin says what kind of failure it reports.
    ReasonType as "reason_type" {
        Error = "error" | "failed" | "failure" | "retry" | "retryable" | "transient" | "technical",
        NeedsHuman = "needs_human" | "human",
        Permanent = "permanent",
    }
);

keywords!(ReviewVerdict as "verdict" {
    Accept = "accept",
    Return = "return",
});

/// Lets each type be an argument, given its schema and a function that reads it from text.
macro_rules! scalars {
    ($($type:ty),+ => $schema:expr, $parse:expr) => {
        $(impl Argument for $type {
            fn schema() -> Value {
                $schema
            }

            fn read(field: Field) -> Result<Self> {
                let parse: fn(&str) -> Result<Self> = $parse;
                parse(&field.text()?)
            }
        })+
    };
}

scalars!(Account, Key, Name, Note, Source, Span, StatusChoice, Title => text(), str::parse);
scalars!(
    Clearable, DescriptionFormat, SearchPlace, Priority, ReasonType, ReviewVerdict, Sort, Stage, Status
    => one_of(&Self::words()), str::parse
);
scalars!(TaskRef, TaskList => json!({"type": ["integer", "string"]}), str::parse);
scalars!(String => text(), |text| Ok(text.to_owned()));
scalars!(SecretHash => text(), |text| Ok(Self::of(text)));
scalars!(LeaseLength => text(), |text| Span::parse_positive(text).map(Self));
scalars!(StartTime => text(), |text| parse_start(text).map(Self));
scalars!(DueTime => text(), |text| parse_due(text).map(Self));
scalars!(PastTime => text(), |text| parse_past(text).map(Self));
scalars!(u32 => json!({"type": "integer"}), json::count);
// The only argument that can outgrow a `u32` is a place in a command's output.
scalars!(u64 =>  u32::schema(), |text| {
    let fault = |_| Error::invalid("it is not a number of bytes").hint("use 0 or a next_offset");
    text.trim().parse().map_err(fault)
});

fn text() -> Value {
    json!({"type": "string"})
}

pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

impl Argument for bool {
    const DEFAULT: Option<Self> = Some(false);

    fn schema() -> Value {
        json!({"type": "boolean"})
    }

    fn read(field: Field) -> Result<Self> {
        json::yes_or_no(&field.text()?)
    }
}

impl<T: Argument> Argument for Option<T> {
    const DEFAULT: Option<Self> = Some(None);

    fn schema() -> Value {
        T::schema()
    }

    fn read(field: Field) -> Result<Self> {
        T::read(field).map(Some)
    }
}

impl<T: Argument> Argument for Vec<T> {
    const DEFAULT: Option<Self> = Some(Vec::new());

    fn schema() -> Value {
        json!({"type": "array", "items": T::schema()})
    }

    fn read(field: Field) -> Result<Self> {
        field.items()?.into_iter().map(T::read).collect()
    }
}

impl Argument for NameFilter {
    const DEFAULT: Option<Self> = Some(Self(Vec::new()));

    fn schema() -> Value {
        Vec::<Name>::schema()
    }

    fn read(field: Field) -> Result<Self> {
        // A lone string is split as any list is, and may also be one name with a comma.
        if let Ok(text) = serde_json::from_str::<String>(field.written())
            && !text.starts_with('[')
            && let Ok(list) = text.replace(';', ",").parse()
        {
            return Ok(Self(NameList::flatten([list])));
        }
        let lists = field.items()?.into_iter().map(|item| item.text()?.parse());
        Ok(Self(NameList::flatten(lists.collect::<Result<Vec<_>>>()?)))
    }
}

impl Argument for Json {
    /// Strict clients refuse a schema that has no type, and an array whose items have none.
    fn schema() -> Value {
        json!({
            "type": ["object", "array", "string", "number", "boolean"],
            "items": {"type": ["object", "string", "number", "boolean"]},
        })
    }

    fn read(field: Field) -> Result<Self> {
        if !field.written().starts_with('"') {
            return respelled(field.written())?.parse();
        }
        let text = field.text()?;
        // Models often send an object as a string of JSON.
        if text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<&RawValue>(&text).is_ok()
        {
            return text.parse();
        }
        Self::from_value(&text.into())
    }
}

/// Removes from valid JSON the spaces and the `\u` escapes that a client's encoder chose to add.
/// They should neither be stored nor count against the limit.
fn respelled(json: &str) -> Result<String> {
    let mut plain = String::new();
    let mut rest = json;
    loop {
        let (between, string) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        plain.extend(between.split_ascii_whitespace());
        let mut strings = serde_json::Deserializer::from_str(string).into_iter::<String>();
        match strings.next() {
            None => return Ok(plain),
            Some(Ok(text)) => plain += &serde_json::Value::from(text).to_string(),
            Some(Err(cause)) => {
                return Err(Error::invalid(cause.to_string()).hint("correct its escapes"));
            }
        }
        rest = &string[strings.byte_offset()..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clients_spaces_and_escapes_go_and_digits_and_order_stay() {
        assert_eq!(
            respelled(r#"{"z": [1.10, "caf\u00e9 \"x\" \\"], "a" : "\ud83e\udd80"}"#).unwrap(),
            r#"{"z":[1.10,"café \"x\" \\"],"a":"🦀"}"#
        );
        assert!(respelled(r#"["\ud800"]"#).is_err());
    }
}
