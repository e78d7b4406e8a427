//! Named values on the way in: a row of an import, or the arguments of a tool.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result, quoted};
use crate::keyword::normalise;
use crate::model::{Json, LARGE_TEXT_BYTES};

#[derive(Clone, Debug)]
pub enum Field {
    Json(Box<RawValue>),
    /// A cell of a spreadsheet, which has no type but the one that its column gives it.
    Text(String),
}

impl Field {
    /// Reads a single value as text, so that `7` and `"7"` read the same.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        let Self::Json(raw) = self else {
            return Ok(self.written().into());
        };
        match raw.get().as_bytes() {
            [b'[' | b'{', ..] => {
                Err(Error::invalid("it is a list or an object").hint("give a single value"))
            }
            [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => {
                Ok(raw.get()[1..=inside.len()].into())
            }
            [b'"', ..] => match serde_json::from_str(raw.get()) {
                Ok(text) => Ok(Cow::Owned(text)),
                Err(cause) => Err(Error::invalid(cause.to_string()).hint("correct its escapes")),
            },
            _ => Ok(raw.get().into()),
        }
    }

    /// Reads any value as text. A list or an object gives its JSON.
    pub fn as_text(&self) -> Cow<'_, str> {
        self.text().unwrap_or_else(|_| self.written().into())
    }

    /// Reads the value as JSON, even if a cell holds it as text. A value too large to parse stays text.
    pub fn as_value(&self) -> Value {
        let text = self.as_text();
        let is_json = text.starts_with(['[', '{']) || self.is_number();
        if is_json
            && text.len() <= 2 * LARGE_TEXT_BYTES
            && let Ok(value) = serde_json::from_str(&text)
        {
            return value;
        }
        text.into()
    }

    pub fn written(&self) -> &str {
        match self {
            Self::Json(raw) => raw.get(),
            Self::Text(text) => text,
        }
    }

    /// `null` and an empty string count as absent.
    pub fn is_absent(&self) -> bool {
        match self {
            Self::Json(raw) => matches!(raw.get(), "null" | "\"\""),
            Self::Text(text) => text.is_empty(),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Json(raw) if raw.get().starts_with(|c: char| c.is_ascii_digit()))
    }

    /// The items of a JSON array, or of text with commas or semicolons between them.
    pub fn items(self) -> Result<Vec<Self>> {
        const MOST: usize = 100_000;
        let text = match self {
            Self::Json(raw) if raw.get().starts_with('[') => raw.get().to_owned(),
            number if number.is_number() => return Ok(vec![number]),
            other => other.text()?.into_owned(),
        };
        if text.matches([',', ';']).nth(MOST).is_some() {
            return Err(
                Error::invalid(format!("the list has more than {MOST} items")).hint("shorten it"),
            );
        }
        if let Ok(items) = serde_json::from_str::<Vec<Box<RawValue>>>(&text) {
            return Ok(items.into_iter().map(Self::Json).collect());
        }
        let items = text.split([',', ';']).map(str::trim).map(Self::from);
        Ok(items.filter(|item| !item.is_absent()).collect())
    }

    pub fn into_value(self) -> Result<Value> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Json(raw) => Ok(raw.get().parse::<Json>()?.to_value()),
        }
    }
}

impl From<&str> for Field {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&Value> for Field {
    fn from(value: &Value) -> Self {
        serde_json::value::to_raw_value(value).map_or(Self::Text(String::new()), Self::Json)
    }
}

pub fn count(text: &str) -> Result<u32> {
    // A spreadsheet may save 2 as 2.0 or 2.00E+00.
    match text.trim().parse::<f64>() {
        Ok(number) if f64::from(number as u32) == number => Ok(number as u32),
        _ => Err(Error::invalid(format!("{} is not a count", quoted(text)))
            .hint("use 0, 1, 2 and so on")),
    }
}

pub fn yes_or_no(text: &str) -> Result<bool> {
    match normalise(text).as_str() {
        "true" | "yes" | "y" | "1" => Ok(true),
        "false" | "no" | "n" | "0" => Ok(false),
        _ => Err(
            Error::invalid(format!("{} is neither true nor false", quoted(text)))
                .hint("use true or false"),
        ),
    }
}

/// The arguments of a call, under their JSON names. Each is taken once.
#[derive(Debug)]
pub struct Fields(pub Vec<(String, Field)>);

impl Fields {
    /// The most fields in a row of an import.
    pub const MOST: usize = 16_384;

    /// The JSON name that a column or an argument stands for.
    pub fn canonical(written: &str) -> String {
        let name = normalise(written);
        match name.as_str() {
            "queue" => "lane".to_owned(),
            "task_type" => "type".to_owned(),
            "due_date" => "due_at".to_owned(),
            "source_plugin" => "source".to_owned(),
            "source_post_id" => "source_id".to_owned(),
            _ => name,
        }
    }

    /// Removes and reads the field with this name, if it is given. An error names the field.
    pub fn take<T>(&mut self, name: &str, read: fn(Field) -> Result<T>) -> Result<Option<T>> {
        let mut found = (self.0)
            .extract_if(.., |(other, _)| other == name)
            .filter(|(_, field)| !field.is_absent());
        let Some((_, field)) = found.next() else {
            return Ok(None);
        };
        if found.next().is_some() {
            let fault = format!("two arguments both give the {name}");
            return Err(Error::invalid(fault).hint("keep one of them"));
        }
        read(field).map(Some).map_err(|error| error.at(name))
    }
}
