//! `--start`, for the commands that make a submitted command ready.

use std::collections::BTreeSet;

use clap::{Args, value_parser};

use super::detached::start_detached;
use super::trust::TrustFlags;
use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::error::{Error, Result};
use crate::model::{Action, Task};
use crate::queue::{Queue, TaskQuery};
use crate::worker::MOST_JOBS;

#[derive(Args)]
pub struct StartFlags {
    /// Start a worker in the background, unless one of yours serves the lane on this host
    #[arg(long)]
    start: bool,
    /// With --start, how many commands that worker runs at once [default: 1, or as it is]
    #[arg(long, short, value_name = "N", requires = "start")]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u16>,
    #[command(flatten)]
    trust: TrustFlags,
}

impl StartFlags {
    pub fn validate(&self) -> Result<()> {
        if self.start || self.trust.trust.is_empty() {
            return Ok(());
        }
        Err(
            Error::invalid("--trust is for the worker that --start starts")
                .hint("add --start, or give --trust to `claimq work --commands`"),
        )
    }

    /// Checks `--trust`. Call it before any change, so that a refusal leaves no task behind.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        if self.start {
            self.trust.check(queue)?;
        }
        Ok(())
    }

    pub fn serve(&self, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
        if self.start {
            return start_detached(session, queue, task.lane_name(), self.jobs, &self.trust);
        }
        if session.is_watched() && task.pool().is_some() && queue.is_served(task) == Ok(false) {
            session
                .remark("No worker would take it: give --start, or run `claimq work --commands`.");
        }
        Ok(())
    }
}

// The arguments of `retry` and `reopen`.
#[derive(Args)]
pub struct RerunFlags {
    #[command(flatten)]
    decision: DecisionFlags,
    #[command(flatten, next_help_heading = "For submitted commands")]
    starting: StartFlags,
}

impl RerunFlags {
    /// Makes tasks new again, and sees to a worker for each lane in which one has a command.
    pub fn run(self, session: &Session, action: Action) -> Result<()> {
        self.starting.validate()?;
        let act = self.decision.act(session, action)?;
        if !self.starting.start && !session.is_watched() {
            return act.run();
        }
        let (queue, ids) = (session.open()?, act.targets.ids.clone());
        self.starting.check(&queue)?;
        act.run()?;
        let mut served = BTreeSet::new();
        for ids in ids.chunks(1000) {
            for task in queue.tasks(TaskQuery::Ids(ids))? {
                if task.runs_on.is_some() && served.insert(task.lane.clone()) {
                    self.starting.serve(session, &queue, &task)?;
                }
            }
        }
        Ok(())
    }
}
