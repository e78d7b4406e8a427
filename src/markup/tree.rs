//! HTML's tokens as a tree of bounded depth and size.
//!
//! Tags that were left open or that overlap are mended by the main rules of the HTML standard.
//! html5ever has all of its rules, but its tables slow every start of the binary.

use html5gum::{StartTag, State, Token, Tokenizer};

use super::node::{Class, HEADINGS, Node, TEXT};
use crate::error::{Error, Result};
use crate::model::DEEPEST;

const MOST_NODES: usize = 200_000;
const MOST_ATTRIBUTES_IN_A_TAG: usize = 20_000;
/// A link that is left open repeats its address in each block that follows.
const MOST_ATTRIBUTE_BYTES: usize = 20_000_000;

/// Returns the root, which has no name.
pub fn parse(html: &str) -> Result<Node> {
    let mut builder = Builder::default();
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                builder.start_tag(&tag)?;
                // Inside a script and the like, what looks like a tag is text.
                tokens.set_state(match builder.current().name.as_str() {
                    "script" => State::ScriptData,
                    "textarea" | "title" => State::RcData,
                    "iframe" | "noembed" | "noframes" | "style" | "xmp" => State::RawText,
                    _ => State::Data,
                });
            }
            Token::EndTag(tag) => builder.end_tag(&String::from_utf8_lossy(&tag.name))?,
            Token::String(text) => builder.text(&String::from_utf8_lossy(&text))?,
            _ => {}
        }
    }
    builder.close_from(0);
    Ok(builder.root)
}

#[derive(Default)]
struct Builder {
    root: Node,
    /// The elements around the next node, outermost first. Each joins its parent when it is closed.
    open: Vec<Node>,
    /// Formatting that was closed before its end tag came. It is opened again at the next text.
    interrupted: Vec<Node>,
    nodes: usize,
    attribute_bytes: usize,
}

impl Builder {
    fn start_tag(&mut self, tag: &StartTag<()>) -> Result<()> {
        if tag.attributes.len() > MOST_ATTRIBUTES_IN_A_TAG {
            return Err(too_tangled());
        }
        let element = Node::of_tag(tag);
        // A new item ends the one before, unless it is in a list of its own.
        let shields_item = |open: &Node| !open.is_inline() && !open.is(&["div", "p"]);
        match element.name.as_str() {
            "html" | "head" | "body" => return Ok(()),
            "caption" | "tbody" | "td" | "tfoot" | "th" | "thead" | "tr" => {
                return self.start_table_part(element);
            }
            // Outside a cell, a table cannot hold another.
            "table" => _ = self.close(&["table"], |open| is_boundary(open) && open.name != "tr"),
            "li" => _ = self.close(&["li"], shields_item),
            "dd" | "dt" => _ = self.close(&["dd", "dt"], shields_item),
            "a" | "option" => self.end_tag(&element.name)?,
            _ => {}
        }
        if element.class() == Class::Block || element.name == "hr" {
            self.close(&["p"], is_boundary);
            // Formatting moves inside the block, so that its end tag can come there.
            while self.current().class() == Class::Formatting {
                self.close_current();
            }
        } else {
            self.resume_formatting()?;
        }
        if element.is(HEADINGS) {
            self.close(HEADINGS, |_| true);
        }
        let is_void = element.class() == Class::Void;
        self.open(element)?;
        // Only SVG and MathML give `/>` a meaning.
        if is_void || (tag.self_closing && self.innermost(&["svg", "math"], |_| false).is_some()) {
            self.close_current();
        }
        Ok(())
    }

    /// Every row becomes a child of its table, and every cell a child of a row.
    fn start_table_part(&mut self, part: Node) -> Result<()> {
        let is_cell = part.is(&["td", "th"]);
        let is_parent = |open: &Node| open.name == "table" || (is_cell && open.name == "tr");
        let Some(parent) = self.open.iter().rposition(is_parent) else {
            return Ok(());
        };
        self.close_from(parent + 1);
        self.interrupted.clear();
        if is_cell && self.current().name == "table" {
            self.open(Node::named("tr"))?;
        }
        if is_boundary(&part) {
            self.open(part)?;
        }
        Ok(())
    }

    fn end_tag(&mut self, name: &str) -> Result<()> {
        let element = Node::named(name);
        match element.class() {
            Class::Formatting => {
                let is_named = |other: &Node| other.name == name;
                if !self.interrupted.iter().any(is_named) {
                    self.close(&[name], is_boundary);
                }
                if let Some(place) = self.interrupted.iter().rposition(is_named) {
                    self.interrupted.remove(place);
                }
            }
            Class::Boundary => {
                if self.close(&[name], |open| open.name == "table") {
                    self.interrupted.clear();
                }
            }
            Class::Block if element.is(HEADINGS) => _ = self.close(HEADINGS, is_boundary),
            Class::Block | Class::Void => {
                // A stray `</p>` or `</br>` breaks the line, as its start tag would.
                if !self.close(&[name], is_boundary) && element.is(&["p", "br"]) {
                    self.open(element)?;
                    self.close_current();
                }
            }
            Class::Inline => _ = self.close(&[name], |open| !open.is_inline()),
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> Result<()> {
        let mut text = text.replace('\0', "");
        // The line break after `<pre>` only lays out the HTML.
        let parent = self.current();
        if parent.name == "pre" && parent.children.is_empty() && text.starts_with('\n') {
            text.remove(0);
        }
        if !text.trim_ascii().is_empty() {
            self.resume_formatting()?;
        }
        let siblings = &mut self.current().children;
        if let Some(last) = siblings.last_mut().filter(|last| last.name == TEXT) {
            last.text.push_str(&text);
            return Ok(());
        }
        let mut node = Node::named(TEXT);
        node.text = text;
        siblings.push(node);
        self.count_node()
    }

    /// Finds the innermost open element with one of `names`, unless an element inside it shields it.
    fn innermost(&self, names: &[&str], shields: fn(&Node) -> bool) -> Option<usize> {
        let mut open = self.open.iter();
        let place = open.rposition(|open| open.is(names) || shields(open))?;
        self.open[place].is(names).then_some(place)
    }

    /// Closes what `innermost` finds, and returns whether it found an element.
    fn close(&mut self, names: &[&str], shields: fn(&Node) -> bool) -> bool {
        let place = self.innermost(names, shields);
        place.inspect(|place| self.close_from(*place)).is_some()
    }

    fn close_from(&mut self, place: usize) {
        while self.open.len() > place {
            self.close_current();
        }
    }

    fn close_current(&mut self) {
        let mut element = self.open.pop().expect("the root is never closed");
        let children = std::mem::take(&mut element.children);
        // With no limit on copies, `<p><b>` on every line would nest ever deeper.
        let is_copy = |other: &&Node| other.name == element.name;
        let copies = self.interrupted.iter().filter(is_copy);
        if element.class() == Class::Formatting && copies.count() < 3 {
            self.interrupted.insert(0, element.clone());
        }
        element.children = children;
        self.current().children.push(element);
    }

    fn resume_formatting(&mut self) -> Result<()> {
        for element in std::mem::take(&mut self.interrupted) {
            self.open(element)?;
        }
        Ok(())
    }

    fn open(&mut self, element: Node) -> Result<()> {
        if self.open.len() == DEEPEST {
            let fault = format!("the HTML is nested more than {DEEPEST} deep");
            return Err(Error::invalid(fault).hint("flatten it, and close its tags"));
        }
        for (_, value) in &element.attributes {
            self.attribute_bytes += value.len();
        }
        if self.attribute_bytes > MOST_ATTRIBUTE_BYTES {
            return Err(too_tangled());
        }
        self.open.push(element);
        self.count_node()
    }

    fn count_node(&mut self) -> Result<()> {
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            let fault = format!("the HTML has more than {MOST_NODES} elements and texts");
            let hint = "close its tags and shorten it, or send it as Markdown";
            return Err(Error::invalid(fault).hint(hint));
        }
        Ok(())
    }

    fn current(&mut self) -> &mut Node {
        self.open.last_mut().unwrap_or(&mut self.root)
    }
}

fn is_boundary(element: &Node) -> bool {
    element.class() == Class::Boundary
}

fn too_tangled() -> Error {
    Error::invalid("the HTML is too tangled to read")
        .hint("close its tags and shorten the longest, or send it as Markdown")
}
