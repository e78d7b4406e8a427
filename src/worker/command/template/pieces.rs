//! Splitting one argument into text and placeholders.

use super::placeholder::Placeholder;
use crate::error::Result;

#[derive(Debug)]
pub enum Piece {
    Text(Vec<u8>),
    Value(Placeholder),
}

/// What stands between `depth` braces at the start of `text`, and what follows them.
fn braced(text: &[u8], depth: usize) -> Option<(&str, &[u8])> {
    let rest = text.strip_prefix(&b"{{{"[..depth])?;
    let (inside, rest) = rest.split_at(rest.iter().position(|byte| b"{}".contains(byte))?);
    Some((
        str::from_utf8(inside).ok()?,
        rest.strip_prefix(&b"}}}"[..depth])?,
    ))
}

/// Doubled braces round a placeholder become single ones. Any other braces stay as they are, for
/// JSON, awk, Go's `{{.State}}` and the shell's `${title}`.
pub fn split(argument: &[u8]) -> Result<Vec<Piece>> {
    // Code has variables and fields of its own, whose names may be close to a placeholder's.
    let parse = match has_signs_of_code(argument) {
        true => Placeholder::parse,
        false => Placeholder::parse_minding_typos,
    };
    let (mut pieces, mut text, mut rest) = (Vec::new(), Vec::new(), argument);
    while let [first, after @ ..] = rest {
        if let Some((inside, after)) = braced(rest, 3)
            && let Some(placeholder) = parse(inside)?
        {
            text.push(b'{');
            pieces.extend([Piece::Text(text), Piece::Value(placeholder)]);
            (text, rest) = (vec![b'}'], after);
        } else if let Some((inside, after)) = braced(rest, 2) {
            // Go's templates have `{{.}}` too.
            let is_escape = inside != "." && !matches!(parse(inside), Ok(None));
            let dropped = usize::from(is_escape);
            text.extend(&rest[dropped..rest.len() - after.len() - dropped]);
            rest = after;
        } else if let Some((inside, after)) = braced(rest, 1).filter(|_| !text.ends_with(b"$"))
            && let Some(placeholder) = parse(inside)?
        {
            pieces.extend([Piece::Text(text), Piece::Value(placeholder)]);
            (text, rest) = (Vec::new(), after);
        } else {
            text.push(*first);
            rest = after;
        }
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    Ok(pieces)
}

pub fn placeholders(pieces: &[Piece]) -> impl Iterator<Item = &Placeholder> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Value(placeholder) => Some(placeholder),
        Piece::Text(_) => None,
    })
}

/// Whether the text round the placeholders has a space, a quote or an operator of the shell's.
pub fn could_be_code(pieces: &[Piece]) -> bool {
    let is_code = |piece: &Piece| matches!(piece, Piece::Text(text) if has_signs_of_code(text));
    pieces.iter().any(is_code)
}

fn has_signs_of_code(text: &[u8]) -> bool {
    String::from_utf8_lossy(text)
        .replace("${", "")
        .contains(|c: char| c.is_whitespace() || "'\"`\\$|&;<>()".contains(c))
}

#[cfg(test)]
mod tests {
    use std::ffi::{OsStr, OsString};
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::super::CommandTemplate;
    use crate::model::{Json, Status, Task, Title};
    use crate::testing::{seeded, task_in};

    /// Each form, with what the command gets for it from task 1, in the terms of `title` and `file`.
    fn forms(title: &str, file: &str) -> [(&'static str, String); 9] {
        [
            ("{title}", title.to_owned()),
            ("{payload.files.0}", file.to_owned()),
            ("{id}", "1".to_owned()),
            ("{{{title}}}", format!("{{{title}}}")),
            ("{{title}}", "{title}".to_owned()),
            ("{{payload.a:stem}}", "{payload.a:stem}".to_owned()),
            ("{{}}", "{}".to_owned()),
            ("{{.State}}", "{{.State}}".to_owned()),
            ("{print}", "{print}".to_owned()),
        ]
    }

    const ANY_VALUE: &str = r#"([^\x00]|[ \n"'\\$*-]|\{(id|title|)\}|\{\{id\}\}){0,8}"#;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn any_value_arrives_as_it_is_and_doubled_braces_as_text(
            arguments in prop::collection::vec(prop::collection::vec(("[aé/.:=@-]{0,2}", 0..9usize), 1..4), 1..4),
            (title, file) in (ANY_VALUE, ANY_VALUE),
            code in prop::option::of(r#"[ "';|(]"#),
        ) {
            let forms = forms(&title, &file);
            let (mut written, mut expected) = (vec![OsString::from("x")], vec![OsString::from("x")]);
            for pieces in &arguments {
                let (mut word, mut meant) = (String::new(), String::new());
                for (text, form) in pieces {
                    let code = code.as_deref().unwrap_or_default();
                    word.extend([text, code, forms[*form].0]);
                    meant.extend([text, code, &forms[*form].1]);
                }
                written.push(word.into());
                expected.push(meant.into());
            }
            let task = Task { title: Title::trusted(title), ..task_in(Status::Claimed, "ada") };
            let payload = Json::from_value(&serde_json::json!({ "files": [file] }))?;
            // Only --expand puts a value among the signs of code.
            for expand in [true, code.is_some()] {
                let template = CommandTemplate::new(&written, expand)?;
                prop_assert_eq!(template.fill(&task, Some(&payload), 3), Ok(expected.clone()));
            }
        }

        #[test]
        fn arguments_with_no_placeholder_are_unchanged(
            arguments in prop::collection::vec(prop::string::bytes_regex(
                r#"((?-u:[^{}])|sh|-c|title|\{ | \}|\{(print|2|a,b|"a":1|id: \.id)\}|\{\{\.(State)?\}\}|\$\{(id|title)\}){0,6}"#
            ).unwrap(), 1..4),
            expand: bool,
        ) {
            let arguments = Vec::from_iter(arguments.iter().map(|bytes| OsStr::from_bytes(bytes).to_owned()));
            let filled = CommandTemplate::new(&arguments, expand)?.fill(&task_in(Status::Claimed, "ada"), None, 3);
            prop_assert_eq!(filled.as_ref(), Ok(&arguments));
            prop_assert_eq!(CommandTemplate::without_values(&arguments)?, arguments);
        }
    }
}
