//! Claims whose holders are gone: saying so, and taking back one that is in somebody's way.

use crate::error::{Code, Error, Result};
use crate::hint::Suggest;
use crate::model::permission::can_see;
use crate::model::{Outcome, Request, Task, TaskId, transition};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Reader, Transaction};
use crate::time::Timestamp;

/// Why an operation was refused.
enum Obstacle {
    ExpiredClaim,
    LostWorker(Box<Task>),
    Other,
}

impl Queue {
    /// The first task that the caller may see, that `is_sought`, and whose worker is lost.
    pub fn held_by_lost_worker(&self, is_sought: impl Fn(&Task) -> bool) -> Result<Option<Task>> {
        self.read(|reader| {
            let mut tasks = reader.held_by_lost_workers()?.into_iter();
            Ok(tasks.find(|task| can_see(task, &reader.context) && is_sought(task)))
        })
    }

    /// Runs `operation`, which makes `request_for` each of `ids`. If an expired claim refuses it,
    /// that is taken back as `sweep` would, and the operation is run again.
    pub(in crate::queue) fn past_expired_claims<T>(
        &self,
        ids: &[TaskId],
        request_for: impl Fn(TaskId) -> Request,
        operation: impl Fn() -> Result<T>,
    ) -> Result<T> {
        let refusal = match operation() {
            Err(error)
                if matches!(
                    error.code,
                    Code::Conflict | Code::TokenRequired | Code::Forbidden
                ) =>
            {
                error
            }
            outcome => return outcome,
        };
        match self.read(|reader| reader.obstacle(ids, request_for, &refusal)) {
            Ok(Obstacle::ExpiredClaim) => {
                self.finish_upkeep(&[])?;
                operation()
            }
            Ok(Obstacle::LostWorker(task)) => {
                let expiry = task.claim.as_ref().and_then(|claim| claim.expires_at());
                let left = expiry.unwrap_or(self.now()).since(self.now()).rough();
                let hint = format!(
                    "its worker is lost, and its lease ends in {left}; try again then, or staff can \
                     end the claim now with "
                );
                Err(refusal.hint(hint.as_str() + Suggest::EndClaim.on(task.id)))
            }
            Ok(Obstacle::Other) | Err(_) => Err(refusal),
        }
    }
}

impl Reader<'_> {
    fn obstacle(
        &self,
        ids: &[TaskId],
        request_for: impl Fn(TaskId) -> Request,
        refusal: &Error,
    ) -> Result<Obstacle> {
        let (context, mut obstacle) = (&self.context, Obstacle::Other);
        for set in ids.chunks(TASKS_AT_A_TIME) {
            for task in self.store().tasks(set)? {
                let Some(claim) = &task.claim else { continue };
                let request = request_for(task.id);
                if transition::is_refused_by_expired_claim(&task, &request, context) {
                    return Ok(Obstacle::ExpiredClaim);
                }
                if refusal.code != Code::Forbidden
                    && !claim.is_expired(context.now)
                    && transition::apply(&task, &request, context).err().as_ref() == Some(refusal)
                    && self.lost_since(&task)?.is_some()
                {
                    obstacle = Obstacle::LostWorker(Box::new(task));
                }
            }
        }
        Ok(obstacle)
    }

    pub fn held_by_lost_workers(&self) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        self.store().each_task_of_a_worker(|task| {
            if self.lost_since(&task)?.is_some() {
                tasks.push(task);
            }
            Ok(true)
        })?;
        Ok(tasks)
    }
}

impl Transaction<'_> {
    /// The task as it is to be shown, with `Claim::lost_since` filled in.
    pub fn noting_lost_worker(&self, mut task: Task) -> Result<Task> {
        let lost_since = self.lost_since(&task)?;
        if let Some(claim) = &mut task.claim {
            claim.lost_since = lost_since;
        }
        Ok(task)
    }

    /// An attempt whose holder vanished ended with the holder's last sign of life, and not when
    /// somebody noticed. `before` had the claim that `after` has lost.
    pub fn backdate_ending(&self, before: &Task, after: &mut Task) -> Result<()> {
        let Some(attempt) = &mut after.last_attempt else {
            return Ok(());
        };
        let end = match attempt.outcome {
            None | Some(Outcome::Completed | Outcome::Failed) => None,
            Some(Outcome::LeaseExpired) => before.last_known_alive(self.last_sighting(before)?.0),
            Some(_) => self.lost_since(before)?,
        };
        if let Some(end) = end {
            attempt.ended_at = Some(end.min(self.context.now));
        }
        Ok(())
    }

    /// When the task's worker was last known alive, if that worker is lost.
    fn lost_since(&self, task: &Task) -> Result<Option<Timestamp>> {
        let (seen_at, is_lost) = self.last_sighting(task)?;
        Ok(task.last_known_alive(seen_at).filter(|_| is_lost))
    }

    /// When another worker that holds the task was last seen, and whether it is lost. One that is no
    /// longer in the register is lost.
    fn last_sighting(&self, task: &Task) -> Result<(Option<Timestamp>, bool)> {
        let holder = task.claim.as_ref().and_then(|claim| claim.worker);
        let Some(id) = holder.filter(|id| Some(*id) != self.context.worker) else {
            return Ok((None, false));
        };
        let found = self
            .registered_workers()?
            .iter()
            .find(|(worker, _)| worker.id == id);
        Ok(found.map_or((None, true), |(worker, is_lost)| {
            (Some(worker.seen_at), *is_lost)
        }))
    }
}
