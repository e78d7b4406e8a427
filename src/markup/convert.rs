//! What each HTML element becomes in Markdown. The parser has limited the depth, so these functions
//! can recurse.

use super::markdown::{Gap, Markdown, escaped};
use super::node::{HEADINGS, Node, TEXT};
use crate::model::LARGE_TEXT_BYTES;

pub fn write_children(parent: &Node, out: &mut Markdown) {
    let mut number = parent.number("start").unwrap_or(1);
    for (place, node) in parent.children.iter().enumerate() {
        let following = &parent.children[place + 1..];
        let content = |out: &mut Markdown| write_children(node, out);
        match node.name.as_str() {
            TEXT => out.words(&node.text),
            "script" | "style" | "template" | "title" => {}
            "b" | "strong" if !out.has_mark("**") => out.mark("**", "**", content),
            "i" | "em" if !out.has_mark("*") => out.mark("*", "*", content),
            "del" | "s" | "strike" if !out.has_mark("~~") => out.mark("~~", "~~", content),
            "q" => out.mark("“", "”", content),
            "sup" if needs_brackets(node, following) => out.mark("^(", ")", content),
            "sup" => out.mark("^", "", content),
            "sub" if needs_brackets(node, following) => out.mark("_(", ")", content),
            "sub" => out.mark("_", "", content),
            "a" if !out.has_mark("[") => match target(node, "href") {
                Some(target) => out.mark("[", &format!("]{target}"), content),
                None => content(out),
            },
            "img" | "audio" | "embed" | "iframe" | "source" | "video" => media(node, out),
            "input" => input(node, out),
            "br" => out.gap(Gap::Break),
            "pre" if !out.on_one_line => code_block(node, out),
            "code" | "kbd" | "pre" | "samp" | "tt" => code(node, out),
            "hr" => out.lines("* * *"),
            "table" if !out.on_one_line => {
                // The caption, and text that is in no cell, go above the table.
                content(out);
                table(node, out);
            }
            // `table` writes the cells, unless the table itself is in a cell or a heading.
            "td" | "th" if !out.on_one_line => {}
            "ul" | "ol" | "menu" if parent.name == "li" => nested_list(node, following, out),
            "li" if parent.name == "ol" => {
                item(node, &format!("{number}. "), out);
                number += 1;
            }
            "li" => item(node, "- ", out),
            "blockquote" => out.block(Gap::Paragraph, "> ", "> ", content),
            name if node.is(HEADINGS) && !out.on_one_line => {
                let signs = "#".repeat(name[1..].parse().unwrap_or(1)) + " ";
                out.block(Gap::Paragraph, &signs, "", |out| out.one_line(content));
            }
            _ if node.is_inline() && !node.is(&["legend", "option", "textarea"]) => content(out),
            _ => {
                out.gap(Gap::Paragraph);
                content(out);
                out.gap(Gap::Paragraph);
            }
        }
    }
}

/// `10^3` needs no brackets, but `10^(n+1)` does, to show what is raised.
fn needs_brackets(raised: &Node, following: &[Node]) -> bool {
    let is_word = |node: &Node| node.name == TEXT && node.text.chars().all(char::is_alphanumeric);
    let goes_on = |next: &Node| next.name != TEXT || next.text.starts_with(char::is_alphanumeric);
    !raised.children.iter().all(is_word) || following.first().is_some_and(goes_on)
}

/// The part of a link in round brackets.
fn target(node: &Node, attribute: &str) -> Option<String> {
    let mut target = "(".to_owned();
    for c in node.attribute(attribute)?.trim().chars() {
        match c {
            '\n' | '\r' | '\t' => {}
            ' ' => target.push_str("%20"),
            '(' | ')' | '<' | '>' | '\\' => target.extend(['\\', c]),
            _ => target.push(c),
        }
    }
    if let Some(title) = node.attribute("title") {
        let title = one_line(title).replace('\\', "\\\\").replace('"', "\\\"");
        target.push_str(&format!(" \"{title}\""));
    }
    Some(target + ")")
}

fn media(node: &Node, out: &mut Markdown) {
    let alt = node.attribute("alt").unwrap_or_default();
    match (node.name.as_str(), target(node, "src")) {
        ("img", Some(to)) => out.markup(&format!("![{}]{to}", escaped(&one_line(alt), false))),
        ("img", None) => out.words(alt),
        (name, Some(to)) => out.markup(&format!("[{name}]{to}")),
        (_, None) => write_children(node, out),
    }
}

fn input(node: &Node, out: &mut Markdown) {
    let kind = node.attribute("type").unwrap_or_default();
    match kind.to_lowercase().as_str() {
        "checkbox" | "radio" if node.attribute("checked").is_some() => out.markup("[x]"),
        "checkbox" | "radio" => out.markup("[ ]"),
        "hidden" | "password" => return,
        _ => out.words(node.attribute("value").unwrap_or_default()),
    }
    out.gap(Gap::Space);
}

/// Returns `before` followed by all the text in `node`, with its white space as it is.
fn verbatim(mut before: String, node: &Node) -> String {
    match node.name.as_str() {
        "br" => before.push('\n'),
        "div" | "p" if !before.is_empty() && !before.ends_with('\n') => before.push('\n'),
        _ => before.push_str(&node.text),
    }
    node.children.iter().fold(before, verbatim)
}

fn code(node: &Node, out: &mut Markdown) {
    let code = verbatim(String::new(), node).replace('\n', " ");
    if code.trim().is_empty() {
        return out.words(&code);
    }
    let fence = fence(&code, 1);
    let pad = if code.contains('`') { " " } else { "" };
    out.markup(&format!("{fence}{pad}{code}{pad}{fence}"));
}

fn code_block(node: &Node, out: &mut Markdown) {
    let mut code = verbatim(String::new(), node);
    if !code.is_empty() && !code.ends_with('\n') {
        code.push('\n');
    }
    let fence = fence(&code, 3);
    let language = std::iter::once(node)
        .chain(&node.children)
        .filter_map(|node| node.attribute("class"))
        .flat_map(str::split_whitespace)
        .find_map(|class| class.strip_prefix("language-"));
    let language = language.unwrap_or_default().replace('`', "");
    out.lines(&format!("{fence}{language}\n{code}{fence}"));
}

fn nested_list(list: &Node, following: &[Node], out: &mut Markdown) {
    let gap = |is_tight| if is_tight { Gap::Line } else { Gap::Paragraph };
    // Only a list that starts at 1 can follow a line of text directly.
    out.gap(gap(list.number("start").is_none_or(|start| start == 1)));
    write_children(list, out);
    let is_blank = |next: &Node| next.name == TEXT && next.text.trim().is_empty();
    out.gap(gap(following.iter().all(is_blank)));
}

fn item(node: &Node, bullet: &str, out: &mut Markdown) {
    if out.on_one_line {
        out.gap(Gap::Space);
        out.markup(bullet);
        return write_children(node, out);
    }
    let margin = " ".repeat(bullet.len());
    out.block(Gap::Line, bullet, &margin, |out| write_children(node, out));
}

/// The first row is the header, since Markdown needs one. No cell is padded and no short row is
/// filled up, so the text grows only with the cells that there are.
fn table(table: &Node, out: &mut Markdown) {
    let is_cell = |node: &&Node| node.is(&["td", "th"]);
    let has_cells = |row: &&Node| row.children.iter().any(|node| is_cell(&node));
    let (mut grid, mut header_width) = (String::new(), None);
    // For each column, this has the first row that no cell above reaches into.
    let mut covered_until = Vec::new();
    for (number, row) in table.children.iter().filter(has_cells).enumerate() {
        let mut column = 0;
        grid.push('|');
        for cell in row.children.iter().filter(is_cell) {
            // The text will be refused already, and spans could make it huge.
            if grid.len() > LARGE_TEXT_BYTES {
                break;
            }
            while column < covered_until.len() && covered_until[column] > number {
                grid.push_str("  |");
                column += 1;
            }
            let mut content = Markdown::default();
            content.one_line(|out| write_children(cell, out));
            let span = cell.number("colspan").unwrap_or(1).clamp(1, 1000);
            grid.push_str(&format!(" {} |", content.text.replace('|', "\\|")));
            grid.push_str(&"  |".repeat(span - 1));
            covered_until.resize(covered_until.len().max(column + span), 0);
            covered_until[column..column + span].fill(number + cell.number("rowspan").unwrap_or(1));
            column += span;
        }
        grid.push('\n');
        header_width.get_or_insert(column);
    }
    if let Some(((header, body), header_width)) = grid.split_once('\n').zip(header_width) {
        let padding = "  |".repeat(covered_until.len() - header_width);
        let rule = " - |".repeat(covered_until.len());
        out.lines(&format!("{header}{padding}\n|{rule}\n{body}"));
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns more backticks than `code` has in a row.
fn fence(code: &str, at_least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
