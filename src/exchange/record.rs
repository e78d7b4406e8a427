//! One row, object or item of a file, with the names that the file gives its values.

use std::rc::Rc;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::columns::Target;
use crate::error::Result;
use crate::json::{Field, Fields};

/// Takes a record's line, and the record or a fault that does not keep the rest from being read.
pub type Visit<'a> = &'a mut dyn FnMut(u64, Result<RawRecord>) -> Result<()>;

#[derive(Debug, Default)]
pub struct RawRecord {
    /// The named values, in the file's order. A name may repeat.
    pub cells: Vec<(Rc<str>, Field)>,
    /// Values that have no name in the file, and whose meaning the reader knows.
    pub known: Vec<(Target, Field)>,
}

/// What a reader learns of a file besides its records.
#[derive(Debug, Default)]
pub struct FileFacts {
    pub header: Vec<Rc<str>>,
    pub rows_above_header: usize,
    /// Entries that say something, but are no task and belong to none.
    pub other_entries: u64,
    /// What a folder has besides the task files that were read.
    pub left_out: Vec<String>,
    /// Whether task files came without the settings of their project.
    pub lacks_project: bool,
}

impl RawRecord {
    pub fn push(&mut self, name: &str, text: &str) {
        self.cells.push((name.into(), Field::Text(text.to_owned())));
    }

    pub fn give(&mut self, target: Target, text: &str) {
        self.known.push((target, Field::Text(text.to_owned())));
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        let mut names = self.cells.iter().map(|(name, _)| name);
        names.position(|other| other.eq_ignore_ascii_case(name))
    }

    pub fn cell(&self, name: &str) -> Option<&Field> {
        Some(&self.cells[self.place_of(name)?].1)
    }

    /// Removes the cell of this name, and returns its text.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let (_, field) = self.cells.remove(self.place_of(name)?);
        field.text().ok().map(Into::into)
    }
}

/// A map would lose the order of the fields, and hide one that is given twice.
impl<'de> Deserialize<'de> for RawRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RawRecord {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object with a title")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, raw)) = map.next_entry::<String, _>()? {
            if self.cells.len() == Fields::MOST {
                let fault = format!("more than {} fields", Fields::MOST);
                return Err(serde::de::Error::custom(fault));
            }
            self.cells.push((name.into(), Field::Json(raw)));
        }
        Ok(self)
    }
}
