//! What must stay out of the queue, in files that only one Unix user can read.
//!
//! `folder` is where those files are. `environments` has the variables of submitted commands,
//! `senders` has the commands of the rules for notices, and `access` has the password and the key that a
//! command needs in order to reach the queue. `slot_locks` keeps two commands from having the same
//! value of `--slot-env`. `agent_keys` has the keys of agents, and `trust` the repositories whose queues
//! may be used.

pub mod access;
pub mod agent_keys;
pub mod environments;
mod folder;
pub mod senders;
pub mod slot_locks;
pub mod trust;
mod variables;

pub use folder::{create_folders, digest};
pub use variables::{Variables, is_claimqs};

use crate::queue::Queue;

/// Removes this user's files that are no longer needed. A failure is no reason to stop the caller's
/// own work, and the next call tries again.
pub fn tidy(queue: &Queue) {
    let _ = environments::tidy(queue);
    access::tidy();
}
