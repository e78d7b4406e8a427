//! The link from a task to one of its prerequisites.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Task, TaskId};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub task: TaskId,
    pub prerequisite: TaskId,
    pub created_at: Timestamp,
    /// An export leaves the kind out, because a restore works it out again.
    #[serde(skip)]
    pub kind: EdgeKind,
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
        }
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
