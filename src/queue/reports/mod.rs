//! Reading the queue. Each operation proves its caller, reads one snapshot and changes nothing.
//! `preview` alone takes the write lock, to make an edit and roll it back.
//!
//! `tasks`, `detail`, `trees` and `log` are about tasks, with help from `views` and `gather`. `dashboard`,
//! `health` and `overview` report on the whole queue to a person, a monitor and the live view, and all
//! three start from `lanes`. `period` looks back for `report`, and `primer` is for an agent.
//! A caller who waits asks `waiting`, and `watch` says when to ask again.

mod dashboard;
mod detail;
pub(super) mod gather;
mod health;
mod lanes;
pub(super) mod liveness;
mod log;
mod overview;
mod period;
mod preview;
mod primer;
mod tasks;
mod trees;
mod views;
mod waiting;
mod watch;

pub use dashboard::{Dashboard, NeedKind};
pub use detail::{Detail, DetailRequest, Outline, Relative};
pub use health::{Health, Problem, ScheduleTrouble};
pub use lanes::LaneSummary;
pub use overview::{OpenedTask, Overview, OverviewRequest, RunningTask};
pub use preview::Preview;
pub use primer::Primer;
pub use tasks::{Count, TaskQuery};
pub use trees::{Branch, Trees};
pub use views::Listed;
pub use waiting::{BatchOf, Leftovers, Verdict};
pub use watch::Watch;
