//! What a schedule remembers of its runs, and when it counts as stuck.
//!
//! The schedule keeps this itself, because its tasks may be purged.

use serde::{Deserialize, Serialize};

use crate::model::{Schedule, Task, TaskId, is_outstanding};
use crate::time::{Span, Timestamp};

/// A run that holds slots back makes its schedule stuck at this age, unless a check asks for another.
pub const STUCK_AFTER: Span = Span::HOUR;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// How many slots have been skipped in all.
    pub skipped: u64,
    /// How many of them were skipped for the run that is underway.
    pub skipped_for_run: u64,
    pub last_success: Option<Success>,
    /// When the schedule was added or last resumed. No success is expected for the time before.
    pub running_since: Option<Timestamp>,
}

/// The latest slot whose run has succeeded, and the latest time at which any run has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Success {
    pub slot: Timestamp,
    pub at: Timestamp,
}

/// When the schedule becomes stuck unless something changes, and whether its creator has been told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    pub at: Timestamp,
    pub sent: bool,
}

/// What makes a schedule stuck once it has gone on for long enough.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall {
    pub since: Timestamp,
    pub cause: StallCause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StallCause {
    /// Slots were skipped for the run that has this task.
    Run {
        task: TaskId,
        skipped: u64,
        is_held: bool,
    },
    NoSuccess {
        expect: Span,
    },
}

impl History {
    pub fn record_success(&mut self, slot: Timestamp, at: Timestamp) {
        let earlier = self.last_success.unwrap_or(Success { slot, at });
        self.last_success = Some(Success {
            slot: slot.max(earlier.slot),
            at: at.max(earlier.at),
        });
    }
}

impl Stall {
    /// `max_age` is how old a run may be while it holds slots back.
    pub fn stuck_from(self, max_age: Span) -> Timestamp {
        match self.cause {
            StallCause::Run { .. } => self.since + max_age,
            StallCause::NoSuccess { expect } => self.since + expect,
        }
    }

    pub fn is_stuck(self, max_age: Span, now: Timestamp) -> bool {
        self.stuck_from(max_age) <= now
    }

    /// The text completes "the schedule is stuck: …".
    pub fn reason(self, now: Timestamp) -> String {
        let age = now.since(self.since).rough();
        match self.cause {
            StallCause::Run {
                task,
                skipped,
                is_held,
            } => {
                let slots = if skipped == 1 {
                    "slot was"
                } else {
                    "slots were"
                };
                let state = if is_held {
                    "running"
                } else {
                    "waiting to be claimed"
                };
                format!(
                    "{skipped} {slots} skipped for task {task}, which is still {state} after {age}"
                )
            }
            StallCause::NoSuccess { expect } => {
                format!("no run has succeeded for {age}, and one is expected every {expect}")
            }
        }
    }
}

impl Schedule {
    /// Counts the slots from `first` up to `last` as skipped, and says whether that was `for_run`.
    pub fn skip(&mut self, first: Timestamp, last: Timestamp, for_run: bool) {
        let (count, history) = (self.recurrence.count(first, last), &mut self.history);
        history.skipped = history.skipped.saturating_add(count);
        if for_run {
            history.skipped_for_run = history.skipped_for_run.saturating_add(count);
        }
    }

    /// The slots that have come during a run that is being worked on, and that no upkeep has seen yet.
    pub fn unrecorded_skips(&self, last_run: &[Task], now: Timestamp) -> u64 {
        match self.next_at {
            Some(due) if self.waits_for_a_holder(last_run, now) => self.recurrence.count(due, now),
            _ => 0,
        }
    }

    /// A paused schedule owes nothing, and so has no stall.
    pub fn stall(&self, last_run: &[Task], now: Timestamp) -> Option<Stall> {
        self.next_at?;
        let history = &self.history;
        if let Some(expect) = self.expect {
            let succeeded = history.last_success.map(|success| success.at);
            return Some(Stall {
                since: succeeded.max(history.running_since)?,
                cause: StallCause::NoSuccess { expect },
            });
        }
        let unrecorded = self.unrecorded_skips(last_run, now);
        let skipped = history.skipped_for_run.saturating_add(unrecorded);
        let outstanding = last_run.iter().filter(|task| is_outstanding(task));
        let task =
            outstanding.min_by_key(|task| (task.claim.is_none(), task.waits_for_others()))?;
        (skipped > 0).then_some(Stall {
            since: task.created_at,
            cause: StallCause::Run {
                task: task.id,
                skipped,
                is_held: task.claim.is_some(),
            },
        })
    }

    /// Brings the alarm up to date. Returns whether that ends an episode of which the creator was told.
    pub fn set_alarm(&mut self, last_run: &[Task], now: Timestamp) -> bool {
        let since = &mut self.history.running_since;
        *since = self.next_at.and(since.or(Some(now)));
        let was_sent = self.alarm.is_some_and(|alarm| alarm.sent);
        self.alarm = self.stall(last_run, now).map(|stall| Alarm {
            at: stall.stuck_from(STUCK_AFTER),
            sent: was_sent && stall.is_stuck(STUCK_AFTER, now),
        });
        was_sent && !self.alarm.is_some_and(|alarm| alarm.sent)
    }
}
