//! What time brings about in the model: expired leases, schedules, follow-ups and purges.

use std::collections::BTreeMap;

use super::{Oracle, Reply, Ruling, Task, require};
use crate::error::Code::{Forbidden, NotFound};
use crate::model::{Account, Event, Name, NewTask, NoticeKind, Purge, Status, TaskId, Template};
use crate::queue::NewSchedule;
use crate::time::{Span, Timestamp, Timing};

#[derive(Clone)]
pub struct Schedule {
    creator: Account,
    every: Span,
    template: Template,
    overlap: bool,
    /// `None` while it is paused.
    next_slot: Option<Timestamp>,
    last_task: Option<TaskId>,
    last_run_at: Timestamp,
    skipping: Skipping,
}

/// How far it has come with a run that holds slots back.
#[derive(Clone, Copy, PartialEq)]
enum Skipping {
    No,
    /// The creator is yet to be told.
    Yes,
    Told,
    Read,
}

impl Oracle {
    /// The schedules of which the account has an unread notice that they are stuck.
    pub fn stuck_schedules(&self, account: &Account) -> Vec<Name> {
        let mut told = self.schedules.clone();
        told.retain(|_, one| one.creator == *account && one.skipping == Skipping::Told);
        told.into_keys().collect()
    }

    pub(super) fn read_alarms(&mut self) {
        for schedule in self.schedules.values_mut() {
            if schedule.creator == self.caller && schedule.skipping == Skipping::Told {
                schedule.skipping = Skipping::Read;
            }
        }
    }

    pub(super) fn end_skipping(&mut self) {
        for (name, mut schedule) in self.schedules.clone() {
            if schedule.next_slot.is_none() || !self.is_held_back_by_run(&schedule) {
                schedule.skipping = Skipping::No;
                self.schedules.insert(name, schedule);
            }
        }
    }

    fn is_held_back_by_run(&self, schedule: &Schedule) -> bool {
        let last = schedule.last_task.and_then(|id| self.tasks.get(&id));
        last.filter(|_| !schedule.overlap).is_some_and(|task| {
            let is_in_line = task.status == Status::New && !self.is_stopped(task);
            task.is_active() && (is_in_line || task.claim.is_some())
        })
    }

    pub fn next_slots(&self, account: &Account) -> BTreeMap<Name, Option<Timestamp>> {
        let controlled = self
            .schedules
            .iter()
            .filter(|(_, schedule)| self.controls(account, &schedule.creator));
        controlled
            .map(|(name, schedule)| (name.clone(), schedule.next_slot))
            .collect()
    }

    pub(super) fn add_schedule(&mut self, new: &NewSchedule) -> Ruling {
        let NewSchedule {
            name,
            recurrence,
            template,
            overlap,
            ..
        } = new.clone();
        let Timing::Every(every) = recurrence.timing else {
            unreachable!("it is never generated")
        };
        self.require_known(template.task.assigned_to.as_ref())?;
        self.require_known(template.task.reviewer.as_ref())?;
        let (creator, next_slot) = (self.caller.clone(), Some(self.now + every));
        let mut schedule = Schedule {
            creator,
            every,
            template,
            overlap,
            next_slot,
            last_task: None,
            last_run_at: self.now,
            skipping: Skipping::No,
        };
        if self.schedules.contains_key(&name) {
            let old = self.take_schedule(&name)?;
            let next_slot = if old.every == every {
                old.next_slot
            } else {
                next_slot
            };
            schedule = Schedule {
                last_task: old.last_task,
                last_run_at: old.last_run_at,
                skipping: if old.creator == schedule.creator {
                    old.skipping
                } else {
                    Skipping::No
                },
                next_slot,
                ..schedule
            };
        }
        self.schedules.insert(name, schedule);
        Ok(())
    }

    pub(super) fn pause_schedule(&mut self, name: &Name, paused: bool) -> Ruling {
        let schedule = self.take_schedule(name)?;
        let next_slot = (!paused).then(|| schedule.next_slot.unwrap_or(self.now + schedule.every));
        self.schedules.insert(
            name.clone(),
            Schedule {
                next_slot,
                ..schedule
            },
        );
        Ok(())
    }

    pub(super) fn take_schedule(&mut self, name: &Name) -> Ruling<Schedule> {
        let schedule = self.schedules.remove(name).ok_or(NotFound)?;
        require(self.controls(&self.caller, &schedule.creator), Forbidden).map(|()| schedule)
    }

    /// Returns how many claims were taken back and how many tasks were created.
    pub(super) fn upkeep(&mut self) -> [i64; 2] {
        let (mut expired, last_id) = (0, self.last_id);
        for mut task in self.tasks.clone().into_values() {
            if task
                .claim
                .as_ref()
                .and_then(|claim| claim.lease)
                .is_some_and(|(_, end)| end <= self.now)
            {
                self.fail(&mut task, "the lease expired", None, false);
                self.events.push((task.id, Event::LeaseExpired, None));
                self.store(task);
                expired += 1;
            }
        }
        self.park_revived();
        let mut schedules: Vec<_> = self.schedules.clone().into_iter().collect();
        schedules.sort_by_key(|(_, schedule)| schedule.next_slot);
        for (name, mut schedule) in schedules {
            self.run_schedule(&mut schedule);
            self.schedules.insert(name, schedule);
        }
        self.tell_of_stops();
        self.withdraw_notices();
        [expired, self.last_id - last_id]
    }

    fn run_schedule(&mut self, schedule: &mut Schedule) {
        let mut latest = None;
        while let Some(slot) = schedule.next_slot.filter(|slot| *slot <= self.now) {
            (latest, schedule.next_slot) = (Some(slot), Some(slot + schedule.every));
        }
        let may_run = !self.disabled.contains(&schedule.creator);
        if self.is_held_back_by_run(schedule) {
            if latest.is_some() && schedule.skipping == Skipping::No {
                schedule.skipping = Skipping::Yes;
            }
            if schedule.skipping == Skipping::Yes && schedule.last_run_at + Span::HOUR <= self.now {
                schedule.skipping = Skipping::Told;
            }
        } else if let Some(slot) = latest.filter(|_| may_run) {
            (schedule.skipping, schedule.last_run_at) = (Skipping::No, self.now);
            let new = NewTask {
                due_at: schedule.template.due_in.map(|span| slot + span),
                ..schedule.template.task.clone()
            };
            schedule.last_task = Some(self.create(&new, &schedule.creator, None));
        }
    }

    pub(super) fn sweep(&mut self, idle: Span) -> Reply {
        let [expired, scheduled] = self.upkeep();
        let sent = self
            .tasks
            .clone()
            .into_values()
            .filter_map(|task| self.follow_up(task, idle))
            .count();
        vec![expired, scheduled, sent as i64]
    }

    fn follow_up(&mut self, mut task: Task, idle: Span) -> Option<()> {
        let personal_holder = task
            .claim
            .as_ref()
            .filter(|claim| claim.personal)
            .map(|claim| &claim.holder);
        let doer = personal_holder.or(task.assigned_to.as_ref())?;
        let must_act = if task.status == Status::Review {
            task.judge()
        } else {
            doer
        };
        let may_hurry = self.controls(&self.caller, &task.author);
        let idle = if may_hurry {
            idle
        } else {
            idle.max(Span::DAY.times(3))
        };
        let is_quiet = *task.follow_ups.last().unwrap_or(&task.updated_at) + idle <= self.now;
        let waits = self.is_held_back(&task) || !self.waiting_on(&task).is_empty();
        let (event, kind, audience) = match task.follow_ups.len() {
            _ if !task.has_open_status() || !task.is_active() || waits || !is_quiet => return None,
            0 => (
                Event::FollowUp,
                NoticeKind::FollowUp,
                [must_act.clone()].into(),
            ),
            1 => {
                let above = if *must_act == task.author {
                    self.staff.clone()
                } else {
                    [task.author.clone()].into()
                };
                (
                    Event::FollowUpEscalated,
                    NoticeKind::FollowUpEscalated,
                    above,
                )
            }
            _ => return None,
        };
        audience
            .iter()
            .for_each(|account| self.tell(account, &task, kind));
        self.events.push((task.id, event, None));
        task.follow_ups.push(self.now);
        self.tasks.insert(task.id, task);
        Some(())
    }

    pub(super) fn purge(&mut self, purge: Purge) -> i64 {
        let unfinished = self.tasks.values().filter(|task| !task.is_finished());
        let spared = unfinished.flat_map(|task| self.ancestors(task));
        let spared = Vec::from_iter(spared.map(|ancestor| ancestor.id));
        let goes = |id: &TaskId, task: &mut Task| match purge {
            _ if spared.contains(id) => false,
            Purge::Trash => task.trashed,
            Purge::Finished => task.is_finished(),
            Purge::FinishedBy(time) => task.is_finished() && task.updated_at <= time,
        };
        let gone: Vec<_> = self.tasks.extract_if(.., goes).map(|(id, _)| id).collect();
        for task in self.tasks.values_mut() {
            task.blocked_by.retain(|id| !gone.contains(id));
            task.after.retain(|id| !gone.contains(id));
            task.parent.take_if(|id| gone.contains(id));
        }
        self.unread.retain(|notice| !gone.contains(&notice.task));
        gone.len() as i64
    }
}
