//! Waiting for tasks to succeed, for `wait` and `output --follow`.

use std::time::{Duration, Instant};

use super::{Session, exit, output};
use crate::error::Result;
use crate::model::{Hindrance, Progress, Task, TaskId};
use crate::queue::{Queue, TaskQuery, Watch};
use crate::render::text::one_line;
use crate::time::Span;

/// One read takes this many tasks. A look at more is broken off between reads when time runs out.
const TASKS_PER_READ: usize = 2000;

const TASKS_CHECKED_FOR_A_WORKER: usize = 20;

/// A worker dies without a commit, so a wait must ask this often whether one has.
const LOSS_INTERVAL: Span = Span::SECOND;

/// Waits for changes to the queue, and says once, to a script too, that an awaited task has lost its
/// worker.
pub struct LostWorkerWatch<'a> {
    queue: &'a Queue,
    pub watch: Watch<'a>,
    is_awaited: &'a dyn Fn(&Task) -> bool,
    asked: Option<Instant>,
    has_told: bool,
}

impl<'a> LostWorkerWatch<'a> {
    pub fn new(queue: &'a Queue, is_awaited: &'a dyn Fn(&Task) -> bool) -> Result<Self> {
        Ok(Self {
            queue,
            watch: queue.watch(&[])?,
            is_awaited,
            asked: None,
            has_told: false,
        })
    }

    /// Returns whether the queue has changed before the `deadline`.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<bool> {
        loop {
            self.look();
            let now = Instant::now();
            let left = deadline.map(|end| Span::from_millis((end - now).as_millis() as i64));
            if left.is_some_and(|left| left <= LOSS_INTERVAL) {
                return self.watch.wait(now, left);
            }
            if self.watch.wait(now, Some(LOSS_INTERVAL))? {
                return Ok(true);
            }
        }
    }

    fn look(&mut self) {
        let is_recent = |at: Instant| at.elapsed() < LOSS_INTERVAL.duration();
        if self.has_told || self.asked.is_some_and(is_recent) {
            return;
        }
        self.asked = Some(Instant::now());
        if let Ok(Some(task)) = self.queue.held_by_lost_worker(self.is_awaited) {
            self.has_told = true;
            output::tell(&format!(
                "the worker of task {} is lost; still waiting. When the lease ends, another \
                 worker or `claimq sweep` takes the task back",
                task.id
            ));
        }
    }
}

/// A wait for some tasks to succeed.
#[derive(Default)]
pub struct TaskWait {
    underway: Vec<TaskId>,
    has_asked_for_a_person: bool,
    has_asked_for_a_worker: bool,
    /// A walk up the prerequisites cannot be broken off, so none is begun that would end too late.
    longest_walk: Option<Duration>,
}

pub enum WaitResult {
    Succeeded,
    Hopeless(String),
}

impl WaitResult {
    /// Returns the exit code, and says why the wait failed if it did.
    pub fn exit_code(&self, session: &Session) -> u8 {
        let Self::Hopeless(reason) = self else {
            return exit::SUCCESS;
        };
        session.tell(&one_line(reason));
        exit::UNSUCCESSFUL
    }
}

impl TaskWait {
    pub fn for_tasks(ids: Vec<TaskId>) -> Self {
        Self {
            underway: ids,
            ..Self::default()
        }
    }

    /// Returns how the wait ends, or `None` while it goes on.
    pub fn look(&mut self, queue: &Queue, deadline: Option<Instant>) -> Result<Option<WaitResult>> {
        let (started, expected) = (Instant::now(), self.longest_walk);
        let has_time = |needed: Duration| deadline.is_none_or(|end| Instant::now() + needed < end);
        let (ids, mut underway, mut blocked) = (&self.underway.clone(), Vec::new(), Vec::new());
        for set in ids.chunks(TASKS_PER_READ) {
            if !underway.is_empty() && !has_time(Duration::ZERO) {
                underway.extend(set);
                continue;
            }
            for (&id, (progress, is_blocked)) in set.iter().zip(queue.progress(set)?) {
                match progress {
                    Progress::Succeeded => continue,
                    Progress::Underway => {}
                    Progress::Hindered(hindrance, reason) => {
                        if let Some(end) = self.heed(hindrance, format!("task {id} {reason}")) {
                            return Ok(Some(end));
                        }
                    }
                }
                underway.push(id);
                blocked.extend(is_blocked.then_some(id));
            }
        }
        self.underway = underway;
        // A first walk is always made for a few tasks, and for many it takes about as long as their look.
        let guess = (ids.len() > TASKS_PER_READ).then(|| started.elapsed());
        for hindrance in [Hindrance::Failure, Hindrance::Person] {
            let is_known = hindrance == Hindrance::Person && self.has_asked_for_a_person;
            if is_known || expected.or(guess).is_some_and(|walk| !has_time(walk)) {
                continue;
            }
            let walking = Instant::now();
            let found = queue.hindered_prerequisite(&blocked, hindrance)?;
            self.longest_walk = self.longest_walk.max(Some(walking.elapsed()));
            if let Some((prerequisite, id)) = found {
                let how = match hindrance {
                    Hindrance::Failure => "has failed or lost a prerequisite",
                    Hindrance::Person => {
                        "is pending, deferred, in review, not active or held back by its parent"
                    }
                };
                let reason = format!("task {id} waits on task {prerequisite}, which {how}");
                if let Some(end) = self.heed(hindrance, reason) {
                    return Ok(Some(end));
                }
            }
        }
        Ok(self.underway.is_empty().then_some(WaitResult::Succeeded))
    }

    /// Tells a terminal once of a command that has no worker.
    pub fn remark_if_unserved(&mut self, session: &Session, queue: &Queue) {
        if !session.is_watched() || self.has_asked_for_a_worker {
            return;
        }
        let first = &self.underway[..self.underway.len().min(TASKS_CHECKED_FOR_A_WORKER)];
        let is_unserved = |task: &Task| {
            task.runs_on.is_some() && task.pool().is_some() && queue.is_served(task) == Ok(false)
        };
        let tasks = queue.tasks(TaskQuery::Ids(first)).unwrap_or_default();
        if let Some(task) = tasks.into_iter().find(is_unserved) {
            self.has_asked_for_a_worker = true;
            session.remark(&format!(
                "#{} has no live worker. `claimq work --commands --until-done` runs it.",
                task.id
            ));
        }
    }

    /// A failure ends the wait. A person may yet answer, so that is only said, once.
    fn heed(&mut self, hindrance: Hindrance, reason: String) -> Option<WaitResult> {
        if hindrance == Hindrance::Failure {
            return Some(WaitResult::Hopeless(reason));
        }
        if !std::mem::replace(&mut self.has_asked_for_a_person, true) {
            output::tell(&format!("{reason}, so it needs a person; still waiting"));
        }
        None
    }
}
