//! The environments of submitted commands.
//!
//! Each distinct one is a file `NAME`, which the queue knows only by that name. A user may have
//! several queues, so each queue that needs the file leaves an empty mark, `NAME.QUEUE`, and the
//! file goes with its last mark.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;

use nix::unistd::geteuid;

use super::folder::{Folder, SALT, digest};
use super::variables::{Variables, decode, is_claimqs};
use crate::error::{OrCannot, Result};
use crate::model::SavedEnvironment;
use crate::queue::Queue;

const PURPOSE: &str = "environments";
/// No system starts a command with a larger environment than this.
const MOST_BYTES: u64 = 16 << 20;

/// Saves `variables`, and lets `add` put them to use in `queue`.
pub fn save_for<T>(
    queue: &Queue,
    variables: Variables,
    add: impl FnOnce(SavedEnvironment) -> Result<T>,
) -> Result<T> {
    save_all_for(queue, [variables], |mut saved| add(saved.remove(0)))
}

/// As `save_for`, for several environments. No `tidy` runs before `add` is over, since it would take
/// the files for leftovers.
pub fn save_all_for<T>(
    queue: &Queue,
    environments: impl IntoIterator<Item = Variables>,
    add: impl FnOnce(Vec<SavedEnvironment>) -> Result<T>,
) -> Result<T> {
    let (folder, queue_id) = (Folder::create(PURPOSE)?, id_of(queue)?);
    let save = |variables| {
        let name = folder.keep(variables)?;
        mark(&folder, &name, &queue_id)?;
        let path = folder.path.to_str().ok_or(io::ErrorKind::InvalidFilename)?;
        io::Result::Ok(SavedEnvironment {
            name,
            folder: path.to_owned(),
            uid: geteuid().as_raw(),
        })
    };
    let saving = format!("save the environment in {}", folder.path.display());
    let lock = folder.salt().or_cannot(&saving)?;
    lock.lock_shared().or_cannot(&saving)?;
    let saved: io::Result<_> = environments.into_iter().map(save).collect();
    add(saved.or_cannot(&saving)?)
}

/// Another Unix user's environment is not this one's to read, and so counts as empty.
pub fn load(saved: &SavedEnvironment) -> io::Result<Variables> {
    if saved.uid != geteuid().as_raw() {
        return Ok(Variables::new());
    }
    // A pipe in the file's place would make a plain `open` wait for ever.
    let mut options = File::options();
    options.read(true).custom_flags(nix::libc::O_NONBLOCK);
    let mut variables = read(saved, options.open(saved.path())?)?;
    variables.retain(|name, _| !is_claimqs(name));
    Ok(variables)
}

/// All the variables in `file`, which must be the one that `saved` names.
pub(super) fn read(saved: &SavedEnvironment, file: File) -> io::Result<Variables> {
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    if digest(&bytes) != saved.name {
        return Err(io::Error::other("it has been altered"));
    }
    Ok(decode(&bytes))
}

pub(super) fn id_of(queue: &Queue) -> Result<String> {
    Ok(digest(&queue.identity()?))
}

fn mark(folder: &Folder, name: &str, queue_id: &str) -> io::Result<()> {
    let path = folder.path.join(format!("{name}.{queue_id}"));
    if path.exists() {
        return Ok(());
    }
    File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;
    folder.sync()
}

/// Brings the marks of `queue` up to date, and deletes the environments that have none left. A
/// queue that was moved or restored marks what it needs here.
pub(super) fn tidy(queue: &Queue) -> Result<()> {
    for folder in Folder::existing(PURPOSE) {
        let (queue_id, tidying) = (id_of(queue)?, "remove unused environments");
        let survey = || -> Result<Vec<Chore>> {
            let marks = marks_by_name(&folder.file_names().or_cannot(tidying)?);
            let needed = queue.environments_in_use(&Vec::from_iter(marks.keys().cloned()))?;
            Ok(chores(&marks, &needed, &queue_id))
        };
        // The lock holds up every `submit`, so it is taken only if there is something to do.
        if survey()?.is_empty() {
            continue;
        }
        let lock = folder.salt().or_cannot(tidying)?;
        if lock.try_lock().is_err() {
            continue;
        }
        for chore in survey()? {
            match chore {
                Chore::Mark(name) => mark(&folder, &name, &queue_id).or_cannot(tidying)?,
                Chore::Remove(file) => _ = fs::remove_file(folder.path.join(file)),
            }
        }
    }
    Ok(())
}

/// For each environment's name, the queues that have marked it.
type Marks = BTreeMap<String, BTreeSet<String>>;

fn marks_by_name(files: &[String]) -> Marks {
    let mut marks = Marks::new();
    for file in files.iter().filter(|file| *file != SALT) {
        let mut parts = file.splitn(2, '.').map(str::to_owned);
        let name = parts.next().unwrap_or_default();
        marks.entry(name).or_default().extend(parts);
    }
    marks
}

#[derive(Debug, PartialEq)]
enum Chore {
    Mark(String),
    Remove(String),
}

fn chores(marks: &Marks, needed: &BTreeSet<String>, queue_id: &str) -> Vec<Chore> {
    let mut chores = Vec::new();
    for (name, queues) in marks {
        match (needed.contains(name), queues.contains(queue_id)) {
            (true, false) => chores.push(Chore::Mark(name.clone())),
            (false, true) => chores.push(Chore::Remove(format!("{name}.{queue_id}"))),
            _ => {}
        }
        if !needed.contains(name) && queues.iter().all(|queue| queue == queue_id) {
            chores.push(Chore::Remove(name.clone()));
        }
    }
    chores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_goes_once_no_queue_needs_it() {
        let files = "salt kept kept.us moved moved.them ours ours.us shared shared.us shared.them \
                     theirs theirs.them unmarked";
        let marks = marks_by_name(&Vec::from_iter(files.split(' ').map(str::to_owned)));
        let needed = ["kept", "moved"].map(str::to_owned).into();
        let remove = |file: &str| Chore::Remove(file.to_owned());
        assert_eq!(
            chores(&marks, &needed, "us"),
            [
                Chore::Mark("moved".to_owned()),
                remove("ours.us"),
                remove("ours"),
                remove("shared.us"),
                remove("unmarked"),
            ]
        );
    }
}
