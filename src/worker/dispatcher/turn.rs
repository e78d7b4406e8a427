//! One transaction that stores output, records outcomes, renews leases and claims tasks.
//!
//! Nothing is given up until it has committed, so after a turn that failed, another is simply made.

use std::sync::Arc;
use std::time::Instant;

use super::open_attempt::{Exit, OpenAttempt};
use super::registration::{EARLIEST_BEAT, LATEST_BEAT};
use super::slots::Waiting;
use super::state::{Dispatcher, PendingTurn, ReadyTasks};
use crate::error::{Code, Result};
use crate::model::ahead::{LONGEST_WAIT, Reserve};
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
        let is_put_off = self.slots.is_turn_put_off() && !self.signals.wants_suspension();
        let needs_write = |open: &OpenAttempt| {
            (open.exit.is_some() && !is_put_off)
                || !open.unsent.is_empty()
                || open.held.is_renewal_due(instant, now)
                || open.has_output_due(instant)
        };
        self.was_suspended
            || self.unanswered.is_some()
            || (may_find_task && self.room(0, 0) > 0)
            || self.needs_heartbeat(instant)
            || self.attempts.values().any(|open| needs_write(open))
    }

    fn needs_heartbeat(&self, now: Instant) -> bool {
        let is_leaving = self.attempts.is_empty() && self.capacity() == 0;
        !is_leaving && self.is_entry_stale(LATEST_BEAT, now)
    }

    /// How many tasks a turn may claim if it records `endings` outcomes, so as to hold one for each
    /// slot and up to `ahead` more.
    pub(super) fn room(&self, endings: usize, ahead: usize) -> usize {
        // Whether the outcomes are failures is known only after the turn, and each claim ahead starts
        // after a command that may have failed too.
        let limit = self.config.halt_after.unwrap_or(usize::MAX);
        let Some(spare_failures) = limit.checked_sub(self.failures_in_a_row + endings + 1) else {
            return 0;
        };
        let capacity = self.capacity();
        if capacity == 0 || self.outbox.is_backed_up() || self.signals.wants_suspension() {
            return 0;
        }
        (capacity + ahead.min(spare_failures)).saturating_sub(self.attempts.len() - endings)
    }

    pub(super) fn turn(&mut self) -> Result<()> {
        let (renewed, lost_answer) = (Instant::now(), self.queue.lost_answer()?);
        if let Some((asked, turn)) = self.unanswered.take().zip(lost_answer) {
            self.take_in_answer(asked, turn, Some(renewed));
            return Ok(());
        }
        let asked = self.ask();
        match self.queue.turn(&asked.request) {
            Ok(turn) => {
                self.pace.count_turn(asked.at.elapsed());
                self.take_in_answer(asked, turn, None);
            }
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
            reserve: self.pace.reserve(self.capacity(), at),
            updated: Vec::new(),
            ending: Vec::new(),
            renewing: Vec::new(),
            passed_over: self.given_back.passed_over(at, are_others_ready),
        };
        self.include_attempts(&mut pending);
        // A turn that gives claims back has just found the slots slower than it thought.
        if self.attempts.values().any(|open| open.is_unstarted()) {
            pending.reserve = Reserve::default();
        }
        let (request, endings) = (&mut pending.request, pending.ending.len());
        request.free_slots = self.room(endings, 0);
        request.ahead =
            (self.room(endings, pending.reserve.claims)).saturating_sub(request.free_slots);
        if self.config.setup.slot_env.is_some() {
            request.free_slots = request.free_slots.min(self.values.in_hand.len());
            (request.ahead, pending.reserve) = (0, Reserve::default());
        }
        pending.request.wanted.except.extend(&pending.passed_over);
        pending
    }

    /// `renewed` is when the turn's new claims were renewed, if that has happened since.
    fn take_in_answer(&mut self, pending: PendingTurn, turn: Turn, renewed: Option<Instant>) {
        let (asked, request) = (pending.at, pending.request);
        if let Some(heartbeat) = &request.heartbeat
            && (!request.heartbeat_needs_claim || !turn.claimed.is_empty())
        {
            self.registered = Some((asked, heartbeat.outlook));
        }
        if turn.must_stop {
            self.stop();
        }
        for serial in pending.updated {
            if let Some(open) = self.attempts.get_mut(&serial) {
                open.unsent.clear();
            }
        }
        for (serial, applied) in pending.renewing.iter().zip(turn.renewed) {
            if let Some(open) = self.attempts.get_mut(serial) {
                open.held.learn_from(applied, asked);
            }
        }
        if std::mem::take(&mut self.was_suspended) {
            for open in self.attempts.values() {
                open.held.control.resume();
            }
        }
        let mut ended = Vec::with_capacity(pending.ending.len());
        for (serial, recorded) in pending.ending.iter().zip(turn.recorded) {
            if let Some(open) = self.attempts.remove(serial) {
                ended.push((open, recorded));
            }
        }
        // Claims whose answer was lost may be of any age.
        let claimed = if renewed.is_some() {
            asked
        } else {
            Instant::now()
        };
        let start_by = (request.ahead > 0).then_some(claimed + LONGEST_WAIT);
        let claims = turn.claimed.into_iter();
        let claims = claims.map(|claim| self.open(claim, renewed.unwrap_or(asked), start_by));
        let claims = claims.collect();
        self.values.in_hand.clear();
        self.slots.add(claims, self.most_running(), pending.reserve);
        self.ready = ReadyTasks::Likely;
        if turn.starved {
            self.ready = ReadyTasks::Starved(self.given_back.first_due(&pending.passed_over));
            self.watch.expect(turn.next_deadline);
        }
        // The state goes first, so that no task counts as both ended and running.
        self.report_state();
        for (open, recorded) in ended {
            self.conclude(*open, recorded);
        }
        self.check_end_soon();
    }

    pub(super) fn report_state(&self) {
        let running = self.attempts.len().min(self.most_running());
        self.outbox.set_state(running, self.launcher.is_stopping());
    }

    /// Renews leases outside a turn. On a server, a turn waits while another client has the whole
    /// queue, as for an import, and the commands would be ended for want of a renewal.
    pub(super) fn renew_past_the_lock(&mut self) -> Result<()> {
        if !self.queue.is_remote() {
            return Ok(());
        }
        let (queue, renewal) = (self.queue, Request::keep_alive(true));
        let (instant, now) = (Instant::now(), queue.now());
        let held = self.attempts.values_mut().map(|open| &mut open.held);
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

    fn include_attempts(&mut self, pending: &mut PendingTurn) {
        let (now, instant) = (self.queue.now(), Instant::now());
        let request = &mut pending.request;
        let mut bytes = 0;
        let mut attempts = Vec::from_iter(&mut self.attempts);
        attempts.sort_by_cached_key(|(_, open)| open.waiting_since());
        for (serial, open) in attempts {
            // The task must not be claimed again here, even if its running command gave it back.
            if !open.is_unstarted() {
                request.wanted.except.push(open.held.task.id);
            }
            let claim = open.held.handle;
            if bytes < MOST_BYTES_IN_A_TURN {
                bytes += open.gather(instant);
                pending.updated.push(*serial);
                request.updates.extend_from_slice(&open.unsent);
                if let Some(exit) = &open.exit {
                    pending.ending.push(*serial);
                    request.endings.push(Ending {
                        claim,
                        request: exit.outcome.clone(),
                        ended_at: exit.ended_at,
                    });
                    continue;
                }
            }
            if open.held.is_renewal_due(instant, now)
                || (self.was_suspended && open.held.status == ClaimStatus::Held)
            {
                pending.renewing.push(*serial);
                request.renewals.push(claim);
            }
        }
    }

    /// `start_by` is the time up to which the claim may wait for a slot, if it is of that kind.
    fn open(&mut self, claim: NewClaim, asked: Instant, start_by: Option<Instant>) -> Waiting {
        if let Some(warning) = self.warning.take() {
            self.outbox.send(Notification::Warning(warning));
        }
        let (task, grace) = (claim.task.clone(), self.config.grace);
        let open = OpenAttempt {
            held: HeldClaim::new(task, claim.handle, asked, self.queue, grace),
            may_wait: claim.may_wait,
            buffer: Arc::new(AttemptBuffer::new(self.config.keep_output)),
            unsent: Vec::new(),
            exit: None,
        };
        self.last_serial.0 += 1;
        let waiting = Waiting {
            serial: self.last_serial,
            start_by: start_by.filter(|_| claim.may_wait),
            job: Box::new(Job {
                claim,
                control: open.held.control.clone(),
                buffer: open.buffer.clone(),
                value: self.values.in_hand.pop_front(),
            }),
        };
        self.attempts.insert(self.last_serial, Box::new(open));
        waiting
    }

    fn conclude(&mut self, open: OpenAttempt, recorded: Recorded) {
        // An attempt that never started has nothing to report, and says nothing about its task.
        let Some(Exit {
            outcome,
            duration: Some(_),
            ..
        }) = open.exit
        else {
            return;
        };
        let (id, is_ready_again) = (open.held.task.id, recorded.is_ready_again);
        let is_applied = matches!(recorded.applied, Applied::Yes(_));
        let report = Report::new(open.held.task, &outcome.action, recorded);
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
