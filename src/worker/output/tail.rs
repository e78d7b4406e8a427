//! The end of a stream, in bounded memory.

use std::collections::VecDeque;

#[derive(Debug, Default)]
pub struct Tail {
    bytes: VecDeque<u8>,
    most: usize,
    /// The length of the whole stream.
    total: u64,
}

impl Tail {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            ..Self::default()
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.total += chunk.len() as u64;
        let chunk = &chunk[chunk.len().saturating_sub(self.most)..];
        let needed = self.most.min(self.bytes.len() + chunk.len());
        self.bytes.drain(..self.bytes.len() + chunk.len() - needed);
        // Left to itself, the buffer would double past the limit.
        if needed > self.bytes.capacity() {
            self.bytes
                .reserve_exact(self.most.min(needed * 2) - self.bytes.len());
        }
        self.bytes.extend(chunk);
    }

    pub fn is_whole(&self) -> bool {
        self.total == self.bytes.len() as u64
    }

    /// What is kept, without the half of a character that the cut may have left at its start.
    pub fn bytes(&mut self) -> &[u8] {
        let is_continuation = |byte: &&u8| *byte & 0xc0 == 0x80;
        let start = self.bytes.iter().take(if self.is_whole() { 0 } else { 3 });
        let half_character = start.take_while(is_continuation).count();
        &self.bytes.make_contiguous()[half_character..]
    }

    /// The line that stands for a missing start.
    pub fn truncation_notice(&self) -> String {
        format!("[truncated: the end of {} bytes of output]\n", self.total)
    }
}

#[cfg(test)]
pub fn tail_of(most: usize, output: impl AsRef<[u8]>) -> Tail {
    let mut tail = Tail::new(most);
    for chunk in output.as_ref().chunks(1000) {
        tail.push(chunk);
    }
    tail
}
