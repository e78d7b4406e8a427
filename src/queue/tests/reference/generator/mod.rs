//! Seeded operations. Most are aimed at a task and a caller that suit them, or nearly all would be refused.

mod pipelines;
mod plans;
mod values;

use fastrand::Rng;

use super::operation::Operation;
use super::oracle::{Oracle, Task};
use crate::model::{
    Account, Action, Handoff, Note, Proof, Purge, Request, SecretHash, Stage, Status, TaskId,
    Template, Wanted,
};
use crate::queue::{ClaimRequest, NewSchedule};
use crate::time::{Recurrence, Span, Timestamp, Timing};

/// A small queue makes operations meet on the same tasks, and keeps each comparison quick.
const CROWD: usize = 10;
/// The rolls out of 100 that ask for the best ready task.
const CLAIMS: std::ops::Range<u32> = 12..22;

pub struct Generator {
    rng: Rng,
    /// A claim is likelier then, because it must not trust what was ready a moment ago.
    clock_went_back: bool,
    /// Every token so far, with its task and its holder.
    tokens: Vec<(TaskId, Account, SecretHash)>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            clock_went_back: false,
            tokens: Vec::new(),
        }
    }

    pub fn remember(&mut self, caller: &Account, reply: &[i64], token: Option<SecretHash>) {
        self.tokens
            .extend(token.map(|token| (TaskId(reply[0]), caller.clone(), token)));
    }

    pub fn next_time(&mut self, now: Timestamp) -> Timestamp {
        let next = match self.rng.u32(0..100) {
            0 => now + Span::DAY,
            1..7 => now - self.span().times(3),
            7..30 => now + self.span(),
            _ => now,
        };
        self.clock_went_back = next < now;
        next
    }

    pub fn next_operation(&mut self, oracle: &Oracle) -> (Account, Operation) {
        if self.chance(22) && oracle.tasks.len() >= 3 {
            return self.planning(oracle);
        }
        if self.chance(8) {
            return self.about_access(oracle);
        }
        let is_crowded = oracle.tasks.len() >= CROWD;
        let roll = if self.clock_went_back && self.chance(60) {
            CLAIMS.start
        } else {
            self.rng.u32(0..100)
        };
        let operation = match roll {
            0..12 if is_crowded => return (oracle.accounts[0].clone(), self.make_room(oracle)),
            _ if roll < 12 || oracle.tasks.len() < 3 => Operation::Add(self.new_task(oracle)),
            _ if CLAIMS.contains(&roll) => Operation::Claim(ClaimRequest {
                id: None,
                wanted: self.wanted(),
                terms: self.terms(),
                without_log: false,
            }),
            22..27 => {
                let new: Vec<_> = oracle
                    .tasks
                    .values()
                    .filter(|task| task.status == Status::New)
                    .collect();
                let id = Some(self.aim(oracle, &new));
                Operation::Claim(ClaimRequest {
                    id,
                    wanted: self.wanted(),
                    terms: self.terms(),
                    without_log: false,
                })
            }
            27..32 => Operation::Sweep(self.span()),
            32..45 => return self.administration(oracle),
            _ => return self.on_tasks(oracle),
        };
        (self.pick(&oracle.accounts), operation)
    }

    /// Tokens that are lost or used to add, and accounts that are shut out for a while.
    fn about_access(&mut self, oracle: &Oracle) -> (Account, Operation) {
        let (owner, anyone) = (oracle.accounts[0].clone(), self.pick(&oracle.accounts));
        let manager = if self.chance(70) {
            owner
        } else {
            anyone.clone()
        };
        if let Some(account) = oracle.disabled.first() {
            return (manager, Operation::SetDisabled(account.clone(), false));
        }
        let recent = &self.tokens[self.tokens.len().saturating_sub(3)..];
        let issued = self.rng.choice(recent).cloned();
        let Some((id, holder, token)) = issued.filter(|_| self.chance(85)) else {
            return (manager, Operation::SetDisabled(self.account(oracle), true));
        };
        let caller = if self.chance(80) { holder } else { anyone };
        if self.chance(50) {
            (caller, Operation::Resume(id, self.terms()))
        } else {
            (caller, Operation::AddUnder(self.new_task(oracle), token))
        }
    }

    fn wanted(&mut self) -> Wanted {
        Wanted {
            lanes: self.some(25, Self::lane),
            kinds: self.some(15, Self::kind),
            except: Vec::new(),
            ..Wanted::default()
        }
    }

    fn purge(&mut self, now: Timestamp) -> Operation {
        Operation::Purge(
            self.maybe(60, Self::span)
                .map_or(Purge::Trash, |age| Purge::FinishedBy(now - age)),
        )
    }

    fn make_room(&mut self, oracle: &Oracle) -> Operation {
        if oracle
            .tasks
            .values()
            .filter(|task| task.is_finished())
            .count()
            > 2
        {
            return self.purge(oracle.now);
        }
        let action = self.pick(&[Action::Trash, Action::Cancel]);
        Operation::Act(
            self.some(100, |this| this.any_id(oracle)),
            Request::new(action),
        )
    }

    fn administration(&mut self, oracle: &Oracle) -> (Account, Operation) {
        let existing = oracle.next_slots(&oracle.accounts[0]).into_keys().next();
        let schedule = existing.filter(|_| self.chance(60));
        let schedule = schedule.unwrap_or_else(|| self.name(&["hourly", "often"]));
        let operation = match self.rng.u32(0..13) {
            0..3 => Operation::ControlLane(self.lane(), self.lane_change()),
            3..5 => {
                let mut task = self.new_task(oracle);
                (task.key, task.blocked_by, task.scheduled_for) = (None, Vec::new(), None);
                (task.parent, task.after) = (None, Vec::new());
                (task.status, task.stage) =
                    (None, task.stage.filter(|stage| *stage != Stage::Trashed));
                let every = self.pick(&[Span::HOUR, Span::HOUR.times(3)]);
                Operation::AddSchedule(NewSchedule {
                    name: schedule,
                    recurrence: Recurrence {
                        timing: Timing::Every(every),
                        zone: "UTC".into(),
                    },
                    plan: None,
                    template: Template {
                        task,
                        due_in: self.maybe(50, Self::span),
                    },
                    overlap: self.chance(25),
                    report_output: false,
                    expect: None,
                    keep: None,
                })
            }
            5..7 => Operation::PauseSchedule(schedule, self.chance(50)),
            7 => Operation::RemoveSchedule(schedule),
            8 => self.purge(oracle.now),
            9 => Operation::SetRole(self.account(oracle), self.keyword()),
            10 => Operation::SetVisibility(self.keyword()),
            _ => return (self.pick(&oracle.accounts), Operation::MarkRead),
        };
        (
            if self.chance(50) {
                oracle.accounts[0].clone()
            } else {
                self.pick(&oracle.accounts)
            },
            operation,
        )
    }

    fn on_tasks(&mut self, oracle: &Oracle) -> (Account, Operation) {
        let action = self.action(oracle);
        let mut suitable: Vec<_> = oracle
            .tasks
            .values()
            .filter(|task| suits(&action, task))
            .collect();
        if suitable.is_empty() && self.chance(75) {
            return self.on_tasks(oracle);
        }
        let is_awaited = |task: &&Task| {
            oracle
                .tasks
                .values()
                .any(|other| other.blocked_by.contains(&task.id))
        };
        if suitable.iter().any(is_awaited) && self.chance(50) {
            suitable.retain(is_awaited);
        }
        let id = self.aim(oracle, &suitable);
        let (caller, proof) = self.credentials(oracle, id, &action);
        let needs_note = matches!(
            action,
            Action::Fail { .. } | Action::Reassign(_) | Action::Note | Action::Return
        );
        let note = (needs_note || self.chance(30))
            .then(|| Note::trusted(format!("note {}", self.rng.u8(..))));
        let request = Request::new(action).note(note).proof(proof);
        let operation = match request.action {
            Action::Start => Operation::Start(id, self.terms(), request),
            _ => Operation::Act(
                [id].into_iter()
                    .chain(self.some(12, |this| this.aim(oracle, &suitable)))
                    .collect(),
                request,
            ),
        };
        (caller, operation)
    }

    fn aim(&mut self, oracle: &Oracle, suitable: &[&Task]) -> TaskId {
        match self.rng.choice(suitable) {
            Some(task) if self.chance(80) => task.id,
            _ => self.any_id(oracle),
        }
    }

    /// The right token, a stale one, another task's or none, in the right hands or the wrong ones.
    fn credentials(&mut self, oracle: &Oracle, id: TaskId, action: &Action) -> (Account, Proof) {
        let anyone = self.pick(&oracle.accounts);
        let Some(task) = oracle.tasks.get(&id) else {
            return (anyone, Proof::None);
        };
        let is_doers =
            is_for_holder(action) || matches!(action, Action::Done { .. } | Action::Reassign(_));
        let takes_token =
            is_doers || matches!(action, Action::Start | Action::Note | Action::Edit(_));
        let issued: Vec<_> = self
            .tokens
            .iter()
            .filter(|(task, ..)| *task == id)
            .cloned()
            .collect();
        let offered = match self.rng.u32(0..100) {
            _ if !takes_token => None,
            0..70 if task.claim.is_some() || task.finished_with.is_some() => issued.last().cloned(),
            70..85 => self.rng.choice(issued),
            85..88 => self.rng.choice(&self.tokens).cloned(),
            _ => None,
        };
        let entitled = match (&offered, action) {
            (Some((_, holder, _)), _) => holder,
            (None, Action::Edit(edit)) if !edit.overrides.is_empty() => &oracle.accounts[0],
            (None, _) if is_doers => task
                .holder()
                .or(task.assigned_to.as_ref())
                .unwrap_or(&task.author),
            (None, _) => &task.author,
        };
        let caller = if self.chance(78) {
            entitled.clone()
        } else {
            anyone
        };
        let kind = if self.chance(70) {
            Proof::Token
        } else {
            Proof::InheritedToken
        };
        (
            caller,
            offered.map_or(Proof::None, |(.., token)| kind(token)),
        )
    }

    fn action(&mut self, oracle: &Oracle) -> Action {
        match self.rng.u32(0..36) {
            0..3 => Action::Start,
            3..5 => Action::Renew {
                lease: self.maybe(50, Self::span),
            },
            5..10 => Action::Done {
                result: self.maybe(40, Self::json),
            },
            10..13 => Action::Fail {
                retry_in: self.maybe(50, Self::span),
                permanent: self.chance(20),
            },
            13..15 => Action::Reassign(Handoff {
                to: self.maybe(60, |this| this.account(oracle)),
                lane: self.maybe(30, Self::lane),
                status: self.pick(&[
                    Status::New,
                    Status::New,
                    Status::Pending,
                    Status::Deferred,
                    Status::Failed,
                ]),
            }),
            15..17 => Action::Release {
                delay: self.maybe(50, Self::span),
            },
            17..19 => Action::Note,
            19..25 => Action::Edit(Box::new(self.edit(oracle))),
            25..27 => self.pick(&[Action::Accept, Action::Return]),
            _ => {
                use Action::{Cancel, Close, Defer, Reopen, Restore, Retry, Trash};
                self.pick(&[Retry, Cancel, Close, Defer, Reopen, Trash, Restore])
            }
        }
    }
}

fn is_for_holder(action: &Action) -> bool {
    matches!(
        action,
        Action::Renew { .. } | Action::Fail { .. } | Action::Release { .. }
    )
}

fn suits(action: &Action, task: &Task) -> bool {
    match action {
        _ if is_for_holder(action) => task.claim.is_some(),
        Action::Done { .. } => {
            task.claim.is_some() || task.finished_with.is_some() || task.assigned_to.is_some()
        }
        Action::Start => task.claim.is_some() || task.status == Status::New,
        Action::Accept | Action::Return => task.status == Status::Review,
        Action::Retry => task.status == Status::Failed,
        Action::Close => task.status == Status::Resolved,
        Action::Reopen => !task.has_open_status() || task.status == Status::Pending,
        Action::Restore => task.trashed,
        _ => true,
    }
}
