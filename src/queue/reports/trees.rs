//! The trees around a task: what it waits for, what it holds back, and the plan that it is part of.

use std::collections::HashSet;

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::plan::MOST_LEVELS;
use crate::model::{Task, TaskId};
use crate::queue::{Queue, Reader};

const DEEPEST_TREE: usize = 20;
const LARGEST_TREE: usize = 200;
const LARGEST_PLAN: usize = 2000;

/// A task in a tree, with the tasks one step further from the root.
#[derive(Debug)]
pub struct Branch {
    pub id: TaskId,
    /// `None` if the caller may not see the task.
    pub task: Option<Task>,
    pub branches: Vec<Branch>,
    /// How many branches were left out, because they are drawn elsewhere or the tree is too large.
    pub omitted: usize,
}

pub struct Trees {
    /// All that the task waits for.
    pub above: Branch,
    /// All that the task holds back.
    pub below: Branch,
    /// The task's plan, from the highest ancestor that the caller can see.
    pub plan: Option<Branch>,
    pub children: Vec<TaskId>,
}

impl Queue {
    pub fn trees(&self, id: TaskId) -> Result<Trees> {
        self.read(|reader| {
            let store = reader.store();
            let prerequisites = |id| store.prerequisites(id);
            let children = |id| {
                let pairs = store.children_of(&[id], usize::MAX)?;
                let mut children = Vec::from_iter(pairs.into_iter().map(|(_, child)| child));
                children.sort_unstable();
                Ok(children)
            };
            let ancestors = reader.ancestors(&reader.task(id)?)?.into_iter();
            let visible = ancestors.take_while(|ancestor| can_see(ancestor, &reader.context));
            let top = visible.last().map_or(id, |top| top.id);
            let plan = Walk::new(reader, &children, LARGEST_PLAN).branch(top, MOST_LEVELS)?;
            Ok(Trees {
                above: Walk::new(reader, &prerequisites, LARGEST_TREE).branch(id, DEEPEST_TREE)?,
                below: reader.dependents_tree(id, DEEPEST_TREE)?,
                plan: Some(plan).filter(|plan| !plan.branches.is_empty()),
                children: children(id)?,
            })
        })
    }
}

impl Reader<'_> {
    pub(super) fn dependents_tree(&self, id: TaskId, depth: usize) -> Result<Branch> {
        let dependents = |id| self.store().dependents(id);
        Walk::new(self, &dependents, LARGEST_TREE).branch(id, depth)
    }
}

type Neighbours<'a> = &'a dyn Fn(TaskId) -> Result<Vec<TaskId>>;

/// A depth-first walk that draws each task once, and at most `largest` tasks.
struct Walk<'a> {
    reader: &'a Reader<'a>,
    neighbours: Neighbours<'a>,
    largest: usize,
    drawn: HashSet<TaskId>,
}

impl<'a> Walk<'a> {
    fn new(reader: &'a Reader<'a>, neighbours: Neighbours<'a>, largest: usize) -> Self {
        Self {
            reader,
            neighbours,
            largest,
            drawn: HashSet::new(),
        }
    }

    fn branch(&mut self, id: TaskId, depth: usize) -> Result<Branch> {
        let task = self.reader.find_visible(id)?;
        let next = match task {
            Some(_) => (self.neighbours)(id)?,
            None => Vec::new(),
        };
        let mut branches = Vec::new();
        if self.drawn.insert(id) && depth > 0 {
            for neighbour in &next {
                if self.drawn.len() < self.largest {
                    branches.push(self.branch(*neighbour, depth - 1)?);
                }
            }
        }
        Ok(Branch {
            id,
            task,
            omitted: next.len() - branches.len(),
            branches,
        })
    }
}
