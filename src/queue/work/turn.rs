//! What a supervisor asks of the queue while its commands run.
//!
//! A turn records the outcomes that have come in, renews leases and claims for the free slots in
//! one transaction, so a task costs less than one sync although every outcome is durable.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::permission::claim_lost;
use crate::model::readiness::waiting_on;
use crate::model::{
    Action, Command, Entry, Event, Json, Proof, Request, SavedEnvironment, Secret, SecretHash,
    Task, TaskId, TaskView, Terms, Texts, WaitReason, Wanted,
};
use crate::queue::store::{Lookahead, MutexChange, Search};
use crate::queue::{AttemptUpdate, Heartbeat, Queue, Reader, Swept, Writer};
use crate::time::Timestamp;

/// Names one claim, whatever becomes of its task.
#[derive(Clone, Copy, Debug)]
pub struct ClaimHandle {
    pub task: TaskId,
    pub attempt: u32,
    token: SecretHash,
    has_mutex: bool,
}

impl ClaimHandle {
    fn of(task: &Task) -> Result<Self> {
        let claim = task.claim.as_ref().ok_or_else(|| claim_lost(task.id))?;
        Ok(Self {
            task: task.id,
            attempt: task.claims,
            token: claim.token,
            has_mutex: task.mutex.is_some(),
        })
    }
}

#[derive(Debug)]
pub enum ClaimState {
    Held(Box<Task>),
    /// With the entry that ended it, unless the task has been purged.
    Ended(Option<Box<Entry>>),
}

/// What came of a request that was made under a claim.
#[derive(Debug)]
pub enum Applied {
    /// With the task as it is afterwards.
    Yes(Box<Task>),
    /// The claim had already ended, with this entry unless the task has been purged.
    TooLate(Option<Box<Entry>>),
}

/// A command whose process group is gone. Send it even if its claim is known to have ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub claim: ClaimHandle,
    pub request: Request,
}

#[derive(Clone, Debug, Default)]
pub struct TurnRequest {
    pub updates: Vec<AttemptUpdate>,
    pub endings: Vec<Ending>,
    pub renewals: Vec<ClaimHandle>,
    /// How many tasks to claim.
    pub free_slots: usize,
    pub wanted: Wanted,
    pub terms: Terms,
    /// Whether each recorded ending carries the whole task.
    pub with_views: bool,
    /// Whether each new claim does.
    pub with_claimed_views: bool,
    pub heartbeat: Option<Heartbeat>,
    /// The heartbeat counts only if something is claimed, so that a turn in vain writes nothing.
    pub heartbeat_needs_claim: bool,
}

impl TurnRequest {
    fn tasks(&self) -> Vec<TaskId> {
        let updated = self.updates.iter().map(|update| update.claim);
        let ended = self.endings.iter().map(|ending| ending.claim);
        let claims = updated.chain(ended).chain(self.renewals.iter().copied());
        Vec::from_iter(BTreeSet::from_iter(claims.map(|claim| claim.task)))
    }
}

#[derive(Default)]
pub struct Turn {
    /// In the order of the request's endings.
    pub recorded: Vec<Recorded>,
    /// In the order of the request's renewals.
    pub renewed: Vec<Applied>,
    pub claimed: Vec<NewClaim>,
    /// Nothing more is ready. With slots left and this unset, ask again soon.
    pub starved: bool,
    /// When starved: the next time at which a claim could succeed although nobody wrote.
    pub next_deadline: Option<Timestamp>,
}

pub struct Recorded {
    pub applied: Applied,
    /// Only flow control keeps the caller from claiming the task again at once.
    pub is_ready_again: bool,
    /// The task afterwards, if that was asked for and the caller can still see it.
    pub view: Option<TaskView>,
}

pub struct NewClaim {
    pub task: Task,
    pub handle: ClaimHandle,
    pub token: Secret,
    pub payload: Option<Json>,
    pub command: Option<Command>,
    pub environment: Option<SavedEnvironment>,
    /// If that was asked for, in place of those three.
    pub view: Option<Box<TaskView>>,
}

impl Queue {
    /// The queue's own time, which costs no request.
    pub fn now(&self) -> Timestamp {
        self.access.clock.now()
    }

    /// Whether others may still reach the queue while this process cannot.
    pub fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    /// The answer to the latest turn, if that failed although its commit did happen. Its claims may
    /// be old by now, so they are renewed, and any that has been taken back is left out.
    pub fn lost_answer(&self) -> Result<Option<Turn>> {
        let mut in_doubt = self.turn_in_doubt.borrow_mut();
        let Some((doubt, turn)) = &mut *in_doubt else {
            return Ok(None);
        };
        if let Some(unsettled) = *doubt {
            if !self.store.was_committed(unsettled)? {
                *in_doubt = None;
                return Ok(None);
            }
            *doubt = None;
        }
        let handles = Vec::from_iter(turn.claimed.iter().map(|claim| claim.handle));
        let mut renewed = self.keep_alive(&handles, true)?.into_iter();
        turn.claimed
            .retain(|_| matches!(renewed.next(), Some(Applied::Yes(_))));
        Ok(in_doubt.take().map(|(_, turn)| turn))
    }

    /// After a failure, ask for the `lost_answer` before making another.
    pub fn turn(&self, request: &TurnRequest) -> Result<Turn> {
        // A doubt that an earlier operation left is not about this turn.
        self.store.take_doubt();
        let pools = self
            .last_context
            .borrow()
            .as_ref()
            .map(|context| request.wanted.pools(context));
        let search = pools
            .as_deref()
            .filter(|_| request.free_slots > 0)
            .map(|pools| Search {
                pools,
                wanted: &request.wanted,
                most: request.free_slots,
                last_lane: None,
                now: self.now(),
            });
        let (lookahead, mut turn) = (
            Lookahead {
                tasks: &request.tasks(),
                search,
            },
            Turn::default(),
        );
        let outcome = self.write_foreseen_rows(Some(&lookahead), |writer| {
            writer.preload(lookahead.tasks)?;
            turn = writer.turn(request)?;
            match &request.heartbeat {
                Some(_) if request.heartbeat_needs_claim && turn.claimed.is_empty() => Ok(()),
                Some(heartbeat) => writer.beat(heartbeat),
                None => Ok(()),
            }
        });
        if let Some(doubt) = self.store.take_doubt().filter(|_| outcome.is_err()) {
            self.turn_in_doubt
                .replace(Some((Some(doubt), std::mem::take(&mut turn))));
        }
        outcome.and(Ok(turn))
    }

    /// In the order of `claims`. It takes no lock.
    pub fn claim_states(&self, claims: &[ClaimHandle]) -> Result<Vec<ClaimState>> {
        self.read(|reader| {
            reader.preload(&claims.iter().map(|claim| claim.task).collect::<Vec<_>>())?;
            claims
                .iter()
                .map(|claim| reader.claim_state(*claim))
                .collect()
        })
    }

    /// Checks and renews the claim that an `exec` step is to run under, and reads the payload.
    pub fn begin_step(
        &self,
        id: TaskId,
        proof: Proof,
    ) -> Result<(Task, ClaimHandle, Option<Json>)> {
        let request = Request::new(Action::KeepAlive {
            past_ceiling: false,
        })
        .proof(proof);
        self.write_rows(|writer| {
            let task = writer.act(id, &request)?;
            let handle = ClaimHandle::of(&task)?;
            Ok((task, handle, writer.store_as_saved().texts(id)?.payload))
        })
    }

    /// In the order of `claims`. On a server it succeeds even while another has the queue locked.
    pub fn keep_alive(&self, claims: &[ClaimHandle], past_ceiling: bool) -> Result<Vec<Applied>> {
        let renewal = Request::new(Action::KeepAlive { past_ceiling });
        self.write_leases(|writer| {
            writer.preload(&Vec::from_iter(claims.iter().map(|claim| claim.task)))?;
            claims
                .iter()
                .map(|claim| writer.act_under(*claim, &renewal))
                .collect()
        })
    }

    pub fn act_under(&self, claim: ClaimHandle, request: &Request) -> Result<Applied> {
        self.write_rows(|writer| writer.act_under(claim, request))
    }

    /// The place of the last of `ids` that the caller will be able to claim once its retry is due
    /// and its lane and its mutex let it through.
    pub fn last_coming_back(&self, ids: &[TaskId], wanted: &Wanted) -> Result<Option<usize>> {
        self.read(|reader| {
            for (place, id) in ids.iter().enumerate().rev() {
                if reader.is_coming_back(*id, wanted)? {
                    return Ok(Some(place));
                }
            }
            Ok(None)
        })
    }
}

impl Reader<'_> {
    fn is_coming_back(&self, id: TaskId, wanted: &Wanted) -> Result<bool> {
        let Some(task) = self.find(id)? else {
            return Ok(false);
        };
        let passes = |reason: &WaitReason| {
            matches!(
                reason,
                WaitReason::Retry
                    | WaitReason::LaneLimit
                    | WaitReason::LaneRate
                    | WaitReason::Mutex
            )
        };
        let waits = waiting_on(&task, &self.controls(&task)?, self.context.now);
        Ok(wanted.selects(&task, &self.context) && waits.iter().all(passes))
    }

    fn claim_state(&self, handle: ClaimHandle) -> Result<ClaimState> {
        let Some(task) = self.find(handle.task)? else {
            return Ok(ClaimState::Ended(None));
        };
        if task
            .claim
            .as_ref()
            .is_some_and(|claim| claim.token == handle.token)
        {
            return Ok(ClaimState::Held(Box::new(task)));
        }
        // Other claims may have come and gone since, so the log is read back past them.
        let (mut later_claims, mut ending) = (task.claims.saturating_sub(handle.attempt), None);
        self.store()?.entries_backwards(task.id, |entry| {
            if entry.event == Event::Claimed {
                if later_claims == 0 {
                    return Ok(false);
                }
                later_claims -= 1;
            } else if later_claims == 0 && entry.ends_a_claim() {
                ending = Some(Box::new(entry));
            }
            Ok(ending.is_none())
        })?;
        Ok(ClaimState::Ended(ending))
    }
}

impl Writer<'_> {
    fn turn(&self, request: &TurnRequest) -> Result<Turn> {
        let mut turn = Turn::default();
        for update in &request.updates {
            self.update_attempt(update)?;
        }
        for ending in &request.endings {
            turn.recorded.push(self.record_ending(ending, request)?);
        }
        let renewal = Request::new(Action::KeepAlive { past_ceiling: true });
        for claim in &request.renewals {
            turn.renewed.push(self.act_under(*claim, &renewal)?);
        }
        let lanes = &request.wanted.lanes;
        if request.free_slots == 0 || !self.upkeep_step(lanes, &mut Swept::default())? {
            return Ok(turn);
        }
        for (task, token) in self.claim_best(&request.wanted, request.terms, request.free_slots)? {
            let (texts, view) = if request.with_claimed_views {
                (Texts::default(), Some(Box::new(self.view(task.clone())?)))
            } else {
                // A claim changes neither the payload nor the command.
                (self.store_as_saved().texts(task.id)?, None)
            };
            turn.claimed.push(NewClaim {
                handle: ClaimHandle::of(&task)?,
                task,
                token,
                payload: texts.payload,
                command: texts.command,
                environment: texts.environment,
                view,
            });
        }
        let is_short = turn.claimed.len() < request.free_slots;
        turn.starved = is_short && self.store_as_saved().skipped_a_task().is_none();
        if turn.starved {
            turn.next_deadline = self.next_chance(lanes, self.context.now)?;
        }
        Ok(turn)
    }

    fn record_ending(&self, ending: &Ending, turn: &TurnRequest) -> Result<Recorded> {
        let ClaimHandle {
            task,
            attempt,
            has_mutex,
            ..
        } = ending.claim;
        let applied = self.act_under(ending.claim, &ending.request)?;
        if has_mutex {
            self.change(0, |changes| {
                changes.mutexes.push(MutexChange::Release { task, attempt })
            })?;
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

    fn act_under(&self, claim: ClaimHandle, request: &Request) -> Result<Applied> {
        if let ClaimState::Ended(entry) = self.claim_state(claim)? {
            return Ok(Applied::TooLate(entry));
        }
        let request = request.clone().proof(Proof::Token(claim.token));
        Ok(Applied::Yes(Box::new(self.act(claim.task, &request)?)))
    }
}
