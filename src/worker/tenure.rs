//! Keeping a claim for as long as its command runs.

use std::time::Duration;

use super::supervisor::StopSwitch;
use crate::error::Result;
use crate::model::{Action, Entry, EntryId, Proof, Request, SecretHash, Task};
use crate::queue::{Hold, Reader, Standing, Writer};
use crate::time::{Span, Timestamp};

/// While others are writing, a claim is checked this often, so a cancel reaches its command soon.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Tenure {
    /// As it was last seen under this claim.
    pub task: Task,
    hold: Hold,
    pub is_held: bool,
    /// The log entry that ended the claim, once that has been looked up.
    pub ending: Option<Entry>,
    pub stop: StopSwitch,
}

impl Tenure {
    pub fn new(task: Task, token: SecretHash, since: EntryId) -> Self {
        Self {
            hold: Hold { task: task.id, token, since },
            task,
            is_held: true,
            ending: None,
            stop: StopSwitch::default(),
        }
    }

    /// A claim that the command ended itself, with `claimq done` for example, is not lost.
    pub fn is_lost(&self) -> bool {
        !self.is_held && !self.ending.as_ref().is_some_and(|entry| entry.event.is_holders_outcome())
    }

    /// Due once a third of the lease has gone. That is judged by the wall clock, as expiry is, so a machine that wakes
    /// from sleep renews at once.
    pub fn is_renewal_due(&self, now: Timestamp) -> bool {
        let lease = self.task.claim.as_ref().and_then(|claim| claim.lease).filter(|_| self.is_held);
        lease.is_some_and(|lease| lease.expires_at.since(now) <= Span::from_millis(lease.length.millis() / 3 * 2))
    }

    /// Ends the command if the claim is lost, and learns of a lease that the command has changed.
    pub fn check(&mut self, reader: &Reader) -> Result<()> {
        match self.is_held.then(|| reader.standing(self.hold)).transpose()? {
            Some(Standing::Held(task)) => self.task = *task,
            Some(Standing::Ended(entry)) => (self.is_held, self.ending) = (false, entry.map(|entry| *entry)),
            None => {}
        }
        if self.is_lost() {
            self.stop.press();
        }
        Ok(())
    }

    /// Makes `request` under the claim, and returns the task afterwards. It does nothing once the claim has ended.
    pub fn act(&mut self, writer: &Writer, request: Request) -> Result<Option<Task>> {
        let request = request.proof(Proof::Token(self.hold.token));
        match self.is_held.then(|| writer.act(self.hold.task, &request)).transpose() {
            Err(error) if error.code.is_refusal() => {
                self.check(writer)?;
                if self.is_held { Err(error) } else { Ok(None) }
            }
            outcome => outcome,
        }
    }

    pub fn renew(&mut self, writer: &Writer, past_ceiling: bool) -> Result<()> {
        if let Some(renewed) = self.act(writer, Request::new(Action::KeepAlive { past_ceiling }))? {
            self.task = renewed;
        }
        Ok(())
    }
}
