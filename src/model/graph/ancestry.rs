//! What a task's ancestors mean for it.
//!
//! Each task keeps its own copy, so that a claim and a list can judge the task from its row alone.
//! The copy is always what `Task::passed_down` gives for its parent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Account, TaskId};
use crate::time::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ancestry {
    /// The author of the topmost ancestor.
    pub top_author: Option<Account>,
    /// The nearest ancestor that has an unfinished gate.
    pub blocked: Option<TaskId>,
    /// The nearest ancestor that only a person can set going again.
    pub stopped: Option<AncestorStop>,
    /// The latest start time among the ancestors, which may have passed.
    pub start: Option<AncestorStart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AncestorStop {
    pub ancestor: TaskId,
    pub cause: StopCause,
}

keywords!(StopCause as "cause" {
    Deferred = "deferred",
    Cancelled = "cancelled",
    Trashed = "trashed",
    /// The ancestor has lost a prerequisite.
    Parked = "parked",
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AncestorStart {
    pub ancestor: TaskId,
    pub at: Timestamp,
}

/// Why an ancestor keeps a task waiting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AncestorHold {
    Stopped(AncestorStop),
    Blocked(TaskId),
    Late(AncestorStart),
}

impl Ancestry {
    /// Why an ancestor keeps the task waiting. Of several reasons, it gives the one likely to last longest.
    pub fn hold(&self, now: Timestamp) -> Option<AncestorHold> {
        let late = self.start.filter(|start| start.at > now);
        (self.stopped.map(AncestorHold::Stopped))
            .or(self.blocked.map(AncestorHold::Blocked))
            .or(late.map(AncestorHold::Late))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether an ancestor keeps the task waiting, whatever the time is.
    pub fn holds_back(&self) -> bool {
        self.blocked.is_some() || self.stopped.is_some()
    }

    /// Whether the task is stopped because an ancestor was dropped, or has lost a prerequisite.
    pub fn is_cut_off(&self) -> bool {
        (self.stopped).is_some_and(|stop| stop.cause != StopCause::Deferred)
    }

    pub fn starts_at(&self) -> Option<Timestamp> {
        self.start.map(|start| start.at)
    }
}

/// The text completes "the task is part of …".
impl fmt::Display for AncestorStop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.cause {
            StopCause::Deferred => "is deferred",
            StopCause::Cancelled => "was cancelled",
            StopCause::Trashed => "is in the trash",
            StopCause::Parked => "has lost a prerequisite",
        };
        write!(f, "task {}, which {state}", self.ancestor)
    }
}
