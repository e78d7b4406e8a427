//! What a daemon would do: taking back expired claims, waking delayed tasks, running schedules and purging.
//! Whoever claims does it, a bounded step in each transaction.

use std::time::{Duration, Instant};

use super::follow_ups::FollowUpRound;
use crate::error::Result;
use crate::model::{Name, transition};
use crate::queue::store::Failed;
use crate::queue::transaction::PAUSE_BETWEEN_STEPS;
use crate::queue::{ExpirySeen, Queue, Reader, Writer};
use crate::time::Span;

/// The most tasks that one step takes back, and the most that it wakes.
const EXPIRED_IN_A_STEP: u32 = 500;
const WOKEN_IN_A_STEP: u32 = 2000;

/// How long the write lock is left to the holders of expired leases. Unit tests move the clock by hand.
const CHANCE_TO_RENEW: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 100 });
/// A longer wait for the lock means that a holder may be waiting for it too.
const PROMPT: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Swept {
    pub expired: usize,
    pub scheduled: usize,
    pub follow_ups: usize,
    pub purged: usize,
}

impl Queue {
    pub fn sweep(&self, idle: Span) -> Result<Swept> {
        let mut swept = self.finish_upkeep(&[])?;
        let mut round = FollowUpRound::new(idle, self.now());
        while self.follow_up_step(&mut round)? {
            std::thread::sleep(PAUSE_BETWEEN_STEPS);
        }
        swept.follow_ups = round.sent;
        self.write_rows(|writer| {
            let (now, idle) = (
                writer.context.now,
                writer.context.is_staff().then_some(idle),
            );
            writer.flush()?.store().record_sweep(now, idle)
        })?;
        swept.purged = self.purge_all_outdated()?;
        Ok(swept)
    }

    /// Does whatever upkeep is due but for purging, which is left owed. Returns whether any was due.
    /// It takes no lock to find out.
    pub fn keep_up(&self) -> Result<bool> {
        let is_due = self.read(|reader| reader.is_upkeep_due())?;
        if is_due {
            self.finish_upkeep(&[])?;
        }
        Ok(is_due)
    }

    /// Any upkeep that is due is committed first, so that it stands even if `work` is refused.
    pub(in crate::queue) fn write_after_upkeep<T>(
        &self,
        lanes: &[Name],
        work: impl Fn(&Writer) -> Result<T, Failed>,
    ) -> Result<T> {
        let at_once = self.write_contended(
            None,
            |_| Ok(()),
            |writer, _| {
                if writer.flush()?.is_upkeep_due()? {
                    Ok(None)
                } else {
                    work(writer).map(Some)
                }
            },
        )?;
        if let Some(value) = at_once {
            return Ok(value);
        }
        self.finish_upkeep(lanes)?;
        self.purge_if_owed()?;
        Ok(self.write_contended(None, |_| Ok(()), |writer, _| work(writer))?)
    }

    pub(in crate::queue) fn finish_upkeep(&self, lanes: &[Name]) -> Result<Swept> {
        let mut swept = Swept::default();
        loop {
            // A step may be run again, so what it did counts only once it is committed.
            let (is_finished, so_far) = self.write_rows(|writer| {
                let mut so_far = swept;
                Ok((writer.upkeep_step(lanes, &mut so_far)?, so_far))
            })?;
            swept = so_far;
            if is_finished {
                return Ok(swept);
            }
            let chance = self
                .expiry_seen
                .get()
                .map(|seen| CHANCE_TO_RENEW.saturating_sub(seen.since.elapsed()));
            std::thread::sleep(chance.unwrap_or_default().max(PAUSE_BETWEEN_STEPS));
        }
    }
}

impl Reader<'_> {
    pub fn is_upkeep_due(&self) -> Result<bool> {
        Ok(self
            .store()
            .next_deadline()?
            .is_some_and(|deadline| deadline <= self.context.now))
    }
}

impl Writer<'_> {
    /// Returns whether enough is done for a claim in `lanes`, or in any if that is empty, to keep to
    /// claim order.
    pub fn upkeep_step(&self, lanes: &[Name], swept: &mut Swept) -> Result<bool> {
        if !self.flush()?.is_upkeep_due()? {
            self.queue.expiry_seen.set(None);
            return Ok(true);
        }
        if self
            .flush()?
            .store()
            .first_due_keeper(self.context.now)?
            .is_some()
        {
            self.queue.owes_purge.set(true);
        }
        let all_expired = self.take_back_expired(swept)?;
        let all_woken = self.wake_tasks(lanes)?;
        let freed = self
            .flush()?
            .store()
            .free_kept_mutexes(self.context.now, EXPIRED_IN_A_STEP)?;
        // A schedule skips its slot while its last task is held, so it waits for the expiries.
        let all_run = all_expired && self.run_schedules(&mut swept.scheduled)?;
        Ok(all_run && all_woken && freed < EXPIRED_IN_A_STEP as usize)
    }

    /// A holder that was kept from the lock must get its chance to renew. So a lease is taken only by
    /// a process that has seen it expired, has left the lock to others for a while, and has then got
    /// it again promptly, behind whoever was waiting. Returns whether there is no more to do for now.
    fn take_back_expired(&self, swept: &mut Swept) -> Result<bool> {
        let (store, memory) = (self.flush()?.store(), &self.queue.expiry_seen);
        let Some(seen) = memory.get() else {
            let any_expired = !store.expired_claims(self.context.now, 1)?.is_empty();
            memory.set(any_expired.then(|| ExpirySeen {
                at: self.context.now,
                since: Instant::now(),
            }));
            return Ok(!any_expired);
        };
        if self.waited > PROMPT {
            memory.set(None);
            return Ok(true);
        }
        if seen.since.elapsed() < CHANCE_TO_RENEW {
            return Ok(false);
        }
        let expired = store.expired_claims(seen.at.min(self.context.now), EXPIRED_IN_A_STEP)?;
        self.each_loaded(&expired, |id| {
            let task = self.load(id)?;
            self.apply(&task, transition::expire(&task, &self.context)?)
                .and(Ok(()))
        })?;
        swept.expired += expired.len();
        let is_all = expired.len() < EXPIRED_IN_A_STEP as usize;
        memory.set(if is_all { None } else { Some(seen) });
        Ok(is_all)
    }

    /// Returns whether `lanes` have none left, so that one lane's flood holds up no other's claims.
    fn wake_tasks(&self, lanes: &[Name]) -> Result<bool> {
        let wake = |lane| -> Result<bool> {
            let reader = self.flush()?;
            let (woken, assigned) =
                reader
                    .store()
                    .wake_tasks(lane, self.context.now, WOKEN_IN_A_STEP)?;
            reader.announce_readiness(assigned)?;
            self.forget()?;
            Ok(woken < WOKEN_IN_A_STEP as usize)
        };
        if wake(None)? {
            return Ok(true);
        }
        for lane in lanes {
            if !wake(Some(lane))? {
                return Ok(false);
            }
        }
        Ok(!lanes.is_empty())
    }
}
