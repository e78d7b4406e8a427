//! `work`: one connection that claims and records, and a thread for each running command.
//!
//! Each transaction records the outcomes that have come in, renews leases and claims for the free slots together, so
//! a task costs less than one sync although every outcome is durable.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread::Builder;
use std::time::Instant;

use super::crew::{Crew, Exit, Job, Workshop};
use super::guardian::Guardian;
use super::outcome::{self, Verdict};
use super::program::{Program, Unlaunched};
use super::reporting::{self, News, Observer, Outbox, Report};
use super::signals::Signals;
use super::supervisor::{Ended, Supervisor};
use super::tenure::{CHECK_INTERVAL, Tenure};
use crate::error::{Attempt, Error, Result, unless_busy};
use crate::keyword::Keyword;
use crate::model::{Action, Event, Json, Request, Secret, TaskId, Terms, Wanted};
use crate::queue::{Queue, Watch, Writer};
use crate::time::{Span, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Once,
    Drain,
    Forever,
}

pub struct Plan {
    pub wanted: Wanted,
    pub program: Program,
    pub jobs: usize,
    pub mode: Mode,
    pub lease: Span,
    pub backoff: Span,
    pub timeout: Option<Span>,
    pub grace: Span,
    /// Whether the observer gets the commands' output.
    pub with_output: bool,
    /// Whether it hears of attempts that succeeded. Waking its thread for each has a cost.
    pub with_successes: bool,
    /// Whether each report carries the whole task.
    pub with_views: bool,
}

/// An attempt from its claim until its outcome is on record.
#[derive(Clone)]
struct Slot {
    tenure: Tenure,
    /// Set once the command's process group is gone.
    outcome: Option<Request>,
}

struct Launch {
    tenure: Tenure,
    token: Secret,
    payload: Option<Json>,
}

struct Pool<'scope, 'env> {
    queue: &'env Queue,
    plan: &'env Plan,
    signals: &'env Signals,
    crew: Crew<'scope, 'env>,
    outbox: Outbox,
    slots: BTreeMap<usize, Slot>,
    /// The last claim found nothing, and nothing has happened since.
    starved: bool,
    claimed_any: bool,
    /// Tasks that failed here, whose retries a drain waits for.
    retrying: Vec<TaskId>,
    /// Stops the claiming, and is returned once the running commands are over.
    fault: Option<Error>,
}

/// Returns the signals that arrived meanwhile.
pub fn work(queue: &Queue, plan: &Plan, observer: &mut dyn Observer) -> Result<Signals> {
    let signals = Signals::listen()?;
    let (outbox, delivery) = reporting::channel();
    std::thread::scope(|threads| {
        let delivering = Builder::new().spawn_scoped(threads, || delivery.run(observer)).trying("start a thread")?;
        run_pool(queue, plan, signals.clone(), outbox).and(delivering.join().unwrap_or(Ok(()))).map(|()| signals)
    })
}

fn run_pool(queue: &Queue, plan: &Plan, signals: Signals, outbox: Outbox) -> Result<()> {
    let supervisor = Supervisor {
        timeout: plan.timeout,
        grace: plan.grace,
        echo: plan.with_output.then(|| outbox.clone()),
        terminal: None,
        signals,
        signals_to_stop: 2,
    };
    let (guardian, (exits, arrivals)) = (Guardian::start(plan.jobs)?, mpsc::channel());
    let workshop =
        Workshop { program: &plan.program, queue: queue.path(), supervisor: &supervisor, guardian: &guardian, exits };
    std::thread::scope(|threads| {
        let mut pool = Pool {
            queue,
            plan,
            signals: &supervisor.signals,
            crew: Crew::new(threads, &workshop),
            outbox,
            slots: BTreeMap::new(),
            starved: false,
            claimed_any: false,
            retrying: Vec::new(),
            fault: None,
        };
        let outcome = pool.run(&arrivals);
        // Claims that can no longer be renewed will go to other workers, so their commands must not run on.
        pool.slots.values().for_each(|slot| slot.tenure.stop.press());
        outcome
    })
}

impl Pool<'_, '_> {
    fn run(&mut self, arrivals: &mpsc::Receiver<Exit>) -> Result<()> {
        let mut watch = self.queue.watch()?;
        let (mut checked, mut unchecked_news) = (Instant::now(), false);
        loop {
            if self.needs_to_write() {
                unless_busy(self.turn(&mut watch))?;
            }
            if unchecked_news && checked.elapsed() >= CHECK_INTERVAL && !self.slots.is_empty() {
                let check =
                    self.queue.read(|reader| self.slots.values_mut().try_for_each(|slot| slot.tenure.check(reader)));
                (checked, unchecked_news) = (Instant::now(), unless_busy(check)?.is_none());
            }
            self.outbox.set_state(self.slots.len(), self.is_stopping());
            if self.slots.is_empty() && unless_busy(self.is_over())? == Some(true) {
                return self.fault.take().map_or(Ok(()), Err);
            }
            for (slot, ended) in arrivals.recv_timeout(Watch::INTERVAL).into_iter().chain(arrivals.try_iter()) {
                self.note_exit(slot, ended);
            }
            if watch.has_news()? {
                (self.starved, unchecked_news) = (false, true);
            }
        }
    }

    fn is_stopping(&self) -> bool {
        self.fault.is_some() || self.outbox.is_broken() || self.signals.count() > 0
    }

    /// How many commands may be running after the next transaction.
    fn capacity(&self) -> usize {
        match self.plan.mode {
            _ if self.is_stopping() => 0,
            Mode::Once => usize::from(!self.claimed_any),
            Mode::Drain | Mode::Forever => self.plan.jobs,
        }
    }

    fn free_slots(&self, running: usize) -> usize {
        if self.outbox.is_backed_up() { 0 } else { self.capacity().saturating_sub(running) }
    }

    fn needs_to_write(&self) -> bool {
        let now = Timestamp::now();
        let can_claim = !self.starved && self.free_slots(self.slots.len()) > 0;
        can_claim || self.slots.values().any(|slot| slot.outcome.is_some() || slot.tenure.is_renewal_due(now))
    }

    fn is_over(&mut self) -> Result<bool> {
        if self.capacity() == 0 || !self.starved || self.plan.mode == Mode::Forever {
            return Ok(self.capacity() == 0);
        }
        self.queue.read(|reader| {
            while let Some(&id) = self.retrying.last()
                && !reader.is_coming_back(id, &self.plan.wanted)?
            {
                self.retrying.pop();
            }
            Ok(self.retrying.is_empty())
        })
    }

    fn note_exit(&mut self, number: usize, ended: Result<Ended, Unlaunched>) {
        if let Err(Unlaunched::Worker(error)) = &ended {
            self.fault.get_or_insert_with(|| error.clone());
        }
        let shutting_down = self.signals.count() > 0;
        if let Some(slot) = self.slots.get_mut(&number) {
            slot.outcome = Some(outcome::request(&slot.tenure.task, ended, shutting_down, self.plan.backoff));
        }
    }

    /// The slots are changed on a copy, so a transaction that fails leaves everything to be done again.
    fn turn(&mut self, watch: &mut Watch) -> Result<()> {
        let mut slots = self.slots.clone();
        let (reports, launches, starved) = self.queue.write(|writer| {
            let over = slots.extract_if(.., |_, slot| slot.outcome.is_some());
            let reports = over.map(|(_, slot)| self.record(writer, slot)).collect::<Result<Vec<_>>>()?;
            for slot in slots.values_mut().filter(|slot| slot.tenure.is_renewal_due(writer.context.now)) {
                slot.tenure.renew(writer, true)?;
            }
            let free = self.free_slots(slots.len());
            let launches = self.claim(writer, &slots, free)?;
            let starved = launches.len() < free;
            Ok((reports, launches, starved))
        })?;
        self.slots = slots;
        launches.into_iter().for_each(|launch| self.launch(launch));
        for report in reports {
            if report.verdict == Verdict::WillRetry && self.plan.mode == Mode::Drain {
                self.retrying.push(report.task.id);
            }
            if report.verdict != Verdict::Done || self.plan.with_successes {
                self.outbox.send(News::Ended(Box::new(report)));
            }
        }
        self.starved = false;
        if starved {
            watch.expect_deadline()?;
            self.starved = true;
        }
        Ok(())
    }

    fn record(&self, writer: &Writer, Slot { mut tenure, outcome }: Slot) -> Result<Report> {
        let is_failure = matches!(outcome, Some(Request { action: Action::Fail { .. }, .. }));
        let (verdict, reason, after) = match outcome.map_or(Ok(None), |request| tenure.act(writer, request))? {
            Some(task) => (Verdict::of(Some(task.status), is_failure, false), task.last_error.clone(), Some(task)),
            None => {
                let ending = tenure.ending.as_ref();
                let is_failure = ending.is_some_and(|entry| entry.event == Event::Failed);
                let verdict = Verdict::of(ending.and_then(|entry| entry.to_status), is_failure, tenure.is_lost());
                let reason = ending.map(|entry| entry.note.as_deref().unwrap_or(entry.event.as_str()).to_owned());
                (verdict, reason, writer.task(tenure.task.id).ok())
            }
        };
        let view = after.filter(|_| self.plan.with_views).map(|task| writer.view(task)).transpose()?;
        Ok(Report { task: tenure.task, verdict, reason, view })
    }

    fn claim(&self, writer: &Writer, running: &BTreeMap<usize, Slot>, most: usize) -> Result<Vec<Launch>> {
        let mut launches = Vec::new();
        if most == 0 {
            return Ok(launches);
        }
        writer.upkeep()?;
        let since = writer.log_position()?;
        let wanted =
            Wanted { except: running.values().map(|slot| slot.tenure.task.id).collect(), ..self.plan.wanted.clone() };
        let terms = Terms { lease: Some(self.plan.lease), ..Terms::default() };
        while launches.len() < most
            && let Some((task, token)) = writer.claim_next(&wanted, terms)?
        {
            let payload = writer.texts(&task)?.payload;
            launches.push(Launch { tenure: Tenure::new(task, token.hash(), since), token, payload });
        }
        Ok(launches)
    }

    fn launch(&mut self, Launch { tenure, token, payload }: Launch) {
        let number = (0..).find(|number| !self.slots.contains_key(number)).unwrap_or_default();
        let job = Job { task: tenure.task.clone(), token, payload, stop: tenure.stop.clone() };
        self.claimed_any = true;
        self.slots.insert(number, Slot { tenure, outcome: None });
        if let Err(error) = self.crew.start(number, job) {
            self.note_exit(number, Err(Unlaunched::Worker(error)));
        }
    }
}
