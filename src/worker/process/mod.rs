//! Running one command as a process group, with no knowledge of tasks.
//!
//! The `supervisor` starts a `group` (`spawn`), moves bytes through its `pipes`, and returns once
//! the whole group is gone. Another thread steers it through a `control`, and the `reaper` ends it
//! if this process is killed. `signals`, `waker`, `terminal`, `file_limit`, `first_process` and
//! `procfs` have the state of this process and of the system.

mod control;
mod file_limit;
mod first_process;
mod group;
mod pipes;
mod procfs;
mod reaper;
mod signals;
mod spawn;
mod supervisor;
mod terminal;
mod waker;

pub use control::{Control, Deadline};
pub use file_limit::FileLimit;
pub use first_process::{die_of, reap_orphans};
pub use pipes::{Discard, Sink, Streams};
pub use procfs::process_with_variable;
pub use reaper::Reaper;
pub use signals::Signals;
pub use spawn::{Invocation, find_program};
pub use supervisor::{Child, StopReason, Supervisor, Termination, exit_code};
pub use terminal::{Terminal, TerminalPolicy};
