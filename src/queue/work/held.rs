//! What the holder of a claim asks while it works: whether the claim stands, a longer lease, and
//! requests under it. A handle alone proves nothing, so each checks that the attempt is the caller's.

use super::messages::{Applied, ClaimHandle, ClaimState};
use crate::error::{Error, Result};
use crate::model::readiness::waiting_on;
use crate::model::{Action, Attempt, Event, Proof, Request, Task, TaskId, WaitReason, Wanted};
use crate::queue::{Queue, Reader, Transaction, Writer};

impl Queue {
    /// The states are in the order of `claims`. It takes no lock.
    pub fn claim_states(&self, claims: &[ClaimHandle]) -> Result<Vec<ClaimState>> {
        self.read(|reader| {
            reader.preload(&Vec::from_iter(claims.iter().map(|claim| claim.task)))?;
            claims
                .iter()
                .map(|claim| reader.claim_state(*claim))
                .collect()
        })
    }

    /// Makes `request` under each of `claims`, and answers in their order. A mere `KeepAlive` succeeds
    /// even while another writer has a server's whole queue.
    pub fn act_under(&self, claims: &[ClaimHandle], request: &Request) -> Result<Vec<Applied>> {
        let act = |writer: &Writer| {
            writer.preload(&Vec::from_iter(claims.iter().map(|claim| claim.task)))?;
            claims
                .iter()
                .map(|claim| writer.act_under(*claim, request))
                .collect()
        };
        match request.action {
            Action::KeepAlive { .. } => self.write_leases(act),
            _ => self.write_rows(act),
        }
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
}

impl Transaction<'_> {
    /// The handle's task and attempt, unless they have been purged. It refuses another account's.
    pub(super) fn own_attempt(&self, handle: ClaimHandle) -> Result<Option<(Task, Attempt)>> {
        let Some(task) = self.find(handle.task)? else {
            return Ok(None);
        };
        match self.attempt(&task, handle.attempt)? {
            Some(attempt) if attempt.account != self.context.caller => {
                Err(Error::forbidden(format!(
                    "attempt {} of task {} is another account's",
                    handle.attempt, handle.task
                ))
                .hint("use a claim of your own"))
            }
            attempt => Ok(attempt.map(|attempt| (task, attempt))),
        }
    }

    fn claim_state(&self, handle: ClaimHandle) -> Result<ClaimState> {
        let Some((task, _)) = self.own_attempt(handle)? else {
            return Ok(ClaimState::Ended(None));
        };
        if (task.claim.as_ref()).is_some_and(|claim| claim.token == handle.token) {
            return Ok(ClaimState::Held(Box::new(task)));
        }
        // Other claims may have come and gone since, so the log is read back past them.
        let (mut later_claims, mut ending) = (task.claims.saturating_sub(handle.attempt), None);
        self.store_as_saved().entries_backwards(task.id, |entry| {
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
    pub(super) fn act_under(&self, claim: ClaimHandle, request: &Request) -> Result<Applied> {
        if let ClaimState::Ended(entry) = self.claim_state(claim)? {
            return Ok(Applied::TooLate(entry));
        }
        let request = request.clone().proof(Proof::Token(claim.token));
        Ok(Applied::Yes(Box::new(self.act(claim.task, &request)?)))
    }
}
