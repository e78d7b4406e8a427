//! The thread of `work` that calls the queue.
//!
//! Its loop is here. `turn` has its writes, over each `slot` in use, and `waiting` is what
//! it does in between. `company` lets quick commands share a turn, `ending` decides when it is over,
//! `presence` keeps it in the register of workers, and `given_back` keeps it from spinning on one task.
//!
//! Its own deadlines are by the monotonic clock. Every other time is the queue's.

mod company;
mod ending;
mod given_back;
mod presence;
mod slot;
mod turn;
mod waiting;

use std::collections::BTreeMap;
use std::thread::Builder;
use std::time::Instant;

use self::given_back::GivenBack;
use self::presence::Presence;
use self::slot::Slot;
use super::launcher::{Exit, Launcher};
use super::plan::{Mode, Plan};
use super::process::{Signals, reap_orphans};
use super::reporting::{self, News, Observer, Outbox};
use super::slot_threads::SlotThreads;
use crate::error::{Code, Error, OrCannot, RETRY_PAUSE, Result, unless_transient};
use crate::model::TaskId;
use crate::queue::{Queue, Verdict, Watch};

pub struct Finished {
    /// Those that arrived meanwhile.
    pub signals: Signals,
    /// Too many attempts failed in a row.
    pub halted: bool,
    /// Set if it stayed until its batch was over.
    pub verdict: Option<Verdict>,
}

pub fn work(queue: &Queue, plan: &Plan, observer: &mut dyn Observer) -> Result<Finished> {
    let signals = Signals::listen()?;
    let (outbox, delivery) = reporting::channel();
    std::thread::scope(|threads| {
        let delivering = Builder::new()
            .spawn_scoped(threads, || delivery.run(observer))
            .or_cannot("start a thread")?;
        let finished = run_pool(queue, plan, signals, outbox)?;
        delivering.join().unwrap_or(Ok(()))?;
        Ok(finished)
    })
}

fn run_pool(queue: &Queue, plan: &Plan, signals: Signals, outbox: Outbox) -> Result<Finished> {
    let launcher = Launcher::new(plan, queue.location(), signals.clone(), outbox)?;
    let (mut most_jobs, mut warnings) = (plan.most_jobs(), Vec::new());
    if let Some(shortage) = launcher.shortage() {
        most_jobs = shortage.most_commands;
        warnings.push(format!(
            "the limit of {} open files (ulimit -Hn) allows only {most_jobs} commands at once",
            shortage.limit
        ));
    }
    std::thread::scope(|threads| {
        let mut pool = Pool {
            queue,
            plan,
            signals: &signals,
            outbox: &launcher.outbox,
            threads: SlotThreads::new(threads, &launcher),
            watch: queue.watch_for(&plan.wanted)?,
            commits: queue.watch()?,
            checked: Instant::now(),
            is_check_owed: false,
            is_cut_off: false,
            unanswered: None,
            presence: Presence::new(plan, queue.now()),
            jobs: plan.jobs,
            most_jobs,
            warnings,
            slots: BTreeMap::new(),
            supply: Supply::Likely,
            claimed_any: false,
            was_suspended: false,
            coming_back: Vec::new(),
            given_back: GivenBack::default(),
            failures_in_a_row: 0,
            next_judgement: Some(Instant::now()),
            rest_until: Instant::now(),
            verdict: None,
            fault: None,
        };
        let outcome = pool.run();
        // Claims that are no longer renewed will go to other workers, so nothing may run on.
        for slot in pool.slots.values() {
            slot.held.control.end();
            slot.held.control.resume();
        }
        let left = pool.leave();
        outcome?;
        if let Some(fault) = pool.fault.take() {
            return Err(fault);
        }
        left?;
        Ok(Finished {
            signals: signals.clone(),
            halted: pool.is_halted(),
            verdict: pool.verdict,
        })
    })
}

/// What is known of the tasks that are ready.
#[derive(Clone, Copy, PartialEq)]
enum Supply {
    Likely,
    /// There are none, but for one that was given back and is due at this time.
    Starved(Option<Instant>),
}

struct Pool<'scope, 'env> {
    queue: &'env Queue,
    plan: &'env Plan,
    signals: &'env Signals,
    outbox: &'env Outbox,
    threads: SlotThreads<'scope, 'env>,
    /// For tasks to claim.
    watch: Watch<'env>,
    /// For whatever others do to the claims that are held.
    commits: Watch<'env>,
    checked: Instant,
    is_check_owed: bool,
    /// The latest turn could not reach the queue's server.
    is_cut_off: bool,
    /// The latest turn, if it failed. It may have committed all the same.
    unanswered: Option<turn::Asked>,
    presence: Presence,
    /// How many are asked for, which may change for a detached worker.
    jobs: usize,
    /// How many the process has room for.
    most_jobs: usize,
    /// Warnings that are held back until the first task starts, so that a run in vain is silent.
    warnings: Vec<String>,
    slots: BTreeMap<usize, Slot>,
    supply: Supply,
    claimed_any: bool,
    /// The commands stay suspended until their claims have been renewed.
    was_suspended: bool,
    /// Tasks that failed or were given back here, which a drain waits for.
    coming_back: Vec<TaskId>,
    given_back: GivenBack,
    failures_in_a_row: usize,
    /// When to ask whether the batch is over. `None` while nothing has changed since it was not.
    next_judgement: Option<Instant>,
    rest_until: Instant,
    verdict: Option<Verdict>,
    /// Stops the claiming, and is returned once the running commands are over.
    fault: Option<Error>,
}

impl Pool<'_, '_> {
    fn run(&mut self) -> Result<()> {
        loop {
            // A lease is safe only while its holder is queueing for the lock.
            let must_ask_again = self.needs_turn() && !self.try_turn()?;
            if self.signals.wants_suspension() {
                let slots = self.slots.values();
                let commands = Vec::from_iter(slots.map(|slot| &slot.held.control));
                self.signals.suspend_with(&commands);
                self.was_suspended = true;
                continue;
            }
            self.outbox.set_state(self.slots.len(), self.is_stopping());
            if self.slots.is_empty() && unless_transient(self.is_over())? == Some(true) {
                return Ok(());
            }
            if self.is_cut_off && must_ask_again {
                std::thread::sleep(RETRY_PAUSE);
            } else if !must_ask_again {
                self.sleep();
            }
            self.take_in_exits();
            reap_orphans();
            if !must_ask_again {
                self.wait_for_company();
                self.take_in_news()?;
            }
        }
    }

    /// Whether it was made. If not, the commands run on, and it is made again.
    fn try_turn(&mut self) -> Result<bool> {
        let outcome = self.renew_past_the_lock().and_then(|()| self.turn());
        let was_cut_off = std::mem::take(&mut self.is_cut_off);
        if let Err(error) = &outcome
            && error.code == Code::Unreachable
        {
            self.is_cut_off = true;
            if !was_cut_off {
                self.outbox
                    .send(News::Warning(format!("{error}; trying again")));
            }
        }
        Ok(unless_transient(outcome)?.is_some())
    }

    fn is_halted(&self) -> bool {
        let limit = self.plan.halt_after;
        limit.is_some_and(|limit| self.failures_in_a_row >= limit)
    }

    fn is_stopping(&self) -> bool {
        self.fault.is_some() || self.outbox.is_broken() || self.signals.count() > 0
    }

    /// How many commands may be running after the next turn.
    fn capacity(&self) -> usize {
        match self.plan.mode {
            _ if self.is_stopping() || self.is_halted() => 0,
            Mode::Once => usize::from(!self.claimed_any),
            _ => self.jobs.clamp(1, self.most_jobs),
        }
    }

    fn note_exit(&mut self, number: usize, exit: Exit) {
        if self.fault.is_none() {
            self.fault = exit.fault;
        }
        if let Some(slot) = self.slots.get_mut(&number) {
            slot.outcome = Some(exit.outcome);
        }
    }
}
