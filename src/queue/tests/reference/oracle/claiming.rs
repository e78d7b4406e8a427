//! The model's `claim` and `start`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::looking::is_among;
use super::{Claim, Oracle, Reply, Ruling, Task};
use crate::error::Code::{Conflict, Forbidden, NotFound};
use crate::model::{Action, Event, Proof, Request, SecretHash, Stage, Status, TaskId, Terms};
use crate::queue::ClaimRequest;
use crate::time::Span;

impl Oracle {
    pub(super) fn claim(
        &mut self,
        request: &ClaimRequest,
        token: Option<SecretHash>,
    ) -> Ruling<Reply> {
        let is_wanted = |task: &Task| {
            is_among(&request.wanted.lanes, task.lane.as_ref())
                && is_among(&request.wanted.kinds, task.kind.as_ref())
        };
        let ready = self.next_for_caller(is_wanted);
        let Some(id) = request.id.or(ready.first().copied()) else {
            return Ok(Reply::new());
        };
        let task = self.load(id)?;
        self.require_unless_hidden(is_wanted(&task), &task)?;
        self.take(task, request.terms, token)?;
        Ok(vec![id.0])
    }

    /// A task that has come back goes first in its priority, unless it is behind another in its mutex's line.
    pub(super) fn next_for_caller(&self, is_wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        let ready =
            self.in_claim_order(|task| is_wanted(task) && self.is_ready_for(&self.caller, task));
        let mut lines = BTreeSet::new();
        let mut ranked = Vec::from_iter(ready.iter().map(|id| {
            let task = &self.tasks[id];
            let line = (&task.mutex, &task.assigned_to, &task.lane, &task.kind);
            let is_first = lines.insert(line) || task.mutex.is_none();
            let is_returned = is_first && task.returned_to.as_ref() == Some(&self.caller);
            (Reverse(task.priority), !is_returned, *id)
        }));
        ranked.sort();
        ranked.into_iter().map(|(.., id)| id).collect()
    }

    pub(super) fn resume(
        &mut self,
        id: TaskId,
        terms: Terms,
        token: Option<SecretHash>,
    ) -> Ruling<Reply> {
        let mut task = self.load(id)?;
        super::require(self.sees(&self.caller, &task), NotFound)?;
        let claim = task.claim.as_mut().ok_or(Conflict)?;
        super::require(claim.holder == self.caller, Forbidden)?;
        let extended = claim
            .lease
            .map(|(length, end)| (length, end.max(self.now + length)));
        claim.lease = terms
            .lease
            .map(|length| (length, self.now + length))
            .or(extended);
        claim.ceiling = terms
            .max_lease
            .map_or(claim.ceiling, |longest| self.now + longest);
        (claim.token, claim.new_notes) = (token, 0);
        task.runs.by_a_worker = false;
        self.log(&task, Event::Resumed);
        self.store(task);
        Ok(vec![id.0])
    }

    /// A token that holds nothing for the caller is ignored.
    pub(super) fn count_addition(&mut self, token: SecretHash) {
        for mut task in self.tasks.clone().into_values() {
            if task
                .claim
                .as_ref()
                .is_some_and(|claim| claim.token == Some(token) && claim.holder == self.caller)
            {
                self.count_call(&mut task);
                self.store(task);
            }
        }
    }

    pub(super) fn count_call(&self, task: &mut Task) {
        task.calls += 1;
        if let Some(claim) = &mut task.claim
            && let Some((length, end)) = &mut claim.lease
        {
            *end = (self.now + *length).min(claim.ceiling).max(*end);
        }
    }

    pub(super) fn start(&mut self, id: TaskId, terms: Terms, request: &Request) -> Ruling {
        if request.proof == Proof::None && self.load(id)?.holder() != Some(&self.caller) {
            self.take(
                self.load(id)?,
                Terms {
                    personal: true,
                    ..terms
                },
                None,
            )?;
        } else if terms.lease.is_some() {
            self.act(
                id,
                &Request::new(Action::Renew { lease: terms.lease }).proof(request.proof),
            )?;
        }
        self.act(id, request)
    }

    fn take(&mut self, mut task: Task, terms: Terms, token: Option<SecretHash>) -> Ruling {
        let own_to_do =
            terms.personal && task.stage == Stage::Private && task.author == self.caller;
        let judged = Task {
            stage: if own_to_do { Stage::Active } else { task.stage },
            ..task.clone()
        };
        self.require_unless_hidden(self.is_ready_for(&self.caller, &judged), &task)?;
        let max_lease = terms.max_lease.unwrap_or(Span::DAY);
        let length = terms
            .lease
            .or((!terms.personal).then_some(Span::MINUTE.times(15).min(max_lease)));
        task.move_to(Status::Claimed, self.now);
        task.claim = Some(Claim {
            holder: self.caller.clone(),
            token,
            since: self.now,
            personal: terms.personal,
            lease: length.map(|length| (length, self.now + length)),
            ceiling: self.now + max_lease,
            new_notes: 0,
        });
        task.claims += 1;
        task.had_it.clear();
        (task.last_holder, task.returned_to) = (Some(self.caller.clone()), None);
        (task.runs.by_a_worker, task.runs.uncounted) = (self.is_worker, 0);
        task.runs.adding.clear();
        if let Some(lane) = task.lane.as_ref().and_then(|name| self.lanes.get_mut(name)) {
            lane.count_claim(self.now);
        }
        self.log(&task, Event::Claimed);
        self.store(task);
        Ok(())
    }

    fn require_unless_hidden(&self, condition: bool, task: &Task) -> Ruling {
        super::require(
            condition,
            if self.sees(&self.caller, task) {
                Conflict
            } else {
                NotFound
            },
        )
    }
}
