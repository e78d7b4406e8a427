//! Payloads and results: JSON kept as its text, so that no digit and no key's place is lost.

use std::collections::HashMap;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::text::within_large_limit;
use crate::error::{Error, Result};
use crate::hint::Part;

pub const DEEPEST: usize = 100;

/// Valid JSON on one line, within the limits of size and depth.
#[derive(Clone, Debug, Serialize)]
pub struct Json(Box<RawValue>);

impl Json {
    /// Wraps JSON that the queue stored.
    pub fn stored(text: String) -> serde_json::Result<Self> {
        RawValue::from_string(text).map(Self)
    }

    pub fn from_value(value: &Value) -> Result<Self> {
        value.to_string().parse()
    }

    /// Reads the text as JSON if it is JSON, and otherwise as a string.
    pub fn or_string(text: &str) -> Result<Self> {
        if serde_json::from_str::<&RawValue>(text).is_ok() {
            text.parse()
        } else {
            Self::string(text)
        }
    }

    /// The limit applies to the text itself, and not to its escapes.
    pub fn string(text: &str) -> Result<Self> {
        within_large_limit("text", text.len())?;
        serde_json::value::to_raw_value(text)
            .map(Self)
            .map_err(not_json)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.as_str()).unwrap_or_default()
    }

    /// The value at a dotted path such as `files.0.name`, with its text unchanged.
    pub fn at(&self, path: &str) -> Option<Self> {
        let mut raw: &RawValue = &self.0;
        for step in path.split('.') {
            raw = if raw.get().starts_with('[') {
                let items: Vec<&RawValue> = serde_json::from_str(raw.get()).ok()?;
                items.get(step.parse::<usize>().ok()?)?
            } else {
                let fields: HashMap<String, &RawValue> = serde_json::from_str(raw.get()).ok()?;
                fields.get(step)?
            };
        }
        Some(Self(raw.to_owned()))
    }

    /// Gives a string without its quotes, and any other value as JSON.
    pub fn bare(&self) -> String {
        serde_json::from_str(self.as_str()).unwrap_or_else(|_| self.as_str().to_owned())
    }

    /// Adds `fields` to `payload`, which must be an object or missing.
    pub fn merged(payload: Option<Self>, fields: Vec<(String, Value)>) -> Result<Option<Self>> {
        if fields.is_empty() {
            return Ok(payload);
        }
        let Value::Object(mut object) =
            payload.map_or_else(|| serde_json::json!({}), |json| json.to_value())
        else {
            return Err(Error::invalid(
                "fields cannot be added to a payload that is not a JSON object",
            )
            .hint("make the payload an object, like {\"file\":\"a.png\"}"));
        };
        object.extend(fields);
        Self::from_value(&Value::Object(object)).map(Some)
    }
}

fn not_json(cause: serde_json::Error) -> Error {
    Error::invalid(format!("not valid JSON: {cause}")).hint(Part::FixJson)
}

/// The text without the white space between its tokens. `serde_json` can do that only by rewriting the tokens too.
fn compact(text: &str) -> Result<String> {
    let (mut in_string, mut escaped, mut depth) = (false, false, 0_usize);
    let mut compact = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if escaped => escaped = false,
            '\\' if in_string => escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            ' ' | '\t' | '\n' | '\r' => continue,
            _ => {}
        }
        if depth > DEEPEST {
            return Err(
                Error::invalid(format!("the JSON is nested more than {DEEPEST} deep"))
                    .hint("flatten it"),
            );
        }
        compact.push(c);
    }
    Ok(compact)
}

impl FromStr for Json {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        within_large_limit("JSON", text.len())?;
        let compact = compact(text)?;
        // A raw value would let through what `serde_json` then cannot decode: half a surrogate pair, and the keys
        // that it reserves for itself.
        if text.contains("\\u") || text.contains("\"$serde_json::") {
            serde_json::from_str::<Value>(text).map_err(not_json)?;
        }
        serde_json::from_str::<&RawValue>(text).map_err(not_json)?;
        Self::stored(compact).map_err(not_json)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let json = match serde_json::from_str::<String>(raw.get()) {
            Ok(text) => within_large_limit("text", text.len()).map(|()| Self(raw)),
            Err(_) => raw.get().parse(),
        };
        json.map_err(serde::de::Error::custom)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_key_order_and_spaces_in_strings_are_kept() {
        let json: Json = "{ \"z\": 12345678901234567890123.10,\n \"a\": [1E2, \"x \\\" y\"] }"
            .parse()
            .unwrap();
        assert_eq!(
            json.as_str(),
            r#"{"z":12345678901234567890123.10,"a":[1E2,"x \" y"]}"#
        );
        assert_eq!(json.at("a.0").unwrap().bare(), "1E2");
        assert_eq!(json.at("a.1").unwrap().bare(), "x \" y");
        assert_eq!(json.at("a.2"), None);
    }

    #[test]
    fn spaces_cannot_join_two_tokens_into_valid_json() {
        assert!("1 2".parse::<Json>().is_err());
        assert_eq!(Json::or_string("1 2").unwrap().as_str(), "\"1 2\"");
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth)).parse::<Json>();
        assert!(nested(DEEPEST).is_ok());
        assert!(nested(DEEPEST + 1).is_err());
    }

    #[test]
    fn what_could_not_be_decoded_again_is_refused() {
        assert!(r#"{"$serde_json::private::Number":"abc"}"#.parse::<Json>().is_err());
        assert!(r#"{"a":"\ud800"}"#.parse::<Json>().is_err());
    }
}
