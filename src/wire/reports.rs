//! The JSON of everything that is not a task.

use serde_json::{Map, Value, json};

use crate::keyword::Keyword;
use crate::model::{Schedule, Status};
use crate::queue::{Branch, Dashboard, InboxItem, LaneSummary};
use crate::time::Timing;

fn by_status(lanes: &[LaneSummary]) -> Map<String, Value> {
    let total = |status| lanes.iter().filter_map(|lane| lane.counts.get(status)).sum::<i64>();
    Status::ALL.iter().map(|status| (status.to_string(), total(status).into())).collect()
}

pub fn dashboard(dashboard: &Dashboard) -> Value {
    let needs = dashboard.needs.iter().map(|need| (need.kind.to_string(), need.count.into()));
    json!({
        "account": dashboard.context.caller,
        "counts": by_status(&dashboard.lanes),
        "open": dashboard.lanes.iter().map(|lane| lane.count(Status::is_open)).sum::<i64>(),
        "lanes": dashboard.lanes.iter().map(lane).collect::<Vec<_>>(),
        "needs_you": needs.chain([("unread".to_owned(), dashboard.unread.into())]).collect::<Map<_, _>>(),
        "expired_leases": dashboard.expired_leases,
        "follow_ups_overdue": dashboard.follow_ups_overdue,
    })
}

pub fn lane(lane: &LaneSummary) -> Value {
    json!({
        "name": lane.name,
        "paused": lane.paused,
        "limit": lane.limit,
        "counts": by_status(std::slice::from_ref(lane)),
        "oldest_ready_at": lane.oldest_ready,
        "completions": lane.completions,
    })
}

/// A task with what it waits for under `prerequisites`, and what it holds back under `dependents`.
pub fn trees([above, below]: &[Branch; 2]) -> Value {
    let mut tree = branch(above, "prerequisites");
    tree["dependents"] = branch(below, "dependents")["dependents"].take();
    tree["omitted"] = (above.omitted + below.omitted).into();
    tree
}

fn branch(Branch { link, branches, omitted }: &Branch, direction: &str) -> Value {
    json!({
        "id": link.id,
        "title": link.task.as_ref().map(|task| &task.title),
        "status": link.task.as_ref().map(|task| task.status),
        direction: branches.iter().map(|next| branch(next, direction)).collect::<Vec<_>>(),
        "omitted": omitted,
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
    })
}

pub fn schedule(schedule: &Schedule) -> Value {
    let (cron, every) = match &schedule.recurrence.timing {
        Timing::Cron(expression) => (Some(expression), None),
        Timing::Every(period) => (None, Some(period)),
    };
    json!({
        "name": schedule.name,
        "author": schedule.creator,
        "cron": cron,
        "every": every,
        "tz": schedule.recurrence.zone,
        "overlap": schedule.overlap,
        "paused": schedule.next_at.is_none(),
        "next_run": schedule.next_at,
        "last_task": schedule.last_task,
        "due_in": schedule.template.due_in,
        "task": schedule.template.task,
    })
}
