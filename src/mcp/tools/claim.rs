//! `claim-next-task`.

use serde_json::{Value, json};

use super::{Call, Effect};
use crate::error::Result;
use crate::json::TaskJson;
use crate::mcp::arguments::{Lease, Names, arguments, missing};
use crate::mcp::reply;
use crate::model::{Terms, Wanted};
use crate::queue::{ClaimRequest, Queue};
use crate::selection::TaskRef;

arguments! {
    /// Take the best ready task, or get null. Keep its id and token for the other tools. If the
    /// lease ends, the task goes to someone else.
    pub struct Claim {
        lane: Names,
        r#type: Names,
        id: Option<TaskRef>,
        /// Default 15m
        lease: Option<Lease>,
        /// Default 24h
        max_lease: Option<Lease>,
        /// With id: a new token for a claim of yours
        resume: bool,
    }
}

impl Call for Claim {
    const NAME: &str = "claim-next-task";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let request = ClaimRequest {
            id: self.id.map(|task| queue.find(&task)).transpose()?,
            wanted: Wanted {
                lanes: self.lane.0,
                kinds: self.r#type.0,
                ..Wanted::default()
            },
            terms: Terms {
                lease: self.lease.map(|lease| lease.0),
                max_lease: self.max_lease.map(|lease| lease.0),
                personal: false,
            },
            without_log: false,
        };
        let claimed = if self.resume {
            let id = request.id.ok_or_else(|| missing("id"))?;
            Some(queue.resume(id, request.terms)?)
        } else {
            queue.claim(&request)?
        };
        match claimed {
            Some(claimed) => reply::task(&TaskJson::claimed(&claimed)),
            None => Ok(json!({ "task": null })),
        }
    }
}
