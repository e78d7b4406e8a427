//! A folder that only this Unix user can enter.
//!
//! The folder is in the user's state folder. A service's account often has no home that it can write, and
//! a container may have no disk that it can write, so two shared places stand in.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::variables::{Variables, encode};
use crate::error::{OrCannot, Result};

const SHARED_PLACES: [&str; 2] = ["/var/tmp", "/dev/shm"];
/// The file that holds the folder's salt, and that is locked in the folder's name.
pub const SALT: &str = "salt";

pub struct Folder {
    pub path: PathBuf,
}

/// Names `bytes` without giving them away, as long as a part of them cannot be guessed.
pub fn digest(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    String::from_iter(digest[..16].iter().map(|byte| format!("{byte:02x}")))
}

/// Creates a folder at an absolute path, with any that are missing above it.
pub fn create_folders(path: &Path, mode: u32) -> io::Result<()> {
    let missing = path.ancestors().take_while(|above| !above.exists()).count();
    DirBuilder::new().recursive(true).mode(mode).create(path)?;
    // A new folder survives a power cut only once the folder that lists it is synced.
    for above in path.ancestors().skip(1).take(missing) {
        File::open(above)?.sync_all()?;
    }
    Ok(())
}

/// Where the folder for `purpose` may be, the best place first.
fn places(purpose: &str) -> Vec<PathBuf> {
    let uid = geteuid();
    let in_home = directories::ProjectDirs::from("", "", "claimq")
        .map(|dirs| dirs.state_dir().unwrap_or(dirs.data_dir()).join(purpose));
    // Under sudo, HOME may still be another user's, whom a folder of root's would lock out.
    let is_own = |path: &PathBuf| {
        let nearest = path.ancestors().find_map(|above| above.metadata().ok());
        path.is_absolute() && (!uid.is_root() || nearest.is_some_and(|found| found.uid() == 0))
    };
    let shared = SHARED_PLACES.map(|place| format!("{place}/claimq-{uid}-{purpose}").into());
    in_home.filter(is_own).into_iter().chain(shared).collect()
}

impl Folder {
    pub fn create(purpose: &str) -> Result<Self> {
        let mut faults = Vec::new();
        for path in places(purpose) {
            match Self::create_at(&path) {
                Ok(folder) => return Ok(folder),
                Err(cause) => faults.push(format!("{}: {cause}", path.display())),
            }
        }
        Err(io::Error::other(faults.join("; ")))
            .or_cannot("make a private folder")
            .map_err(|error| error.hint("set XDG_STATE_HOME to a folder that you can write"))
    }

    fn create_at(path: &Path) -> io::Result<Self> {
        create_folders(path, 0o700)?;
        let folder = Self::open(path)?;
        nix::unistd::access(path, nix::unistd::AccessFlags::W_OK)?;
        Ok(folder)
    }

    /// The folders for `purpose` that this user has.
    pub fn existing(purpose: &str) -> impl Iterator<Item = Self> {
        let places = places(purpose).into_iter();
        places.filter_map(|path| Self::open(&path).ok())
    }

    /// In a shared place, another user could have made a folder or a link of this name first.
    fn open(path: &Path) -> io::Result<Self> {
        let found = path.symlink_metadata()?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() {
            return Err(io::Error::other("it is not a folder of yours"));
        }
        if found.mode() & 0o077 != 0 {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
        }
        Ok(Self { path: path.into() })
    }

    pub fn file_names(&self) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        fs::read_dir(&self.path)?
            .map(|entry| entry.map(name))
            .collect()
    }

    /// A file with mode 0600, which is deleted when it is dropped.
    pub fn temporary(&self, prefix: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut file = tempfile::Builder::new()
            .prefix(prefix)
            .tempfile_in(&self.path)?;
        file.write_all(bytes)?;
        Ok(file)
    }

    /// A temporary file that is on the disk, and is still to be given its name.
    pub fn synced(&self, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let file = self.temporary("partial-", bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    pub fn sync(&self) -> io::Result<()> {
        File::open(&self.path)?.sync_all()
    }

    /// Opens the salt's file, which the first caller fills with random text.
    pub fn salt(&self) -> io::Result<File> {
        let path = self.path.join(SALT);
        if !path.exists() {
            let file = self.synced(uuid::Uuid::new_v4().to_string().as_bytes())?;
            if let Err(refusal) = file.persist_noclobber(&path)
                && !path.exists()
            {
                return Err(refusal.error);
            }
        }
        File::options().read(true).write(true).open(path)
    }

    /// Writes `variables` for good, in one file however often they come, and returns its name. That
    /// is the `digest` of the file. Others see the name, so the file also has the salt, which keeps
    /// them from testing guesses at a password.
    pub fn keep(&self, mut variables: Variables) -> io::Result<String> {
        let mut salt = String::new();
        self.salt()?.read_to_string(&mut salt)?;
        variables.insert("CLAIMQ_SALT".into(), salt.into());
        let bytes = encode(&variables);
        let name = digest(&bytes);
        let path = self.path.join(&name);
        match fs::read(&path) {
            Ok(found) if found == bytes => return Ok(name),
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            _ => {}
        }
        self.synced(&bytes)?.persist(path)?;
        self.sync()?;
        Ok(name)
    }
}
