//! A task's attempts, and what their commands wrote.

use nix::sys::signal::Signal;

use super::table::{self, Cell, Column};
use super::words::{self, ACCENT, ALARM, DIM, GOOD, counted, in_words};
use super::{Screen, terminal};
use crate::model::{Attempt, Outcome, OutputChunk, Stream};
use crate::time::{Timestamp, Zone};

/// `lost_since` is set if the attempt that has not ended is a lost worker's.
pub fn table(attempts: &[Attempt], lost_since: Option<Timestamp>, screen: Screen) -> String {
    let columns = [
        Column::new("#").right(),
        Column::new("STARTED").optional(1),
        Column::new("TIME").right(),
        Column::new("OUTCOME"),
        Column::new("EXIT"),
        Column::new("ACCOUNT").cut_to(8).optional(2),
        Column::new("HOST").cut_to(8).optional(3),
        Column::new("PID").right().optional(4),
    ];
    let row = |attempt: &Attempt| {
        let style = match attempt.outcome {
            None => ACCENT,
            Some(Outcome::Completed) => GOOD,
            Some(Outcome::Failed | Outcome::LeaseExpired) => ALARM,
            Some(_) => DIM,
        };
        let end = attempt.ended_at.or(lost_since).unwrap_or(screen.now);
        vec![
            Cell::new(attempt.number),
            Cell::new(Zone::local().second(attempt.started_at)).style(DIM),
            Cell::new(words::running_time(end.since(attempt.started_at))),
            match (attempt.outcome, lost_since) {
                (None, Some(_)) => Cell::new("worker lost").style(ALARM),
                _ => Cell::new(outcome(attempt)).style(style),
            },
            Cell::maybe(exit(attempt)),
            Cell::new(&attempt.account),
            Cell::maybe(attempt.host.as_ref()),
            Cell::maybe(attempt.pid),
        ]
    };
    table::whole(&columns, attempts.iter().map(row), screen)
}

pub fn outcome(attempt: &Attempt) -> String {
    attempt.outcome.map_or("running".to_owned(), in_words)
}

/// The exit code, or the name of the signal.
pub fn exit(attempt: &Attempt) -> Option<String> {
    let name = |number| match Signal::try_from(number) {
        Ok(signal) => signal.to_string(),
        Err(_) => format!("signal {number}"),
    };
    attempt
        .signal
        .map(name)
        .or(attempt.exit_code.map(|code| code.to_string()))
}

/// An attempt on one line, such as `attempt 2: failed (exit 1)`.
pub fn summary(attempt: &Attempt) -> String {
    let how = match (exit(attempt), attempt.signal) {
        (None, _) => String::new(),
        (Some(code), None) => format!(" (exit {code})"),
        (Some(signal), Some(_)) => format!(" ({signal})"),
    };
    format!("attempt {}: {}{how}", attempt.number, outcome(attempt))
}

/// A line of its own, in place of output that the queue did not keep.
pub fn gap_mark(bytes: u64) -> String {
    format!(
        "\n[claimq: {} of output not kept]\n",
        counted(bytes, "byte")
    )
}

/// The output as a terminal would have been left showing it, with a mark for each gap.
pub fn output_as_shown(chunks: &[OutputChunk], only: Option<Stream>) -> String {
    let (mut bytes, mut place) = (Vec::new(), chunks.first().map_or(0, |first| first.start));
    for chunk in chunks {
        if chunk.start > place {
            bytes.extend(gap_mark(chunk.start - place).into_bytes());
        }
        if only.is_none_or(|stream| stream == chunk.stream) {
            bytes.extend(&chunk.bytes);
        }
        place = chunk.end();
    }
    terminal::as_shown(&bytes)
}
