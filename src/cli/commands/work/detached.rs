//! The worker that `--start` leaves in the background.
//!
//! `--start` runs `work --detached`. That either enters the register and detaches, or finds a stand-in,
//! resizes it and exits.

use std::ffi::OsString;
use std::process::Command;

use super::trust::TrustFlags;
use crate::cli::{Session, background};
use crate::error::Result;
use crate::json;
use crate::model::{Origin, Outlook, Setup, SlotEnv, Wanted, Worker};
use crate::queue::{Heartbeat, Queue};
use crate::retry;
use crate::secrets::slot_locks;

/// The flags that `--start` passes on to its worker.
pub struct WorkerFlags<'a> {
    pub jobs: Option<u16>,
    pub slot_env: Option<&'a SlotEnv>,
    pub trust: &'a TrustFlags,
    /// Each of these is one word, like `--lease=5m`.
    pub others: Vec<OsString>,
}

impl WorkerFlags<'_> {
    pub fn jobs(&self) -> Result<u32> {
        match (self.jobs.map(u32::from), self.slot_env) {
            (Some(jobs), Some(slot_env)) => slot_env.require_room_for(jobs).map(|()| jobs),
            (None, Some(slot_env)) => Ok(slot_env.values.len() as u32),
            (jobs, None) => Ok(jobs.unwrap_or(1)),
        }
    }

    pub fn setup(&self) -> Result<Setup> {
        let lock_folder = self.slot_env.map(|_| slot_locks::folder()).transpose()?;
        Ok(Setup {
            slot_env: self.slot_env.cloned(),
            lock_folder: lock_folder.unwrap_or_default(),
            flags: Vec::from_iter(self.others.iter().map(|flag| flag.display().to_string())),
        })
    }

    /// What the worker first says of itself.
    pub fn heartbeat(&self, queue: &Queue, origin: Origin, wanted: Wanted) -> Result<Heartbeat> {
        Ok(Heartbeat {
            wanted,
            jobs: self.jobs()?,
            outlook: Outlook::Stays,
            origin,
            setup: self.setup()?,
            started_at: queue.now(),
        })
    }
}

/// A worker that is to run in the background, unless it has a stand-in.
pub struct Detached<'a> {
    queue: &'a Queue,
    heartbeat: Heartbeat,
    flags: WorkerFlags<'a>,
}

impl<'a> Detached<'a> {
    pub fn new(
        queue: &'a Queue,
        origin: Origin,
        mut wanted: Wanted,
        flags: WorkerFlags<'a>,
    ) -> Result<Self> {
        wanted.commands_of = flags.trust.check(queue)?;
        Ok(Self {
            queue,
            heartbeat: flags.heartbeat(queue, origin, wanted)?,
            flags,
        })
    }

    pub fn stand_in(&self) -> Result<Option<Worker>> {
        let resize = self.flags.jobs.is_some();
        retry::while_busy(|| self.queue.find_stand_in(&self.heartbeat, resize))
    }

    /// Starts the worker, or resizes its stand-in, and returns the id of any process that this took.
    /// With nothing to change it only reads, since cron asks every minute.
    pub fn start(&self, session: &Session) -> Result<Option<u32>> {
        let Heartbeat { origin, jobs, .. } = self.heartbeat;
        let resize = self.flags.jobs.is_some();
        if let Some(found) = self.stand_in()?
            && !(resize && found.is_resized_by(origin, jobs))
        {
            if resize && found.jobs != jobs {
                session.remark(&format!(
                    "Your worker {} already takes these commands. That worker keeps --jobs {}.",
                    found.pid, found.jobs
                ));
            }
            return Ok(None);
        }
        background::start(self.queue, |command| self.add_arguments(command)).map(Some)
    }

    /// As `start`, and says which worker is now running.
    pub fn start_and_confirm(&self, session: &Session) -> Result<()> {
        let launched = self.start(session)?;
        let id = self.stand_in()?.map(|worker| worker.id);
        let workers = self.queue.workers()?;
        let Some(summary) = workers.iter().find(|one| Some(one.worker.id) == id) else {
            return Err(background::cannot_start("the worker ended at once")
                .hint("run the same line without --start to see why"));
        };
        let Worker { pid, jobs, .. } = summary.worker;
        let (mut json, started) = (json::worker(summary), launched == Some(pid));
        json["started"] = started.into();
        let state = if started { "has started" } else { "is running" };
        session.confirm(&json, &format!("Worker {pid} {state}, with --jobs {jobs}"))
    }

    fn add_arguments(&self, command: &mut Command) {
        let (wanted, flags) = (&self.heartbeat.wanted, &self.flags);
        command.args(["work", "--commands", "--quiet"]);
        if let (Origin::ForLane, [lane]) = (self.heartbeat.origin, &wanted.lanes[..]) {
            command.arg(format!("--detached={lane}"));
        } else {
            command.arg("--detached");
            command.args(wanted.lanes.iter().map(|lane| format!("--lane={lane}")));
            command.args(wanted.kinds.iter().map(|kind| format!("--type={kind}")));
        }
        command.args(flags.jobs.map(|jobs| format!("--jobs={jobs}")));
        command.args(flags.slot_env.map(|values| format!("--slot-env={values}")));
        command.args((flags.trust.trust.iter()).map(|account| format!("--trust={account}")));
        command.args(&flags.others);
    }
}

/// Enters the new worker's own process in the register, and returns whether it is needed.
pub fn enlist(queue: &Queue, heartbeat: &Heartbeat, resize: bool) -> Result<bool> {
    if !retry::while_busy(|| queue.enlist(heartbeat, resize))? {
        return Ok(false);
    }
    background::detach()?;
    Ok(true)
}
