//! Room on the disk that is kept for a purge, which must write before it can free any.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::statvfs::statvfs;
use nix::unistd::geteuid;

use super::side_files::SideFile;

/// The reserve has room for the side files, for a step of a purge, and for what the WAL usually holds.
const BYTES: usize = 1 << 20;

/// Returns `None` if the file system does not say.
#[allow(
    clippy::useless_conversion,
    reason = "the types differ between systems"
)]
pub fn free_bytes(queue: &Path) -> Option<u64> {
    let disk = statvfs(queue).ok().filter(|disk| disk.blocks() > 0)?;
    let blocks = if geteuid().is_root() {
        disk.blocks_free()
    } else {
        disk.blocks_available()
    };
    Some(u64::from(blocks).saturating_mul(disk.fragment_size().into()))
}

/// The reserve takes the last of the room only if `is_owed`, because a purge may be using that.
pub fn keep(queue: &Path, is_owed: bool) {
    let needed = if is_owed { BYTES } else { 2 * BYTES };
    if SideFile::Reserve.of(queue).symlink_metadata().is_err()
        && free_bytes(queue).is_none_or(|free| free >= needed as u64)
        && let Ok(like) = queue.metadata()
    {
        // The bytes are random, because some file systems give zeros no room.
        let mut bytes = vec![0; BYTES];
        fastrand::Rng::new().fill(&mut bytes);
        // The queue works without a reserve, so a failure is left for the next process.
        let _ = SideFile::Reserve.create(queue, &like, &bytes);
    }
}

/// The reserve's room is free until this is dropped.
pub struct Released(PathBuf);

/// Returns `None` if the queue has no reserve.
pub fn release(queue: &Path) -> Option<Released> {
    let queue = queue.canonicalize().ok()?;
    let reserve = SideFile::Reserve.of(&queue);
    // Nothing has shown yet that this is a queue, so a user's own file may have the name.
    let found = reserve.symlink_metadata().ok()?;
    if !found.is_file() || found.len() != BYTES as u64 {
        return None;
    }
    fs::remove_file(reserve).ok()?;
    Some(Released(queue))
}

impl Drop for Released {
    fn drop(&mut self) {
        keep(&self.0, true);
    }
}
