//! The model's `edit`.

use super::{Oracle, Ruling, Task, require};
use crate::error::Code::{Conflict, Forbidden, Invalid};
use crate::model::{Clearable, Edit, Event, NoticeKind, Overrides, Stage, Status};

impl Oracle {
    pub(super) fn edit(&mut self, task: &mut Task, edit: &Edit) -> Ruling {
        let only_lane = Overrides {
            lane: edit.overrides.lane.clone(),
            ..Overrides::default()
        };
        let corrects_lane = edit.overrides == only_lane
            && only_lane.lane.is_some()
            && task.claim.is_none()
            && !self.staff.contains(&self.caller);
        let has_overrides = edit.overrides != Overrides::default() && !corrects_lane;
        let has_content = corrects_lane
            || Edit {
                overrides: Overrides::default(),
                ..edit.clone()
            } != Edit::default();
        let accepts_proposal = task.stage == Stage::Proposed
            && matches!(
                edit.stage,
                Some(Stage::Active | Stage::Draft | Stage::Private)
            );
        require(
            self.staff.contains(&self.caller) || !(has_overrides || accepts_proposal),
            Forbidden,
        )?;
        require(has_content || has_overrides, Invalid)?;
        self.require_known(edit.overrides.assigned_to.as_ref().and_then(Option::as_ref))?;

        self.require_known(edit.reviewer.as_ref())?;
        let before = task.clone();
        if has_content {
            if corrects_lane {
                task.lane = only_lane.lane.flatten();
            }
            self.edit_content(task, edit)?;
            self.log(task, Event::Updated);
        }
        if has_overrides {
            self.overrule(task, &edit.overrides)?;
            self.log(task, Event::AdminOverride);
        }
        require(task.claim.is_none() || task.mutex == before.mutex, Conflict)?;
        if task.status == Status::Review && task.judge() != before.judge() {
            self.tell(task.judge(), task, NoticeKind::ReviewWanted);
        }
        if before.stage != Stage::Proposed {
            self.tell_of_proposal(task, Some(&self.caller.clone()));
        }
        if task.assigned_to != before.assigned_to
            || (before.stage != Stage::Active && edit.stage.is_some())
        {
            self.tell_assignee(task, Some(&self.caller.clone()));
        }
        Ok(())
    }

    fn edit_content(&mut self, task: &mut Task, edit: &Edit) -> Ruling {
        if edit.parent.is_some() {
            self.move_under(task, edit.parent)?;
        }
        let mut children = Vec::from_iter(self.children(task.id).map(|child| child.id));
        children.extend(task.parent.filter(|parent| *parent == task.id));
        require(
            !edit.unblock.iter().any(|id| children.contains(id)),
            Conflict,
        )?;
        for field in &edit.clear {
            match field {
                Clearable::Payload => task.payload = None,
                Clearable::Type => task.kind = None,
                Clearable::DueAt => task.due_at = None,
                Clearable::ScheduledFor => task.scheduled_for = None,
                Clearable::RetryAt => task.retry_at = None,
                Clearable::BlockedBy => {
                    (task.blocked_by).retain(|id| children.contains(id) || task.after.contains(id))
                }
                Clearable::After => task.blocked_by.retain(|id| !task.after.contains(id)),
                Clearable::Parent => self.move_under(task, None)?,
                Clearable::Tags => task.tags.clear(),
                Clearable::Reviewer => task.reviewer = None,
                Clearable::RequiresReview => task.requires_review = None,
                Clearable::Description | Clearable::Lane | Clearable::Mutex => {
                    unreachable!("it is never generated")
                }
            }
        }
        task.title = edit.title.clone().unwrap_or(task.title.clone());
        task.payload = edit.payload.clone().or(task.payload.take());
        task.kind = edit.kind.clone().or(task.kind.take());
        task.mutex = edit.mutex.clone().or(task.mutex.take());
        task.reviewer = edit.reviewer.clone().or(task.reviewer.take());
        task.tags.retain(|tag| !edit.untag.contains(tag));
        task.tags.extend(edit.tag.clone());
        task.priority = edit.priority.unwrap_or(task.priority);
        task.due_at = edit.due_at.or(task.due_at);
        task.scheduled_for = edit.scheduled_for.or(task.scheduled_for);
        task.max_retries = edit.max_retries.unwrap_or(task.max_retries);
        task.requires_review = edit.requires_review.or(task.requires_review);
        edit.stage
            .into_iter()
            .for_each(|stage| task.change_stage(stage, self.now));
        task.blocked_by.retain(|id| !edit.unblock.contains(id));
        task.after.retain(|id| task.blocked_by.contains(id));
        task.undecided
            .retain(|id| task.blocked_by.contains(id) || !self.tasks.contains_key(id));
        for &id in &edit.block_on {
            if task.blocked_by.insert(id) || task.after.remove(&id) {
                self.require_fit_to_wait_for(id)?;
            }
        }
        for &id in &edit.after {
            if !edit.block_on.contains(&id) && !children.contains(&id) && task.after.insert(id) {
                self.require_visible(id)?;
                task.blocked_by.insert(id);
                task.undecided.remove(&id);
            }
        }
        Ok(())
    }

    fn overrule(&self, task: &mut Task, overrides: &Overrides) -> Ruling {
        if let Some(to) = &overrides.assigned_to {
            self.assign(task, to.clone());
        }
        task.lane = overrides.lane.clone().unwrap_or(task.lane.take());
        let is_assigned_away =
            task.assigned_to.is_some() && task.assigned_to.as_ref() != task.holder();
        if task.claim.is_some() && (overrides.release || is_assigned_away) {
            task.move_to(Status::New, self.now);
        }
        if let Some(status) = overrides.status {
            require(
                task.claim.is_some() || !matches!(status, Status::Claimed | Status::InProgress),
                Conflict,
            )?;
            task.move_to(status, self.now);
        }
        if overrides.reset_retries {
            task.retry_count = 0;
        }
        Ok(())
    }
}
