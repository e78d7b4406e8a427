//! The cells of a record that go into its task's payload.

use serde_json::Value;

use super::mapping::Extra;
use crate::error::{Result, shortened};
use crate::json::Field;
use crate::model::{Json, LARGE_TEXT_BYTES, within_large_limit};

/// Returns `payload` with the cells that gave no field. A name that repeats gets a list.
pub fn with_extras(payload: Option<Json>, mut extras: Vec<Extra>) -> Result<Option<Json>> {
    let bytes = |extras: &[Extra]| {
        let size = |(column, field): &Extra| column.name.len() + field.written().len();
        extras.iter().map(size).sum::<usize>()
    };
    if bytes(&extras) > LARGE_TEXT_BYTES - LARGE_TEXT_BYTES / 16 {
        extras.retain(|(column, _)| !column.is_copy);
    }
    // Parsing takes many times the size, so the size is judged first, with room for white space.
    within_large_limit("JSON", bytes(&extras).div_ceil(2))?;
    let mut fields = serde_json::Map::new();
    for (column, field) in extras {
        let name = &*column.name;
        let is_cell = matches!(field, Field::Text(_));
        let value = field
            .into_value()
            .map_err(|fault| fault.at(shortened(name, 60)))?;
        match fields.get_mut(name) {
            Some(Value::Array(earlier)) if is_cell => earlier.push(value),
            Some(earlier) if is_cell => *earlier = Value::Array(vec![earlier.take(), value]),
            _ => _ = fields.insert(name.to_owned(), value),
        }
    }
    Json::merged(payload, fields.into_iter().collect())
}
