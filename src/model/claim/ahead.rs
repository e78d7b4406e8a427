//! Claims that a worker makes ahead of its slots, so that no slot stands idle while a turn commits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::model::{Controls, Task};

/// A claim ahead that has found no slot for this long is given back.
pub const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A task with more text or output than this is not claimed ahead, so that those in hand take little memory.
pub const MOST_BYTES: usize = 16 << 10;
const MOST_CLAIMS: usize = 128;

/// A worker claims what it expects to start in two turns, within these bounds.
const SHORTEST_WINDOW: Duration = Duration::from_millis(20);
const LONGEST_WINDOW: Duration = Duration::from_millis(75);
/// A shorter run has nothing to gain, and keeps the exact order of claims.
const FEWEST_ATTEMPTS: u32 = 8;
/// The mean duration is over about so many attempts. A slow one among them stops the claims ahead,
/// which would gain little and be given back again and again.
const ATTEMPTS_IN_MEAN: u32 = 32;

/// Whether a task may wait for a slot under its claim. A crash must not fail a task that never ran,
/// and a task that only waits must not keep another from running. Nor must a claim that is given back
/// take the place of the attempt whose output and exit code the task shows.
pub fn may_wait(task: &Task, controls: &Controls) -> bool {
    let is_rationed =
        (controls.lane.iter()).any(|lane| lane.limit.is_some() || lane.rate.is_some());
    let has_run = task
        .last_attempt
        .iter()
        .any(|attempt| attempt.pid.is_some());
    task.retry_count < task.max_retries && task.mutex.is_none() && !is_rationed && !has_run
}

/// How many claims a worker is to hold beyond its slots.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reserve {
    pub claims: usize,
    /// The next turn is due when only so many are left.
    low: usize,
    /// With none left, outcomes wait this long for those of the commands that still run.
    gathering: Duration,
}

impl Reserve {
    /// How long after the last turn the next may be put off, so that more outcomes share it. With no
    /// claim waiting, the slots would otherwise fall into two groups that each wait out the other's turn.
    pub fn delay(&self, waiting: usize, running: usize) -> Duration {
        match (waiting, running) {
            (0, 1..) => self.gathering,
            _ if waiting > self.low => SHORTEST_WINDOW,
            _ => Duration::ZERO,
        }
    }
}

/// How fast a worker's attempts and turns have lately been.
#[derive(Default)]
pub struct Pace {
    last_turns: [Duration; 2],
    attempts: u32,
    mean_duration: Duration,
    /// When the latest attempts ended that were quick and could have been claimed ahead.
    ends: VecDeque<Instant>,
}

impl Pace {
    pub fn count_turn(&mut self, duration: Duration) {
        self.last_turns = [self.last_turns[1], duration];
    }

    pub fn count_attempt(&mut self, duration: Duration, ended: Instant, could_wait: bool) {
        self.attempts = ATTEMPTS_IN_MEAN.min(self.attempts + 1);
        self.mean_duration = (self.mean_duration * (self.attempts - 1) + duration) / self.attempts;
        if could_wait && duration < self.window() {
            self.ends.push_back(ended);
        }
        if self.ends.len() > MOST_CLAIMS {
            self.ends.pop_front();
        }
    }

    /// A worker expects to start as many tasks in the next window as it ended in the last. So while its
    /// slots run out of claims, the reserve doubles with each turn.
    pub fn reserve(&self, slots: usize, now: Instant) -> Reserve {
        let window = self.window();
        if self.attempts < FEWEST_ATTEMPTS || self.mean_duration >= window {
            return Reserve::default();
        }
        // The count reaches back two turns, because a window that is shorter than a turn may have no end in it.
        let past = window.max(self.two_turns());
        let ended = self.ends.iter().filter(|end| now <= **end + past).count();
        let possible = slots as f64 * window.div_duration_f64(self.mean_duration);
        let claims = ended.min(possible as usize);
        let share_of_turns = self.two_turns().div_duration_f64(window).min(1.0);
        let turn = self.last_turns[1].min(SHORTEST_WINDOW);
        Reserve {
            claims,
            low: (claims as f64 * share_of_turns).ceil() as usize,
            gathering: if self.mean_duration < turn {
                turn
            } else {
                Duration::ZERO
            },
        }
    }

    fn two_turns(&self) -> Duration {
        self.last_turns.iter().sum()
    }

    fn window(&self) -> Duration {
        self.two_turns().clamp(SHORTEST_WINDOW, LONGEST_WINDOW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Attempt, Outcome, Status};
    use crate::testing::task_in;

    const MS: Duration = Duration::from_millis(1);

    /// The pace of `slots` that have been busy until `now`.
    fn steady(slots: usize, duration: Duration, turn: Duration, now: Instant) -> Pace {
        let mut pace = Pace::default();
        for round in (0..50).rev() {
            pace.count_turn(turn);
            for _ in 0..slots {
                pace.count_attempt(duration, now - duration * round, true);
            }
        }
        pace
    }

    fn later() -> Instant {
        Instant::now() + Duration::from_secs(3600)
    }

    #[test]
    fn a_task_may_wait_again_after_it_was_given_back_but_not_after_it_has_run() {
        let mut task = task_in(Status::New, "ada");
        for (pid, expected) in [(None, true), (Some(7), false)] {
            task.last_attempt = Some(Attempt {
                number: 1,
                account: task.author.clone(),
                host: None,
                pid,
                started_at: task.created_at,
                ended_at: Some(task.created_at),
                outcome: Some(Outcome::Released),
                exit_code: None,
                signal: None,
            });
            assert_eq!(may_wait(&task, &Controls::default()), expected);
        }
    }

    #[test]
    fn the_reserve_is_what_the_slots_start_in_20_ms_or_two_turns() {
        let now = later();
        for (slots, duration, turn, claims, low) in [
            (4, 2, 1, 40, 4),
            (4, 2, 5, 40, 20),
            (4, 2, 20, 80, 80),
            (1, 10, 1, 2, 1),
            (4, 25, 1, 0, 0),
            (4, 25, 25, 8, 8),
            (4, 5, 60_000, 60, 60),
            (64, 1, 1, MOST_CLAIMS, 13),
            (1024, 1000, 1, 0, 0),
            (1024, 1000, 60_000, 0, 0),
        ] {
            let reserve = steady(slots, MS * duration, MS * turn, now).reserve(slots, now);
            let case = format!("{slots} slots, tasks of {duration} ms, turns of {turn} ms");
            assert_eq!((reserve.claims, reserve.low), (claims, low), "{case}");
        }
    }

    #[test]
    fn a_turn_is_put_off_while_the_slots_have_enough_or_will_be_free_sooner_than_it_takes() {
        let now = later();
        let [near, far] = [1, 5].map(|turn| steady(4, 2 * MS, turn * MS, now).reserve(4, now));
        let slots = [(21, 4), (20, 4), (4, 4), (0, 3), (0, 0)];
        let delays =
            |of: Reserve| slots.map(|(waiting, running)| of.delay(waiting, running).as_millis());
        assert_eq!(delays(near), [20, 20, 0, 0, 0]);
        assert_eq!(delays(far), [20, 0, 0, 5, 0]);
    }

    #[test]
    fn nothing_is_claimed_ahead_at_first_or_once_the_slots_have_stalled() {
        let (mut pace, now) = (Pace::default(), later());
        for _ in 0..FEWEST_ATTEMPTS {
            assert_eq!(pace.reserve(1, now).claims, 0);
            pace.count_attempt(Duration::ZERO, now, true);
        }
        assert_eq!(pace.reserve(1, now).claims, FEWEST_ATTEMPTS as usize);
        assert_eq!(pace.reserve(1, now + 21 * MS).claims, 0);
    }

    #[test]
    fn slow_attempts_and_those_that_could_not_wait_earn_no_reserve() {
        let now = later();
        for (duration, could_wait) in [(30 * MS, true), (MS, false)] {
            let mut pace = steady(4, MS, MS, now);
            pace.count_attempt(duration, now + 30 * MS, could_wait);
            assert_eq!(pace.reserve(4, now + 30 * MS).claims, 0);
        }
    }

    #[test]
    fn quick_tasks_among_slow_ones_are_not_claimed_ahead() {
        let (mut pace, mut now) = (Pace::default(), later());
        for number in 0..200 {
            let duration = if number % 10 == 0 { 1000 * MS } else { MS };
            now += duration;
            pace.count_attempt(duration, now, true);
            assert_eq!(pace.reserve(1, now).claims, 0);
        }
    }
}
