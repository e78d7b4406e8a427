//! Mailing what a crontab's jobs print, as cron does.
//!
//! `MAILTO` can change from line to line, and a rule chooses its notices by their lane. So each value
//! of `MAILTO` has a lane, and a rule of the same name.

use sha2::{Digest, Sha256};

use crate::error::{Error, Result, quoted};
use crate::exchange::crontab::Job;
use crate::model::{NAME_CHARS, Name};

/// Who is mailed about a job.
pub enum Mail<'a> {
    ToUser,
    To(Vec<&'a str>),
    Off,
}

impl<'a> Mail<'a> {
    pub fn of(job: &'a Job) -> Result<Self> {
        let Some(list) = job.variables.get("MAILTO") else {
            return Ok(Self::ToUser);
        };
        let addresses = list.split([',', ' ', '\t']).filter(|word| !word.is_empty());
        let addresses = Vec::from_iter(addresses);
        match addresses.iter().find(|address| !is_address(address)) {
            Some(word) => Err(Error::invalid(format!(
                "{} in MAILTO is not an address",
                quoted(word)
            ))
            .hint("write plain addresses with commas between them, like ann,ops@example.org")),
            None if addresses.is_empty() => Ok(Self::Off),
            None => Ok(Self::To(addresses)),
        }
    }

    pub fn lane(&self) -> Name {
        let name = match self {
            Self::ToUser => "cron".to_owned(),
            Self::To(addresses) => format!("cron-to-{}", addresses.join("+").to_lowercase()),
            Self::Off => "cron-unmailed".to_owned(),
        };
        if name.len() <= NAME_CHARS {
            return Name::trusted(name);
        }
        let start = String::from_iter(name.chars().take(NAME_CHARS / 2));
        Name::trusted(format!("{start}-{}", mark(&name)))
    }
}

/// cron too mails only to a word of these characters.
fn is_address(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "@!:%-._+=".contains(c);
    word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && word.chars().all(is_allowed)
}

/// Six characters that tell `text` from others in a name.
pub fn mark(text: &str) -> String {
    let digest = Sha256::digest(text);
    String::from_iter(digest[..3].iter().map(|byte| format!("{byte:02x}")))
}
