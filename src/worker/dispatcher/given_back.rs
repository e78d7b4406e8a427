//! Tasks that their own commands gave back, and that this worker could take again at once.
//!
//! The worker would spin on the first of them and starve the rest. So each waits, twice as long
//! every time, and then comes after every other ready task. Other workers may take it meanwhile.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::model::TaskId;

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// After this long a task has its own place again, so that a steady flow of others cannot starve it.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct GivenBack(BTreeMap<TaskId, Delay>);

#[derive(Clone, Copy)]
struct Delay {
    since: Instant,
    wait: Duration,
}

impl Delay {
    fn due(self) -> Instant {
        self.since + self.wait
    }
}

impl GivenBack {
    pub fn add(&mut self, task: TaskId, now: Instant) {
        let wait = match self.0.get(&task) {
            Some(earlier) => LONGEST_WAIT.min(earlier.wait * 2),
            None => FIRST_WAIT,
        };
        self.0.insert(task, Delay { since: now, wait });
    }

    pub fn forget(&mut self, task: TaskId) {
        self.0.remove(&task);
    }

    /// The tasks that a claim must not take.
    pub fn passed_over(&mut self, now: Instant, are_others_ready: bool) -> Vec<TaskId> {
        // Another worker has most likely finished these.
        self.0.retain(|_, task| now < task.due() + LONGEST_WAIT);
        let mut passed_over = Vec::new();
        for (id, task) in &self.0 {
            if now < task.due() || (are_others_ready && now < task.since + LONGEST_WAIT) {
                passed_over.push(*id);
            }
        }
        passed_over
    }

    /// When the first of `tasks` has waited long enough.
    pub fn first_due(&self, tasks: &[TaskId]) -> Option<Instant> {
        let waiting = tasks.iter().filter_map(|id| self.0.get(id));
        waiting.map(|task| task.due()).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_waits_longer_each_time_and_then_comes_after_the_others_for_a_while() {
        let (mut given_back, task, start) = (GivenBack::default(), TaskId(1), Instant::now());
        for times in [1, 2, 4] {
            given_back.add(task, start);
            let due = start + FIRST_WAIT * times;
            assert_eq!(given_back.first_due(&[task]), Some(due));
        }
        let due = start + FIRST_WAIT * 4;
        assert_eq!(given_back.passed_over(start, false), [task]);
        assert_eq!(given_back.passed_over(due, true), [task]);
        assert_eq!(given_back.passed_over(due, false), []);
        assert_eq!(given_back.passed_over(start + LONGEST_WAIT, true), []);
    }
}
