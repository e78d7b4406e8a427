//! The key files that `agent add` writes, one for each agent of each queue.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tempfile::NamedTempFile;

use super::folder::{Folder, digest};
use crate::error::{OrCannot, Result};
use crate::model::{Account, Secret};
use crate::queue::Queue;

const KEYS: &str = "keys";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'/').add(b'%').add(b' ');

/// The name starts with the agent's, for people to read. The digest tells queues and spellings apart.
fn file_name(queue: &Queue, agent: &Account) -> Result<String> {
    let readable = String::from_iter(
        utf8_percent_encode(agent, ESCAPED)
            .flat_map(str::chars)
            .take(64),
    );
    let digest = digest(&[&queue.identity()?, b"\0".as_slice(), agent.as_bytes()].concat());
    Ok(format!("{readable}-{}.key", &digest[..12]))
}

pub fn find(queue: &Queue, agent: &Account) -> Result<Option<PathBuf>> {
    let name = file_name(queue, agent)?;
    let mut paths = Folder::existing(KEYS).map(|folder| folder.path.join(&name));
    Ok(paths.find(|path| path.exists()))
}

/// A key that is on the disk, but takes its place only once the queue has accepted it.
pub struct NewKeyFile {
    folder: Folder,
    file: NamedTempFile,
    path: PathBuf,
}

impl NewKeyFile {
    pub fn write(queue: &Queue, agent: &Account, key: &Secret) -> Result<Self> {
        let folder = Folder::create(KEYS)?;
        let path = folder.path.join(file_name(queue, agent)?);
        let file = folder.synced(format!("{}\n", key.reveal()).as_bytes());
        let file = file.or_cannot(writing(&path))?;
        Ok(Self { folder, file, path })
    }

    pub fn keep(self) -> Result<PathBuf> {
        self.file
            .persist(&self.path)
            .or_cannot(writing(&self.path))?;
        self.folder.sync().or_cannot(writing(&self.path))?;
        Ok(self.path)
    }
}

fn writing(path: &Path) -> String {
    format!("write {}", path.display())
}
