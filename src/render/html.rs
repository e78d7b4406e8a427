//! A description as HTML that can run no script.

use pulldown_cmark::{Alignment, CowStr, Event, HeadingLevel, Tag, TagEnd};

use super::markdown::parser;
use super::text::many_lines;

/// HTML in the Markdown is shown as text, and a link keeps its address only if that is on the web,
/// mail or relative.
pub fn description(markdown: &str) -> String {
    html_of(parser(markdown))
}

/// As `description`, for a part of the page. That loads no picture, so each becomes a link. Its own
/// headings come first, and its policy allows no inline style, with which a table would align its cells.
pub fn description_in_page(markdown: &str) -> String {
    let lowered = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    html_of(parser(markdown).flat_map(|mut event| {
        let mut mark = None;
        match &mut event {
            Event::Start(Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            }) => {
                mark = Some(Event::Text("Picture: ".into()));
                event = Event::Start(Tag::Link {
                    link_type: *link_type,
                    dest_url: dest_url.clone(),
                    title: title.clone(),
                    id: id.clone(),
                });
            }
            Event::End(end @ TagEnd::Image) => *end = TagEnd::Link,
            Event::Start(Tag::Heading { level, .. }) | Event::End(TagEnd::Heading(level)) => {
                *level = lowered(*level);
            }
            Event::Start(Tag::Table(alignments)) => alignments.fill(Alignment::None),
            Event::TaskListMarker(is_done) => {
                event = Event::Text(if *is_done { "☑ " } else { "☐ " }.into());
            }
            _ => {}
        }
        [Some(event), mark].into_iter().flatten()
    }))
}

fn html_of<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let events = events.map(|mut event| {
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
    fn a_page_gets_no_picture_no_style_and_no_top_heading() {
        assert_eq!(
            description_in_page("# a\n![b](https://c.d/e.png) ![f](javascript:g)"),
            "<h3>a</h3>\n<p><a href=\"https://c.d/e.png\">Picture: b</a> <a href=\"\">Picture: f</a></p>\n"
        );
        assert!(!description_in_page("|a|\n|-:|\n|b|").contains("style"));
    }

    #[test]
    fn tables_that_would_swell_stay_text() {
        let table = format!(
            "|{}\n|{}\n{}\n",
            "a|".repeat(300),
            "-|".repeat(300),
            "|x\n".repeat(300)
        );
        let markdown = table.repeat(20);
        assert!(description(&markdown).len() < 2 * markdown.len());
    }

    #[test]
    fn ordinary_links_are_kept() {
        assert_eq!(
            description("[a](https://a.b/c:d)"),
            "<p><a href=\"https://a.b/c:d\">a</a></p>\n"
        );
    }
}
