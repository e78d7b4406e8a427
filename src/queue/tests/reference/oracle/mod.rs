//! The model: the queue's rules written a second time, over plain collections, with no indexes and no derived values.
//!
//! It shares the product's types for requests and values, and calls none of its rules.

mod acting;
mod claiming;
mod editing;
mod looking;
mod task;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};

pub use task::{Claim, Task};
use upkeep::Schedule;

use super::operation::{Operation, Reply};
use crate::error::Code::{self, Conflict, Forbidden, Invalid, NotFound};
use crate::model::{Account, Event, Name, NewTask, NoticeKind, Role, SecretHash, Stage, Status, TaskId, Visibility};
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
    caller: Account,
    staff: BTreeSet<Account>,
    visibility: Visibility,
    paused_lanes: BTreeMap<Name, bool>,
    lane_limits: BTreeMap<Name, Option<u32>>,
    schedules: BTreeMap<Name, Schedule>,
    unread: Vec<(Account, TaskId, NoticeKind)>,
}

impl Oracle {
    pub fn new(accounts: Vec<Account>, now: Timestamp) -> Self {
        Self {
            now,
            tasks: BTreeMap::new(),
            last_id: 0,
            events: Vec::new(),
            caller: accounts[0].clone(),
            staff: [accounts[0].clone()].into(),
            accounts,
            visibility: Visibility::Own,
            paused_lanes: BTreeMap::new(),
            lane_limits: BTreeMap::new(),
            schedules: BTreeMap::new(),
            unread: Vec::new(),
        }
    }

    /// `token` is the one that a claim hands out. A refusal changes nothing, except that a claim's upkeep stands.
    pub fn apply(&mut self, caller: &Account, operation: &Operation, token: Option<SecretHash>) -> Ruling<Reply> {
        self.caller = caller.clone();
        self.events.clear();
        if let Operation::Claim(_) = operation {
            self.upkeep();
        }
        let before = self.clone();
        let reply = self.perform(operation, token);
        match reply {
            Ok(_) => self.tell_dependents(&before),
            Err(_) => *self = before,
        }
        reply
    }

    fn perform(&mut self, operation: &Operation, token: Option<SecretHash>) -> Ruling<Reply> {
        use Operation::{LimitLane, PauseLane, Purge, SetRole, SetVisibility};
        let is_for_staff =
            matches!(operation, PauseLane(..) | LimitLane(..) | Purge(_) | SetRole(..) | SetVisibility(_));
        require(!is_for_staff || self.staff.contains(&self.caller), Forbidden)?;
        match operation {
            Operation::Add(new) => return self.add(new),
            Operation::Claim(request) => return self.claim(request, token),
            Operation::Sweep(idle) => return Ok(self.sweep(*idle)),
            Purge(purge) => return Ok(vec![self.purge(*purge)]),
            Operation::Start(id, terms, request) => self.start(*id, *terms, request)?,
            Operation::Act(ids, request) => ids.iter().try_for_each(|id| self.act(*id, request))?,
            PauseLane(name, paused) => _ = self.paused_lanes.insert(name.clone(), *paused),
            LimitLane(name, limit) => _ = self.lane_limits.insert(name.clone(), *limit),
            Operation::AddSchedule(new) => self.add_schedule(new)?,
            Operation::PauseSchedule(name, paused) => self.pause_schedule(name, *paused)?,
            Operation::RemoveSchedule(name) => _ = self.take_schedule(name)?,
            SetRole(account, role) => self.set_role(account, *role)?,
            SetVisibility(visibility) => self.visibility = *visibility,
            Operation::MarkRead => self.unread.retain(|(to, ..)| *to != self.caller),
        }
        Ok(Reply::new())
    }

    fn set_role(&mut self, account: &Account, role: Role) -> Ruling {
        self.require_known(Some(account))?;
        require(role == Role::Staff || *account != self.accounts[0], Conflict)?;
        self.staff.remove(account);
        self.staff.extend((role == Role::Staff).then(|| account.clone()));
        Ok(())
    }

    fn add(&mut self, new: &NewTask) -> Ruling<Reply> {
        if let Some(first) = self.tasks.values().find(|task| new.key.is_some() && task.key == new.key) {
            require(self.sees(&self.caller, first) && !first.trashed, Conflict)?;
            return Ok(vec![first.id.0, 0]);
        }
        require(matches!(new.status, None | Some(Status::New | Status::Pending | Status::Deferred)), Invalid)?;
        require(new.stage != Some(Stage::Trashed), Invalid)?;
        self.require_known(new.assigned_to.as_ref())?;
        require(new.blocked_by.iter().all(|id| self.tasks.contains_key(id)), NotFound)?;
        new.blocked_by.iter().try_for_each(|id| self.require_fit_to_wait_for(*id))?;
        let caller = self.caller.clone();
        Ok(vec![self.create(new, &caller, Some(caller.clone())).0, 1])
    }

    fn create(&mut self, new: &NewTask, author: &Account, actor: Option<Account>) -> TaskId {
        self.last_id += 1;
        let task = Task::new(TaskId(self.last_id), new, author, self.now);
        self.tell_assignee(&task, actor.as_ref());
        self.events.push((task.id, Event::Created, actor));
        self.store(task);
        TaskId(self.last_id)
    }

    fn tell_dependents(&mut self, before: &Self) {
        let was_dropped = |id: &&TaskId, after: &Self| {
            after.tasks[id].is_dropped() && before.tasks.get(id).is_some_and(|task| !task.is_finished())
        };
        for mut task in self.tasks.clone().into_values().filter(|task| !task.is_finished()) {
            for _ in 0..task.blocked_by.iter().filter(|id| was_dropped(id, self)).count() {
                if task.status == Status::New {
                    task.move_to(Status::Pending, self.now);
                }
                self.log(&task, Event::PrerequisiteDropped);
                self.tell(&task.author, &task, NoticeKind::PrerequisiteDropped);
                self.store(task.clone());
            }
        }
    }

    fn require_known(&self, account: Option<&Account>) -> Ruling {
        require(account.is_none_or(|account| self.accounts.contains(account)), Invalid)
    }

    fn require_fit_to_wait_for(&self, id: TaskId) -> Ruling {
        let task = self.load(id)?;
        require(self.sees(&self.caller, &task), NotFound)?;
        require(!task.is_dropped(), Conflict)
    }

    fn load(&self, id: TaskId) -> Ruling<Task> {
        self.tasks.get(&id).cloned().ok_or(NotFound)
    }

    /// Counts as activity.
    fn store(&mut self, task: Task) {
        self.tasks.insert(task.id, Task { updated_at: self.now, follow_ups: Vec::new(), ..task });
    }

    fn log(&mut self, task: &Task, event: Event) {
        self.events.push((task.id, event, Some(self.caller.clone())));
    }

    fn tell(&mut self, account: &Account, task: &Task, kind: NoticeKind) {
        self.unread.push((account.clone(), task.id, kind));
    }

    fn tell_assignee(&mut self, task: &Task, actor: Option<&Account>) {
        if let Some(assignee) = task.assigned_to.as_ref().filter(|to| Some(*to) != actor && task.is_active()) {
            self.tell(assignee, task, NoticeKind::Assigned);
        }
    }
}
