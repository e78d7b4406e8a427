//! How the model's values become rows, in any database.
//!
//! `scalars` maps each simple type to one column, and `records` lists the fields of each structure,
//! once. The names of the columns, the writing of a row and its reading all come from that list.

mod params;
mod records;
mod scalars;
mod value;

pub(super) use params::params;
pub use params::{Param, Params, SetMember, set_of};
pub use records::{DERIVED_COLUMNS, derived_values, pool_key};
pub use scalars::{FromValue, Scalar};
pub use value::{Value, damaged};

use crate::error::Result;
use crate::model::{Account, NO_LANE, Name};

pub struct Row<'a>(pub &'a [Value<'a>]);

impl Row<'_> {
    /// The row without its first `width` columns.
    pub fn after(&self, width: usize) -> Self {
        Row(self.0.get(width..).unwrap_or_default())
    }

    pub fn get<T: FromValue>(&self, place: usize) -> Result<T> {
        T::read(self.0.get(place).unwrap_or(&Value::Null))
    }

    /// Reads a record from its first columns.
    pub fn decode<T: Columns>(&self, account_name: &dyn Fn(i64) -> Result<Account>) -> Result<T> {
        let values = self.0;
        T::read(&mut RowReader {
            values,
            account_name,
        })
    }
}

/// Rows refer to an account by its id, and the model by its name.
pub struct RowWriter<'a, 'store> {
    pub values: Vec<Value<'a>>,
    pub account_id: &'store dyn Fn(&Account) -> Result<i64>,
}

pub struct RowReader<'a> {
    pub values: &'a [Value<'a>],
    pub account_name: &'a dyn Fn(i64) -> Result<Account>,
}

impl<'a> RowReader<'a> {
    fn take(&mut self) -> &'a Value<'a> {
        self.values.split_off_first().unwrap_or(&Value::Null)
    }
}

/// A value that is stored in one column, or in several that stand together.
pub trait Columns: Sized {
    const WIDTH: usize = 1;
    /// What stands in the first column when there is no such value.
    const ABSENT: Value<'static> = Value::Null;

    /// A value of one column takes the name of its `field`.
    fn names(field: &'static str, names: &mut Vec<&'static str>) {
        names.push(field);
    }

    fn write<'a>(&'a self, row: &mut RowWriter<'a, '_>) -> Result<()>;

    fn read(row: &mut RowReader) -> Result<Self>;
}

pub fn names_of<T: Columns>() -> Vec<&'static str> {
    let mut names = Vec::with_capacity(T::WIDTH);
    T::names("", &mut names);
    names
}

/// The names of the columns of `T`, for a statement.
pub fn column_list<T: Columns>() -> String {
    names_of::<T>().join(", ")
}

/// A lane, a type or a mutex is stored as the empty text if there is none.
pub fn unless_blank(name: Name) -> Option<Name> {
    Some(name).filter(|name| !name.is_empty())
}

/// The values of `tasks.lane` that `names` select.
pub fn stored_lanes(names: &[Name]) -> Vec<Name> {
    let blank = names.contains(&NO_LANE).then(|| Name::trusted(""));
    names.iter().cloned().chain(blank).collect()
}

impl<T: Scalar> Columns for T {
    const ABSENT: Value<'static> = T::NONE;

    fn write<'a>(&'a self, row: &mut RowWriter<'a, '_>) -> Result<()> {
        row.values.push(self.to_value());
        Ok(())
    }

    fn read(row: &mut RowReader) -> Result<Self> {
        Self::from_value(row.take())
    }
}

impl Columns for Account {
    fn write<'a>(&'a self, row: &mut RowWriter<'a, '_>) -> Result<()> {
        row.values.push(Value::Integer((row.account_id)(self)?));
        Ok(())
    }

    fn read(row: &mut RowReader) -> Result<Self> {
        (row.account_name)(i64::from_value(row.take())?)
    }
}

impl<T: Columns> Columns for Option<T> {
    const WIDTH: usize = T::WIDTH;

    fn names(field: &'static str, names: &mut Vec<&'static str>) {
        T::names(field, names);
    }

    fn write<'a>(&'a self, row: &mut RowWriter<'a, '_>) -> Result<()> {
        if let Some(value) = self {
            return value.write(row);
        }
        row.values.push(T::ABSENT);
        row.values
            .resize(row.values.len() + T::WIDTH - 1, Value::Null);
        Ok(())
    }

    fn read(row: &mut RowReader) -> Result<Self> {
        if row.values.first() != Some(&T::ABSENT) {
            return T::read(row).map(Some);
        }
        row.values = row.values.get(T::WIDTH..).unwrap_or_default();
        Ok(None)
    }
}
