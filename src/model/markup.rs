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

/// Elements that are empty or that a sibling closes, so that an unclosed one adds no depth.
const SELF_CLOSING: [&str; 27] = [
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr", "p", "li",
    "dt", "dd", "tr", "td", "th", "option", "thead", "tbody", "colgroup", "html", "head", "body",
];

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
    let too_deep = || Error::invalid(format!("the HTML is nested more than {DEEPEST} deep")).hint("flatten it");
    let unreadable = |cause| Error::invalid(format!("the HTML cannot be read: {cause}")).hint("send it as Markdown");
    // Parsing takes time in the square of the depth, so what is far too deep is refused on a rough count first.
    if rough_depth(html) > 5 * DEEPEST {
        return Err(too_deep());
    }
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

fn rough_depth(html: &str) -> usize {
    let mut open: Vec<&str> = Vec::new();
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if name.is_empty() || SELF_CLOSING.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            continue;
        }
        if !tag.starts_with('/') {
            open.push(name);
        } else if let Some(start) = open.iter().rposition(|opened| opened.eq_ignore_ascii_case(name)) {
            open.truncate(start);
        }
        deepest = deepest.max(open.len());
        if deepest > 5 * DEEPEST {
            break;
        }
    }
    deepest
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
        assert!(nested(200_000).is_err());
    }
}
