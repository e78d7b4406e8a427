//! The threads that run a worker's commands: one for each slot, started when it is first used.

use std::io::ErrorKind;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{Builder, Scope};

use crate::error::{OrCannot, Result};
use crate::worker::attempt::launcher::{AttemptEnd, Job, Launcher, SlotState};

/// The threads end when this is dropped, each after the command that it is running.
pub struct SlotThreads<'scope, 'env> {
    threads: &'scope Scope<'scope, 'env>,
    launcher: &'env Launcher<'env>,
    inboxes: Vec<Sender<Job>>,
    exits: Sender<(usize, AttemptEnd)>,
    arrivals: Receiver<(usize, AttemptEnd)>,
}

impl<'scope, 'env> SlotThreads<'scope, 'env> {
    pub fn new(threads: &'scope Scope<'scope, 'env>, launcher: &'env Launcher) -> Self {
        let (exits, arrivals) = mpsc::channel();
        Self {
            threads,
            launcher,
            inboxes: Vec::new(),
            exits,
            arrivals,
        }
    }

    pub fn start(&mut self, slot: usize, job: Job) -> Result<()> {
        for number in self.inboxes.len()..=slot {
            let (launcher, exits) = (self.launcher, self.exits.clone());
            let (inbox, jobs) = mpsc::channel();
            Builder::new()
                .spawn_scoped(self.threads, move || serve(launcher, number, jobs, &exits))
                .or_cannot("start a thread")?;
            self.inboxes.push(inbox);
        }
        self.inboxes[slot]
            .send(job)
            .map_err(|_| ErrorKind::BrokenPipe)
            .or_cannot("reach a thread")
    }

    /// An attempt that has ended, with its slot. The signals' waker tells when there is one.
    pub fn next_exit(&self) -> Option<(usize, AttemptEnd)> {
        self.arrivals.try_recv().ok()
    }
}

fn serve(
    launcher: &Launcher,
    number: usize,
    jobs: Receiver<Job>,
    exits: &Sender<(usize, AttemptEnd)>,
) {
    let mut seat = SlotState {
        number,
        handler: None,
    };
    for job in jobs {
        let exit = launcher.attempt(&mut seat, &job);
        job.control.set_still(true);
        let _ = exits.send((number, exit));
        launcher.supervisor.signals.waker().wake();
    }
    if let Some(handler) = seat.handler {
        handler.dismiss(&launcher.supervisor);
    }
}
