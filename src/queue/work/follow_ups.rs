//! Sending the follow-ups that are owed. Finding them takes no lock, since every worker looks.

use crate::error::Result;
use crate::model::Task;
use crate::model::follow_up::{self, DEFAULT_IDLE};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Reader};
use crate::time::{Span, Timestamp};

/// A sweep that is older than this says nothing of how the queue is run now.
const RECENT: Span = Span::DAY.times(2);

/// One pass over the quiet tasks, and how far it has come.
pub struct FollowUpRound {
    idle: Span,
    cutoff: Timestamp,
    after: Option<Task>,
    pub sent: usize,
}

impl FollowUpRound {
    pub fn new(idle: Span, now: Timestamp) -> Self {
        Self {
            idle,
            cutoff: now - idle,
            after: None,
            sent: 0,
        }
    }
}

impl Reader<'_> {
    /// How long the sweeps let a task be quiet, if something sweeps.
    pub fn idle_of_sweeps(&self) -> Result<Option<Span>> {
        let (swept_at, idle) = self.store().last_sweep()?;
        let is_recent = swept_at.is_some_and(|at| self.context.now.since(at) < RECENT);
        Ok(is_recent.then(|| idle.unwrap_or(DEFAULT_IDLE)))
    }
}

impl Queue {
    /// A worker's round. It does not hurry a follow-up that the sweeps were asked to put off.
    pub fn unattended_round(&self) -> Result<FollowUpRound> {
        let idle = self.read(|reader| reader.idle_of_sweeps())?;
        let idle = idle.unwrap_or(DEFAULT_IDLE).max(DEFAULT_IDLE);
        Ok(FollowUpRound::new(idle, self.now()))
    }

    /// Takes the round's next step, and returns whether it may have another.
    pub fn follow_up_step(&self, round: &mut FollowUpRound) -> Result<bool> {
        let (idle, mut quiet) = (round.idle, Vec::new());
        let owed = self.read(|reader| {
            let store = reader.store();
            store.each_quiet_task(round.cutoff, round.after.as_ref(), |task| {
                quiet.push(task);
                Ok(quiet.len() < TASKS_AT_A_TIME)
            })?;
            let controls = reader.controls_of(&quiet)?;
            let owed = quiet.iter().zip(&controls).filter(|(task, controls)| {
                follow_up::send(task, idle, controls, &reader.context).is_some()
            });
            Ok(Vec::from_iter(owed.map(|(task, _)| task.id)))
        })?;
        if !owed.is_empty() {
            round.sent += self.write_rows(|writer| {
                writer.preload(&owed)?;
                let found = owed.iter().filter_map(|id| writer.find(*id).transpose());
                let (tasks, mut sent) = (found.collect::<Result<Vec<_>>>()?, 0);
                for (controls, task) in writer.flush()?.controls_of(&tasks)?.iter().zip(&tasks) {
                    if let Some(change) = follow_up::send(task, idle, controls, &writer.context) {
                        writer.apply(task, change)?;
                        sent += 1;
                    }
                }
                Ok(sent)
            })?;
        }
        let may_have_more = quiet.len() == TASKS_AT_A_TIME;
        round.after = quiet.pop();
        Ok(may_have_more)
    }
}
