//! Reading the queue. Each operation proves its caller, reads one snapshot and changes nothing.

mod dashboard;
mod failures;
mod health;
mod lanes;
pub(super) mod liveness;
mod overview;
mod preview;
mod progress;
mod reads;
pub(super) mod results;
mod verdict;
pub(super) mod views;
mod watch;

pub use dashboard::{Dashboard, Need, NeedKind};
pub use failures::MOST_GROUPED;
pub use health::{Health, LaneHealth, Problem, ScheduleTrouble};
pub use lanes::LaneSummary;
pub use overview::{LaneStanding, Look, Opened, Overview, Running};
pub use progress::Progress;
pub use reads::Detail;
pub use results::{Extent, Relative};
pub use verdict::{Leftover, Leftovers, Verdict};
pub use views::Listed;
pub use watch::Watch;
