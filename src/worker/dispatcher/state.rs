//! What the dispatcher knows, and the plain questions about it.

use std::collections::BTreeMap;
use std::time::Instant;

use super::chores::Chores;
use super::given_back::GivenBack;
use super::open_attempt::{OpenAttempt, Serial};
use super::slots::Slots;
use super::values::Values;
use crate::model::ahead::{Pace, Reserve};
use crate::model::{Outlook, TaskId};
use crate::queue::{Queue, TurnRequest, Verdict, Watch};
use crate::time::Timestamp;
use crate::worker::attempt::launcher::Launcher;
use crate::worker::config::{Config, RunMode};
use crate::worker::process::Signals;
use crate::worker::reporting::Outbox;

/// What is known of the tasks that are ready.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadyTasks {
    Likely,
    /// No task is ready, except one that was given back and is due at this time.
    Starved(Option<Instant>),
}

pub struct Dispatcher<'scope, 'env> {
    pub queue: &'env Queue,
    pub config: &'env Config,
    pub launcher: &'env Launcher<'env>,
    pub signals: &'static Signals,
    pub outbox: &'env Outbox<'env>,
    pub slots: Slots<'scope, 'env>,
    pub values: Values,
    /// This watch wakes the worker when there may be tasks to claim.
    pub watch: Watch<'env>,
    /// This watch notices what others do to the claims that are held.
    pub commits: Watch<'env>,
    pub checked: Instant,
    pub needs_check: bool,
    /// The latest turn could not reach the queue's server.
    pub is_cut_off: bool,
    /// The latest turn, if it failed. It may have committed all the same.
    pub unanswered: Option<PendingTurn>,
    pub started_at: Timestamp,
    /// When the register last heard of this worker, and what it was told.
    pub registered: Option<(Instant, Outlook)>,
    /// Whether the worker has found nothing to claim, and stays for more.
    pub is_waiting: bool,
    /// How many jobs are asked for, which may change for a worker in the background.
    pub jobs: usize,
    /// How many jobs the process has room for.
    pub most_jobs: usize,
    /// A warning is held back until the first task starts, so that a run in vain is silent.
    pub warning: Option<String>,
    pub attempts: BTreeMap<Serial, Box<OpenAttempt>>,
    pub last_serial: Serial,
    pub pace: Pace,
    pub ready: ReadyTasks,
    /// The commands stay suspended until their claims have been renewed.
    pub was_suspended: bool,
    /// Tasks that failed or were given back here, which a drain waits for.
    pub coming_back: Vec<TaskId>,
    pub given_back: GivenBack,
    pub failures_in_a_row: usize,
    /// When to ask whether the batch is over, or `None` if nothing has changed since the last answer.
    pub next_end_check: Option<Instant>,
    pub earliest_end_check: Instant,
    pub verdict: Option<Verdict>,
    pub chores: Chores,
}

/// A turn that has been asked for. Its answer means nothing without this.
pub struct PendingTurn {
    pub at: Instant,
    pub request: TurnRequest,
    pub reserve: Reserve,
    /// The attempts whose updates, endings and renewals the request has, in the request's order.
    pub updated: Vec<Serial>,
    pub ending: Vec<Serial>,
    pub renewing: Vec<Serial>,
    pub passed_over: Vec<TaskId>,
}

impl Dispatcher<'_, '_> {
    pub fn is_halted(&self) -> bool {
        let limit = self.config.halt_after;
        limit.is_some_and(|limit| self.failures_in_a_row >= limit)
    }

    /// How many commands may be running after the next turn.
    pub fn capacity(&self) -> usize {
        match self.config.mode {
            _ if self.launcher.is_stopping() || self.is_halted() => 0,
            RunMode::Once => usize::from(self.last_serial == Serial::default()),
            _ => self.most_running(),
        }
    }

    pub fn most_running(&self) -> usize {
        self.jobs.clamp(1, self.most_jobs)
    }

    /// Schedules a check of whether the batch is over, since something has changed.
    pub fn check_end_soon(&mut self) {
        self.next_end_check = Some(self.earliest_end_check);
    }
}
