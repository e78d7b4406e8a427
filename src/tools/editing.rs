//! The tools that create a task and change it.

use serde_json::{Value, json};

use super::acting::act;
use super::arguments::arguments;
use super::reply;
use super::values::{DueTime, StartTime, one_of};
use crate::error::{Error, Result};
use crate::json::{self, TaskJson};
use crate::markup::DescriptionFormat;
use crate::model::{
    Account, Action, Clearable, Description, Edit, Json, Key, Name, NewTask, Note, Overrides,
    Priority, Proof, Request, SecretHash, Source, Stage, Status, Title,
};
use crate::queue::{Batch, Queue};
use crate::selection::{TaskList, TaskRef};

arguments! {
    /// The arguments that creating a task and editing one have in common.
    struct Content {
        /// Markdown
        description: Option<String>,
        description_format: Option<DescriptionFormat>,
        payload: Option<Json>,
        r#type: Option<Name>,
        priority: Option<Priority>,
        /// Not before: RFC 3339, +2h, tomorrow 9am
        scheduled_for: Option<StartTime>,
        due_at: Option<DueTime>,
        max_retries: Option<u32>,
        requires_review: Option<bool>,
        reviewer: Option<Account>,
        /// Makes it a sub-task, which the parent waits for
        parent: Option<TaskRef>,
        /// Tasks with one name are held one at a time
        mutex: Option<Name>,
        /// Only active can be claimed
        #[schema(one_of(&["active", "draft", "proposed", "private"]))]
        stage: Option<Stage>,
    }
}

impl Content {
    fn description(&self) -> Result<Option<Description>> {
        let Some(text) = &self.description else {
            return Ok(None);
        };
        let format = self
            .description_format
            .unwrap_or(DescriptionFormat::Markdown);
        let description = format.read(text).map_err(|error| error.at("description"))?;
        Ok(Some(description))
    }
}

arguments! {
    /// Add a task. Give a key, so that calling again adds nothing.
    pub struct Create {
        title: Title,
        content: Content,
        key: Option<Key>,
        lane: Option<Name>,
        /// The only account that may do it, or me
        assigned_to: Option<Account>,
        tags: Vec<Name>,
        blocked_by: Vec<TaskList>,
        /// Like blocked_by, but any end
        after: Vec<TaskList>,
        /// pending waits for a person
        #[schema(one_of(&["new", "pending", "deferred"]))]
        status: Option<Status>,
        source: Option<Source>,
        source_id: Option<Source>,
        token: Option<SecretHash>,
    }
}

pub fn create(queue: &Queue, args: Create) -> Result<Value> {
    let content = args.content;
    let new = NewTask {
        title: Some(args.title),
        description: content.description()?,
        payload: content.payload,
        lane: args.lane,
        kind: content.r#type,
        priority: content.priority,
        assigned_to: args.assigned_to,
        max_retries: content.max_retries,
        blocked_by: queue.find_all(&args.blocked_by)?,
        after: queue.find_all(&args.after)?,
        scheduled_for: content.scheduled_for.map(|time| time.0),
        due_at: content.due_at.map(|time| time.0),
        requires_review: content.requires_review,
        source: args.source,
        source_id: args.source_id,
        key: args.key,
        status: args.status,
        stage: content.stage,
        mutex: content.mutex,
        tags: args.tags,
        parent: content.parent.map(|task| queue.find(&task)).transpose()?,
        reviewer: content.reviewer,
        ..NewTask::default()
    };
    let added = queue.add(&new, args.token)?;
    match &added.view {
        Some(view) => reply::task(&TaskJson::added(view, added.created)),
        None => Ok(json::receipt(&added)),
    }
}

arguments! {
    /// The arguments that `update-task` and `edit-task` have in common.
    struct EditFields {
        title: Option<Title>,
        content: Content,
        block_on: Vec<TaskList>,
        unblock: Vec<TaskList>,
        tag: Vec<Name>,
        untag: Vec<Name>,
        clear: Vec<Clearable>,
        lane: Option<Name>,
        dry_run: bool,
        note: Option<Note>,
    }
}

impl EditFields {
    fn apply(
        self,
        queue: &Queue,
        id: TaskRef,
        token: Option<SecretHash>,
        overrides: Overrides,
    ) -> Result<Value> {
        let content = self.content;
        let edit = Edit {
            title: self.title,
            description: content.description()?,
            payload: content.payload,
            priority: content.priority,
            kind: content.r#type,
            due_at: content.due_at.map(|time| time.0),
            scheduled_for: content.scheduled_for.map(|time| time.0),
            max_retries: content.max_retries,
            requires_review: content.requires_review,
            stage: content.stage,
            mutex: content.mutex,
            tag: self.tag,
            untag: self.untag,
            parent: content.parent.map(|task| queue.find(&task)).transpose()?,
            reviewer: content.reviewer,
            block_on: queue.find_all(&self.block_on)?,
            unblock: queue.find_all(&self.unblock)?,
            clear: self.clear,
            overrides: Overrides {
                lane: self.lane.map(Some),
                ..overrides
            },
            ..Edit::default()
        };
        let action = Action::Edit(Box::new(edit));
        if !self.dry_run {
            return act(queue, id, token, action, self.note);
        }
        let mut previews = queue.preview(&Batch {
            ids: &[queue.find(&id)?],
            request: Request::new(action).proof(token.map_or(Proof::None, Proof::Token)),
            proofs: Default::default(),
            with_views: false,
        })?;
        let mut answer = Value::Null;
        previews.each(|preview| {
            answer = json!({ "id": preview.id, "dry_run": true, "changes": preview.changes });
            Ok(())
        })?;
        reply::cut_changes(&mut answer["changes"]);
        Ok(answer)
    }
}

arguments! {
    /// Change a task that you wrote, or block_on one that you hold. Only given fields change; clear unsets.
    pub struct Update {
        id: TaskRef,
        token: Option<SecretHash>,
        changes: EditFields,
    }
}

pub fn update(queue: &Queue, args: Update) -> Result<Value> {
    args.changes
        .apply(queue, args.id, args.token, Overrides::default())
}

arguments! {
    /// Staff only: override any task, with no token. A new status or assignee ends its claim.
    pub struct Override {
        id: TaskRef,
        status: Option<Status>,
        assigned_to: Option<Account>,
        unassign: bool,
        release: bool,
        reset_retries: bool,
        changes: EditFields,
    }
}

pub fn override_task(queue: &Queue, args: Override) -> Result<Value> {
    let assigned_to = match (args.assigned_to, args.unassign) {
        (Some(_), true) => {
            let fault = "assigned_to and unassign conflict";
            return Err(Error::invalid(fault).hint("give one of them"));
        }
        (None, false) => None,
        (account, _) => Some(account),
    };
    let overrides = Overrides {
        status: args.status,
        assigned_to,
        lane: None,
        release: args.release,
        reset_retries: args.reset_retries,
    };
    args.changes.apply(queue, args.id, None, overrides)
}
