//! Telling whoever watches a worker, from a thread of its own. A reader who stalls must delay no
//! renewal or timeout.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Builder;
use std::time::Duration;

use crate::error::{OrCannot, Result};
use crate::keyword::Keyword;
use crate::model::{Action, Event, Status, Stream, Task, TaskView};
use crate::queue::{Applied, Recorded};

const TICK: Duration = Duration::from_millis(100);
/// With this many messages unread, the worker stops claiming and its commands wait to write.
const MOST_UNREAD: usize = 16;

/// How an attempt came out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttemptResult {
    Done,
    WillRetry,
    Failed,
    /// The task was released or handed off, at no cost to it.
    GivenBack,
    /// The claim was gone, so nothing was recorded.
    Lost,
}

impl AttemptResult {
    /// `status` is what the end of the claim left. Losing a claim can fail a task for good too.
    fn of(status: Option<Status>, is_failure: bool, is_lost: bool) -> Self {
        match status {
            Some(Status::Failed) => Self::Failed,
            _ if is_lost => Self::Lost,
            Some(status) if status.is_done() => Self::Done,
            _ if is_failure => Self::WillRetry,
            _ => Self::GivenBack,
        }
    }
}

/// An attempt that is over, and on record.
pub struct Report {
    /// The task as it was claimed.
    pub task: Task,
    pub result: AttemptResult,
    /// Why the attempt failed.
    pub reason: Option<String>,
    /// The task afterwards, if that was asked for and the worker can still see it.
    pub view: Option<TaskView>,
}

impl Report {
    /// `asked` is what the worker asked for, which counts only if the claim was still there.
    pub(super) fn new(task: Task, asked: &Action, recorded: Recorded) -> Self {
        let (result, reason) = match recorded.applied {
            Applied::Yes(after) => {
                let is_failure = matches!(asked, Action::Fail { .. });
                let result = AttemptResult::of(Some(after.status), is_failure, false);
                (result, after.last_error)
            }
            Applied::TooLate(None) => (AttemptResult::Lost, None),
            Applied::TooLate(Some(entry)) => {
                let is_lost = !entry.event.is_holders_outcome();
                let is_failure = entry.event == Event::Failed;
                let result = AttemptResult::of(entry.to_status, is_failure, is_lost);
                let reason = entry.note.as_deref().unwrap_or(entry.event.as_str());
                (result, Some(reason.to_owned()))
            }
        };
        Self {
            task,
            result,
            reason,
            view: recorded.view,
        }
    }
}

pub trait Observer: Send {
    /// An error stops the claiming, and becomes the worker's own.
    fn ended(&mut self, report: &Report) -> Result<()>;
    fn output(&mut self, stream: Stream, chunk: &[u8]);
    fn warn(&mut self, warning: &str);
    /// Whether `tick` is to be called several times a second. An idle worker is cheaper without.
    fn wants_ticks(&self) -> bool;
    fn tick(&mut self, running: usize, stopping: bool);
}

pub enum Notification {
    Ended(Box<Report>),
    Output(Stream, Vec<u8>),
    Warning(String),
}

#[derive(Default)]
struct Shared {
    unread: AtomicUsize,
    running: AtomicUsize,
    stopping: AtomicBool,
    broken: AtomicBool,
}

pub struct Outbox<'a> {
    sender: Sender<Notification>,
    shared: &'a Shared,
}

impl Outbox<'_> {
    /// Sending never blocks.
    pub fn send(&self, message: Notification) {
        self.shared.unread.fetch_add(1, Relaxed);
        let _ = self.sender.send(message);
    }

    pub fn set_state(&self, running: usize, stopping: bool) {
        self.shared.running.store(running, Relaxed);
        self.shared.stopping.store(stopping, Relaxed);
    }

    pub fn is_backed_up(&self) -> bool {
        self.shared.unread.load(Relaxed) >= MOST_UNREAD
    }

    pub fn is_broken(&self) -> bool {
        self.shared.broken.load(Relaxed)
    }
}

/// Runs `work` while a thread passes on what it sends. The observer's first error is returned.
pub fn with_outbox<T>(
    observer: &mut dyn Observer,
    work: impl FnOnce(Outbox) -> Result<T>,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let shared = &Shared::default();
    std::thread::scope(|threads| {
        let delivering = Builder::new()
            .spawn_scoped(threads, || deliver(receiver, shared, observer))
            .or_cannot("start a thread")?;
        let finished = work(Outbox { sender, shared })?;
        delivering.join().unwrap_or(Ok(()))?;
        Ok(finished)
    })
}

/// Returns once the `Outbox` is gone.
fn deliver(
    inbox: Receiver<Notification>,
    shared: &Shared,
    observer: &mut dyn Observer,
) -> Result<()> {
    let longest_wait = if observer.wants_ticks() {
        TICK
    } else {
        Duration::MAX
    };
    let mut outcome = Ok(());
    loop {
        match inbox.recv_timeout(longest_wait) {
            Ok(message) => {
                match message {
                    Notification::Ended(report) => outcome = outcome.and(observer.ended(&report)),
                    Notification::Output(stream, chunk) => observer.output(stream, &chunk),
                    Notification::Warning(warning) => observer.warn(&warning),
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
