//! Bells beside the file. Each is an empty folder, which a writer opens and inotify reports.
//!
//! Listeners make the bells, so a queue that nobody waits on has none. They are folders
//! because nothing can be put in their place that would do harm when it is opened.

use std::fs::Metadata;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::stat::{Mode, fchmod, mkdirat};

use super::QueueFile;
use super::side_files::{bell_folder, copy_owner};
use crate::queue::store::bells::{BellState, Bells};

fn open_folder(parent: impl AsFd, name: &Path) -> nix::Result<OwnedFd> {
    let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    openat(parent, name, flags, Mode::empty())
}

/// A new folder is for whoever may write the queue.
fn make_folder(parent: impl AsFd, name: &Path, queue: &Metadata) -> nix::Result<OwnedFd> {
    let made = mkdirat(&parent, name, Mode::S_IRWXU);
    let folder = open_folder(parent, name)?;
    if made.is_ok() {
        let writers = queue.mode() & 0o222;
        fchmod(
            &folder,
            Mode::from_bits_truncate(0o700 | writers | writers << 1 | writers >> 1),
        )?;
        copy_owner(&folder, queue);
    }
    Ok(folder)
}

impl QueueFile {
    pub fn ring(&self, bells: &Bells) {
        let folder = bell_folder(&self.path);
        for bell in bells {
            let _ = open_folder(AT_FDCWD, &folder.join(bell.to_string()));
        }
    }

    pub fn listen(&self, bells: &Bells) -> BellState {
        let listener = &mut *self.listener.borrow_mut();
        let inotify = match listener {
            Some(Ok(inotify)) => inotify,
            // The system has no room for a listener, or the bells cannot be made.
            Some(Err(_)) => return BellState::Inaudible,
            None => {
                *listener = Some(self.start_listening(bells));
                return BellState::Rung;
            }
        };
        let mut has_rung = false;
        loop {
            match inotify.read_events() {
                Ok(events)
                    if events
                        .iter()
                        .all(|event| event.mask.contains(AddWatchFlags::IN_OPEN)) =>
                {
                    has_rung = true;
                }
                Err(Errno::EAGAIN) if has_rung => return BellState::Rung,
                Err(Errno::EAGAIN) => {
                    return inotify
                        .as_fd()
                        .try_clone_to_owned()
                        .map_or(BellState::Inaudible, BellState::Quiet);
                }
                // Somebody has deleted a bell.
                _ => {
                    *listener = None;
                    return BellState::Rung;
                }
            }
        }
    }

    fn start_listening(&self, bells: &Bells) -> nix::Result<Inotify> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        let path = bell_folder(&self.path);
        // The queue may have been shared since it was opened.
        let queue = self
            .path
            .metadata()
            .unwrap_or_else(|_| self.metadata.clone());
        let folder = make_folder(AT_FDCWD, &path, &queue)?;
        for bell in bells {
            let name = PathBuf::from(bell.to_string());
            make_folder(&folder, &name, &queue)?;
            inotify.add_watch(
                &path.join(name),
                AddWatchFlags::IN_OPEN | AddWatchFlags::IN_DONT_FOLLOW,
            )?;
        }
        Ok(inotify)
    }
}
