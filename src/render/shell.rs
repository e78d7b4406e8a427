//! Assignments and command lines that are safe to `eval` in any POSIX shell.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::text::is_unsafe;

pub fn assignments(variables: &[(&str, OsString)], exported: &[&str]) -> String {
    let lines = variables
        .iter()
        .map(|(name, value)| format!("{name}={}\n", quote(value)));
    format!(
        "{}export {}\n",
        String::from_iter(lines),
        exported.join(" ")
    )
}

/// Whether a shell gives no meaning to any character of `text`, as an argument.
pub fn is_plain_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "%+,-./:@_=".contains(c);
    text.chars().all(is_plain)
}

/// The command as a person would type it, with quotes only where they are needed.
pub fn command_line(words: &[impl AsRef<OsStr>]) -> String {
    let mut line = Vec::new();
    for word in words.iter().map(AsRef::as_ref) {
        // In the first word, `=` would make an assignment.
        let is_plain = |text: &str| is_plain_word(text) && !(line.is_empty() && text.contains('='));
        match word.to_str() {
            Some(text) if !text.is_empty() && is_plain(text) => line.push(text.into()),
            _ => line.push(quote(word)),
        }
    }
    line.join(" ")
}

/// Quotes one word. Control characters go through `printf`, so the text cannot drive a terminal.
pub fn quote(text: &OsStr) -> String {
    let printed = |bytes: &[u8]| {
        let octal: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
        format!("'\"$(printf '{octal}')\"'")
    };
    let mut quoted = "'".to_owned();
    for chunk in text.as_bytes().utf8_chunks() {
        let chars: Vec<char> = chunk.valid().chars().collect();
        // A substitution would drop a line break, which is harmless as it is.
        let needs_printf = |c: &char| is_unsafe(*c) && *c != '\n';
        for run in chars.chunk_by(|a, b| needs_printf(a) == needs_printf(b)) {
            let text: String = run.iter().collect();
            quoted += &if run.iter().any(needs_printf) {
                printed(text.as_bytes())
            } else {
                text.replace('\'', r"'\''")
            };
        }
        if !chunk.invalid().is_empty() {
            quoted += &printed(chunk.invalid());
        }
    }
    quoted + "'"
}
