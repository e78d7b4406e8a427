//! The end of a batch, as `work --until-done` and `wait --lane` report it.

use super::{SUCCESS, Session, UNSUCCESSFUL, output};
use crate::queue::Verdict;
use crate::render::workers::leftovers;

pub fn exit_code(session: &Session, verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Over(left) if left.is_empty() => SUCCESS,
        Verdict::Over(left) => {
            if !session.json {
                output::tell(&leftovers(left));
            }
            UNSUCCESSFUL
        }
        Verdict::Underway => UNSUCCESSFUL,
    }
}
