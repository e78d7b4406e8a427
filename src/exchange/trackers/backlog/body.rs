//! The Markdown under a task's front matter, in which HTML comments mark the sections.

use serde::Serialize;

use super::in_utc;

#[derive(Debug, Default, PartialEq)]
pub struct Body {
    /// Every section but the comments, under its own heading and without its markers.
    pub description: String,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Comment {
    author: Option<String>,
    date: Option<String>,
    text: String,
}

/// Returns the name in a line like `<!-- AC:BEGIN -->`, and whether it begins that section.
fn marker(line: &str) -> Option<(&str, bool)> {
    let inside = line.trim().strip_prefix("<!--")?.strip_suffix("-->")?;
    let (name, edge) = inside.trim().rsplit_once(':')?;
    let is_known =
        name.starts_with("SECTION:") || matches!(name, "AC" | "DOD" | "COMMENTS" | "COMMENT");
    (is_known && matches!(edge, "BEGIN" | "END")).then_some((name, edge == "BEGIN"))
}

impl Body {
    pub fn of(text: &str) -> Self {
        let (mut kept, mut comments) = (String::new(), Vec::new());
        let (mut lines, mut section) = (text.lines(), None);
        while let Some(line) = lines.next() {
            // Inside a section, the marker of another is the writer's own text.
            match marker(line).filter(|(name, _)| section.is_none_or(|open| open == *name)) {
                Some(("COMMENTS", true)) => {
                    if let Some(before) = kept.trim_end().strip_suffix("## Comments") {
                        kept.truncate(before.trim_end().len());
                        kept.push('\n');
                    }
                    let is_inside = |line: &&str| marker(line) != Some(("COMMENTS", false));
                    comments.append(&mut read_comments(lines.by_ref().take_while(is_inside)));
                }
                Some((name, begins)) => section = begins.then_some(name),
                None => kept.extend([line, "\n"]),
            }
        }
        let kept = kept.trim_start_matches('\n');
        let description = match kept.split_once('\n') {
            Some((heading, rest)) if heading.trim_end() == "## Description" => rest,
            _ => kept,
        };
        Self {
            description: description.trim_start_matches('\n').trim_end().to_owned(),
            comments,
        }
    }
}

/// A comment is some headers and then its text between two lines of `---`. In older files each
/// comment has markers around it instead, and its text may have such lines.
fn read_comments<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Comment> {
    let (mut comments, mut comment) = (Vec::new(), Comment::default());
    let (mut has_markers, mut is_in_text) = (false, false);
    for line in lines {
        let edge = marker(line).filter(|(name, _)| *name == "COMMENT");
        let is_rule = !has_markers && line.trim() == "---";
        if edge.is_some() || (is_rule && is_in_text) {
            comments.push(std::mem::take(&mut comment));
            (has_markers, is_in_text) = (edge.is_some_and(|(_, begins)| begins), false);
            continue;
        }
        match line.split_once(": ").filter(|_| !is_in_text) {
            Some(("index", _)) => {}
            Some(("author", name)) => comment.author = Some(name.trim().to_owned()),
            Some(("created", time)) => comment.date = Some(in_utc(time.trim())),
            _ if !is_in_text && (is_rule || line.trim().is_empty()) => {
                is_in_text = is_rule || has_markers
            }
            _ => {
                is_in_text = true;
                comment.text.extend([line, "\n"]);
            }
        }
    }
    comments.push(comment);
    comments.retain(|comment| !comment.text.trim().is_empty());
    comments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comment(author: Option<&str>, date: Option<&str>, text: &str) -> Comment {
        Comment {
            author: author.map(Into::into),
            date: date.map(Into::into),
            text: text.into(),
        }
    }

    #[test]
    fn markers_go_and_a_writers_own_html_comments_stay() {
        let body = Body::of(
            "\n## Description \n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n    code\n<!-- AC:BEGIN -->\n\
             <!-- SECTION:DESCRIPTION:END -->\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n\
             - [x] #1 a\n<!-- AC:END -->\n<!-- MINE:END -->\n",
        );
        assert_eq!(
            body.description,
            "    code\n<!-- AC:BEGIN -->\n\n## Acceptance Criteria\n- [x] #1 a\n<!-- MINE:END -->"
        );
    }

    #[test]
    fn comments_of_both_forms_leave_the_description() {
        let body = Body::of(
            "a\n\n## Comments\n\n<!-- COMMENTS:BEGIN -->\n\
             author: @bo\ncreated: 2027-01-02 04:29\n---\nauthor: me\n\nb\n---\n\n---\nc\n---\n\
             <!-- COMMENT:BEGIN -->\nindex: 3\nauthor: al\n\nd\n---\ne\n<!-- COMMENT:END -->\n\
             loose\n<!-- COMMENTS:END -->\n\n## Final Summary\nf\n",
        );
        assert_eq!(body.description, "a\n\n## Final Summary\nf");
        let expected = [
            comment(
                Some("@bo"),
                Some("2027-01-02 04:29 UTC"),
                "author: me\n\nb\n",
            ),
            comment(None, None, "c\n"),
            comment(Some("al"), None, "d\n---\ne\n"),
            comment(None, None, "loose\n"),
        ];
        assert_eq!(body.comments, expected);
    }
}
