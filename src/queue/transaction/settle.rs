//! What the changes of an operation mean for other tasks. Every write ends with `settle`.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::mem::take;

use super::pending::PendingEffects;
use crate::error::Result;
use crate::model::{Status, TaskId, transition};
use crate::queue::Writer;
use crate::queue::tasks::cycles::OnCycle;
use crate::queue::transaction::TASKS_AT_A_TIME;

impl Writer<'_> {
    /// Each step may leave pending effects for the later ones. Afterwards everything is saved.
    pub fn settle(&self) -> Result<()> {
        self.link_early_children()?;
        self.resolve_cycles(OnCycle::Refuse)?;
        self.carry_stages_down(self.take_pending(|pending| &mut pending.restaged))?;
        self.tell_dependents(&self.take_pending(|pending| &mut pending.dropped))?;
        self.forget_losses(&self.take_pending(|pending| &mut pending.regained))?;
        let revived = self.take_pending(|pending| &mut pending.revived);
        self.each_loaded(&revived, |id| self.park_revived(id))?;
        self.settle_waits()?;
        self.review_runs()
    }

    /// A prospect depends on ancestry, and a new prospect may open or close a gate.
    pub fn settle_waits(&self) -> Result<()> {
        self.pass_ancestry_down()?;
        self.review_prospects()?;
        self.pass_ancestry_down()
    }

    pub fn take_pending<T: Default>(&self, part: impl FnOnce(&mut PendingEffects) -> &mut T) -> T {
        take(part(&mut self.pending.borrow_mut()))
    }

    pub fn link_early_children(&self) -> Result<()> {
        let early = self.take_pending(|pending| &mut pending.early_children);
        self.each_loaded(&Vec::from_iter(early.keys().copied()), |id| {
            let (child, parent) = (self.load(id)?, early.get(&id).copied());
            self.update(&child, |task| task.parent = parent)
        })
    }

    fn tell_dependents(&self, dropped: &[(TaskId, Option<TaskId>)]) -> Result<()> {
        for set in dropped.chunks(TASKS_AT_A_TIME) {
            let ids = Vec::from_iter(set.iter().map(|(id, _)| *id));
            let mut dependents = HashMap::<_, BTreeSet<_>>::new();
            let edges = self.flush()?.store().edges_to(&ids)?;
            for edge in edges.iter().filter(|edge| edge.prospect.is_none()) {
                (dependents.entry(edge.prerequisite).or_default()).insert(edge.task);
            }
            let (mut losers, mut losses) = (Vec::new(), VecDeque::new());
            for &(dropped, parent) in set {
                let own = dependents.get(&dropped).into_iter().flatten();
                // A plan goes on without a part that was dropped.
                losers.extend(own.filter(|id| Some(**id) != parent));
                losses.resize(losers.len(), dropped);
            }
            self.each_loaded(&losers, |id| {
                (losses.pop_front()).map_or(Ok(()), |dropped| self.tell_of_drop(id, dropped))
            })?;
        }
        Ok(())
    }

    fn tell_of_drop(&self, id: TaskId, dropped: TaskId) -> Result<()> {
        let task = self.load(id)?;
        self.apply(
            &task,
            transition::prerequisite_dropped(&task, dropped, &self.context),
        )?;
        Ok(())
    }

    /// A dependent that was parked stays so, because that is for its author to decide.
    fn forget_losses(&self, regained: &[TaskId]) -> Result<()> {
        for set in regained.chunks(TASKS_AT_A_TIME) {
            self.each_loaded(&self.flush()?.store().dependents_with_a_loss(set)?, |id| {
                self.update(&self.load(id)?, |task| {
                    task.dropped_prerequisites.retain(|id| !set.contains(id));
                })
            })?;
        }
        Ok(())
    }

    /// A prerequisite that was purged stays lost. An older queue may name one that has come back.
    fn park_revived(&self, id: TaskId) -> Result<()> {
        let task = self.load(id)?;
        if task.trashed || !matches!(task.status, Status::New | Status::Pending) {
            return Ok(());
        }
        let mut lost = Vec::new();
        for &dropped in &task.dropped_prerequisites {
            let is_lost =
                (self.find(dropped)?).is_none_or(|prerequisite| prerequisite.is_abandoned());
            lost.extend(is_lost.then_some(dropped));
        }
        self.update(&task, |task| task.dropped_prerequisites = Vec::new())?;
        (lost.into_iter()).try_for_each(|dropped| self.tell_of_drop(id, dropped))
    }
}
