//! A workflow: the linked tasks that a schedule creates for each slot. Users give it with `--plan`.
//!
//! All that could be wrong with it is refused when it is made, so that no slot fails half way.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};
use crate::faults::Faults;
use crate::model::{
    CycleSearch, Edge, EdgeKind, ImportLink, ImportRow, Inheritance, Key, LinkKind, NewTask,
    Prospect, Schedule, Task, TaskId, cycle_error, too_long,
};
use crate::time::Timestamp;

/// A workflow is kept small, because it is loaded whole and created inside somebody's claim.
const MOST_STEPS: usize = 1000;
const MOST_BYTES: usize = 4 << 20;
/// A step's key must leave room for the schedule's name and the slot.
const KEY_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workflow(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Step {
    /// The row's links have been moved to `waits_for` and `parent`.
    row: ImportRow,
    /// The places of the steps that this one waits for. A parent waits for its children.
    waits_for: BTreeSet<usize>,
    /// The places among `waits_for` of the steps that need only end.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    after: BTreeSet<usize>,
    parent: Option<usize>,
}

/// A workflow whose rows are still being read.
#[derive(Default)]
pub struct WorkflowDraft {
    steps: Vec<Step>,
    places: HashMap<Key, usize>,
    bytes: usize,
}

impl WorkflowDraft {
    /// A row whose key has been seen is skipped, as in any import.
    pub fn push(&mut self, row: ImportRow) -> Result<()> {
        if let Some(key) = &row.task.key {
            if self.places.contains_key(key) {
                return Ok(());
            }
            if key.len() > KEY_BYTES {
                return Err(too_long("key", KEY_BYTES, "use a shorter one").at_line(row.line));
            }
            self.places.insert(key.clone(), self.steps.len());
        }
        // The size is that of the stored form, which an export must fit on one line.
        self.bytes += serde_json::to_vec(&row).map_or(0, |json| json.len());
        if self.steps.len() == MOST_STEPS || self.bytes > MOST_BYTES {
            let most = format!("{MOST_STEPS} tasks and {} MiB", MOST_BYTES >> 20);
            return Err(Error::invalid(format!("a plan can have at most {most}"))
                .hint("schedule one task that imports the file"));
        }
        self.steps.push(Step {
            row,
            waits_for: BTreeSet::new(),
            after: BTreeSet::new(),
            parent: None,
        });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Workflow> {
        if self.steps.is_empty() {
            return Err(
                Error::invalid("the plan has no tasks").hint("add a row to the file for each task")
            );
        }
        let mut faults = Faults::default();
        for place in 0..self.steps.len() {
            let row = &mut self.steps[place].row;
            let line = row.line;
            for link in std::mem::take(&mut row.links) {
                if let Err(fault) = self.link(place, &link) {
                    faults.add(fault.at(link.kind.field()).at_line(line))?;
                }
            }
        }
        faults.finish(self.refuse_cycles())?;
        Ok(Workflow(self.steps))
    }

    fn link(&mut self, place: usize, link: &ImportLink) -> Result<()> {
        let keys = link.to.keys();
        let other = keys.iter().find_map(|key| self.places.get(key).copied());
        let other = other.ok_or_else(|| {
            let name = quoted(&link.to.to_string());
            Error::invalid(format!("no row of the plan has the key {name}"))
                .hint("a plan's tasks wait only for each other; name the `key` of a row, as text")
        })?;
        let (waiter, prerequisite) = link.kind.waiter_and_prerequisite(place, other);
        let step = &mut self.steps[waiter];
        let is_new = step.waits_for.insert(prerequisite);
        if link.kind != LinkKind::After {
            step.after.remove(&prerequisite);
        } else if is_new {
            step.after.insert(prerequisite);
        }
        if link.kind == LinkKind::Parent {
            self.steps[place].parent = Some(other);
        }
        Ok(())
    }

    /// The steps have no ids yet, so the search is given their places instead.
    fn refuse_cycles(&self) -> Result<()> {
        let step = |id: TaskId| &self.steps[id.0 as usize];
        let next = |id, after: Option<TaskId>| {
            let from = after.map_or(0, |after| after.0 as usize + 1);
            let place = step(id).waits_for.range(from..).next();
            Ok(place.map(|place| TaskId(*place as i64)))
        };
        let mut search = CycleSearch::default();
        for start in (0..self.steps.len() as i64).map(TaskId) {
            if let Some(cycle) = search.from(start, next)? {
                let name = |id: &TaskId| match &step(*id).row.task.key {
                    Some(key) => quoted(key),
                    None => format!("line {}", step(*id).row.line),
                };
                return Err(cycle_error(cycle.iter().map(name)));
            }
        }
        Ok(())
    }
}

impl Workflow {
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = &NewTask> {
        self.rows().map(|row| &row.task)
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &ImportRow> {
        self.0.iter().map(|step| &step.row)
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut ImportRow> {
        self.0.iter_mut().map(|step| &mut step.row)
    }

    /// The tasks of one slot, which get `ids` in order, and the edges among them.
    pub fn for_slot(
        &self,
        schedule: &Schedule,
        slot: Timestamp,
        now: Timestamp,
        ids: &[TaskId],
    ) -> Result<(Vec<Task>, Vec<Edge>)> {
        // A workflow that was restored from an export may name any place.
        let at = |place: &usize| {
            let found = ids.get(*place).zip(self.0.get(*place));
            found.ok_or_else(|| Error::invalid("the plan is damaged").hint("add it again"))
        };
        let (mut tasks, mut edges) = (Vec::new(), Vec::new());
        for (step, id) in self.0.iter().zip(ids) {
            let row = &step.row;
            let mut task = row.build(schedule.creator.clone(), now)?;
            (task.id, task.slot, task.created_at) = (*id, Some(slot), now);
            task.schedule = Some(schedule.name.clone());
            let in_slot = |key| Key::trusted(format!("{}@{slot}:{key}", schedule.name));
            task.key = task.key.map(in_slot);
            task.scheduled_for = row.start_in.map(|span| slot + span);
            task.due_at = row.due_in.map(|span| slot + span);
            task.wake_at = task.delayed_until(now);
            // A damaged workflow may name a parent that it does not have.
            step.parent.as_ref().map(at).transpose()?;
            for place in &step.waits_for {
                let (&prerequisite, other) = at(place)?;
                let kind = EdgeKind::between(*id, other.parent.and_then(|at| ids.get(at).copied()));
                if !other.row.status().is_terminal() {
                    task.open_prerequisites += 1;
                    task.open_gates += u32::from(kind == EdgeKind::Gate);
                }
                edges.push(Edge {
                    task: *id,
                    prerequisite,
                    created_at: now,
                    kind,
                    prospect: step.after.contains(place).then_some(Prospect::Clear),
                });
            }
            tasks.push(task);
        }
        for (place, above) in self.top_down() {
            if let Ok([child, parent]) = tasks.get_disjoint_mut([place, above]) {
                Inheritance::of(&self.0[place].row.task).apply(child, parent);
                *child = child.with_parent(Some(parent), now);
            }
        }
        Ok((tasks, edges))
    }

    /// The places of each child and its parent. A parent's own pair comes before its children's.
    fn top_down(&self) -> Vec<(usize, usize)> {
        let parent_of = |place: &usize| self.0.get(*place)?.parent;
        let mut pairs =
            Vec::from_iter((0..self.0.len()).filter_map(|child| Some((child, parent_of(&child)?))));
        // The bound is for a damaged workflow, whose parents may go round in a circle.
        let depth = |child| std::iter::successors(Some(child), parent_of).take(self.0.len());
        pairs.sort_by_cached_key(|(child, _)| depth(*child).count());
        pairs
    }
}
