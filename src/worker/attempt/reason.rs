//! Saying why a command failed: how it ended, and the last that it had to say.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;

use crate::error::shortened;
use crate::render::terminal::as_shown;
use crate::worker::output::capture::Capture;
use crate::worker::output::tail::Tail;
use crate::worker::process::{StopReason, Termination, exit_code};

/// How much of a stream's end is searched. Most of it may be a progress bar.
const SEARCHED_BYTES: usize = 64 << 10;
const QUOTED_BYTES: usize = 4 << 10;
const HEADLINE_CHARS: usize = 200;
const WANTED_TERMINAL: &str =
    "tried to use the terminal (/dev/tty), which a worker's command cannot have";

/// Why a command failed that was not interrupted.
pub fn of_failure(ended: Termination, capture: &mut Capture) -> String {
    let cause = match ended.stop_reason {
        Some(StopReason::Timeout(limit)) => format!("timed out after {limit}"),
        Some(StopReason::WantedTerminal) => WANTED_TERMINAL.to_owned(),
        _ => describe(ended.status),
    };
    with_last_words(cause, &mut capture.stdout, &mut capture.stderr)
}

pub fn describe(status: ExitStatus) -> String {
    // A script reports the signal that killed its last command as an exit code.
    let signal = Signal::try_from(exit_code(status) - 128);
    let ending = match (status.signal(), signal) {
        (Some(number), Ok(signal)) => format!("killed by signal {number} ({signal})"),
        (Some(number), Err(_)) => format!("killed by signal {number}"),
        (None, Ok(signal @ (Signal::SIGXFSZ | Signal::SIGXCPU))) => {
            format!("exit {} ({signal})", exit_code(status))
        }
        (None, _) => format!("exit {}", exit_code(status)),
    };
    match signal {
        Ok(Signal::SIGXFSZ) => format!("{ending}, at the limit on a file's size (ulimit -f)"),
        Ok(Signal::SIGXCPU) => format!("{ending}, at the limit on processor time (ulimit -t)"),
        _ => ending,
    }
}

/// Lists show only a reason's first line, so that has the line which most likely names the cause.
/// That line comes from stdout only if stderr has none.
fn with_last_words(cause: String, stdout: &mut Tail, stderr: &mut Tail) -> String {
    let streams = [stderr, stdout].map(LastWords::of);
    let with_message = streams.iter().find(|words| words.message.is_some());
    let Some(words) = with_message.or(streams.iter().find(|words| !words.text.is_empty())) else {
        return cause;
    };
    let headline = words.message.as_deref().or(words.text.lines().last());
    let headline = headline.unwrap_or_default().trim();
    if !words.text.contains('\n') {
        return format!("{cause}: {headline}");
    }
    let headline = shortened(headline, HEADLINE_CHARS);
    format!("{cause}: {headline}\n\n{}", words.text)
}

struct LastWords {
    /// The end of the stream, as a terminal would have shown it.
    text: String,
    /// The last line of the text that says something, and is neither advice nor a progress bar.
    message: Option<String>,
}

impl LastWords {
    fn of(tail: &mut Tail) -> Self {
        let (notice, is_whole) = (tail.truncation_notice(), tail.is_whole());
        let kept = tail.bytes();
        let bytes = &kept[kept.len().saturating_sub(SEARCHED_BYTES)..];
        let shown = as_shown(bytes);
        let shown = shown.trim_start_matches('\n');
        let quoted = &shown[shown.ceil_char_boundary(shown.len().saturating_sub(QUOTED_BYTES))..];

        let mut lines = quoted.lines().rev();
        if ends_in_progress_bar(bytes) {
            lines.next();
        }
        let message = lines.find(|line| line.contains(char::is_alphanumeric) && !is_advice(line));
        let is_cut = !is_whole || bytes.len() < kept.len() || quoted.len() < shown.len();
        let mut text = quoted.to_owned();
        if is_cut && !text.is_empty() {
            text.insert_str(0, &notice);
        }
        let message = message.map(str::to_owned);
        Self { text, message }
    }
}

/// A line of advice follows the error that it is about.
fn is_advice(line: &str) -> bool {
    line.starts_with("hint: ") || (line.starts_with("Try ") && line.contains("--help"))
}

/// A bar's line is redrawn, and is left open when its program dies.
fn ends_in_progress_bar(output: &[u8]) -> bool {
    let open_line = output.rsplit(|byte| *byte == b'\n').next();
    open_line.is_some_and(|line| line.contains(&b'\r') && !as_shown(line).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::output::tail::tail_of;

    fn reason(stdout: &str, stderr: &str) -> String {
        let mut stdout = tail_of(1 << 20, stdout);
        let mut stderr = tail_of(SEARCHED_BYTES, stderr);
        with_last_words("exit 3".into(), &mut stdout, &mut stderr)
    }

    #[test]
    fn a_reason_opens_with_the_last_line_that_says_something() {
        for (stdout, stderr, expected) in [
            ("", "", "exit 3"),
            ("x", "trace\nno disk\n", "exit 3: no disk\n\ntrace\nno disk"),
            ("", "\x1b[31mno disk\n\x1b[0m\n", "exit 3: no disk"),
            ("", "10%\r20%\r\x1b[Kno disk\n", "exit 3: no disk"),
            ("", "no disk\n10%\r20%\r", "exit 3: no disk\n\nno disk\n20%"),
            ("", "bad x\n    ^\n", "exit 3: bad x\n\nbad x\n    ^"),
            ("", "bad x\nhint: y", "exit 3: bad x\n\nbad x\nhint: y"),
            ("no disk\n", "", "exit 3: no disk"),
            ("no disk\n", "\r10%\r20%", "exit 3: no disk"),
            ("", "\r10%\r20%", "exit 3: 20%"),
        ] {
            assert_eq!(reason(stdout, stderr), expected);
        }
    }

    #[test]
    fn a_long_progress_bar_does_not_push_the_error_out() {
        let stderr = format!("no disk\n{}", "\r[=====     ] 50%".repeat(2000));
        assert!(reason("", &stderr).starts_with("exit 3: no disk\n"));
    }

    #[test]
    fn a_long_stream_is_cut_and_says_so() {
        let reason = reason("", &"line\n".repeat(100_000));
        assert!(reason.starts_with("exit 3: line\n\n[truncated: the end of 500000 bytes"));
        assert!(reason.len() < QUOTED_BYTES + 100);
    }

    #[test]
    fn a_limit_of_the_process_is_named_even_through_a_shell() {
        let number = Signal::SIGXFSZ as i32;
        for raw in [number, (128 + number) << 8] {
            let text = describe(ExitStatus::from_raw(raw));
            assert!(text.ends_with("(SIGXFSZ), at the limit on a file's size (ulimit -f)"));
        }
        assert_eq!(describe(ExitStatus::from_raw(137 << 8)), "exit 137");
    }
}
