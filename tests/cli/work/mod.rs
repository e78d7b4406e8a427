//! Running commands for tasks: `work` and `exec`.

mod ahead;
mod arguments;
mod background;
mod batches;
mod exec;
mod leftovers;
mod lost_workers;
mod outcomes;
mod output;
mod pipe;
mod register;
mod slot_env;
pub mod stopping;
mod stopping_from_afar;
