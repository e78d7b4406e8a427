//! Descriptions arrive as Markdown or HTML, and are stored as Markdown.

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};

use super::json::DEEPEST;
use super::text::{Description, within_large_limit};
use crate::error::{Error, Result};
use crate::keyword::keywords;

keywords!(DescriptionFormat as "description format" {
    Markdown = "markdown" | "md",
    Html = "html",
});

const MOST_ATTRIBUTES: usize = 200;
/// Elements that have no content, and so no end tag.
const VOID: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];
/// Elements whose end tag may be left out. Each row ends at the start of any of its own, as a paragraph does at all.
const OPEN_ENDED: [&[&str]; 6] = [&["p"], &["li"], &["dt", "dd"], &["option"], &["td", "th"], &["tr", "td", "th"]];

impl DescriptionFormat {
    pub fn read(self, text: &str) -> Result<Description> {
        match self {
            Self::Markdown => text.parse(),
            Self::Html => to_markdown(text)?.parse(),
        }
    }
}

fn to_markdown(html: &str) -> Result<String> {
    within_large_limit("description", html.len())?;
    let unreadable = |cause| Error::invalid(format!("the HTML cannot be read: {cause}")).hint("send it as Markdown");
    require_quick_to_parse(html)?;
    let converter = HtmlToMarkdown::builder()
        .options(Options { bullet_list_marker: BulletListMarker::Dash, ul_bullet_spacing: 1, ..Options::default() })
        .skip_tags(vec!["script", "style", "head", "template"])
        .build();
    let tree = converter.html_to_tree(html).map_err(unreadable)?;
    // The parser wraps the input in <html> and <body>.
    let mut unvisited = vec![(tree.root(), 0)];
    while let Some((node, depth)) = unvisited.pop() {
        if depth > DEEPEST + 2 {
            return Err(too_deep());
        }
        let children = std::iter::successors(node.first_child(), |child| child.next_sibling());
        unvisited.extend(children.filter(|child| child.tag_name().is_some()).map(|child| (child, depth + 1)));
    }
    converter.convert(&tree).map_err(unreadable)
}

fn too_deep() -> Error {
    Error::invalid(format!("the HTML is nested more than {DEEPEST} deep")).hint("flatten it, and close its tags")
}

/// Parsing takes time in the square of the depth, and of a tag's attributes, so both are roughly counted first.
fn require_quick_to_parse(html: &str) -> Result<()> {
    let mut open: Vec<String> = Vec::new();
    let mut rest = html;
    while let Some((_, tag)) = rest.split_once('<') {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let name = name.to_ascii_lowercase();
        let (inside, after) = if name.is_empty() { ("", tag) } else { tag.split_at(tag_length(tag)?) };
        rest = after;
        let is_open_ended = |top: &mut String| OPEN_ENDED.iter().any(|row| row.contains(&top.as_str()));
        if inside.starts_with('/') {
            while open.pop_if(|top| *top != name && is_open_ended(top)).is_some() {}
            open.pop_if(|top| *top == name);
        } else if !name.is_empty() && !VOID.contains(&name.as_str()) {
            let siblings = OPEN_ENDED.iter().find(|row| row.contains(&name.as_str())).copied().unwrap_or_default();
            while open.pop_if(|top| siblings.contains(&top.as_str()) || (top == "p" && !siblings.is_empty())).is_some()
            {
            }
            open.push(name);
        }
        if open.len() > 3 * DEEPEST {
            return Err(too_deep());
        }
    }
    Ok(())
}

/// Up to the `>` that is outside any quotes.
fn tag_length(tag: &str) -> Result<usize> {
    let (mut quote, mut attributes, mut previous) = (None, 0, ' ');
    for (place, c) in tag.char_indices() {
        match (quote, c) {
            (None, '>') => return Ok(place),
            (None, '"' | '\'') if previous == '=' => quote = Some(c),
            (Some(opening), _) if c == opening => quote = None,
            (None, _) if !c.is_whitespace() && (previous.is_whitespace() || "/\"'".contains(previous)) => {
                attributes += 1
            }
            _ => {}
        }
        if attributes > MOST_ATTRIBUTES {
            return Err(Error::invalid(format!("an HTML tag has more than {MOST_ATTRIBUTES} attributes"))
                .hint("write a < that is text as &lt;"));
        }
        previous = c;
    }
    Ok(tag.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_becomes_markdown_without_its_scripts() {
        let html = "<h1>Plan</h1><script>alert(1)</script><ul><li><b>one</b><li>two</ul>";
        assert_eq!(&*DescriptionFormat::Html.read(html).unwrap(), "# Plan\n\n- **one**\n- two");
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| DescriptionFormat::Html.read(&format!("{}x", "<div>".repeat(depth)));
        assert_eq!(&*nested(DEEPEST).unwrap(), "x");
        assert!(nested(DEEPEST + 1).is_err());
    }

    #[test]
    fn what_would_be_slow_to_parse_is_refused_unparsed_and_sloppy_html_is_not() {
        let attributes: String = (0..1000).map(|number| format!(" a{number}='>'")).collect();
        for html in
            ["<div>".repeat(999), "<span><div></span>".repeat(999), "<dd><li>".repeat(999), format!("<a{attributes}>")]
        {
            assert!(require_quick_to_parse(&html).is_err(), "{}", &html[..30]);
        }
        for row in ["<p>a < b<br>", "<li><p><b>x</b>", "<tr><td>a<td><p>b", "<div><p>x</div>"] {
            assert_eq!(require_quick_to_parse(&row.repeat(999)), Ok(()), "{row}");
        }
    }
}
