//! Reading files and stdin that the arguments name, never past their limits.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs::Encoding;

use crate::error::{Error, OrCannot, Result, quoted};
use crate::model::{LARGE_TEXT_BYTES, NOTE_BYTES, Note, too_long};

fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "stdin".to_owned()
    } else {
        path.display().to_string()
    }
}

/// Opens a file, or stdin for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    static STDIN_IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if path == Path::new("-") {
        if STDIN_IS_TAKEN.swap(true, Ordering::Relaxed) {
            return Err(
                Error::invalid("`-` is given twice, and stdin can be read only once")
                    .hint("put one of the two inputs in a file"),
            );
        }
        return Ok(Box::new(io::stdin()));
    }
    let name = path.display();
    let file = if path.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else {
        File::open(path)
    };
    let file = file.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::not_found(format!("there is no file {name}")).hint("check its path")
        }
        _ => Error::invalid(format!("cannot read {name}: {cause}")).hint("name a readable file"),
    })?;
    Ok(Box::new(file))
}

/// Reads the value of `--encoding`.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    let respelled = || Encoding::for_label_no_replacement(label.replace('-', "").as_bytes());
    Encoding::for_label_no_replacement(label.as_bytes())
        .or_else(respelled)
        .ok_or_else(|| {
            Error::invalid(format!("unknown encoding {}", quoted(label)))
                .hint("use a name like utf-16le, windows-1252 or shift_jis")
        })
}

/// Makes a note of the `words` of a command line, or of stdin if the only word is `-`.
pub fn note(words: &[String]) -> Result<Note> {
    match words {
        [only] if only == "-" => text(Path::new("-"), NOTE_BYTES)?.parse(),
        words => words.join(" ").parse(),
    }
}

/// Reads a file's text, with plain line ends and without the last one, as `"$(cat FILE)"` would give
/// it.
fn text(path: &Path, limit: usize) -> Result<String> {
    // UTF-16 and CRLF each take up to twice the bytes of the text that they stand for.
    let hint = "keep large data in a file, and give the task its path";
    text_of_at_most(path, 4 * limit + 15, too_long("text", limit, hint))
}

/// Reads as `text` does, but the limit is on the bytes that are read.
pub fn text_of_at_most(path: &Path, most_bytes: usize, too_long: Error) -> Result<String> {
    let mut bytes = Vec::new();
    open(path)?
        .take(most_bytes as u64 + 1)
        .read_to_end(&mut bytes)
        .or_cannot(format!("read {}", name_of(path)))?;
    if bytes.len() > most_bytes {
        return Err(too_long.at(name_of(path)));
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let fault = format!("{} is not valid {}", name_of(path), encoding.name());
        return Err(Error::invalid(fault).hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}

/// Reads a value that is given in a flag, or in the file that the flag's twin names.
pub fn inline_or_file<T>(
    flag: &str,
    inline: &Option<String>,
    file: &Option<PathBuf>,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<Option<T>> {
    match (inline, file) {
        (Some(inline), _) => read(inline).map(Some).map_err(|error| error.at(flag)),
        (_, Some(path)) => read(&text(path, LARGE_TEXT_BYTES)?)
            .map(Some)
            .map_err(|error| error.at(name_of(path))),
        (None, None) => Ok(None),
    }
}
