//! A description as HTML that can run no script.

use pulldown_cmark::{CowStr, Event, Tag};

use super::markdown::parser;
use super::text::many_lines;

/// HTML in the Markdown is shown as text, and a link keeps its address only if that is on the web,
/// mail or relative.
pub fn description(markdown: &str) -> String {
    let events = parser(markdown).map(|mut event| {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = &mut event
            && !is_safe_address(dest_url)
        {
            *dest_url = CowStr::Borrowed("");
        }
        match event {
            Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
            other => other,
        }
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    many_lines(&html).into_owned()
}

fn is_safe_address(address: &str) -> bool {
    let start = address.split(['/', '?', '#']).next().unwrap_or_default();
    start.split_once(':').is_none_or(|(scheme, _)| {
        ["http", "https", "mailto"].contains(&scheme.to_lowercase().as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_script_gets_through() {
        for markdown in [
            "<script>alert(1)</script>",
            "a <img src=x onerror=alert(1)>",
            "[a](javascript:alert(1))",
            "[a](JaVa&#9;Script&colon;alert(1))",
            "![a](data:text/html,x)",
            "[a]\n\n[a]: <vbscript:x>",
        ] {
            let html = description(markdown).to_lowercase();
            for bad in ["<script", "<img src=x", "script:", "data:"] {
                assert!(!html.contains(bad), "{html}");
            }
        }
    }

    #[test]
    fn ordinary_links_are_kept() {
        assert_eq!(
            description("[a](https://a.b/c:d)"),
            "<p><a href=\"https://a.b/c:d\">a</a></p>\n"
        );
    }
}
