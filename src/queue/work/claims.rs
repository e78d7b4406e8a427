//! Claiming tasks.

use itertools::Itertools;

use crate::error::{Error, Result, shortened};
use crate::hint::{Suggest, argument, cli_only};
use crate::model::permission::{can_see, no_such_task};
use crate::model::{
    Action, Candidate, Choice, Controls, Note, Order, Proof, Request, Secret, SecretHash, Task,
    TaskId, Terms, Wanted, transition,
};
use crate::queue::store::{Failed, Reach};
use crate::queue::{Detail, DetailRequest, Queue, Relative, Writer};

/// Many claims are made in steps, and no more once their texts are this long, so that neither the
/// memory nor the time under the lock grows with the size of the payloads.
const CLAIMS_IN_A_STEP: usize = 50;
const MOST_CLAIMED_BYTES: usize = 32 << 20;
/// Shell workers may share an account, and so hold any number of tasks between them.
const MOST_ALSO_HELD: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct ClaimRequest {
    /// One task in particular, in place of the best.
    pub id: Option<TaskId>,
    pub wanted: Wanted,
    pub terms: Terms,
    /// Leaves out the log, the prerequisites' results and `also_held`, for a caller who would not print them.
    pub without_log: bool,
}

pub struct Claimed {
    pub detail: Detail,
    pub token: Secret,
    /// The other tasks that the account held already, outside `work`.
    pub also_held: Vec<TaskId>,
}

impl Claimed {
    fn text_bytes(&self) -> usize {
        let texts = &self.detail.view.texts;
        let ancestors = self.detail.ancestors.iter().map(Relative::text_bytes);
        texts.payload.as_ref().map_or(0, |json| json.as_str().len())
            + texts.description.as_ref().map_or(0, |text| text.len())
            + ancestors.sum::<usize>()
    }
}

/// The claims that a search came to, in claim order.
#[derive(Default)]
pub struct Taken {
    pub claims: Vec<(Task, Secret)>,
    /// A ready task was passed over, because another transaction has it locked.
    pub passed_over_locked: bool,
}

impl Queue {
    /// Claims the task that the request names, or else the best `most` tasks or as many as are ready.
    pub fn claim(&self, request: &ClaimRequest, most: usize) -> Result<Vec<Claimed>> {
        let (wanted, terms) = (&request.wanted, request.terms);
        let detail = match request.without_log {
            true => &DetailRequest::BARE,
            false => &DetailRequest::USUAL,
        };
        self.write_after_upkeep(&wanted.lanes, |writer| {
            let also_held = match request.without_log {
                true => Vec::new(),
                false => writer.held_by_hand()?,
            };
            if let Some(id) = request.id {
                let claim = writer.claim_task(id, wanted, terms)?;
                return Ok(writer.brief(vec![claim], detail, &also_held)?);
            }
            let (mut claims, mut bytes) = (Vec::new(), 0);
            while claims.len() < most && bytes < MOST_CLAIMED_BYTES {
                let step = CLAIMS_IN_A_STEP.min(most - claims.len());
                let taken = writer.claim_best(
                    Taken::default(),
                    wanted,
                    terms,
                    step,
                    Reach::Least,
                    |_, _| Ok(()),
                )?;
                // The other transaction may give its task up, so it is too early to say that none is ready.
                if taken.passed_over_locked && taken.claims.is_empty() && claims.is_empty() {
                    return Err(Failed::collision());
                }
                let briefed = writer.brief(taken.claims, detail, &also_held)?;
                let is_all = briefed.len() < step;
                bytes += briefed.iter().map(Claimed::text_bytes).sum::<usize>();
                claims.extend(briefed);
                if is_all {
                    break;
                }
            }
            Ok(claims)
        })
    }

    /// A new token for a claim of the caller's. With no `id` that is their only one outside `work`, and
    /// there may be none. No upkeep comes first, since it could take the claim.
    pub fn resume(&self, id: Option<TaskId>, terms: Terms) -> Result<Option<Claimed>> {
        self.write_rows(|writer| {
            let mut held = writer.held_by_hand()?;
            let id = match (id, held.as_slice()) {
                (Some(id), _) | (None, &[id]) => id,
                (None, []) => return Ok(None),
                (None, [first, ..]) => {
                    let ids = shortened(&held.iter().join(", "), 60);
                    return Err(Error::conflict(format!("you hold several tasks: {ids}"))
                        .hint("name one, like " + Suggest::Resume.on(*first)));
                }
            };
            held.retain(|other| *other != id);
            let (task, token) = (writer.load(id)?, Secret::new_token());
            let has_live_worker = match task.claim.as_ref().and_then(|claim| claim.worker) {
                Some(worker) => writer.is_worker_live(worker)?,
                None => false,
            };
            let change =
                transition::resume(&task, terms, token.hash(), has_live_worker, &writer.context)?;
            let claim = (writer.apply(&task, change)?, token);
            Ok(writer
                .brief(vec![claim], &DetailRequest::USUAL, &held)?
                .pop())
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

impl Writer<'_> {
    fn held_by_hand(&self) -> Result<Vec<TaskId>> {
        (self.flush()?.store()).held_by_hand(&self.context.caller, MOST_ALSO_HELD)
    }

    fn brief(
        &self,
        claims: Vec<(Task, Secret)>,
        detail: &DetailRequest,
        also_held: &[TaskId],
    ) -> Result<Vec<Claimed>> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let (tasks, tokens): (Vec<_>, Vec<_>) = claims.into_iter().unzip();
        let pairs = self
            .flush()?
            .briefings(tasks, detail)?
            .into_iter()
            .zip(tokens);
        Ok(pairs
            .map(|(detail, token)| Claimed {
                detail,
                token,
                also_held: also_held.to_vec(),
            })
            .collect())
    }

    /// Claims the best ready tasks until `most` are `taken`. The search starts with an offer of this
    /// `reach`. `admit` may shorten each choice, and is told how many claims came before it.
    pub fn claim_best(
        &self,
        mut taken: Taken,
        wanted: &Wanted,
        terms: Terms,
        most: usize,
        reach: Reach,
        mut admit: impl FnMut(&mut Choice, usize) -> Result<()>,
    ) -> Result<Taken> {
        self.settle()?;
        loop {
            let (order, left) = (self.order_for(wanted), most - taken.claims.len());
            let (mut choice, passed_over_locked) =
                self.flush()?.choose_best(wanted, &order, left, reach)?;
            taken.passed_over_locked = passed_over_locked;
            admit(&mut choice, taken.claims.len())?;
            let is_final = self.take_chosen(choice, wanted, terms, &mut taken.claims)?;
            if is_final || passed_over_locked || taken.claims.len() == most {
                return Ok(taken);
            }
        }
    }

    pub(super) fn order_for(&self, wanted: &Wanted) -> Order {
        match wanted.fair {
            true => Order::LanesInTurn {
                last: self.queue.last_lane.borrow().clone(),
            },
            false => Order::OldestFirst,
        }
    }

    /// Adds the chosen tasks to `claims`. Returns `false` if another search may find more.
    pub(super) fn take_chosen(
        &self,
        choice: Choice,
        wanted: &Wanted,
        terms: Terms,
        claims: &mut Vec<(Task, Secret)>,
    ) -> Result<bool> {
        self.preload(&choice.ids())?;
        claims.reserve(choice.tasks.len());
        for (candidate, controls) in &choice.tasks {
            let task = self.load(candidate.id)?;
            // On a server, the task may have been edited or moved between the search and its lock.
            if self.store_as_saved().is_among_writers()
                && (Candidate::of(&task) != *candidate || !wanted.selects(&task, &self.context))
            {
                return Ok(false);
            }
            // The clock may have gone back since the task was woken.
            if let wake_at @ Some(_) = task.delayed_until(self.context.now) {
                self.update(&task, |task| task.wake_at = wake_at)?;
                return Ok(false);
            }
            claims.push(self.take(&task, terms, controls)?);
            self.queue.last_lane.replace(task.lane);
        }
        Ok(!choice.is_cut_short)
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
            let (store, lane) = (self.flush()?.store(), task.lane_name().clone());
            let controls = Controls {
                lane: store.lock_lanes(&[lane], self.context.now)?.pop(),
                mutex_is_held: !store.held_mutexes(task.mutex.as_slice())?.is_empty(),
            };
            self.take(&task, terms, &controls)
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
        if let Some(lane) = &controls.lane
            && let Some(rate) = lane.rate
        {
            let claim = (lane.name.clone(), rate, self.context.now);
            self.change(0, |changes| changes.rated_claims.push(claim))?;
        }
        Ok((self.apply(task, change)?, token))
    }
}
