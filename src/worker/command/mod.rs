//! What to run for a task: the `program`, the `template` of its arguments, and its `environment`.

pub mod environment;
pub mod program;
pub mod template;
