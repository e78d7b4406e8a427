//! `--output-dir`: the whole output of one attempt, in a file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{OrCannot, Result};
use crate::model::Task;

pub struct OutputFile {
    path: PathBuf,
    /// After a write has failed, the rest is dropped, so that the file has no hole.
    file: std::io::Result<File>,
}

impl OutputFile {
    pub fn create(folder: &Path, task: &Task) -> Result<Self> {
        let path = folder.join(format!("{}.{}.log", task.id, task.claims));
        // An existing file is another queue's, or a link that must not be followed.
        let _ = fs::remove_file(&path);
        let file = fs::create_dir_all(folder)
            .and_then(|()| File::create_new(&path))
            .or_cannot(format!("create {}", path.display()))?;
        let file = Ok(file);
        Ok(Self { path, file })
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if let Ok(file) = &mut self.file
            && let Err(cause) = file.write_all(bytes)
        {
            self.file = Err(cause);
        }
    }

    pub fn finish(self) -> Result<()> {
        let action = format!("write {}", self.path.display());
        self.file.map(drop).or_cannot(action)
    }
}
