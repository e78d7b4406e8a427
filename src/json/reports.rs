//! The JSON of all but tasks: the dashboard, lanes, trees, output, notices, workers and schedules.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use crate::keyword::Keyword;
use crate::model::{Attempt, NoticeKind, Origin, Outlook, Stall, StallCause, Status, TaskId};
use crate::queue::{
    Branch, Dashboard, InboxItem, LaneSummary, Problem, RuleTrouble, ScheduleSummary,
    ScheduleTrouble, Trees, WorkerSummary,
};
use crate::selection::as_listed;
use crate::time::Timing;

pub fn by_status(lanes: &[LaneSummary]) -> Map<String, Value> {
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
        "stuck_schedules": dashboard.stuck_schedules,
        "rules_in_trouble": dashboard.rules_in_trouble,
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
        "keep": lane.controls.keep,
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
        "after": from.is_after,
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

pub fn worker(summary: &WorkerSummary) -> Value {
    let worker = &summary.worker;
    json!({
        "account": worker.account,
        "host": worker.host,
        "pid": worker.pid,
        "lanes": as_listed(&worker.wanted.lanes),
        "jobs": worker.jobs,
        "running": summary.running,
        "started_at": worker.started_at,
        "seen_at": worker.seen_at,
        "version": worker.version,
        "lost": summary.lost,
        "types": as_listed(&worker.wanted.kinds),
        "commands_of": worker.wanted.commands_of,
        "detached": worker.origin != Origin::ByHand,
        "stopping": worker.outlook == Outlook::Stopping,
        "slot_env": worker.setup.slot_env.as_ref().map(|env| json!({ "name": env.name, "values": env.values })),
    })
}

pub fn schedule(summary: &ScheduleSummary) -> Value {
    let schedule = &summary.schedule;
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
        "plan_tasks": schedule.plan_tasks,
        "last_slot": schedule.last_slot,
        "last_tasks": schedule.last_run(),
        "last_outcome": summary.last_outcome,
        "late": summary.is_late,
        "fault": schedule.fault,
        "author_disabled": summary.creator_is_disabled,
        "report_output": schedule.report_output,
        "expect": schedule.expect,
        "skipped": summary.skipped,
        "last_success": schedule.history.last_success.map(|success| success.at),
        "stuck": summary.stuck.is_some(),
        "keep": schedule.keep,
    })
}

/// One thing that `status --check` has found.
pub fn problem(problem: &Problem, message: &str) -> Value {
    let mut json = match problem {
        Problem::Failed { lane, count } => {
            json!({ "kind": "failed", "lane": lane, "count": count })
        }
        Problem::ExpiredLeases { lane, count } => {
            json!({ "kind": "expired_lease", "lane": lane, "count": count })
        }
        Problem::Stale { lane, waiting } => {
            json!({ "kind": "stale", "lane": lane, "task": waiting.task, "since": waiting.since })
        }
        Problem::Schedule(name, ScheduleTrouble::Late { due }) => {
            json!({ "kind": "late_schedule", "schedule": name, "since": due })
        }
        Problem::Schedule(name, ScheduleTrouble::Broken { fault }) => {
            json!({ "kind": "broken_schedule", "schedule": name, "fault": fault })
        }
        Problem::Rule(summary, trouble) => json!({
            "kind": match trouble {
                RuleTrouble::Off(_) => "rule_off",
                RuleTrouble::Failing { .. } => "rule_failing",
                RuleTrouble::Late { .. } => "rule_late",
            },
            "rule": summary.rule.name,
            "account": summary.rule.creator,
            "count": summary.waiting,
            "since": summary.waiting_since,
        }),
        Problem::StuckSchedule(name, Stall { since, cause }) => {
            let (task, skipped, expect) = match cause {
                StallCause::Run { task, skipped, .. } => (Some(task), Some(skipped), None),
                StallCause::NoSuccess { expect } => (None, None, Some(expect)),
            };
            json!({
                "kind": "stuck_schedule",
                "schedule": name,
                "since": since,
                "task": task,
                "skipped": skipped,
                "expect": expect,
            })
        }
        Problem::LostWorker(worker) => json!({
            "kind": "lost_worker",
            "account": worker.account,
            "host": worker.host,
            "pid": worker.pid,
            "since": worker.seen_at,
        }),
    };
    json["message"] = message.into();
    json
}
