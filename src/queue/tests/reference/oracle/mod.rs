//! The model: the queue's rules written a second time, over plain collections, with no indexes and no derived values.
//!
//! It shares the product's types for requests and values, and calls none of its rules.

mod acting;
mod ancestry;
mod claiming;
mod editing;
mod lane;
mod looking;
mod notices;
mod planning;
mod task;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};

use lane::Lane;
pub use planning::Question;
pub use task::{Claim, Task};
use upkeep::Schedule;

use super::operation::{Operation, Reply};
use crate::error::Code::{self, Conflict, Forbidden, Invalid, NotFound, TokenRequired};
use crate::model::{
    Account, Event, Name, NewTask, NoticeKind, Proof, Request, Role, SecretHash, Stage, Status,
    TaskId, Visibility,
};
use crate::time::Timestamp;

type Ruling<T = ()> = Result<T, Code>;

fn require(condition: bool, otherwise: Code) -> Ruling {
    if condition { Ok(()) } else { Err(otherwise) }
}

#[derive(Clone)]
pub struct Oracle {
    pub now: Timestamp,
    /// The file's owner comes first.
    pub accounts: Vec<Account>,
    pub tasks: BTreeMap<TaskId, Task>,
    pub last_id: i64,
    /// What the latest operation logged, and as whom.
    pub events: Vec<(TaskId, Event, Option<Account>)>,
    pub disabled: BTreeSet<Account>,
    caller: Account,
    is_worker: bool,
    staff: BTreeSet<Account>,
    visibility: Visibility,
    lanes: BTreeMap<Name, Lane>,
    schedules: BTreeMap<Name, Schedule>,
    unread: Vec<notices::Notice>,
    /// The tasks whose authors know that an ancestor has stopped them.
    told_of_stop: BTreeSet<TaskId>,
}

impl Oracle {
    pub fn new(accounts: Vec<Account>, now: Timestamp) -> Self {
        Self {
            now,
            tasks: BTreeMap::new(),
            last_id: 0,
            events: Vec::new(),
            disabled: BTreeSet::new(),
            caller: accounts[0].clone(),
            is_worker: false,
            staff: [accounts[0].clone()].into(),
            accounts,
            visibility: Visibility::Own,
            lanes: BTreeMap::new(),
            schedules: BTreeMap::new(),
            unread: Vec::new(),
            told_of_stop: BTreeSet::new(),
        }
    }

    /// `token` is the one that a claim hands out. A refusal changes nothing, except that upkeep stands.
    pub fn apply(
        &mut self,
        caller: &Account,
        operation: &Operation,
        token: Option<SecretHash>,
    ) -> Ruling<Reply> {
        self.caller = caller.clone();
        self.events.clear();
        require(!self.disabled.contains(caller), Forbidden)?;
        self.is_worker = matches!(operation, Operation::AsWorker(_));
        let operation = match operation {
            Operation::AsWorker(operation) => operation,
            _ => operation,
        };
        let is_claim = match operation {
            Operation::Start(id, _, request) => {
                request.proof == Proof::None
                    && self.tasks.get(id).is_some_and(|task| {
                        let claim = task.claim.as_ref();
                        !claim.is_some_and(|claim| claim.personal && claim.holder == *caller)
                    })
            }
            _ => matches!(operation, Operation::Claim(_)),
        };
        if is_claim {
            self.upkeep();
        }
        let reply = self.all_or_nothing(operation, token);
        if let (Err(Conflict | Forbidden | TokenRequired), Operation::Act(ids, request)) =
            (&reply, operation)
            && ids.iter().any(|id| self.is_in_the_way(*id, request))
        {
            self.upkeep();
            return self.all_or_nothing(operation, token);
        }
        reply
    }

    fn all_or_nothing(
        &mut self,
        operation: &Operation,
        token: Option<SecretHash>,
    ) -> Ruling<Reply> {
        let before = self.clone();
        let reply = self.perform(operation, token);
        let reply = reply.and_then(|reply| require(!self.has_cycle(), Conflict).and(Ok(reply)));
        match reply {
            Ok(_) => {
                self.tell_dependents(&before);
                self.tell_of_unblocking(&before);
                self.tell_of_stops();
                self.withdraw_notices();
            }
            Err(_) => *self = before,
        }
        reply
    }

    fn perform(&mut self, operation: &Operation, token: Option<SecretHash>) -> Ruling<Reply> {
        use Operation::{ControlLane, Purge, SetDisabled, SetRole, SetVisibility};
        let is_for_staff = matches!(
            operation,
            ControlLane(..) | Purge(_) | SetDisabled(..) | SetRole(..) | SetVisibility(_)
        );
        require(
            !is_for_staff || self.staff.contains(&self.caller),
            Forbidden,
        )?;
        match operation {
            Operation::Add(new) => return self.add(new),
            Operation::AddUnder(new, token) => {
                self.count_addition(*token);
                return self.add(new);
            }
            Operation::Resume(id, terms) => return self.resume(*id, *terms, token),
            SetDisabled(account, disabled) => self.set_disabled(account, *disabled)?,
            Operation::Claim(request) => return self.claim(request, token),
            Operation::CancelTree(id) => return self.cancel_tree(*id),
            Operation::AsWorker(_) => unreachable!("it has been unwrapped"),
            Operation::Sweep(idle) => return Ok(self.sweep(*idle)),
            Purge(purge) => return Ok(vec![self.purge(*purge)]),
            Operation::Start(id, terms, request) => self.start(*id, *terms, request)?,
            Operation::Act(ids, request) => self.act_on_all(ids, request)?,
            ControlLane(name, change) => self
                .lanes
                .entry(name.clone())
                .or_default()
                .change(*change, self.now),
            Operation::AddSchedule(new) => self.add_schedule(new)?,
            Operation::PauseSchedule(name, paused) => self.pause_schedule(name, *paused)?,
            Operation::RemoveSchedule(name) => _ = self.take_schedule(name)?,
            SetRole(account, role) => self.set_role(account, *role)?,
            SetVisibility(visibility) => self.visibility = *visibility,
            Operation::MarkRead => {
                self.unread.retain(|notice| notice.to != self.caller);
                self.read_alarms();
            }
        }
        Ok(Reply::new())
    }

    fn act_on_all(&mut self, ids: &[TaskId], request: &Request) -> Ruling {
        let before = self.tasks.clone();
        ids.iter().try_for_each(|id| self.act(*id, request))?;
        require(!self.has_cycle(), Conflict)?;
        for (id, task) in before.into_iter().filter(|(id, _)| ids.contains(id)) {
            if task.stage != self.tasks[&id].stage {
                self.carry_stage_down(id, task.stage);
            }
        }
        Ok(())
    }

    fn set_disabled(&mut self, account: &Account, disabled: bool) -> Ruling {
        self.require_known(Some(account))?;
        require(
            !disabled || ![&self.accounts[0], &self.caller].contains(&account),
            Conflict,
        )?;
        self.disabled.remove(account);
        self.disabled.extend(disabled.then(|| account.clone()));
        Ok(())
    }

    fn set_role(&mut self, account: &Account, role: Role) -> Ruling {
        self.require_known(Some(account))?;
        require(
            role == Role::Staff || *account != self.accounts[0],
            Conflict,
        )?;
        self.staff.remove(account);
        self.staff
            .extend((role == Role::Staff).then(|| account.clone()));
        Ok(())
    }

    fn add(&mut self, new: &NewTask) -> Ruling<Reply> {
        if let Some(first) = self
            .tasks
            .values()
            .find(|task| new.key.is_some() && task.key == new.key)
        {
            require(self.sees(&self.caller, first) && !first.trashed, Conflict)?;
            let id = first.id;
            self.attach(id, new.parent);
            return Ok(vec![id.0, 0]);
        }
        let new = &self.inherit(new)?;
        require(
            matches!(
                new.status,
                None | Some(Status::New | Status::Pending | Status::Deferred)
            ),
            Invalid,
        )?;
        require(new.stage != Some(Stage::Trashed), Invalid)?;
        self.require_known(new.assigned_to.as_ref())?;
        self.require_known(new.reviewer.as_ref())?;
        require(
            (new.blocked_by.iter().chain(&new.after)).all(|id| self.tasks.contains_key(id)),
            NotFound,
        )?;
        new.blocked_by
            .iter()
            .try_for_each(|id| self.require_fit_to_wait_for(*id))?;
        (new.after.iter()).try_for_each(|id| self.require_visible(*id))?;
        let caller = self.caller.clone();
        let id = self.create(new, &caller, Some(caller.clone()));
        self.attach(id, new.parent);
        Ok(vec![id.0, 1])
    }

    fn create(&mut self, new: &NewTask, author: &Account, actor: Option<Account>) -> TaskId {
        self.last_id += 1;
        let task = Task::new(TaskId(self.last_id), new, author, self.now);
        self.tell_assignee(&task, actor.as_ref());
        self.tell_of_proposal(&task, actor.as_ref());
        self.events.push((task.id, Event::Created, actor));
        self.store(task);
        TaskId(self.last_id)
    }

    fn tell_dependents(&mut self, before: &Self) {
        let was_dropped = |id: &&TaskId, after: &Self| {
            after.tasks[id].is_dropped()
                && before.tasks.get(id).is_some_and(|task| !task.is_finished())
        };
        self.withdraw_notices();
        for task in self.tasks.clone().into_values() {
            let dropped: Vec<_> = task
                .blocked_by
                .difference(&task.after)
                .filter(|id| was_dropped(id, self) && self.tasks[id].parent != Some(task.id))
                .collect();
            for prerequisite in dropped {
                self.tell_of_drop(task.id, *prerequisite);
            }
        }
        self.park_revived();
    }

    fn tell_of_drop(&mut self, id: TaskId, prerequisite: TaskId) {
        let task = self.tasks.get_mut(&id).unwrap();
        task.undecided.remove(&prerequisite);
        if task.trashed || !matches!(task.status, Status::New | Status::Pending) {
            task.undecided.insert(prerequisite);
        }
        if task.is_finished() {
            return;
        }
        let mut task = task.clone();
        if task.status == Status::New {
            task.move_to(Status::Pending, self.now);
        }
        task.is_parked = task.status == Status::Pending;
        self.log(&task, Event::PrerequisiteDropped);
        self.tell_authors(&task, NoticeKind::PrerequisiteDropped);
        self.store(task);
    }

    fn park_revived(&mut self) {
        let is_lost = |lost: &Task| {
            lost.is_dropped() && !matches!(lost.status, Status::Resolved | Status::Closed)
        };
        for mut task in self.tasks.clone().into_values() {
            task.undecided
                .retain(|id| self.tasks.get(id).is_none_or(is_lost));
            let is_revived = task.status == Status::New && !task.trashed;
            let lost = Vec::from_iter(task.undecided.extract_if(.., |_| is_revived));
            self.tasks.insert(task.id, task.clone());
            self.withdraw_notices();
            for id in lost {
                self.tell_of_drop(task.id, id);
            }
        }
    }

    fn require_known(&self, account: Option<&Account>) -> Ruling {
        require(
            account.is_none_or(|account| self.accounts.contains(account)),
            Invalid,
        )
    }

    fn require_visible(&self, id: TaskId) -> Ruling {
        require(self.sees(&self.caller, &self.load(id)?), NotFound)
    }

    fn require_fit_to_wait_for(&self, id: TaskId) -> Ruling {
        self.require_visible(id)?;
        require(!self.tasks[&id].is_dropped(), Conflict)
    }

    fn load(&self, id: TaskId) -> Ruling<Task> {
        self.tasks.get(&id).cloned().ok_or(NotFound)
    }

    /// Counts as activity.
    fn store(&mut self, task: Task) {
        self.tasks.insert(
            task.id,
            Task {
                updated_at: self.now,
                follow_ups: Vec::new(),
                ..task
            },
        );
    }

    fn log(&mut self, task: &Task, event: Event) {
        self.events
            .push((task.id, event, Some(self.caller.clone())));
    }
}
