//! Creating a task and acting on it: load, let the model decide, and write what it decided.

use super::Writer;
use crate::error::{Error, Result};
use crate::model::permission::{self, can_see};
use crate::model::transition::{self, Change};
use crate::model::{
    Account, Action, Clearable, Edit, Json, NewTask, Proof, Request, Task, TaskId, Terms, Texts, Wanted,
};

impl Writer<'_> {
    /// The task, and whether this call created it. A task that has the same key stands in for a second one.
    pub fn add(&self, new: &NewTask) -> Result<(Task, bool)> {
        let Some(id) = self.id_of_key(new.key.as_ref())? else {
            return Ok((self.create(new, Some(&self.context.caller), &self.context.caller)?, true));
        };
        match self.load(id)? {
            task if !can_see(&task, &self.context) => {
                Err(Error::conflict("the key belongs to a task that you cannot see").hint("use another key"))
            }
            task if task.trashed => {
                Err(Error::conflict(format!("the key belongs to task {id}, which is in the trash"))
                    .hint(format!("run `claimq restore {id}`, or use another key")))
            }
            task => Ok((task, false)),
        }
    }

    /// `actor` is `None` when a schedule makes the task.
    pub(super) fn create(&self, new: &NewTask, actor: Option<&Account>, author: &Account) -> Result<Task> {
        let mut task = new.build(author.clone(), self.context.now)?;
        task.assigned_to = self.account_if_any(new.assigned_to.as_ref())?;
        // Judged first, so that a task cannot name the id that it is about to get.
        new.blocked_by.iter().try_for_each(|id| self.load(*id).map(drop))?;
        let texts = Texts { description: new.description.clone(), payload: new.payload.clone(), result: None };
        task.id = self.store.insert_task(&task, &texts)?;
        if !new.blocked_by.is_empty() {
            self.block(task.id, &new.blocked_by)?;
            task = self.load(task.id)?;
        }
        self.record(&transition::created(&task, actor, &self.context))?;
        Ok(task)
    }

    /// Returns the task as it is afterwards.
    pub fn act(&self, id: TaskId, request: &Request) -> Result<Task> {
        let mut request = request.clone();
        // Judged before the task is looked up, so that these errors cannot tell a hidden task from a missing one.
        match &mut request.action {
            Action::Reassign(handoff) => handoff.to = self.account_if_any(handoff.to.as_ref())?,
            Action::Edit(edit) => **edit = edit.clone().checked()?,
            _ => {}
        }
        let mut task = self.load(id)?;
        if matches!(request.action, Action::Edit(_)) {
            permission::authorize(&task, &request, &self.context)?;
        }
        if let Action::Edit(edit) = &mut request.action {
            task = self.prepare_edit(task, edit)?;
        }
        match transition::apply(&task, &request, &self.context)? {
            Some(change) => self.save(&task, change),
            None => Ok(task),
        }
    }

    /// `start` on a task that the caller does not hold is a personal claim first.
    pub fn start(&self, id: TaskId, terms: Terms, request: &Request) -> Result<Task> {
        if request.proof == Proof::None && !self.context.is(self.load(id)?.holder()) {
            self.upkeep()?;
            self.claim_task(id, &Wanted::default(), Terms { personal: true, ..terms })?;
        } else if terms.lease.is_some() {
            self.act(id, &Request::new(Action::Renew { lease: terms.lease }).proof(request.proof))?;
        }
        self.act(id, request)
    }

    /// Does the parts of an edit that need other rows: the account, the stored payload and the edges.
    fn prepare_edit(&self, task: Task, edit: &mut Edit) -> Result<Task> {
        if let Some(assignee) = &mut edit.overrides.assigned_to {
            *assignee = self.account_if_any(assignee.as_ref())?;
        }
        if !edit.set.is_empty() {
            let stored = self.store.texts(task.id)?.payload.filter(|_| !edit.clear.contains(&Clearable::Payload));
            edit.payload = Json::merged(edit.payload.take().or(stored), std::mem::take(&mut edit.set))?;
        }
        if !edit.changes_prerequisites() {
            return Ok(task);
        }
        self.rewire(task.id, edit)?;
        self.load(task.id)
    }

    pub(super) fn save(&self, before: &Task, change: Change) -> Result<Task> {
        let after = &change.task;
        self.store.update_task(before, after)?;
        self.store.update_texts(after.id, &change.texts)?;
        self.record(&change)?;
        if before.is_unfinished() != after.is_unfinished() {
            self.store.set_holding(after.id, after.is_unfinished())?;
        }
        if before.is_unfinished() && after.is_dropped() {
            self.dropped.borrow_mut().push(after.id);
        }
        Ok(change.task)
    }

    fn record(&self, change: &Change) -> Result<()> {
        change.entries.iter().try_for_each(|entry| self.store.append(entry))?;
        let note = change.entries.iter().find_map(|entry| entry.note.as_deref());
        change.notices.iter().try_for_each(|(kind, audience)| {
            self.notify(*kind, audience, Some(change.task.id), change.actor.as_ref(), note)
        })
    }
}
