//! The thread of `work` that calls the queue.
//!
//! Its loop is here, over the `state`. `turn` has its writes for each `slot` in use, `slot_threads`
//! run the commands, and `waiting` is what happens between turns. `batching` lets quick commands share
//! a turn, `ending` decides when to stop, `registration` keeps the worker in the register, and
//! `given_back` keeps it from spinning on one task.
//!
//! Its own deadlines are by the monotonic clock. Every other time is the queue's.

mod batching;
mod ending;
mod given_back;
mod registration;
mod slot;
mod slot_threads;
mod state;
mod turn;
mod waiting;

use std::collections::BTreeMap;
use std::thread::Builder;
use std::time::Instant;

use self::given_back::GivenBack;
use self::registration::Registration;
use self::slot_threads::SlotThreads;
use self::state::{Dispatcher, ReadyTasks};
use super::attempt::launcher::Launcher;
use super::config::Config;
use super::process::{Signals, reap_orphans};
use super::reporting::{self, Notification, Observer, Outbox};
use crate::error::{Code, OrCannot, Result};
use crate::queue::{Queue, Verdict};
use crate::retry::{self, unless_transient};

pub struct WorkSummary {
    /// The signals that arrived while the worker ran.
    pub signals: Signals,
    /// Whether too many attempts failed in a row.
    pub halted: bool,
    /// How the batch ended, if the worker stayed that long.
    pub verdict: Option<Verdict>,
}

pub fn work(queue: &Queue, config: &Config, observer: &mut dyn Observer) -> Result<WorkSummary> {
    let signals = Signals::listen()?;
    let (outbox, delivery) = reporting::channel();
    std::thread::scope(|threads| {
        let delivering = Builder::new()
            .spawn_scoped(threads, || delivery.run(observer))
            .or_cannot("start a thread")?;
        let finished = dispatch(queue, config, signals, outbox)?;
        delivering.join().unwrap_or(Ok(()))?;
        Ok(finished)
    })
}

fn dispatch(
    queue: &Queue,
    config: &Config,
    signals: Signals,
    outbox: Outbox,
) -> Result<WorkSummary> {
    let launcher = Launcher::new(config, queue.location(), signals.clone(), outbox)?;
    let (mut most_jobs, mut warnings) = (config.most_jobs(), Vec::new());
    if let Some(shortage) = launcher.supervisor.file_limit.shortage {
        most_jobs = shortage.most_commands;
        warnings.push(format!(
            "the limit of {} open files (ulimit -Hn) allows only {most_jobs} commands at once",
            shortage.limit
        ));
    }
    std::thread::scope(|threads| {
        let mut dispatcher = Dispatcher {
            queue,
            config,
            signals: &signals,
            outbox: &launcher.outbox,
            threads: SlotThreads::new(threads, &launcher),
            watch: queue.watch(&config.wanted.lanes)?,
            commits: queue.watch(&[])?,
            checked: Instant::now(),
            needs_check: false,
            is_cut_off: false,
            unanswered: None,
            registration: Registration::new(config, queue.now()),
            jobs: config.jobs,
            most_jobs,
            warnings,
            slots: BTreeMap::new(),
            ready: ReadyTasks::Likely,
            claimed_any: false,
            was_suspended: false,
            coming_back: Vec::new(),
            given_back: GivenBack::default(),
            failures_in_a_row: 0,
            next_end_check: Some(Instant::now()),
            earliest_end_check: Instant::now(),
            verdict: None,
            fault: None,
        };
        let outcome = dispatcher.run();
        // Claims that are no longer renewed will go to other workers, so nothing may run on.
        for slot in dispatcher.slots.values() {
            slot.held.control.end();
            slot.held.control.resume();
        }
        let left = dispatcher.leave();
        outcome?;
        if let Some(fault) = dispatcher.fault.take() {
            return Err(fault);
        }
        left?;
        Ok(WorkSummary {
            signals: signals.clone(),
            halted: dispatcher.is_halted(),
            verdict: dispatcher.verdict,
        })
    })
}

impl Dispatcher<'_, '_> {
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
                std::thread::sleep(retry::PAUSE);
            } else if !must_ask_again {
                self.sleep();
            }
            self.take_in_exits();
            reap_orphans();
            if !must_ask_again {
                self.wait_for_more_exits();
                self.take_in_news()?;
            }
        }
    }

    /// Returns whether the turn was made. After a failure the commands run on, and it is made again.
    fn try_turn(&mut self) -> Result<bool> {
        let outcome = self.renew_past_the_lock().and_then(|()| self.turn());
        let was_cut_off = std::mem::take(&mut self.is_cut_off);
        if let Err(error) = &outcome
            && error.code == Code::Unreachable
        {
            self.is_cut_off = true;
            if !was_cut_off {
                self.outbox
                    .send(Notification::Warning(format!("{error}; trying again")));
            }
        }
        Ok(unless_transient(outcome)?.is_some())
    }

    /// Leaves the register. A worker shows as lost if the server is away, or the file is busy after
    /// a signal.
    fn leave(&mut self) -> Result<()> {
        while self.registration.is_registered() {
            match self.queue.leave() {
                Ok(jobs) => self.note_leaving(jobs),
                Err(error) if error.code == Code::Busy && self.signals.count() == 0 => {}
                Err(error) if error.code.is_transient() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
