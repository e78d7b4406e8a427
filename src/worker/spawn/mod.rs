//! Starting a command in a process group of its own, which it lists with the guardian before it runs.
//!
//! Since the child lists itself, there is no moment at which killing the worker would leave it unguarded.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

pub use system::spawn;

/// What the child gets as stdin, stdout and stderr. It inherits those that are `None`.
pub type ChildEnds = [Option<std::os::fd::OwnedFd>; 3];
