//! The agents' operations, as one table that any protocol can serve.
//!
//! To add a tool, declare its struct with `arguments!`, write a function that takes the struct, and
//! give it a row in `TOOLS`. `Toolbox` runs it on stdio, and `web` over HTTP. On the way back, `reply` fits
//! a task into a small context, and `hints` words an error for a reader who has no shell.

mod acting;
mod arguments;
mod editing;
mod hints;
mod reading;
mod reply;
mod table;
mod tool;
mod toolbox;
mod values;

pub use hints::for_agent;
pub use table::{TOOLS, named, offered_to};
pub use tool::{Effect, Tool};
pub use toolbox::Toolbox;
pub use values::one_of;
