//! A run of `work`, as the queue knows it.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Account, Host, RunsOn, SlotEnv, Task, Wanted, WorkerId};
use crate::time::{Span, Timestamp};

/// A worker says about every 20 seconds that it is still there.
const LOST_AFTER: Span = Span::MINUTE;
const FORGOTTEN_AFTER: Span = Span::HOUR;

#[derive(Clone, Debug)]
pub struct Worker {
    pub id: WorkerId,
    pub account: Account,
    pub host: Host,
    pub pid: u32,
    /// The birth tells the worker's process from a later one with the same id, where the system has a way to.
    pub birth: Option<String>,
    pub wanted: Wanted,
    pub jobs: u32,
    pub outlook: Outlook,
    pub origin: Origin,
    pub setup: Setup,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    pub version: String,
    /// The worker was lost, and another has served its lanes since.
    pub replaced: bool,
}

keywords!(
    /// How long a worker goes on claiming. It only ever changes to `Stopping`.
    Outlook as "outlook" {
        /// The worker leaves when its batch is over.
        Batch = "batch",
        /// The worker will take tasks that are added later.
        Stays = "stays",
        /// The worker claims nothing more, and leaves when its commands are over.
        Stopping = "stopping",
    }
);

keywords!(
    /// How a worker was started. One in the background is resized by the command that starts its kind.
    Origin as "origin" {
        ByHand = "by_hand",
        /// `submit --start` and its kin leave a worker in the background for as long as a lane has work.
        ForLane = "for_lane",
        /// `work --start` leaves one there until it is stopped.
        Standing = "standing",
    }
);

/// How a worker runs its commands, which a later `--start` compares with what it was asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub slot_env: Option<SlotEnv>,
    /// Workers share the values of `slot_env` through the locks in this folder.
    pub lock_folder: String,
    /// The other flags that were given, each as one word, like `--lease=5m`.
    pub flags: Vec<String>,
}

/// What the system can tell of a worker's process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Liveness {
    Alive,
    Dead,
    /// The process is on another host, or in another container.
    Unknown,
}

keywords!(
    /// What the live workers lack, when none of them would run a command that is ready.
    WorkerNeed as "need of a worker" {
        /// No worker runs the commands of the task's lane, type and assignee.
        Any = "any",
        /// Some workers do, but none on the host to which the command is tied.
        Host = "host",
        /// Some workers could run the command, but none trusts its author.
        Trust = "trust",
    }
);

impl WorkerNeed {
    /// Returns `None` if one of the `live` workers would take `task`, or if the task has no command.
    pub fn of<'a>(task: &Task, mut live: impl Iterator<Item = &'a Worker>) -> Option<Self> {
        let runs_on = task.runs_on.as_ref()?;
        let need = |worker: &Worker| {
            let wanted = &worker.wanted;
            if wanted.commands_of.is_empty()
                || worker.outlook == Outlook::Stopping
                || !wanted.accepts(task.lane.as_ref(), task.kind.as_ref())
                || (task.assigned_to.iter()).any(|assignee| *assignee != worker.account)
            {
                Some(Self::Any)
            } else if matches!(runs_on, RunsOn::Host(host) if *host != worker.host) {
                Some(Self::Host)
            } else {
                (!wanted.commands_of.contains(&task.author)).then_some(Self::Trust)
            }
        };
        // The worker that comes nearest tells what is needed.
        live.try_fold(Self::Any, |nearest, worker| {
            Some(nearest.max(need(worker)?))
        })
    }
}

impl Worker {
    pub fn is_lost(&self, process: Liveness, now: Timestamp) -> bool {
        match process {
            Liveness::Alive => false,
            Liveness::Dead => true,
            Liveness::Unknown => now.since(self.seen_at) > LOST_AFTER,
        }
    }

    /// A lost worker that was last seen before this is no longer shown.
    pub fn forgotten_before(now: Timestamp) -> Timestamp {
        now - FORGOTTEN_AFTER
    }

    /// Whether this worker would take `task`, once nothing holds it back.
    pub fn would_take(&self, task: &Task) -> bool {
        let pools = self.wanted.pools(&self.account, &self.host);
        self.outlook != Outlook::Stopping
            && self.wanted.accepts(task.lane.as_ref(), task.kind.as_ref())
            && task.pool().is_some_and(|pool| pools.contains(&pool))
    }

    /// Whether this worker takes all that `other` took, lanes aside.
    pub fn does_the_work_of(&self, other: &Self) -> bool {
        let (own, others) = (&self.wanted, &other.wanted);
        let has_types = own.kinds.is_empty()
            || (!others.kinds.is_empty()
                && others.kinds.iter().all(|kind| own.kinds.contains(kind)));
        let mut authors = others.commands_of.iter();
        has_types
            && own.commands_of.is_empty() == others.commands_of.is_empty()
            && authors.all(|author| own.commands_of.contains(author))
    }

    /// Whether a `--start` for a worker of this `origin` changes this one's number of jobs.
    pub fn is_resized_by(&self, origin: Origin, jobs: u32) -> bool {
        self.origin == origin && self.jobs != jobs
    }
}
