//! `create-task`.

use serde_json::Value;

use super::content::Content;
use super::{Call, Effect};
use crate::error::Result;
use crate::json::TaskJson;
use crate::mcp::arguments::{Token, arguments};
use crate::mcp::reply;
use crate::model::{Account, Key, Name, NewTask, Source, Status, Title};
use crate::queue::Queue;
use crate::selection::TaskList;

arguments! {
    /// Add a task. Give a key, so that calling again adds nothing.
    pub struct Create {
        title: Title,
        #[schemars(flatten)]
        content: Content,
        key: Option<Key>,
        /// Routes it to that lane's workers
        lane: Option<Name>,
        /// The only account that may do it, or me
        assigned_to: Option<Account>,
        tags: Vec<Name>,
        blocked_by: Vec<TaskList>,
        /// pending waits for a person
        #[schemars(extend("enum" = ["new", "pending", "deferred"]))]
        status: Option<Status>,
        source: Option<Source>,
        source_id: Option<Source>,
        /// Renews your claim
        token: Option<Token>,
    }
}

impl Call for Create {
    const NAME: &str = "create-task";
    const EFFECT: Effect = Effect::Adds;
    const CREATES_QUEUE: bool = true;
    const ALIASES: &[(&str, &str)] = &[("tag", "tags")];

    fn run(self, queue: &Queue) -> Result<Value> {
        let content = self.content;
        let new = NewTask {
            title: Some(self.title),
            description: content.description()?,
            payload: content.payload,
            lane: self.lane,
            kind: content.r#type,
            priority: content.priority,
            assigned_to: self.assigned_to,
            max_retries: content.max_retries,
            blocked_by: queue.find_all(&self.blocked_by)?,
            scheduled_for: content.scheduled_for.map(|time| time.0),
            due_at: content.due_at.map(|time| time.0),
            requires_review: content.requires_review,
            source: self.source,
            source_id: self.source_id,
            key: self.key,
            status: self.status,
            stage: content.stage,
            mutex: content.mutex,
            tags: self.tags,
            parent: content
                .parent
                .map(|parent| queue.find(&parent))
                .transpose()?,
            reviewer: content.reviewer,
            ..NewTask::default()
        };
        let added = queue.add(&new, self.token.and_then(|token| token.0.token()))?;
        reply::task(&TaskJson::added(&added.view, added.created))
    }
}
