//! `log`.

use std::time::Instant;

use clap::Args;

use crate::cli::help::examples;
use crate::cli::{Session, complete, output, targets};
use crate::error::Result;
use crate::json::EntryJson;
use crate::model::{Account, EntryId, Event, LogFilter, Title};
use crate::render::timeline;
use crate::retry;
use crate::selection::TaskRef;
use crate::time::{Span, Timestamp, parse_past};

/// Print the log of one task or of all
#[derive(Args)]
#[command(after_help = examples!("log 1", "log --after monday --by builder", "log --since 120 --event failed --json"))]
pub struct LogArgs {
    /// Only this task's entries
    #[arg(add = complete::tasks())]
    id: Option<TaskRef>,
    /// Only entries after this entry id, so that a script can resume with no gap
    #[arg(long, value_name = "EVENT_ID", default_value = "0")]
    since: EntryId,
    /// Only this event; may be repeated
    #[arg(long, value_delimiter = ',')]
    event: Vec<Event>,
    /// Only entries since this time, like monday, 2h or 2027-01-05
    #[arg(long, value_name = "TIME", value_parser = parse_past, allow_hyphen_values = true)]
    after: Option<Timestamp>,
    /// Only what these accounts did, like a,b; may be repeated
    #[arg(long, value_name = "ACCOUNT", value_delimiter = ',', add = complete::accounts())]
    by: Vec<Account>,
    /// Go on printing entries as they are written
    #[arg(long, short)]
    follow: bool,
}

#[derive(serde::Serialize)]
struct Titled<'a> {
    #[serde(flatten)]
    entry: EntryJson<'a>,
    title: Option<&'a Title>,
}

impl LogArgs {
    /// Each page is a snapshot of its own, which is released before the page is printed.
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open()?;
        let mut watch = queue.watch(&[])?;
        let mut filter = LogFilter {
            task: targets::find(session, self.id.as_ref())?,
            after: self.since,
            events: self.event,
            from: self.after,
            actors: self.by,
        };
        loop {
            let page = retry::if_following(self.follow, || queue.log(&filter))?;
            filter.after = page.resume_after;
            let mut text = String::new();
            for entry in &page.entries {
                let title = page.titles.get(&entry.task);
                if session.json {
                    text += &output::json_line(&Titled {
                        entry: EntryJson(entry),
                        title,
                    })?;
                } else {
                    text += &timeline::line(entry, title);
                }
            }
            output::print(&text)?;
            while page.entries.is_empty() {
                if !self.follow || output::reader_has_gone() {
                    return Ok(());
                }
                if watch.wait(Instant::now(), Some(Span::from_millis(200)))? {
                    break;
                }
            }
        }
    }
}
