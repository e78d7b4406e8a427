//! The queue on a real file and a clock that is moved by hand.

#[cfg(target_os = "linux")]
mod bells;
mod claim_order;
mod clocks;
mod costs;
mod follow_ups;
mod overview;
mod progress;
mod reference;

use crate::error::Result;
use crate::queue::{Queue, Writer};

impl Queue {
    /// Lets a test change the queue in ways that no operation does.
    fn write_for_test<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_alone(self.permit_any_caller()?, work)
    }
}
