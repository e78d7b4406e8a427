//! Noticing that the queue has changed, with no daemon to say so.

use std::time::{Duration, Instant};

use super::Queue;
use crate::error::{Result, unless_busy};
use crate::time::{Span, Timestamp};

/// Create it before the first look at the queue, so that no change falls between the two.
pub struct Watch<'a> {
    queue: &'a Queue,
    /// `None` if the file was busy, which makes the next look count as news.
    version: Option<i64>,
    /// The next time at which a claim could succeed although nobody wrote.
    deadline: Option<Timestamp>,
    looked: Instant,
}

impl Queue {
    pub fn watch(&self) -> Result<Watch<'_>> {
        Ok(Watch {
            queue: self,
            version: unless_busy(self.store.data_version())?,
            deadline: None,
            looked: Instant::now(),
        })
    }
}

impl Watch<'_> {
    /// One look costs a few system calls and reads no table.
    pub const INTERVAL: Duration = Duration::from_millis(15);

    /// After a claim that found nothing: also wake for the next lease expiry, delayed task or slot of a schedule.
    pub fn expect_deadline(&mut self) -> Result<()> {
        self.deadline = self.queue.read(|reader| reader.store.next_deadline())?;
        Ok(())
    }

    /// Whether anything has happened since the last look. A busy worker asks far more often than it looks.
    pub fn has_news(&mut self) -> Result<bool> {
        if self.looked.elapsed() < Self::INTERVAL / 2 {
            return Ok(false);
        }
        self.looked = Instant::now();
        let Some(version) = unless_busy(self.queue.store.data_version())? else { return Ok(false) };
        let is_due = self.deadline.take_if(|deadline| *deadline <= self.queue.access.clock.now()).is_some();
        Ok(self.version.replace(version) != Some(version) || is_due)
    }

    /// Sleeps until there is news, or returns `false` once `timeout` has passed since `started`.
    pub fn wait(&mut self, started: Instant, timeout: Option<Span>) -> Result<bool> {
        loop {
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.duration().saturating_sub(started.elapsed()));
            if left.is_zero() {
                return Ok(false);
            }
            std::thread::sleep(left.min(Self::INTERVAL));
            if self.has_news()? {
                return Ok(true);
            }
        }
    }
}
