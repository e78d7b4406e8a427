//! HTML parsed into a tree, within a budget of nodes and of the parser's steps.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use ego_tree::{NodeId, NodeMut, Tree};
use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::StrTendril;
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};
use html5ever::{Attribute, ExpandedName, QualName, TokenizerResult, local_name, ns};

use super::{DEEPEST_ELEMENT, too_deep};
use crate::error::{Error, Result};

const MOST_NODES: usize = 200_000;
/// A step is one look at an open element, or one byte of an attribute that an element is given.
const MOST_STEPS: usize = 20_000_000;
const CHUNK_BYTES: usize = 1024;

pub enum Node {
    Element(Rc<Element>),
    Text(StrTendril),
}

pub struct Element {
    name: QualName,
    attributes: Vec<Attribute>,
    /// As of when it was last attached.
    depth: Cell<usize>,
}

impl Element {
    fn new(name: QualName, attributes: Vec<Attribute>) -> Rc<Self> {
        Rc::new(Self {
            name,
            attributes,
            depth: Cell::new(0),
        })
    }

    /// Stands for the document or a comment, and has no meaning.
    fn nameless() -> Rc<Self> {
        Self::new(QualName::new(None, ns!(), local_name!("")), Vec::new())
    }

    pub fn name(&self) -> &str {
        &self.name.local
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self
            .attributes
            .iter()
            .find(|attribute| *attribute.name.local == *name);
        found.map(|attribute| &*attribute.value)
    }
}

pub fn parse(html: &str) -> Result<Tree<Node>> {
    let options = TreeBuilderOpts {
        scripting_enabled: false,
        ..TreeBuilderOpts::default()
    };
    let gate = Gate {
        builder: TreeBuilder::new(Sink::new(), options),
        unfinished: Cell::new(0),
    };
    let tokenizer = Tokenizer::new(gate, Default::default());
    let (gate, input, mut rest) = (&tokenizer.sink, BufferQueue::default(), html);
    while !rest.is_empty() && gate.builder.sink.fault.get().is_none() {
        let (chunk, after) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        gate.pay_for(chunk);
        input.push_back(chunk.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        rest = after;
    }
    if rest.is_empty() {
        tokenizer.end();
    }
    tokenizer.sink.builder.sink.finish()
}

/// Stands between the tokenizer and the tree builder, and passes nothing on once a limit is met.
struct Gate {
    builder: TreeBuilder<Handle, Sink>,
    /// The most attributes that the token being read can have so far.
    unfinished: Cell<usize>,
}

impl Gate {
    /// The tokenizer compares each attribute with all before it, and shows nothing until the tag
    /// ends, so that work is paid for in advance. Eight comparisons count as a step.
    fn pay_for(&self, chunk: &str) {
        let parts_attributes = |byte: &u8| byte.is_ascii_whitespace() || b"/\"'".contains(byte);
        let more = chunk.bytes().filter(parts_attributes).count();
        self.builder.sink.spend(more * self.unfinished.get() / 8);
        self.unfinished.update(|before| before + more);
    }
}

impl TokenSink for Gate {
    type Handle = Handle;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<Handle> {
        if matches!(token, Token::ParseError(_)) || self.builder.sink.fault.get().is_some() {
            return TokenSinkResult::Continue;
        }
        self.unfinished.set(0);
        // The builder copies and sorts an unclosed tag's attributes again and again.
        if let Token::TagToken(tag) = &mut token {
            tag.attrs
                .retain(|attribute| has_meaning(&tag.name, &attribute.name.local));
        }
        self.builder.process_token(token, line)
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder
            .adjusted_current_node_present_but_not_in_html_namespace()
    }
}

/// Whether `convert` reads this attribute.
fn has_meaning(element: &str, attribute: &str) -> bool {
    matches!(
        (element, attribute),
        ("a", "href" | "title")
            | ("img", "src" | "alt" | "title")
            | ("audio" | "embed" | "iframe" | "source" | "video", "src")
            | ("input", "type" | "checked" | "value")
            | ("ol", "start")
            | ("td" | "th", "colspan" | "rowspan")
            | ("code" | "pre", "class")
    )
}

#[derive(Clone)]
struct Handle {
    id: NodeId,
    element: Rc<Element>,
}

struct Sink {
    tree: RefCell<Tree<Node>>,
    document: Handle,
    nodes: Cell<usize>,
    steps: Cell<usize>,
    fault: OnceCell<Error>,
}

impl Sink {
    fn new() -> Self {
        let element = Element::nameless();
        let tree = Tree::new(Node::Element(element.clone()));
        Self {
            document: Handle {
                id: tree.root().id(),
                element,
            },
            tree: RefCell::new(tree),
            nodes: Cell::new(0),
            steps: Cell::new(0),
            fault: OnceCell::new(),
        }
    }

    fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps);
        if self.steps.get() > MOST_STEPS {
            self.fault.get_or_init(|| {
                Error::invalid("the HTML is too tangled to read")
                    .hint("close its tags and shorten the longest, or send it as Markdown")
            });
        }
    }

    fn create(&self, node: Node) -> NodeId {
        self.nodes.update(|nodes| nodes + 1);
        if self.nodes.get() > MOST_NODES {
            self.fault.get_or_init(|| {
                Error::invalid(format!(
                    "the HTML has more than {MOST_NODES} elements and texts"
                ))
                .hint("close its tags and shorten it, or send it as Markdown")
            });
        }
        self.tree.borrow_mut().orphan(node).id()
    }

    fn handle(&self, element: Rc<Element>) -> Handle {
        Handle {
            id: self.create(Node::Element(element.clone())),
            element,
        }
    }

    /// The node for `child`, which is about to be attached at `depth`.
    fn place(&self, child: NodeOrText<Handle>, depth: usize) -> NodeId {
        match child {
            NodeOrText::AppendText(text) => self.create(Node::Text(text)),
            NodeOrText::AppendNode(handle) => {
                if depth > DEEPEST_ELEMENT && !handle.element.name().is_empty() {
                    self.fault.get_or_init(too_deep);
                }
                handle.element.depth.set(depth);
                handle.id
            }
        }
    }

    fn change(&self, handle: &Handle, change: impl FnOnce(NodeMut<Node>)) {
        if let Some(node) = self.tree.borrow_mut().get_mut(handle.id) {
            change(node);
        }
    }

    fn has_parent(&self, handle: &Handle) -> bool {
        self.tree
            .borrow()
            .get(handle.id)
            .is_some_and(|node| node.parent().is_some())
    }

    /// Adds `text` to the end of `parent`'s last child, if that is text too.
    fn join_text(&self, parent: &Handle, text: &StrTendril) -> bool {
        if let Some(mut parent) = self.tree.borrow_mut().get_mut(parent.id)
            && let Some(mut last) = parent.last_child()
            && let Node::Text(before) = last.value()
        {
            before.push_tendril(text);
            return true;
        }
        false
    }
}

impl TreeSink for Sink {
    type Handle = Handle;
    type Output = Result<Tree<Node>>;
    type ElemName<'a> = ExpandedName<'a>;

    fn finish(self) -> Self::Output {
        match self.fault.into_inner() {
            Some(fault) => Err(fault),
            None => Ok(self.tree.into_inner()),
        }
    }

    fn get_document(&self) -> Handle {
        self.document.clone()
    }

    fn get_template_contents(&self, target: &Handle) -> Handle {
        target.clone()
    }

    fn elem_name<'a>(&'a self, target: &'a Handle) -> ExpandedName<'a> {
        self.spend(1);
        target.element.name.expanded()
    }

    fn same_node(&self, x: &Handle, y: &Handle) -> bool {
        self.spend(1);
        x.id == y.id
    }

    fn create_element(
        &self,
        name: QualName,
        attributes: Vec<Attribute>,
        _: ElementFlags,
    ) -> Handle {
        self.spend(
            attributes
                .iter()
                .map(|attribute| attribute.value.len())
                .sum(),
        );
        self.handle(Element::new(name, attributes))
    }

    fn create_comment(&self, _: StrTendril) -> Handle {
        self.handle(Element::nameless())
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        self.handle(Element::nameless())
    }

    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        if matches!(&child, NodeOrText::AppendText(text) if self.join_text(parent, text)) {
            return;
        }
        let child = self.place(child, parent.element.depth.get() + 1);
        self.change(parent, |mut parent| {
            parent.append_id(child);
        });
    }

    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        if self.has_parent(sibling) {
            let child = self.place(child, sibling.element.depth.get());
            self.change(sibling, |mut sibling| {
                sibling.insert_id_before(child);
            });
        }
    }

    fn append_based_on_parent_node(
        &self,
        table: &Handle,
        other: &Handle,
        child: NodeOrText<Handle>,
    ) {
        if self.has_parent(table) {
            self.append_before_sibling(table, child);
        } else {
            self.append(other, child);
        }
    }

    fn remove_from_parent(&self, target: &Handle) {
        self.change(target, |mut target| target.detach());
    }

    fn reparent_children(&self, node: &Handle, new_parent: &Handle) {
        let first_child = || Some(self.tree.borrow().get(node.id)?.first_child()?.id());
        while let Some(child) = first_child() {
            self.spend(4);
            self.change(new_parent, |mut parent| {
                parent.append_id(child);
            });
        }
    }

    // None of these changes what a description says.
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {}
}
