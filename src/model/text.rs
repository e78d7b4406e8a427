//! Users' text, checked against its limit once, on the way in.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use crate::error::{Error, Result, quoted};
use crate::keyword::serde_as_text;

pub const LARGE_TEXT_BYTES: usize = 1 << 20;
pub const NOTE_BYTES: usize = 64 << 10;
const LINE_BYTES: usize = 4 << 10;
const KEY_BYTES: usize = 512;
pub const NAME_CHARS: usize = 64;

/// A task is cloned for each change to it, so its texts are shared and not copied.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Wraps text that is known to be within the limits, such as text that the queue stored.
            pub fn trusted(text: impl Into<Arc<str>>) -> Self {
                Self(text.into())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let check: fn(&str) -> Result<String> = $check;
                check(text).map(Self::trusted)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        serde_as_text!($name);
    };
}

checked_text!(
    /// A title is not trimmed, because it is often a file name.
    Title,
    |text| line("title", text, LINE_BYTES, "put the rest in the description")
);
checked_text!(
    /// No two tasks have the same key.
    Key,
    |text| line("key", text, KEY_BYTES, "use a shorter key, such as a hash")
);
checked_text!(
    /// The system, or the record in it, that a task came from.
    Source,
    |text| line("source", text, LINE_BYTES, "put the rest in the payload")
);
checked_text!(Note, |text| {
    filled("note", text)?;
    let hint = "keep long text in a file, and name the file in the note";
    within("note", text.len(), NOTE_BYTES, hint)?;
    Ok(text.to_owned())
});
checked_text!(
    /// A description is Markdown.
    Description,
    |text| within_large_limit("description", text.len()).map(|()| text.to_owned())
);
checked_text!(
    /// The name of a lane, a type, a schedule, a mutex or a tag.
    Name,
    |text| name(&text.trim().to_lowercase())
);
checked_text!(
    /// An account's name. Letter case counts, as it does for Unix users.
    Account,
    |text| name(text.trim())
);

checked_text!(
    /// A machine's name.
    Host,
    |text| line("host name", text, KEY_BYTES, "use a shorter one")
);

impl Account {
    /// Whether this is the word that stands for the caller.
    pub fn is_me(&self) -> bool {
        self.eq_ignore_ascii_case("me")
    }
}

pub fn within_large_limit(what: &str, bytes: usize) -> Result<()> {
    let hint = "keep large data in a file, and give the task its path";
    within(what, bytes, LARGE_TEXT_BYTES, hint)
}

fn within(what: &str, bytes: usize, limit: usize, hint: &str) -> Result<()> {
    if bytes > limit {
        return Err(too_long(what, limit, hint));
    }
    Ok(())
}

pub fn too_long(what: &str, limit: usize, hint: &str) -> Error {
    let limit = match limit {
        0..1024 => format!("{limit} bytes"),
        1024..LARGE_TEXT_BYTES => format!("{} KiB", limit >> 10),
        _ => format!("{} MiB", limit >> 20),
    };
    Error::invalid(format!("the {what} is longer than {limit}")).hint(hint)
}

fn filled(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("the {what} is empty")).hint("give it some text"));
    }
    Ok(())
}

fn line(what: &str, text: &str, limit: usize, hint: &str) -> Result<String> {
    filled(what, text)?;
    within(what, text.len(), limit, hint)?;
    if text.contains('\n') || text.contains('\r') {
        return Err(
            Error::invalid(format!("the {what} has a line break, and must be one line")).hint(hint),
        );
    }
    // No environment variable or argument can hold a NUL, so no worker could be given this text.
    if text.contains('\0') {
        return Err(Error::invalid(format!("the {what} has a NUL character")).hint("remove it"));
    }
    Ok(text.to_owned())
}

fn name(text: &str) -> Result<String> {
    filled("name", text)?;
    let fault = if text.chars().nth(NAME_CHARS).is_some() {
        format!("is longer than {NAME_CHARS} characters")
    } else if text.contains(char::is_control) {
        "has a control character".to_owned()
    } else {
        return Ok(text.to_owned());
    };
    Err(Error::invalid(format!("the name {} {fault}", quoted(text)))
        .hint("use a short name of printable characters"))
}
