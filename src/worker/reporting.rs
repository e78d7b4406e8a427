//! Telling whoever watches a worker, from a thread of its own. A reader who stalls must delay no renewal or timeout.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::outcome::Verdict;
use crate::error::Result;
use crate::model::{Task, TaskView};

const TICK: Duration = Duration::from_millis(100);
/// With this many reports or chunks unread, the worker stops claiming and its commands wait to write.
const MOST_UNREAD: usize = 16;

/// An attempt that is over, and on record.
pub struct Report {
    /// As it was claimed.
    pub task: Task,
    pub verdict: Verdict,
    /// Why it failed.
    pub reason: Option<String>,
    /// The task afterwards, if that was asked for and the worker can still see it.
    pub view: Option<TaskView>,
}

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub trait Observer: Send {
    /// An error stops the claiming, and becomes the worker's own.
    fn ended(&mut self, report: &Report) -> Result<()>;
    fn output(&mut self, stream: Stream, chunk: &[u8]);
    fn tick(&mut self, running: usize, stopping: bool);
}

pub enum News {
    Ended(Box<Report>),
    Output(Stream, Vec<u8>),
}

#[derive(Default)]
struct Shared {
    unread: AtomicUsize,
    running: AtomicUsize,
    stopping: AtomicBool,
    broken: AtomicBool,
}

#[derive(Clone)]
pub struct Outbox(Sender<News>, Arc<Shared>);

pub struct Delivery(Receiver<News>, Arc<Shared>);

pub fn channel() -> (Outbox, Delivery) {
    let ((sender, receiver), shared) = (mpsc::channel(), Arc::<Shared>::default());
    (Outbox(sender, Arc::clone(&shared)), Delivery(receiver, shared))
}

impl Outbox {
    /// Never blocks.
    pub fn send(&self, news: News) {
        self.1.unread.fetch_add(1, Relaxed);
        let _ = self.0.send(news);
    }

    pub fn set_state(&self, running: usize, stopping: bool) {
        self.1.running.store(running, Relaxed);
        self.1.stopping.store(stopping, Relaxed);
    }

    pub fn is_backed_up(&self) -> bool {
        self.1.unread.load(Relaxed) >= MOST_UNREAD
    }

    pub fn is_broken(&self) -> bool {
        self.1.broken.load(Relaxed)
    }
}

impl Delivery {
    /// Returns once every `Outbox` is gone.
    pub fn run(self, observer: &mut dyn Observer) -> Result<()> {
        let (Self(receiver, shared), mut outcome) = (self, Ok(()));
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(news) => {
                    match news {
                        News::Ended(report) => outcome = outcome.and(observer.ended(&report)),
                        News::Output(stream, chunk) => observer.output(stream, &chunk),
                    }
                    shared.broken.store(outcome.is_err(), Relaxed);
                    shared.unread.fetch_sub(1, Relaxed);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return outcome,
            }
            observer.tick(shared.running.load(Relaxed), shared.stopping.load(Relaxed));
        }
    }
}
