//! An import file as the workflow of a schedule.

use std::io::Read;
use std::path::Path;

use super::checked::CheckedImport;
use super::options::ImportOptions;
use crate::error::Result;
use crate::model::{NewTask, Workflow, WorkflowDraft};
use crate::time::Span;

/// The file is read as `import FILE` reads it, but its times are durations that count from the slot.
/// `due_in` is for the rows that have none.
pub fn read_workflow(
    source: Box<dyn Read>,
    path: &Path,
    defaults: NewTask,
    due_in: Option<Span>,
) -> Result<Workflow> {
    let options = ImportOptions {
        defaults: NewTask {
            blocked_by: Vec::new(),
            parent: None,
            ..defaults
        },
        is_workflow: true,
        ..ImportOptions::of_file(path)
    };
    let mut draft = WorkflowDraft::default();
    CheckedImport::read(source, options, || ())?.each_row(&mut |mut row| {
        row.due_in = row.due_in.or(due_in);
        draft.push(row)
    })?;
    draft.finish()
}
