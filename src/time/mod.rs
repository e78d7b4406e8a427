//! Instants, durations, dates as people type them, and recurrence.

mod clock;
mod recurrence;
mod span;
mod timestamp;
mod words;
mod zone;

pub use clock::Clock;
pub use recurrence::{Recurrence, Timing};
pub use span::Span;
pub use timestamp::Timestamp;
pub use words::{parse_due, parse_start};
pub use zone::Zone;
