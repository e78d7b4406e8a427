//! What `{}` and the other short forms mean without `--expand`.

use std::ffi::OsString;
use std::path::Path;

use super::pieces::{Piece, could_be_code};
use super::script;
use crate::error::{Error, Result, quoted};

/// The programs that give `{}` a meaning of their own.
const OWNERS_OF_BRACES: [&str; 6] = ["find", "gfind", "fd", "fdfind", "xargs", "parallel"];

/// A short form is text where something shows that it is meant so. Anywhere else it is refused,
/// since every task would get the same argument.
pub fn keep_as_text(arguments: &[OsString], words: &mut [Vec<Piece>]) -> Result<()> {
    let (scripts, remote) = (script::find(arguments), script::remote_command(arguments));
    let mut has_owner = false;
    for (place, (argument, pieces)) in arguments.iter().zip(words).enumerate() {
        let text = argument.to_string_lossy();
        has_owner |= names_an_owner(&text);
        let has_objects = match scripts.iter().find(|script| script.place == place) {
            Some(script) if !script.is_for_a_shell() => true,
            Some(_) => has_only_literal_braces(&text),
            None if remote.is_some_and(|start| start <= place) => has_only_literal_braces(&text),
            None => could_be_code(pieces) && !text.contains("/{}"),
        };
        for piece in pieces {
            let placeholder = match piece {
                Piece::Value(placeholder) if !placeholder.is_named() => placeholder.to_string(),
                _ => continue,
            };
            // An empty object is `{}` too, in JSON and in most languages.
            let is_text = has_owner || (has_objects && placeholder == "{}");
            if !is_text {
                // Go's templates have `{{.}}`, so that stays as it is.
                let hint = match placeholder.as_str() {
                    "{.}" => "give --expand".to_owned(),
                    _ => format!("give --expand, or write {{{placeholder}}} to keep the braces"),
                };
                return Err(Error::invalid(format!(
                    "{placeholder} is replaced only with --expand, so every task would get {}",
                    quoted(&text)
                ))
                .hint(hint));
            }
            *piece = Piece::Text(placeholder.into_bytes());
        }
    }
    Ok(())
}

fn names_an_owner(text: &str) -> bool {
    let mut words = text.split(|c: char| c.is_whitespace() || "|;&(".contains(c));
    words.any(|word| {
        OWNERS_OF_BRACES
            .iter()
            .any(|name| Path::new(word).ends_with(name))
    })
}

/// A shell has no objects, so there `{}` is meant as text only in single quotes or inside JSON.
fn has_only_literal_braces(script: &str) -> bool {
    let mut before_each = script.rsplit("{}").skip(1);
    before_each.all(|text| text.trim_end().ends_with(['\'', ':', '[', ',']))
}
