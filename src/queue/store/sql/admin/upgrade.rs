//! What format 3 keeps, and an older queue or export has only in another form.

use crate::error::Result;
use crate::model::TaskId;
use crate::queue::store::Store;

impl Store {
    /// Ends the restore of an export that has format 1.
    pub fn derive_from_format_1(&self) -> Result<()> {
        self.backend.derive_from_format_1()
    }

    /// An older queue does not say who assigned a task, so each assignment counts as its author's.
    /// A notice began with its schedule's name, and the longest name that fits is the one.
    pub fn derive_from_format_2(&self) -> Result<()> {
        for sql in [
            "UPDATE tasks SET delegated = 1 WHERE CASE WHEN question IS NULL THEN assigned_to IS NOT NULL
               ELSE question NOT LIKE '%\"assigned_before\":null}' END",
            "UPDATE notices SET schedule = coalesce((
               SELECT name FROM schedules WHERE creator = account AND substr(note, 1, length(name) + 2) = name || ': '
               ORDER BY length(name) DESC LIMIT 1), '')
             WHERE task IS NULL",
            "UPDATE settings SET upgrading = 0",
        ] {
            self.execute(sql, [])?;
        }
        self.derive_schedules_of_tasks()
    }

    /// An older task does not name its schedule. It is known if the task is in the last run, or has a
    /// step's key or a command's mutex. A mutex proves nothing if a schedule was given it by name.
    fn derive_schedules_of_tasks(&self) -> Result<()> {
        let signs = [
            "last_task = tasks.id OR (last_slot = slot \
             AND replace(replace(last_steps, '[', ','), ']', ',') LIKE ('%,' || tasks.id || ',%'))",
            "substr(key, 1, length(name) + 1) = name || '@'",
            "runs_on IS NOT NULL AND mutex = 'schedule:' || name AND NOT EXISTS (SELECT 1 FROM schedules AS other \
             WHERE replace(other.template, '\"mutex\":\"' || mutex || '\"', '') != other.template)",
        ];
        for sign in signs {
            let named = format!("FROM schedules WHERE creator = author AND ({sign})");
            let sql = format!(
                "UPDATE tasks SET schedule = (SELECT name {named} ORDER BY length(name) DESC LIMIT 1) \
                 WHERE (slot IS NOT NULL OR id IN (SELECT last_task FROM schedules)) \
                 AND schedule = '' AND EXISTS (SELECT 1 {named})"
            );
            self.execute(&sql, [])?;
        }
        Ok(())
    }

    pub fn is_upgrading(&self) -> Result<bool> {
        self.value("SELECT upgrading FROM settings", [])
    }

    /// The tasks that are new, although nobody has decided about a prerequisite that they lost.
    pub fn tasks_to_park(&self) -> Result<Vec<TaskId>> {
        let by_open = self.indexed_by("tasks_open");
        let sql = format!(
            "SELECT id FROM tasks {by_open} \
             WHERE open = 1 AND status = 'new' AND dropped_prerequisites IS NOT NULL ORDER BY id"
        );
        self.column(&sql, [])
    }
}
