//! A worker's slots, each with a thread that starts when it is first used, and the line of claims that
//! wait for one.
//!
//! A slot that is free takes the next claim by itself, even while the dispatcher is in a turn or waits
//! for a lock. So it also decides by itself when the line is to be given back.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::ErrorKind;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, Scope};
use std::time::Instant;

use super::open_attempt::{Exit, Serial};
use crate::error::{OrCannot, Result};
use crate::model::ahead::Reserve;
use crate::time::{Span, Timestamp};
use crate::worker::attempt::launcher::{Job, Launcher};
use crate::worker::attempt::outcome;

/// Once the exits that the dispatcher has not taken have so much output, the line is given back.
const MOST_UNTAKEN_BYTES: usize = 1 << 20;

pub struct Waiting {
    pub serial: Serial,
    pub job: Box<Job>,
    /// A claim ahead is given back if it has not started by this time. Any other has a free slot.
    pub start_by: Option<Instant>,
}

/// The threads end when this is dropped, each after the command that it is running.
pub struct Slots<'scope, 'env> {
    threads: &'scope Scope<'scope, 'env>,
    launcher: &'env Launcher<'env>,
    inboxes: BTreeMap<usize, Sender<Waiting>>,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    line: VecDeque<Waiting>,
    idle: BTreeSet<usize>,
    running: usize,
    most_running: usize,
    exits: Vec<(Serial, Exit)>,
    /// When the last turn ended, and the reserve that it aimed at.
    last_turn: Option<(Instant, Reserve)>,
    /// An exit has come that must not wait for others.
    is_turn_urgent: bool,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'scope, 'env> Slots<'scope, 'env> {
    pub fn new(threads: &'scope Scope<'scope, 'env>, launcher: &'env Launcher<'env>) -> Self {
        Self {
            threads,
            launcher,
            inboxes: BTreeMap::new(),
            shared: Arc::default(),
        }
    }

    /// Lines up a turn's claims, and starts as many as keeps `most_running` commands running.
    pub fn add(&mut self, claims: Vec<Waiting>, most_running: usize, reserve: Reserve) {
        let shared = Arc::clone(&self.shared);
        let shared = &mut *lock(&shared);
        shared.line.extend(claims);
        // If a slot gave the line back during the turn, the new claims must not overtake it.
        if shared.exits.iter().any(|(_, exit)| exit.is_unstarted()) {
            shared.give_back();
        }
        shared.most_running = most_running;
        shared.last_turn = Some((Instant::now(), reserve));
        shared.is_turn_urgent &= !shared.exits.is_empty();
        while let Some(next) = shared.next(self.launcher) {
            // The lowest slot comes first, so that a worker starts no more handlers than it needs.
            let lowest = shared.idle.first().copied().unwrap_or(self.inboxes.len());
            let slot = next.job.value.as_ref().map_or(lowest, |value| value.slot);
            shared.idle.remove(&slot);
            let (serial, control) = (next.serial, next.job.control.clone());
            if let Err(error) = self.hand_over(slot, next) {
                control.set_still(true);
                shared.running -= 1;
                let exit = Exit::unstarted(self.launcher.give_up(error), Timestamp::now());
                shared.exits.push((serial, exit));
            }
        }
        if shared.wants_turn() {
            self.launcher.supervisor.signals.waker.wake();
        }
    }

    /// The attempts that are over, in the order in which they ended. Those of a line that is held up
    /// are among them.
    pub fn take_exits(&self) -> Vec<(Serial, Exit)> {
        let mut shared = lock(&self.shared);
        if shared.is_held_up(self.launcher) {
            shared.give_back();
        }
        std::mem::take(&mut shared.exits)
    }

    pub fn is_free(&self, slot: usize) -> bool {
        !self.inboxes.contains_key(&slot) || lock(&self.shared).idle.contains(&slot)
    }

    pub fn is_turn_put_off(&self) -> bool {
        lock(&self.shared).turn_put_off_until().is_some()
    }

    /// When the dispatcher must look at the line, although no slot has woken it.
    pub fn next_look(&self) -> Option<Instant> {
        let shared = lock(&self.shared);
        match shared.turn_put_off_until() {
            Some(until) => Some(until),
            None if !shared.exits.is_empty() => Some(Instant::now()),
            None => shared.line.front()?.start_by,
        }
    }

    /// Keeps every claim that still waits from starting.
    pub fn give_back(&self) {
        lock(&self.shared).give_back();
    }

    fn hand_over(&mut self, slot: usize, claim: Waiting) -> Result<()> {
        if !self.inboxes.contains_key(&slot) {
            let (launcher, shared) = (self.launcher, self.shared.clone());
            let (inbox, claims) = mpsc::channel();
            Builder::new()
                .spawn_scoped(self.threads, move || serve(slot, launcher, claims, &shared))
                .or_cannot("start a thread")?;
            self.inboxes.insert(slot, inbox);
        }
        self.inboxes[&slot]
            .send(claim)
            .map_err(|_| ErrorKind::BrokenPipe)
            .or_cannot("reach a thread")
    }
}

impl Shared {
    /// Takes the first of the line, if another command may run, and counts it as running.
    fn next(&mut self, launcher: &Launcher) -> Option<Waiting> {
        if self.is_held_up(launcher) {
            self.give_back();
        }
        // A claim that has a value has its own slot, and no other may take it from the line.
        let next = self
            .line
            .pop_front_if(|next| self.running < self.most_running || next.job.value.is_some())?;
        self.running += 1;
        Some(next)
    }

    fn is_held_up(&self, launcher: &Launcher) -> bool {
        let mut line = self.line.iter();
        let Some((first, start_by)) = line.find_map(|one| Some((&one.job, one.start_by?))) else {
            return false;
        };
        let untaken_bytes: usize = self.exits.iter().map(|(_, exit)| exit.bytes).sum();
        start_by <= Instant::now()
            || first.control.must_end()
            || first.control.is_out_of_time()
            || launcher.is_stopping()
            || launcher.supervisor.signals.wants_suspension()
            || untaken_bytes > MOST_UNTAKEN_BYTES
    }

    fn give_back(&mut self) {
        let now = Timestamp::now();
        for claim in std::mem::take(&mut self.line) {
            if claim.start_by.is_none() {
                self.line.push_back(claim);
                continue;
            }
            claim.job.control.set_still(true);
            claim.job.buffer.set_start(now);
            self.is_turn_urgent = true;
            let release = outcome::release("claimed ahead, and not started".to_owned());
            self.exits
                .push((claim.serial, Exit::unstarted(release, now)));
        }
    }

    /// Exits are no reason for a turn until this time.
    fn turn_put_off_until(&self) -> Option<Instant> {
        let (at, reserve) = self.last_turn.filter(|_| !self.is_turn_urgent)?;
        Some(at + reserve.delay(self.line.len(), self.running))
            .filter(|until| Instant::now() < *until)
    }

    fn wants_turn(&self) -> bool {
        !self.exits.is_empty() && self.turn_put_off_until().is_none()
    }
}

fn serve(slot: usize, launcher: &Launcher, inbox: Receiver<Waiting>, shared: &Mutex<Shared>) {
    let (mut handler, mut next) = (None, None);
    while let Some(Waiting {
        serial, mut job, ..
    }) = next.or_else(|| inbox.recv().ok())
    {
        let (started, started_at) = (Instant::now(), Timestamp::now());
        job.buffer.set_start(started_at);
        let outcome = launcher.attempt(slot, &job, &mut handler);
        let duration = started.elapsed();
        // The value must be let go before the slot counts as free.
        job.value = None;
        job.control.set_still(true);
        let exit = Exit {
            bytes: job
                .buffer
                .written()
                .saturating_add(outcome::bytes(&outcome)),
            outcome,
            at: started + duration,
            // The monotonic clock stands still while the machine sleeps, and the queue's may be set back.
            ended_at: Timestamp::now()
                .max(started_at + Span::from_millis(duration.as_millis() as i64)),
            duration: Some(duration),
        };
        let mut shared = lock(shared);
        shared.exits.push((serial, exit));
        shared.running -= 1;
        // Such an outcome does not wait for the line, as it may free a mutex or a lane, or be the last try.
        shared.is_turn_urgent |= !job.claim.may_wait && !shared.line.is_empty();
        next = shared.next(launcher);
        if next.is_none() {
            shared.idle.insert(slot);
        }
        // Taking the last of the line may put the turn off to a time that the dispatcher has yet to learn.
        let must_wake = shared.wants_turn() || (next.is_some() && shared.line.is_empty());
        drop(shared);
        if must_wake {
            launcher.supervisor.signals.waker.wake();
        }
    }
    if let Some(handler) = handler {
        handler.dismiss();
    }
}
