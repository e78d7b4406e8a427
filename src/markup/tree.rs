//! HTML's tokens as a tree of bounded depth and size.
//!
//! Tags that were left open or that overlap are mended by the main rules of the HTML standard.
//! html5ever has all of its rules, but its tables slow every start of the binary.

use std::rc::Rc;

use ego_tree::{NodeId, NodeMut, Tree};
use html5gum::{StartTag, State, Token, Tokenizer};

use super::element::{Class, Element, Node};
use crate::error::{Error, Result};
use crate::model::DEEPEST;

const MOST_NODES: usize = 200_000;
const MOST_ATTRIBUTES_IN_A_TAG: usize = 20_000;
/// A link that is left open repeats its address in each block that follows.
const MOST_ATTRIBUTE_BYTES: usize = 20_000_000;

pub fn parse(html: &str) -> Result<Tree<Node>> {
    let mut builder = Builder {
        tree: Tree::new(Node::Text(String::new())),
        open: Vec::new(),
        interrupted: Vec::new(),
        nodes: 0,
        attribute_bytes: 0,
    };
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                builder.start_tag(&tag)?;
                tokens.set_state(builder.tokenizer_state());
            }
            Token::EndTag(tag) => builder.end_tag(&String::from_utf8_lossy(&tag.name))?,
            Token::String(text) => {
                builder.text(String::from_utf8_lossy(&text).replace('\0', ""))?
            }
            _ => {}
        }
    }
    Ok(builder.tree)
}

struct Builder {
    tree: Tree<Node>,
    /// The elements around the next node, outermost first.
    open: Vec<(NodeId, Rc<Element>)>,
    /// Formatting whose block ended before its end tag came. It is opened again at the next text.
    interrupted: Vec<Rc<Element>>,
    nodes: usize,
    attribute_bytes: usize,
}

impl Builder {
    fn start_tag(&mut self, tag: &StartTag<()>) -> Result<()> {
        if tag.attributes.len() > MOST_ATTRIBUTES_IN_A_TAG {
            return Err(too_tangled());
        }
        let element = Element::of_tag(tag);
        match element.name.as_str() {
            "html" | "head" | "body" => return Ok(()),
            "caption" | "tbody" | "td" | "tfoot" | "th" | "thead" | "tr" => {
                return self.start_table_part(element);
            }
            // Outside a cell, a table cannot hold another.
            "table"
                if self
                    .within_boundary(|open| matches!(&*open.name, "table" | "tr"))
                    .is_some() =>
            {
                self.end_tag("table")?;
            }
            "li" => self.close_sibling(&["li"]),
            "dd" | "dt" => self.close_sibling(&["dd", "dt"]),
            "a" | "option" => self.end_tag(&element.name)?,
            _ => {}
        }
        if element.class == Class::Block || element.name == "hr" {
            self.close(|open| open.name == "p");
        } else if element.is_inline() {
            self.resume_formatting()?;
        }
        if element.is_heading() && self.open.last().is_some_and(|(_, open)| open.is_heading()) {
            self.open.pop();
        }
        let is_void = element.class == Class::Void;
        self.push(element.into())?;
        // Only SVG and MathML give `/>` a meaning.
        let is_foreign = || self.innermost(|open| matches!(&*open.name, "svg" | "math"));
        if is_void || (tag.self_closing && is_foreign().is_some()) {
            self.open.pop();
        }
        Ok(())
    }

    /// Every row becomes a child of its table, and every cell a child of a row.
    fn start_table_part(&mut self, part: Element) -> Result<()> {
        let Some(table) = self.innermost(|open| open.name == "table") else {
            return Ok(());
        };
        let is_cell = matches!(&*part.name, "td" | "th");
        let row = self.innermost(|open| open.name == "tr");
        let row = row.filter(|row| is_cell && *row > table);
        self.close_from(row.unwrap_or(table) + 1);
        self.interrupted.clear();
        if is_cell && row.is_none() {
            self.push(Element::named("tr").into())?;
        }
        if part.class == Class::Boundary {
            self.push(part.into())?;
        }
        Ok(())
    }

    fn end_tag(&mut self, name: &str) -> Result<()> {
        let element = Element::named(name);
        match element.class {
            Class::Formatting => return self.end_formatting(name),
            Class::Boundary => {
                if let Some(place) =
                    self.innermost(|open| open.name == name || open.name == "table")
                    && self.open[place].1.name == name
                {
                    self.open.truncate(place);
                    self.interrupted.clear();
                }
            }
            Class::Block if element.is_heading() => _ = self.close(Element::is_heading),
            Class::Block | Class::Void => {
                // A stray `</p>` or `</br>` breaks the line, as its start tag would.
                if !self.close(|open| open.name == name) && matches!(name, "p" | "br") {
                    self.append(Node::Element(element.into()))?;
                }
            }
            Class::Inline => {
                if let Some(place) = self.innermost(|open| open.name == name || !open.is_inline())
                    && self.open[place].1.name == name
                {
                    self.close_from(place);
                }
            }
        }
        Ok(())
    }

    /// Blocks that the formatting overlaps stay open, so `<b>1<p>2</b>3` is read as
    /// `<b>1</b><p><b>2</b>3`.
    fn end_formatting(&mut self, name: &str) -> Result<()> {
        if let Some(place) = self
            .interrupted
            .iter()
            .rposition(|other| other.name == name)
        {
            self.interrupted.remove(place);
            return Ok(());
        }
        let Some(place) = self.within_boundary(|open| open.name == name) else {
            return Ok(());
        };
        let inner = self.open.split_off(place);
        for (id, element) in &inner[1..] {
            if element.class == Class::Formatting {
                self.push(element.clone())?;
            } else if element.class == Class::Block {
                let copy = self.append(Node::Element(inner[0].1.clone()))?;
                self.node(copy).reparent_from_id_append(*id);
                self.node(*id).append_id(copy);
                self.current().append_id(*id);
                self.open.push((*id, element.clone()));
            }
        }
        Ok(())
    }

    fn text(&mut self, mut text: String) -> Result<()> {
        // The line break after `<pre>` only lays out the HTML.
        let is_in_pre = self.open.last().is_some_and(|(_, open)| open.name == "pre");
        if is_in_pre && !self.current().has_children() && text.starts_with('\n') {
            text.remove(0);
        }
        if self.tokenizer_state() == State::Data {
            self.resume_formatting()?;
        }
        if let Some(mut last) = self.current().last_child()
            && let Node::Text(before) = last.value()
        {
            before.push_str(&text);
            return Ok(());
        }
        self.append(Node::Text(text)).map(drop)
    }

    /// Inside a script and the like, what looks like a tag is text.
    fn tokenizer_state(&self) -> State {
        match self.open.last().map(|(_, open)| open.name.as_str()) {
            Some("script") => State::ScriptData,
            Some("textarea" | "title") => State::RcData,
            Some("iframe" | "noembed" | "noframes" | "style" | "xmp") => State::RawText,
            _ => State::Data,
        }
    }

    fn innermost(&self, is_wanted: impl Fn(&Element) -> bool) -> Option<usize> {
        self.open.iter().rposition(|(_, open)| is_wanted(open))
    }

    fn within_boundary(&self, is_wanted: impl Fn(&Element) -> bool) -> Option<usize> {
        let place = self.innermost(|open| is_wanted(open) || open.class == Class::Boundary)?;
        is_wanted(&self.open[place].1).then_some(place)
    }

    /// Returns whether such an element was open.
    fn close(&mut self, is_wanted: impl Fn(&Element) -> bool) -> bool {
        let place = self.within_boundary(is_wanted);
        place.inspect(|place| self.close_from(*place)).is_some()
    }

    /// Ends the item before a new one, unless the new one is in a list of its own.
    fn close_sibling(&mut self, names: &[&str]) {
        let may_lie_between =
            |open: &Element| open.is_inline() || matches!(&*open.name, "div" | "p");
        if let Some(place) = self.innermost(|open| !may_lie_between(open))
            && names.contains(&self.open[place].1.name.as_str())
        {
            self.close_from(place);
        }
    }

    fn close_from(&mut self, place: usize) {
        for (_, element) in self.open.drain(place..).rev() {
            // With no limit on copies, `<p><b>` on every line would nest ever deeper.
            let copies = self.interrupted.iter().filter(|other| **other == element);
            if element.class == Class::Formatting && copies.count() < 3 {
                self.interrupted.insert(0, element);
            }
        }
    }

    fn resume_formatting(&mut self) -> Result<()> {
        for element in std::mem::take(&mut self.interrupted) {
            self.push(element)?;
        }
        Ok(())
    }

    fn push(&mut self, element: Rc<Element>) -> Result<()> {
        if self.open.len() == DEEPEST {
            let fault = format!("the HTML is nested more than {DEEPEST} deep");
            return Err(Error::invalid(fault).hint("flatten it, and close its tags"));
        }
        let id = self.append(Node::Element(element.clone()))?;
        self.open.push((id, element));
        Ok(())
    }

    fn append(&mut self, node: Node) -> Result<NodeId> {
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            let fault = format!("the HTML has more than {MOST_NODES} elements and texts");
            let hint = "close its tags and shorten it, or send it as Markdown";
            return Err(Error::invalid(fault).hint(hint));
        }
        if let Node::Element(element) = &node {
            self.attribute_bytes += element.attribute_bytes();
        }
        if self.attribute_bytes > MOST_ATTRIBUTE_BYTES {
            return Err(too_tangled());
        }
        Ok(self.current().append(node).id())
    }

    fn current(&mut self) -> NodeMut<'_, Node> {
        let root = self.tree.root().id();
        self.node(self.open.last().map_or(root, |(id, _)| *id))
    }

    fn node(&mut self, id: NodeId) -> NodeMut<'_, Node> {
        self.tree.get_mut(id).expect("no node leaves the tree")
    }
}

fn too_tangled() -> Error {
    Error::invalid("the HTML is too tangled to read")
        .hint("close its tags and shorten the longest, or send it as Markdown")
}
