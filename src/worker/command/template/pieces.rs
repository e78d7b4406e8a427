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
