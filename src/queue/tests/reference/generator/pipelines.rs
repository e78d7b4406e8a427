//! Seeded operations that link tasks closely and fail them often, so that failures are in the way of
//! the tasks that others run after.

use super::{Generator, Operation, Oracle};
use crate::model::{
    Account, Action, Clearable, Edit, Name, NewTask, Note, Purge, Request, Status, TaskId, Title,
};
use crate::queue::ClaimRequest;

const MOST_TASKS: usize = 10;

impl Generator {
    pub fn next_in_pipelines(&mut self, oracle: &Oracle) -> (Account, Operation) {
        let is_crowded = oracle.tasks.len() >= MOST_TASKS;
        let operation = match self.rng.u32(0..20) {
            _ if oracle.tasks.len() < 5 => Operation::Add(self.step(oracle)),
            0..3 if !is_crowded => Operation::Add(self.step(oracle)),
            0 => Operation::Purge(Purge::Finished),
            1..5 => {
                let mut claim = ClaimRequest::default();
                claim.terms.personal = true;
                Operation::Claim(claim)
            }
            5..9 => {
                let edit = Action::Edit(Box::new(self.relinking(oracle)));
                Operation::Act(vec![self.any_id(oracle)], Request::new(edit))
            }
            _ => self.turn_of_events(oracle),
        };
        (oracle.accounts[0].clone(), operation)
    }

    fn step(&mut self, oracle: &Oracle) -> NewTask {
        let odds = if oracle.tasks.is_empty() { 0 } else { 45 };
        NewTask {
            title: Some(Title::trusted("step")),
            blocked_by: self.some(odds, |this| this.any_id(oracle)),
            after: self.some(odds, |this| this.any_id(oracle)),
            parent: self.maybe(odds / 2, |this| this.any_id(oracle)),
            assigned_to: self.maybe(30, |_| oracle.accounts[0].clone()),
            mutex: self.maybe(15, |_| Name::trusted("m")),
            max_retries: Some(self.rng.u32(0..2)),
            ..NewTask::default()
        }
    }

    fn relinking(&mut self, oracle: &Oracle) -> Edit {
        let mut edit = Edit::default();
        match self.rng.u32(0..10) {
            0..2 => edit.block_on = vec![self.any_id(oracle)],
            2..4 => edit.after = vec![self.any_id(oracle)],
            4 => edit.unblock = vec![self.any_id(oracle)],
            5 => edit.parent = Some(self.any_id(oracle)),
            6 => {
                let fields = [Clearable::BlockedBy, Clearable::After, Clearable::Parent];
                edit.clear = vec![self.pick(&fields)];
            }
            _ => edit.overrides.status = Some(self.pick(&[Status::Failed, Status::Review])),
        }
        edit
    }

    /// An action that one task's status allows, for that task and perhaps for another of that status.
    fn turn_of_events(&mut self, oracle: &Oracle) -> Operation {
        let tasks = Vec::from_iter(oracle.tasks.values());
        let task = self.pick(&tasks);
        let fail = Action::Fail {
            retry_in: None,
            permanent: self.chance(70),
        };
        let (done, release) = (
            Action::Done { result: None },
            Action::Release { delay: None },
        );
        let action = match task.status {
            _ if task.trashed => Action::Restore,
            _ if self.chance(12) => self.pick(&[Action::Cancel, Action::Trash, Action::Defer]),
            Status::Claimed => self.pick(&[fail.clone(), fail, done, release]),
            Status::Failed => Action::Retry,
            Status::Review => self.pick(&[Action::Accept, Action::Return]),
            Status::New => done,
            _ => Action::Reopen,
        };
        let is_alike = |id: &TaskId| *id > task.id && oracle.tasks[id].status == task.status;
        let other = oracle.tasks.keys().copied().find(is_alike);
        let ids = [task.id]
            .into_iter()
            .chain(other.filter(|_| self.chance(25)));
        let mut request = Request::new(action);
        request.note = Some(Note::trusted("why"));
        Operation::Act(ids.collect(), request)
    }
}
