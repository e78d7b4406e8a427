//! `update-task`, which is for an author, and `edit-task`, which adds the overrides of staff.

use schemars::Schema;
use serde_json::{Value, json};

use super::content::Content;
use super::{Call, Effect, act};
use crate::error::{Error, Result};
use crate::mcp::arguments::{Token, arguments};
use crate::mcp::reply;
use crate::model::{
    Account, Action, Clearable, Edit, Name, Note, Overrides, Proof, Request, Status, Title,
};
use crate::queue::{Batch, Queue};
use crate::selection::{TaskList, TaskRef};

arguments! {
    struct Changes {
        title: Option<Title>,
        #[schemars(flatten)]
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

impl Changes {
    fn make(
        self,
        queue: &Queue,
        id: TaskRef,
        token: Option<Token>,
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
            parent: content
                .parent
                .map(|parent| queue.find(&parent))
                .transpose()?,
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
        if self.dry_run {
            return preview(queue, &id, token, action);
        }
        act(queue, id, token, action, self.note)
    }
}

fn preview(queue: &Queue, id: &TaskRef, token: Option<Token>, action: Action) -> Result<Value> {
    let previews = queue.preview(&Batch {
        ids: &[queue.find(id)?],
        request: Request::new(action).proof(token.map_or(Proof::None, |token| token.0)),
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

arguments! {
    /// Change a task that you wrote. Only the fields that you give change; clear unsets.
    #[schemars(transform = without_repeated_descriptions)]
    pub struct Update {
        id: TaskRef,
        token: Option<Token>,
        #[schemars(flatten)]
        changes: Changes,
    }
}

impl Call for Update {
    const NAME: &str = "update-task";
    const EFFECT: Effect = Effect::Overwrites;
    const ALIASES: &[(&str, &str)] = &[("tags", "tag")];

    fn run(self, queue: &Queue) -> Result<Value> {
        self.changes
            .make(queue, self.id, self.token, Overrides::default())
    }
}

arguments! {
    /// Staff only: override any task, with no token. A new status or assignee ends its claim.
    #[schemars(transform = without_repeated_descriptions, transform = without_fields_to_clear)]
    pub struct Override {
        id: TaskRef,
        status: Option<Status>,
        assigned_to: Option<Account>,
        unassign: bool,
        release: bool,
        reset_retries: bool,
        #[schemars(flatten)]
        changes: Changes,
    }
}

impl Call for Override {
    const NAME: &str = "edit-task";
    const EFFECT: Effect = Effect::Overwrites;
    const ALIASES: &[(&str, &str)] = &[("tags", "tag")];
    const FOR_STAFF: bool = true;

    fn run(self, queue: &Queue) -> Result<Value> {
        let assigned_to = match (self.assigned_to, self.unassign) {
            (Some(_), true) => {
                return Err(
                    Error::invalid("assigned_to and unassign conflict").hint("give one of them")
                );
            }
            (None, false) => None,
            (account, _) => Some(account),
        };
        let overrides = Overrides {
            status: self.status,
            assigned_to,
            lane: None,
            release: self.release,
            reset_retries: self.reset_retries,
        };
        self.changes.make(queue, self.id, None, overrides)
    }
}

/// An agent has read what the fields of `Content` mean in `create-task`.
fn without_repeated_descriptions(schema: &mut Schema) {
    let explained = crate::mcp::schema::of::<Content>();
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        for (name, field) in fields {
            if let Value::Object(field) = field
                && explained["properties"].get(name).is_some()
            {
                field.remove("description");
            }
        }
    }
}

/// `update-task` lists them.
fn without_fields_to_clear(schema: &mut Schema) {
    if let Some(Value::Object(items)) = schema.pointer_mut("/properties/clear/items") {
        items.remove("enum");
    }
}
