//! Finding a cycle among prerequisites.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::model::TaskId;

/// A depth-first search that keeps its own stack, because a chain can be a million tasks long. It remembers what it
/// has cleared, so searching from many tasks reads each edge once.
#[derive(Default)]
pub struct CycleSearch {
    entered: IdSet,
    cleared: IdSet,
}

impl CycleSearch {
    /// Finds a cycle that `start` leads to, and returns it with its first task repeated at the end.
    /// `next(task, after)` gives the lowest prerequisite of `task` above `after`.
    pub fn from(
        &mut self,
        start: TaskId,
        next: impl FnMut(TaskId, Option<TaskId>) -> Result<Option<TaskId>>,
    ) -> Result<Option<Vec<TaskId>>> {
        let mut found = None;
        self.cutting(start, next, |cycle| {
            found = Some(cycle.to_vec());
            Ok(None)
        })?;
        Ok(found)
    }

    /// Hands `cut` each cycle that `start` leads to. It removes one link and returns the place of
    /// the task that had it, and the search goes on from there; `None` ends the search.
    pub fn cutting(
        &mut self,
        start: TaskId,
        mut next: impl FnMut(TaskId, Option<TaskId>) -> Result<Option<TaskId>>,
        mut cut: impl FnMut(&[TaskId]) -> Result<Option<usize>>,
    ) -> Result<()> {
        let mut path = Vec::from_iter(self.entered.insert(start).then_some(start));
        let mut after = None;
        // The tasks behind a link that was cut, which may have cycles of their own.
        let mut severed = Vec::new();
        loop {
            let Some(&task) = path.last() else {
                let Some(next_start) = severed.pop() else {
                    return Ok(());
                };
                if self.entered.insert(next_start) {
                    (path, after) = (vec![next_start], None);
                }
                continue;
            };
            match next(task, after)? {
                None => {
                    self.cleared.insert(task);
                    after = path.pop();
                }
                Some(prerequisite) if self.cleared.contains(prerequisite) => {
                    after = Some(prerequisite)
                }
                Some(prerequisite) if self.entered.insert(prerequisite) => {
                    path.push(prerequisite);
                    after = None;
                }
                Some(prerequisite) => {
                    let first = path
                        .iter()
                        .rposition(|id| *id == prerequisite)
                        .unwrap_or_default();
                    path.push(prerequisite);
                    let Some(place) = cut(&path[first..])? else {
                        return Ok(());
                    };
                    after = path.get(first + place + 1).copied();
                    path.pop();
                    for left in path.drain(first + place + 1..) {
                        self.entered.remove(left);
                        severed.push(left);
                    }
                }
            }
        }
    }
}

/// `steps` name the tasks of a cycle, in order.
pub fn cycle_error(steps: impl ExactSizeIterator<Item = String>) -> Error {
    const SHOWN: usize = 30;
    let rest = steps.len().saturating_sub(SHOWN);
    let mut shown = Vec::from_iter(steps.take(SHOWN));
    shown.extend((rest > 0).then(|| format!("{rest} more")));
    let cycle = shown.join(" -> ");
    Error::conflict(format!("the prerequisites would form a cycle: {cycle}"))
        .hint("each task would wait for the next for ever; leave out one of the prerequisites")
}

/// A set of task ids that takes one bit for each, since it may have a million.
#[derive(Default)]
pub struct IdSet(BTreeMap<i64, u64>);

impl IdSet {
    pub fn contains(&self, id: TaskId) -> bool {
        let word = self.0.get(&(id.0 >> 6));
        word.is_some_and(|bits| bits & 1 << (id.0 & 63) != 0)
    }

    pub fn remove(&mut self, id: TaskId) {
        *self.0.entry(id.0 >> 6).or_default() &= !(1 << (id.0 & 63));
    }

    /// Returns whether the id is new to the set.
    pub fn insert(&mut self, id: TaskId) -> bool {
        let is_new = !self.contains(id);
        *self.0.entry(id.0 >> 6).or_default() |= 1 << (id.0 & 63);
        is_new
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(|bits| *bits == 0)
    }

    /// Takes out the lowest ids, up to `most` of them.
    pub fn take(&mut self, most: usize) -> Vec<TaskId> {
        let mut ids = Vec::new();
        while ids.len() < most
            && let Some(mut word) = self.0.first_entry()
        {
            let (first, bits) = (word.key() << 6, word.get_mut());
            if *bits == 0 {
                word.remove();
            } else {
                ids.push(TaskId(first + i64::from(bits.trailing_zeros())));
                *bits &= *bits - 1;
            }
        }
        ids
    }
}

impl Extend<TaskId> for IdSet {
    fn extend<I: IntoIterator<Item = TaskId>>(&mut self, ids: I) {
        for id in ids {
            self.insert(id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(edges: &[(i64, i64)]) -> Option<Vec<i64>> {
        let next = |task: TaskId, after| {
            let own = edges.iter().filter(|edge| edge.0 == task.0);
            let prerequisites = own.map(|edge| TaskId(edge.1));
            Ok(prerequisites.filter(|id| Some(*id) > after).min())
        };
        let cycle = CycleSearch::default().from(TaskId(1), next).unwrap();
        cycle.map(|ids| ids.iter().map(|id| id.0).collect())
    }

    #[test]
    fn a_set_gives_up_its_ids_lowest_first() {
        let mut set = IdSet::default();
        set.extend([700, 63, 64, 1, i64::MAX].map(TaskId));
        set.remove(TaskId(700));
        assert_eq!(set.take(3), [1, 63, 64].map(TaskId));
        assert_eq!(set.take(3), [TaskId(i64::MAX)]);
        assert!(set.is_empty());
    }

    #[test]
    fn a_diamond_is_no_cycle() {
        assert_eq!(search(&[(1, 2), (1, 3), (2, 4), (3, 4)]), None);
    }

    #[test]
    fn a_cycle_is_named_without_the_way_to_it() {
        assert_eq!(search(&[(1, 1)]), Some(vec![1, 1]));
        assert_eq!(
            search(&[(1, 2), (1, 3), (3, 4), (4, 2), (4, 100), (100, 3)]),
            Some(vec![3, 4, 100, 3])
        );
    }
}
