//! Bringing the tasks that a batch's rows name up to date, with a few reads for all of them.

use std::collections::{HashMap, HashSet};

use super::{Import, is_free_to_change};
use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::transition::import::amended;
use crate::model::{Action, ImportRow, Note, Request, TaskId, Texts};
use crate::queue::reports::gather::TextsAhead;

impl Import<'_> {
    pub(super) fn update_all(&mut self, mut rows: Vec<(TaskId, ImportRow)>) -> Result<()> {
        rows.sort_by_key(|(id, _)| *id);
        self.forget_known_notes(&mut rows)?;
        let ids = Vec::from_iter(rows.iter().map(|(id, _)| *id));
        let mut texts = TextsAhead::of(&ids);
        self.writer.preload(&ids)?;
        for (id, row) in rows {
            let (line, texts) = (row.line, texts.take(self.writer, id)?);
            self.update(id, row, texts)
                .or_else(|error| self.fault(line, error))?;
        }
        Ok(())
    }

    fn forget_known_notes(&self, rows: &mut [(TaskId, ImportRow)]) -> Result<()> {
        let with_notes = rows.iter().filter(|(_, row)| !row.notes.is_empty());
        let mut unseen: HashMap<TaskId, HashSet<Note>> = with_notes
            .map(|(id, row)| (*id, row.notes.iter().cloned().collect()))
            .collect();
        if unseen.is_empty() {
            return Ok(());
        }
        let ids = Vec::from_iter(unseen.keys().copied());
        self.writer.flush()?.store().each_note(&ids, |id, note| {
            if let Some(notes) = unseen.get_mut(&id) {
                notes.remove(&note);
            }
        })?;
        for (id, row) in rows {
            row.notes
                .retain(|note| unseen.get(id).is_some_and(|notes| notes.contains(note)));
        }
        Ok(())
    }

    fn update(&mut self, id: TaskId, mut row: ImportRow, texts: Texts) -> Result<()> {
        let (writer, context) = (self.writer, &self.writer.context);
        let task = writer.load(id)?;
        if !can_see(&task, context) {
            return Ok(());
        }
        if !is_free_to_change(&task) {
            self.counts.left_alone += 1;
            return Ok(());
        }
        self.find_assignee(&mut row)?;
        self.find_reviewer(&mut row)?;
        let edit = row.edit_of(&task, &texts, &self.terms.coverage);
        let tags = row.tags_for(&task, &self.terms.coverage)?;
        if tags != task.tags || !row.notes.is_empty() {
            self.require_editor(&task)?;
            let notes = std::mem::take(&mut row.notes);
            writer.apply(&task, amended(&task, tags, notes, context))?;
            self.count_update(id);
        }
        if !edit.is_empty() {
            let request = Request::new(Action::Edit(Box::new(edit.checked()?)));
            let edited = writer.edit(id, request, Some(texts))?;
            if edited.status != task.status && edited.status.is_terminal() {
                // The task was given up in the other tracker, where its dependents have been decided on.
                let is_other = |(dropped, _): &(TaskId, _)| *dropped != id;
                writer.pending.borrow_mut().dropped.retain(is_other);
                let mut finished = edited.clone();
                finished.finished_at = row.finished_at.or(edited.finished_at);
                writer.put(Some(&edited), finished)?;
            }
            self.count_update(id);
        }
        for link in row.links {
            self.links.push(&(row.line, id, link))?;
        }
        Ok(())
    }
}
