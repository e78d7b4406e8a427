//! Adding many tasks at once, all or none.
//!
//! Rows are taken a batch at a time: one look-up of their keys, and then each is created, updated
//! or skipped. Their `links` are set aside and made last, because a row may name one further down.

mod links;
mod reused;
mod update;

use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Result};
use crate::faults::Faults;
use crate::model::permission::{authorize_editing, no_such_task};
use crate::model::transition::import::arrived;
use crate::model::{
    Account, IdSet, ImportCoverage, ImportLink, ImportRow, Inheritance, Key, LinkKind, LinkTarget,
    Name, ReusedIds, RowPlaces, Task, TaskId, or_leave_in_payload,
};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Writer};
use crate::selection::IdRanges;
use crate::spool::Spooled;

/// A batch with more text is taken early, so that memory stays bounded.
const BATCH_BYTES: usize = 1 << 20;
const MOST_STRANGERS_NAMED: usize = 10;
const MOST_NAMES_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub struct ImportTerms {
    /// The import does all its work, and then undoes it.
    pub dry_run: bool,
    /// A row whose key exists brings that task up to date, and is not skipped.
    pub update: bool,
    pub coverage: ImportCoverage,
    /// The file has a column `id`, so a number in a link may not mean a task in the queue.
    pub has_own_ids: bool,
    /// The lane for the rows that have none. It becomes known even if there is no row.
    pub lane: Option<Name>,
    /// Rows with one key are different tasks if they were created at different times.
    pub reuses_ids: bool,
    pub places: RowPlaces,
}

#[derive(Debug, Default)]
pub struct Imported {
    pub created: IdRanges,
    pub updated: u64,
    pub skipped: u64,
    /// How many of the skipped rows name a task that an update must not touch.
    pub left_alone: u64,
    /// The first of the assignees who have no account, and how many new tasks were theirs.
    pub strangers: BTreeSet<Account>,
    pub unassigned: u64,
    pub dropped_links: DroppedLinks,
    /// How many prerequisites hold back a parent but not its sub-tasks, because they wait for one of those.
    pub circular_gates: u64,
    /// How many new tasks have an id that another had, and the keys that the first of them got.
    pub with_reused_ids: u64,
    pub dated_keys: Vec<Key>,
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
            let mut import = Import {
                writer,
                terms,
                batch: Vec::new(),
                batch_bytes: 0,
                links: Spooled::new(),
                compared: IdSet::default(),
                updated: IdSet::default(),
                named_by_flags: IdSet::default(),
                heirs: HashMap::new(),
                accounts: HashMap::new(),
                reused_ids: ReusedIds::default(),
                counts: Imported::default(),
                faults: Faults::default(),
            };
            let outcome = each_row(&mut |row| import.push(row))
                .and_then(|()| import.take_batch())
                .and_then(|()| import.make_links());
            import.faults.finish(outcome)?;
            Ok(import.counts)
        })
    }
}

/// A link, after the line of the row that has it and that row's task.
type RowLink = (u64, TaskId, ImportLink);

struct Import<'a> {
    writer: &'a Writer<'a>,
    terms: &'a ImportTerms,
    batch: Vec<ImportRow>,
    batch_bytes: usize,
    /// There may be millions of links, so they wait in a temporary file.
    links: Spooled<RowLink>,
    /// The older tasks that a row has been compared with.
    compared: IdSet,
    updated: IdSet,
    named_by_flags: IdSet,
    /// The new tasks that have a link to a parent, by what they take from it.
    heirs: HashMap<Inheritance, IdSet>,
    accounts: HashMap<Account, Result<Account>>,
    reused_ids: ReusedIds,
    counts: Imported,
    faults: Faults,
}

impl Import<'_> {
    fn push(&mut self, row: ImportRow) -> Result<()> {
        self.batch_bytes += row.bytes();
        self.batch.push(row);
        if self.batch.len() >= TASKS_AT_A_TIME || self.batch_bytes >= BATCH_BYTES {
            self.take_batch()?;
        }
        Ok(())
    }

    fn is_new(&self, id: TaskId) -> bool {
        self.counts.created.first().is_some_and(|first| id >= first)
    }

    fn take_batch(&mut self) -> Result<()> {
        let mut batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        if self.terms.reuses_ids {
            self.tell_reused_ids_apart(&mut batch)?;
        }
        let keys = Vec::from_iter(batch.iter().flat_map(|row| &row.task.key));
        let mut ids = self.writer.flush()?.ids_by_key(&keys)?;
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
                    let id = self.create(row);
                    let id = id.map_err(|error| self.terms.places.locate(error, line))?;
                    ids.extend(key.map(|key| (key, id)));
                }
            }
        }
        self.update_all(known)
    }

    /// A refusal is kept for the end, and anything else ends the import now.
    fn fault(&mut self, line: u64, error: Error) -> Result<()> {
        if error.code.is_refusal() {
            self.faults.add(self.terms.places.locate(error, line))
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
        let id = writer.new_task_id()?;
        task.id = id;
        if row.has_parent() {
            let heirs = self.heirs.entry(Inheritance::of(&row.task));
            heirs.or_default().insert(id);
        }
        let mut change = arrived(&task, row.notes, Some(&context.caller), context);
        writer.insert(task, row.task.texts())?;
        writer.record(&mut change)?;

        self.counts.created.push(id);
        for link in row.links {
            self.links.push(&(row.line, id, link))?;
        }
        Ok(id)
    }

    /// Makes links of the tasks that flags named. They are the same in each row, and looked up once.
    fn link_defaults(&mut self, row: &mut ImportRow) -> Result<()> {
        let prerequisites = std::mem::take(&mut row.task.blocked_by).into_iter();
        let parent = row.task.parent.take().filter(|_| !row.has_parent());
        let after = std::mem::take(&mut row.task.after).into_iter();
        let named = (prerequisites.map(|id| (LinkKind::BlockedBy, id)))
            .chain(after.map(|id| (LinkKind::After, id)));
        for (kind, id) in named.chain(parent.map(|id| (LinkKind::Parent, id))) {
            if self.named_by_flags.insert(id) && self.older_visible(id)?.is_none() {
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
            Some(Err(error)) => {
                let error = or_leave_in_payload(error, "reviewer");
                self.fault(row.line, error.at("reviewer"))?;
            }
            None => {}
        }
        Ok(())
    }

    /// Looks each name up once. The transaction itself remembers only the names that it finds.
    fn account(&mut self, name: &Account) -> Result<Account> {
        if self.accounts.len() >= MOST_NAMES_REMEMBERED {
            self.accounts.clear();
        }
        let found = self.accounts.entry(name.clone());
        found.or_insert_with(|| self.writer.account(name)).clone()
    }

    fn require_editor(&self, task: &Task) -> Result<()> {
        authorize_editing(task, &self.writer.context)
    }

    /// Counts a task as updated, once, if a row of the file was compared with it.
    fn count_update(&mut self, id: TaskId) {
        if self.compared.contains(id) && self.updated.insert(id) {
            self.counts.updated += 1;
            self.counts.skipped -= 1;
        }
    }

    /// Returns `id` if its task is older than the import, and the caller may see it.
    fn older_visible(&self, id: TaskId) -> Result<Option<TaskId>> {
        if self.is_new(id) {
            return Ok(None);
        }
        Ok(self.writer.find_visible(id)?.map(|task| task.id))
    }
}

fn is_free_to_change(task: &Task) -> bool {
    task.claim.is_none() && !task.trashed && task.runs_on.is_none()
}
