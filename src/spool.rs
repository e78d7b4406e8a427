//! Holding data of any size on its way through, so that no transaction waits for a pipe.

use tempfile::SpooledTempFile;

/// What an error says was being tried.
pub const SPOOLING: &str = "use a temporary file (set TMPDIR to choose its folder)";

/// Kept in memory while it is small, and in an unlinked temporary file after that.
pub fn spool() -> SpooledTempFile {
    SpooledTempFile::new(1 << 20)
}
