//! Named values on the way in: a row of an import, or the arguments of an MCP tool.

use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result, quoted, shortened};
use crate::keyword::normalise;
use crate::model::{Description, DescriptionFormat, Json, NewTask};
use crate::time::{parse_due, parse_start};

#[derive(Debug)]
pub enum Field {
    Json(Box<RawValue>),
    /// A cell of a spreadsheet, which has no type but the one that its column gives it.
    Text(String),
}

impl Field {
    /// A single value as text, so that `7` and `"7"` read the same.
    pub fn text(self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Json(raw) if raw.get().starts_with(['[', '{']) => {
                Err(Error::invalid("it is a list or an object").hint("give a single value"))
            }
            Self::Json(raw) if raw.get().starts_with('"') => serde_json::from_str(raw.get()).map_err(unreadable),
            Self::Json(raw) => Ok(raw.get().to_owned()),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Json(raw) if raw.get().starts_with(|c: char| c.is_ascii_digit()))
    }

    /// The items of a JSON array, or of text with commas or semicolons between them.
    fn items(self) -> Result<Vec<Self>> {
        const MOST: usize = 100_000;
        let text = match self {
            Self::Json(raw) if raw.get().starts_with('[') => raw.get().to_owned(),
            number if number.is_number() => return Ok(vec![number]),
            other => other.text()?,
        };
        if text.matches([',', ';']).nth(MOST).is_some() {
            return Err(Error::invalid(format!("the list has more than {MOST} items")).hint("shorten it"));
        }
        Ok(match serde_json::from_str::<Vec<Box<RawValue>>>(&text) {
            Ok(items) => items.into_iter().map(Self::Json).collect(),
            Err(_) => {
                let items = text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty());
                items.map(|item| Self::Text(item.to_owned())).collect()
            }
        })
    }

    fn into_value(self) -> Result<Value> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Json(raw) => Ok(raw.get().parse::<Json>()?.to_value()),
        }
    }
}

fn unreadable(cause: serde_json::Error) -> Error {
    Error::invalid(cause.to_string()).hint("correct its escapes")
}

#[derive(Debug)]
struct Named {
    /// The JSON name that `written` stands for.
    name: String,
    written: String,
    field: Field,
}

/// Each field is taken once, and whatever is left is unknown.
#[derive(Debug, Default)]
pub struct Fields(Vec<Named>);

impl Fields {
    pub const MOST: usize = 16_384;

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

    pub fn push(&mut self, written: String, field: Field) {
        self.0.push(Named { name: Self::canonical(&written), written, field });
    }

    pub fn remaining(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|named| named.written.as_str())
    }

    pub fn into_values(self) -> Result<Vec<(String, Value)>> {
        let value = |Named { written, field, .. }| match field.into_value() {
            Ok(value) => Ok((written, value)),
            Err(error) => Err(error.at(shortened(&written, 60))),
        };
        self.0.into_iter().map(value).collect()
    }

    /// `null` and an empty string count as absent. An error names the field.
    pub fn take<T>(&mut self, name: &str, read: impl FnOnce(Field) -> Result<T>) -> Result<Option<T>> {
        let mut found = self
            .0
            .extract_if(.., |named| named.name == name)
            .filter(|named| !matches!(&named.field, Field::Json(raw) if matches!(raw.get(), "null" | "\"\"")));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(Error::invalid(format!(
                "{} and {} both give the {name}",
                quoted(&first.written),
                quoted(&second.written)
            ))
            .hint("keep one of them")),
            (only, _) => only.map(|named| read(named.field).map_err(|error| error.at(name))).transpose(),
        }
    }

    pub fn parse_with<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.take(name, |field| parse(&field.text()?))
    }

    pub fn parse<T: FromStr<Err = Error>>(&mut self, name: &str) -> Result<Option<T>> {
        self.parse_with(name, str::parse)
    }

    pub fn require<T: FromStr<Err = Error>>(&mut self, name: &str) -> Result<T> {
        self.parse(name)?
            .ok_or_else(|| Error::invalid(format!("{name} is missing")).hint(format!("give {name} a value")))
    }

    pub fn list_with<T>(&mut self, name: &str, read: impl Fn(Field) -> Result<T>) -> Result<Vec<T>> {
        Ok(self.take(name, |field| field.items()?.into_iter().map(read).collect())?.unwrap_or_default())
    }

    pub fn list<T: FromStr<Err = Error>>(&mut self, name: &str) -> Result<Vec<T>> {
        self.list_with(name, |item| item.text()?.parse())
    }

    pub fn count(&mut self, name: &str) -> Result<Option<u32>> {
        self.parse_with(name, |text| {
            // A spreadsheet may save 2 as 2.0 or 2.00E+00.
            let whole = text.trim().parse::<f64>().ok().filter(|number| f64::from(*number as u32) == *number);
            whole
                .map(|number| number as u32)
                .ok_or_else(|| Error::invalid(format!("{} is not a count", quoted(text))).hint("use 0, 1, 2 and so on"))
        })
    }

    pub fn yes_or_no(&mut self, name: &str) -> Result<Option<bool>> {
        self.parse_with(name, |text| match normalise(text).as_str() {
            "true" | "yes" | "y" | "1" => Ok(true),
            "false" | "no" | "n" | "0" => Ok(false),
            _ => Err(Error::invalid(format!("{} is neither true nor false", quoted(text))).hint("use true or false")),
        })
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.yes_or_no(name)?.unwrap_or(false))
    }

    pub fn json(&mut self, name: &str) -> Result<Option<Json>> {
        self.take(name, |field| match field {
            Field::Json(raw) => raw.get().parse(),
            Field::Text(text) => text.parse(),
        })
    }

    pub fn description(&mut self, usual_format: DescriptionFormat) -> Result<Option<Description>> {
        let format = self.parse("description_format")?.unwrap_or(usual_format);
        self.parse_with("description", |text| format.read(text))
    }

    /// The fields that `add` can set, except `blocked_by`, with `defaults` for those that are absent.
    pub fn new_task(&mut self, defaults: &NewTask, format: DescriptionFormat) -> Result<NewTask> {
        let defaults = defaults.clone();
        Ok(NewTask {
            title: self.parse("title")?,
            description: self.description(format)?.or(defaults.description),
            payload: self.json("payload")?.or(defaults.payload),
            lane: self.parse("lane")?.or(defaults.lane),
            kind: self.parse("type")?.or(defaults.kind),
            priority: self.parse("priority")?.or(defaults.priority),
            assigned_to: self.parse("assigned_to")?.or(defaults.assigned_to),
            max_retries: self.count("max_retries")?.or(defaults.max_retries),
            blocked_by: defaults.blocked_by,
            scheduled_for: self.parse_with("scheduled_for", parse_start)?.or(defaults.scheduled_for),
            due_at: self.parse_with("due_at", parse_due)?.or(defaults.due_at),
            requires_review: self.yes_or_no("requires_review")?.or(defaults.requires_review),
            source: self.parse("source")?.or(defaults.source),
            source_id: self.parse("source_id")?.or(defaults.source_id),
            key: self.parse("key")?,
            status: self.parse("status")?.or(defaults.status),
            stage: self.parse("stage")?.or(defaults.stage),
        })
    }
}

/// A map would lose the order of the fields, and hide one that is given twice.
impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object with a title")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, raw)) = map.next_entry()? {
            if self.0.len() == Self::MOST {
                return Err(serde::de::Error::custom(format!("more than {} fields", Self::MOST)));
            }
            self.push(name, Field::Json(raw));
        }
        Ok(self)
    }
}
