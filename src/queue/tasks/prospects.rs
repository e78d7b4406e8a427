//! Keeping the prospects true, so that a task runs once those that it comes after have ended.
//!
//! On a server, whoever reviews a task's prospect first locks that task, so the last of several writers
//! sees what the others did. A task that merely finishes starts a review only if it is being watched, so
//! it is locked before it is chosen for that.

use crate::error::Result;
use crate::model::{IdSet, Prospect, Standing, Task, TaskId, Upset};
use crate::queue::store::ProspectChange;
use crate::queue::tasks::cycles::start_node;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Reader, Writer};

impl Writer<'_> {
    /// An answer that has gone stale is corrected along with the edges that got it first.
    pub fn prospect_for_new_edge(&self, task: &Task) -> Result<Prospect> {
        if let Some(known) = self.pending.borrow().known_prospects.get(&task.id) {
            return Ok(*known);
        }
        let prospect = self.flush()?.store().prospect_of(task)?;
        (self.pending.borrow_mut().known_prospects).insert(task.id, prospect);
        Ok(prospect)
    }

    pub fn review_prospects(&self) -> Result<()> {
        self.pending.borrow_mut().known_prospects.clear();
        let mut upsets = self.take_pending(|pending| &mut pending.upsets);
        if upsets.is_empty() || !self.flush()?.store().has_prospects()? {
            return Ok(());
        }
        // Each round goes one link further down, and no link leads back up.
        while !upsets.is_empty() {
            for (upset, nodes) in upsets {
                self.review(upset, nodes)?;
            }
            upsets = self.take_pending(|pending| &mut pending.upsets);
        }
        Ok(())
    }

    fn review(&self, upset: Upset, mut nodes: IdSet) -> Result<()> {
        let (store, first) = (self.flush()?.store(), nodes.take(TASKS_AT_A_TIME));
        // Several walks would each cover much the same tasks.
        let followed = match nodes.is_empty() {
            true => store.followed_below(&first)?,
            false => store.all_followed()?,
        };
        for set in followed.chunks(TASKS_AT_A_TIME) {
            let mut changed = self.flush()?.changed_prospects(set, upset)?;
            // A task that has finished, or is unfinished again, keeps its prospect.
            let is_source = |id: &TaskId| upset != Upset::Follower && first.contains(id);
            let sources = set.iter().copied().filter(is_source);
            let news = Vec::from_iter(sources.chain(changed.iter().map(|one| one.prerequisite)));
            self.change(0, |changes| changes.prospects.append(&mut changed))?;
            self.forget()?;
            if !news.is_empty() {
                let followers = self.flush()?.store().followers(&news)?.into_iter();
                self.upset(
                    Upset::Follower,
                    followers.flat_map(|id| [id, start_node(id)]),
                );
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    fn changed_prospects(&self, ids: &[TaskId], upset: Upset) -> Result<Vec<ProspectChange>> {
        let tasks = self.store().tasks(ids)?;
        let (stored, mut changed) = (self.store().prospects(ids)?, Vec::new());
        for task in tasks {
            let old = stored.get(&task.id).map_or(&[][..], Vec::as_slice);
            if let [only] = old
                && self.survives(*only, upset)?
            {
                continue;
            }
            let prospect = self.lasting_prospect(&task)?;
            if old != [prospect] {
                changed.push(ProspectChange {
                    prerequisite: task.id,
                    is_unfinished: task.is_unfinished(),
                    prospect,
                });
            }
        }
        Ok(changed)
    }

    /// Whether `prospect` is still true. This spares a walk for each task of a large batch.
    fn survives(&self, prospect: Prospect, upset: Upset) -> Result<bool> {
        Ok(match (upset, prospect) {
            (Upset::NewChild, _) => prospect != Prospect::Ended,
            (Upset::Follower, _) => prospect == Prospect::Clear,
            (Upset::Ending, Prospect::Behind(watched)) => self.standing(watched)? == Standing::Live,
            _ => false,
        })
    }

    /// The task's prospect, with any task that it watches locked, so that this cannot finish unnoticed.
    fn lasting_prospect(&self, task: &Task) -> Result<Prospect> {
        loop {
            match self.store().prospect_of(task)? {
                Prospect::Behind(watched) if self.standing(watched)? == Standing::Finished => {}
                prospect => return Ok(prospect),
            }
        }
    }

    fn standing(&self, id: TaskId) -> Result<Standing> {
        let task = self.store().tasks(&[id])?.pop();
        Ok(task.as_ref().map_or(Standing::Finished, Standing::of))
    }
}
