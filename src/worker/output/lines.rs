//! Holding output back until its line is whole.

/// A command that never ends its line must not fill the worker's memory, so the line is broken.
const LONGEST_LINE: usize = 1 << 20;

pub struct Lines {
    /// The tag goes before each line.
    tag: String,
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn new(tag: String) -> Self {
        Self {
            tag,
            unfinished: Vec::new(),
        }
    }

    /// The lines that `chunk` completes.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut whole = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > LONGEST_LINE {
                whole.extend(self.tag.as_bytes());
                whole.append(&mut self.unfinished);
                if !piece.ends_with(b"\n") {
                    whole.push(b'\n');
                }
            }
        }
        whole
    }

    /// The last line, if the command left it open.
    pub fn finish(&mut self) -> Vec<u8> {
        if self.unfinished.is_empty() {
            return Vec::new();
        }
        self.push(b"\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_comes_out_once_it_is_whole_or_too_long() {
        let mut lines = Lines::new("7\t".into());
        assert_eq!(lines.push(b"a"), b"");
        assert_eq!(lines.push(b"b\n\nc"), b"7\tab\n7\t\n");
        assert_eq!(lines.finish(), b"7\tc\n");
        assert_eq!(lines.finish(), b"");
        assert!(lines.push(&vec![0; LONGEST_LINE + 1]).ends_with(b"\0\n"));
    }
}
