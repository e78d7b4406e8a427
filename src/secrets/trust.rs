//! The repositories whose queues this Unix user has trusted. Each has an empty file that is named after it.

use std::fs::File;

use super::folder::{Folder, digest};
use crate::error::{OrCannot, Result};

const TRUSTED: &str = "repositories";

pub fn is_given(repository: &[u8]) -> bool {
    Folder::existing(TRUSTED).any(|folder| folder.path.join(digest(repository)).exists())
}

pub fn is_ever_given() -> bool {
    Folder::existing(TRUSTED).next().is_some()
}

pub fn give(repository: &[u8]) -> Result<()> {
    let folder = Folder::create(TRUSTED)?;
    let write = || File::create(folder.path.join(digest(repository))).and_then(|_| folder.sync());
    write().or_cannot(format!("write in {}", folder.path.display()))
}
