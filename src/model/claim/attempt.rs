//! What one claim on a task came to.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Account, Event, Host};
use crate::time::{Span, Timestamp};

keywords!(Outcome as "outcome" {
    Completed = "completed",
    Failed = "failed",
    LeaseExpired = "lease_expired",
    Released = "released",
    Reassigned = "reassigned",
    Cancelled = "cancelled",
    /// An edit, an override or the trash ended the claim.
    Revoked = "revoked",
});

impl Outcome {
    /// The outcome of a claim that `event` ended.
    pub fn of(event: Event) -> Self {
        match event {
            Event::Completed | Event::SubmittedForReview => Self::Completed,
            Event::Failed => Self::Failed,
            Event::LeaseExpired => Self::LeaseExpired,
            Event::Released => Self::Released,
            Event::Reassigned | Event::Asked => Self::Reassigned,
            Event::Cancelled => Self::Cancelled,
            _ => Self::Revoked,
        }
    }
}

impl Event {
    /// Whether a claim that ends with this event was ended by its own holder.
    pub fn is_holders_outcome(self) -> bool {
        use Outcome::{Cancelled, LeaseExpired, Revoked};
        !matches!(Outcome::of(self), Cancelled | LeaseExpired | Revoked)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The number counts every claim on the task, from 1.
    pub number: u32,
    pub account: Account,
    pub host: Option<Host>,
    /// The process id of the command that `work` ran.
    pub pid: Option<u32>,
    /// When the claim began and ended, or under `work`, the command.
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
}

/// What a worker knows of its command's process. An unset field changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Process {
    pub started_at: Option<Timestamp>,
    pub pid: Option<u32>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
}

impl Attempt {
    /// A worker notices a claim's end within a second or two, and usually kills the command after ten more.
    pub const TIME_TO_DIE: Span = Span::SECOND.times(12);

    pub fn has_exited(&self) -> bool {
        self.exit_code.is_some() || self.signal.is_some()
    }

    /// An attempt that is still running has no duration yet.
    pub fn duration(&self) -> Option<Span> {
        self.ended_at.map(|end| end.since(self.started_at))
    }

    /// How long to expect more output. A command outlives its claim if it is cancelled or finishes its own
    /// task, and its last output comes with its exit. The wait is bounded, as its worker may have died.
    pub fn may_write_until(&self) -> Option<Timestamp> {
        if self.has_exited() || self.outcome == Some(Outcome::LeaseExpired) {
            return None;
        }
        // A worker reports a process within a second of its first output.
        let wait = if self.pid.is_some() {
            Self::TIME_TO_DIE
        } else {
            Span::SECOND
        };
        Some(self.ended_at? + wait)
    }

    pub fn end(&mut self, outcome: Outcome, at: Timestamp) {
        self.outcome = Some(outcome);
        self.ended_at = Some(at);
    }

    /// Moves the end back to that of the command, which was recorded some time after it.
    pub fn end_with_command(&mut self, ended_at: Timestamp) {
        self.ended_at = (self.ended_at).map(|recorded| recorded.min(ended_at.max(self.started_at)));
    }

    /// The command's start counts only within the claim, since the worker's clock is its own.
    pub fn learn(&mut self, process: Process, now: Timestamp) {
        if let Some(start) = process.started_at {
            self.started_at = start.min(self.ended_at.unwrap_or(now)).max(self.started_at);
        }
        self.pid = process.pid.or(self.pid);
        self.exit_code = process.exit_code.or(self.exit_code);
        self.signal = process.signal.or(self.signal);
    }
}
