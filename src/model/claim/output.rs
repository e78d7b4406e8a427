//! What an attempt's command wrote.
//!
//! Its two streams are kept as one sequence of bytes, in the order in which they were read. A chunk
//! knows its place in that sequence, so a chunk that starts past the end of the last shows a gap.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::keyword::keywords;

/// So much of the start of an attempt's output is kept, however much follows.
pub const OUTPUT_HEAD_BYTES: u64 = 64 << 10;

keywords!(Stream as "stream" {
    Stdout = "stdout",
    Stderr = "stderr",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputChunk {
    /// How many bytes the command had written before these, to both streams together.
    pub start: u64,
    pub stream: Stream,
    #[serde(
        rename = "base64",
        serialize_with = "encode",
        deserialize_with = "decode"
    )]
    pub bytes: Vec<u8>,
}

impl OutputChunk {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.bytes.len() as u64)
    }

    /// Cuts the chunk at each multiple of the head's length, so that no piece is large and none lies on both
    /// sides of the head's end.
    pub fn pieces(&self) -> Vec<Self> {
        let mut pieces = Vec::new();
        let (mut start, mut rest) = (self.start, self.bytes.as_slice());
        while !rest.is_empty() {
            let room = OUTPUT_HEAD_BYTES - start % OUTPUT_HEAD_BYTES;
            let (piece, after) = rest.split_at(rest.len().min(room as usize));
            pieces.push(Self {
                start,
                stream: self.stream,
                bytes: piece.to_vec(),
            });
            start += piece.len() as u64;
            rest = after;
        }
        pieces
    }

    /// Leaves out whatever comes before `place`.
    pub fn trim_to(&mut self, place: u64) {
        let surplus = place.min(self.end()).saturating_sub(self.start);
        self.bytes.drain(..surplus as usize);
        self.start += surplus;
    }
}

fn encode<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let text = String::deserialize(deserializer)?;
    BASE64_STANDARD
        .decode(text)
        .map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_piece_crosses_the_end_of_the_head() {
        let chunk = OutputChunk {
            start: OUTPUT_HEAD_BYTES - 2,
            stream: Stream::Stdout,
            bytes: b"abcde".to_vec(),
        };
        let [head, rest] = chunk.pieces().try_into().unwrap();
        assert_eq!((head.start, head.bytes), (chunk.start, b"ab".into()));
        assert_eq!((rest.start, rest.bytes), (OUTPUT_HEAD_BYTES, b"cde".into()));
    }
}
