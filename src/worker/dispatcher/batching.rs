//! Letting quick commands share a turn.
//!
//! A turn on a server costs much the same for one outcome as for many. Left alone, the slots fall into
//! two groups, and each waits out the other's turn as well as its own.

use std::time::{Duration, Instant};

/// A turn that waited for a lock says nothing about what the next will cost.
const LONGEST_WAIT: Duration = Duration::from_millis(20);

/// How long others wait for a command that starts `now`: as long as the turn that claimed it took.
pub fn awaited_until(asked: Instant, now: Instant) -> Instant {
    now + now.saturating_duration_since(asked).min(LONGEST_WAIT)
}

/// The time to which the next turn is put off, given whether each slot is over and is awaited.
pub fn put_off_until(
    slots: impl Iterator<Item = (bool, Instant)> + Clone,
    now: Instant,
) -> Option<Instant> {
    let is_any_over = slots.clone().any(|(is_over, _)| is_over);
    let awaited = slots.filter_map(|(is_over, until)| (!is_over).then_some(until));
    awaited.max().filter(|until| is_any_over && *until > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_command_is_awaited_as_long_as_its_turn_took_up_to_a_bound() {
        let asked = Instant::now();
        assert_eq!(awaited_until(asked, asked + 5 * MS), asked + 10 * MS);
        assert_eq!(awaited_until(asked, asked + 900 * MS), asked + 920 * MS);
    }

    #[test]
    fn an_outcome_waits_only_for_commands_that_have_just_started() {
        let past = Instant::now();
        let (now, soon, later) = (past + MS, past + 2 * MS, past + 3 * MS);
        let put_off = |slots: &[(bool, Instant)]| put_off_until(slots.iter().copied(), now);
        let mixed = [(true, past), (false, soon), (false, later), (false, past)];
        assert_eq!(put_off(&mixed), Some(later));
        assert_eq!(put_off(&[(true, later), (false, past)]), None);
        assert_eq!(put_off(&[(true, soon), (true, later)]), None);
        assert_eq!(put_off(&[(false, soon), (false, later)]), None);
    }
}
