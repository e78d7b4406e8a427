//! The threads that run a worker's commands: one for each slot, started when it is first used.

use std::io::ErrorKind;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{Builder, Scope};

use crate::error::{OrCannot, Result};
use crate::model::Request;
use crate::worker::attempt::launcher::{Job, Launcher};

/// The threads end when this is dropped, each after the command that it is running.
pub struct SlotThreads<'scope, 'env> {
    threads: &'scope Scope<'scope, 'env>,
    launcher: &'env Launcher<'env>,
    inboxes: Vec<Sender<Job>>,
    exits: Sender<(usize, Request)>,
    /// The outcome of each attempt arrives here with its slot, and wakes the signals' waker.
    pub arrivals: Receiver<(usize, Request)>,
}

impl<'scope, 'env> SlotThreads<'scope, 'env> {
    pub fn new(threads: &'scope Scope<'scope, 'env>, launcher: &'env Launcher<'env>) -> Self {
        let (exits, arrivals) = mpsc::channel();
        Self {
            threads,
            launcher,
            inboxes: Vec::new(),
            exits,
            arrivals,
        }
    }

    pub fn start(&mut self, job: Job) -> Result<()> {
        while self.inboxes.len() <= job.slot {
            let (launcher, exits) = (self.launcher, self.exits.clone());
            let (inbox, jobs) = mpsc::channel();
            Builder::new()
                .spawn_scoped(self.threads, move || serve(launcher, jobs, &exits))
                .or_cannot("start a thread")?;
            self.inboxes.push(inbox);
        }
        self.inboxes[job.slot]
            .send(job)
            .map_err(|_| ErrorKind::BrokenPipe)
            .or_cannot("reach a thread")
    }
}

fn serve(launcher: &Launcher, jobs: Receiver<Job>, exits: &Sender<(usize, Request)>) {
    let mut handler = None;
    for job in jobs {
        let outcome = launcher.attempt(&job, &mut handler);
        job.control.set_still(true);
        let _ = exits.send((job.slot, outcome));
        launcher.supervisor.signals.waker.wake();
    }
    if let Some(handler) = handler {
        handler.dismiss();
    }
}
