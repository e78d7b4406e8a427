//! What goes down from a task to its descendants: its ancestry, and a change of its stage.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::model::{Task, TaskId, transition};
use crate::queue::Writer;
use crate::queue::transaction::{Restaging, TASKS_AT_A_TIME};

impl Writer<'_> {
    /// Visits each child of `parents`, in the trash or not, with its parent as that was at the start.
    /// A visit may change only its own child.
    pub fn each_child(
        &self,
        parents: &[TaskId],
        mut visit: impl FnMut(&Task, Task) -> Result<()>,
    ) -> Result<()> {
        let store = self.flush()?.store();
        let (mut with_children, mut children): (Vec<_>, Vec<_>) =
            store.children_of(parents, usize::MAX)?.into_iter().unzip();
        with_children.sort_unstable();
        with_children.dedup();
        children.sort_unstable();
        let parents = store.tasks(&with_children)?.into_iter();
        let parents = HashMap::<_, _>::from_iter(parents.map(|task| (task.id, task)));
        // Each set is held here, because a save in its midst would forget preloaded tasks.
        for set in children.chunks(TASKS_AT_A_TIME) {
            for child in self.flush()?.store().tasks(set)? {
                if let Some(parent) = child.parent.and_then(|id| parents.get(&id)) {
                    visit(parent, child)?;
                }
            }
        }
        Ok(())
    }

    /// A child that changes has an effect of its own to pass down, so this goes down for as long as anything differs.
    pub fn pass_ancestry_down(&self) -> Result<()> {
        loop {
            self.flush()?;
            let parents = (self.pending.borrow_mut().to_pass_down).take(TASKS_AT_A_TIME);
            if parents.is_empty() {
                return Ok(());
            }
            self.each_child(&parents, |parent, child| {
                let ancestry = parent.passed_down();
                if ancestry == child.ancestry {
                    return Ok(());
                }
                self.put(
                    Some(&child),
                    child.with_ancestry(ancestry, self.context.now),
                )
            })?;
        }
    }

    pub fn carry_stages_down(&self, tops: BTreeMap<TaskId, Restaging>) -> Result<()> {
        let mut level = BTreeMap::from_iter(tops.into_iter().map(|(id, top)| (id, vec![top])));
        while !level.is_empty() {
            let (ids, mut below) = (Vec::from_iter(level.keys().copied()), BTreeMap::new());
            for set in ids.chunks(TASKS_AT_A_TIME) {
                self.each_child(set, |parent, child| {
                    let changes = level.get(&parent.id).cloned().unwrap_or_default();
                    let follows =
                        |top: &&Restaging| (&top.author, top.from) == (&child.author, child.stage);
                    if let Some(top) = changes.iter().find(follows) {
                        let change =
                            transition::restage_with(&child, top.top, top.to, &self.context);
                        self.apply(&child, change)?;
                    }
                    below.insert(child.id, changes);
                    Ok(())
                })?;
            }
            level = below;
        }
        Ok(())
    }
}
