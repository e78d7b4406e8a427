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
    /// The link that leads to this branch waits only for an end.
    pub is_after: bool,
}

impl Branch {
    /// The branches but for those to the sorted `ids`, and how many others were left out.
    pub fn without(&self, ids: &[TaskId]) -> (Vec<&Self>, usize) {
        let is_kept = |branch: &&Self| ids.binary_search(&branch.id).is_err();
        let kept = Vec::from_iter(self.branches.iter().filter(is_kept));
        let omitted = (self.branches.len() + self.omitted).saturating_sub(ids.len() + kept.len());
        (kept, omitted)
    }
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

/// Which way a tree leads from each task.
#[derive(Clone, Copy)]
pub(super) enum Towards {
    Prerequisites,
    Dependents,
    Children { most: usize },
}

impl Queue {
    /// The plan has at most `most_in_plan` tasks, or else as many as a terminal can use.
    pub fn trees(&self, id: TaskId, most_in_plan: Option<usize>) -> Result<Trees> {
        self.read(|reader| {
            let tree = |id, towards, depth| reader.branch(id, towards, depth, &mut HashSet::new());
            let ancestors = reader.ancestors(&reader.task(id)?)?.into_iter();
            let visible = ancestors.take_while(|ancestor| can_see(ancestor, &reader.context));
            let top = visible.last().map_or(id, |top| top.id);
            let most = most_in_plan.unwrap_or(LARGEST_PLAN);
            let plan = tree(top, Towards::Children { most }, MOST_LEVELS)?;
            Ok(Trees {
                above: tree(id, Towards::Prerequisites, DEEPEST_TREE)?,
                below: tree(id, Towards::Dependents, DEEPEST_TREE)?,
                plan: Some(plan).filter(|plan| !plan.branches.is_empty()),
                children: reader.children(id)?,
            })
        })
    }
}

impl Reader<'_> {
    /// Walks depth first from `id`. A task that is among the `drawn` does not get its branches again.
    pub(super) fn branch(
        &self,
        id: TaskId,
        towards: Towards,
        depth: usize,
        drawn: &mut HashSet<TaskId>,
    ) -> Result<Branch> {
        let task = self.find_visible(id)?;
        let (next, largest): (Vec<(TaskId, bool)>, _) = match towards {
            _ if task.is_none() => (Vec::new(), 0),
            Towards::Prerequisites => {
                let all = self.store().prerequisites(id)?;
                (
                    all.ids().map(|id| (id, all.is_after(id))).collect(),
                    LARGEST_TREE,
                )
            }
            Towards::Dependents => {
                let all = self.store().dependents(id)?.into_iter();
                (
                    all.map(|(id, prospect)| (id, prospect.is_some())).collect(),
                    LARGEST_TREE,
                )
            }
            Towards::Children { most } => {
                let all = self.children(id)?.into_iter();
                (all.map(|id| (id, false)).collect(), most)
            }
        };
        let mut branches = Vec::new();
        if drawn.insert(id) && depth > 0 {
            for &(neighbour, is_after) in &next {
                if drawn.len() < largest {
                    let branch = self.branch(neighbour, towards, depth - 1, drawn)?;
                    branches.push(Branch { is_after, ..branch });
                }
            }
        }
        Ok(Branch {
            id,
            task,
            omitted: next.len() - branches.len(),
            branches,
            is_after: false,
        })
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let pairs = self.store().children_of(&[id], usize::MAX)?;
        let mut children = Vec::from_iter(pairs.into_iter().map(|(_, child)| child));
        children.sort_unstable();
        Ok(children)
    }
}
