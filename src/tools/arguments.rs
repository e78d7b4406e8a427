//! A tool's arguments as a struct, read as leniently as a row of an import.
//!
//! Serde is not used, because its errors would lose their hints, and a flattened struct would lose
//! the text of a payload.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::json::{Field, Fields};

/// The type of one argument.
pub trait Argument: Sized {
    /// The value of an argument that is left out. Without one, leaving it out is an error.
    const DEFAULT: Option<Self> = None;

    fn schema() -> Value;

    fn read(field: Field) -> Result<Self>;
}

/// One argument under a name, or a struct of them, which ignores the name.
pub trait Arguments: Sized {
    const DOC: &str = "";

    /// `shown` replaces the schema that the argument's type would give.
    fn declare(schema: &mut Schema, name: &'static str, doc: &str, shown: Option<Value>);

    fn take(given: &mut Fields, name: &str) -> Result<Self>;
}

impl<T: Argument> Arguments for T {
    fn declare(schema: &mut Schema, name: &'static str, doc: &str, shown: Option<Value>) {
        let mut property = shown.unwrap_or_else(T::schema);
        if !doc.is_empty() {
            property["description"] = doc.trim().into();
        }
        schema.properties.insert(name.to_owned(), property);
        if T::DEFAULT.is_none() {
            schema.required.push(name);
        }
    }

    fn take(given: &mut Fields, name: &str) -> Result<Self> {
        let value = given.take(name, T::read)?;
        value.or(T::DEFAULT).ok_or_else(|| missing(name))
    }
}

pub fn missing(name: &str) -> Error {
    Error::invalid(format!("{name} is missing")).hint(format!("give {name} a value"))
}

/// The JSON Schema of a tool's arguments.
#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "object")]
pub struct Schema {
    pub(super) properties: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) required: Vec<&'static str>,
}

/// Declares a struct of arguments. A field may be another such struct, whose arguments join these.
///
/// An agent reads the doc comments, as the descriptions of the tool and of its arguments. Every word
/// costs it context, so they say only what the names do not. `#[schema(…)]` shows an agent a
/// narrower or shorter schema than the field's type has.
macro_rules! arguments {
    ($(#[doc = $doc:literal])* $visibility:vis struct $name:ident {
        $($(#[doc = $field_doc:literal])* $(#[schema($shown:expr)])? $field:ident: $type:ty,)*
    }) => {
        $visibility struct $name {
            $($field: $type,)*
        }

        impl $crate::tools::arguments::Arguments for $name {
            const DOC: &str = concat!($($doc),*);

            #[allow(unused_variables, reason = "a tool may have no arguments")]
            fn declare(schema: &mut $crate::tools::arguments::Schema, _: &str, _: &str, _: Option<Value>) {
                $(<$type as $crate::tools::arguments::Arguments>::declare(
                    schema,
                    stringify!($field).trim_start_matches("r#"),
                    concat!($($field_doc),*),
                    None$(.or(Some($shown)))?,
                );)*
            }

            #[allow(unused_variables, reason = "a tool may have no arguments")]
            fn take(given: &mut $crate::json::Fields, _: &str) -> $crate::error::Result<Self> {
                Ok(Self {
                    $($field: $crate::tools::arguments::Arguments::take(
                        given,
                        stringify!($field).trim_start_matches("r#"),
                    )?,)*
                })
            }
        }
    };
}

pub(super) use arguments;
