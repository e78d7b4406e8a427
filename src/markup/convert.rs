//! What each HTML element becomes in Markdown.

use ego_tree::{NodeRef, Tree};

use super::element::{Element, Node};
use super::markdown::{Gap, Markdown, escaped};
use crate::error::Result;
use crate::model::within_large_limit;

pub fn to_markdown(tree: &Tree<Node>) -> Result<String> {
    let mut out = Markdown::default();
    Cursor(tree.root()).write_children(&mut out)?;
    Ok(out.finish())
}

/// A node in its tree. The parser has limited the depth, so these methods can recurse.
#[derive(Clone, Copy)]
struct Cursor<'a>(NodeRef<'a, Node>);

impl<'a> Cursor<'a> {
    fn element(self) -> Option<&'a Element> {
        match self.0.value() {
            Node::Element(element) => Some(element),
            Node::Text(_) => None,
        }
    }

    fn name(self) -> &'a str {
        self.element().map_or("", |element| &element.name)
    }

    fn is_cell(self) -> bool {
        matches!(self.name(), "td" | "th")
    }

    fn attribute(self, name: &str) -> Option<&'a str> {
        self.element()?.attribute(name)
    }

    fn number(self, attribute: &str) -> Option<usize> {
        let number: u16 = self.attribute(attribute)?.trim().parse().ok()?;
        Some(number.into())
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().map(Self)
    }

    fn write_children(self, out: &mut Markdown) -> Result<()> {
        for child in self.children() {
            child.write(out)?;
        }
        Ok(())
    }

    fn write(self, out: &mut Markdown) -> Result<()> {
        if let Node::Text(text) = self.0.value() {
            return out.words(text);
        }
        match self.name() {
            "script" | "style" | "template" | "title" => Ok(()),
            "b" | "strong" => self.emphasis("**", out),
            "i" | "em" => self.emphasis("*", out),
            "del" | "s" | "strike" => self.emphasis("~~", out),
            "q" => self.marked("“", "”".to_owned(), out),
            "sup" => self.raised_or_lowered("^", "^(", out),
            "sub" => self.raised_or_lowered("_", "_(", out),
            "a" => match self.target("href") {
                Some(target) if !out.has_mark("[") => self.marked("[", format!("]{target}"), out),
                _ => self.write_children(out),
            },
            "img" | "audio" | "embed" | "iframe" | "source" | "video" => self.media(out),
            "input" => self.input(out),
            "br" => {
                out.gap(Gap::Break);
                Ok(())
            }
            "pre" if !out.on_one_line => self.code_block(out),
            "code" | "kbd" | "pre" | "samp" | "tt" => self.code(out),
            "hr" => out.lines(["* * *"]),
            "table" if !out.on_one_line => self.table(out),
            "ul" | "ol" | "menu" => self.list(out),
            "li" => self.item("- ".to_owned(), out),
            "blockquote" => self.block(Gap::Paragraph, "> ".to_owned(), "> ".to_owned(), out),
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => self.heading(name, out),
            "legend" | "option" | "textarea" => self.paragraph(out),
            _ if self.element().is_some_and(|element| !element.is_inline()) => self.paragraph(out),
            _ => self.write_children(out),
        }
    }

    fn paragraph(self, out: &mut Markdown) -> Result<()> {
        out.gap(Gap::Paragraph);
        self.write_children(out)?;
        out.gap(Gap::Paragraph);
        Ok(())
    }

    fn marked(self, open: &'static str, close: String, out: &mut Markdown) -> Result<()> {
        out.open_mark(open, close);
        self.write_children(out)?;
        out.close_mark();
        Ok(())
    }

    fn emphasis(self, mark: &'static str, out: &mut Markdown) -> Result<()> {
        if out.has_mark(mark) {
            self.write_children(out)
        } else {
            self.marked(mark, mark.to_owned(), out)
        }
    }

    /// `10^3`, or `10^(n+1)` where it would not be plain what the sign applies to.
    fn raised_or_lowered(
        self,
        sign: &'static str,
        open: &'static str,
        out: &mut Markdown,
    ) -> Result<()> {
        let is_one_word = self.0.children().all(|child| {
            matches!(child.value(), Node::Text(text) if text.chars().all(char::is_alphanumeric))
        });
        let ends_word = self.0.next_sibling().is_none_or(|next| {
            matches!(next.value(), Node::Text(text) if !text.starts_with(char::is_alphanumeric))
        });
        if is_one_word && ends_word {
            self.marked(sign, String::new(), out)
        } else {
            self.marked(open, ")".to_owned(), out)
        }
    }

    /// The part of a link in round brackets.
    fn target(self, attribute: &str) -> Option<String> {
        let mut target = "(".to_owned();
        for c in self.attribute(attribute)?.trim().chars() {
            match c {
                '\n' | '\r' | '\t' => {}
                ' ' => target.push_str("%20"),
                '(' | ')' | '<' | '>' | '\\' => target.extend(['\\', c]),
                _ => target.push(c),
            }
        }
        if let Some(title) = self.attribute("title") {
            let title = one_line(title).replace('\\', "\\\\").replace('"', "\\\"");
            target.push_str(&format!(" \"{title}\""));
        }
        Some(target + ")")
    }

    fn media(self, out: &mut Markdown) -> Result<()> {
        let alt = self.attribute("alt").unwrap_or_default();
        match (self.name(), self.target("src")) {
            ("img", Some(target)) => {
                out.markup(&format!("![{}]{target}", escaped(&one_line(alt), false)))
            }
            ("img", None) => out.words(alt),
            (name, Some(target)) => out.markup(&format!("[{name}]{target}")),
            (_, None) => self.write_children(out),
        }
    }

    fn input(self, out: &mut Markdown) -> Result<()> {
        let kind = self.attribute("type").unwrap_or_default();
        match kind.to_lowercase().as_str() {
            "checkbox" | "radio" if self.attribute("checked").is_some() => out.markup("[x]")?,
            "checkbox" | "radio" => out.markup("[ ]")?,
            "hidden" | "password" => return Ok(()),
            _ => out.words(self.attribute("value").unwrap_or_default())?,
        }
        out.gap(Gap::Space);
        Ok(())
    }

    /// All the text inside, with its white space as it is.
    fn verbatim(self) -> String {
        let mut all = String::new();
        for node in self.0.descendants() {
            match node.value() {
                Node::Text(text) => all.push_str(text),
                Node::Element(element) => match element.name.as_str() {
                    "br" => all.push('\n'),
                    "div" | "p" if !all.is_empty() && !all.ends_with('\n') => all.push('\n'),
                    _ => {}
                },
            }
        }
        all
    }

    fn code(self, out: &mut Markdown) -> Result<()> {
        let code = self.verbatim().replace('\n', " ");
        if code.trim().is_empty() {
            return out.words(&code);
        }
        let fence = fence(&code, 1);
        let pad = if code.contains('`') { " " } else { "" };
        out.markup(&format!("{fence}{pad}{code}{pad}{fence}"))
    }

    fn code_block(self, out: &mut Markdown) -> Result<()> {
        let code = self.verbatim();
        let fence = fence(&code, 3);
        let language = std::iter::once(self)
            .chain(self.children())
            .filter_map(|node| node.attribute("class"))
            .flat_map(str::split_whitespace)
            .find_map(|class| class.strip_prefix("language-"));
        let opening = format!("{fence}{}", language.unwrap_or_default().replace('`', ""));
        out.lines(
            [opening.as_str()]
                .into_iter()
                .chain(code.lines())
                .chain([fence.as_str()]),
        )
    }

    fn block(self, gap: Gap, first: String, others: String, out: &mut Markdown) -> Result<()> {
        out.gap(gap);
        out.open_block(first, others);
        self.write_children(out)?;
        out.close_block();
        out.gap(gap);
        Ok(())
    }

    fn heading(self, name: &str, out: &mut Markdown) -> Result<()> {
        if out.on_one_line {
            return self.block(Gap::Space, String::new(), String::new(), out);
        }
        let level = name[1..].parse().unwrap_or(1);
        out.gap(Gap::Paragraph);
        out.open_block("#".repeat(level) + " ", String::new());
        out.on_one_line = true;
        self.write_children(out)?;
        out.on_one_line = false;
        out.close_block();
        out.gap(Gap::Paragraph);
        Ok(())
    }

    fn list(self, out: &mut Markdown) -> Result<()> {
        let mut number = self.number("start").unwrap_or(1);
        let is_nested = self.0.parent().map(|parent| Self(parent).name()) == Some("li");
        // Only a list that starts at 1 can follow a line of text directly.
        out.gap(if is_nested && number == 1 {
            Gap::Line
        } else {
            Gap::Paragraph
        });
        for child in self.children() {
            if child.name() == "li" && self.name() == "ol" {
                child.item(format!("{number}. "), out)?;
                number += 1;
            } else {
                child.write(out)?;
            }
        }
        let ends_item = is_nested
            && self
                .0
                .next_siblings()
                .all(|next| matches!(next.value(), Node::Text(text) if text.trim().is_empty()));
        out.gap(if ends_item { Gap::Line } else { Gap::Paragraph });
        Ok(())
    }

    fn item(self, bullet: String, out: &mut Markdown) -> Result<()> {
        if out.on_one_line {
            out.gap(Gap::Space);
            out.markup(&bullet)?;
            return self.write_children(out);
        }
        let margin = " ".repeat(bullet.len());
        self.block(Gap::Line, bullet, margin, out)
    }

    /// The first row is the header, since Markdown needs one. No cell is padded and no short row is
    /// filled up, so the text grows only with the cells that there are.
    fn table(self, out: &mut Markdown) -> Result<()> {
        let mut grid = Grid::default();
        for part in self.children() {
            // The caption, and text that is in no cell, go above the table.
            if part.name() != "tr" {
                part.write(out)?;
                continue;
            }
            for stray in part.children().filter(|child| !child.is_cell()) {
                stray.write(out)?;
            }
            grid.add_row(part)?;
        }
        let Some(((header, columns), body)) = grid.rows.split_first() else {
            return Ok(());
        };
        let width = grid.covered_until.len();
        let header = format!("{header}{}", "  |".repeat(width - columns));
        let rule = format!("|{}", " - |".repeat(width));
        let body = body.iter().map(|(row, _)| row.as_str());
        out.lines([header.as_str(), rule.as_str()].into_iter().chain(body))
    }
}

#[derive(Default)]
struct Grid {
    /// Each row's line, with its number of columns.
    rows: Vec<(String, usize)>,
    /// For each column, the first row that no cell above reaches into.
    covered_until: Vec<usize>,
    bytes: usize,
}

impl Grid {
    fn add_row(&mut self, row: Cursor) -> Result<()> {
        let (number, mut line, mut column) = (self.rows.len(), "|".to_owned(), 0);
        for cell in row.children().filter(|child| child.is_cell()) {
            while self
                .covered_until
                .get(column)
                .is_some_and(|until| *until > number)
            {
                line.push_str("  |");
                column += 1;
            }
            let mut content = Markdown::default();
            content.on_one_line = true;
            cell.write_children(&mut content)?;
            let span = cell.number("colspan").unwrap_or(1).clamp(1, 1000);
            line.push_str(&format!(" {} |", content.finish().replace('|', "\\|")));
            line.push_str(&"  |".repeat(span - 1));
            self.covered_until
                .resize(self.covered_until.len().max(column + span), 0);
            let until = number + cell.number("rowspan").unwrap_or(1);
            self.covered_until[column..column + span].fill(until);
            column += span;
            within_large_limit("description as Markdown", self.bytes + line.len())?;
        }
        if column > 0 {
            self.bytes += line.len();
            self.rows.push((line, column));
        }
        Ok(())
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// More backticks than `code` has in a row.
fn fence(code: &str, at_least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
