use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};

use super::*;
use crate::model::DEEPEST;

fn markdown(html: &str) -> String {
    DescriptionFormat::Html.read(html).unwrap().to_string()
}

fn refusal(html: &str) -> String {
    DescriptionFormat::Html.read(html).unwrap_err().message
}

#[test]
fn elements_keep_their_meaning_and_scripts_are_dropped() {
    for (html, expected) in [
        (
            "<h1>Plan</h1><script>alert(1)</script><ul><li><b>one</b><li>two</ul>",
            "# Plan\n\n- **one**\n- two",
        ),
        (
            "10<sup>3</sup> m<sup>n+1</sup> H<sub>2</sub>O",
            "10^3 m^(n+1) H_(2)O",
        ),
        ("<del>Friday </del>Monday", "~~Friday~~ Monday"),
        (
            "<ul><li><input type=checkbox checked>a<li><input type=checkbox> b</ul>",
            "- [x] a\n- [ ] b",
        ),
        (
            "<ol start=9><li>a<ul><li>b</ul><li>c</ol>d",
            "9. a\n   - b\n10. c\n\nd",
        ),
        (
            "<blockquote><p>a<p>b<br>c</blockquote>d",
            "> a\n>\n> b  \n> c\n\nd",
        ),
        (
            "<pre><code class=language-sh>a\n\n  ```</code></pre>",
            "````sh\na\n\n  ```\n````",
        ),
        ("<b>a</b><b>b<p>c</p></b>", "**ab**\n\n**c**"),
        (
            "Go!<a href='a (1).txt'><img src=b alt=c></a>",
            "Go\\![![c](b)](a%20\\(1\\).txt)",
        ),
        (
            "<dl><dt>a<dd>b</dl>1. snake_case *x*",
            "a\n\nb\n\n1\\. snake_case \\*x\\*",
        ),
        ("<b>a<i>b</b>c</i>", "**a*b****c*"),
    ] {
        assert_eq!(markdown(html), expected, "{html}");
    }
}

#[test]
fn open_and_overlapping_tags_are_mended_as_in_a_browser() {
    for (html, expected) in [
        ("<b>a<p>b</b>c</p>d", "**a**\n\n**b**c\n\nd"),
        ("<p><a href=u>a<p>b</a>c", "[a](u)\n\n[b](u)c"),
        (
            "<table>a<td><b>b<td>c</table>d",
            "a\n\n| **b** | c |\n| - | - |\n\nd",
        ),
        ("<a href=u><code>a</a></code>b", "[`a`](u)b"),
        ("<h1>a</h2>b</p>c</br>d", "# a\n\nb\n\nc  \nd"),
        (
            "<title>a</title><style><p>b</style><svg><style/></svg>c",
            "c",
        ),
        ("<pre>\n&copy;&#33;</pre>", "```\n©!\n```"),
    ] {
        assert_eq!(markdown(html), expected, "{html}");
    }
}

#[test]
fn a_table_keeps_every_cell_in_its_column() {
    let html = "<table><caption>Sizes</caption><tr><th><th colspan=2>Wide\
        <tr><th rowspan=2>Row<td>a|b<td>c<td>extra<tr><td><p>d<p>e</table>";
    assert_eq!(
        markdown(html),
        "Sizes\n\n|  | Wide |  |  |\n| - | - | - | - |\n| Row | a\\|b | c | extra |\n|  | d e |"
    );
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| format!("{}x", "<div>".repeat(depth));
    assert_eq!(markdown(&nested(DEEPEST)), "x");
    assert!(refusal(&nested(DEEPEST + 1)).contains("nested"));
    assert!(refusal(&"<div><!--</div>-->".repeat(58_000)).contains("nested"));
}

#[test]
fn sloppy_html_is_not_taken_for_deep() {
    for row in [
        "<p>a < b<br>",
        "<li><p><b>x</b>",
        "<tr><td>a<td><p>b",
        "<div><p>x</div>",
    ] {
        assert!(
            DescriptionFormat::Html.read(&row.repeat(999)).is_ok(),
            "{row}"
        );
    }
}

#[test]
fn a_table_grows_only_with_its_cells() {
    let long = format!(
        "<table><tr><th>{}{}",
        "x".repeat(9000),
        "<tr><td>a".repeat(999)
    );
    let wide = format!(
        "<table><tr>{}{}",
        "<td>".repeat(999),
        "<tr><td>a".repeat(999)
    );
    for html in [long, wide] {
        assert!(markdown(&html).len() < 2 * html.len());
    }
}

#[test]
fn what_stands_for_a_huge_tree_or_text_is_refused() {
    let link = |length| format!("<p><a href='{}'>x", "x".repeat(length));
    assert!(refusal(&(link(400_000) + &"<p>x".repeat(100_000))).contains("tangled"));
    assert!(refusal(&(link(20_000) + &"<p>x".repeat(100))).contains("longer than 1 MiB"));
    let attributes: String = (0..100_000).map(|number| format!(" a{number}")).collect();
    assert!(refusal(&format!("<a{attributes}>")).contains("tangled"));
    let spans = "<table>".to_owned() + &"<td colspan=1000>".repeat(999);
    assert!(refusal(&spans).contains("longer than 1 MiB"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn text_stays_text(text in "([-#*_`~<>&;=+|.!()\\[\\]\\\\a1 ]|amp|\n){0,16}") {
        let markdown = markdown(&text.replace('&', "&amp;").replace('<', "&lt;"));
        let mut shown = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_STRIKETHROUGH) {
            if let Event::Text(text) = event {
                shown.push_str(&text);
            }
        }
        prop_assert_eq!(shown, text.split_whitespace().collect::<Vec<_>>().join(" "));
    }

    #[test]
    fn no_jumble_of_tags_loses_a_word(
        html in "(</?(a|b|i|p|ul|ol|li|table|tr|td|th|caption|h1|pre|code|sup|div|svg)>|Z| ){0,30}",
    ) {
        prop_assert_eq!(markdown(&html).matches('Z').count(), html.matches('Z').count());
    }
}
