//! Undoing mistakes, all or none: first the tasks that were named, then their descendants, and last
//! the dependents that were parked.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::hint::Suggest;
use crate::model::permission::{authorize_undo, may_return_to};
use crate::model::{
    Command, Entry, Link, Mistake, Note, NoticeKind, Regained, TaskId, Trace, Upset, transition,
};
use crate::queue::store::Withdrawal;
use crate::queue::tasks::cycles::start_node;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Preview, Queue, Reader, Writer};
use crate::spool::Spooled;

/// The logs that are read at a time may have this much text, and then that of one more task.
const MOST_LOG_BYTES: usize = 4 << 20;

pub struct UndoRequest<'a> {
    pub ids: &'a [TaskId],
    /// The descendants that the same command changed go back too.
    pub tree: bool,
    pub note: Option<Note>,
    pub dry_run: bool,
}

pub struct Undone {
    /// How many of the named tasks went back, and how many of their descendants.
    pub named: usize,
    pub descendants: usize,
    /// How many tasks are no longer parked.
    pub unparked: usize,
    /// The same command changed sub-tasks that were not asked for.
    pub has_left_descendants: bool,
    /// A dry run says here what it would change.
    pub previews: Spooled<Preview>,
}

/// Tasks, each with the commands that are being undone at it or above it.
type Level = BTreeMap<TaskId, Rc<[Trace]>>;

struct Undoing<'a> {
    writer: &'a Writer<'a>,
    request: &'a UndoRequest<'a>,
    done: Undone,
    /// These tasks are no longer dropped.
    regained: BTreeMap<TaskId, Regained>,
    /// These tasks are parked after their undo, each with the prerequisites that it no longer has.
    parked: BTreeMap<TaskId, Vec<Regained>>,
}

impl Queue {
    pub fn undo(&self, request: &UndoRequest) -> Result<Undone> {
        let mut ids = request.ids.to_vec();
        ids.sort_unstable();
        let permit = self.permit(|reader| {
            for (id, log) in reader.logs(&ids[..ids.len().min(1)])? {
                let task = reader.task(id)?;
                authorize_undo(&task, &latest_mistake(id, &log)?, &[], &reader.context)?;
            }
            Ok(())
        })?;
        self.write_or_rehearse(permit, !request.dry_run, |writer| {
            let start = writer.flush()?.store().last_entry_id()?;
            let mut undoing = Undoing {
                writer,
                request,
                done: Undone {
                    named: 0,
                    descendants: 0,
                    unparked: 0,
                    has_left_descendants: false,
                    previews: Spooled::new(),
                },
                regained: BTreeMap::new(),
                parked: BTreeMap::new(),
            };
            undoing.undo_all(&ids)?;
            if request.dry_run {
                writer.settle()?;
                undoing.done.previews = writer.flush()?.changes_after(start)?;
            }
            Ok(undoing.done)
        })
    }
}

fn latest_mistake(id: TaskId, log: &[Entry]) -> Result<Mistake<'_>> {
    Mistake::find(log, |_| true).ok_or_else(|| {
        Error::conflict(format!(
            "task {id} has no cancel, defer, trash or edit to undo"
        ))
        .hint(Suggest::Show.on(id) + " has its log")
    })
}

impl Undoing<'_> {
    fn undo_all(&mut self, ids: &[TaskId]) -> Result<()> {
        let (writer, mut level, mut repeat) = (self.writer, Level::new(), None);
        writer.each_log(ids, |id, log| {
            let task = writer.task(id)?;
            let mistake = latest_mistake(id, log)?;
            let top = mistake.entry.came_down_from();
            let traces = top.and_then(|top| level.get(&top));
            authorize_undo(
                &task,
                &mistake,
                traces.map_or(&[], |traces| traces),
                &writer.context,
            )?;
            level.insert(id, Rc::new([Trace::of(mistake.entry)]));
            // Whoever forgot the descendants may ask for them afterwards.
            if self.request.tree && mistake.is_undone() {
                repeat = transition::require_untouched(&task, &mistake, &writer.context).err();
                return Ok(());
            }
            self.done.named += 1;
            self.undo(id, &mistake)
        })?;
        while !level.is_empty() {
            level = self.go_below(&level)?;
        }
        match repeat {
            Some(refusal) if self.done.named + self.done.descendants == 0 => Err(refusal),
            _ => self.unpark(),
        }
    }

    /// Visits the children of a level, and returns them. Unless descendants were asked for, it only
    /// looks whether some of the first were changed too.
    fn go_below(&mut self, level: &Level) -> Result<Level> {
        let (writer, tree, mut below) = (self.writer, self.request.tree, Level::new());
        let most = if tree { usize::MAX } else { TASKS_AT_A_TIME };
        for set in Vec::from_iter(level.keys().copied()).chunks(TASKS_AT_A_TIME) {
            for (parent, child) in writer.flush()?.store().children_of(set, most)? {
                below.extend(level.get(&parent).map(|traces| (child, traces.clone())));
            }
        }
        writer.each_log(&Vec::from_iter(below.keys().copied()), |id, log| {
            let traces = below.get(&id).cloned().unwrap_or_default();
            let fits = |entry: &Entry| traces.iter().any(|trace| trace.leads_to(entry));
            let Some(mistake) = Mistake::find(log, fits) else {
                return Ok(());
            };
            if mistake.entry.came_down_from().is_none() {
                let own = Trace::of(mistake.entry);
                below.insert(id, traces.iter().cloned().chain([own]).collect());
            }
            if mistake.is_undone() {
                return Ok(());
            }
            if !tree {
                self.done.has_left_descendants = true;
                return Ok(());
            }
            authorize_undo(&writer.load(id)?, &mistake, &traces, &writer.context)?;
            self.done.descendants += 1;
            self.undo(id, &mistake)
        })?;
        Ok(if tree { below } else { Level::new() })
    }

    fn undo(&mut self, id: TaskId, mistake: &Mistake) -> Result<()> {
        let (writer, context) = (self.writer, &self.writer.context);
        transition::require_untouched(&writer.load(id)?, mistake, context)?;
        writer.restore_links(id, mistake)?;
        let task = writer.load(id)?;
        let mut change = transition::undo(&task, mistake, self.request.note.clone(), context)?;
        if let Some(argv) = mistake.change_of("argv")
            && let Ok(argv) = Vec::deserialize(&argv["from"])
            && let Some(command) = writer.texts(id)?.command
        {
            change.texts.command = Some(Some(Command { argv, ..command }));
        }
        if let Some(parent) = task
            .parent
            .filter(|_| !task.is_unfinished() && change.task.is_unfinished())
        {
            transition::require_parent_waits(&task, &writer.load(parent)?, mistake)?;
        }
        let notices = std::mem::take(&mut change.notices);
        let after = writer.apply(&task, change)?;
        let (actor, note) = transition::cause_of_state(&after)
            .unwrap_or((&context.caller, self.request.note.as_deref()));
        writer.notify(&notices, id, Some(actor), note)?;
        let regained = |prerequisite| Regained {
            prerequisite,
            lost_since: mistake.entry.at,
        };
        if task.is_dropped() && !after.is_dropped() {
            self.regained.insert(id, regained(id));
        }
        if after.stranded {
            self.parked.insert(
                id,
                mistake.added_links().into_iter().map(regained).collect(),
            );
        }
        Ok(())
    }

    fn unpark(&mut self) -> Result<()> {
        let writer = self.writer;
        let mut regains = std::mem::take(&mut self.parked);
        for set in Vec::from_iter(self.regained.keys().copied()).chunks(TASKS_AT_A_TIME) {
            for edge in writer.flush()?.store().edges_to(set)? {
                let regained = self.regained.get(&edge.prerequisite);
                regains.entry(edge.task).or_default().extend(regained);
            }
        }
        writer.each_log(&Vec::from_iter(regains.keys().copied()), |id, log| {
            let (task, regained) = (writer.load(id)?, regains.remove(&id).unwrap_or_default());
            let Some(change) = transition::regain(&task, log, &regained, &writer.context)? else {
                return Ok(());
            };
            let after = writer.apply(&task, change)?;
            if task.stranded && !after.stranded {
                self.done.unparked += 1;
                let withdrawal = Withdrawal::OfTask(id, NoticeKind::PrerequisiteDropped);
                writer.change(0, |changes| changes.withdrawals.push(withdrawal))?;
            }
            Ok(())
        })
    }
}

impl Reader<'_> {
    /// The logs of the first of `ids`, which are in order. There is at least one, and as many as find room.
    fn logs(&self, ids: &[TaskId]) -> Result<BTreeMap<TaskId, Vec<Entry>>> {
        let mut logs = BTreeMap::from_iter(ids.iter().map(|id| (*id, Vec::new())));
        let mut bytes = 0;
        self.store().each_entry_of(ids, |entry| {
            let log = logs.entry(entry.task).or_default();
            if log.is_empty() && bytes > MOST_LOG_BYTES {
                logs.split_off(&entry.task);
                return Ok(false);
            }
            bytes += size_of::<Entry>() + entry.bytes();
            log.push(entry);
            Ok(true)
        })?;
        Ok(logs)
    }
}

impl Writer<'_> {
    /// Visits each of `ids`, which are in order, with its log and with its task loaded.
    fn each_log(
        &self,
        mut ids: &[TaskId],
        mut visit: impl FnMut(TaskId, &[Entry]) -> Result<()>,
    ) -> Result<()> {
        while !ids.is_empty() {
            // A save forgets what was loaded, so a set is small enough to need none in its midst.
            let logs = self
                .flush()?
                .logs(&ids[..ids.len().min(TASKS_AT_A_TIME / 2)])?;
            let mistakes = logs.values().filter_map(|log| Mistake::find(log, |_| true));
            let relatives = mistakes.flat_map(|mistake| mistake.former_relatives());
            self.preload(&Vec::from_iter(relatives.take(TASKS_AT_A_TIME)))?;
            let set = Vec::from_iter(logs.keys().copied());
            self.each_loaded(&set, |id| visit(id, &logs[&id]))?;
            ids = &ids[ids.partition_point(|id| Some(id) <= set.last())..];
        }
        Ok(())
    }

    /// Gives a task back the parent and the prerequisites that an edit took, unless they were purged.
    fn restore_links(&self, id: TaskId, mistake: &Mistake) -> Result<()> {
        if let Some(former) = mistake.former_parent() {
            match former.map(|id| self.find(id)).transpose()?.flatten() {
                Some(parent) if may_return_to(&parent, mistake, &self.context) => {
                    self.adopt(id, parent.id)
                }
                parent => self.reparent(id, parent.map(|parent| parent.id)),
            }?;
        }
        for added in mistake.added_links() {
            if self.links(id)?.contains_key(&added) {
                self.unlink(id, added)?;
            }
        }
        for links in mistake.lost_links().chunks(TASKS_AT_A_TIME) {
            let mut rest = links.iter();
            self.each_loaded(
                &Vec::from_iter(links.iter().map(|link| link.prerequisite)),
                |_| {
                    rest.next()
                        .map_or(Ok(()), |link| self.relink(link, mistake))
                },
            )?;
        }
        Ok(())
    }

    fn relink(&self, link: &Link, mistake: &Mistake) -> Result<()> {
        let id = link.task;
        let (Some(_), Some(prerequisite)) = (self.find(id)?, self.find(link.prerequisite)?) else {
            return Ok(());
        };
        if prerequisite.parent == Some(id) {
            return Ok(());
        }
        self.link(id, &prerequisite, link.prospect, self.context.now)?;
        self.upset(Upset::Other, [id, start_node(id)]);
        self.pending.borrow_mut().links.rewired.push(id);
        let task = self.load(id)?;
        if link.prospect.is_none() && mistake.brings_a_loss(&task, &prerequisite) {
            self.update(&task, |task| {
                task.dropped_prerequisites.push(prerequisite.id)
            })?;
            self.pending.borrow_mut().revived.push(id);
        }
        Ok(())
    }
}
