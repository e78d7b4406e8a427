//! The model's keywords as clap's values.

use std::ffi::OsStr;
use std::marker::PhantomData;
use std::str::FromStr;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser, ValueParserFactory};

use crate::error::{Error, Result};
use crate::exchange::{Format, Origin};
use crate::keyword::Keyword;
use crate::markup::DescriptionFormat;
use crate::model::{
    Clearable, Event, Priority, Role, Sort, Stage, Status, StatusChoice, Visibility,
};
use crate::render::columns::{self, Chosen};
use crate::time::DateOrder;

/// Reads a keyword in any of its spellings, and lists the plain ones for help and completion.
#[derive(Clone)]
pub struct KeywordParser<K>(Vec<&'static str>, PhantomData<K>);

impl<K: FromStr<Err = Error> + Clone + Send + Sync + 'static> TypedValueParser
    for KeywordParser<K>
{
    type Value = K;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<K, clap::Error> {
        StringValueParser::new()
            .try_map(|text| text.parse::<K>())
            .parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}

/// The parser for an argument that takes any of `K`'s words.
pub fn parser<K: Keyword>() -> KeywordParser<K> {
    KeywordParser(K::words(), PhantomData)
}

/// The parser for an argument that takes only the statuses in which a task can start.
pub fn unstarted_status() -> KeywordParser<Status> {
    let unstarted = Status::ALL.iter().filter(|status| status.is_unstarted());
    KeywordParser(unstarted.map(|s| s.as_str()).collect(), PhantomData)
}

/// The parser for the name of one of `list`'s columns.
pub fn column() -> KeywordParser<Chosen> {
    let names = columns::names().into_iter();
    KeywordParser(names.map(|name| &*name.leak()).collect(), PhantomData)
}

impl ValueParserFactory for StatusChoice {
    type Parser = KeywordParser<Self>;

    fn value_parser() -> Self::Parser {
        KeywordParser([vec!["open"], Status::words()].concat(), PhantomData)
    }
}

macro_rules! parsed_as_keywords {
    ($($name:ty),+) => {$(
        impl ValueParserFactory for $name {
            type Parser = KeywordParser<Self>;

            fn value_parser() -> Self::Parser {
                parser()
            }
        }
    )+};
}

parsed_as_keywords!(
    Clearable,
    DescriptionFormat,
    Event,
    Format,
    DateOrder,
    Origin,
    Priority,
    Role,
    Sort,
    Stage,
    Status,
    Visibility
);
