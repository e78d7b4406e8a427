//! The promises, tested through the real binary, on real files, with real processes.

mod accounts;
mod claiming;
mod completions;
mod conventions;
mod durability;
mod exec;
mod faults;
mod importing;
mod lifecycle;
mod limits;
mod looking;
mod maintenance;
mod manual;
mod mcp;
mod packaging;
mod prerequisites;
mod remote;
mod schedules;
mod storm;
mod support;
mod terminal;
mod unix_users;
mod upgrades;
mod work_outcomes;
mod work_stopping;
