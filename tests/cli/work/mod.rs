//! Running commands for tasks: `work` and `exec`.

mod ahead;
mod arguments;
mod batches;
mod exec;
mod leftovers;
mod lost_workers;
mod outcomes;
mod output;
mod pipe;
mod register;
pub mod stopping;
