//! `output`. This file finds the output and follows it, and `printer` writes it for its reader.

mod printer;

use std::time::{Duration, Instant};

use clap::Args;

use self::printer::Printer;
use crate::cli::help::examples;
use crate::cli::waiting::{LostWorkerWatch, TaskWait};
use crate::cli::{Session, complete, exit, output, targets};
use crate::error::Result;
use crate::model::{Attempt, Stream, Task, TaskId};
use crate::queue::{OutputPart, Queue};
use crate::render::attempts;
use crate::retry::{self, unless_transient};
use crate::selection::TaskRef;

const PAGE_BYTES: usize = 1 << 20;

/// Print what a task's command wrote
///
/// This prints stdout and stderr of the latest attempt, even if the attempt is still running. A
/// pipe gets the exact bytes. A terminal gets colours and progress bars, but no other control
/// sequences. If the output was long, the middle is missing, and a mark shows where.
#[derive(Args)]
#[command(after_help = examples!("output 1 --follow", "output 1 --attempt 1 --stderr --tail 20"))]
pub struct OutputArgs {
    /// The task
    #[arg(add = complete::tasks())]
    id: Option<TaskRef>,
    /// This attempt, by its number in `show`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    attempt: Option<u32>,
    /// Print the output as it is written, until the task ends
    ///
    /// --follow waits for the task to start, and goes on through retries. The exit code is the same
    /// as for `claimq wait`.
    #[arg(long, short)]
    follow: bool,
    /// Start with the last N lines
    #[arg(long, short = 'n', value_name = "N")]
    tail: Option<usize>,
    /// Only what the command wrote to stdout
    #[arg(long, conflicts_with = "stderr")]
    stdout: bool,
    /// Only what the command wrote to stderr
    #[arg(long)]
    stderr: bool,
}

impl OutputArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        let id = targets::named_or_picked(session, self.id.as_ref(), None)?;
        let only = match (self.stdout, self.stderr) {
            (true, _) => Some(Stream::Stdout),
            (_, true) => Some(Stream::Stderr),
            _ => None,
        };
        let queue = session.open()?;
        let task = retry::if_following(self.follow, || queue.task(id))?;
        let usual = if self.follow {
            task.attempt_to_follow()
        } else {
            task.claims.max(1)
        };
        let mut cursor = OutputCursor {
            queue: &queue,
            id,
            attempt: self.attempt.unwrap_or(usual),
            place: 0,
            printer: Printer::new(id, only, session.json),
        };
        if let Some(lines) = self.tail {
            let start = || queue.start_of_last_lines(id, cursor.attempt, lines, only);
            cursor.place = retry::if_following(self.follow, start)?;
        }
        if self.follow {
            return cursor.follow(session);
        }
        if task.claims == 0 && self.attempt.is_none() {
            session.remark(&format!("#{id} has not run yet. --follow waits for it."));
            cursor.printer.finish(None)?;
            return Ok(exit::SUCCESS);
        }
        let attempt = cursor.catch_up()?;
        cursor.printer.finish(attempt.as_ref())?;
        if cursor.place == 0 {
            session.remark(&format!(
                "The queue has no output of this attempt of #{id}."
            ));
        }
        Ok(exit::SUCCESS)
    }
}

/// How far the printing has come.
struct OutputCursor<'a> {
    queue: &'a Queue,
    id: TaskId,
    attempt: u32,
    place: u64,
    printer: Printer,
}

impl OutputCursor<'_> {
    /// Prints what the attempt has written since the last call. Each page is a snapshot of its own,
    /// so a slow reader holds nothing.
    fn catch_up(&mut self) -> Result<Option<Attempt>> {
        loop {
            let part = OutputPart::From {
                place: self.place,
                most_bytes: PAGE_BYTES,
            };
            let page = self.queue.output(self.id, Some(self.attempt), part)?;
            let mut length = 0;
            for chunk in &page.chunks {
                if chunk.start > self.place {
                    self.printer.gap(chunk.start - self.place)?;
                }
                self.printer.chunk(chunk)?;
                self.place = chunk.end();
                length += chunk.bytes.len();
            }
            if length < PAGE_BYTES {
                return Ok(page.attempt);
            }
        }
    }

    /// Prints up to the end of the latest attempt, which it returns once the task has got that far.
    fn catch_up_with_retries(&mut self, session: &Session) -> Result<Option<Attempt>> {
        let claims = self.queue.task(self.id)?.claims;
        if claims < self.attempt {
            return Ok(None);
        }
        loop {
            let attempt = self.catch_up()?;
            if self.attempt == claims {
                self.printer.flush(attempt.as_ref())?;
                return Ok(attempt);
            }
            self.printer.finish(attempt.as_ref())?;
            (self.attempt, self.place) = (self.attempt + 1, 0);
            if let Some(attempt) = &attempt {
                let over = attempts::summary(attempt);
                session.remark(&format!("[{over}; attempt {} follows]", self.attempt));
            }
        }
    }

    fn follow(mut self, session: &Session) -> Result<u8> {
        let (id, mut waiting) = (self.id, TaskWait::for_tasks(vec![self.id]));
        let is_awaited = |task: &Task| task.id == id;
        let mut changes = LostWorkerWatch::new(self.queue, &is_awaited)?;
        // The end is seen before the output is read, so that none falls between the two.
        let (ending, mut attempt) = loop {
            let ending = unless_transient(waiting.look(self.queue, None))?.flatten();
            let attempt = unless_transient(self.catch_up_with_retries(session))?;
            if let Some(both) = ending.zip(attempt) {
                break both;
            }
            while !changes.wait(Some(Instant::now() + Duration::from_millis(200)))? {
                if output::reader_has_gone() {
                    return Ok(exit::SUCCESS);
                }
                waiting.remark_if_unserved(session, self.queue);
            }
        };
        let mut watch = changes.watch;
        while let Some(until) = attempt.as_ref().and_then(Attempt::may_write_until)
            && watch.wait(Instant::now(), Some(until.since(self.queue.now())))?
        {
            attempt = retry::until_answered(|| self.catch_up())?;
            self.printer.flush(attempt.as_ref())?;
        }
        self.printer.finish(attempt.as_ref())?;
        Ok(ending.exit_code(session))
    }
}
