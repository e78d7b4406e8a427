//! Creating a task and acting on it: load, let the model decide, and save what it decided.

use crate::error::{Code, Error, Result};
use crate::hint::cli_only;
use crate::model::field_changes::{self, Snapshot};
use crate::model::permission::{self, can_see};
use crate::model::transition::{self, Change};
use crate::model::{
    Account, Action, Clearable, Description, Edit, Json, NewTask, Proof, Request, SecretHash, Task,
    TaskId, TaskView, Terms, Texts, Via, Wanted, emptying,
};
use crate::queue::store::MutexChange;
use crate::queue::transaction::{Permit, Restaging, TASKS_AT_A_TIME};
use crate::queue::{Queue, Writer};

pub struct Added {
    pub view: TaskView,
    /// This is `false` if a task had the same key already, and the view is of that one.
    pub created: bool,
}

impl Queue {
    /// Adds a task. With the `token` of a claim of the caller's, that counts as a call under the claim.
    /// A stale token is ignored.
    pub fn add(&self, new: &NewTask, token: Option<SecretHash>) -> Result<Added> {
        let add = |writer: &Writer| {
            if let Some(token) = token {
                writer.count_addition(token)?;
            }

            let (task, created) = writer.add(new)?;
            Ok(Added {
                view: writer.flush()?.view(task)?,
                created,
            })
        };
        let added = match new.parent {
            // A sub-task with prerequisites may close a cycle, which only a writer that is alone can tell.
            Some(parent) if !new.blocked_by.is_empty() => {
                let permit = self.permit(|reader| match reader.id_of_key(new.key.as_ref())? {
                    Some(_) => Ok(()),
                    None => permission::require_planner(&reader.task(parent)?, &reader.context),
                });
                permit.and_then(|permit| self.write_alone(permit, add))
            }
            _ => self.write_rows(add),
        };
        if let (Err(error), Some(parent)) = (&added, new.parent)
            && error.code == Code::Conflict
        {
            self.fail_if_too_deep(parent)?;
        }
        added
    }

    pub fn act(&self, id: TaskId, request: &Request) -> Result<TaskView> {
        let act = |writer: &Writer| {
            writer.preload(&[id])?;
            let new_notes = writer.new_notes(id, request)?;
            let view = writer.settled_view(writer.act(id, request)?)?;
            Ok(TaskView { new_notes, ..view })
        };
        self.past_expired_claims(
            &[id],
            |_| request.clone(),
            || self.write_request(&[id], request, act),
        )
    }

    /// `start` on a task that the caller does not hold is a personal claim first.
    pub fn start(&self, id: TaskId, terms: Terms, request: &Request) -> Result<TaskView> {
        let start = |writer: &Writer| {
            let new_notes = writer.new_notes(id, request)?;
            if request.proof == Proof::None && !writer.context.is(writer.load(id)?.holder()) {
                writer.claim_task(
                    id,
                    &Wanted::default(),
                    Terms {
                        personal: true,
                        ..terms
                    },
                )?;
            } else if terms.lease.is_some() {
                let renew = Request::new(Action::Renew { lease: terms.lease });
                writer.act(id, &renew.proof(request.proof))?;
            }
            let task = writer.act(id, request)?;
            let view = writer.flush()?.view(task)?;
            Ok(TaskView { new_notes, ..view })
        };
        // Upkeep could take away an expired claim that the caller is going on with.
        let is_holder = |reader: &crate::queue::Reader| {
            let claim = reader.load(id)?.claim;
            Ok(claim.is_some_and(|claim| claim.personal && claim.holder == reader.context.caller))
        };
        if request.proof != Proof::None || self.read(is_holder)? {
            return self.write_rows(start);
        }
        self.write_after_upkeep(&[], |writer| Ok(start(writer)?))
    }

    /// Refuses a caller who could not save it.
    pub fn description_to_edit(&self, id: TaskId) -> Result<Option<Description>> {
        self.read(|reader| {
            let task = reader.task(id)?;
            let edit = Request::new(Action::Edit(Box::default()));
            permission::authorize(&task, &edit, &reader.context)?;
            Ok(reader.texts(task.id)?.description)
        })
    }

    /// Makes an edit, unless the description is no longer the `original`.
    pub fn replace_description(
        &self,
        id: TaskId,
        original: Option<&Description>,
        edit: &Request,
    ) -> Result<TaskView> {
        self.write_request(&[id], edit, |writer| {
            if writer.texts(writer.task(id)?.id)?.description.as_ref() != original {
                return Err(Error::conflict(format!(
                    "someone changed the description of task {id} while you edited it"
                )));
            }
            let new_notes = writer.new_notes(id, edit)?;
            let view = writer.settled_view(writer.act(id, edit)?)?;
            Ok(TaskView { new_notes, ..view })
        })
    }

    /// Runs `work`, which makes `request` on `ids`, under the lock that this needs. An edit that moves a
    /// task may close a cycle or overfill a lane, and very many tasks would only collide, so both take
    /// the whole queue.
    pub(super) fn write_request<T>(
        &self,
        ids: &[TaskId],
        request: &Request,
        work: impl FnMut(&Writer) -> Result<T>,
    ) -> Result<T> {
        let moves = matches!(&request.action, Action::Edit(edit) if edit.moves_the_task());
        if moves || ids.len() > TASKS_AT_A_TIME {
            return self.write_alone(self.permit_request(ids, request)?, work);
        }
        self.write_rows(work)
    }

    /// Refuses a caller who may not make `request` on the first of `ids`.
    pub(in crate::queue) fn permit_request(
        &self,
        ids: &[TaskId],
        request: &Request,
    ) -> Result<Permit> {
        self.permit(|reader| {
            let (mut request, context) = (request.clone(), &reader.context);
            if let Action::Edit(edit) = &mut request.action {
                **edit = edit.clone().checked()?;
            }
            match ids.first().map(|id| reader.load(*id)).transpose()? {
                Some(task)
                    if !transition::is_refused_by_expired_claim(&task, &request, context) =>
                {
                    permission::authorize(&task, &request, context).and(Ok(()))
                }
                _ => Ok(()),
            }
        })
    }
}

impl Writer<'_> {
    /// The task, and whether this call created it.
    pub fn add(&self, new: &NewTask) -> Result<(Task, bool)> {
        let existing = match &new.key {
            Some(key) => self.flush()?.id_of_key(Some(key))?,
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
        if !can_see(&task, &self.context) {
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
            && let Some(difference) = match self.texts(task.id)? {
                Texts {
                    command: Some(stored),
                    payload,
                    ..
                } => command
                    .difference_from(&stored)
                    .or((payload != new.payload).then_some("another payload")),
                _ => Some("no command"),
            }
        {
            return Err(Error::conflict(format!(
                "the key belongs to task {id}, which has {difference}"
            ))
            .hint(
                "use another key, or free this one: finish or cancel the task, and run "
                    + cli_only("purge").on(id),
            ));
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
        // Judged first, so that a task cannot name the id that it is about to get.
        self.each_loaded(&new.blocked_by, |id| self.load(id).and(Ok(())))?;
        task.id = self.new_task_id()?;
        self.insert(task.clone(), new.texts())?;
        if !new.blocked_by.is_empty() {
            self.note_no_links(task.id);
            self.block(task.id, &new.blocked_by)?;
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

    /// Returns the task as it is afterwards.
    pub fn act(&self, id: TaskId, request: &Request) -> Result<Task> {
        self.act_knowing(id, request, None)
    }

    /// As `act`, for a caller who may have the task's texts already.
    pub fn act_knowing(&self, id: TaskId, request: &Request, texts: Option<Texts>) -> Result<Task> {
        // These are judged before the task is looked up, so that their errors cannot tell a hidden
        // task from a missing one.
        let mut request = request.clone();
        // A worker's result is whatever its command printed.
        if self.context.via != Via::Work && emptying::gives_empty_text(&request.action) {
            let task = self.load(id)?;
            if permission::authorize(&task, &request, &self.context).is_ok() {
                let texts = texts.clone().map_or_else(|| self.texts(task.id), Ok)?;
                emptying::require_nothing_lost(&task, &texts, &request.action)?;
            }
        }
        match &mut request.action {
            Action::Reassign(handoff) => handoff.to = self.account_if_any(handoff.to.as_ref())?,
            Action::Ask { to } => *to = self.account_if_any(to.as_ref())?,
            Action::Edit(edit) => {
                **edit = edit.clone().checked()?;
                return self.edit(id, request, texts);
            }
            _ => {}
        }
        let mut task = self.load(id)?;
        // The same command may just have finished what its ancestor waited for.
        let is_done_by_hand = matches!(request.action, Action::Done { .. }) && task.claim.is_none();
        if is_done_by_hand && task.ancestry.blocked.is_some() {
            self.pass_ancestry_down()?;
            task = self.load(id)?;
        }
        match transition::apply(&task, &request, &self.context)? {
            Some(change) => self.apply(&task, change),
            None => Ok(task),
        }
    }

    /// An edit also needs the task's texts and edges, and logs what it replaced. The caller may
    /// have the texts already.
    pub fn edit(&self, id: TaskId, mut request: Request, texts: Option<Texts>) -> Result<Task> {
        let original = self.load(id)?;
        permission::authorize(&original, &request, &self.context)?;
        let old_texts = texts.map_or_else(|| self.texts(original.id), Ok)?;
        let mut edges = [Vec::new(), Vec::new()];
        if let Action::Edit(edit) = &mut request.action {
            self.complete_edit(edit, &old_texts)?;
            if let Some(parent) = edit.new_parent() {
                self.reparent(id, parent)?;
            }
            if edit.changes_prerequisites() {
                edges = self.rewire(id, edit)?;
            }
        }
        let task = self.load(id)?;
        let Some(mut change) = transition::apply(&task, &request, &self.context)? else {
            return Ok(task);
        };
        let before = Snapshot {
            task: &original,
            texts: &old_texts,
            blocked_by: &edges[0],
        };
        let after = Snapshot {
            task: &change.task,
            texts: &old_texts.with(&change.texts),
            blocked_by: &edges[1],
        };
        field_changes::describe(&mut change.entries, &before, &after);
        if change.task.stage != task.stage {
            let restaging = Restaging {
                top: id,
                author: task.author.clone(),
                from: task.stage,
                to: change.task.stage,
            };
            self.pending.borrow_mut().restaged.insert(id, restaging);
        }
        self.apply(&task, change)
    }

    /// Looks up the account that the edit names, and puts its fields into the stored payload.
    fn complete_edit(&self, edit: &mut Edit, stored: &Texts) -> Result<()> {
        if let Some(assignee) = &mut edit.overrides.assigned_to {
            *assignee = self.account_if_any(assignee.as_ref())?;
        }
        edit.reviewer = self.account_if_any(edit.reviewer.as_ref())?;
        if !edit.set.is_empty() {
            let kept = stored
                .payload
                .clone()
                .filter(|_| !edit.clear.contains(&Clearable::Payload));
            edit.payload =
                Json::merged(edit.payload.take().or(kept), std::mem::take(&mut edit.set))?;
        }
        Ok(())
    }

    /// Adds a transition to the changes, with all that follows from it for attempts, mutexes and dependents.
    pub fn apply(&self, before: &Task, mut change: Change) -> Result<Task> {
        let id = before.id;
        if before.claim.is_some() && change.task.claim.is_none() {
            self.backdate_ending(before, &mut change.task)?;
        }
        self.put(Some(before), change.task.clone())?;
        self.record(&mut change)?;
        let Change {
            task: after, texts, ..
        } = change;
        self.change(texts.bytes(), |changes| {
            if texts != Default::default() {
                changes.text_changes.push((id, texts));
            }
            if let Some(attempt) = &before.last_attempt
                && after.claims != before.claims
            {
                changes.attempts.push((id, attempt.clone()));
            }
            if let Some(mutex) = self.mutex_change(before, &after) {
                changes.mutexes.push(mutex);
            }
        })?;
        let mut pending = self.pending.borrow_mut();
        if before.is_unfinished() && after.is_dropped() {
            pending.dropped.push((id, after.parent));
        }
        if before.is_abandoned() && !after.is_abandoned() {
            pending.regained.push(id);
        }
        if transition::must_be_parked(&after) {
            pending.revived.push(id);
        }
        Ok(after)
    }

    fn mutex_change(&self, before: &Task, after: &Task) -> Option<MutexChange> {
        let name = before.mutex.clone()?;
        let (task, attempt) = (after.id, after.claims);
        match (&before.claim, &after.claim) {
            (None, Some(_)) => Some(MutexChange::Take {
                task,
                attempt,
                name,
            }),
            (Some(claim), None) => Some(match claim.may_run_until(self.context.now) {
                Some(until) => MutexChange::KeepUntil {
                    task,
                    attempt,
                    until,
                },
                None => MutexChange::Release { task, attempt },
            }),
            _ => None,
        }
    }

    /// Takes the log entries and the notices out of `change`.
    pub fn record(&self, change: &mut Change) -> Result<()> {
        let note = change
            .entries
            .iter()
            .find_map(|entry| entry.note.as_deref());
        if !change.notices.is_empty() {
            self.notify(&change.notices, change.task.id, change.actor.as_ref(), note)?;
        }
        let bytes = change.entries.iter().map(|entry| entry.bytes()).sum();
        self.change(bytes, |changes| changes.entries.append(&mut change.entries))
    }

    /// The task's view once its change is settled, which may park it or alter its ancestry.
    pub fn settled_view(&self, task: Task) -> Result<TaskView> {
        let was_moved = self.pending.borrow().links.adopted.contains(&task.id);
        if !was_moved && !transition::must_be_parked(&task) {
            return self.flush()?.view(task);
        }
        self.settle()?;
        self.flush()?.view(self.load(task.id)?)
    }
}
