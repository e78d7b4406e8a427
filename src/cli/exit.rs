//! The exit codes of commands that end without an error. An error has its code in `Code`.

use super::Session;
use crate::queue::Verdict;
use crate::render::workers::leftovers;

pub const SUCCESS: u8 = 0;
/// There was nothing to claim, or a timeout passed.
pub const NOTHING: u8 = 3;
/// A task that was waited for or worked on did not succeed.
pub const UNSUCCESSFUL: u8 = 8;

pub fn of_success(has_succeeded: bool) -> u8 {
    if has_succeeded { SUCCESS } else { UNSUCCESSFUL }
}

/// Returns the code for the end of a batch, and says which tasks are left open.
pub fn of_verdict(session: &Session, verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Over(left) if left.is_empty() => return SUCCESS,
        Verdict::Over(left) => session.tell(&leftovers(left)),
        Verdict::Underway => {}
    }
    UNSUCCESSFUL
}
