//! Jira's wiki markup as Markdown. What has no counterpart is left as it is written.

pub fn to_markdown(wiki: &str) -> String {
    let mut markdown = String::new();
    let mut rest = wiki;
    while let Some((place, name)) = first_block(rest)
        && let Some((options, inside)) = rest[place + 1 + name.len()..].split_once('}')
    {
        markdown.push_str(&prose(&rest[..place]));
        if !markdown.is_empty() && !markdown.ends_with('\n') {
            markdown.push('\n');
        }
        // A block that is never closed reaches to the end.
        let closing = format!("{{{name}}}");
        let (body, after) = inside.split_once(&closing).unwrap_or((inside, ""));
        let body = body.trim_matches('\n');
        if name == "quote" {
            markdown.push_str(&format!("> {}\n", prose(body).replace('\n', "\n> ")));
        } else {
            let fence = if body.contains("```") { "~~~~" } else { "```" };
            let is_language = |word: &&str| word.chars().all(char::is_alphanumeric);
            let language = options
                .strip_prefix(':')
                .filter(is_language)
                .unwrap_or_default();
            markdown.push_str(&format!("{fence}{language}\n{body}\n{fence}"));
        }
        if !after.starts_with('\n') {
            markdown.push('\n');
        }
        rest = after;
    }
    markdown.push_str(&prose(rest));
    markdown.trim_end().to_owned()
}

/// Returns the place and the name of the first block, such as `{code:sql}...{code}`.
fn first_block(text: &str) -> Option<(usize, &str)> {
    text.match_indices('{').find_map(|(place, _)| {
        let opens = |name: &&str| {
            let after = text[place + 1..].strip_prefix(*name);
            after.is_some_and(|after| after.starts_with(['}', ':']))
        };
        let name = ["code", "noformat", "quote"].into_iter().find(opens)?;
        (!text[..place].ends_with('{')).then_some((place, name))
    })
}

fn prose(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

fn line(text: &str) -> String {
    if let Some(header) = text.trim().strip_prefix("||") {
        let cells: Vec<&str> = header.trim_end_matches('|').split("||").collect();
        return format!(
            "|{}|\n|{}",
            inline(&cells.join("|")),
            "-|".repeat(cells.len())
        );
    }
    let (marker, rest) = text.trim_start().split_once(' ').unwrap_or_default();
    let marker = match marker.as_bytes() {
        [b'h', level @ b'1'..=b'6', b'.'] => "#".repeat(usize::from(level - b'0')),
        b"bq." => ">".to_owned(),
        [outer @ .., last] if marker.bytes().all(|sign| b"*#".contains(&sign)) => {
            "   ".repeat(outer.len()) + if *last == b'#' { "1." } else { "-" }
        }
        _ => return inline(text),
    };
    format!("{marker} {}", inline(rest))
}

/// Converts code, links and bold. Underscores mean the same in both markups.
fn inline(text: &str) -> String {
    /// The search for a closing mark ends here, so that a line of opening marks is not slow.
    const REACH: usize = 2000;
    let (mut markdown, mut rest) = (String::new(), text);
    while let Some(place) = rest.find(['{', '[', '*']) {
        markdown.push_str(&rest[..place]);
        rest = &rest[place..];
        let near = &rest[..rest.floor_char_boundary(REACH)];
        let between = |open, close| Some(near.strip_prefix(open)?.split_once(close)?.0);
        let (converted, length) = if let Some(code) = between("{{", "}}") {
            (format!("`{code}`"), code.len() + 4)
        } else if let Some(inner) = between("[", "]")
            && let Some(link) = link(inner)
        {
            (link, inner.len() + 2)
        } else if let Some(bold) = between("*", "*")
            && !bold.is_empty()
            && bold.trim() == bold
            && !markdown.ends_with(|c: char| c.is_alphanumeric() || "*/\\".contains(c))
        {
            (format!("**{bold}**"), bold.len() + 2)
        } else {
            (rest[..1].to_owned(), 1)
        };
        markdown.push_str(&converted);
        rest = &rest[length..];
    }
    markdown + rest
}

/// `inner` is `text|address`, or an address alone.
fn link(inner: &str) -> Option<String> {
    let mut parts = inner.split('|');
    let text = parts.next()?;
    let address = parts.next().unwrap_or(text);
    let is_address = ["http://", "https://", "mailto:"]
        .iter()
        .any(|start| address.starts_with(start));
    is_address.then(|| format!("[{text}]({address})"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn wiki_markup_becomes_markdown() {
        for (wiki, markdown) in [
            ("h2. Plan\n# one\n#* *two*", "## Plan\n1. one\n   - **two**"),
            (
                "Run {{ls *}} on [it|https://a.example]",
                "Run `ls *` on [it](https://a.example)",
            ),
            ("So:{code:sh}# *a*{code}and", "So:\n```sh\n# *a*\n```\nand"),
            ("{quote}a\nb{quote}\nc", "> a\n> b\n\nc"),
            ("||a||b||\n|1|2|", "|a|b|\n|-|-|\n|1|2|"),
            ("2*3*4 a[0] {x} * y *", "2*3*4 a[0] {x} * y *"),
        ] {
            assert_eq!(to_markdown(wiki), markdown);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_word_is_lost(wiki in "(\\{code\\}|\\{quote\\}|[{}*#|\\[\\] \né]|h1\\. |Z){0,24}") {
            prop_assert_eq!(to_markdown(&wiki).matches('Z').count(), wiki.matches('Z').count());
        }
    }
}
