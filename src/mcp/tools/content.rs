//! The arguments that creating a task and editing one have in common.

use crate::error::Result;
use crate::markup::DescriptionFormat;
use crate::mcp::arguments::{DueTime, StartTime, arguments};
use crate::model::{Account, Description, Json, Name, Priority, Stage};
use crate::selection::TaskRef;

arguments! {
    pub struct Content {
        /// Markdown
        description: Option<String>,
        description_format: Option<DescriptionFormat>,
        /// The worker's input
        pub payload: Option<Json>,
        pub r#type: Option<Name>,
        pub priority: Option<Priority>,
        /// Not before: RFC 3339, +2h, tomorrow 9am
        pub scheduled_for: Option<StartTime>,
        pub due_at: Option<DueTime>,
        pub max_retries: Option<u32>,
        pub requires_review: Option<bool>,
        pub reviewer: Option<Account>,
        /// Makes it a sub-task, which the parent waits for
        pub parent: Option<TaskRef>,
        /// Tasks with one name are held one at a time
        pub mutex: Option<Name>,
        /// Only active can be claimed
        #[schemars(extend("enum" = ["active", "draft", "proposed", "private"]))]
        pub stage: Option<Stage>,
    }
}

impl Content {
    pub fn description(&self) -> Result<Option<Description>> {
        let Some(text) = &self.description else {
            return Ok(None);
        };
        let format = self
            .description_format
            .unwrap_or(DescriptionFormat::Markdown);
        match format.read(text) {
            Ok(description) => Ok(Some(description)),
            Err(error) => Err(error.at("description")),
        }
    }
}
