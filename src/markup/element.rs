//! The nodes of an HTML document, and the classes of element that the parser tells apart.

use std::rc::Rc;

use html5gum::StartTag;

pub enum Node {
    Element(Rc<Element>),
    Text(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// Stands apart from the text around it, and so ends an open paragraph.
    Block,
    /// A table, a cell or the like. No tag inside it closes an element outside it.
    Boundary,
    /// Goes on in the next block, if its own ends before it is closed.
    Formatting,
    /// Has no content and no end tag.
    Void,
    Inline,
}

#[derive(PartialEq)]
pub struct Element {
    pub name: String,
    pub class: Class,
    attributes: Vec<(&'static str, String)>,
}

impl Element {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            class: class_of(name),
            attributes: Vec::new(),
        }
    }

    pub fn of_tag(tag: &StartTag<()>) -> Self {
        let mut element = Self::named(&String::from_utf8_lossy(&tag.name));
        for &name in attributes_with_meaning(&element.name) {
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

    pub fn attribute_bytes(&self) -> usize {
        self.attributes.iter().map(|(_, value)| value.len()).sum()
    }

    pub fn is_inline(&self) -> bool {
        !matches!(self.class, Class::Block | Class::Boundary)
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.name.as_bytes(), [b'h', b'1'..=b'6'])
    }
}

fn class_of(name: &str) -> Class {
    match name {
        "address" | "article" | "aside" | "blockquote" | "center" | "dd" | "details" | "dialog"
        | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1"
        | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "li" | "main" | "menu"
        | "nav" | "ol" | "p" | "pre" | "section" | "summary" | "ul" => Class::Block,
        "caption" | "table" | "td" | "template" | "th" | "tr" => Class::Boundary,
        "a" | "b" | "big" | "code" | "em" | "font" | "i" | "nobr" | "s" | "small" | "strike"
        | "strong" | "tt" | "u" => Class::Formatting,
        "area" | "base" | "br" | "col" | "embed" | "hr" | "img" | "input" | "link" | "meta"
        | "param" | "source" | "track" | "wbr" => Class::Void,
        _ => Class::Inline,
    }
}

/// The attributes that `convert` reads. The others are not kept.
fn attributes_with_meaning(element: &str) -> &'static [&'static str] {
    match element {
        "a" => &["href", "title"],
        "img" => &["src", "alt", "title"],
        "audio" | "embed" | "iframe" | "source" | "video" => &["src"],
        "input" => &["type", "checked", "value"],
        "ol" => &["start"],
        "td" | "th" => &["colspan", "rowspan"],
        "code" | "pre" => &["class"],
        _ => &[],
    }
}
