//! The threads that run a worker's commands: one for each slot, started when that slot is first used.

use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, Scope};

use super::guardian::Guardian;
use super::program::{Program, Unlaunched};
use super::supervisor::{Ended, StopSwitch, Supervisor};
use crate::error::{Attempt, Result};
use crate::model::{Json, Secret, Task};
use crate::wire;

pub struct Job {
    pub task: Task,
    pub token: Secret,
    pub payload: Option<Json>,
    pub stop: StopSwitch,
}

/// A slot's number, and how its command ended.
pub type Exit = (usize, Result<Ended, Unlaunched>);

/// What the threads share.
pub struct Workshop<'a> {
    pub program: &'a Program,
    pub queue: &'a Path,
    pub supervisor: &'a Supervisor,
    pub guardian: &'a Guardian,
    pub exits: Sender<Exit>,
}

impl Workshop<'_> {
    fn run(&self, slot: usize, Job { task, token, payload, stop }: Job) -> Result<Ended, Unlaunched> {
        let mut command = self.program.command(&task, payload.as_ref())?;
        command.envs(wire::variables(&task, token.reveal(), self.queue)).env_remove("CLAIMQ_PAYLOAD");
        let name = command.get_program().to_owned();
        let input = payload.map(|json| format!("{}\n", json.as_str())).unwrap_or_default();
        let ended = self.supervisor.run(command, Some(input.as_bytes()), self.guardian.ward(slot), &stop);
        ended.map_err(|cause| self.program.blame(&name, &cause))
    }
}

/// Its threads end when it is dropped, each after the command that it is running.
pub struct Crew<'scope, 'env> {
    threads: &'scope Scope<'scope, 'env>,
    workshop: &'env Workshop<'env>,
    inboxes: Vec<Sender<Job>>,
}

impl<'scope, 'env> Crew<'scope, 'env> {
    pub fn new(threads: &'scope Scope<'scope, 'env>, workshop: &'env Workshop) -> Self {
        Self { threads, workshop, inboxes: Vec::new() }
    }

    pub fn start(&mut self, slot: usize, job: Job) -> Result<()> {
        for number in self.inboxes.len()..=slot {
            let (workshop, (inbox, jobs)) = (self.workshop, mpsc::channel());
            let serve =
                move || jobs.into_iter().all(|job| workshop.exits.send((number, workshop.run(number, job))).is_ok());
            Builder::new().spawn_scoped(self.threads, serve).trying("start a thread")?;
            self.inboxes.push(inbox);
        }
        self.inboxes[slot].send(job).map_err(|_| std::io::ErrorKind::BrokenPipe).trying("reach a thread")
    }
}
