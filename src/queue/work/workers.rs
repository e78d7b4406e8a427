//! The register of workers. A worker enters it, says now and then that it is still there, and
//! leaves. One that never left is lost.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::{
    Liveness, Name, Outlook, Status, StopRequest, Task, TaskId, WaitReason, Worker, WorkerId,
    WorkerNeed, is_among_lanes, register,
};
use crate::queue::reports::liveness;
use crate::queue::store::WorkerChange;
use crate::queue::transaction::once;
use crate::queue::{Heartbeat, Queue, Reader, Transaction, Writer};
use crate::selection::as_listed;

/// No row has this id, so a caller who is no worker matches none.
const NO_WORKER: WorkerId = WorkerId(0);

#[derive(Debug)]
pub struct WorkerSummary {
    pub worker: Worker,
    /// The worker did not leave, and is dead or has long been silent.
    pub lost: bool,
    /// The tasks that it holds, and that the caller may see.
    pub running: Vec<TaskId>,
}

impl Queue {
    /// The workers in the register, oldest first.
    pub fn workers(&self) -> Result<Vec<WorkerSummary>> {
        self.read(|reader| reader.workers())
    }

    /// Whether other users can change the queue's rows, and so forge the author of a command.
    pub fn others_can_write(&self) -> Result<bool> {
        self.store.logins().others_can_write()
    }

    /// Whether a live worker holds `task`, or would take it once nothing holds it back.
    pub fn is_served(&self, task: &Task) -> Result<bool> {
        self.read(|reader| {
            if let Some(worker) = task.claim.as_ref().and_then(|claim| claim.worker) {
                return reader.is_worker_live(worker);
            }
            Ok(reader.live_workers()?.any(|worker| worker.would_take(task)))
        })
    }

    /// Finds the worker that makes a `new` one needless, by the rule of `register::stand_in`.
    pub fn find_stand_in(&self, new: &Heartbeat, resize: bool) -> Result<Option<Worker>> {
        self.read(|reader| Ok(reader.stand_in(new, resize)?.cloned()))
    }

    /// Enters this worker in the register unless it has a stand-in, and returns whether it did. So of
    /// any number that start at once, one stays. With `resize`, the stand-in gets this one's jobs.
    pub fn enlist(&self, new: &Heartbeat, resize: bool) -> Result<bool> {
        self.write_alone(self.permit_any_caller()?, |writer| {
            let Some(found) = writer.stand_in(new, resize)? else {
                return writer.beat(new).map(|()| true);
            };
            let (id, jobs) = (found.id, new.jobs);
            if resize && found.is_resized_by(new.origin, jobs) {
                writer.change_worker(WorkerChange::Resize { id, jobs })?;
            }
            Ok(false)
        })
    }

    /// Asks workers to finish their commands and leave, and returns those that were asked.
    pub fn stop_workers(&self, request: &StopRequest) -> Result<Vec<WorkerSummary>> {
        self.write_rows(|writer| {
            let mut summaries = writer.flush()?.workers()?;
            let all = summaries.iter().map(|one| (&one.worker, one.lost));
            let chosen = request.choose(all, &writer.context)?;
            let ids = Vec::from_iter(chosen.iter().map(|worker| worker.id));
            summaries.retain(|one| ids.contains(&one.worker.id));
            for WorkerSummary { worker, .. } in &mut summaries {
                worker.outlook = Outlook::Stopping;
                writer.change_worker(WorkerChange::Stop(worker.id))?;
            }
            Ok(summaries)
        })
    }

    /// This worker's entry in the register, where others may have resized it or asked it to stop.
    pub fn own_entry(&self) -> Result<Option<Worker>> {
        self.read(|reader| reader.store().worker(self.own_id()))
    }

    /// Takes this worker out of the register, and returns the entry that it had there.
    pub fn leave(&self) -> Result<Option<Worker>> {
        self.write_rows(|writer| {
            let entry = writer.store_as_saved().worker(self.own_id())?;
            writer.note_replacements()?;
            writer.change_worker(WorkerChange::Remove(self.own_id()))?;
            Ok(entry)
        })
    }

    pub(super) fn own_id(&self) -> WorkerId {
        self.worker.unwrap_or(NO_WORKER)
    }
}

/// Whether `live` workers serve every lane of a `lost` one, or those of them that are `selected`.
pub(in crate::queue) fn is_replaced<'a>(
    lost: &Worker,
    live: impl Iterator<Item = &'a Worker>,
    selected: &[Name],
) -> bool {
    let others = Vec::from_iter(live.filter(|other| other.does_the_work_of(lost)));
    let is_served = |lane: Option<&Name>| {
        let mut served = others.iter().map(|other| &other.wanted.lanes);
        served.any(|lanes| lanes.is_empty() || lane.is_some_and(|lane| lanes.contains(lane)))
    };
    let own = &lost.wanted.lanes;
    let mut lanes = as_listed(if own.is_empty() { selected } else { own });
    lanes.retain(|lane| is_among_lanes(selected, Some(lane)));
    // A worker that took from every lane is replaced only by another such.
    lost.replaced
        || is_served(None)
        || (!lanes.is_empty() && lanes.into_iter().map(Some).all(is_served))
}

impl Reader<'_> {
    pub fn workers(&self) -> Result<Vec<WorkerSummary>> {
        let store = self.store();
        let mut running: BTreeMap<WorkerId, Vec<TaskId>> = BTreeMap::new();
        store.each_task_of_a_worker(|task| {
            if let Some(worker) = task.claim.as_ref().and_then(|claim| claim.worker)
                && can_see(&task, &self.context)
            {
                running.entry(worker).or_default().push(task.id);
            }
            Ok(true)
        })?;
        let mut summaries = Vec::new();
        for (worker, lost) in self.registered_workers()?.iter().cloned() {
            if lost && worker.seen_at < Worker::forgotten_before(self.context.now) {
                continue;
            }
            let mut running = running.remove(&worker.id).unwrap_or_default();
            running.sort_unstable();
            summaries.push(WorkerSummary {
                worker,
                lost,
                running,
            });
        }
        Ok(summaries)
    }
}

impl Transaction<'_> {
    /// The workers, oldest first, each with whether it is lost. The register is read once in a
    /// transaction, since a list may show the tasks of many workers.
    pub fn registered_workers(&self) -> Result<&[(Worker, bool)]> {
        let load = || {
            let (own_birth, mut workers) = (liveness::own_birth(), Vec::new());
            for worker in self.store_as_saved().workers()? {
                let process = if worker.host == self.context.host {
                    liveness::of_process(worker.pid, worker.birth.as_deref(), own_birth.as_deref())
                } else {
                    Liveness::Unknown
                };
                let is_lost = worker.is_lost(process, self.context.now);
                workers.push((worker, is_lost));
            }
            Ok(workers)
        };
        once(&self.register, load).map(Vec::as_slice)
    }

    fn live_workers(&self) -> Result<impl Iterator<Item = &Worker>> {
        let all = self.registered_workers()?.iter();
        Ok(all.filter_map(|(worker, is_lost)| (!is_lost).then_some(worker)))
    }

    /// The worker that a command lacks, if it waits for nothing else.
    pub fn worker_need(&self, task: &Task, waits: &[WaitReason]) -> Result<Option<WorkerNeed>> {
        if task.runs_on.is_none() || task.status != Status::New || !waits.is_empty() {
            return Ok(None);
        }
        Ok(WorkerNeed::of(task, self.live_workers()?))
    }

    pub fn is_worker_live(&self, id: WorkerId) -> Result<bool> {
        Ok(self.live_workers()?.any(|worker| worker.id == id))
    }

    fn stand_in(&self, new: &Heartbeat, resize: bool) -> Result<Option<&Worker>> {
        register::stand_in(&self.as_worker(new), resize, self.live_workers()?)
    }

    fn as_worker(&self, heartbeat: &Heartbeat) -> Worker {
        Worker {
            id: self.context.worker.unwrap_or(NO_WORKER),
            account: self.context.caller.clone(),
            host: self.context.host.clone(),
            pid: std::process::id(),
            birth: liveness::own_birth(),
            wanted: heartbeat.wanted.clone(),
            jobs: heartbeat.jobs,
            outlook: heartbeat.outlook,
            origin: heartbeat.origin,
            setup: heartbeat.setup.clone(),
            started_at: heartbeat.started_at,
            seen_at: self.context.now,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            replaced: false,
        }
    }
}

impl Writer<'_> {
    pub fn beat(&self, heartbeat: &Heartbeat) -> Result<()> {
        let worker = self.as_worker(heartbeat);
        let seen_before = Worker::forgotten_before(self.context.now);
        self.change_worker(WorkerChange::Forget { seen_before })?;
        self.change_worker(WorkerChange::Beat(worker.into()))
    }

    /// A worker from cron is gone again in a moment, and the one that it replaced must not become a
    /// problem once more.
    fn note_replacements(&self) -> Result<()> {
        for (worker, is_lost) in self.registered_workers()? {
            if *is_lost && !worker.replaced && is_replaced(worker, self.live_workers()?, &[]) {
                self.change_worker(WorkerChange::MarkReplaced(worker.id))?;
            }
        }
        Ok(())
    }

    fn change_worker(&self, change: WorkerChange) -> Result<()> {
        self.change(0, |changes| changes.workers.push(change))
    }
}
