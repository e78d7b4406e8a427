//! Refusing a file whose locks would not keep two writers apart.
//!
//! SQLite finds its locks and its WAL by the file's name, and leaves the locking to the kernel. So
//! every process must reach the queue by one name in one folder, through one kernel.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::mounts::{self, Reach};
use crate::error::{Code, Error, Result};

/// Set to 1, this variable is the user's word that no process reaches the file in any other way.
const SOLE_ACCESS: &str = "CLAIMQ_SOLE_ACCESS";

fn refuse_unless_sole_access(fault: String, way_out: &str) -> Result<()> {
    if std::env::var_os(SOLE_ACCESS).is_some_and(|value| value == "1") {
        return Ok(());
    }
    let hint =
        format!("{way_out}; if every process reaches the queue this same way, set {SOLE_ACCESS}=1");
    Err(Error::new(Code::Io, fault).hint(hint))
}

/// Even a reader needs a local folder: thinking itself the last, it would delete a WAL that is in use.
pub fn require_local(folder: &Path) -> Result<()> {
    let shown = folder.display();
    match mounts::reach(folder) {
        Reach::Local => Ok(()),
        Reach::Network(kind) => {
            let fault = format!("{shown} is on a network file system ({kind})");
            Err(Error::new(Code::Io, fault).hint(
                "its locks cannot keep two claimers apart; keep the queue on a local disk, and \
                 reach it over ssh",
            ))
        }
        Reach::OtherKernel(kind) => refuse_unless_sole_access(
            format!("{shown} is shared with another kernel ({kind}), which cannot see its locks"),
            "mount a folder on this system's own disk, such as a Docker volume",
        ),
    }
}

/// Even a reader needs the sole name, or it would miss the commits in another name's WAL.
pub fn require_sole_name(path: &Path, found: &Metadata) -> Result<()> {
    let (state, way_out) = if mounts::is_mount_point(path) {
        (
            "is mounted without its folder",
            "mount the folder that holds it",
        )
    } else if found.nlink() > 1 {
        (
            "has another name, a hard link",
            "remove the other link, and use a symbolic link or mount the folder in its place",
        )
    } else {
        return Ok(());
    };
    let fault = format!(
        "{} {state}, so a reader could miss commits and a writer could corrupt it",
        path.display()
    );
    refuse_unless_sole_access(fault, way_out)
}
