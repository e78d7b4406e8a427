//! Instants, durations, dates as people type them, and recurrence.
//!
//! A `Timestamp` and a `Span` are whole milliseconds, and need no zone. A `Zone` comes in only
//! where people do: `words` reads what they type, with `calendar` for the day in it, and
//! `recurrence` finds a schedule's slots. The queue reads the time from a `Clock`.

mod calendar;
pub mod clock;
mod recurrence;
mod span;
mod timestamp;
mod words;
mod zone;

pub use calendar::DateOrder;
pub use clock::Clock;
pub use recurrence::{Recurrence, Timing};
pub use span::Span;
pub use timestamp::Timestamp;
pub use words::{DateStyle, Meaning, Written, is_ambiguous, parse_due, parse_past, parse_start};
pub use zone::Zone;
