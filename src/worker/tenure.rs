//! Keeping a claim for as long as its command runs.

use std::time::Duration;

use super::supervisor::StopSwitch;
use crate::error::Result;
use crate::model::{Action, EntryId, Proof, Request, SecretHash, Task};
use crate::queue::{Hold, Reader, Standing, Writer};
use crate::time::{Span, Timestamp};

/// While others are writing, a claim is checked this often, so a cancel reaches its command soon.
pub const CHECK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Tenure {
    /// As it was when the claim was last renewed.
    pub task: Task,
    pub hold: Hold,
    pub standing: Standing,
    pub stop: StopSwitch,
}

impl Tenure {
    pub fn new(task: Task, token: SecretHash, since: EntryId) -> Self {
        Self { hold: Hold { task: task.id, token, since }, task, standing: Standing::Held, stop: StopSwitch::default() }
    }

    /// Due once a third of the lease has gone. That is judged by the wall clock, as expiry is, so a machine that wakes
    /// from sleep renews at once.
    pub fn is_renewal_due(&self, now: Timestamp) -> bool {
        let lease = self.task.claim.as_ref().and_then(|claim| claim.lease).filter(|_| self.standing == Standing::Held);
        lease.is_some_and(|lease| lease.expires_at.since(now) <= Span::from_millis(lease.length.millis() / 3 * 2))
    }

    /// Ends the command if the claim is lost. One that has settled its own task is left to finish.
    pub fn check(&mut self, reader: &Reader) -> Result<()> {
        if self.standing == Standing::Held {
            self.standing = reader.standing(self.hold)?;
        }
        if self.standing == Standing::Lost {
            self.stop.press();
        }
        Ok(())
    }

    /// Makes `request` under the claim, unless the claim has ended. Returns whether it was made.
    pub fn act(&mut self, writer: &Writer, request: Request) -> Result<bool> {
        if self.standing != Standing::Held {
            return Ok(false);
        }
        match writer.act(self.hold.task, &request.proof(Proof::Token(self.hold.token))) {
            Ok(task) => {
                self.task = task;
                Ok(true)
            }
            Err(error) if error.code.is_refusal() => {
                self.check(writer)?;
                if self.standing == Standing::Held { Err(error) } else { Ok(false) }
            }
            Err(error) => Err(error),
        }
    }

    pub fn renew(&mut self, writer: &Writer, past_ceiling: bool) -> Result<()> {
        self.act(writer, Request::new(Action::KeepAlive { past_ceiling })).map(drop)
    }
}
