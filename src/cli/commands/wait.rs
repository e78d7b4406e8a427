//! `wait`.

use std::time::{Duration, Instant};

use clap::Args;

use crate::cli::flags::TaskIds;
use crate::cli::help::examples;
use crate::cli::targets::Targets;
use crate::cli::waiting::{LostWorkerWatch, TaskWait};
use crate::cli::{Session, complete, exit, output};
use crate::error::Result;
use crate::json;
use crate::model::{Name, Task, is_among_lanes};
use crate::queue::{BatchOf, Queue, Verdict};
use crate::retry::{self, unless_transient};
use crate::selection::NameList;
use crate::time::Span;

/// Wait until tasks have succeeded, or until a lane's batch is over
///
/// `wait` exits 8 as soon as one of the tasks, or one of their prerequisites, fails or is dropped.
/// It exits 3 if the timeout passes. If a task needs a person or has lost its worker, `wait` says
/// so once and goes on waiting.
#[derive(Args)]
#[command(after_help = examples!("wait 1 2 --timeout 1s", "wait --lane images"))]
pub struct WaitArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Wait until every task in these lanes has ended or needs a person
    ///
    /// `wait` exits 8 if a task is left open, and 4 if a lane is unknown.
    #[arg(long, short, alias = "queue", conflicts_with = "ids", add = complete::lanes())]
    lane: Vec<NameList>,
    /// Stop waiting after this long
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
}

impl WaitArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        if !self.lane.is_empty() {
            return wait_for_lanes(session, &NameList::flatten(self.lane), self.timeout);
        }
        let targets = Targets::named(session, &self.tasks.ids, None)?;
        wait_for_tasks(session, &targets, self.timeout)
    }
}

fn wait_for_tasks(session: &Session, targets: &Targets, timeout: Option<Span>) -> Result<u8> {
    let (queue, deadline) = (session.open()?, deadline_after(timeout));
    let mut waiting = TaskWait::for_tasks(targets.ids.clone());
    let look = || {
        let ending = waiting.look(&queue, deadline)?;
        if ending.is_none() {
            waiting.remark_if_unserved(session, &queue);
        }
        Ok(ending)
    };
    let is_awaited = |task: &Task| targets.ids.contains(&task.id);
    let Some(ending) = keep_looking(session, &queue, deadline, is_awaited, look)? else {
        return Ok(exit::NOTHING);
    };
    if session.json {
        retry::until(deadline, || targets.as_json(&queue))?.print()?;
    }
    Ok(ending.exit_code(session))
}

fn wait_for_lanes(session: &Session, lanes: &[Name], timeout: Option<Span>) -> Result<u8> {
    let (queue, deadline) = (session.open()?, deadline_after(timeout));
    queue.require_known_lanes(lanes)?;
    let look =
        || Ok(Some(queue.verdict(BatchOf::Lanes(lanes))?).filter(|now| *now != Verdict::Underway));
    let is_awaited = |task: &Task| is_among_lanes(lanes, task.lane.as_ref());
    let Some(verdict) = keep_looking(session, &queue, deadline, is_awaited, look)? else {
        return Ok(exit::NOTHING);
    };
    let exit = exit::of_verdict(session, &verdict);
    if session.json {
        let mut summaries = retry::until(deadline, || queue.lanes())?;
        summaries.retain(|lane| is_among_lanes(lanes, lane.name.as_ref()));
        output::print_json(&Vec::from_iter(summaries.iter().map(json::lane)))?;
    }
    Ok(exit)
}

fn deadline_after(timeout: Option<Span>) -> Option<Instant> {
    timeout.map(|timeout| Instant::now() + timeout.duration())
}

/// Looks again after each change, until `look` has an answer or the `deadline` passes.
fn keep_looking<T>(
    session: &Session,
    queue: &Queue,
    deadline: Option<Instant>,
    is_awaited: impl Fn(&Task) -> bool,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let mut changes = LostWorkerWatch::new(queue, &is_awaited)?;
    loop {
        let looked = Instant::now();
        if let Some(Some(answer)) = unless_transient(look())? {
            return Ok(Some(answer));
        }
        // Watching thousands of tasks must not take the processor from those who are doing them,
        // but the pause leaves time for one more look.
        let took = looked.elapsed();
        let spare = deadline.map_or(Duration::MAX, |end| {
            end.saturating_duration_since(Instant::now() + took * 2)
        });
        std::thread::sleep(spare.min(took * 4));
        if !changes.wait(deadline)? {
            session.remark("The timeout passed first.");
            return Ok(None);
        }
    }
}
