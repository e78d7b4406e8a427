//! The members of a JSON object, with their values left as text.
//!
//! A tree of values can take a hundred times the size of its text, and a map would hide a name that
//! is given twice.

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

const MOST_MEMBERS: usize = 1024;

type Members<'text> = Vec<(String, &'text RawValue)>;

/// Returns the members that come before any fault, in order, and that fault.
pub fn members(object: &str) -> (Members<'_>, Option<serde_json::Error>) {
    let mut found = Vec::new();
    let mut reader = serde_json::Deserializer::from_str(object);
    let outcome = reader.deserialize_map(Collector(&mut found));
    (found, outcome.and_then(|()| reader.end()).err())
}

struct Collector<'a, 'text>(&'a mut Members<'text>);

impl<'text> Visitor<'text> for Collector<'_, 'text> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("one JSON object")
    }

    fn visit_map<A: MapAccess<'text>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(member) = map.next_entry()? {
            if self.0.len() == MOST_MEMBERS {
                return Err(A::Error::custom(format!("more than {MOST_MEMBERS} names")));
            }
            self.0.push(member);
        }
        Ok(())
    }
}
