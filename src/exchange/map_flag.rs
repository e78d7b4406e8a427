//! `--map`, by which a user says which column gives a field, or what a value means.

use std::str::FromStr;

use super::columns::Target;
use super::vocabulary::{own_priority, own_status};
use crate::error::{Error, Result, quoted};
use crate::keyword::normalise;

#[derive(Clone, Debug)]
pub enum MapFlag {
    /// An empty name leaves the target unread.
    Column { target: Target, name: String },
    Value {
        target: Target,
        from: String,
        to: String,
    },
}

impl FromStr for MapFlag {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            let text = quoted(text);
            Error::invalid(format!(
                "{text} is neither FIELD=COLUMN nor FIELD:VALUE=NEW"
            ))
            .hint("write it like --map title=Summary or --map status:Shipped=resolved")
        };
        let (target, rest) = text.split_at(text.find([':', '=']).ok_or_else(malformed)?);
        let target = target.parse()?;
        if let Some(name) = rest.strip_prefix('=') {
            return Ok(Self::Column {
                target,
                name: name.trim().to_owned(),
            });
        }
        let (from, to) = rest[1..].rsplit_once('=').ok_or_else(malformed)?;
        match target {
            _ if to.trim().is_empty() => {}
            Target::Status => _ = own_status(to)?,
            Target::Priority => _ = own_priority(to)?,
            _ => {}
        }
        Ok(Self::Value {
            target,
            from: normalise(from),
            to: to.trim().to_owned(),
        })
    }
}

/// Returns a `--map` as a hint gives it, ready for a shell.
pub fn map_flag(argument: &str) -> String {
    let is_bare = |c: char| c.is_alphanumeric() || "_-:=.@".contains(c);
    if argument.chars().all(is_bare) {
        format!("--map {argument}")
    } else {
        format!("--map '{}'", argument.replace('\'', "'\\''"))
    }
}
