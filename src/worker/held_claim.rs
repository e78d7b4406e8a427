//! What is known of a claim while its command runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::process::{Control, Deadline};
use crate::error::Result;
use crate::model::{Lease, Request, Task};
use crate::queue::{Applied, ClaimHandle, ClaimState, Queue};
use crate::time::{Span, Timestamp};

/// While others are writing, a claim is checked this often, so a cancel reaches its command soon.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(200);
/// KILL is sent up to this long before the lease ends, so that it takes effect in time.
const LONGEST_MARGIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClaimStatus {
    Held,
    /// The command itself ended the claim, with `claimq done` for example. It may run on.
    Ended,
    Lost,
}

pub struct HeldClaim {
    /// The task as it was last seen under this claim.
    pub task: Task,
    pub handle: ClaimHandle,
    pub status: ClaimStatus,
    pub control: Arc<Control>,
    /// When the latest claim or renewal was asked for, which is no later than its lease began.
    renewed: Instant,
    /// The grace matters only on a server. A file waits for a holder who is kept from it, but a
    /// server gives the task away, so the command must be gone when the lease ends.
    grace_if_cut_off: Option<Span>,
}

impl HeldClaim {
    pub fn new(
        task: Task,
        handle: ClaimHandle,
        asked: Instant,
        queue: &Queue,
        grace: Span,
    ) -> Self {
        let held = Self {
            task,
            handle,
            status: ClaimStatus::Held,
            control: Arc::default(),
            renewed: asked,
            grace_if_cut_off: queue.is_remote().then_some(grace),
        };
        held.control.set_deadline(held.deadline());
        held
    }

    pub fn lease(&self) -> Option<Lease> {
        match self.status {
            ClaimStatus::Held => self.task.claim.as_ref()?.lease,
            ClaimStatus::Ended | ClaimStatus::Lost => None,
        }
    }

    pub fn next_renewal(&self) -> Option<Instant> {
        Some(self.renewed + self.lease()?.length.duration() / 3)
    }

    /// A renewal is due once a third of the lease has gone, by the monotonic clock or by the
    /// queue's. The first stands still while the machine sleeps, and the second may be set back.
    pub fn is_renewal_due(&self, instant: Instant, now: Timestamp) -> bool {
        let is_due_by_queue = |lease: Lease| {
            lease.expires_at.since(now) <= Span::from_millis(lease.length.millis() / 3 * 2)
        };
        self.next_renewal().is_some_and(|due| due <= instant)
            || self.lease().is_some_and(is_due_by_queue)
    }

    /// Ends the command if the claim is lost, and learns of a lease that the command has changed.
    fn learn(&mut self, state: ClaimState) {
        match state {
            ClaimState::Held(task) => self.task = *task,
            ClaimState::Ended(entry) => {
                self.control.set_deadline(None);
                if entry.is_some_and(|entry| entry.event.is_holders_outcome()) {
                    self.status = ClaimStatus::Ended;
                } else {
                    self.status = ClaimStatus::Lost;
                    self.control.end();
                }
            }
        }
    }

    /// Learns the claim's state from a write under it, which was requested at the time `asked`.
    pub fn learn_from(&mut self, applied: Applied, asked: Instant) {
        self.learn(match applied {
            Applied::Yes(task) => ClaimState::Held(task),
            Applied::TooLate(entry) => ClaimState::Ended(entry),
        });
        self.renewed = asked;
        self.control.set_deadline(self.deadline());
    }

    fn deadline(&self) -> Option<Deadline> {
        let (grace, lease) = (self.grace_if_cut_off?, self.lease()?);
        let expiry = Instant::now() + lease.expires_at.since(Timestamp::now()).duration();
        let (length, grace) = (lease.length.duration(), grace.duration());
        Some(deadline(self.renewed, expiry, length, grace))
    }
}

/// Makes the request under each of the claims, which learn their states from it.
pub fn act_under(queue: &Queue, claims: &mut [&mut HeldClaim], request: &Request) -> Result<()> {
    let asked = Instant::now();
    let handles = Vec::from_iter(claims.iter().map(|held| held.handle));
    for (held, applied) in claims.iter_mut().zip(queue.act_under(&handles, request)?) {
        held.learn_from(applied, asked);
    }
    Ok(())
}

/// Learns what others have done to the claims that are still held. This takes no lock.
pub fn check(queue: &Queue, mut claims: Vec<&mut HeldClaim>) -> Result<()> {
    claims.retain(|held| held.status == ClaimStatus::Held);
    if claims.is_empty() {
        return Ok(());
    }
    let handles = Vec::from_iter(claims.iter().map(|held| held.handle));
    for (held, state) in claims.into_iter().zip(queue.claim_states(&handles)?) {
        held.learn(state);
    }
    Ok(())
}

/// A renewal gives the whole `length`, unless the maximum lease makes its `expiry` earlier. The grace
/// is cut short where it would leave less than a third of the lease to try renewing in.
fn deadline(renewed: Instant, expiry: Instant, length: Duration, grace: Duration) -> Deadline {
    let margin = LONGEST_MARGIN.min(length / 10);
    let left = length.min(expiry.saturating_duration_since(renewed));
    Deadline {
        term: renewed + left.saturating_sub((grace + margin).min(length / 3)),
        kill: renewed + left.saturating_sub(margin),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_is_cut_off_is_gone_before_its_lease_ends() {
        let start = Instant::now();
        for (expiry, length, expected) in [
            (61, 60, [49.0, 59.0]),
            (3, 3, [2.0, 2.7]),
            (20, 60, [9.0, 19.0]),
            (5, 60, [0.0, 4.0]),
        ] {
            let [expiry, length, grace] = [expiry, length, 10].map(Duration::from_secs);
            let Deadline { term, kill } = deadline(start, start + expiry, length, grace);
            assert_eq!([term, kill].map(|at| (at - start).as_secs_f32()), expected);
        }
    }
}
