//! What a statement binds.

use super::value::Value;
use crate::model::{Account, Key, Name, TaskId, WorkerId};

/// What can be bound to a parameter.
pub trait Param {
    fn param(&self) -> Value<'_>;
}

impl Param for Value<'_> {
    fn param(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text.as_ref().into()),
            other => other.clone(),
        }
    }
}

impl Param for str {
    fn param(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

// In a query an account is its name. Only in a row is it an id.
impl Param for Account {
    fn param(&self) -> Value<'_> {
        str::param(self)
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn param(&self) -> Value<'_> {
        T::param(self)
    }
}

impl<T: Param + ?Sized> Param for Box<T> {
    fn param(&self) -> Value<'_> {
        T::param(self)
    }
}

impl<T: Param> Param for Option<T> {
    fn param(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::param)
    }
}

/// All that a statement binds: `[]`, an array or a slice of one type, or `params![..]`.
pub trait Params {
    fn values(&self) -> Vec<Value<'_>>;
}

impl Params for [Value<'static>; 0] {
    fn values(&self) -> Vec<Value<'_>> {
        Vec::new()
    }
}

impl<T: Param> Params for [T; 1] {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(T::param).collect()
    }
}

impl<T: Param> Params for &[T] {
    fn values(&self) -> Vec<Value<'_>> {
        self.iter().map(T::param).collect()
    }
}

macro_rules! params {
    ($($value:expr),+ $(,)?) => {
        &[$(&$value as &dyn $crate::queue::store::columns::Param),+] as &[_]
    };
}
pub(in crate::queue::store) use params;

/// What a set can have as members.
pub trait SetMember {
    fn set<'a>(members: impl Iterator<Item = &'a Self>) -> Value<'static>
    where
        Self: 'a;
}

macro_rules! set_members {
    ($($name:ty),+: $variant:ident, |$member:ident| $plain:expr) => {$(
        impl SetMember for $name {
            fn set<'a>(members: impl Iterator<Item = &'a Self>) -> Value<'static> {
                Value::$variant(members.map(|$member| $plain).collect())
            }
        }
    )+};
}

set_members!(TaskId, WorkerId: Integers, |id| id.0);
set_members!(i64: Integers, |number| *number);
set_members!(Account, Key, Name, String: Texts, |text| text.to_string());

/// A set as one parameter, for the fragments `in_set` and `set_table`.
pub fn set_of<'a, T: SetMember + 'a>(members: impl IntoIterator<Item = &'a T>) -> Value<'static> {
    T::set(members.into_iter())
}
