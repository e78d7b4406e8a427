//! What the end of a command means for its task.

use nix::sys::signal::Signal;

use crate::model::{Action, Json, LARGE_TEXT_BYTES, Note, Request, Task};
use crate::time::Span;
use crate::worker::output::tail::Tail;
use crate::worker::process::{StopReason, Termination, exit_code};

/// A retry waits no longer than this, unless `--backoff` itself is longer.
const LONGEST_BACKOFF: Span = Span::HOUR;

const NOT_UTF_8: &str = "[not UTF-8: bytes that are not text are shown as \u{fffd}]\n";

/// The outcome of a command that was interrupted for no fault of its own, or `None` if it was not.
pub fn of_interruption(task: &Task, ended: Termination, shutting_down: bool) -> Option<Request> {
    let died_of_shutdown = matches!(
        Signal::try_from(exit_code(ended.status) - 128),
        Ok(Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP)
    );
    let interruption = match ended.stop_reason {
        Some(StopReason::Deadline) => "interrupted because its lease could not be renewed",
        Some(StopReason::Asked) => "interrupted by a shutdown",
        // A service manager may signal the command together with its worker.
        None if shutting_down && died_of_shutdown => "interrupted by a shutdown",
        _ => return None,
    };
    Some(match task.max_retries {
        0 => fail_for_good(format!("{interruption}, with no retries")),
        _ => release(interruption.to_owned()),
    })
}

pub fn of_success(stdout: &mut Tail) -> Request {
    let result = result(stdout);
    Request::new(Action::Done { result })
}

/// A failure that is retried after `retry_in`, or after the worker's backoff if that is `None`.
pub fn fail(reason: String, retry_in: Option<Span>) -> Request {
    let action = Action::Fail {
        retry_in,
        permanent: false,
    };
    Request::new(action).note(Note::trusted(reason))
}

pub fn fail_for_good(reason: String) -> Request {
    let action = Action::Fail {
        retry_in: None,
        permanent: true,
    };
    Request::new(action).note(Note::trusted(reason))
}

/// Gives the worker's backoff to a failure that is to be retried and names no delay.
pub fn with_backoff(mut outcome: Request, task: &Task, backoff: Span) -> Request {
    if let Action::Fail {
        retry_in,
        permanent: false,
    } = &mut outcome.action
    {
        retry_in.get_or_insert_with(|| retry_delay(backoff, task.retry_count, fastrand::f64()));
    }
    outcome
}

pub fn release(reason: String) -> Request {
    Request::new(Action::Release { delay: None }).note(Note::trusted(reason))
}

/// About how much memory an outcome takes.
pub fn bytes(outcome: &Request) -> usize {
    let result = match &outcome.action {
        Action::Done { result: Some(json) } => json.as_str().len(),
        _ => 0,
    };
    result + outcome.note.as_deref().map_or(0, str::len)
}

fn result(stdout: &mut Tail) -> Option<Json> {
    let text = result_text(stdout, LARGE_TEXT_BYTES);
    if text.is_empty() {
        return None;
    }
    Json::or_string(&text).or_else(|_| Json::string(&text)).ok()
}

/// The end of stdout in `most` bytes, with no final line break, after a notice of what was lost.
fn result_text(stdout: &mut Tail, most: usize) -> String {
    let (truncation_notice, is_whole) = (stdout.truncation_notice(), stdout.is_whole());
    let bytes = stdout.bytes();
    let mut notices = String::new();
    if str::from_utf8(bytes).is_err() {
        notices.push_str(NOT_UTF_8);
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_end_matches(['\n', '\r']);
    if !is_whole || end_within(text, most.saturating_sub(notices.len())).len() < text.len() {
        notices.insert_str(0, &truncation_notice);
    }
    let room = most.saturating_sub(notices.len());
    notices + end_within(text, room)
}

/// A control character counts as the six bytes that JSON spells it with, or else a stream of NULs
/// would be stored at six times the limit.
fn end_within(text: &str, most: usize) -> &str {
    let mut size = 0;
    for (start, c) in text.char_indices().rev() {
        size += match c {
            '\n' | '\r' | '\t' => 1,
            '\0'..' ' => 6,
            _ => c.len_utf8(),
        };
        if size > most {
            return &text[start + c.len_utf8()..];
        }
    }
    text
}

/// `chance` is from 0 to 1, and adds up to a quarter, so that tasks which failed together do not
/// return together.
fn retry_delay(backoff: Span, retries: u32, chance: f64) -> Span {
    let doubled = backoff.times(2_u32.saturating_pow(retries));
    Span::from_millis((doubled.millis() as f64 * (1.0 + chance / 4.0)) as i64)
        .min(LONGEST_BACKOFF.max(backoff))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::output::tail::tail_of;

    fn text_of(most: usize, output: impl AsRef<[u8]>) -> String {
        result_text(&mut tail_of(most, output), most)
    }

    #[test]
    fn the_backoff_doubles_with_jitter_up_to_an_hour_unless_it_starts_longer() {
        let delay =
            |retries, chance| retry_delay(Span::SECOND.times(10), retries, chance).to_string();
        assert_eq!(
            [delay(0, 0.0), delay(1, 0.0), delay(2, 0.0), delay(2, 1.0)],
            ["10s", "20s", "40s", "50s"]
        );
        assert_eq!([delay(9, 0.0), delay(u32::MAX, 1.0)], ["1h", "1h"]);
        assert_eq!(retry_delay(Span::HOUR.times(5), 3, 1.0).to_string(), "5h");
    }

    #[test]
    fn output_within_the_limit_is_whole_but_for_its_last_line_break() {
        assert_eq!(text_of(100, "a\nb\n"), "a\nb");
    }

    #[test]
    fn long_output_keeps_its_end_and_says_so() {
        assert_eq!(
            text_of(60, "x".repeat(500) + "the end\n"),
            "[truncated: the end of 508 bytes of output]\nxxxxxxxxxthe end"
        );
    }

    #[test]
    fn output_that_is_not_utf_8_says_so_but_a_character_split_by_the_cut_is_not_that() {
        assert_eq!(text_of(100, b"caf\xe9"), format!("{NOT_UTF_8}caf\u{fffd}"));
        assert!(!text_of(101, "é".repeat(100)).contains("UTF-8"));
    }

    #[test]
    fn bytes_that_grow_when_they_are_stored_stay_within_the_limit() {
        assert!(text_of(200, [0xff; 200]).len() <= 200);
        let stored = result(&mut tail_of(LARGE_TEXT_BYTES, vec![0; LARGE_TEXT_BYTES])).unwrap();
        assert!(stored.as_str().starts_with("\"[truncated"));
        assert!(stored.as_str().len() <= LARGE_TEXT_BYTES + 8);
    }
}
