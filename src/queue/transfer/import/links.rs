//! The links of an import: found, made a batch at a time, and then freed of cycles.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::{Import, is_free_to_change};
use crate::error::{Error, OrCannot, Result, quoted};
use crate::model::transition::import::linked;
use crate::model::{
    CycleSearch, IdSet, ImportLink, Key, LinkKind, LinkTarget, MOST_PREREQUISITES, TaskId,
    cycle_error, too_many_prerequisites,
};
use crate::queue::tasks::cycles::{Graph, OnCycle};
use crate::spool::{SPOOLING, spool};

/// Each link changes up to three rows, and a batch is to be saved in one piece.
const LINKS_AT_A_TIME: usize = 300;

/// The line of the row that has the link, the row's task, and the link.
#[derive(Serialize, Deserialize)]
struct Pending(u64, TaskId, ImportLink);

/// Kept in a temporary file, as there may be millions.
pub struct PendingLinks(BufWriter<SpooledTempFile>);

impl PendingLinks {
    pub fn new() -> Self {
        Self(BufWriter::new(spool()))
    }

    pub fn push(&mut self, line: u64, task: TaskId, links: Vec<ImportLink>) -> Result<()> {
        for link in links {
            serde_json::to_writer(&mut self.0, &Pending(line, task, link)).or_cannot(SPOOLING)?;
            self.0.write_all(b"\n").or_cannot(SPOOLING)?;
        }
        Ok(())
    }

    fn each_batch(&mut self, mut visit: impl FnMut(&[Pending]) -> Result<()>) -> Result<()> {
        self.0.rewind().or_cannot(SPOOLING)?;
        let mut batch = Vec::new();
        for line in BufReader::new(self.0.get_mut()).lines() {
            batch.push(serde_json::from_str(&line.or_cannot(SPOOLING)?).or_cannot(SPOOLING)?);
            if batch.len() == LINKS_AT_A_TIME {
                visit(&std::mem::take(&mut batch))?;
            }
        }
        visit(&batch)
    }
}

/// A link whose two ends are known. A parent waits for its child.
struct Found<'a> {
    pending: &'a Pending,
    waiter: TaskId,
    prerequisite: TaskId,
}

#[derive(Default)]
struct Made {
    /// Only then can there be a cycle.
    any_points_forward: bool,
    /// Then the only links that may be dropped from a cycle are those to a parent.
    any_required: bool,
    /// Then no link to a parent may be dropped either.
    any_required_parent: bool,
    /// The tasks that it has made prerequisites, other than as children.
    awaited: IdSet,
    /// The new edges of tasks that were in the queue before, and their new parents.
    edges_of_old: BTreeSet<(TaskId, TaskId)>,
    parents_of_old: BTreeMap<TaskId, TaskId>,
    /// The new tasks that have taken something from a parent.
    heirs: IdSet,
}

impl Import<'_> {
    pub(super) fn make_links(&mut self) -> Result<()> {
        let (mut links, mut made) = (
            std::mem::replace(&mut self.links, PendingLinks::new()),
            Made::default(),
        );
        links.each_batch(|batch| self.link_batch(batch, &mut made))?;
        if made.any_points_forward {
            let (mut search, graph) = (CycleSearch::default(), RefCell::default());
            links.each_batch(|batch| {
                for Pending(line, task, _) in batch {
                    self.break_cycles(*line, *task, &mut search, &graph, &mut made)?;
                }
                Ok(())
            })?;
        }
        self.counts.circular_gates = self.writer.resolve_cycles(OnCycle::CutGate)?;
        self.pass_inheritance_down(std::mem::take(&mut made.heirs))?;
        self.log_links_of_old_tasks(&made)
    }

    fn link_batch(&mut self, batch: &[Pending], made: &mut Made) -> Result<()> {
        let found = self.find_ends(batch)?;
        // A parent may have any number of children, so its edges are not read for their sake.
        let waiters = found
            .iter()
            .filter(|link| link.pending.2.kind != LinkKind::Parent);
        let waiters: BTreeSet<TaskId> = waiters.map(|link| link.waiter).collect();
        let mut edges: HashMap<TaskId, HashSet<TaskId>> = HashMap::new();
        for (waiter, prerequisite) in self
            .writer
            .flush()?
            .store()
            .edges_of(&Vec::from_iter(waiters))?
        {
            edges.entry(waiter).or_default().insert(prerequisite);
        }
        for link in found {
            let Pending(
                line,
                _,
                ImportLink {
                    kind, is_required, ..
                },
            ) = link.pending;
            match self.link(&link, edges.entry(link.waiter).or_default(), made) {
                Ok(()) => {}
                Err(error) if error.code.is_refusal() && !is_required => {
                    self.counts.dropped_links.refused += 1
                }
                Err(error) => self.fault(*line, error.at(kind.field()))?,
            }
        }
        Ok(())
    }

    /// Leaves the tasks at both ends loaded.
    fn find_ends<'a>(&mut self, batch: &'a [Pending]) -> Result<Vec<Found<'a>>> {
        let (mut keys, mut ends) = (Vec::new(), BTreeSet::new());
        for Pending(_, task, link) in batch {
            ends.insert(*task);
            keys.append(&mut link.to.keys());
            ends.extend(link.to.id());
        }
        let ids: HashMap<Key, TaskId> = self
            .writer
            .flush()?
            .store()
            .ids_of_keys(&Vec::from_iter(&keys))?
            .into_iter()
            .collect();
        ends.extend(ids.values());
        self.writer.preload(&Vec::from_iter(ends))?;
        let mut found = Vec::new();
        for pending @ Pending(line, task, link) in batch {
            match self.resolve(&link.to, &ids) {
                Ok(Some(other)) => {
                    let (waiter, prerequisite) = match link.kind {
                        LinkKind::BlockedBy => (*task, other),
                        LinkKind::Blocks | LinkKind::Parent => (other, *task),
                    };
                    found.push(Found {
                        pending,
                        waiter,
                        prerequisite,
                    });
                }
                Ok(None) if link.is_required => {
                    self.fault(*line, no_such_task(link).at(link.kind.field()))?
                }
                Ok(None) => self.counts.dropped_links.outside += 1,
                Err(error) => self.fault(*line, error.at(link.kind.field()))?,
            }
        }
        Ok(found)
    }

    /// An id must be older than the import, because nobody can know which ids its rows will get.
    fn resolve(
        &self,
        reference: &LinkTarget,
        ids: &HashMap<Key, TaskId>,
    ) -> Result<Option<TaskId>> {
        let by_key = reference
            .keys()
            .iter()
            .find_map(|key| ids.get(key).copied());
        let by_id = reference.id();
        if self.terms.has_own_ids
            && by_key.is_none()
            && by_id.is_some()
            && !matches!(reference, LinkTarget::Task(_))
            && !reference.to_string().starts_with('#')
        {
            let message =
                format!("{reference} could be an `id` in the file, or a task in the queue");
            return Err(Error::invalid(message).hint(
                "make the file's `id` the `key` with --map key=id, or write a # before the id of a \
                 task in the queue",
            ));
        }
        let visible = |id: Option<TaskId>| match id {
            Some(id) if !self.is_new(id) => Ok(self.visible(id)?.map(|task| task.id)),
            id => Ok::<_, Error>(id),
        };
        match (
            visible(by_key)?,
            visible(by_id.filter(|id| !self.is_new(*id)))?,
        ) {
            (Some(keyed), Some(numbered)) if keyed != numbered => {
                let message = format!("'{reference}' is both one task's key and another's id");
                Err(Error::invalid(message).hint(
                    "write a # before an id, or give the other task a key that is not a number",
                ))
            }
            (keyed, numbered) => Ok(keyed.or(numbered)),
        }
    }

    /// `edges` are the waiter's prerequisites so far.
    fn link(&mut self, link: &Found, edges: &mut HashSet<TaskId>, made: &mut Made) -> Result<()> {
        let (
            writer,
            Pending(
                ..,
                ImportLink {
                    kind, is_required, ..
                },
            ),
        ) = (self.writer, link.pending);
        let prerequisite = writer.load(link.prerequisite)?;
        let adopts = *kind == LinkKind::Parent && prerequisite.parent != Some(link.waiter);
        let is_linked = edges.contains(&link.prerequisite)
            || prerequisite.parent == Some(link.waiter)
            || (adopts
                && (!self.is_new(link.prerequisite) || made.awaited.contains(link.prerequisite))
                && writer
                    .link_between(link.waiter, link.prerequisite)?
                    .is_some());
        if is_linked && !adopts {
            return Ok(());
        }
        if link.waiter == link.prerequisite && !is_required {
            self.counts.dropped_links.in_cycles += 1;
            return Ok(());
        }
        self.require_open_to_links(link.waiter)?;
        if adopts && let Some(former) = prerequisite.parent {
            self.require_open_to_links(former)?;
        }
        if adopts && !self.is_new(prerequisite.id) {
            self.require_editor(&prerequisite)?;
        }
        let is_in_file = self.is_new(prerequisite.id) || self.compared.contains(prerequisite.id);
        if *is_required && prerequisite.is_dropped() && !is_in_file {
            let message = format!(
                "task {} is cancelled or trashed, so nothing can wait for it",
                prerequisite.id
            );
            return Err(
                Error::conflict(message).hint("leave it out, or reopen or restore it first")
            );
        }
        if adopts {
            self.adopt(link, is_linked, made)?;
        } else {
            let children = writer.load(link.waiter)?.children.total;
            if edges.len() >= MOST_PREREQUISITES + children as usize {
                return Err(too_many_prerequisites());
            }
            writer.link(link.waiter, &prerequisite, writer.context.now)?;
            made.awaited.insert(link.prerequisite);
        }
        edges.insert(link.prerequisite);
        if !is_linked && !self.is_new(link.waiter) {
            made.edges_of_old.insert((link.waiter, link.prerequisite));
        }
        // A cycle through a gate needs a new child, or a task of the queue's that waits for more.
        if adopts || !self.is_new(link.waiter) {
            (writer.pending.borrow_mut().links.unchecked).insert(link.waiter);
        }
        made.any_required |= is_required;
        made.any_required_parent |= *is_required && adopts;
        made.any_points_forward |= link.prerequisite >= link.waiter || !self.is_new(link.waiter);
        Ok(())
    }

    fn require_open_to_links(&self, id: TaskId) -> Result<()> {
        if self.is_new(id) {
            return Ok(());
        }
        let task = self.writer.load(id)?;
        if !is_free_to_change(&task) {
            return Err(
                Error::conflict(format!("task {id} is held, in the trash or a command"))
                    .hint("leave it out"),
            );
        }
        self.require_editor(&task)
    }

    fn adopt(&self, link: &Found, is_linked: bool, made: &mut Made) -> Result<()> {
        let (writer, parent, child) = (self.writer, link.waiter, link.prerequisite);
        if is_linked {
            writer.unlink(parent, child)?;
        }
        writer.move_under(child, Some(parent))?;
        if !self.is_new(child) {
            made.parents_of_old.insert(child, parent);
        } else if self.inherit(&writer.load(parent)?, &writer.load(child)?)? {
            made.heirs.insert(child);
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
        made: &mut Made,
    ) -> Result<()> {
        let writer = self.writer;
        let next = |task, after| {
            graph
                .borrow_mut()
                .next_prerequisite(writer.flush()?, task, after)
        };
        search.cutting(from, next, |cycle| {
            let Some(place) = self.weakest_link(cycle, made)? else {
                let name = |id: &TaskId| match writer.task(*id).ok().and_then(|task| task.key) {
                    Some(key) => quoted(&key),
                    None => id.to_string(),
                };
                return Err(cycle_error(cycle.iter().map(name))
                    .at("blocked_by")
                    .at_line(line));
            };
            let (waiter, prerequisite) = (cycle[place], writer.load(cycle[place + 1])?);
            if prerequisite.parent == Some(waiter) {
                made.parents_of_old.remove(&prerequisite.id);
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
    fn weakest_link(&self, cycle: &[TaskId], made: &Made) -> Result<Option<usize>> {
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

    fn log_links_of_old_tasks(&mut self, made: &Made) -> Result<()> {
        let waiters: BTreeSet<TaskId> = made
            .edges_of_old
            .iter()
            .map(|(waiter, _)| *waiter)
            .collect();
        let children: BTreeSet<TaskId> = made.parents_of_old.keys().copied().collect();
        let writer = self.writer;
        writer.each_loaded(&Vec::from_iter(waiters.union(&children).copied()), |id| {
            let fields = [("blocked_by", &waiters), ("parent", &children)].into_iter();
            let fields: Vec<&str> = fields
                .filter(|(_, ids)| ids.contains(&id))
                .map(|(name, _)| name)
                .collect();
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
