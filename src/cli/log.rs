//! `log`.

use std::os::fd::AsFd;
use std::time::Instant;

use clap::Args;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Session, complete, output};
use crate::error::Result;
use crate::model::{EntryId, Event, LogFilter, TaskId};
use crate::render::timeline;
use crate::time::Span;
use crate::wire::EntryJson;

#[derive(Args)]
pub struct Log {
    /// Only this task's entries
    #[arg(add = complete::tasks())]
    id: Option<TaskId>,
    /// Only entries after the one with this id, so that a script resumes with no gap
    #[arg(long, value_name = "EVENT_ID", default_value = "0")]
    since: EntryId,
    /// Only this event; may be repeated
    #[arg(long, value_delimiter = ',')]
    event: Vec<Event>,
    /// Go on printing entries as they are written
    #[arg(long, short)]
    follow: bool,
}

impl Log {
    /// Each page is a snapshot of its own, which is released before the page is printed.
    pub fn run(self, session: &Session) -> Result<()> {
        let (queue, screen) = (session.open()?, output::screen());
        let mut watch = queue.watch()?;
        let mut filter = LogFilter { task: self.id, after: self.since, events: self.event };
        loop {
            let entries;
            (entries, filter.after) = queue.read(|reader| reader.log_page(&filter))?;
            let lines = entries.iter().map(|entry| match session.json {
                true => output::json_line(&EntryJson::of(entry)),
                false => Ok(timeline::entry(entry, true, screen)),
            });
            output::print(&lines.collect::<Result<String>>()?)?;
            while entries.is_empty() {
                if !self.follow || reader_has_gone() {
                    return Ok(());
                }
                if watch.wait(Instant::now(), Some(Span::from_millis(200)))? {
                    break;
                }
            }
        }
    }
}

/// Lets `log --follow | head -1` end without waiting for one more entry.
fn reader_has_gone() -> bool {
    poll(&mut [PollFd::new(std::io::stdout().as_fd(), PollFlags::empty())], PollTimeout::ZERO) == Ok(1)
}
