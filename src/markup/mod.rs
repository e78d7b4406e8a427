//! Descriptions arrive as Markdown or HTML, and are stored as Markdown.
//!
//! `tree` parses HTML into a `Node`, `convert` says what each element means, and
//! `markdown` lays the text out. A little HTML can stand for a huge tree or a huge text, so the
//! first and the last each stop at a limit.

mod convert;
mod markdown;
mod node;
#[cfg(test)]
mod tests;
mod tree;

use self::markdown::Markdown;
pub use self::markdown::escaped;
use crate::error::Result;
use crate::keyword::keywords;
use crate::model::{Description, within_large_limit};

keywords!(DescriptionFormat as "description format" {
    Markdown = "markdown" | "md",
    Html = "html",
});

impl DescriptionFormat {
    pub fn read(self, text: &str) -> Result<Description> {
        match self {
            Self::Markdown => text.parse(),
            Self::Html => {
                within_large_limit("description", text.len())?;
                let mut markdown = Markdown::default();
                convert::write_children(&tree::parse(text)?, &mut markdown);
                within_large_limit("description as Markdown", markdown.text.len())?;
                markdown.text.parse()
            }
        }
    }
}
