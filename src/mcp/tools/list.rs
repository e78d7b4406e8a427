//! `list-tasks`.

use serde_json::Value;

use super::{Call, Effect};
use crate::error::Result;
use crate::mcp::arguments::{Names, PastTime, StartTime, arguments};
use crate::mcp::reply;
use crate::model::{Account, Filter, Name, Place, Priority, Sort, Source, Stage, StatusChoice};
use crate::queue::Queue;
use crate::selection::TaskRef;

const PAGE: u32 = 25;
const LARGEST_PAGE: u32 = 200;
const MOST_UNSEEN: i64 = 10_000;

arguments! {
    /// Summaries of the open tasks that you can see, in claim order, a page at a time.
    pub struct List {
        /// A phrase in a title or description
        text: Option<String>,
        /// All words of text, in any order
        words: bool,
        /// Search these too
        r#in: Vec<Place>,
        /// Statuses, or open
        status: Vec<StatusChoice>,
        /// Finished tasks too
        all: bool,
        #[schemars(with = "Option<Stage>")]
        stage: Vec<Stage>,
        lane: Names,
        r#type: Names,
        #[schemars(with = "Vec<String>")]
        priority: Vec<Priority>,
        /// All of these
        tag: Vec<Name>,
        without_tag: Vec<Name>,
        assigned_to: Option<Account>,
        author: Option<Account>,
        source: Option<Source>,
        /// Searches the last failure
        error: Option<String>,
        /// Assigned to you or held by you
        mine: bool,
        /// You could claim it now
        ready: bool,
        overdue: bool,
        unassigned: bool,
        blocked: bool,
        parent: Option<TaskRef>,
        due_before: Option<StartTime>,
        finished_after: Option<PastTime>,
        completed_by: Option<Account>,
        sort: Option<Sort>,
        /// Default 25
        limit: Option<u32>,
        /// The last page's next_offset
        offset: Option<u32>,
    }
}

impl Call for List {
    const NAME: &str = "list-tasks";
    const EFFECT: Effect = Effect::Reads;
    const ALIASES: &[(&str, &str)] = &[("tags", "tag"), ("without_tags", "without_tag")];

    fn run(self, queue: &Queue) -> Result<Value> {
        let filter = Filter {
            text: self.text,
            words: self.words,
            places: self.r#in,
            unassigned: self.unassigned,
            blocked: self.blocked,
            parent: self.parent.map(|task| queue.find(&task)).transpose()?,
            due_before: self.due_before.map(|time| time.0),
            finished_after: self.finished_after.map(|time| time.0),
            completed_by: self.completed_by,
            statuses: self.status,
            stages: self.stage,
            all: self.all,
            lanes: self.lane.0,
            kinds: self.r#type.0,
            priorities: self.priority,
            tags: self.tag,
            without_tags: self.without_tag,
            assigned_to: self.assigned_to,
            author: self.author,
            source: self.source,
            error: self.error,
            mine: self.mine,
            ready: self.ready,
            overdue: self.overdue,
            sort: self.sort,
            limit: Some(self.limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE)),
            offset: self.offset.unwrap_or(0),
            ..Filter::default()
        };
        let page = queue.page(&filter)?;
        let summaries = page.tasks.iter().map(reply::summary);
        let mut reply = reply::page(summaries.collect(), filter.offset, page.total);
        if filter.ready {
            let hidden = queue.count_unseen(&filter, MOST_UNSEEN)?;
            reply["hidden"] = hidden.into();
            if hidden > 0 {
                let hint = reply["hint"].as_str().unwrap_or_default();
                reply["hint"] = format!(
"hidden counts more ready tasks, which you see once claim-next-task takes them; {hint}"
).into();
            }
        }
        Ok(reply)
    }
}
