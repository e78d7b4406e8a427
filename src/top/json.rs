//! The public JSON of `top`: one reading of what its screen shows.

use serde_json::{Value, json};

use crate::json::{by_status, worker};
use crate::model::{Name, Status, Throughput, is_among_lanes};
use crate::queue::{Overview, RunningTask};
use crate::render::terminal::last_line;

/// The JSON has only these `lanes`, or all lanes if none is given.
pub fn overview(overview: &Overview, lanes: &[Name]) -> Value {
    let now = overview.context.now;
    let throughput = Throughput::new(&overview.past, &overview.totals, now);
    let mut standings = Vec::new();
    for (name, lane) in &overview.lanes {
        if !is_among_lanes(lanes, name.as_ref()) {
            continue;
        }
        let rate = throughput.rate(name, lane.count(Status::is_held) > 0);
        standings.push(json!({
            "name": name,
            "paused": lane.controls.is_paused(now),
            "counts": by_status(std::slice::from_ref(lane)),
            "done_per_second": rate,
            "seconds_left": lane.time_left(rate, now).map(|left| left.millis() / 1000),
        }));
    }

    let groups = overview.groups.iter();
    json!({
        "at": now,
        "lanes": standings,
        "running": Vec::from_iter(overview.running.iter().map(running)),
        "more_running": overview.has_more_running,
        "workers": Vec::from_iter(overview.workers.iter().map(worker)),
        "failures": Vec::from_iter(groups.map(|group| json!({"reason": group.reason, "tasks": group.tasks}))),
        "more_failed": overview.has_more_failed,
    })
}

fn running(running: &RunningTask) -> Value {
    let task = &running.task;
    json!({
        "id": task.id,
        "title": task.title,
        "lane": task.lane,
        "claimed_by": task.holder(),
        "host": task.last_attempt.as_ref().map(|attempt| &attempt.host),
        "started_at": running.since,
        "last_line": last_line(&running.output_end),
    })
}
