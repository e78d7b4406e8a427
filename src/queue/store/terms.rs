//! Rules of the model as conditions on a row, each spelled once. A query must spell the terms of a
//! partial index the same to use it, and a flag is an integer, so a condition says `open = 1`.

/// A task that `Task::is_unfinished`.
pub const UNFINISHED: &str = "(open = 1 OR (status = 'deferred' AND trashed = 0))";

/// An open task that is no draft, proposal or private note.
pub const OPEN: &str = "open = 1 AND stage = 'active'";

/// A draft, a proposal or a private note that is not in the trash.
pub const UNPUBLISHED: &str = "stage != 'active' AND trashed = 0";

/// A task in the indexes of ready tasks.
pub const READY: &str = "pool IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL AND (mutex = '' OR up_next = 1)";

/// A task that would be `READY`, but for its mutex, if upkeep woke it at `time`.
pub fn due_by(time: &str) -> String {
    format!("wake_at <= {time} AND pool IS NOT NULL AND open_prerequisites = 0")
}

/// A task that has stopped for a person. Its index also asks for `open = 1`.
pub const STOPPED: &str = "(status = 'pending' OR status = 'review' OR status = 'failed')";

/// A task that the schedule `$1` made for its creator `$2`.
pub const OF_SCHEDULE: &str = "schedule != '' AND schedule = $1 AND author = $2";

/// A lane that time alone can open.
pub const TIMED: &str = "(rate_claims IS NOT NULL OR paused_until IS NOT NULL)";

/// The edges of each `EdgeKind`, by the number that the column `kind` has for it.
pub const GATE: &str = "kind = 0";
pub const TO_CHILD: &str = "kind = 1";
/// An edge that would be a gate, but for a cycle.
pub const LOOPED: &str = "kind > 1";

/// An edge that needs its prerequisite to succeed, and one that `--after` made.
pub const NEEDS: &str = "prospect IS NULL";
pub const AFTER: &str = "prospect IS NOT NULL";
/// An edge that `Edge::counts`.
pub const COUNTS: &str = "coalesce(prospect, 0) >= 0";
/// The task whose end such an edge waits for next.
pub const AWAITED: &str = "coalesce(nullif(prospect, 0), prerequisite)";

/// The earliest lease expiry, end of a delay, slot and alarm of a schedule, end of a kept mutex and step of purging.
pub fn deadlines(indexed_by: fn(&str) -> String) -> [String; 6] {
    let [by_held, by_waking] = ["tasks_held", "tasks_waking"].map(indexed_by);
    [
        format!("(SELECT min(lease_expires_at) FROM tasks {by_held} WHERE claimed_by IS NOT NULL)"),
        format!(
            "(SELECT wake_at FROM tasks {by_waking} WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1)"
        ),
        "(SELECT min(next_at) FROM schedules)".to_owned(),
        "(SELECT min(alarm_at) FROM schedules WHERE alarm_sent = 0)".to_owned(),
        "(SELECT min(until) FROM mutexes WHERE until IS NOT NULL)".to_owned(),
        "(SELECT min(due_at) FROM purges)".to_owned(),
    ]
}
