//! Input that can be read from its start again and again, even if it is a pipe.

use std::io::{self, Read, Seek, Write};

use encoding_rs::Encoding;
use tempfile::SpooledTempFile;

use super::text_input::{self, TextInput};
use crate::error::{OrCannot, Result};
use crate::spool::{SPOOLING, spool};

/// Only what a reader asks for is read, so bad input is refused before it has all arrived.
pub struct Input {
    kept: SpooledTempFile,
    /// The part that has not been read yet, until the source ends.
    rest: Option<Box<dyn Read>>,
    encoding: &'static Encoding,
}

impl Input {
    pub fn new(source: Box<dyn Read>, encoding: &'static Encoding) -> Self {
        Self {
            kept: spool(),
            rest: Some(source),
            encoding,
        }
    }

    pub fn rewound(&mut self) -> Result<impl Read> {
        self.kept.rewind().or_cannot(SPOOLING)?;
        Ok(self)
    }

    pub fn text<T>(&mut self, parse: impl FnOnce(&mut TextInput) -> Result<T>) -> Result<T> {
        let encoding = self.encoding;
        text_input::decode(Box::new(self.rewound()?), encoding, parse)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let again = self.kept.read(buffer)?;
        let needs_more = again == 0 && !buffer.is_empty();
        let Some(rest) = self.rest.as_mut().filter(|_| needs_more) else {
            return Ok(again);
        };
        let fresh = rest.read(buffer)?;
        if fresh == 0 {
            self.rest = None;
        }
        self.kept
            .write_all(&buffer[..fresh])
            .map_err(|cause| io::Error::new(cause.kind(), format!("cannot {SPOOLING}: {cause}")))?;
        Ok(fresh)
    }
}
