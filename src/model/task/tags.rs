//! A task's tags, which are sorted and have each name once.

use crate::error::{Error, Result};
use crate::model::Name;

const MOST_TAGS: usize = 100;

pub fn tag_set(tags: impl IntoIterator<Item = Name>) -> Result<Vec<Name>> {
    let mut tags = Vec::from_iter(tags);
    tags.sort();
    tags.dedup();
    if tags.len() > MOST_TAGS {
        return Err(
            Error::invalid(format!("a task can have at most {MOST_TAGS} tags"))
                .hint("keep the rest in the payload"),
        );
    }
    Ok(tags)
}
