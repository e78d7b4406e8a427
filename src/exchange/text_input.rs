//! Input as UTF-8 text with plain line ends, in rows of bounded size.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::error::{Error, OrCannot, Result};

/// Room for the largest description, payload and result together, with every character escaped.
const ROW_BYTES: usize = 16 << 20;
const CHUNK_BYTES: usize = 32 << 10;

/// Runs `parse` on the text of `input`. A byte-order mark overrides `encoding`.
pub fn decode<T>(
    input: Box<dyn Read + '_>,
    encoding: &'static Encoding,
    parse: impl FnOnce(&mut TextInput) -> Result<T>,
) -> Result<T> {
    let mut source = TextInput {
        input: BufReader::with_capacity(CHUNK_BYTES, input),
        decoder: Some(encoding.new_decoder()),
        text: String::new(),
        passed: 0,
        after_return: false,
        malformed: None,
        fault: None,
        line: 1,
        row_bytes: 0,
        row_limit: ROW_BYTES,
    };
    parse(&mut source).map_err(|error| source.fault.unwrap_or(error))
}

pub struct TextInput<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// The decoder is dropped once the input has ended.
    decoder: Option<Decoder>,
    text: String,
    /// How many bytes of `text` have been read.
    passed: usize,
    after_return: bool,
    /// The encoding that the bytes after `text` are not valid in.
    malformed: Option<&'static str>,
    /// The real cause of a failed read, which the parsers would bury in their own errors.
    fault: Option<Error>,
    /// The line that the next byte is on.
    pub line: u64,
    row_bytes: usize,
    pub row_limit: usize,
}

impl TextInput<'_> {
    pub fn end_of_row(&mut self) {
        self.row_bytes = 0;
    }

    /// Visits each line that is not blank, with its number.
    pub fn each_line(&mut self, mut visit: impl FnMut(u64, &str) -> Result<()>) -> Result<()> {
        let (mut line, mut number) = (String::new(), 0);
        while self.read_line(&mut line).or_cannot("read the input")? > 0 {
            number += 1;
            if !line.trim().is_empty() {
                // Files that were joined with `cat` keep each one's byte-order mark.
                let text = line.trim_end_matches('\n').trim_start_matches('\u{feff}');
                visit(number, text)?;
                self.end_of_row();
            }
            line.clear();
        }
        Ok(())
    }

    fn decode_more(&mut self) -> Result<()> {
        if let Some(encoding) = self.malformed {
            let hint =
                "name the file's encoding, like --encoding windows-1252, or save it as UTF-8";
            return Err(Error::invalid(format!("the text is not valid {encoding}"))
                .at_line(self.line)
                .hint(hint));
        }
        if self.row_bytes > self.row_limit {
            let fault = format!("no row has ended in {} MiB", self.row_limit >> 20);
            let hint = "check --format, and look for a quote that is never closed";
            return Err(Error::invalid(fault).at_line(self.line).hint(hint));
        }
        let Some(decoder) = &mut self.decoder else {
            return Ok(());
        };
        let bytes = self.input.fill_buf().or_cannot("read the input")?;
        let is_last = bytes.is_empty();
        let mut text = String::with_capacity(CHUNK_BYTES);
        let (outcome, used) =
            decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
        self.input.consume(used);
        match outcome {
            DecoderResult::Malformed(..) => self.malformed = Some(decoder.encoding().name()),
            _ if is_last => self.decoder = None,
            _ => {}
        }
        let rest = text
            .strip_prefix('\n')
            .filter(|_| self.after_return)
            .unwrap_or(&text);
        (self.text, self.passed) = (rest.replace("\r\n", "\n").replace('\r', "\n"), 0);
        self.after_return = text.ends_with('\r') || (text.is_empty() && self.after_return);
        self.row_bytes += text.len();
        Ok(())
    }
}

impl BufRead for TextInput<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.passed == self.text.len() && self.decoder.is_some() {
            if let Err(fault) = self.decode_more() {
                self.fault = Some(fault);
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
        Ok(&self.text.as_bytes()[self.passed..])
    }

    fn consume(&mut self, amount: usize) {
        let read = &self.text.as_bytes()[self.passed..][..amount];
        self.line += read.iter().filter(|byte| **byte == b'\n').count() as u64;
        self.passed += amount;
    }
}

impl Read for TextInput<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}
