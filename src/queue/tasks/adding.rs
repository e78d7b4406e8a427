//! Adding a task.

use crate::error::{Code, Error, Result};
use crate::hint::cli_only;
use crate::model::permission::{self, can_see};
use crate::model::{
    Account, AddOnly, Command, NewTask, SecretHash, Task, TaskId, TaskView, Texts, transition,
};
use crate::queue::{Queue, Writer};

pub struct Added {
    pub id: TaskId,
    /// A key that can only add tasks is shown none.
    pub view: Option<TaskView>,
    /// This is `false` if a task had the same key already, and the view is of that one.
    pub created: bool,
}

impl Queue {
    /// Adds a task. With the `token` of a claim of the caller's, that counts as a call under the claim.
    /// A stale token is ignored.
    pub fn add(&self, new: &NewTask, token: Option<SecretHash>) -> Result<Added> {
        self.add_and_answer(new, token, |writer, task, created| {
            let (id, is_shown) = (task.id, writer.context.add_only.is_none());
            let view = is_shown.then(|| writer.flush()?.view(task)).transpose()?;
            Ok(Added { id, view, created })
        })
    }

    /// As `add`, for a caller who needs only the id, so that nothing is read back.
    pub fn add_for_id(&self, new: &NewTask, token: Option<SecretHash>) -> Result<TaskId> {
        self.add_and_answer(new, token, |_, task, _| Ok(task.id))
    }

    fn add_and_answer<T>(
        &self,
        new: &NewTask,
        token: Option<SecretHash>,
        answer: impl Fn(&Writer, Task, bool) -> Result<T>,
    ) -> Result<T> {
        let add = |writer: &Writer| {
            let (task, created) = if let Some(key) = &writer.context.add_only {
                let lane = Some(key.lane_for(new.lane.as_ref())?);
                writer.add(&NewTask {
                    lane,
                    ..new.clone()
                })?
            } else {
                token.map_or(Ok(()), |token| writer.count_addition(token))?;
                writer.add(new)?
            };
            answer(writer, task, created)
        };
        let added = match new.parent {
            // A sub-task with prerequisites may close a cycle, which only a writer that is alone can tell.
            Some(parent) if new.has_prerequisites() => {
                let permit = self.permit(|reader| match &new.key {
                    Some(key) if reader.id_of_key(key)?.is_some() => Ok(()),
                    _ => permission::require_planner(&reader.task(parent)?, &reader.context),
                });
                permit.and_then(|permit| self.write_alone(permit, add))
            }
            // A prospect is read from many tasks, none of which may change meanwhile.
            _ if !new.after.is_empty() => self.write_alone(self.permit_any_caller()?, add),
            _ if AddOnly::could_take(new) => self.admitting_add_only(|| self.write_rows(add)),
            _ => self.write_rows(add),
        };
        if let (Err(error), Some(parent)) = (&added, new.parent)
            && error.code == Code::Conflict
        {
            self.fail_if_too_deep(parent)?;
        }
        added
    }
}

impl Writer<'_> {
    /// The task, and whether this call created it.
    pub fn add(&self, new: &NewTask) -> Result<(Task, bool)> {
        let existing = match &new.key {
            Some(key) => self.flush()?.id_of_key(key)?,
            None => None,
        };
        let Some(id) = existing else {
            if let Some(parent) = new.parent {
                return Ok((self.add_child(new, parent)?, true));
            }
            let caller = &self.context.caller;
            let task = new.build(caller.clone(), self.context.now)?;
            return Ok((self.create(task, new, Some(caller))?, true));
        };
        let task = self.load(id)?;
        // A key that can only add knows of no task but those that it could have added.
        let is_known =
            self.context.add_only.as_ref().is_none_or(|key| {
                task.author == self.context.caller && key.has(task.lane.as_ref())
            });
        if !is_known || !can_see(&task, &self.context) {
            return Err(
                Error::conflict("the key belongs to a task that you cannot see")
                    .hint("use another key"),
            );
        }
        if task.trashed {
            return Err(Error::conflict(format!(
                "the key belongs to task {id}, which is in the trash"
            ))
            .hint("run " + cli_only("restore").on(id) + ", or use another key"));
        }
        if let Some(command) = &new.command
            && let Some(difference) = difference(&self.texts(id)?, command, new)
        {
            return Err(Error::conflict(format!(
                "the key belongs to task {id}, which has {difference}"
            ))
            .hint(
                "use another key; or, to free this key, finish or cancel the task, and run "
                    + cli_only("purge").on(id),
            ));
        }
        // A clean-up step that is submitted again must not run ahead of the tasks that are new to its list.
        if new.command.is_some() && task.is_unfinished() && !new.after.is_empty() {
            let links = self.links(id)?;
            if let Some(other) = new.after.iter().find(|other| !links.contains_key(other)) {
                return Err(Error::conflict(format!(
                    "the key belongs to task {id}, which does not wait for task {other}"
                ))
                .hint(format!(
                    "add the missing prerequisites, like `claimq edit {id} --after {other}`"
                )));
            }
        }
        if new.parent.is_some() && new.parent == task.parent {
            return Ok((self.credit_to_attempt(task)?, false));
        }
        Ok((task, false))
    }

    fn count_addition(&self, token: SecretHash) -> Result<()> {
        let Some(id) = self.flush()?.store().id_of_token(token)? else {
            return Ok(());
        };
        let held = self.load(id)?;
        if let Some(change) = transition::added_under(&held, token, &self.context) {
            self.apply(&held, change)?;
        }
        Ok(())
    }

    /// Gives an id, texts and edges to a `task` that was built from `new`. `actor` is `None` when a
    /// schedule makes it.
    pub fn create(&self, mut task: Task, new: &NewTask, actor: Option<&Account>) -> Result<Task> {
        task.assigned_to = self.account_if_any(new.assigned_to.as_ref())?;
        task.reviewer = self.account_if_any(new.reviewer.as_ref())?;
        // The prerequisites are looked up first, so that a task cannot name the id that it is about to get.
        for ids in [&new.blocked_by, &new.after] {
            self.each_loaded(ids, |id| self.load(id).and(Ok(())))?;
        }
        task.id = self.new_task_id()?;
        self.insert(task.clone(), new.texts())?;
        if new.has_prerequisites() {
            self.note_no_links(task.id);
            self.block(task.id, &new.blocked_by, &new.after)?;
            task = self.load(task.id)?;
            // A new task has no children to look for.
            self.pending.borrow_mut().to_pass_down.remove(task.id);
        }
        self.record(&mut transition::created(&task, actor, &self.context))?;
        Ok(task)
    }

    /// Stores a task that has its id, with no log entry.
    pub fn insert(&self, mut task: Task, texts: Texts) -> Result<()> {
        let id = task.id;
        // Only a parent that is there can count its child.
        if let Some(parent) = task.parent.take_if(|parent| *parent >= id) {
            self.pending.borrow_mut().early_children.insert(id, parent);
        }
        self.put(None, task)?;
        if texts == Texts::default() {
            return Ok(());
        }
        self.change(texts.bytes(), |changes| changes.texts.push((id, texts)))
    }
}

/// How a `stored` task differs from a `new` one that carries `command`.
fn difference(stored: &Texts, command: &Command, new: &NewTask) -> Option<&'static str> {
    let Some(other) = &stored.command else {
        return Some("no command");
    };
    let payload = (stored.payload != new.payload).then_some("another payload");
    command.difference_from(other).or(payload)
}
