//! Holding data of any size on its way through, so that no transaction waits for a pipe.

use std::io::{BufReader, BufWriter, Seek};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::error::{OrCannot, Result};

/// What an error says was being tried.
pub const SPOOLING: &str = "use a temporary file (set TMPDIR to choose its folder)";

/// A spool stays in memory while it is small, and moves to an unlinked temporary file after that.
pub fn spool() -> SpooledTempFile {
    SpooledTempFile::new(1 << 20)
}

/// A sequence of values that may be too long for memory.
pub struct Spooled<T>(BufWriter<SpooledTempFile>, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Spooled<T> {
    pub fn new() -> Self {
        Self(BufWriter::new(spool()), PhantomData)
    }

    pub fn push(&mut self, value: &T) -> Result<()> {
        serde_json::to_writer(&mut self.0, value).or_cannot(SPOOLING)
    }

    pub fn each(&mut self, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        self.0.rewind().or_cannot(SPOOLING)?;
        let file = BufReader::new(self.0.get_mut());
        let mut values = serde_json::Deserializer::from_reader(file).into_iter();
        values.try_for_each(|value| visit(value.or_cannot(SPOOLING)?))
    }
}
