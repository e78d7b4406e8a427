//! `read-inbox`.

use serde_json::{Value, json};

use super::{Call, Effect};
use crate::error::{Result, shortened};
use crate::json;
use crate::mcp::arguments::arguments;
use crate::mcp::reply;
use crate::queue::Queue;

const PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 200;

arguments! {
    /// Your latest unread notices: work for you, notes and reviews.
    pub struct Inbox {
        limit: Option<u32>,
        mark_read: bool,
    }
}

impl Call for Inbox {
    const NAME: &str = "read-inbox";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let limit = self.limit.unwrap_or(PAGE).clamp(1, LARGEST_PAGE);
        let mut notices = Vec::new();
        queue.inbox(Some(limit), |item| {
            let mut notice = json::notice(&item);
            notice["title"] = json!(item.title.map(|title| shortened(&title, 200)));
            notices.push(notice);
            Ok(())
        })?;
        let notices = reply::latest_fitting(notices);
        let more = queue.count_unread(notices.len() as i64 + 1)? > notices.len() as i64;
        if self.mark_read {
            let shown = notices.iter().filter_map(|notice| notice["id"].as_i64());
            queue.mark_read(&Vec::from_iter(shown))?;
        }
        Ok(json!({ "notices": notices, "more": more }))
    }
}
