//! The queue as a whole: check, backup, export, restore and upgrade.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::model::{
    Account, Ancestry, Counters, CycleSearch, Edge, Entry, Event, Keeper, Prospect, Record, Stage,
    Status, Task, TaskId, Texts, cycle_error, transition,
};
use crate::queue::store::{Location, OutputChange, logins_on_server};
use crate::queue::tasks::cycles::{Graph, OnCycle};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Writer};

#[derive(Debug, Default)]
pub struct Restored {
    pub tasks: u64,
    /// How many tasks and schedules carry a command.
    pub commands: u64,
    /// The authors of schedules and of unfinished commands who cannot log in where the queue now is.
    pub strangers: Vec<Account>,
}

impl Queue {
    /// What is wrong with the queue, or with any value in it that is derived from others.
    pub fn problems(&self) -> Result<Vec<String>> {
        self.read(|reader| {
            reader.context.require_staff("check the queue")?;
            reader.store().problems(&reader.context)
        })
    }

    pub fn backup(&self, target: &Path, replace: bool) -> Result<()> {
        self.whoami()?.require_staff("back up the queue")?;
        self.store
            .copy_to(target, replace, |copy| self.read(|_| copy()))
    }

    pub fn export(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.read(|reader| {
            reader.context.require_staff("export the queue")?;
            reader.store().each_record(&reader.context, |mut record| {
                match &mut record {
                    Record::Task { row, .. } => transition::forget_claim(row),
                    Record::Edge(edge) => edge.prospect = edge.prospect.map(Prospect::as_exported),
                    _ => {}
                }
                visit(record)
            })
        })
    }

    /// Rebuilds a queue from the records of an export of `format`, which `each_record` hands to its
    /// argument, from the first on every call. A dry run does all the work and then undoes it.
    pub fn restore(
        &self,
        dry_run: bool,
        format: u32,
        mut each_record: impl FnMut(&mut dyn FnMut(Record) -> Result<()>) -> Result<()>,
    ) -> Result<Restored> {
        let permit = self.permit(|reader| reader.context.require_staff("restore an export"))?;
        self.write_or_rehearse(permit, !dry_run, |writer| {
            writer.require_empty_for_restore()?;
            let (mut restored, mut pointing_forward) = (Restored::default(), Vec::new());
            let (mut lost_while_held, mut edges) = (LostWhileHeld::default(), Vec::new());
            let mut authors = BTreeSet::new();
            each_record(&mut |record| {
                match &record {
                    Record::Entry(entry) if format == 1 => lost_while_held.read(entry),
                    Record::Task { row, texts } => {
                        if texts.command.is_some() && row.is_unfinished() {
                            authors.insert(row.author.clone());
                        }
                        restored.tasks += 1;
                        restored.commands += u64::from(texts.command.is_some());
                    }
                    Record::Schedule(schedule) => {
                        authors.insert(schedule.creator.clone());
                        restored.commands += u64::from(schedule.template.task.command.is_some());
                    }
                    // Edges that all point to older tasks cannot close a cycle.
                    Record::Edge(edge) if edge.prerequisite >= edge.task => {
                        pointing_forward.push(edge.task)
                    }
                    _ => {}
                }
                writer.restore(record, &mut edges).map_err(blame_the_export)
            })?;
            writer.restore_edges(edges).map_err(blame_the_export)?;
            let store = writer.flush().map_err(blame_the_export)?.store();
            if store.has_orphans()? {
                return Err(altered());
            }
            if format == 1 {
                store.derive_from_format_1()?;
                writer.forget()?;
                lost_while_held.remind(writer)?;
            }
            if format <= 2 {
                writer.flush()?.store().derive_from_format_2()?;
            }
            let (mut search, mut graph) = (CycleSearch::default(), Graph::default());
            for task in pointing_forward {
                let next = |task, after| graph.next_prerequisite(writer.flush()?, task, after);
                if let Some(cycle) = search.from(task, next)? {
                    return Err(cycle_error(cycle.iter().map(TaskId::to_string)));
                }
            }
            writer.apply_rules_to_all()?;
            restored.strangers = Vec::from_iter(authors);
            // A dry run for a server that has no queue yet is made on a scratch queue.
            let logins = match self.location() {
                Location::Postgres(address) if self.is_scratch() => {
                    logins_on_server(address, &restored.strangers)?
                }
                _ => store.logins().logins_among(&restored.strangers)?,
            };
            restored.strangers.retain(|author| !logins.contains(author));
            Ok(restored)
        })
        // The last rows are written, and some constraints are checked, only at the end.
        .map_err(|error| match error.broke_constraint {
            true => altered(),
            false => error,
        })
    }
}

/// The prerequisites that each task lost under a claim which its log does not end. Format 1 has
/// them nowhere else.
#[derive(Default)]
struct LostWhileHeld(BTreeMap<TaskId, Vec<TaskId>>);

impl LostWhileHeld {
    fn read(&mut self, entry: &Entry) {
        if entry.ends_a_claim() {
            self.0.remove(&entry.task);
        } else if entry.event == Event::PrerequisiteDropped
            && entry.to_status.is_some_and(Status::is_held)
            && let Some(id) = entry.prerequisite()
        {
            self.0.entry(entry.task).or_default().push(id);
        }
    }

    fn remind(self, writer: &Writer) -> Result<()> {
        for (id, lost) in self.0 {
            let mut dropped = writer.flush()?.store().prerequisites(id)?.blocked_by;
            dropped.retain(|id| lost.contains(id));
            writer.update(&writer.load(id)?, |task| {
                task.dropped_prerequisites = dropped
            })?;
        }
        Ok(())
    }
}

fn altered() -> Error {
    Error::invalid("a record up to this point is a duplicate, or refers to a missing record")
        .hint("the export was cut short or altered; export the queue again, or use an earlier copy")
}

fn blame_the_export(error: Error) -> Error {
    if (error.code == Code::Io && !error.broke_constraint) || error.code.is_transient() {
        error
    } else {
        altered()
    }
}

impl Writer<'_> {
    /// Does the part of the migration from format 2 that SQL alone cannot, unless another process has.
    pub fn finish_upgrade(&self) -> Result<()> {
        if !self.flush()?.store().is_upgrading()? {
            return Ok(());
        }
        self.flush()?.store().derive_from_format_2()?;
        self.apply_rules_to_all()
    }

    /// Tasks that were restored or migrated have not passed the rules. So some are parked now, and each
    /// plan gets its gates and its ancestry.
    fn apply_rules_to_all(&self) -> Result<()> {
        self.forget()?;
        let store = self.flush()?.store();
        let (parents, to_park) = (store.all_parents()?, store.tasks_to_park()?);
        {
            let pending = &mut *self.pending.borrow_mut();
            pending.links.unchecked.extend(parents.iter().copied());
            pending.to_pass_down.extend(parents);
            pending.revived = to_park;
        }
        self.resolve_cycles(OnCycle::CutGate).and(Ok(()))
    }

    fn require_empty_for_restore(&self) -> Result<()> {
        self.context.require_staff("restore an export")?;
        let store = self.flush()?.store();
        if store.counters()? == Counters::default() && store.schedules()?.is_empty() {
            return Ok(());
        }
        Err(Error::conflict("this queue has already been used, and an export can be restored only into an empty one")
            .hint("name a new file or schema with --db"))
    }

    /// `edges` are those that wait to be restored together.
    fn restore(&self, record: Record, edges: &mut Vec<Edge>) -> Result<()> {
        if edges.len() >= TASKS_AT_A_TIME / 2 {
            self.restore_edges(std::mem::take(edges))?;
        }
        match record {
            Record::Settings {
                settings,
                counters,
                url,
            } => {
                self.flush()?.store().save_urls(url, None)?;
                self.flush()?.store().save_settings(&settings)?;
                self.flush()?.store().set_counters(counters)
            }
            Record::Account(member) => self.flush()?.store().save_member(&member),
            Record::Lane(lane) => {
                let store = self.flush()?.store();
                store.save_lane(&lane, self.context.now)?;
                if lane.keep.is_none() {
                    return Ok(());
                }
                store.set_lane_keep(&lane.name, lane.keep)?;
                self.start_purging(&Keeper::Lanes)
            }
            Record::Task { row, texts } => self.restore_task(*row, texts),
            Record::Edge(edge) => {
                edges.push(edge);
                Ok(())
            }
            Record::Entry(entry) => {
                self.change(entry.bytes(), |changes| changes.entries.push(entry))
            }
            Record::Notice(notice) => self.change(0, |changes| changes.notices.push(notice)),
            Record::NoticeRule(rule) => self.flush()?.store().save_notice_rule(&rule),
            Record::Letter(letter) => self.flush()?.store().add_letters(&[letter]),
            Record::Schedule(schedule) => {
                self.flush()?.store().save_schedule(&schedule)?;
                self.start_purging_runs(&schedule)
            }
            Record::Workflow { schedule, plan } => {
                let has_command = plan.tasks().any(|task| task.command.is_some());
                if has_command || self.flush()?.store().schedule(&schedule)?.is_none() {
                    return Err(altered());
                }
                self.flush()?.store().save_workflow(&schedule, Some(&plan))
            }
            Record::Attempt { task, row } => {
                self.change(0, |changes| changes.attempts.push((task, row)))
            }
            Record::Output {
                task,
                attempt,
                chunk,
            } => {
                if i64::try_from(chunk.end()).is_err() {
                    return Err(altered());
                }
                let output = OutputChange {
                    task,
                    attempt,
                    added: chunk.pieces(),
                    dropped: 0..0,
                };
                self.change(chunk.bytes.len(), |changes| changes.output.push(output))
            }
        }
    }

    fn restore_edges(&self, edges: Vec<Edge>) -> Result<()> {
        self.link_early_children()?;
        let ends = edges.iter().flat_map(|edge| [edge.task, edge.prerequisite]);
        self.preload(&Vec::from_iter(BTreeSet::from_iter(ends)))?;
        edges.iter().try_for_each(|edge| {
            let prerequisite = self.load(edge.prerequisite)?;
            self.link(edge.task, &prerequisite, edge.prospect, edge.created_at)
        })
    }

    fn restore_task(&self, mut task: Task, texts: Texts) -> Result<()> {
        if task.stage == Stage::Trashed || task.id.0 < 1 {
            return Err(altered());
        }
        transition::forget_claim(&mut task);
        if task.parent.is_none() {
            task.ancestry = Ancestry::default();
        }
        task.wake_at = task.delayed_until(self.context.now);
        task.runs_on = texts.command.as_ref().map(|command| command.runs_on());
        self.insert(task, texts)
    }
}
