//! What a reading finds out about a file as a whole, for the person who imports it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::mapping::{ColumnUse, Mapping, SortedCells};
use crate::error::shortened;
use crate::exchange::columns::{Target, Words, look_up};
use crate::exchange::map_flag::map_flag;
use crate::exchange::record::FileFacts;
use crate::model::{ImportRow, Status};

/// How many names or values are kept for a message.
const MOST_NAMED: usize = 30;

/// Names that a plain import leaves in the payload, by the field that they probably stand for.
const LIKELY: Words = &[
    ("tags", "tag, labels, label"),
    ("parent", "parent id, parent key"),
    ("status", "state"),
    ("description", "body"),
    ("notes", "comments"),
    ("assigned_to", "assignee"),
    ("lane", "project"),
    ("due_at", "due, deadline"),
    ("blocked_by", "depends, depends on"),
    ("created_at", "created, created at"),
    ("finished_at", "completed at, closed at, finished at"),
];

#[derive(Default)]
pub struct Survey {
    pub rows: u64,
    pub statuses: BTreeMap<Status, u64>,
    pub deleted: u64,
    pub facts: FileFacts,
    /// Whether a row names an account or another task, which the queue may yet refuse.
    pub refers_to_queue: bool,
    /// The first of the fields that go into the payload.
    pub extra_fields: BTreeSet<String>,
    pub columns: Vec<Rc<ColumnUse>>,
    /// What the file has a column or a value for.
    pub targets: BTreeSet<Target>,
    /// For each target, how many values could not be placed, and the first few of them.
    pub unplaced: BTreeMap<Target, (u64, BTreeSet<String>)>,
    /// Whether a record has no id, and so is known by what it says.
    pub has_invented_ids: bool,
    /// How many records have as many comments as their program ever writes, and so may lack some.
    pub with_most_comments: u64,
    pub links_to_pinned: u64,
    /// Whether a column named `done` or `completed` holds a number other than 0 and 1.
    pub(super) has_count_named_done: bool,
}

impl Survey {
    /// Returns the `--map` flags that would read the payload's columns as the fields they seem to be.
    pub fn likely_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for name in self.unread_columns() {
            if let Some(target) = look_up(LIKELY, name)
                && !self.targets.iter().any(|read| read.to_string() == target)
            {
                flags.push(map_flag(&format!("{target}={name}")));
            }
        }
        flags
    }

    /// Returns the columns that give no field, and so are only in the payload.
    pub(super) fn unread_columns(&self) -> impl Iterator<Item = &str> {
        let is_unread = |column: &&Rc<ColumnUse>| column.targets.is_empty();
        let unread = self.columns.iter().filter(is_unread);
        unread.map(|column| &*column.name)
    }

    /// Returns the `extra_fields` that are only in the payload.
    pub fn unread_fields(&self) -> impl Iterator<Item = &String> {
        let is_read = |name: &str| {
            (self.columns.iter()).any(|column| *column.name == *name && !column.targets.is_empty())
        };
        self.extra_fields.iter().filter(move |name| !is_read(name))
    }

    pub(super) fn note_cells(&mut self, sorted: &SortedCells) {
        for (column, _) in &sorted.extras {
            if self.extra_fields.len() < MOST_NAMED && !self.extra_fields.contains(&*column.name) {
                self.extra_fields.insert(shortened(&column.name, 100));
            }
        }
        for given in &sorted.given {
            self.targets.insert(given.target);
        }
    }

    pub(super) fn note_row(&mut self, row: &ImportRow) {
        self.rows += 1;
        *self.statuses.entry(row.status()).or_default() += 1;
        self.refers_to_queue |= (row.task.assigned_to.is_some() && !row.assignee_may_be_unknown)
            || row.task.reviewer.is_some()
            || row.task.has_prerequisites()
            || !(row.links.is_empty() && row.task.parent.is_none());
    }

    pub(super) fn note_unplaced(&mut self, target: Target, value: &str) {
        let (count, values) = self.unplaced.entry(target).or_default();
        *count += 1;
        if values.len() < MOST_NAMED {
            values.insert(shortened(value, 60));
        }
    }

    pub(super) fn note_facts(&mut self, facts: FileFacts, mapping: &mut Mapping) {
        // A column whose cells are all empty has not been met yet.
        for name in &facts.header {
            mapping.column(name);
        }
        self.columns = mapping.columns.clone();
        for column in &self.columns {
            self.targets.extend(&column.targets);
        }
        // The header is read backwards, so that a repeated name keeps its first place.
        let places = facts.header.iter().enumerate().rev();
        let places: HashMap<_, _> = places.map(|(place, name)| (name, place)).collect();
        let place = |column: &Rc<ColumnUse>| *places.get(&column.name).unwrap_or(&usize::MAX);
        self.columns.sort_by_cached_key(place);
        self.facts = facts;
    }
}
