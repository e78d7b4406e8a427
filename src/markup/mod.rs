//! Descriptions arrive as Markdown or HTML, and are stored as Markdown.
//!
//! `tree` parses HTML as a browser does, `convert` says what each element means, and `markdown`
//! lays the text out. A little HTML can stand for a huge tree or a huge text, so the first counts
//! its work and the last its output, and each stops at a limit.

mod convert;
mod markdown;
#[cfg(test)]
mod tests;
mod tree;

use crate::error::{Error, Result};
use crate::keyword::keywords;
use crate::model::{DEEPEST, Description, within_large_limit};

keywords!(DescriptionFormat as "description format" {
    Markdown = "markdown" | "md",
    Html = "html",
});

/// The parser wraps the input in `<html>` and `<body>`.
const DEEPEST_ELEMENT: usize = DEEPEST + 2;

impl DescriptionFormat {
    pub fn read(self, text: &str) -> Result<Description> {
        match self {
            Self::Markdown => text.parse(),
            Self::Html => {
                within_large_limit("description", text.len())?;
                convert::to_markdown(&tree::parse(text)?)?.parse()
            }
        }
    }
}

fn too_deep() -> Error {
    Error::invalid(format!("the HTML is nested more than {DEEPEST} deep"))
        .hint("flatten it, and close its tags")
}
