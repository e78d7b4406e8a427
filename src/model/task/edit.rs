//! What `edit` can change.

use serde_json::Value;

use super::tags::tag_set;
use crate::error::{Error, Result, quoted};
use crate::keyword::{Keyword, keywords};
use crate::model::{
    Account, Description, Json, Name, Priority, Stage, Status, Task, TaskId, TextChanges, Title,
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
    /// Fields to put into the payload.
    pub set: Vec<(String, Value)>,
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
        self.lane.is_some()
            && Self {
                lane: None,
                ..self.clone()
            }
            .is_empty()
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
            Clearable::RetryAt | Clearable::BlockedBy | Clearable::Tags => false,
        };
        if let Some(field) = self.clear.iter().find(is_set) {
            return Err(Error::invalid(format!("{field} is both set and cleared"))
                .hint("ask for one of the two"));
        }
        if let Some(tag) = self.tag.iter().find(|tag| self.untag.contains(tag)) {
            return Err(Error::invalid(format!(
                "the tag {} is both added and removed",
                quoted(tag)
            ))
            .hint("ask for one of the two"));
        }
        if self.clear.contains(&Clearable::Lane) {
            self.clear.retain(|field| *field != Clearable::Lane);
            self.overrides.lane = Some(None);
        }
        self.overrides.lane = self
            .overrides
            .lane
            .map(|lane| lane.and_then(crate::model::lane_named));
        Ok(self)
    }

    /// Applies the changes of content other than the stage, and names the fields that the edit touches.
    pub(in crate::model) fn change_content(
        &self,
        task: &mut Task,
        texts: &mut TextChanges,
    ) -> Result<Vec<&'static str>> {
        let mut fields = Vec::new();
        assign(&mut task.title, self.title.clone(), "title", &mut fields);
        assign(&mut task.priority, self.priority, "priority", &mut fields);
        assign(
            &mut task.max_retries,
            self.max_retries,
            "max_retries",
            &mut fields,
        );
        self.set_or_clear(
            &mut task.kind,
            self.kind.clone(),
            Clearable::Type,
            &mut fields,
        );
        self.set_or_clear(&mut task.due_at, self.due_at, Clearable::DueAt, &mut fields);
        self.set_or_clear(
            &mut task.scheduled_for,
            self.scheduled_for,
            Clearable::ScheduledFor,
            &mut fields,
        );
        self.set_or_clear(&mut task.retry_at, None, Clearable::RetryAt, &mut fields);
        self.set_or_clear(
            &mut task.requires_review,
            self.requires_review,
            Clearable::RequiresReview,
            &mut fields,
        );
        self.set_or_clear(
            &mut task.mutex,
            self.mutex.clone(),
            Clearable::Mutex,
            &mut fields,
        );
        self.set_or_clear(
            &mut task.reviewer,
            self.reviewer.clone(),
            Clearable::Reviewer,
            &mut fields,
        );
        let description = self.wanted(self.description.clone(), Clearable::Description);
        assign(
            &mut texts.description,
            description.map(Some),
            "description",
            &mut fields,
        );
        assign(
            &mut texts.payload,
            self.wanted(self.payload.clone(), Clearable::Payload)
                .map(Some),
            "payload",
            &mut fields,
        );
        if self.changes_prerequisites() {
            fields.push("blocked_by");
        }
        if self.new_parent().is_some() {
            fields.push("parent");
        }
        let clears_tags = self.clear.contains(&Clearable::Tags);
        if clears_tags || !self.tag.is_empty() || !self.untag.is_empty() {
            let kept = task
                .tags
                .iter()
                .filter(|tag| !clears_tags && !self.untag.contains(tag));
            task.tags = tag_set(kept.chain(&self.tag).cloned())?;
            fields.push("tags");
        }
        Ok(fields)
    }

    pub fn changes_prerequisites(&self) -> bool {
        !self.block_on.is_empty()
            || !self.unblock.is_empty()
            || self.clear.contains(&Clearable::BlockedBy)
    }

    /// `Some(None)` takes the task out of its parent.
    pub fn new_parent(&self) -> Option<Option<TaskId>> {
        self.wanted(self.parent, Clearable::Parent)
    }

    fn wanted<T>(&self, value: Option<T>, field: Clearable) -> Option<Option<T>> {
        (value.is_some() || self.clear.contains(&field)).then_some(value)
    }

    fn set_or_clear<T>(
        &self,
        slot: &mut Option<T>,
        value: Option<T>,
        field: Clearable,
        fields: &mut Vec<&str>,
    ) {
        assign(slot, self.wanted(value, field), field.as_str(), fields);
    }
}

pub(in crate::model) fn assign<T>(
    slot: &mut T,
    value: Option<T>,
    field: &'static str,
    fields: &mut Vec<&str>,
) {
    if let Some(value) = value {
        *slot = value;
        fields.push(field);
    }
}
