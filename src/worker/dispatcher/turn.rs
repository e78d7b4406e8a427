//! One transaction that stores output, records outcomes, renews leases and claims for free slots.
//!
//! Nothing is given up until it has committed, so after a turn that failed, another is simply made.

use std::sync::Arc;
use std::time::Instant;

use super::batching;
use super::registration::{EARLIEST_BEAT, LATEST_BEAT};
use super::slot::Slot;
use super::state::{Dispatcher, PendingTurn, ReadyTasks};
use crate::error::{Code, Result};
use crate::model::{Action, Request, Terms};
use crate::queue::{Applied, Ending, NewClaim, Recorded, Turn, TurnRequest};
use crate::worker::attempt::launcher::Job;
use crate::worker::command::program::Program;
use crate::worker::config::RunMode;
use crate::worker::held_claim::{self, ClaimStatus, HeldClaim};
use crate::worker::output::buffer::AttemptBuffer;
use crate::worker::reporting::{AttemptResult, Notification, Report};

/// Further output and results wait for the next turn, so that the lock is held briefly.
const MOST_BYTES_IN_A_TURN: usize = 4 << 20;

impl Dispatcher<'_, '_> {
    pub(super) fn needs_turn(&self) -> bool {
        let (now, instant) = (self.queue.now(), Instant::now());
        let may_find_task = match self.ready {
            ReadyTasks::Likely => true,
            ReadyTasks::Starved(due) => due.is_some_and(|due| due <= instant),
        };
        let needs_write = |slot: &Slot| {
            slot.outcome.is_some()
                || !slot.unsent.is_empty()
                || slot.held.is_renewal_due(instant, now)
                || slot.has_output_due(instant)
        };
        self.was_suspended
            || self.unanswered.is_some()
            || (may_find_task && self.free_slots(0) > 0)
            || self.needs_heartbeat(instant)
            || self.slots.values().any(needs_write)
    }

    fn needs_heartbeat(&self, now: Instant) -> bool {
        let is_leaving = self.slots.is_empty() && self.capacity() == 0;
        !is_leaving && self.is_entry_stale(LATEST_BEAT, now)
    }

    /// How many tasks a turn may claim if it records `endings` outcomes.
    fn free_slots(&self, endings: usize) -> usize {
        // Whether these are failures is known only after the turn, so the next one claims.
        let limit = self.config.halt_after;
        let may_halt = limit.is_some_and(|limit| self.failures_in_a_row + endings >= limit);
        if may_halt || self.outbox.is_backed_up() || self.signals.wants_suspension() {
            return 0;
        }
        self.capacity().saturating_sub(self.slots.len() - endings)
    }

    pub(super) fn turn(&mut self) -> Result<()> {
        let (renewed, lost_answer) = (Instant::now(), self.queue.lost_answer()?);
        if let Some((asked, turn)) = self.unanswered.take().zip(lost_answer) {
            self.take_in_answer(asked, turn, Some(renewed));
            return Ok(());
        }
        let asked = self.ask();
        match self.queue.turn(&asked.request) {
            Ok(turn) => self.take_in_answer(asked, turn, None),
            Err(error) => {
                self.unanswered = Some(asked);
                return Err(error);
            }
        }
        Ok(())
    }

    fn ask(&mut self) -> PendingTurn {
        let at = Instant::now();
        let is_beat_due = self.is_entry_stale(EARLIEST_BEAT, at);
        let may_beat = is_beat_due || self.registered.is_none();
        let request = TurnRequest {
            wanted: self.config.wanted.clone(),
            terms: Terms {
                lease: Some(self.config.lease),
                ..Terms::default()
            },
            with_views: self.config.with_views,
            with_claimed_views: matches!(self.config.program, Program::Pipe(_)),
            heartbeat: may_beat.then(|| self.heartbeat()),
            heartbeat_needs_claim: !is_beat_due,
            ..TurnRequest::default()
        };
        let are_others_ready = self.ready == ReadyTasks::Likely;
        let mut pending = PendingTurn {
            at,
            request,
            updated: Vec::new(),
            ending: Vec::new(),
            renewing: Vec::new(),
            passed_over: self.given_back.passed_over(at, are_others_ready),
        };
        self.include_slots(&mut pending);
        pending.request.free_slots = self.free_slots(pending.ending.len());
        pending.request.wanted.except.extend(&pending.passed_over);
        pending
    }

    /// `renewed` is when the turn's new claims were renewed, if that has happened since.
    fn take_in_answer(&mut self, pending: PendingTurn, turn: Turn, renewed: Option<Instant>) {
        let (asked, request) = (pending.at, pending.request);
        if let Some(heartbeat) = &request.heartbeat
            && (!request.heartbeat_needs_claim || !turn.claimed.is_empty())
        {
            self.registered = Some((asked, heartbeat.stays));
        }
        for number in pending.updated {
            if let Some(slot) = self.slots.get_mut(&number) {
                slot.unsent.clear();
            }
        }
        for (number, applied) in pending.renewing.iter().zip(turn.renewed) {
            if let Some(slot) = self.slots.get_mut(number) {
                slot.held.learn_from(applied, asked);
            }
        }
        if std::mem::take(&mut self.was_suspended) {
            for slot in self.slots.values() {
                slot.held.control.resume();
            }
        }
        let mut ended = Vec::new();
        for (number, recorded) in pending.ending.iter().zip(turn.recorded) {
            if let Some(slot) = self.slots.remove(number) {
                ended.push((slot, recorded));
            }
        }
        let mut number = 0;
        for claim in turn.claimed {
            while self.slots.contains_key(&number) {
                number += 1;
            }
            self.launch(number, claim, renewed.unwrap_or(asked));
        }
        self.ready = ReadyTasks::Likely;
        if turn.starved {
            self.ready = ReadyTasks::Starved(self.given_back.first_due(&pending.passed_over));
            self.watch.expect(turn.next_deadline);
        }
        for (slot, recorded) in ended {
            self.conclude(slot, recorded);
        }
        self.check_end_soon();
    }

    /// Renews leases outside a turn. On a server, a turn waits while another client has the whole
    /// queue, as for an import, and the commands would be ended for want of a renewal.
    pub(super) fn renew_past_the_lock(&mut self) -> Result<()> {
        if !self.queue.is_remote() {
            return Ok(());
        }
        let (queue, renewal) = (self.queue, Request::keep_alive(true));
        let (instant, now) = (Instant::now(), queue.now());
        let held = self.slots.values_mut().map(|slot| &mut slot.held);
        let mut due = Vec::from_iter(held.filter(|held| held.is_renewal_due(instant, now)));
        if due.is_empty() || !is_busy(held_claim::act_under(queue, &mut due, &renewal))? {
            return Ok(());
        }
        // A task that the other has changed stays locked, and must not cost the rest their leases.
        for held in due {
            is_busy(held_claim::act_under(queue, &mut [held], &renewal))?;
        }
        Ok(())
    }

    fn include_slots(&mut self, pending: &mut PendingTurn) {
        let (now, instant) = (self.queue.now(), Instant::now());
        let request = &mut pending.request;
        let mut bytes = 0;
        let mut slots = Vec::from_iter(&mut self.slots);
        slots.sort_by_cached_key(|(_, slot)| slot.buffer.waiting_since());
        for (number, slot) in slots {
            // The task must not be claimed again here, even if its running command gave it back.
            request.wanted.except.push(slot.held.task.id);
            let claim = slot.held.handle;
            if bytes < MOST_BYTES_IN_A_TURN {
                bytes += slot.gather(instant);
                pending.updated.push(*number);
                request.updates.extend_from_slice(&slot.unsent);
                if let Some(outcome) = &slot.outcome {
                    pending.ending.push(*number);
                    request.endings.push(Ending {
                        claim,
                        request: outcome.clone(),
                    });
                    continue;
                }
            }
            if slot.held.is_renewal_due(instant, now)
                || (self.was_suspended && slot.held.status == ClaimStatus::Held)
            {
                pending.renewing.push(*number);
                request.renewals.push(claim);
            }
        }
    }

    fn launch(&mut self, number: usize, claim: NewClaim, asked: Instant) {
        if let Some(warning) = self.warning.take() {
            self.outbox.send(Notification::Warning(warning));
        }
        let (task, grace) = (claim.task.clone(), self.config.grace);
        let mut slot = Slot {
            held: HeldClaim::new(task, claim.handle, asked, self.queue, grace),
            buffer: Arc::new(AttemptBuffer::new(self.config.keep_output)),
            unsent: Vec::new(),
            outcome: None,
            awaited_until: batching::awaited_until(asked, Instant::now()),
        };
        let job = Job {
            slot: number,
            claim,
            control: slot.held.control.clone(),
            buffer: slot.buffer.clone(),
        };
        if let Err(error) = self.threads.start(job) {
            slot.held.control.set_still(true);
            slot.outcome = Some(self.launcher.give_up(error));
        }
        self.claimed_any = true;
        self.slots.insert(number, slot);
    }

    fn conclude(&mut self, slot: Slot, recorded: Recorded) {
        let Some(outcome) = slot.outcome else { return };
        let (id, is_ready_again) = (slot.held.task.id, recorded.is_ready_again);
        let is_applied = matches!(recorded.applied, Applied::Yes(_));
        let report = Report::new(slot.held.task, &outcome.action, recorded);
        match report.result {
            AttemptResult::Done if !self.is_halted() => self.failures_in_a_row = 0,
            AttemptResult::WillRetry | AttemptResult::Failed => self.failures_in_a_row += 1,
            _ => {}
        }
        // A task that succeeded and is new again has split, which it can do only so many times.
        let has_split = matches!(&outcome.action, Action::Done { .. }) && is_applied;
        let is_given_back =
            report.result == AttemptResult::GivenBack && is_ready_again && !has_split;
        if is_given_back {
            self.given_back.add(id, Instant::now());
        } else {
            self.given_back.forget(id);
        }
        let will_return = is_given_back || report.result == AttemptResult::WillRetry;
        if will_return && self.config.mode == RunMode::Drain {
            self.coming_back.push(id);
        }
        if is_ready_again {
            // The turn that recorded this passed over the task.
            self.ready = ReadyTasks::Likely;
        }
        if report.result != AttemptResult::Done || self.config.with_successes {
            self.outbox.send(Notification::Ended(Box::new(report)));
        }
    }
}

fn is_busy(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.code == Code::Busy => Ok(true),
        outcome => outcome.map(|()| false),
    }
}
