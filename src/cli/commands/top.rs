//! `top`.

use std::io::{IsTerminal, stdin, stdout};

use clap::Args;

use crate::cli::help::examples;
use crate::cli::session::variable;
use crate::cli::{Session, complete, output};
use crate::error::Result;
use crate::queue::{Access, OverviewRequest, Queue};
use crate::selection::NameList;
use crate::top::{self, ViewedQueue};

const PRINTED_WIDTH: u16 = 120;

/// Watch lanes, running tasks, workers and failures, live
///
/// Press Enter to open a task with its log and its output. Press `?` to list the other keys, which
/// filter, retry, cancel and pause. Without a terminal, or with --json, `top` prints one snapshot
/// and exits.
#[derive(Args)]
#[command(after_help = examples!("top", "top --lane images,video", "top --json"))]
pub struct TopArgs {
    /// Only these lanes, like a,b; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<NameList>,
}

impl TopArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let lanes = NameList::flatten(self.lane);
        if session.json {
            let overview = session
                .open_or_empty()?
                .overview(&OverviewRequest::first(&lanes))?;
            return output::print_json(&top::json::overview(&overview, &lanes));
        }
        let subject = |queue: &Queue| ViewedQueue {
            name: match queue.location().file().and_then(|path| path.file_name()) {
                Some(name) => name.display().to_string(),
                None => queue.location().to_string(),
            },
            lanes,
        };
        let is_dumb = variable("TERM").is_some_and(|name| name == "dumb");
        if is_dumb || !stdin().is_terminal() || !stdout().is_terminal() {
            let queue = session.open_or_empty()?;
            let width = output::screen().width;
            let width = width.map_or(PRINTED_WIDTH, |width| width as u16);
            return output::print(&top::once(&queue, subject(&queue), width)?);
        }
        let access = Access {
            busy_timeout: session.busy_timeout.min(top::BUSY_TIMEOUT),
            ..session.access()?
        };
        let queue = access.open()?;
        top::watch(&queue, subject(&queue))
    }
}
