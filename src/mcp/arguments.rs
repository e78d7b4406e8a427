//! A tool's arguments as a struct, read as leniently as a row of an import.
//!
//! `arguments!` declares the struct. Its doc comments and field types become the tool's schema,
//! and each field is read by its type's `Argument`. Serde is not used, because its errors would
//! lose their hints, and a flattened struct would lose the text of a payload.

use schemars::{Schema, json_schema};
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::json::{Field, Fields};
use crate::markup::DescriptionFormat;
use crate::model::{
    Account, Clearable, Json, Key, Name, Note, Place, Priority, Proof, SecretHash, Sort, Source,
    Stage, Status, StatusChoice, Title,
};
use crate::selection::{NameList, TaskList, TaskRef};
use crate::time::{Span, Timestamp, parse_due, parse_past, parse_start};

/// A field marked `#[schemars(flatten)]` is another such struct, whose arguments join these.
macro_rules! arguments {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        #[derive(schemars::JsonSchema)]
        #[schemars(transform = $name::excuse_defaults)]
        $(#[$meta])*
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        impl $name {
            fn excuse_defaults(schema: &mut schemars::Schema) {
                $(if <$type as $crate::mcp::arguments::Argument>::HAS_DEFAULT {
                    let name = stringify!($field).trim_start_matches("r#");
                    $crate::mcp::schema::make_optional(schema, name);
                })*
            }
        }

        impl $crate::mcp::arguments::Argument for $name {
            fn take(given: &mut $crate::json::Fields, _: &str) -> $crate::error::Result<Self> {
                Ok(Self {
                    $($field: $crate::mcp::arguments::Argument::take(
                        given,
                        stringify!($field).trim_start_matches("r#"),
                    )?,)*
                })
            }
        }
    };
}

/// Lets a type be an argument, given its schema and a function that reads it from text.
macro_rules! scalar {
    ($type:ty, $schema:expr, $parse:expr) => {
        $crate::mcp::arguments::schema_of!($type, $schema);

        impl $crate::mcp::arguments::Scalar for $type {
            fn read(field: $crate::json::Field) -> $crate::error::Result<Self> {
                let parse: fn(&str) -> $crate::error::Result<Self> = $parse;
                parse(&field.text()?)
            }
        }
    };
}

macro_rules! schema_of {
    ($type:ty, $schema:expr) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $schema
            }
        }
    };
}

/// Types that are read with `FromStr`.
macro_rules! texts {
    ($($type:ty),+) => {
        $($crate::mcp::arguments::scalar!($type, $crate::mcp::arguments::text(), str::parse);)+
    };
}

/// Enums made by `keywords!`.
macro_rules! choices {
    ($($type:ty),+) => {
        $($crate::mcp::arguments::scalar!(
            $type,
            schemars::json_schema!({
                "type": "string",
                "enum": <$type as $crate::keyword::Keyword>::words(),
            }),
            str::parse
        );)+
    };
}

pub(super) use {arguments, choices, scalar, schema_of};

pub trait Argument: Sized {
    /// Whether it may be left out though it is no `Option`.
    const HAS_DEFAULT: bool = false;

    fn take(given: &mut Fields, name: &str) -> Result<Self>;
}

/// One value. As a field it is required, unless it is in an `Option` or a `Vec`.
pub trait Scalar: Sized {
    fn read(field: Field) -> Result<Self>;
}

impl<T: Scalar> Argument for T {
    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.take(name, T::read)?.ok_or_else(|| missing(name))
    }
}

pub fn missing(name: &str) -> Error {
    Error::invalid(format!("{name} is missing")).hint(format!("give {name} a value"))
}

impl<T: Scalar> Argument for Option<T> {
    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.take(name, T::read)
    }
}

impl<T: Scalar> Argument for Vec<T> {
    const HAS_DEFAULT: bool = true;

    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.list_with(name, T::read)
    }
}

impl Argument for bool {
    const HAS_DEFAULT: bool = true;

    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.flag(name)
    }
}

impl Argument for Option<bool> {
    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.yes_or_no(name)
    }
}

impl Argument for Option<u32> {
    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        given.count(name)
    }
}

impl Scalar for String {
    fn read(field: Field) -> Result<Self> {
        field.text().map(Into::into)
    }
}

pub fn text() -> Schema {
    json_schema!({"type": "string"})
}

pub struct Token(pub Proof);
pub struct Lease(pub Span);
/// A bare date is the start of its day.
pub struct StartTime(pub Timestamp);
/// A bare date is the end of its day.
pub struct DueTime(pub Timestamp);
/// `monday` is the latest one, and `2h` is two hours ago.
pub struct PastTime(pub Timestamp);

texts!(Account, Key, Name, Note, Source, Span, StatusChoice, Title);
choices!(
    Clearable,
    DescriptionFormat,
    Place,
    Priority,
    Sort,
    Stage,
    Status
);
scalar!(
    TaskRef,
    json_schema!({"type": ["integer", "string"]}),
    str::parse
);
scalar!(
    TaskList,
    json_schema!({"type": ["integer", "string"]}),
    str::parse
);
scalar!(Lease, text(), |text| Span::parse_positive(text).map(Self));
scalar!(StartTime, text(), |text| parse_start(text).map(Self));
scalar!(PastTime, text(), |text| parse_past(text).map(Self));
scalar!(DueTime, text(), |text| parse_due(text).map(Self));
scalar!(Token, text(), |text| {
    Ok(Self(Proof::Token(SecretHash::of(text))))
});

/// Lanes or types to select by.
pub struct Names(pub Vec<Name>);

schema_of!(Names, json_schema!({"type": "array", "items": text()}));

impl Argument for Names {
    const HAS_DEFAULT: bool = true;

    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        let lists = given.take(name, |field| {
            let mut lists: Vec<NameList> = Vec::new();
            // A lone string is split as any list is, and may also be one name with a comma.
            if let Field::Json(raw) = &field
                && let Ok(text) = serde_json::from_str::<String>(raw.get())
                && !text.starts_with('[')
                && let Ok(list) = text.replace(';', ",").parse()
            {
                return Ok(vec![list]);
            }
            for item in field.items()? {
                lists.push(item.text()?.parse()?);
            }
            Ok(lists)
        })?;
        Ok(Self(NameList::flatten(lists.unwrap_or_default())))
    }
}

// Strict clients refuse a schema that has no type, and an array whose items have none.
schema_of!(
    Json,
    json_schema!({
        "type": ["object", "array", "string", "number", "boolean"],
        "items": {"type": ["object", "string", "number", "boolean"]},
    })
);

impl Scalar for Json {
    fn read(field: Field) -> Result<Self> {
        match field {
            Field::Json(raw) if !raw.get().starts_with('"') => respelled(raw.get())?.parse(),
            string => {
                let text = string.text()?;
                // Models often send an object as a string of JSON.
                let is_nested = text.trim_start().starts_with(['{', '['])
                    && serde_json::from_str::<&RawValue>(&text).is_ok();
                if is_nested {
                    text.parse()
                } else {
                    Self::from_value(&text.into())
                }
            }
        }
    }
}

/// Valid JSON without the spaces and the `\u` escapes that a client's encoder chose to add, which
/// should neither be stored nor count against the limit.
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
