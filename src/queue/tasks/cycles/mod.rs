//! Keeping tasks from waiting for each other.
//!
//! A cycle of prerequisites is always refused. One that runs through a parent's gate is refused if a
//! person has just asked for it. In an import or an older queue that edge stops being a gate instead,
//! so the parent still waits and its descendants do not.

mod graph;

use std::cell::RefCell;
use std::collections::HashSet;

pub use graph::{Graph, start_node};
use graph::{is_start_node, task_of};

use crate::error::Result;
use crate::model::{CycleSearch, EdgeKind, IdSet, TaskId, cycle_error};
use crate::queue::store::Lock;
use crate::queue::transaction::{NewLinks, TASKS_AT_A_TIME};
use crate::queue::{Reader, Writer};

/// What becomes of a cycle that runs through a gate.
#[derive(Clone, Copy, PartialEq)]
pub enum OnCycle {
    Refuse,
    CutGate,
}

impl Writer<'_> {
    /// Returns how many gates it found to be circular.
    pub fn resolve_cycles(&self, on_cycle: OnCycle) -> Result<u64> {
        let NewLinks {
            rewired,
            adopted,
            loosened,
            unchecked: mut starts,
        } = self.take_pending(|pending| &mut pending.links);
        // Two transactions could each add half of a cycle, so such operations declare the whole queue.
        debug_assert!(
            self.store_as_saved().lock() == Lock::Queue
                || (rewired.is_empty() && adopted.is_empty() && loosened.is_empty())
        );
        for set in rewired.chunks(TASKS_AT_A_TIME) {
            let store = self.flush()?.store();
            starts.extend(store.with_dependents(set)?);
            starts.extend(store.with_children(set)?);
        }
        if !adopted.is_empty() && self.flush()?.may_wait_for_each_other(&adopted)? {
            starts.extend(adopted);
        }
        let mut were_circular = HashSet::new();
        for set in Vec::from_iter(loosened).chunks(TASKS_AT_A_TIME) {
            for edge in self.flush()?.store().looped_edges_above(set)? {
                self.turn_gate(edge.task, edge.prerequisite, EdgeKind::Gate)?;
                starts.insert(edge.task);
                if edge.kind == EdgeKind::Circular {
                    were_circular.insert((edge.task, edge.prerequisite));
                }
            }
        }
        let may_be_circular = |gate| on_cycle == OnCycle::CutGate || were_circular.contains(&gate);
        self.cut_gates(starts, &may_be_circular)
    }

    /// One search serves all `starts`, so that each edge is read once.
    fn cut_gates(
        &self,
        mut starts: IdSet,
        may_be_circular: &dyn Fn((TaskId, TaskId)) -> bool,
    ) -> Result<u64> {
        let (mut search, graph) = (CycleSearch::default(), RefCell::new(Graph::default()));
        let mut circular = 0;
        while let Some(start) = starts.take(1).pop() {
            let next = |node, after| graph.borrow_mut().next_node(self.flush()?, node, after);
            search.cutting(start, next, |cycle| {
                let (place, kind) = self.gate_to_cut(cycle, may_be_circular)?;
                let (task, prerequisite) = (task_of(cycle[place]), cycle[place + 1]);
                self.turn_gate(task, prerequisite, kind)?;
                graph.borrow_mut().remove_gate(task, prerequisite);
                circular += u64::from(kind == EdgeKind::Circular);
                Ok(Some(place))
            })?;
        }
        Ok(circular)
    }

    /// The place in `cycle` of the node whose gate is to be of another kind, and that kind.
    fn gate_to_cut(
        &self,
        cycle: &[TaskId],
        may_be_circular: &dyn Fn((TaskId, TaskId)) -> bool,
    ) -> Result<(usize, EdgeKind)> {
        let mut circular = None;
        for (place, pair) in cycle.windows(2).enumerate() {
            let (task, prerequisite) = (task_of(pair[0]), pair[1]);
            if !is_start_node(pair[0]) || is_start_node(prerequisite) {
                continue;
            }
            if self.flush()?.store().is_descendant(prerequisite, task)? {
                return Ok((place, EdgeKind::Inner));
            }
            if may_be_circular((task, prerequisite)) {
                circular = Some((place, EdgeKind::Circular));
            }
        }
        circular.ok_or_else(|| cycle_error(steps_of(cycle).into_iter()))
    }
}

/// Names each task of `cycle` that waits for the next, and the ancestor through which it does.
fn steps_of(cycle: &[TaskId]) -> Vec<String> {
    let mut nodes = Vec::from(&cycle[1..]);
    let Some(last_task) = nodes.iter().rposition(|node| !is_start_node(*node)) else {
        return cycle
            .iter()
            .map(|node| task_of(*node).to_string())
            .collect();
    };
    nodes.rotate_left(last_task);
    nodes.push(nodes[0]);
    let mut steps = Vec::new();
    for waiter in nodes.chunk_by(|_, next| is_start_node(*next)) {
        steps.push(match waiter {
            [task, .., ancestor] => format!("{task} (as part of {})", task_of(*ancestor)),
            _ => waiter[0].to_string(),
        });
    }
    steps
}

impl Reader<'_> {
    /// Whether one of `tasks` or their descendants holds back one of `tasks`. The search goes through
    /// those that wait for them, since the other way it would read all their siblings.
    fn may_wait_for_each_other(&self, tasks: &[TaskId]) -> Result<bool> {
        let mut to_visit = Vec::from_iter(tasks.iter().flat_map(|id| [*id, start_node(*id)]));
        let (sought, mut seen) = (HashSet::<&TaskId>::from_iter(tasks), IdSet::default());
        while !to_visit.is_empty() {
            let set = to_visit.drain(to_visit.len().saturating_sub(TASKS_AT_A_TIME)..);
            let (starts, ends): (Vec<_>, Vec<_>) = set.partition(|node| is_start_node(*node));
            let (store, mut found) = (self.store(), Vec::new());
            for edge in store.edges_to(&ends)? {
                found.push(edge.task);
                found.extend((edge.kind == EdgeKind::Gate).then(|| start_node(edge.task)));
            }
            let parents = Vec::from_iter(starts.into_iter().map(task_of));
            for (_, child) in store.children_of(&parents, usize::MAX)? {
                found.extend([child, start_node(child)]);
            }
            if found.iter().any(|node| sought.contains(node)) {
                return Ok(true);
            }
            to_visit.extend(found.into_iter().filter(|node| seen.insert(*node)));
        }
        Ok(false)
    }
}
