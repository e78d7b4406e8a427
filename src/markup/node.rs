//! The nodes of an HTML document, and the classes of element that the parser tells apart.

use html5gum::StartTag;

/// The name of a text node, as in the DOM.
pub const TEXT: &str = "#text";
pub const HEADINGS: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6"];

/// An element with its children, or a run of text.
#[derive(Clone, Default)]
pub struct Node {
    pub name: String,
    pub text: String,
    pub attributes: Vec<(&'static str, String)>,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// A block stands apart from the text around it, and so ends an open paragraph.
    Block,
    /// No tag inside a table, a cell or the like closes an element outside it.
    Boundary,
    /// Formatting goes on from block to block until its end tag comes.
    Formatting,
    /// A void element has no content and no end tag.
    Void,
    Inline,
}

impl Node {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Keeps only the attributes that `convert` reads.
    pub fn of_tag(tag: &StartTag<()>) -> Self {
        let mut element = Self::named(&String::from_utf8_lossy(&tag.name));
        let wanted: &[&str] = match element.name.as_str() {
            "a" => &["href", "title"],
            "img" => &["src", "alt", "title"],
            "audio" | "embed" | "iframe" | "source" | "video" => &["src"],
            "input" => &["type", "checked", "value"],
            "ol" => &["start"],
            "td" | "th" => &["colspan", "rowspan"],
            "code" | "pre" => &["class"],
            _ => &[],
        };
        for &name in wanted {
            if let Some(value) = tag.attributes.get(name.as_bytes()) {
                let value = String::from_utf8_lossy(value).into_owned();
                element.attributes.push((name, value));
            }
        }
        element
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(other, _)| *other == name);
        found.map(|(_, value)| value.as_str())
    }

    pub fn number(&self, attribute: &str) -> Option<usize> {
        let number: u16 = self.attribute(attribute)?.trim().parse().ok()?;
        Some(number.into())
    }

    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn is_inline(&self) -> bool {
        !matches!(self.class(), Class::Block | Class::Boundary)
    }

    pub fn class(&self) -> Class {
        match self.name.as_str() {
            "address" | "article" | "aside" | "blockquote" | "center" | "dd" | "details"
            | "dialog" | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer"
            | "form" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "li"
            | "main" | "menu" | "nav" | "ol" | "p" | "pre" | "section" | "summary" | "ul" => {
                Class::Block
            }
            "caption" | "table" | "td" | "template" | "th" | "tr" => Class::Boundary,
            "a" | "b" | "big" | "code" | "em" | "font" | "i" | "nobr" | "s" | "small"
            | "strike" | "strong" | "tt" | "u" => Class::Formatting,
            "area" | "base" | "br" | "col" | "embed" | "hr" | "img" | "input" | "link" | "meta"
            | "param" | "source" | "track" | "wbr" => Class::Void,
            _ => Class::Inline,
        }
    }
}
