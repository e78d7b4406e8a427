//! Adding many tasks at once, all or none.
//!
//! Rows are taken a batch at a time: one look-up of their keys, and then each is created, updated
//! or skipped. Their `links` are set aside and made last, because a row may name one further down.

mod heirs;
mod links;
mod update;

use std::collections::{BTreeSet, HashMap};

use crate::error::{Code, Error, Result};
use crate::faults::Faults;
use crate::model::permission::{authorize, no_such_task};
use crate::model::transition::import::arrived;
use crate::model::{
    Account, Action, IdSet, ImportCoverage, ImportLink, ImportRow, Inheritance, Key, LinkKind,
    LinkTarget, Name, Request, Task, TaskId, or_leave_in_payload,
};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Writer};
use links::PendingLinks;

/// A batch with more text is taken early, so that memory stays bounded.
const BATCH_BYTES: usize = 1 << 20;
const MOST_STRANGERS_NAMED: usize = 10;
const MOST_NAMES_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub struct ImportTerms {
    /// Do all the work, and then undo it.
    pub dry_run: bool,
    /// Bring a task whose key exists up to date, in place of skipping its row.
    pub update: bool,
    pub coverage: ImportCoverage,
    /// The file has a column `id`, so a number in a link may not mean a task in the queue.
    pub has_own_ids: bool,
    /// The lane for the rows that have none. It becomes known even if there is no row.
    pub lane: Option<Name>,
}

#[derive(Debug, Default)]
pub struct Imported {
    pub created: u64,
    pub updated: u64,
    pub skipped: u64,
    /// Of the skipped, those that an update must not touch.
    pub left_alone: u64,
    /// The first of the assignees who have no account, and how many new tasks were theirs.
    pub strangers: BTreeSet<Account>,
    pub unassigned: u64,
    pub dropped_links: DroppedLinks,
    /// How many prerequisites hold back a parent but not its sub-tasks, because they wait for one of those.
    pub circular_gates: u64,
}

#[derive(Debug, Default)]
pub struct DroppedLinks {
    pub outside: u64,
    pub in_cycles: u64,
    pub refused: u64,
}

impl Queue {
    /// Imports the rows that `each_row` hands to its argument, from the first on every call.
    pub fn import(
        &self,
        terms: &ImportTerms,
        mut each_row: impl FnMut(&mut dyn FnMut(ImportRow) -> Result<()>) -> Result<()>,
    ) -> Result<Imported> {
        self.write_or_rehearse(self.permit_any_caller()?, !terms.dry_run, |writer| {
            writer.flush()?.store().save_lane_names(&terms.lane)?;
            let mut import = Import::new(writer, terms);
            let outcome = each_row(&mut |row| import.push(row)).and_then(|()| import.finish());
            import.faults.finish(outcome)?;
            Ok(import.counts)
        })
    }
}

struct Import<'a> {
    writer: &'a Writer<'a>,
    terms: &'a ImportTerms,
    batch: Vec<ImportRow>,
    batch_bytes: usize,
    links: PendingLinks,
    /// The tasks from this id on are the import's own.
    first_new: Option<TaskId>,
    /// The older tasks that a row has been compared with, and of those the ones that changed.
    compared: IdSet,
    updated: IdSet,
    named_by_flags: IdSet,
    /// The new tasks that have a link to a parent, by what they take from it.
    heirs: HashMap<Inheritance, IdSet>,
    accounts: HashMap<Account, Result<Account>>,
    counts: Imported,
    faults: Faults,
}

impl<'a> Import<'a> {
    fn new(writer: &'a Writer<'a>, terms: &'a ImportTerms) -> Self {
        Self {
            writer,
            terms,
            batch: Vec::new(),
            batch_bytes: 0,
            links: PendingLinks::new(),
            first_new: None,
            compared: IdSet::default(),
            updated: IdSet::default(),
            named_by_flags: IdSet::default(),
            heirs: HashMap::new(),
            accounts: HashMap::new(),
            counts: Imported::default(),
            faults: Faults::default(),
        }
    }

    fn push(&mut self, row: ImportRow) -> Result<()> {
        self.batch_bytes += row.bytes();
        self.batch.push(row);
        if self.batch.len() >= TASKS_AT_A_TIME || self.batch_bytes >= BATCH_BYTES {
            self.take_batch()?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.take_batch()?;
        self.make_links()
    }

    fn is_new(&self, id: TaskId) -> bool {
        self.first_new.is_some_and(|first| id >= first)
    }

    fn take_batch(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let keys: Vec<&Key> = batch
            .iter()
            .filter_map(|row| row.task.key.as_ref())
            .collect();
        let mut ids: HashMap<Key, TaskId> = self
            .writer
            .flush()?
            .store()
            .ids_of_keys(&keys)?
            .into_iter()
            .collect();
        let mut known = Vec::new();
        for row in batch {
            let (line, key) = (row.line, row.task.key.clone());
            match key.as_ref().and_then(|key| ids.get(key)) {
                Some(&id) => {
                    self.counts.skipped += 1;
                    if self.terms.update && !self.is_new(id) && self.compared.insert(id) {
                        known.push((id, row));
                    }
                }
                None => {
                    let id = self.create(row).map_err(|error| error.at_line(line))?;
                    if let Some(key) = key {
                        ids.insert(key, id);
                    }
                }
            }
        }
        self.update_all(known)
    }

    /// A refusal is kept for the end, and anything else ends the import now.
    fn fault(&mut self, line: u64, error: Error) -> Result<()> {
        if error.code.is_refusal() {
            self.faults.add(error.at_line(line))
        } else {
            Err(error)
        }
    }

    fn create(&mut self, mut row: ImportRow) -> Result<TaskId> {
        let (writer, context) = (self.writer, &self.writer.context);
        if let Some(stranger) = self.find_assignee(&mut row)? {
            self.counts.unassigned += 1;
            if self.counts.strangers.len() < MOST_STRANGERS_NAMED {
                self.counts.strangers.insert(stranger);
            }
        }
        self.link_defaults(&mut row)?;
        self.find_reviewer(&mut row)?;
        let mut task = row.build(context.caller.clone(), context.now)?;
        task.id = writer.new_task_id()?;
        if row.has_parent() {
            self.heirs
                .entry(Inheritance::of(&row.task))
                .or_default()
                .insert(task.id);
        }
        let mut change = arrived(&task, row.notes, Some(&context.caller), context);
        let id = task.id;
        writer.insert(task, row.task.texts())?;
        writer.record(&mut change)?;

        self.first_new.get_or_insert(id);
        self.counts.created += 1;
        self.links.push(row.line, id, row.links)?;
        Ok(id)
    }

    /// Makes links of the tasks that flags named. They are the same in each row, and looked up once.
    fn link_defaults(&mut self, row: &mut ImportRow) -> Result<()> {
        let prerequisites = std::mem::take(&mut row.task.blocked_by).into_iter();
        let parent = row.task.parent.take().filter(|_| !row.has_parent());
        let named = prerequisites.map(|id| (LinkKind::BlockedBy, id));
        for (kind, id) in named.chain(parent.map(|id| (LinkKind::Parent, id))) {
            if self.named_by_flags.insert(id) && (self.is_new(id) || self.visible(id)?.is_none()) {
                return Err(no_such_task(id));
            }
            row.links.push(ImportLink {
                kind,
                to: LinkTarget::Task(id),
                is_required: true,
            });
        }
        Ok(())
    }

    /// Leaves the row an assignee only if that is an account. Returns one who was left out.
    fn find_assignee(&mut self, row: &mut ImportRow) -> Result<Option<Account>> {
        let Some(name) = row.task.assigned_to.take() else {
            return Ok(None);
        };
        match self.account(&name) {
            Ok(account) => row.task.assigned_to = Some(account),
            Err(error) if error.code.is_refusal() && row.assignee_may_be_unknown => {
                return Ok(Some(name));
            }
            Err(error) => self.fault(row.line, error.at("assigned_to"))?,
        }
        Ok(None)
    }

    /// A reviewer is never left out as an assignee may be, because the review would be lost.
    fn find_reviewer(&mut self, row: &mut ImportRow) -> Result<()> {
        match row.task.reviewer.take().map(|name| self.account(&name)) {
            Some(Ok(account)) => row.task.reviewer = Some(account),
            Some(Err(error)) => self.fault(
                row.line,
                or_leave_in_payload(error, "reviewer").at("reviewer"),
            )?,
            None => {}
        }
        Ok(())
    }

    /// Each name is looked up once.
    fn account(&mut self, name: &Account) -> Result<Account> {
        if self.accounts.len() >= MOST_NAMES_REMEMBERED {
            self.accounts.clear();
        }
        let found = self.accounts.entry(name.clone());
        found.or_insert_with(|| self.writer.account(name)).clone()
    }

    fn require_editor(&self, task: &Task) -> Result<()> {
        authorize(
            task,
            &Request::new(Action::Edit(Box::default())),
            &self.writer.context,
        )?;
        Ok(())
    }

    /// Only a task that has a row counts, and once.
    fn count_update(&mut self, id: TaskId) {
        if self.compared.contains(id) && self.updated.insert(id) {
            self.counts.updated += 1;
            self.counts.skipped -= 1;
        }
    }

    /// `None` for a task that is missing or hidden.
    fn visible(&self, id: TaskId) -> Result<Option<Task>> {
        match self.writer.task(id) {
            Err(error) if error.code == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

fn is_free_to_change(task: &Task) -> bool {
    task.claim.is_none() && !task.trashed && task.runs_on.is_none()
}
