//! A run of `work`, as the queue knows it.

use crate::keyword::keywords;
use crate::model::{Account, Host, RunsOn, Task, Wanted, WorkerId};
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
    /// The worker will take tasks that are added later, and is not about to stop.
    pub stays: bool,
    /// The worker was started in the background by `submit`, which may resize it.
    pub detached: bool,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    pub version: String,
    /// The worker was lost, and another has served its lanes since.
    pub replaced: bool,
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
        self.wanted.accepts(task.lane.as_ref(), task.kind.as_ref())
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

    /// Whether this worker runs all the commands that the detached worker `other` would be started for.
    pub fn stands_in_for(&self, other: &Self) -> bool {
        self.stays
            && (&self.account, &self.host) == (&other.account, &other.host)
            && self.wanted.commands_of.contains(&other.account)
            && self.wanted.accepts(other.wanted.lanes.first(), None)
    }
}
