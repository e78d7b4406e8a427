//! The link from a task to one of its prerequisites.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Prospect, Task, TaskId};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub task: TaskId,
    pub prerequisite: TaskId,
    pub created_at: Timestamp,
    /// An export leaves the kind out, because a restore works it out again.
    #[serde(skip)]
    pub kind: EdgeKind,
    /// Only an edge that `--after` made has a prospect. Any other needs its prerequisite to succeed.
    #[serde(rename = "after", default, skip_serializing_if = "Option::is_none")]
    pub prospect: Option<Prospect>,
}

/// The ids of a task's prerequisites, each list in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prerequisites {
    /// The task needs these to succeed. Its children are among them.
    pub blocked_by: Vec<TaskId>,
    /// The task waits only for these to end.
    pub after: Vec<TaskId>,
}

keywords!(
    /// Every edge holds back its own task. Only a gate holds back that task's descendants too.
    #[derive(Default)]
    EdgeKind as "kind of edge" {
        #[default]
        Gate = "gate",
        Child = "child",
        /// The prerequisite is a descendant further down than a child.
        Inner = "inner",
        /// The prerequisite itself waits for a descendant, so as a gate it would close a cycle.
        Circular = "circular",
    }
);

impl Edge {
    /// A new edge is a gate or leads to a child. Only the search for cycles finds the two other kinds.
    pub fn new(task: TaskId, prerequisite: &Task, created_at: Timestamp) -> Self {
        Self {
            task,
            prerequisite: prerequisite.id,
            created_at,
            kind: EdgeKind::between(task, prerequisite.parent),
            prospect: None,
        }
    }

    /// Whether the edge holds back its task for as long as the prerequisite is unfinished.
    pub fn counts(&self) -> bool {
        self.prospect != Some(Prospect::Ended)
    }
}

impl EdgeKind {
    pub fn between(task: TaskId, parent_of_prerequisite: Option<TaskId>) -> Self {
        if parent_of_prerequisite == Some(task) {
            Self::Child
        } else {
            Self::Gate
        }
    }
}

impl Prerequisites {
    /// Sorts the prerequisites by whether their edges have a prospect.
    pub fn of(edges: impl IntoIterator<Item = (TaskId, Option<Prospect>)>) -> Self {
        let mut all = Self::default();
        for (id, prospect) in edges {
            match prospect {
                None => all.blocked_by.push(id),
                Some(_) => all.after.push(id),
            }
        }
        all
    }

    pub fn len(&self) -> usize {
        self.blocked_by.len() + self.after.len()
    }

    /// Both kinds, in id order.
    pub fn ids(&self) -> impl Iterator<Item = TaskId> {
        itertools::merge(&self.blocked_by, &self.after).copied()
    }

    pub fn is_after(&self, id: TaskId) -> bool {
        self.after.binary_search(&id).is_ok()
    }
}
