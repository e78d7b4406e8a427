//! Claiming.

use std::collections::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::hint::{argument, cli_only};
use crate::model::permission::{can_see, no_such_task};
use crate::queue::store::Search;
use crate::queue::{Detail, DetailRequest, Queue, Reader, Relative, Writer};

use crate::model::{
    Action, Controls, Lane, Name, Note, Proof, Request, Secret, SecretHash, Task, TaskId, Terms,
    Wanted, transition,
};
use crate::time::{Span, Timestamp};

/// Many claims are made in steps, and no more once their texts are this long, so that neither the
/// memory nor the time under the lock grows with the size of the payloads.
const CLAIMS_IN_A_STEP: usize = 50;
const MOST_CLAIMED_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Default)]
pub struct ClaimRequest {
    /// One task in particular, in place of the best.
    pub id: Option<TaskId>,
    pub wanted: Wanted,
    pub terms: Terms,
    /// For a caller who would print neither that nor the prerequisites' results.
    pub without_log: bool,
}

pub struct Claimed {
    pub detail: Detail,
    pub token: Secret,
}

/// Whether a claim is worth the write lock.
#[derive(Debug, PartialEq)]
pub enum Prospect {
    Now,
    /// Not until somebody writes, or this time comes.
    Later(Option<Timestamp>),
}

impl Queue {
    pub fn claim(&self, request: &ClaimRequest) -> Result<Option<Claimed>> {
        let ClaimRequest {
            id,
            wanted,
            terms,
            without_log,
        } = request;
        self.write_after_upkeep(&wanted.lanes, |writer| {
            let claim = match id {
                Some(id) => Some(writer.claim_task(*id, wanted, *terms)?),
                None => writer.claim_best(wanted, *terms, 1)?.pop(),
            };
            let Some((task, token)) = claim else {
                return writer
                    .store_as_saved()
                    .skipped_a_task()
                    .map_or(Ok(None), |give_way| Err(give_way()));
            };
            writer.claimed(task, token, *without_log).map(Some)
        })
    }

    /// The best `most` tasks, or as many as are ready, in claim order.
    pub fn claim_many(&self, wanted: &Wanted, terms: Terms, most: usize) -> Result<Vec<Claimed>> {
        self.write_after_upkeep(&wanted.lanes, |writer| {
            let (mut claims, mut bytes) = (Vec::new(), 0);
            while claims.len() < most && bytes < MOST_CLAIMED_BYTES {
                let step = CLAIMS_IN_A_STEP.min(most - claims.len());
                let taken = writer.claim_best(wanted, terms, step)?;
                let is_all = taken.len() < step;
                for claimed in writer.all_claimed(taken)? {
                    let texts = &claimed.detail.view.texts;
                    bytes += texts.payload.as_ref().map_or(0, |json| json.as_str().len());
                    bytes += texts.description.as_ref().map_or(0, |text| text.len());
                    bytes += claimed
                        .detail
                        .ancestors
                        .iter()
                        .map(Relative::text_bytes)
                        .sum::<usize>();
                    claims.push(claimed);
                }
                if is_all {
                    break;
                }
            }
            match writer.store_as_saved().skipped_a_task() {
                Some(give_way) if claims.is_empty() => Err(give_way()),
                _ => Ok(claims),
            }
        })
    }

    /// A new token for a claim of the caller's. No upkeep comes first, since it could take the claim.
    pub fn resume(&self, id: TaskId, terms: Terms) -> Result<Claimed> {
        self.write_rows(|writer| {
            let (task, token) = (writer.load(id)?, Secret::new_token());
            let has_live_worker = match task.claim.as_ref().and_then(|claim| claim.worker) {
                Some(worker) => writer.is_worker_live(worker)?,
                None => false,
            };
            let change =
                transition::resume(&task, terms, token.hash(), has_live_worker, &writer.context)?;
            writer.claimed(writer.save(&task, change)?, token, false)
        })
    }

    /// Takes no lock, so those who wait for work cost those who do it nothing.
    pub fn prospect(&self, wanted: &Wanted) -> Result<Prospect> {
        self.read(|reader| {
            if reader.is_upkeep_due()? || !reader.best_ready(wanted, 1, None)?.is_empty() {
                return Ok(Prospect::Now);
            }
            Ok(Prospect::Later(
                reader.next_chance(&wanted.lanes, reader.context.now)?,
            ))
        })
    }

    /// Releases a claim whose token reached nobody, since nobody could finish the task before its
    /// lease ran out.
    pub fn give_back(&self, id: TaskId, token: SecretHash) -> Result<()> {
        let release = Request::new(Action::Release { delay: None })
            .note(Note::trusted("the reply to the claim could not be written"))
            .proof(Proof::Token(token));
        self.act(id, &release).and(Ok(()))
    }
}

impl Reader<'_> {
    fn best_ready(
        &self,
        wanted: &Wanted,
        most: usize,
        last_lane: Option<&Name>,
    ) -> Result<Vec<TaskId>> {
        let pools = wanted.pools(&self.context);
        self.store()?.ready_ids(&Search {
            pools: &pools,
            wanted,
            most,
            last_lane,
            now: self.context.now,
        })
    }

    /// After a claim that found nothing when it `tried`: the next time at which one could succeed in
    /// `lanes`, or in any if that is empty, although nobody wrote. That time may have come already.
    pub fn next_chance(&self, lanes: &[Name], tried: Timestamp) -> Result<Option<Timestamp>> {
        /// For what upkeep had to leave, such as a schedule in a zone that this machine does not know.
        const TRY_AGAIN: Span = Span::SECOND;
        let store = self.store()?;
        let upkeep = store
            .next_deadline()?
            .map(|due| if due <= tried { tried + TRY_AGAIN } else { due });
        let lanes = store.timed_lanes(lanes, tried)?;
        Ok(lanes
            .iter()
            .filter_map(|lane| lane.reopens_at(tried))
            .chain(upkeep)
            .min())
    }
}

impl Writer<'_> {
    fn claimed(&self, task: Task, token: Secret, without_log: bool) -> Result<Claimed> {
        let request = match without_log {
            true => DetailRequest::BARE,
            false => DetailRequest::USUAL,
        };
        let detail = self.briefings(vec![task], &request)?.remove(0);
        Ok(Claimed { detail, token })
    }

    fn all_claimed(&self, taken: Vec<(Task, Secret)>) -> Result<Vec<Claimed>> {
        let (tasks, tokens): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
        let details = self.briefings(tasks, &DetailRequest::USUAL)?;
        let pairs = details.into_iter().zip(tokens);
        Ok(pairs
            .map(|(detail, token)| Claimed { detail, token })
            .collect())
    }

    /// Claims up to `most` ready tasks: those with the highest priority, and among those the oldest.
    pub fn claim_best(
        &self,
        wanted: &Wanted,
        terms: Terms,
        most: usize,
    ) -> Result<Vec<(Task, Secret)>> {
        self.settle()?;
        let mut claimed = Vec::new();
        while claimed.len() < most {
            let asked = most - claimed.len();
            let ids = self.best_ready(wanted, asked, self.queue.last_lane.borrow().as_ref())?;
            let taken = self.take_in_order(&ids, terms)?;
            // Tasks behind a mutex may have crowded others out of the search.
            let took_all =
                taken.len() == ids.len() && taken.iter().all(|(task, _)| task.mutex.is_none());
            if let Some((task, _)) = taken.last() {
                self.queue.last_lane.replace(task.lane.clone());
            }
            claimed.extend(taken);
            if took_all {
                break;
            }
        }
        Ok(claimed)
    }

    /// Passes over those whose lane or mutex an earlier one has used up.
    fn take_in_order(&self, ids: &[TaskId], terms: Terms) -> Result<Vec<(Task, Secret)>> {
        let now = self.context.now;
        let mut tasks = Vec::new();
        self.each_loaded(ids, |id| self.load(id).map(|task| tasks.push(task)))?;
        self.lock_lanes(&tasks)?;
        let candidates = self.controls_of(&tasks)?.into_iter().zip(tasks);
        let (mut lanes, mut mutexes) = (HashMap::<Name, Lane>::new(), HashSet::new());
        let mut taken = Vec::new();
        for (mut controls, task) in candidates {
            if let Some(wake_at) = task.delayed_until(now) {
                // The clock has gone back since this task was woken.
                self.put(
                    Some(&task),
                    Task {
                        wake_at: Some(wake_at),
                        ..task.clone()
                    },
                )?;
                break;
            }
            if task
                .mutex
                .as_ref()
                .is_some_and(|name| !mutexes.insert(name.clone()))
            {
                // The search gave it room that may be another task's, so the rest is searched again.
                break;
            }
            if let Some(lane) = lanes.get(task.lane_name()) {
                controls.lane = Some(lane.clone());
            }
            // Since the search, another claimer may also have taken the lane's room.
            if controls
                .lane
                .as_ref()
                .is_some_and(|lane| lane.room(now) == 0)
            {
                continue;
            }
            taken.push(self.take(&task, terms, &controls)?);
            if let Some(mut lane) = controls.lane {
                lane.count_claim(now);
                lanes.insert(lane.name.clone(), lane);
            }
        }
        Ok(taken)
    }

    /// A member may claim a task that they cannot see yet, but is told nothing about one that they
    /// cannot claim.
    pub fn claim_task(&self, id: TaskId, wanted: &Wanted, terms: Terms) -> Result<(Task, Secret)> {
        let task = self.load(id)?;
        let claim = if task.runs_on.is_some() {
            Err(Error::conflict(format!(
                "task {id} carries a command, so only a worker can take it"
            ))
            .hint("run it with " + cli_only("work --commands").hint()))
        } else if wanted.accepts(task.lane.as_ref(), task.kind.as_ref()) {
            self.lock_lanes([&task])?;
            self.take(&task, terms, &self.controls(&task)?)
        } else {
            Err(Error::conflict(format!(
                "task {id} is not of the lane or type that you asked for"
            ))
            .hint("leave out " + argument("lane") + " and " + argument("type")))
        };
        match claim {
            Err(error) if error.code.is_refusal() && !can_see(&task, &self.context) => {
                Err(no_such_task(id))
            }
            claim => claim,
        }
    }

    fn take(&self, task: &Task, terms: Terms, controls: &Controls) -> Result<(Task, Secret)> {
        let token = Secret::new_token();
        let change = transition::claim(task, terms, token.hash(), controls, &self.context)?;
        if let Some(Lane {
            name,
            rate: Some(rate),
            ..
        }) = &controls.lane
        {
            let claim = (name.clone(), *rate, self.context.now);
            self.change(0, |changes| changes.rated_claims.push(claim))?;
        }
        Ok((self.save(task, change)?, token))
    }
}
