//! Claiming, and the upkeep that every claim does in place of a daemon.

use std::cmp::Reverse;

use super::store::GroupHead;
use super::{Detail, Queue, Reader, Swept, Writer};
use crate::error::{Error, Result};
use crate::model::permission::{can_see, no_such_task};
use crate::model::readiness::waiting_on;
use crate::model::{
    Action, Entry, EntryId, Lanes, Note, Proof, Request, Secret, SecretHash, Status, Task, TaskId, Terms, Wait, Wanted,
    transition,
};

/// Enough for a handoff note to reach its reader.
const ENTRIES_WITH_A_CLAIM: u32 = 20;

#[derive(Clone, Debug, Default)]
pub struct ClaimRequest {
    /// One task in particular, in place of the best.
    pub id: Option<TaskId>,
    pub wanted: Wanted,
    pub terms: Terms,
    /// For a caller who would not print it.
    pub without_log: bool,
}

pub struct Claimed {
    pub detail: Detail,
    pub token: Secret,
}

/// A claim that a supervisor keeps while its command runs.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    pub task: TaskId,
    pub token: SecretHash,
    /// A place in the log before anything could end this claim.
    pub since: EntryId,
}

/// What has become of a `Hold`.
pub enum Standing {
    Held(Box<Task>),
    /// With the entry that ended it, unless the task has been purged.
    Ended(Option<Box<Entry>>),
}

impl Reader<'_> {
    pub fn log_position(&self) -> Result<EntryId> {
        self.store.last_entry_id()
    }

    /// Whether the caller will be able to claim a task once its retry is due and its lane has room.
    pub fn is_coming_back(&self, id: TaskId, wanted: &Wanted) -> Result<bool> {
        let Some(task) = self.store.task(id)? else { return Ok(false) };
        let waits = waiting_on(&task, &self.store.lanes()?, self.context.now);
        Ok(task.status == Status::New
            && waits.iter().all(|wait| matches!(wait, Wait::Retry | Wait::LaneLimit))
            && wanted.accepts(task.lane.as_ref(), task.kind.as_ref())
            && task.assigned_to.is_none_or(|assignee| assignee == self.context.caller))
    }

    /// The log is asked, and not the task, because another claim may have come and gone since.
    pub fn standing(&self, hold: Hold) -> Result<Standing> {
        let is_held = |task: &Task| task.claim.as_ref().is_some_and(|claim| claim.token == hold.token);
        Ok(match self.store.task(hold.task)?.filter(is_held) {
            Some(task) => Standing::Held(Box::new(task)),
            None => Standing::Ended(self.store.end_of_claim(hold.task, hold.since)?.map(Box::new)),
        })
    }
}

impl Queue {
    /// Releases a claim whose token reached nobody, since nobody could finish the task before its lease ran out.
    pub fn give_back(&self, id: TaskId, token: SecretHash) -> Result<()> {
        let release = Request::new(Action::Release { delay: None })
            .note(Note::trusted("the reply to the claim could not be written"))
            .proof(Proof::Token(token));
        self.write(|writer| writer.act(id, &release)).map(drop)
    }

    pub fn claim(&self, request: &ClaimRequest) -> Result<Option<Claimed>> {
        // A refusal travels inside the `Ok`, so that the upkeep which it may be reporting on is committed.
        self.write(|writer| {
            writer.upkeep()?;
            let claim = match request.id {
                Some(id) => writer.claim_task(id, &request.wanted, request.terms).map(Some),
                None => writer.claim_next(&request.wanted, request.terms),
            };
            match claim {
                Ok(Some((task, token))) => Ok(Ok(Some(Claimed {
                    detail: writer.detail(task, Some(if request.without_log { 0 } else { ENTRIES_WITH_A_CLAIM }))?,
                    token,
                }))),
                Ok(None) => Ok(Ok(None)),
                Err(error) if error.code.is_refusal() => Ok(Err(error)),
                Err(error) => Err(error),
            }
        })?
    }
}

impl Writer<'_> {
    /// Takes back expired claims, wakes delayed tasks and creates those that schedules owe.
    pub fn upkeep(&self) -> Result<Swept> {
        let now = self.context.now;
        if self.store.next_deadline()?.is_none_or(|deadline| deadline > now) {
            return Ok(Swept::default());
        }
        let expired = self.store.expired_claims(now)?;
        for id in &expired {
            let task = self.load(*id)?;
            self.save(&task, transition::expire(&task, &self.context)?)?;
        }
        self.store.wake_tasks(now)?;
        Ok(Swept { expired: expired.len(), scheduled: self.run_schedules()?, follow_ups: 0 })
    }

    /// Claims the ready task with the highest priority, and among those the oldest.
    pub fn claim_next(&self, wanted: &Wanted, terms: Terms) -> Result<Option<(Task, Secret)>> {
        let lanes = self.store.lanes()?;
        let is_eligible = |head: &GroupHead| {
            wanted.accepts(head.lane.as_ref(), head.kind.as_ref()) && !lanes.is_shut(head.lane.as_ref())
        };
        loop {
            let heads = self.store.group_heads(&self.context.caller, &wanted.lanes, &wanted.except)?;
            let Some(best) = heads.into_iter().filter(is_eligible).max_by_key(|head| (head.priority, Reverse(head.id)))
            else {
                return Ok(None);
            };
            let task = self.load(best.id)?;
            match task.delayed_until(self.context.now) {
                None => return self.take(&task, terms, &lanes).map(Some),
                // The clock has gone back since this task was woken.
                wake_at => self.store.update_task(&task, &Task { wake_at, ..task.clone() })?,
            }
        }
    }

    /// A member may claim a task that they cannot see yet, but is told nothing about one that they cannot claim.
    pub(super) fn claim_task(&self, id: TaskId, wanted: &Wanted, terms: Terms) -> Result<(Task, Secret)> {
        let task = self.load(id)?;
        let claim = if wanted.accepts(task.lane.as_ref(), task.kind.as_ref()) {
            self.take(&task, terms, &self.store.lanes()?)
        } else {
            Err(Error::conflict(format!("task {id} is not of the lane or type that you asked for"))
                .hint("leave out --lane and --type"))
        };
        claim.map_err(
            |error| {
                if error.code.is_refusal() && !can_see(&task, &self.context) { no_such_task(id) } else { error }
            },
        )
    }

    fn take(&self, task: &Task, terms: Terms, lanes: &Lanes) -> Result<(Task, Secret)> {
        let token = Secret::new_token();
        let change = transition::claim(task, terms, token.hash(), lanes, &self.context)?;
        Ok((self.save(task, change)?, token))
    }
}
