//! Noticing that the queue has changed, with no daemon to say so.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::error::Result;
use crate::model::{Name, Wanted};
use crate::queue::Queue;
use crate::queue::store::BellState;
use crate::queue::work::search::NextChance;
use crate::retry::unless_transient;
use crate::time::{Span, Timestamp};

/// A watch polls this often even with a bell, for a commit that rang none or a clock that was set.
const SLOW_POLL: Duration = Duration::from_millis(500);
/// A watch polls this often where no bell can be heard.
const QUICK_POLL: Duration = Duration::from_millis(50);
/// A busy process asks for news very often, so the store is asked no more often than this.
const BETWEEN_LOOKS: Duration = Duration::from_millis(8);
/// A watch that is woken in vain again and again ignores the bell for a while, so that many idle
/// workers cannot slow the busy ones.
const FIRST_REST: Duration = Duration::from_micros(500);
const LONGEST_REST: Duration = Duration::from_millis(128);

/// A watch must be created before the first read, so that no change falls between the two.
pub struct Watch<'a> {
    queue: &'a Queue,
    /// The version is `None` if the store gave no answer, which makes the next answer count as news.
    version: Option<Version>,
    /// The next time at which a claim could succeed although nobody wrote.
    deadline: Option<Timestamp>,
    /// When the store was last asked, unless the watch has slept since.
    looked: Option<Instant>,
    rest: Duration,
    rest_until: Instant,
}

/// The store's data version, and how many reads have failed. A failed read may have been the response
/// to the last news, so it counts as news itself.
type Version = (i64, u64);

impl Queue {
    fn version(&self) -> Result<Option<Version>> {
        let version = unless_transient(self.store.data_version())?;
        Ok(version.map(|version| (version, self.failed_reads.get())))
    }

    /// The watch may be slow to notice what happens outside `lanes`, unless that is empty.
    pub fn watch(&self, lanes: &[Name]) -> Result<Watch<'_>> {
        self.store.listen_for(lanes);
        Ok(Watch {
            queue: self,
            version: self.version()?,
            deadline: None,
            looked: None,
            rest: Duration::ZERO,
            rest_until: Instant::now(),
        })
    }
}

impl Watch<'_> {
    /// Makes the watch wake also for what time alone brings, such as the end of a lease or a pause.
    /// `tried` is from before the claim that found nothing, since a lease may have ended just after it.
    pub fn expect_deadline(&mut self, tried: Timestamp) -> Result<()> {
        self.deadline = self
            .queue
            .read(|reader| reader.next_timed_change(&[], tried))?;
        Ok(())
    }

    /// Whether a claim is worth the write lock. Otherwise the watch wakes once time alone may change that.
    pub fn may_claim(&mut self, wanted: &Wanted) -> Result<bool> {
        let NextChance::Later(deadline) = self.queue.next_chance(wanted)? else {
            (self.rest, self.rest_until) = (Duration::ZERO, Instant::now());
            return Ok(true);
        };
        self.deadline = deadline;
        Ok(false)
    }

    pub fn expect(&mut self, deadline: Option<Timestamp>) {
        self.deadline = deadline;
    }

    /// Whether anything has happened since the last call. It reads no table.
    pub fn has_news(&mut self) -> Result<bool> {
        if self.looked.is_some_and(|at| at.elapsed() < BETWEEN_LOOKS) {
            return Ok(false);
        }
        self.looked = Some(Instant::now());
        let passed = self.deadline.take_if(|time| *time <= self.queue.now());
        let version = self.queue.version()?;
        // When the queue can be reached again, that is news.
        let earlier = std::mem::replace(&mut self.version, version);
        if version.is_none() || (version == earlier && passed.is_none()) {
            return Ok(false);
        }
        let was_quiet = self.rest_until.elapsed() > self.rest.max(BETWEEN_LOOKS);
        self.rest = if was_quiet {
            FIRST_REST
        } else {
            (self.rest * 2).clamp(FIRST_REST, LONGEST_REST)
        };
        self.rest_until = Instant::now() + self.rest;
        Ok(true)
    }

    /// Whether the store gave no answer when it was last asked.
    pub fn is_cut_off(&self) -> bool {
        self.version.is_none()
    }

    /// Returns when it is time to look for news, after `longest`, or once `other` is readable.
    pub fn sleep(&mut self, longest: Duration, other: Option<BorrowedFd>) {
        let rest = self.rest_until.saturating_duration_since(Instant::now());
        if !rest.is_zero() && (is_readable([other, None], longest.min(rest)) || longest <= rest) {
            return;
        }
        let now = self.queue.now();
        let deadline = self.deadline.map(|deadline| deadline.since(now).duration());
        let longest = (longest - rest).min(deadline.unwrap_or(Duration::MAX));
        self.looked = None;
        match self.queue.store.listen() {
            BellState::Rung => {}
            BellState::Inaudible => {
                is_readable([other, None], longest.min(QUICK_POLL));
            }
            BellState::Quiet(bell) => {
                is_readable([other, Some(bell.as_fd())], longest.min(SLOW_POLL));
            }
        }
    }

    /// Sleeps until there is news, or returns `false` once `timeout` has passed since `started`.
    pub fn wait(&mut self, started: Instant, timeout: Option<Span>) -> Result<bool> {
        loop {
            let left = timeout.map_or(Duration::MAX, |timeout| {
                timeout.duration().saturating_sub(started.elapsed())
            });
            if left.is_zero() {
                return Ok(false);
            }
            self.sleep(left, None);
            if self.has_news()? {
                return Ok(true);
            }
        }
    }
}

/// Waits until `either` descriptor is readable, for `longest` at most.
fn is_readable(either: [Option<BorrowedFd>; 2], longest: Duration) -> bool {
    let either = either.into_iter().flatten();
    let mut watched = Vec::from_iter(either.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
    let millis = longest.as_micros().div_ceil(1000);
    let timeout = PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX);
    poll(&mut watched, timeout) != Ok(0)
}
