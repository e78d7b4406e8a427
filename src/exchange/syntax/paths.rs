//! File names that each end in NUL, as `find -print0` writes them.
//!
//! They are not decoded as text is, because a name may hold any line end or a byte-order mark.

use std::io::{BufRead, BufReader, Read};

use crate::error::{Error, OrCannot, Result, quoted, shortened};
use crate::exchange::columns::Target;
use crate::exchange::record::{FileFacts, RawRecord, Visit};
use crate::model::file_name::{self, TITLE_CHARS};

/// This limit is far above the length of any system's paths.
const NAME_BYTES: u64 = 64 << 10;

pub fn read_paths(input: impl Read, visit: Visit) -> Result<FileFacts> {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    for number in 1.. {
        bytes.clear();
        let length = (&mut input)
            .take(NAME_BYTES)
            .read_until(0, &mut bytes)
            .or_cannot("read the input")?;
        match bytes.strip_suffix(&[0]) {
            _ if length == 0 => break,
            Some([]) => {}
            Some(name) => visit(number, record(name))?,
            // Without its NUL, this would make one task of all the lines of a list.
            None if bytes.ends_with(b"\n") || length as u64 == NAME_BYTES => {
                let start = quoted(&bytes.escape_ascii().to_string());
                return Err(
                    Error::invalid(format!("the name {start} does not end in NUL"))
                        .hint("use find -print0; for one name on each line, use --format lines"),
                );
            }
            None => visit(number, record(&bytes))?,
        }
    }
    Ok(FileFacts::default())
}

fn record(name: &[u8]) -> Result<RawRecord> {
    let name = str::from_utf8(name).map_err(|_| {
        let name = shortened(&name.escape_ascii().to_string(), TITLE_CHARS);
        Error::invalid(format!("the name '{name}' is not UTF-8"))
            .hint("rename the file, or leave it out")
    })?;
    let mut record = RawRecord::default();
    record.give(Target::Title, &file_name::title_of(name));
    record.give(Target::Place, name);
    record.push(file_name::FIELD, name);
    Ok(record)
}
