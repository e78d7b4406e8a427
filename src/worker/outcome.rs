//! What the end of a command means for its task.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;

use super::program::Unlaunched;
use super::supervisor::{Cut, Ended};
use crate::model::{Action, Json, Note, Request, Status, Task};
use crate::time::Span;

const LONGEST_BACKOFF: Span = Span::HOUR;

/// How an attempt came out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Done,
    WillRetry,
    Failed,
    /// Released or handed off, at no cost to the task.
    GivenBack,
    /// The claim was gone, so nothing was recorded.
    Lost,
}

impl Verdict {
    /// From the status that the end of the claim left. A task can fail for good by losing its claim, too.
    pub(super) fn of(status: Option<Status>, is_failure: bool, is_lost: bool) -> Self {
        match status {
            Some(Status::Failed) => Self::Failed,
            _ if is_lost => Self::Lost,
            Some(status) if status.is_done() => Self::Done,
            _ if is_failure => Self::WillRetry,
            _ => Self::GivenBack,
        }
    }
}

pub(super) fn request(task: &Task, ended: Result<Ended, Unlaunched>, shutting_down: bool, backoff: Span) -> Request {
    let fail = |reason: String, permanent| {
        let retry_in = Some(retry_delay(backoff, task.retry_count, fastrand::f64()));
        Request::new(Action::Fail { retry_in, permanent }).note(Note::trusted(reason))
    };
    let release = |reason: String| Request::new(Action::Release { delay: None }).note(Note::trusted(reason));
    let Ended { status, cut, stdout, stderr } = match ended {
        Ok(ended) => ended,
        Err(Unlaunched::Task(reason)) => return fail(reason, true),
        Err(Unlaunched::Worker(error)) => return release(error.message),
    };
    // A service manager may signal the command together with its worker.
    let interrupted = cut == Some(Cut::Stopped) || (shutting_down && died_of_shutdown(status));
    match cut {
        Some(Cut::Timeout(limit)) => fail(with_stderr(format!("timed out after {limit}"), &stderr.into_text()), false),
        _ if interrupted && task.max_retries == 0 => fail("interrupted by a shutdown, with no retries".into(), true),
        _ if interrupted => release("interrupted by a shutdown".into()),
        _ if status.success() => Request::new(Action::Done { result: result(&stdout.into_text()) }),
        _ => fail(with_stderr(describe(status), &stderr.into_text()), false),
    }
}

/// As a shell reports it.
pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

fn died_of_shutdown(status: ExitStatus) -> bool {
    matches!(Signal::try_from(exit_code(status) - 128), Ok(Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP))
}

fn describe(status: ExitStatus) -> String {
    match status.signal().map(|number| (number, Signal::try_from(number))) {
        Some((number, Ok(signal))) => format!("killed by signal {number} ({signal})"),
        Some((number, Err(_))) => format!("killed by signal {number}"),
        None => format!("exit {}", exit_code(status)),
    }
}

/// Lists show only a reason's first line, and the last line of stderr is the one that usually names the cause.
fn with_stderr(cause: String, stderr: &str) -> String {
    match stderr.trim().rsplit_once('\n') {
        _ if stderr.trim().is_empty() => cause,
        None => format!("{cause}: {}", stderr.trim()),
        Some((_, last)) => format!("{cause}: {}\n\n{stderr}", crate::error::shortened(last.trim(), 200)),
    }
}

fn result(stdout: &str) -> Option<Json> {
    Json::or_string(stdout).or_else(|_| Json::string(stdout)).ok().filter(|_| !stdout.is_empty())
}

/// `chance` is from 0 to 1, and adds up to a quarter, so that tasks which failed together do not return together.
fn retry_delay(backoff: Span, retries: u32, chance: f64) -> Span {
    let doubled = backoff.times(2_u32.saturating_pow(retries));
    Span::from_millis((doubled.millis() as f64 * (1.0 + chance / 4.0)) as i64).min(LONGEST_BACKOFF.max(backoff))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_with_jitter_up_to_an_hour() {
        let delay = |retries, chance| retry_delay(Span::SECOND.times(10), retries, chance).to_string();
        assert_eq!([delay(0, 0.0), delay(1, 0.0), delay(2, 0.0), delay(2, 1.0)], ["10s", "20s", "40s", "50s"]);
        assert_eq!([delay(9, 0.0), delay(u32::MAX, 1.0)], ["1h", "1h"]);
    }

    #[test]
    fn a_reason_opens_with_the_last_line_of_stderr() {
        assert_eq!(with_stderr("exit 3".into(), ""), "exit 3");
        assert_eq!(with_stderr("exit 3".into(), "trace\nno disk"), "exit 3: no disk\n\ntrace\nno disk");
    }
}
