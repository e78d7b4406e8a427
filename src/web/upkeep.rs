//! The thread that does the queue's upkeep, and tells the open pages when the queue has changed.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Server, report};
use crate::error::{Code, Result};
use crate::queue::{Access, Queue};
use crate::retry::unless_transient;
use crate::time::Span;
use crate::worker::{Chores, RunMode, purge_if_owed};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const BETWEEN_UPKEEPS: Duration = Duration::from_millis(500);
const SHORTEST_RECOVERY: Duration = Duration::from_secs(60);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Stops the server however the thread ends, so that it never serves on with no upkeep.
struct Stopper<'a>(&'a Server);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.is_stopping.send_replace(true);
    }
}

/// Runs until the server stops. A failure that may pass, such as a full disk, is reported and outlasted.
pub fn run(server: &Server) -> Result<()> {
    let _stopper = Stopper(server);
    let access = Access {
        // The thread must soon be back to look for changes, and for the server's end.
        busy_timeout: Span::SECOND,
        ..server.access.clone()
    };
    let mut reported = None;
    while !*server.is_stopping.borrow() {
        let started = Instant::now();
        match access.open().and_then(|queue| keep_up(&queue, server)) {
            Ok(()) => {}
            Err(error) if matches!(error.code, Code::TooNew | Code::Forbidden) => {
                return Err(error);
            }
            Err(error) => {
                // A failure is reported once for as long as it lasts.
                if reported.as_ref() != Some(&error) || started.elapsed() > SHORTEST_RECOVERY {
                    report(reported.insert(error));
                }
                server.pool.close_idle();
                server.streams.note_change();
                sleep(PAUSE_AFTER_FAILURE);
            }
        }
    }
    Ok(())
}

fn keep_up(queue: &Queue, server: &Server) -> Result<()> {
    let (mut watch, mut chores) = (queue.watch(&[])?, Chores::new(RunMode::Forever));
    let (mut upkeep_due, mut was_cut_off) = (Instant::now(), false);
    server.streams.note_change();
    while !*server.is_stopping.borrow() {
        let mut has_changed = watch.has_news()? || watch.is_cut_off() != was_cut_off;
        was_cut_off = watch.is_cut_off();
        if upkeep_due <= Instant::now() {
            // A watch does not notice the writes of its own connection.
            if unless_transient(queue.keep_up())? == Some(true) {
                has_changed = true;
                purge_if_owed(queue)?;
            } else {
                upkeep_due = Instant::now() + BETWEEN_UPKEEPS;
            }
        }
        chores.run_if_due(queue)?;
        if has_changed {
            server.streams.note_change();
        }
        sleep(BETWEEN_LOOKS);
    }
    Ok(())
}
