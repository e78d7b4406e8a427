//! Reminders about work that has gone quiet.

use crate::model::transition::Change;
use crate::model::{
    Account, Audience, Context, Controls, Event, Note, NoticeKind, Stage, Status, Task, readiness,
};
use crate::time::{Span, Timestamp};

pub const DEFAULT_IDLE: Span = Span::DAY.times(3);

/// Who is to be reminded of `task` now, if anybody.
pub fn owed_by<'a>(
    task: &'a Task,
    idle: Span,
    controls: &Controls,
    now: Timestamp,
) -> Option<&'a Account> {
    let personal_claim = task.claim.as_ref().filter(|claim| claim.personal);
    let personal_holder = personal_claim.map(|claim| &claim.holder);
    let responsible = personal_holder.or(task.assigned_to.as_ref())?;
    let owed = task.is_open()
        && task.stage == Stage::Active
        && !task.waits_for_others()
        && readiness::waiting_on(task, controls, now).is_empty()
        && task.follow_ups < 2
        && task.quiet_since + idle <= now;
    owed.then_some(if task.status == Status::Review {
        task.reviewed_by()
    } else {
        responsible
    })
}

/// Sends a reminder to whoever must act, and the next time an escalation. Neither counts as activity.
pub fn send<'a>(
    task: &Task,
    mut idle: Span,
    controls: &Controls,
    context: &'a Context,
) -> Option<Change<'a>> {
    // A task has only two follow-ups, so a member may hurry them only for tasks that they wrote.
    if !context.is_staff_or(&task.author) {
        idle = idle.max(DEFAULT_IDLE);
    }
    let responsible = owed_by(task, idle, controls, context.now)?;
    let (event, kind) = match task.follow_ups {
        0 => (Event::FollowUp, NoticeKind::FollowUp),
        _ => (Event::FollowUpEscalated, NoticeKind::FollowUpEscalated),
    };
    let audience = match task.follow_ups {
        0 => Audience::Account(responsible.clone()),
        _ if *responsible == task.author => Audience::Staff,
        _ => Audience::Account(task.author.clone()),
    };
    let mut change = Change::by_system(task, context);
    change.task.follow_ups += 1;
    change.task.quiet_since = context.now;
    let quiet = context.now.since(task.updated_at).rough();
    let note = format!("waiting for {responsible}, with no activity for {quiet}");
    change.log(event, Some(Note::trusted(note)));
    change.notices.push((kind, audience));
    Some(change)
}
