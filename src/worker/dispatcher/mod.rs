//! The thread of `work` that calls the queue.
//!
//! Its loop is here, over the `state`. `turn` has its writes for each `open_attempt`, the `slots` run the
//! commands, and `waiting` is what happens between turns. `ending` decides when to stop, `registration`
//! keeps the worker in the register, and `given_back` keeps it from spinning on one task. `values`
//! hands out those of `--slot-env`, and `chores` has what `sweep` would otherwise do.
//!
//! Its own deadlines are by the monotonic clock. Every other time is the queue's.

pub mod chores;
mod ending;
mod given_back;
mod open_attempt;
mod registration;
mod slots;
mod state;
mod turn;
mod values;
mod waiting;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use self::chores::Chores;
use self::given_back::GivenBack;
use self::open_attempt::Serial;
use self::slots::Slots;
use self::state::{Dispatcher, ReadyTasks};
use self::values::Values;
use super::attempt::launcher::Launcher;
use super::config::Config;
use super::process::{Signals, reap_orphans};
use super::reporting::{self, Notification, Observer};
use crate::error::{Code, Result};
use crate::model::ahead::Pace;
use crate::model::{Origin, Outlook};
use crate::queue::{Queue, Verdict};
use crate::retry::{self, unless_transient};

pub struct WorkSummary {
    /// The signals that arrived while the worker ran.
    pub signals: &'static Signals,
    /// Whether too many attempts failed in a row.
    pub halted: bool,
    /// Whether the worker left because the register said that it was to stop.
    pub stopped: bool,
    /// How the batch ended, if the worker stayed that long.
    pub verdict: Option<Verdict>,
}

pub fn work(queue: &Queue, config: &Config, observer: &mut dyn Observer) -> Result<WorkSummary> {
    let signals = Signals::listen()?;
    reporting::with_outbox(observer, |outbox| {
        let launcher = Launcher::new(config, queue.location(), signals, outbox)?;
        dispatch(queue, config, &launcher)
    })
}

fn dispatch(queue: &Queue, config: &Config, launcher: &Launcher) -> Result<WorkSummary> {
    let (most_jobs, warning) = launcher.supervisor.file_limit.shortage.clone().unzip();
    std::thread::scope(|threads| {
        let mut dispatcher = Dispatcher {
            queue,
            config,
            launcher,
            signals: launcher.supervisor.signals,
            outbox: &launcher.outbox,
            slots: Slots::new(threads, launcher),
            values: Values::default(),
            watch: queue.watch(&config.wanted.lanes)?,
            commits: queue.watch(&[])?,
            checked: Instant::now(),
            needs_check: false,
            is_cut_off: false,
            unanswered: None,
            started_at: queue.now(),
            registered: (config.origin != Origin::ByHand)
                .then_some((Instant::now(), Outlook::Stays)),
            is_waiting: false,
            jobs: config.jobs,
            most_jobs: most_jobs.unwrap_or(config.most_jobs()),
            warning,
            attempts: BTreeMap::new(),
            last_serial: Serial::default(),
            pace: Pace::default(),
            ready: ReadyTasks::Likely,
            was_suspended: false,
            coming_back: Vec::new(),
            given_back: GivenBack::default(),
            failures_in_a_row: 0,
            next_end_check: Some(Instant::now()),
            earliest_end_check: Instant::now(),
            verdict: None,
            chores: Chores::new(config.mode),
        };
        let outcome = dispatcher.run();
        // Claims that are no longer renewed will go to other workers, so nothing may run on.
        dispatcher.slots.give_back();
        for open in dispatcher.attempts.values() {
            open.held.control.end();
            open.held.control.resume();
        }
        let stopped = launcher.must_stop.load(SeqCst);
        let left = dispatcher.leave_for_good();
        outcome?;
        if let Some(fault) = launcher.fault.get() {
            return Err(fault.clone());
        }
        left?;
        Ok(WorkSummary {
            signals: dispatcher.signals,
            halted: dispatcher.is_halted(),
            stopped,
            verdict: dispatcher.verdict,
        })
    })
}

impl Dispatcher<'_, '_> {
    fn run(&mut self) -> Result<()> {
        loop {
            self.lock_values()?;
            // A lease is safe only while its holder is queueing for the lock.
            let must_ask_again = self.needs_turn() && !self.try_turn()?;
            if self.signals.wants_suspension() {
                self.take_in_exits();
                // Outcomes are recorded first, and claims ahead given back, unless the queue does not answer.
                if !must_ask_again && self.attempts.values().any(|open| open.exit.is_some()) {
                    continue;
                }
                let attempts = self.attempts.values();
                let commands = Vec::from_iter(attempts.map(|open| &*open.held.control));
                self.signals.suspend_with(&commands);
                self.was_suspended = true;
                continue;
            }
            if !must_ask_again {
                chores::purge_if_owed(self.queue)?;
            }
            self.report_state();
            if self.attempts.is_empty() && unless_transient(self.is_over())? == Some(true) {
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
                self.take_in_news()?;
                self.chores.run_if_due(self.queue)?;
            }
        }
    }

    /// Returns whether the turn was made. After a failure the commands run on, and it is made again.
    fn try_turn(&mut self) -> Result<bool> {
        let outcome = self.renew_past_the_lock().and_then(|()| self.turn());
        match &outcome {
            Err(error) if error.code == Code::Unreachable => {
                if !self.is_cut_off {
                    let warning = format!("{error}; trying again");
                    self.outbox.send(Notification::Warning(warning));
                }
                self.is_cut_off = true;
            }
            _ => self.is_cut_off = false,
        }
        Ok(unless_transient(outcome)?.is_some())
    }
}
