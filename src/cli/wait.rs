//! `wait`.

use std::time::Instant;

use clap::Args;

use super::act::Targets;
use super::decide::Ids;
use super::output::{self, Spool};
use super::{NOTHING, SUCCESS, Session, UNSUCCESSFUL};
use crate::error::Result;
use crate::model::TaskId;
use crate::queue::{Progress, Queue, Reader};
use crate::time::Span;

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    tasks: Ids,
    /// Stop waiting after this long
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
}

impl Wait {
    pub fn run(self, session: &Session) -> Result<u8> {
        let targets = Targets::named(session, &self.tasks.ids, None)?;
        let queue = session.open()?;
        let (started, mut watch) = (Instant::now(), queue.watch()?);
        let mut underway = targets.ids.clone();
        let exit = loop {
            let looked = Instant::now();
            if let Some(reason) = queue.read(|reader| drop_succeeded(reader, &mut underway))? {
                if !session.json {
                    output::tell(&reason);
                }
                break UNSUCCESSFUL;
            }
            if underway.is_empty() {
                break SUCCESS;
            }
            // Watching thousands of tasks must not take the processor from those who are doing them.
            std::thread::sleep(looked.elapsed() * 4);
            if !watch.wait(started, self.timeout)? {
                session.remark("The timeout passed first.");
                return Ok(NOTHING);
            }
        };
        if session.json {
            print_tasks(&queue, &targets)?;
        }
        Ok(exit)
    }
}

/// Returns why the wait is hopeless, if it is.
fn drop_succeeded(reader: &Reader, underway: &mut Vec<TaskId>) -> Result<Option<String>> {
    let mut stuck = None;
    for id in std::mem::take(underway) {
        match reader.progress(id)? {
            Progress::Succeeded => {}
            Progress::Underway => underway.push(id),
            Progress::Stuck(reason) => stuck = stuck.or(Some(format!("task {id} {reason}"))),
        }
    }
    Ok(stuck)
}

fn print_tasks(queue: &Queue, targets: &Targets) -> Result<()> {
    let mut answer = Spool::new();
    queue.read(|reader| {
        targets.ids.iter().try_for_each(|id| targets.add_to_answer(&mut answer, &reader.view(reader.task(*id)?)?))
    })?;
    targets.print_answer(answer)
}
