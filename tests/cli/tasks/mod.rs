//! Adding, naming, changing and linking tasks, and the schedules that add them.

mod after;
mod changes;
mod crontab;
mod lifecycle;
pub mod many_failures;
mod prerequisites;
mod revival;
mod schedule_edits;
mod schedule_runs;
mod schedules;
mod selecting;
mod undo;
