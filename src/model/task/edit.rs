//! What `edit` can change.

use serde_json::Value;

use super::new::tag_set;
use crate::error::{Error, Result, quoted};
use crate::keyword::{Keyword, keywords};
use crate::model::{
    Account, Description, Json, Name, Priority, Stage, Status, Task, TaskId, TextChanges, Title,
    lane_named,
};
use crate::time::Timestamp;

keywords!(
    /// The fields that `--clear` can unset, by their JSON names or their flags.
    Clearable as "field to clear" {
        Description = "description",
        Payload = "payload",
        Type = "type",
        Lane = "lane" | "queue",
        DueAt = "due_at" | "due",
        ScheduledFor = "scheduled_for" | "at",
        RetryAt = "retry_at",
        BlockedBy = "blocked_by",
        After = "after",
        RequiresReview = "requires_review" | "review",
        Mutex = "mutex",
        Tags = "tags" | "tag",
        Parent = "parent",
        Reviewer = "reviewer",
    }
);

/// Changes of content, which are for the author or staff, and overrides.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub title: Option<Title>,
    pub description: Option<Description>,
    pub payload: Option<Json>,
    /// These fields are put into the payload.
    pub set: Vec<(String, Value)>,
    /// These arguments replace those of the task's command.
    pub argv: Option<Vec<String>>,
    pub priority: Option<Priority>,
    pub kind: Option<Name>,
    pub due_at: Option<Timestamp>,
    pub scheduled_for: Option<Timestamp>,
    pub max_retries: Option<u32>,
    pub requires_review: Option<bool>,
    pub stage: Option<Stage>,
    pub mutex: Option<Name>,
    pub tag: Vec<Name>,
    pub untag: Vec<Name>,
    pub parent: Option<TaskId>,
    pub reviewer: Option<Account>,
    pub block_on: Vec<TaskId>,
    pub after: Vec<TaskId>,
    pub unblock: Vec<TaskId>,
    pub clear: Vec<Clearable>,
    pub overrides: Overrides,
}

/// Changes that only staff may make, except that an author may correct the lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub status: Option<Status>,
    pub assigned_to: Option<Option<Account>>,
    pub lane: Option<Option<Name>>,
    pub release: bool,
    pub reset_retries: bool,
}

impl Overrides {
    pub fn is_only_of_the_lane(&self) -> bool {
        let mut others = self.clone();
        others.lane.take().is_some() && others.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses a field that is both set and cleared, and files the clearing of the lane under the overrides.
    pub fn checked(mut self) -> Result<Self> {
        let is_set = |field: &&Clearable| match field {
            Clearable::Description => self.description.is_some(),
            Clearable::Payload => self.payload.is_some(),
            Clearable::Type => self.kind.is_some(),
            Clearable::Lane => self.overrides.lane.is_some(),
            Clearable::DueAt => self.due_at.is_some(),
            Clearable::ScheduledFor => self.scheduled_for.is_some(),
            Clearable::RequiresReview => self.requires_review.is_some(),
            Clearable::Mutex => self.mutex.is_some(),
            Clearable::Parent => self.parent.is_some(),
            Clearable::Reviewer => self.reviewer.is_some(),
            Clearable::RetryAt | Clearable::BlockedBy | Clearable::After | Clearable::Tags => false,
        };
        let refuse = |fault| Err(Error::invalid(fault).hint("ask for only one of the two changes"));
        if let Some(field) = self.clear.iter().find(is_set) {
            return refuse(format!("{field} is both set and cleared"));
        }
        if let Some(tag) = self.tag.iter().find(|tag| self.untag.contains(tag)) {
            return refuse(format!("the tag {} is both added and removed", quoted(tag)));
        }
        if self.clear.contains(&Clearable::Lane) {
            self.clear.retain(|field| *field != Clearable::Lane);
            self.overrides.lane = Some(None);
        }
        if let Some(lane) = &mut self.overrides.lane {
            *lane = lane.take().and_then(lane_named);
        }
        Ok(self)
    }

    /// Applies the changes of content other than the stage, and names the fields that the edit touches.
    pub(in crate::model) fn change_content(
        &self,
        task: &mut Task,
        texts: &mut TextChanges,
    ) -> Result<Vec<&'static str>> {
        use Clearable::{DueAt, Mutex, RequiresReview, RetryAt, Reviewer, ScheduledFor, Type};
        let mut fields = Touched {
            cleared: &self.clear,
            names: Vec::new(),
        };
        fields.set(&mut task.title, &self.title, "title");
        fields.set(&mut task.priority, &self.priority, "priority");
        fields.set(&mut task.max_retries, &self.max_retries, "max_retries");
        fields.set_or_clear(&mut task.kind, &self.kind, Type);
        fields.set_or_clear(&mut task.due_at, &self.due_at, DueAt);
        fields.set_or_clear(&mut task.scheduled_for, &self.scheduled_for, ScheduledFor);
        fields.set_or_clear(&mut task.retry_at, &None, RetryAt);
        let requires_review = &mut task.requires_review;
        fields.set_or_clear(requires_review, &self.requires_review, RequiresReview);
        fields.set_or_clear(&mut task.mutex, &self.mutex, Mutex);
        fields.set_or_clear(&mut task.reviewer, &self.reviewer, Reviewer);
        texts.description = fields.change(&self.description, Clearable::Description);
        texts.payload = fields.change(&self.payload, Clearable::Payload);
        let mut fields = fields.names;
        if self.argv.is_some() {
            fields.push("argv");
        }
        fields.extend(self.changes_blocked_by().then_some("blocked_by"));
        fields.extend(self.changes_after().then_some("after"));
        if self.new_parent().is_some() {
            fields.push("parent");
        }
        let clears_tags = self.clear.contains(&Clearable::Tags);
        if clears_tags || !self.tag.is_empty() || !self.untag.is_empty() {
            let is_kept = |tag: &&Name| !clears_tags && !self.untag.contains(tag);
            let kept = task.tags.iter().filter(is_kept);
            task.tags = tag_set(kept.chain(&self.tag).cloned())?;
            fields.push("tags");
        }
        Ok(fields)
    }

    /// `after` does not count, since it can take the place of a prerequisite that must succeed.
    pub fn only_adds_prerequisites(&self) -> bool {
        let only = Self {
            block_on: self.block_on.clone(),
            ..Self::default()
        };
        !only.is_empty() && *self == only
    }

    pub fn changes_prerequisites(&self) -> bool {
        self.changes_blocked_by() || self.changes_after()
    }

    fn changes_blocked_by(&self) -> bool {
        !self.block_on.is_empty()
            || !self.unblock.is_empty()
            || self.clear.contains(&Clearable::BlockedBy)
    }

    fn changes_after(&self) -> bool {
        !self.after.is_empty() || self.clear.contains(&Clearable::After)
    }

    /// Whether the edit moves the task to another lane, parent or set of prerequisites.
    pub fn moves_the_task(&self) -> bool {
        let changes_lane = self.overrides.lane.is_some() || self.clear.contains(&Clearable::Lane);
        changes_lane || self.new_parent().is_some() || self.changes_prerequisites()
    }

    /// `Some(None)` takes the task out of its parent.
    pub fn new_parent(&self) -> Option<Option<TaskId>> {
        (self.parent.is_some() || self.clear.contains(&Clearable::Parent)).then_some(self.parent)
    }
}

/// Changes fields, and notes their names for the log.
struct Touched<'a> {
    cleared: &'a [Clearable],
    names: Vec<&'static str>,
}

impl Touched<'_> {
    fn set<T: Clone>(&mut self, field: &mut T, value: &Option<T>, name: &'static str) {
        if let Some(value) = value {
            field.clone_from(value);
            self.names.push(name);
        }
    }

    fn set_or_clear<T: Clone>(&mut self, field: &mut Option<T>, to: &Option<T>, name: Clearable) {
        if let Some(value) = self.change(to, name) {
            *field = value;
        }
    }

    /// The field's new value, or `None` if the edit leaves it alone.
    fn change<T: Clone>(&mut self, value: &Option<T>, name: Clearable) -> Option<Option<T>> {
        let is_touched = value.is_some() || self.cleared.contains(&name);
        self.names.extend(is_touched.then_some(name.as_str()));
        is_touched.then(|| value.clone())
    }
}
