//! What imported children take from their parents. A row may come before its parent's, so this
//! follows the links.

use super::Import;
use crate::error::Result;
use crate::model::transition::import::inherited;
use crate::model::{IdSet, Task};
use crate::queue::transaction::TASKS_AT_A_TIME;

impl Import<'_> {
    /// Returns whether the child changed.
    pub(super) fn inherit(&self, parent: &Task, child: &Task) -> Result<bool> {
        let found = self.heirs.iter().find(|(_, ids)| ids.contains(child.id));
        let context = &self.writer.context;
        match found.and_then(|(what, _)| inherited(child, parent, *what, context)) {
            Some(change) => self.writer.apply(child, change).and(Ok(true)),
            None => Ok(false),
        }
    }

    /// The tasks in `changed` may have had children of their own by the time that they inherited.
    pub(super) fn pass_inheritance_down(&self, mut changed: IdSet) -> Result<()> {
        while !changed.is_empty() {
            let parents = changed.take(TASKS_AT_A_TIME);
            self.writer.each_child(&parents, |parent, child| {
                changed.extend(self.inherit(parent, &child)?.then_some(child.id));
                Ok(())
            })?;
        }
        Ok(())
    }
}
