//! Acting on a task: load, let the model decide, and save what it decided.

use crate::error::Result;
use crate::model::field_changes::{self, Snapshot};
use crate::model::permission;
use crate::model::transition::{self, Change};
use crate::model::{
    Action, Clearable, Command, Description, Edit, Json, Prerequisites, Proof, Request, Task,
    TaskId, TaskView, Terms, Texts, Upset, Via, Wanted, emptying,
};
use crate::queue::store::{MutexChange, MutexStep};
use crate::queue::transaction::{Restaging, TASKS_AT_A_TIME};
use crate::queue::{Queue, Reader, Writer};

impl Queue {
    pub fn act(&self, id: TaskId, request: &Request) -> Result<TaskView> {
        let act = || self.write_request(&[id], request, |writer| writer.answer(id, request));
        self.past_expired_claims(&[id], |_| request.clone(), act)
    }

    /// `start` on a task that the caller does not hold is a personal claim first.
    pub fn start(&self, id: TaskId, mut terms: Terms, request: &Request) -> Result<TaskView> {
        terms.personal = true;
        let start = |writer: &Writer| {
            let new_notes = writer.new_notes(id, request)?;
            if request.proof == Proof::None && !writer.context.is(writer.load(id)?.holder()) {
                writer.claim_task(id, &Wanted::default(), terms)?;
            } else if terms.lease.is_some() {
                let renew = Request::new(Action::Renew { lease: terms.lease });
                writer.act(id, &renew.proof(request.proof))?;
            }
            let task = writer.act(id, request)?;
            let view = writer.flush()?.view(task)?;
            Ok(TaskView { new_notes, ..view })
        };
        // Upkeep could take away an expired claim that the caller is going on with.
        let is_holder = |reader: &Reader| {
            let claim = reader.load(id)?.claim;
            Ok(claim.is_some_and(|claim| claim.personal && claim.holder == reader.context.caller))
        };
        if request.proof != Proof::None || self.read(is_holder)? {
            return self.write_rows(start);
        }
        self.write_after_upkeep(&[], |writer| Ok(start(writer)?))
    }

    /// The task's description. A caller who could not save an edit to it is refused.
    pub fn description_to_edit(&self, id: TaskId) -> Result<Option<Description>> {
        self.read(|reader| {
            let task = reader.task(id)?;
            permission::authorize_editing(&task, &reader.context)?;
            Ok(reader.texts(task.id)?.description)
        })
    }

    /// Acts, unless `is_current` refuses the task as it is by then. A person holds no lock while they read
    /// and write, so this keeps them from overruling what somebody did meanwhile.
    pub fn act_if(
        &self,
        id: TaskId,
        request: &Request,
        is_current: impl Fn(&Task, &Texts) -> Result<()>,
    ) -> Result<TaskView> {
        self.write_request(&[id], request, |writer| {
            is_current(&writer.task(id)?, &writer.texts(id)?)?;
            writer.answer(id, request)
        })
    }

    /// Runs `work`, which makes `request` on `ids`, under the lock that this needs. An edit that moves a
    /// task may close a cycle or overfill a lane, and very many tasks would only collide, so both take
    /// the whole queue.
    pub(super) fn write_request<T>(
        &self,
        ids: &[TaskId],
        request: &Request,
        mut work: impl FnMut(&Writer) -> Result<T>,
    ) -> Result<T> {
        let authorize = |reader: &Reader| reader.authorize_first(ids, request);
        let moves = matches!(&request.action, Action::Edit(edit) if edit.moves_the_task());
        if moves || ids.len() > TASKS_AT_A_TIME {
            return self.write_alone(self.permit(authorize)?, work);
        }
        Ok(self.write_contended(None, authorize, |writer, _| Ok(work(writer)?))?)
    }
}

impl Reader<'_> {
    /// Refuses a caller who may not make `request` on the first of `ids`. Later ones are left to the
    /// write, so that the first refusal in their order is the one reported.
    pub fn authorize_first(&self, ids: &[TaskId], request: &Request) -> Result<()> {
        let (mut request, context) = (request.clone(), &self.context);
        if let Action::Edit(edit) = &mut request.action {
            **edit = edit.clone().checked()?;
        }
        match ids.first().map(|id| self.load(*id)).transpose()? {
            Some(task) if !transition::is_refused_by_expired_claim(&task, &request, context) => {
                permission::authorize(&task, &request, context).and(Ok(()))
            }
            _ => Ok(()),
        }
    }
}

impl Writer<'_> {
    /// Acts, and returns all that the caller is told of the task.
    fn answer(&self, id: TaskId, request: &Request) -> Result<TaskView> {
        self.preload(&[id])?;
        let new_notes = self.new_notes(id, request)?;
        let view = self.settled_view(self.act(id, request)?)?;
        Ok(TaskView { new_notes, ..view })
    }

    /// Returns the task as it is afterwards.
    pub fn act(&self, id: TaskId, request: &Request) -> Result<Task> {
        self.act_knowing(id, request, None)
    }

    /// As `act`, for a caller who may have the task's texts already.
    pub fn act_knowing(&self, id: TaskId, request: &Request, texts: Option<Texts>) -> Result<Task> {
        let mut request = request.clone();
        // A worker's result is whatever its command printed.
        if self.context.via != Via::Work && emptying::gives_empty_text(&request.action) {
            let task = self.load(id)?;
            if permission::authorize(&task, &request, &self.context).is_ok() {
                let texts = texts.clone().map_or_else(|| self.texts(task.id), Ok)?;
                emptying::require_nothing_lost(&task, &texts, &request.action)?;
            }
        }
        // The request is judged before its task is looked up, so that no error tells a hidden task from a
        // missing one.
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
        // The same command may just have finished what its ancestor waited for, or what it was to run after.
        let is_done_by_hand = matches!(request.action, Action::Done { .. }) && task.claim.is_none();
        if is_done_by_hand && task.waits_for_others() {
            self.settle_waits()?;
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
        let (mut edges, mut displaced) = (<[Prerequisites; 2]>::default(), None);
        if let Action::Edit(edit) = &mut request.action {
            self.complete_edit(edit, &old_texts)?;
            if let Some(parent) = edit.new_parent() {
                displaced = self.reparent(id, parent)?;
            }
            if edit.changes_prerequisites() {
                edges = self.rewire(id, edit)?;
            }
        }
        let task = self.load(id)?;
        let Some(mut change) = transition::apply(&task, &request, &self.context)? else {
            return Ok(task);
        };
        if let Action::Edit(edit) = request.action
            && let Some((argv, command)) = edit.argv.zip(old_texts.command.clone())
        {
            change.texts.command = Some(Some(Command { argv, ..command }));
        }
        let before = Snapshot {
            task: &original,
            texts: &old_texts,
            prerequisites: &edges[0],
        };
        let after = Snapshot {
            task: &change.task,
            texts: &old_texts.with(&change.texts),
            prerequisites: &edges[1],
        };
        field_changes::describe(&mut change.entries, &before, &after);
        if let Some((edge, entry)) = displaced.zip(change.entries.last_mut()) {
            entry.remember_displaced(edge);
        }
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
        // Upkeep may take back anybody's command, in whoever's transaction it runs.
        if self.context.over_http && change.actor.is_some() {
            permission::require_no_rerun(before, &change.task, &self.context)?;
            let is_revived = !before.is_unfinished() && change.task.is_unfinished();
            if let Some(parent) = before.parent.filter(|_| is_revived) {
                permission::require_no_further_round(before, &self.load(parent)?, &self.context)?;
            }
        }
        if before.claim.is_some() && change.task.claim.is_none() {
            self.backdate_ending(before, &mut change.task)?;
        }
        self.put(Some(before), change.task.clone())?;
        self.pending.borrow_mut().known_prospects.clear();
        if let Some(upset) = Upset::of(before, &change.task) {
            self.upset(upset, [id]);
        }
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
            changes.mutexes.extend(self.mutex_change(before, &after));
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
        let step = match (&before.claim, &after.claim) {
            (None, Some(_)) => MutexStep::Take(name),
            (Some(claim), None) => {
                let until = claim.may_run_until(self.context.now);
                until.map_or(MutexStep::Release, MutexStep::KeepUntil)
            }
            _ => return None,
        };
        let (task, attempt) = (after.id, after.claims);
        Some(MutexChange {
            task,
            attempt,
            step,
        })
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
