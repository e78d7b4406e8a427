//! Sub-tasks: giving a task a parent, and cancelling a whole plan.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::iter::successors;

use crate::error::Result;
use crate::model::permission;
use crate::model::plan::{self, MOST_LEVELS};
use crate::model::{
    Action, Edge, IdSet, Inheritance, NewTask, Note, Request, Standing, Status, Task, TaskId,
    Upset, transition,
};
use crate::queue::tasks::cycles::{OnCycle, start_node};
use crate::queue::transaction::{PAUSE_BETWEEN_STEPS, TASKS_AT_A_TIME};
use crate::queue::{Queue, Reader, Writer};

/// How many descendants one transaction looks at.
const CANCELLED_IN_A_STEP: usize = 2000;

/// A task that is to be cancelled with `top`, if it is still the child of `parent`.
#[derive(Clone, Copy)]
struct Descendant {
    id: TaskId,
    parent: TaskId,
    top: TaskId,
}

/// The ancestors of some tasks.
pub struct Elders(HashMap<TaskId, Task>);

impl Elders {
    /// The ancestors come nearest first, and are no more than a plan has levels.
    pub fn above(&self, task: &Task) -> impl Iterator<Item = &Task> {
        let parent_of = |task: &Task| self.0.get(&task.parent?);
        successors(parent_of(task), move |task| parent_of(task)).take(MOST_LEVELS)
    }

    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        self.0.keys().copied()
    }
}

impl Queue {
    /// Cancels `tops`, all or none, and then their unfinished descendants, whoever wrote them.
    /// Returns how many of those there were.
    ///
    /// A large plan takes several transactions, from the top down, so that no parent becomes ready
    /// on the way. A top may be cancelled already, so an interrupted call can be made again.
    pub fn cancel_trees(&self, tops: &[TaskId], note: Option<&Note>) -> Result<usize> {
        let permit =
            self.permit(|reader| reader.authorize_first(tops, &Request::new(Action::Cancel)))?;
        let (mut total, mut waiting) = self.write_alone(permit, |writer| {
            writer.cancel_some(writer.cancel_tops(tops, note)?, note)
        })?;
        while !waiting.is_empty() {
            std::thread::sleep(PAUSE_BETWEEN_STEPS);
            let next = Vec::from_iter(waiting.drain(..CANCELLED_IN_A_STEP.min(waiting.len())));
            let step = self.write_alone(permit, |writer| writer.cancel_some(next.clone(), note));
            let (cancelled, found) = step
                .map_err(|error| error.partway(format!("cancelling {total} of the sub-tasks")))?;
            total += cancelled;
            waiting.extend(found);
        }
        Ok(total)
    }

    /// How many descendants `cancel_trees` would cancel. It refuses as that would, so that nobody is
    /// asked in vain.
    pub fn count_to_cancel(&self, tops: &[TaskId]) -> Result<usize> {
        self.read(|reader| {
            let cancel = Request::new(Action::Cancel);
            reader.each_loaded(tops, |id| match reader.load(id)? {
                task if task.status == Status::Cancelled => {
                    permission::authorize(&task, &cancel, &reader.context).and(Ok(()))
                }
                task => transition::apply(&task, &cancel, &reader.context).and(Ok(())),
            })?;
            let (mut waiting, mut seen, mut count) = (IdSet::default(), IdSet::default(), 0);
            waiting.extend(tops.iter().copied());
            seen.extend(tops.iter().copied());
            while !waiting.is_empty() {
                let pairs = reader
                    .store()
                    .children_of(&waiting.take(TASKS_AT_A_TIME), usize::MAX)?;
                let children = pairs.into_iter().map(|(_, child)| child);
                let children = Vec::from_iter(children.filter(|child| seen.insert(*child)));
                reader.each_loaded(&children, |id| {
                    count += usize::from(reader.load(id)?.is_unfinished());
                    Ok(())
                })?;
                waiting.extend(children);
            }
            Ok(count)
        })
    }

    /// Fails the caller's task if it cannot be split further. This needs its own transaction, because the
    /// refused `add` was rolled back.
    pub(in crate::queue) fn fail_if_too_deep(&self, parent: TaskId) -> Result<()> {
        self.write_rows(|writer| {
            if let Some(task) = writer.find(parent)?
                && task.is_run_by(&writer.context)
                && writer.depth_of(&task)? >= MOST_LEVELS
            {
                writer.apply(&task, transition::fail_as_too_deep(&task, &writer.context)?)?;
            }
            Ok(())
        })
    }
}

impl Reader<'_> {
    /// The ancestors come nearest first, and are no more than a plan has levels.
    pub fn ancestors(&self, task: &Task) -> Result<Vec<Task>> {
        Ok(self.elders_of([task])?.above(task).cloned().collect())
    }

    /// The ancestors of all of `tasks`.
    pub fn elders_of<'t>(&self, tasks: impl IntoIterator<Item = &'t Task>) -> Result<Elders> {
        let parents = Vec::from_iter(tasks.into_iter().filter_map(|task| task.parent));
        if parents.is_empty() {
            return Ok(Elders(HashMap::new()));
        }
        let found = self.store().ancestors(&parents, MOST_LEVELS)?.into_iter();
        Ok(Elders(found.map(|task| (task.id, task)).collect()))
    }
}

impl Writer<'_> {
    /// A task that the caller may give a child.
    fn parent_to_be(&self, id: TaskId) -> Result<Task> {
        let parent = self.task(id)?;
        permission::require_planner(&parent, &self.context)?;
        plan::require_open_to_children(&parent)?;
        if self.depth_of(&parent)? >= MOST_LEVELS {
            return Err(plan::too_deep(&parent));
        }
        Ok(parent)
    }

    pub fn add_child(&self, new: &NewTask, parent: TaskId) -> Result<Task> {
        let (caller, parent) = (&self.context.caller, self.parent_to_be(parent)?);
        let now = self.context.now;
        let mut child = new.build(caller.clone(), now)?;
        Inheritance::of(new).apply(&mut child, &parent);
        let child = self.create(child.with_parent(Some(&parent), now), new, Some(caller))?;
        self.add_edge(Edge::new(parent.id, &child, now), &child)?;
        if new.has_prerequisites() {
            self.pending.borrow_mut().links.adopted.push(child.id);
            self.upset(Upset::Other, [child.id]);
        } else if child.ancestry.is_cut_off() {
            self.upset(Upset::Other, [child.id]);
        } else if Standing::of(&parent).prospect().is_none() {
            self.upset(Upset::NewChild, [parent.id]);
        }
        self.credit_to_attempt(child)
    }

    /// Counts a child for the attempt that has just added it, or added its key again.
    pub fn credit_to_attempt(&self, child: Task) -> Result<Task> {
        let Some(parent) = child.parent.map(|id| self.load(id)).transpose()? else {
            return Ok(child);
        };
        let Some((new_parent, new_child)) = plan::credit_to_attempt(&parent, &child, &self.context)
        else {
            return Ok(child);
        };
        self.put(Some(&parent), new_parent)?;
        self.put(Some(&child), new_child.clone())?;
        Ok(new_child)
    }

    /// Moves a task under `parent`, or out of any. Returns the plain edge that this replaced, if any.
    pub fn reparent(&self, id: TaskId, parent: Option<TaskId>) -> Result<Option<Edge>> {
        match parent {
            _ if self.load(id)?.parent == parent => Ok(None),
            Some(parent) => self.adopt(id, self.parent_to_be(parent)?.id),
            None => self.move_under(id, None).and(Ok(None)),
        }
    }

    /// As `reparent`, for a `parent` that is known to be fit for the task.
    pub fn adopt(&self, id: TaskId, parent: TaskId) -> Result<Option<Edge>> {
        // A plain prerequisite becomes a child, and the parent forgets that it was ever dropped.
        let displaced = self.link_between(parent, id)?;
        if displaced.is_some() {
            self.unlink(parent, id)?;
        }
        self.pending.borrow_mut().links.adopted.push(id);
        self.move_under(id, Some(parent)).and(Ok(displaced))
    }

    /// Swaps the task's parent and the edge from it, with no questions asked. The new parent must
    /// have no edge to the task yet.
    pub fn move_under(&self, id: TaskId, parent: Option<TaskId>) -> Result<()> {
        if let Some(former) = self.load(id)?.parent {
            self.unlink(former, id)?;
        }
        let (child, now) = (self.load(id)?, self.context.now);
        let parent = parent.map(|id| self.load(id)).transpose()?;
        let moved = child.with_parent(parent.as_ref(), now);
        self.put(Some(&child), moved.clone())?;
        self.upset(Upset::Other, [id, start_node(id)]);
        parent.map_or(Ok(()), |parent| self.link(parent.id, &moved, None, now))
    }

    /// Parts tasks that are about to be deleted from their children and their parents. Returns
    /// whether that is done, since it frees only `most` children at a time.
    pub fn take_out_of_plans(&self, tasks: &[Task], most: usize) -> Result<bool> {
        let ids = Vec::from_iter(tasks.iter().map(|task| task.id));
        let children = self.flush()?.store().children_of(&ids, most)?;
        let is_all = children.len() < most;
        let mut leaving = BTreeSet::from_iter(children.into_iter().map(|(_, child)| child));
        if is_all {
            leaving.extend(
                tasks
                    .iter()
                    .filter_map(|task| task.parent.and(Some(task.id))),
            );
        }
        self.each_loaded(&Vec::from_iter(leaving), |id| self.move_under(id, None))?;
        // A purge cannot be refused for a cycle, which only finished tasks could be part of.
        self.resolve_cycles(OnCycle::CutGate)?;
        Ok(is_all)
    }

    /// Returns the children of `tops`.
    fn cancel_tops(&self, tops: &[TaskId], note: Option<&Note>) -> Result<Vec<Descendant>> {
        let cancel = Request::new(Action::Cancel).note(note.cloned());
        self.each_loaded(tops, |id| {
            let task = self.load(id)?;
            if task.status == Status::Cancelled {
                permission::authorize(&task, &cancel, &self.context).and(Ok(()))
            } else {
                self.act(id, &cancel).and(Ok(()))
            }
        })?;
        let pairs = self.flush()?.store().children_of(tops, usize::MAX)?;
        let below = |(parent, id)| Descendant {
            id,
            parent,
            top: parent,
        };
        Ok(pairs.into_iter().map(below).collect())
    }

    /// Takes one step down from `first`. Returns how many it cancelled, and who is left to look at.
    fn cancel_some(
        &self,
        first: Vec<Descendant>,
        note: Option<&Note>,
    ) -> Result<(usize, VecDeque<Descendant>)> {
        let (mut waiting, mut visited, mut cancelled) = (VecDeque::from(first), 0, 0);
        while visited < CANCELLED_IN_A_STEP && !waiting.is_empty() {
            let set = Vec::from_iter(waiting.drain(..TASKS_AT_A_TIME.min(waiting.len())));
            visited += set.len();
            self.preload(&Vec::from_iter(set.iter().map(|descendant| descendant.id)))?;
            let mut tops = BTreeMap::new();
            for Descendant { id, parent, top } in set {
                let Some(task) = self.find(id)?.filter(|task| task.parent == Some(parent)) else {
                    continue;
                };
                tops.insert(id, top);
                if task.is_unfinished() {
                    let change = transition::cancel_with(&task, top, note.cloned(), &self.context);
                    self.apply(&task, change)?;
                    cancelled += 1;
                }
            }
            let parents = Vec::from_iter(tops.keys().copied());
            for (parent, id) in self.flush()?.store().children_of(&parents, usize::MAX)? {
                waiting.extend(tops.get(&parent).map(|&top| Descendant { id, parent, top }));
            }
        }
        Ok((cancelled, waiting))
    }
}
