//! The JSON of the dashboard, lanes, trees, output and notices.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use crate::keyword::Keyword;
use crate::model::{Attempt, NoticeKind, Status, TaskId};
use crate::queue::{Branch, Dashboard, InboxItem, LaneSummary, Trees};

fn by_status(lanes: &[LaneSummary]) -> Map<String, Value> {
    let total = |status| lanes.iter().map(|lane| lane.count_of(status)).sum::<i64>();
    let statuses = Status::ALL.iter();
    Map::from_iter(statuses.map(|status| (status.to_string(), total(*status).into())))
}

pub fn dashboard(dashboard: &Dashboard) -> Value {
    let mut needs = Map::new();
    for need in &dashboard.needs {
        needs.insert(need.kind.to_string(), need.count.into());
    }
    needs.insert("unread".to_owned(), dashboard.unread.into());
    json!({
        "account": dashboard.context.caller,
        "counts": by_status(&dashboard.lanes),
        "open": dashboard.lanes.iter().map(|lane| lane.count(Status::is_open)).sum::<i64>(),
        "lanes": dashboard.lanes.iter().map(lane).collect::<Vec<_>>(),
        "needs_you": needs,
        "expired_leases": dashboard.expired_leases,
        "follow_ups_overdue": dashboard.follow_ups_overdue,
        "proposed": dashboard.lanes.iter().map(|lane| lane.proposed).sum::<i64>(),
        "held_by_lost_workers": dashboard.held_by_lost_workers,
    })
}

pub fn lane(lane: &LaneSummary) -> Value {
    json!({
        "name": lane.name,
        "paused": lane.controls.paused,
        "limit": lane.controls.limit,
        "counts": by_status(std::slice::from_ref(lane)),
        "oldest_ready_at": lane.oldest_ready,
        "completions": lane.completions,
        "paused_until": lane.controls.paused_until,
        "rate": lane.controls.rate,
        "proposed": lane.proposed,
    })
}

/// A task with what it waits for under `prerequisites`, and what it holds back under `dependents`.
/// The `plan` that it is part of has its sub-tasks under `children`.
pub fn trees(trees: &Trees) -> Value {
    let (above, below) = (&trees.above, &trees.below);
    let mut tree = branch(above, "prerequisites");
    tree["dependents"] = branch(below, "dependents")["dependents"].take();
    tree["omitted"] = (above.omitted + below.omitted).into();
    tree["plan"] = json!(trees.plan.as_ref().map(|plan| branch(plan, "children")));
    tree
}

fn branch(from: &Branch, direction: &str) -> Value {
    json!({
        "id": from.id,
        "title": from.task.as_ref().map(|task| &task.title),
        "status": from.task.as_ref().map(|task| task.status),
        direction: Vec::from_iter(from.branches.iter().map(|next| branch(next, direction))),
        "omitted": from.omitted,
    })
}

/// A stretch of an attempt's output. JSON has no bytes, so output that is not UTF-8 also comes as base64.
pub fn output(id: TaskId, attempt: Option<&Attempt>, bytes: &[u8], missing_bytes: u64) -> Value {
    json!({
        "id": id,
        "attempt": attempt.map(|attempt| attempt.number),
        "outcome": attempt.and_then(|attempt| attempt.outcome),
        "exit_code": attempt.and_then(|attempt| attempt.exit_code),
        "text": String::from_utf8_lossy(bytes),
        "base64": str::from_utf8(bytes).is_err().then(|| BASE64_STANDARD.encode(bytes)),
        "missing_bytes": missing_bytes,
    })
}

pub fn notice(item: &InboxItem) -> Value {
    let notice = &item.notice;
    json!({
        "id": notice.id,
        "at": notice.at,
        "kind": notice.kind,
        "task": notice.task,
        "title": item.title,
        "actor": notice.actor,
        "note": notice.note,
        "question": item.has_question && notice.kind == NoticeKind::NeedsHuman,
        "schedule": notice.schedule,
    })
}
