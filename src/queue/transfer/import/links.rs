//! The links of an import: found, made a batch at a time, and then freed of cycles.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Import, RowLink, is_free_to_change};
use crate::error::{Error, Result, quoted};
use crate::model::transition::import::{inherited, linked};
use crate::model::{
    CycleSearch, IdSet, ImportLink, Key, LinkKind, LinkTarget, MOST_PREREQUISITES, Prospect, Task,
    TaskId, cycle_error, too_many_prerequisites,
};
use crate::queue::tasks::cycles::{Graph, OnCycle};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::spool::Spooled;

/// Each link changes up to three rows, and a batch is to be saved in one piece.
const LINKS_AT_A_TIME: usize = 300;

/// A link whose two ends are known. A parent waits for its child.
#[derive(Clone, Copy)]
struct ResolvedLink {
    line: u64,
    kind: LinkKind,
    is_required: bool,
    waiter: TaskId,
    prerequisite: TaskId,
}

/// What is known of the links that have been made so far.
#[derive(Default)]
struct MadeLinks {
    /// There can be a cycle only if a link points forward.
    any_points_forward: bool,
    /// Once a link is required, only links to a parent may be dropped from a cycle.
    any_required: bool,
    /// Once a link to a parent is required, none of those may be dropped either.
    any_required_parent: bool,
    /// The tasks that have become prerequisites, other than as children.
    awaited: IdSet,
    /// The new edges of tasks that were in the queue before.
    edges_of_old: BTreeSet<(TaskId, TaskId)>,
    /// The tasks that were in the queue before, and have a new parent.
    old_children: BTreeSet<TaskId>,
    /// The tasks that were in the queue before, and have a new task to run after.
    old_followers: BTreeSet<TaskId>,
    /// The new tasks that have taken something from a parent.
    heirs: IdSet,
}

impl Import<'_> {
    pub(super) fn make_links(&mut self) -> Result<()> {
        let mut links = std::mem::replace(&mut self.links, Spooled::new());
        let mut made = MadeLinks::default();
        let mut batch = Vec::new();
        links.each(|(line, task, mut link)| {
            if let LinkTarget::Key(key) = &mut link.to {
                self.aim_at_holder(task, key)?;
            }
            batch.push((line, task, link));
            if batch.len() == LINKS_AT_A_TIME {
                self.link_batch(&std::mem::take(&mut batch), &mut made)?;
            }
            Ok(())
        })?;
        self.link_batch(&batch, &mut made)?;
        if made.any_points_forward {
            let (mut search, graph) = (CycleSearch::default(), RefCell::default());
            links.each(|(line, task, _)| {
                self.break_cycles(line, task, &mut search, &graph, &mut made)
            })?;
        }
        self.counts.circular_gates = self.writer.resolve_cycles(OnCycle::CutGate)?;
        // An heir may have had children of its own by the time that it inherited.
        while !made.heirs.is_empty() {
            let parents = made.heirs.take(TASKS_AT_A_TIME);
            self.writer.each_child(&parents, |parent, child| {
                self.inherit(parent, &child, &mut made)
            })?;
        }
        self.log_links_of_old_tasks(&made)
    }

    fn link_batch(&mut self, batch: &[RowLink], made: &mut MadeLinks) -> Result<()> {
        let links = self.find_ends(batch)?;
        // A parent may have any number of children, so its edges are not read for their sake.
        let waiters = links.iter().filter(|link| link.kind != LinkKind::Parent);
        let waiters = BTreeSet::from_iter(waiters.map(|link| link.waiter));
        let store = self.writer.flush()?.store();
        let mut edges: HashMap<TaskId, HashSet<TaskId>> = HashMap::new();
        for (waiter, prerequisite) in store.edges_of(&Vec::from_iter(waiters))? {
            edges.entry(waiter).or_default().insert(prerequisite);
        }
        for link in links {
            match self.link(link, edges.entry(link.waiter).or_default(), made) {
                Ok(()) => {}
                Err(error) if error.code.is_refusal() && !link.is_required => {
                    self.counts.dropped_links.refused += 1
                }
                Err(error) => self.fault(link.line, error.at(link.kind.field()))?,
            }
        }
        Ok(())
    }

    /// Finds the tasks at both ends of each link, and leaves them loaded.
    fn find_ends(&mut self, batch: &[RowLink]) -> Result<Vec<ResolvedLink>> {
        let (mut keys, mut ends) = (Vec::new(), BTreeSet::new());
        for (_, task, link) in batch {
            ends.insert(*task);
            keys.append(&mut link.to.keys());
            ends.extend(link.to.id());
        }
        let ids = self.writer.flush()?.ids_by_key(&Vec::from_iter(&keys))?;
        ends.extend(ids.values());
        self.writer.preload(&Vec::from_iter(ends))?;
        let mut found = Vec::new();
        for &(line, task, ref link) in batch {
            match self.resolve(&link.to, &ids) {
                Ok(Some(other)) => {
                    let (waiter, prerequisite) = link.kind.waiter_and_prerequisite(task, other);
                    found.push(ResolvedLink {
                        line,
                        kind: link.kind,
                        is_required: link.is_required,
                        waiter,
                        prerequisite,
                    });
                }
                Ok(None) if link.is_required => {
                    self.fault(line, no_such_task(link).at(link.kind.field()))?
                }
                Ok(None) => self.counts.dropped_links.outside += 1,
                Err(error) => self.fault(line, error.at(link.kind.field()))?,
            }
        }
        Ok(found)
    }

    /// An id must be older than the import, because nobody can know which ids its rows will get.
    fn resolve(&self, target: &LinkTarget, ids: &HashMap<Key, TaskId>) -> Result<Option<TaskId>> {
        let by_key = target.keys().iter().find_map(|key| ids.get(key).copied());
        let by_id = target.id();
        if self.terms.has_own_ids
            && by_key.is_none()
            && by_id.is_some()
            && !matches!(target, LinkTarget::Task(_))
            && !target.to_string().starts_with('#')
        {
            let message = format!("{target} could be an `id` in the file, or a task in the queue");
            return Err(Error::invalid(message).hint(
                "make the file's `id` the `key` with --map key=id, or write a # before the id of a \
                 task in the queue",
            ));
        }
        let keyed = match by_key {
            Some(id) if !self.is_new(id) => self.older_visible(id)?,
            id => id,
        };
        match (keyed, by_id.map_or(Ok(None), |id| self.older_visible(id))?) {
            (Some(keyed), Some(numbered)) if keyed != numbered => {
                let message = format!("'{target}' is both one task's key and another's id");
                Err(Error::invalid(message).hint(
                    "write a # before an id, or give the other task a key that is not a number",
                ))
            }
            (keyed, numbered) => Ok(keyed.or(numbered)),
        }
    }

    /// `edges` are the waiter's prerequisites so far.
    fn link(
        &mut self,
        link: ResolvedLink,
        edges: &mut HashSet<TaskId>,
        made: &mut MadeLinks,
    ) -> Result<()> {
        let writer = self.writer;
        let (waiter, id) = (link.waiter, link.prerequisite);
        let prerequisite = writer.load(id)?;
        let adopts = link.kind == LinkKind::Parent && prerequisite.parent != Some(waiter);
        let is_linked = edges.contains(&id)
            || prerequisite.parent == Some(waiter)
            || (adopts
                && (!self.is_new(id) || made.awaited.contains(id))
                && writer.link_between(waiter, id)?.is_some());
        let is_after = link.kind == LinkKind::After;
        // Of two links between the same tasks, the one that needs a success stands.
        let tightens = is_linked
            && matches!(link.kind, LinkKind::BlockedBy | LinkKind::Blocks)
            && (writer.link_between(waiter, id)?).is_some_and(|edge| edge.prospect.is_some());
        if is_linked && !adopts && !tightens {
            return Ok(());
        }
        if waiter == id && !link.is_required {
            self.counts.dropped_links.in_cycles += 1;
            return Ok(());
        }
        self.require_open_to_links(waiter)?;
        if adopts && let Some(former) = prerequisite.parent {
            self.require_open_to_links(former)?;
        }
        if adopts && !self.is_new(id) {
            self.require_editor(&prerequisite)?;
        }
        let is_in_file = self.is_new(id) || self.compared.contains(id);
        if link.is_required && !is_after && prerequisite.is_dropped() && !is_in_file {
            let message = format!("task {id} is cancelled or trashed, so nothing can wait for it");
            return Err(
                Error::conflict(message).hint("leave it out, or reopen or restore it first")
            );
        }
        if is_linked {
            writer.unlink(waiter, id)?;
        }
        if adopts {
            writer.move_under(id, Some(waiter))?;
            if self.is_new(id) {
                self.inherit(&writer.load(waiter)?, &writer.load(id)?, made)?;
            } else {
                made.old_children.insert(id);
            }
        } else {
            let children = writer.load(waiter)?.children.total;
            if !is_linked && edges.len() >= MOST_PREREQUISITES + children as usize {
                return Err(too_many_prerequisites());
            }
            let prospect = is_after.then_some(Prospect::Clear);
            writer.link(waiter, &prerequisite, prospect, writer.context.now)?;
            made.awaited.insert(id);
        }
        edges.insert(id);
        if (!is_linked || tightens) && !self.is_new(waiter) {
            made.edges_of_old.insert((waiter, id));
            made.old_followers.extend(is_after.then_some(waiter));
        }
        // A cycle through a gate needs a new child, or a task of the queue's that waits for more.
        if adopts || !self.is_new(waiter) {
            (writer.pending.borrow_mut().links.unchecked).insert(waiter);
        }
        made.any_required |= link.is_required;
        made.any_required_parent |= link.is_required && adopts;
        made.any_points_forward |= id >= waiter || !self.is_new(waiter);
        Ok(())
    }

    fn require_open_to_links(&self, id: TaskId) -> Result<()> {
        if self.is_new(id) {
            return Ok(());
        }
        let task = self.writer.load(id)?;
        if !is_free_to_change(&task) {
            return Err(Error::conflict(format!(
                "task {id} is held, is in the trash or carries a command"
            ))
            .hint("leave it out"));
        }
        self.require_editor(&task)
    }

    /// Gives a new child what its row left to its parent, whose own row may have come later.
    fn inherit(&self, parent: &Task, child: &Task, made: &mut MadeLinks) -> Result<()> {
        let found = self.heirs.iter().find(|(_, ids)| ids.contains(child.id));
        let context = &self.writer.context;
        if let Some(change) = found.and_then(|(what, _)| inherited(child, parent, *what, context)) {
            self.writer.apply(child, change)?;
            made.heirs.insert(child.id);
        }
        Ok(())
    }

    /// Every new edge has the task of its row at one end, so a search from each finds every cycle.
    fn break_cycles(
        &mut self,
        line: u64,
        from: TaskId,
        search: &mut CycleSearch,
        graph: &RefCell<Graph>,
        made: &mut MadeLinks,
    ) -> Result<()> {
        let writer = self.writer;
        let next = |task, after| {
            let mut graph = graph.borrow_mut();
            graph.next_prerequisite(writer.flush()?, task, after)
        };
        search.cutting(from, next, |cycle| {
            let Some(place) = self.weakest_link(cycle, made)? else {
                let name = |id: &TaskId| match writer.task(*id).ok().and_then(|task| task.key) {
                    Some(key) => quoted(&key),
                    None => id.to_string(),
                };
                let error = cycle_error(cycle.iter().map(name));
                return Err(self.terms.places.locate(error.at("blocked_by"), line));
            };
            let (waiter, prerequisite) = (cycle[place], writer.load(cycle[place + 1])?);
            if prerequisite.parent == Some(waiter) {
                made.old_children.remove(&prerequisite.id);
                writer.move_under(prerequisite.id, None)?;
            } else {
                writer.unlink(waiter, prerequisite.id)?;
            }
            graph.borrow_mut().remove_edge(waiter, prerequisite.id);
            made.edges_of_old.remove(&(waiter, prerequisite.id));
            self.counts.dropped_links.in_cycles += 1;
            Ok(Some(place))
        })
    }

    /// The place in `cycle` of the task whose link to the next is dropped. It is one that this
    /// import made, and a parent keeps its child if that can be.
    fn weakest_link(&self, cycle: &[TaskId], made: &MadeLinks) -> Result<Option<usize>> {
        let mut to_a_child = None;
        for (place, pair) in cycle.windows(2).enumerate().rev() {
            if !self.is_new(pair[0]) && !made.edges_of_old.contains(&(pair[0], pair[1])) {
                continue;
            }
            if self.writer.load(pair[1])?.parent == Some(pair[0]) {
                to_a_child = to_a_child.or(Some(place));
            } else if !made.any_required {
                return Ok(Some(place));
            }
        }
        Ok(to_a_child.filter(|_| !made.any_required_parent))
    }

    fn log_links_of_old_tasks(&mut self, made: &MadeLinks) -> Result<()> {
        let waiters = BTreeSet::from_iter(made.edges_of_old.iter().map(|(waiter, _)| *waiter));
        let writer = self.writer;
        writer.each_loaded(&Vec::from_iter(&waiters | &made.old_children), |id| {
            let mut fields = Vec::new();
            fields.extend(waiters.contains(&id).then_some("blocked_by"));
            fields.extend(made.old_followers.contains(&id).then_some("after"));
            fields.extend(made.old_children.contains(&id).then_some("parent"));
            let task = writer.load(id)?;
            writer.apply(&task, linked(&task, &fields, &writer.context))?;
            self.count_update(id);
            Ok(())
        })
    }
}

fn no_such_task(link: &ImportLink) -> Error {
    let name = quoted(&link.to.to_string());
    match (link.kind, &link.to) {
        (LinkKind::Parent, LinkTarget::Key(_)) => Error::invalid(format!(
            "no task or row has the key {name}"
        ))
        .hint(
            "if the column has the ids of tasks, give --map parent=parent; if it is only data, give \
             --map parent= to keep it in the payload",
        ),
        _ => Error::invalid(format!("no task has the key or id {name}"))
            .hint("name the `key` of a row in the file, or the key or id of a task in the queue"),
    }
}
