//! Putting a task back as it was before a mistake, and setting its parked dependents going again.

use serde_json::{Map, Value, json};

use super::change::Change;
use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::permission::can_see;
use crate::model::undo::former::restored;
use crate::model::undo::parking::Parking;
use crate::model::{
    Account, Attempt, Context, Description, Entry, Event, Json, Mistake, Note, NoticeKind,
    Regained, Status, Task,
};

/// Refuses to undo what somebody has built on since, or what the log says too little about.
pub fn require_untouched(task: &Task, mistake: &Mistake, context: &Context) -> Result<()> {
    let (id, (command, participle)) = (task.id, mistake.words());
    let fault = match mistake.next {
        _ if mistake.is_undone() => format!("the {command} of task {id} was undone already"),
        Some(Entry {
            event,
            actor: Some(actor),
            ..
        }) if can_see(task, context) => {
            format!("task {id} has changed since it was {participle} ({event} by {actor})")
        }
        Some(_) => format!("task {id} has changed since it was {participle}"),
        None if mistake.entry.former.is_empty() => format!(
            "task {id} was {participle} by an import or an older claimq, which did not record \
             enough for an undo"
        ),
        None if mistake.changed_status() && Some(task.status) != mistake.status_left() => {
            format!("task {id} has lost a prerequisite since it was {participle}")
        }
        None => return Ok(()),
    };
    let hint = "nothing was undone; "
        + Suggest::Show.on(id)
        + " shows the task's earlier values, which you can put back by hand";
    Err(Error::conflict(fault).hint(hint + "; other tasks can be undone by their own ids"))
}

/// Refuses to bring back a sub-task whose `parent` has been finished without it.
pub fn require_parent_waits(child: &Task, parent: &Task, mistake: &Mistake) -> Result<()> {
    if !parent.status.is_done() || parent.finished_at <= Some(mistake.entry.at) {
        return Ok(());
    }
    let (id, participle) = (parent.id, mistake.words().1);
    let way_back = match parent.status {
        Status::Review => Suggest::ReturnWithNote,
        _ => cli_only("reopen"),
    };
    let fault = format!(
        "task {id} has been finished since its sub-task {} was {participle}",
        child.id
    );
    Err(Error::conflict(fault).hint("nothing was undone; first run " + way_back.on(id)))
}

/// Who caused the state that an undo has brought a task back to, and in what words. Its notices tell of that.
pub fn cause_of_state(task: &Task) -> Option<(&Account, Option<&str>)> {
    match (task.status, &task.question) {
        (_, Some(question)) => Some((&question.asked_by, Some(&question.text))),
        (Status::Review, _) => Some((task.completed_by.as_ref()?, None)),
        (Status::Failed, _) => Some((
            &task.last_attempt.as_ref()?.account,
            task.last_error.as_deref(),
        )),
        _ => None,
    }
}

/// Gives the task its former fields and texts. Its links and its command are the caller's to restore.
pub fn undo<'a>(
    task: &Task,
    mistake: &Mistake,
    note: Option<Note>,
    context: &'a Context,
) -> Result<Change<'a>> {
    let mut change = Change::new(task, context);
    if Some(task.status) == mistake.status_left() {
        change.take_back_parkings(&mistake.own_parkings())?;
    }
    let status = change.task.status;
    change.task = restored(&change.task, &mistake.entry.former)?;
    if !mistake.changed_status() {
        change.task.status = status;
    }
    change.restore_texts(mistake)?;
    if change.task.status.is_held() && task.claim.is_none() {
        change.leave_claim_ended(task, mistake)?;
    }

    // The status has fields of its own in an entry, and no claim comes back.
    let changed = mistake
        .changes()
        .filter(|(name, _)| !matches!(*name, "status" | "claimed_by"));
    let reversed = |change: &Value| json!({ "from": change["to"], "to": change["from"] });
    let mut changes =
        Map::from_iter(changed.map(|(name, change)| (name.to_owned(), reversed(change))));
    let [from, to] = [task, &change.task].map(Task::shown_stage);
    if from != to {
        changes.insert("stage".to_owned(), json!({ "from": from, "to": to }));
    }
    change
        .log(Event::Undone, note)
        .with("undoes", mistake.entry.id)
        .with("action", mistake.words().0)
        .with("changes", changes);
    change.tell_again(task);
    Ok(change.into_activity())
}

/// Logs that the losses of the `regained` prerequisites were undone. A task that was parked for nothing
/// else goes on as it would have. Returns `None` if there is nothing to do.
pub fn regain<'a>(
    task: &Task,
    log: &[Entry],
    regained: &[Regained],
    context: &'a Context,
) -> Result<Option<Change<'a>>> {
    // A task that was set aside while it was parked may yet be put back so.
    let may_be_parked =
        task.stranded || matches!(task.status, Status::Cancelled | Status::Deferred);
    let Some(mut parking) = Parking::latest(log).filter(|_| may_be_parked) else {
        return Ok(None);
    };
    let undone = regained.iter().filter(|one| parking.take_back(one));
    let mut undone = Vec::from_iter(undone.map(|one| one.prerequisite));
    let mut change = Change::new(task, context);
    let is_free = task.stranded && parking.lost.is_empty();
    if is_free {
        change.set_status(parking.status);
        change.task.stranded = false;
        if parking.status == Status::New {
            change.task.retry_at = restored(task, &parking.start.former)?.retry_at;
        }
        if undone.is_empty() {
            undone.extend(parking.start.prerequisite());
        }
    }
    for id in &undone {
        change.log(Event::Undone, None).with("prerequisite", id);
    }
    Ok((!undone.is_empty()).then(|| change.into_activity()))
}

impl Change<'_> {
    /// The task remembers its losses again, for when it next comes back.
    fn take_back_parkings(&mut self, parkings: &[&Entry]) -> Result<()> {
        let mut lost = self.task.dropped_prerequisites.clone();
        for parking in parkings.iter().rev() {
            self.task = restored(&self.task, &parking.former)?;
            lost.extend(parking.prerequisite());
        }
        self.task.dropped_prerequisites = lost;
        Ok(())
    }

    fn restore_texts(&mut self, mistake: &Mistake) -> Result<()> {
        let former = |field| mistake.change_of(field).map(|change| &change["from"]);
        self.texts.description =
            former("description").map(|text| text.as_str().map(Description::trusted));
        self.texts.payload = match former("payload") {
            None => None,
            Some(Value::Null) => Some(None),
            Some(payload) => Some(Some(Json::from_value(payload)?)),
        };
        Ok(())
    }

    /// A command with no retry left must not run once more unasked, and none must run beside its old self.
    fn leave_claim_ended(&mut self, before: &Task, mistake: &Mistake) -> Result<()> {
        self.task.status = Status::New;
        (self.task.formerly_involved).clone_from(&before.formerly_involved);
        if !mistake.interrupted_a_command() {
            return Ok(());
        }
        if self.task.retry_count >= self.task.max_retries {
            let participle = mistake.words().1;
            let reason = format!("interrupted when it was {participle}, with no retry left");
            return self.fail_attempt(&reason, None, true);
        }
        if !self.task.last_attempt.iter().any(Attempt::has_exited) {
            let gone = mistake.entry.at + Attempt::TIME_TO_DIE;
            self.task.retry_at = Some(gone).filter(|gone| *gone > self.context.now);
        }
        Ok(())
    }

    /// Sends the notices that the mistake withdrew.
    fn tell_again(&mut self, before: &Task) {
        let after = self.task.clone();
        let is_back = |kind: NoticeKind| kind.stands(&after) && !kind.stands(before);
        let has_other_reviewer = after.reviewed_by() != before.reviewed_by();
        if NoticeKind::ReviewWanted.stands(&after)
            && (is_back(NoticeKind::ReviewWanted) || has_other_reviewer)
        {
            self.ask_for_review();
        }
        if is_back(NoticeKind::Failed) {
            self.tell_authors(NoticeKind::Failed);
        }
        if is_back(NoticeKind::Proposed) {
            self.tell_of_proposal();
        }
        if after.question.is_some() && (after.question != before.question || before.trashed) {
            self.tell_of_question();
        } else if after.assigned_to != before.assigned_to && NoticeKind::Assigned.stands(&after) {
            self.tell_assignee();
        }
    }
}
