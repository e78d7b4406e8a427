//! Finding the best ready tasks: loading an offer, and letting `model::choose` choose from it.

use crate::error::Result;
use crate::model::{Choice, Name, Offer, Order, Wanted, choose};
use crate::queue::store::{Reach, Search};
use crate::queue::{Queue, Reader};
use crate::time::{Span, Timestamp};

/// How many more tasks are chosen than are wanted, where other claimers may have locked the first.
const SPARE: usize = 32;

/// When a claim could succeed.
#[derive(Debug, PartialEq)]
pub enum NextChance {
    Now,
    /// No claim can succeed until somebody writes, or this time comes.
    Later(Option<Timestamp>),
}

impl Queue {
    /// Tells whether a claim is worth trying. This takes no lock, so processes that wait for work cost the busy ones nothing.
    pub(in crate::queue) fn next_chance(&self, wanted: &Wanted) -> Result<NextChance> {
        self.read(|reader| {
            if reader.is_upkeep_due()? || reader.has_ready_task(wanted, reader.context.now)? {
                return Ok(NextChance::Now);
            }
            let time = reader.next_timed_change(&wanted.lanes, reader.context.now)?;
            Ok(NextChance::Later(time))
        })
    }
}

impl Reader<'_> {
    /// Whether a task is ready that its lane would let through at the time `at`.
    pub fn has_ready_task(&self, wanted: &Wanted, at: Timestamp) -> Result<bool> {
        let (_, choice) = self.look(wanted, &Order::OldestFirst, 1, Reach::Least, at)?;
        Ok(!choice.tasks.is_empty())
    }

    /// Chooses up to `most` tasks, and locks them and their lanes. Also says whether it passed over a
    /// ready task because another transaction has it locked.
    pub(super) fn choose_best(
        &self,
        wanted: &Wanted,
        order: &Order,
        most: usize,
        reach: Reach,
    ) -> Result<(Choice, bool)> {
        let (store, now) = (self.store(), self.context.now);
        if !store.is_among_writers() {
            return Ok((self.look(wanted, order, most, reach, now)?.1, false));
        }
        // On a server another look costs more than a few rows do.
        let (mut offer, first) = self.look(wanted, order, most + SPARE, Reach::Further, now)?;
        if first.tasks.is_empty() {
            return Ok((first, false));
        }
        let ids = first.ids();
        let locked = store.lock_ready(&ids, most)?;
        for group in &mut offer.groups {
            group.tasks.retain(|task| locked.contains(&task.id));
            group.has_more = false;
        }
        // Another claimer may have taken a lane's room since the look, so the choice is made again.
        let chosen = first
            .tasks
            .into_iter()
            .filter(|(task, _)| locked.contains(&task.id));
        let lanes = Vec::from_iter(chosen.filter_map(|(_, controls)| Some(controls.lane?.name)));
        offer.lanes = store.lock_lanes(&lanes, now)?;
        let mut choice = choose(&offer, order, most, now);
        choice.is_cut_short = first.is_cut_short || choice.tasks.len() < locked.len();
        Ok((choice, locked.len() < most.min(ids.len())))
    }

    /// Starts with an offer of this `reach`. It reads further, and then lane by lane, only while the tasks of shut
    /// lanes or taken mutexes fill the offer.
    fn look(
        &self,
        wanted: &Wanted,
        order: &Order,
        most: usize,
        mut reach: Reach,
        now: Timestamp,
    ) -> Result<(Offer, Choice)> {
        let (context, store) = (&self.context, self.store());
        let pools = wanted.pools(&context.caller, &context.host);
        let search = Search {
            claimer: &context.caller,
            pools,
            wanted,
            most,
        };
        loop {
            let offer = store.offer(&search, reach, now)?;
            let choice = choose(&offer, order, most, now);
            if !choice.is_cut_short || offer.is_by_lane {
                return Ok((offer, choice));
            }
            reach = if reach == Reach::Least {
                Reach::Further
            } else {
                Reach::LaneByLane
            };
        }
    }

    /// After a claim that found nothing when it `tried`: the next time at which one could succeed in
    /// `lanes`, or in any if that is empty, although nobody wrote. That time may have come already.
    pub fn next_timed_change(&self, lanes: &[Name], tried: Timestamp) -> Result<Option<Timestamp>> {
        /// Upkeep may have had to leave something, such as a schedule in a zone that this machine lacks.
        const TRY_AGAIN: Span = Span::SECOND;
        let upkeep = self.store().next_deadline()?;
        let upkeep = upkeep.map(|due| if due <= tried { tried + TRY_AGAIN } else { due });
        let lanes = self.store().timed_lanes(lanes, tried)?;
        let reopenings = lanes.iter().filter_map(|lane| lane.reopens_at(tried));
        Ok(reopenings.chain(upkeep).min())
    }
}
