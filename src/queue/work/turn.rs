//! A worker's turn: one transaction that records outcomes, renews leases and claims its next tasks.
//! So a task costs less than one sync, although every outcome is durable.
//!
//! A turn loads its `TurnRows` first, decides in memory, and saves once. It saves in between, and
//! searches again, only if its outcomes or upkeep may have changed which tasks are ready.

use super::claims::Taken;
use super::intake::Intake;
use super::messages::{Applied, Ending, Recorded, Turn, TurnRequest};
use crate::error::Result;
use crate::model::{Choice, Offer, Outlook, Request, Task, ahead, choose};
use crate::queue::store::{
    Bookmark, Failed, MutexChange, MutexStep, Reach, Remedy, Search, TurnQuery, TurnRows,
};
use crate::queue::transaction::once;
use crate::queue::{Queue, Swept, Writer};
use crate::time::Timestamp;

impl Queue {
    /// The answer to the latest turn, if that failed although its commit did happen. Its claims may
    /// be old by now, so they are renewed, and any that has been taken back is left out.
    pub fn lost_answer(&self) -> Result<Option<Turn>> {
        let mut unconfirmed = self.unconfirmed_turn.borrow_mut();
        let Some((receipt, turn)) = &mut *unconfirmed else {
            return Ok(None);
        };
        if let Some(unsettled) = *receipt {
            if !self.store.was_committed(unsettled)? {
                *unconfirmed = None;
                return Ok(None);
            }
            *receipt = None;
        }
        let handles = Vec::from_iter(turn.claimed.iter().map(|claim| claim.handle));
        let mut renewed = self
            .act_under(&handles, &Request::keep_alive(true))?
            .into_iter();
        turn.claimed
            .retain(|_| matches!(renewed.next(), Some(Applied::Yes(_))));
        Ok(unconfirmed.take().map(|(_, turn)| turn))
    }

    /// After a failure, ask for the `lost_answer` before making another turn.
    pub fn turn(&self, request: &TurnRequest) -> Result<Turn> {
        let caller = once(&self.caller, || Ok(self.whoami()?.caller))?;
        // A bookmark soon lapses, because it hides older tasks that have become ready again.
        let is_fresh = |mark: &Bookmark| {
            mark.since <= self.now()
                && self.now().since(mark.since).duration() < ahead::LONGEST_WAIT
        };
        let query = TurnQuery {
            worker: self.own_id(),
            bookmark: self
                .bookmark
                .take()
                .filter(|mark| request.ahead > 0 && is_fresh(mark)),
            tasks: &request.tasks(),
            search: (request.most_claims() > 0).then(|| Search {
                claimer: caller,
                pools: request.wanted.pools(caller, &self.host),
                wanted: &request.wanted,
                most: request.most_claims(),
            }),
            most_text_bytes: request.most_text_bytes(),
        };
        let mut turn = Turn::default();
        let outcome = self.write_contended(
            Some(&query),
            |_| Ok(()),
            |writer, rows| {
                let rows = match rows {
                    Some(rows) => rows,
                    None => writer
                        .store_as_saved()
                        .turn_rows(&query, writer.context.now)?,
                };
                turn = writer.turn(request, &query, rows)?;
                Ok(())
            },
        );
        let Err(Failed { error, remedy }) = outcome else {
            self.bookmark.set(turn.bookmark);
            return Ok(turn);
        };
        if let Some(Remedy::AskLater(receipt)) = remedy {
            self.unconfirmed_turn.replace(Some((Some(receipt), turn)));
        }
        Err(error)
    }
}

impl Writer<'_> {
    fn turn(&self, request: &TurnRequest, query: &TurnQuery, mut rows: TurnRows) -> Result<Turn> {
        let held = query.tasks;
        self.keep_loaded(held, std::mem::take(&mut rows.tasks));
        if !rows.have_dependents {
            self.change(0, |changes| changes.without_dependents.extend(held))?;
        }
        let mut turn = Turn {
            must_stop: rows.outlook == Some(Outlook::Stopping),
            ..Turn::default()
        };
        for update in &request.updates {
            self.update_attempt(update)?;
        }
        for ending in &request.endings {
            turn.recorded.push(self.record_ending(ending, request)?);
        }
        for claim in &request.renewals {
            turn.renewed
                .push(self.act_under(*claim, &Request::keep_alive(true))?);
        }
        if request.most_claims() > 0 && !turn.must_stop {
            self.fill_slots(request, query.bookmark, rows, &mut turn)?;
        } else if request.heartbeat.is_some()
            && !request.heartbeat_needs_claim
            && request.endings.is_empty()
        {
            // A worker whose commands all hang may be the only one left to notice a stuck schedule.
            self.upkeep_step(&request.wanted.lanes, &mut Swept::default())?;
        }
        if let Some(heartbeat) = &request.heartbeat
            && !(request.heartbeat_needs_claim && turn.claimed.is_empty())
        {
            self.beat(heartbeat)?;
        }
        Ok(turn)
    }

    fn fill_slots(
        &self,
        request: &TurnRequest,
        bookmark: Option<Bookmark>,
        mut rows: TurnRows,
        turn: &mut Turn,
    ) -> Result<()> {
        let (wanted, most, now) = (&request.wanted, request.most_claims(), self.context.now);
        let mut intake = Intake::new(request, std::mem::take(&mut rows.briefings));
        let mut admit = |choice: &mut Choice, earlier| intake.admit(self, choice, earlier);
        let (mut taken, mut is_final) = (Taken::default(), false);
        let mut reach = Reach::Least;
        match self.offer_after_outcomes(&mut rows, request, &turn.recorded) {
            Some(offer) => {
                self.queue.expiry_seen.set(None);
                self.keep_loaded(&[], rows.offered);
                let mut choice = choose(&offer, &self.order_for(wanted), most, now);
                admit(&mut choice, 0)?;
                (reach, taken.passed_over_locked) = (Reach::Further, rows.may_have_passed_over);
                is_final = self.take_chosen(choice, wanted, request.terms, &mut taken.claims)?;
            }
            None if self.upkeep_step(&wanted.lanes, &mut Swept::default())? => {}
            None => return Ok(()),
        }
        if !is_final {
            taken = self.claim_best(taken, wanted, request.terms, most, reach, admit)?;
        }
        turn.claimed.reserve(taken.claims.len());
        for (task, token) in taken.claims {
            turn.claimed.push(intake.new_claim(self, task, token)?);
        }
        // Only an offer that met the whole request shows that nothing was due, and that more may be ready.
        if is_final && turn.claimed.len() == most && !wanted.fair {
            turn.bookmark = turn.claimed.last().map(|last| Bookmark {
                priority: last.task.priority,
                task: last.task.id,
                since: bookmark.map_or(now, |earlier| earlier.since),
            });
        }
        turn.starved = turn.claimed.len() < most && !taken.passed_over_locked && !intake.is_stopped;
        if turn.starved && is_final && rows.no_lane_is_timed {
            turn.next_deadline = turn.deadlines().chain(rows.next_deadline).min();
        } else if turn.starved {
            turn.next_deadline = self.flush()?.next_timed_change(&wanted.lanes, now)?;
        }
        Ok(())
    }

    /// The offer that was loaded, with the room that the outcomes have freed in its lanes. `None` if they
    /// or upkeep may have changed which tasks are ready.
    fn offer_after_outcomes(
        &self,
        rows: &mut TurnRows,
        request: &TurnRequest,
        recorded: &[Recorded],
    ) -> Option<Offer> {
        let is_upkeep_due = rows
            .next_deadline
            .is_some_and(|due| due <= self.context.now);
        let frees_others = |ending: &Ending| rows.have_dependents || ending.claim.has_mutex;
        if is_upkeep_due
            || request.endings.iter().any(frees_others)
            || self.pending.borrow().may_change_readiness()
        {
            return None;
        }
        let mut offer = rows.offer.take()?;
        for task in ended_tasks(recorded) {
            if task.pool().is_some() && task.wake_at.is_none() {
                return None;
            }
            if let Some(lane) = offer
                .lanes
                .iter_mut()
                .find(|lane| lane.name == *task.lane_name())
            {
                lane.usage.held = lane.usage.held.saturating_sub(1);
            }
        }
        Some(offer)
    }

    fn record_ending(&self, ending: &Ending, turn: &TurnRequest) -> Result<Recorded> {
        let (task, attempt) = (ending.claim.task, ending.claim.attempt);
        let mut applied = self.act_under(ending.claim, &ending.request)?;
        if let Applied::Yes(task) = &mut applied {
            let before = task.clone();
            if let Some(attempt) = &mut task.last_attempt {
                attempt.end_with_command(ending.ended_at);
            }
            self.put(Some(&before), Task::clone(task))?;
        }
        // `act_under` has proved that the attempt is the caller's, unless the task has been purged.
        if ending.claim.has_mutex {
            let step = MutexStep::Release;
            let release = MutexChange {
                task,
                attempt,
                step,
            };
            self.change(0, |changes| changes.mutexes.push(release))?;
        }
        let after = match &applied {
            _ if !turn.with_views => None,
            Applied::Yes(task) => Some(Task::clone(task)),
            Applied::TooLate(_) => self.task(task).ok(),
        };
        let view = after.map(|task| self.settled_view(task)).transpose()?;
        let is_ready_again = self.find(task)?.is_some_and(|task| {
            task.delayed_until(self.context.now).is_none()
                && !task.waits_for_others()
                && turn.wanted.selects(&task, &self.context)
        });
        Ok(Recorded {
            applied,
            is_ready_again,
            view,
        })
    }
}

impl Turn {
    /// The times at which upkeep falls due because of this turn.
    fn deadlines(&self) -> impl Iterator<Item = Timestamp> {
        let leases = (self.claimed.iter()).filter_map(|new| new.task.claim.as_ref()?.expires_at());
        leases.chain(ended_tasks(&self.recorded).filter_map(|task| task.wake_at))
    }
}

/// The tasks whose claims these outcomes ended, as they are afterwards.
fn ended_tasks(recorded: &[Recorded]) -> impl Iterator<Item = &Task> {
    recorded.iter().filter_map(|one| match &one.applied {
        Applied::Yes(task) if task.claim.is_none() => Some(&**task),
        _ => None,
    })
}
