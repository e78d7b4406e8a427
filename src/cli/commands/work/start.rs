//! `--start` on `submit`, `retry` and `reopen`, which sees to a worker for a command's lane.

use clap::{Args, value_parser};

use super::detached::{Detached, WorkerFlags};
use super::trust::TrustFlags;
use crate::cli::Session;
use crate::error::{Error, Result};
use crate::model::{MOST_JOBS, Name, NewTask, Origin, SlotEnv, Task, Wanted, lane_name};
use crate::queue::Queue;

#[derive(Args)]
pub struct StartFlags {
    /// Start a background worker for the task's lane
    ///
    /// If you already have a worker for the lane on this host, that worker takes the task.
    #[arg(long)]
    pub start: bool,
    /// With --start, run N commands at once [default: 1]
    ///
    /// Without --jobs, a worker that is already running keeps its number of jobs.
    #[arg(long, short, value_name = "N", requires = "start")]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u16>,
    /// With --start, give each running command its own value
    ///
    /// For example, CUDA_VISIBLE_DEVICES=0,1 gives each command its own GPU. --jobs defaults to the
    /// number of values.
    #[arg(long, value_name = "NAME=VALUES", requires = "start")]
    slot_env: Option<SlotEnv>,
    #[command(flatten)]
    trust: TrustFlags,
}

impl StartFlags {
    fn flags(&self) -> WorkerFlags<'_> {
        WorkerFlags {
            jobs: self.jobs,
            slot_env: self.slot_env.as_ref(),
            trust: &self.trust,
            others: Vec::new(),
        }
    }

    pub fn validate(&self) -> Result<()> {
        if self.start || self.trust.trust.is_empty() {
            return self.flags().jobs().map(drop);
        }
        Err(
            Error::invalid("--trust needs --start, because only a worker uses it")
                .hint("add --start, or give --trust to `claimq work --commands`"),
        )
    }

    fn worker<'a>(&'a self, queue: &'a Queue, lane: &Name) -> Result<Detached<'a>> {
        let wanted = Wanted {
            lanes: vec![lane.clone()],
            ..Wanted::default()
        };
        Detached::new(queue, Origin::ForLane, wanted, self.flags())
    }

    /// Refuses a worker that `lane` could not get. Call it before any change, so that a refusal leaves
    /// no task behind.
    pub fn check(&self, queue: &Queue, lane: &Name) -> Result<()> {
        if self.start {
            self.worker(queue, lane)?.stand_in()?;
        }
        Ok(())
    }

    /// As `check`, for the lane that `new` will be in.
    pub fn check_new(&self, queue: &Queue, new: &NewTask) -> Result<()> {
        match new.parent.filter(|_| self.start && new.lane.is_none()) {
            Some(parent) => self.check(queue, queue.task(parent)?.lane_name()),
            None => self.check(queue, lane_name(new.lane.as_ref())),
        }
    }

    /// Sees to a worker for `task`, or without `--start` remarks that it has none.
    pub fn serve(&self, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
        if self.start {
            let started = self.worker(queue, task.lane_name())?.start(session);
            return started.map(drop).map_err(|error| {
                error.hint(
                    "what you submitted is in the queue, and `claimq work --commands` runs it",
                )
            });
        }
        if session.is_watched() && task.pool().is_some() && queue.is_served(task) == Ok(false) {
            session.remark(
                "No running worker would take this task: give --start, or run `claimq \
                 work --commands`.",
            );
        }
        Ok(())
    }
}
