//! The columns of each structure that is stored.

use super::{Columns, RowReader, RowWriter, Value};
use crate::error::Result;
use crate::model::{
    Alarm, AncestorStart, AncestorStop, Ancestry, Attempt, Call, Children, Claim, Edge, Entry,
    Lane, Lease, Letter, Notice, NoticeRule, OutputChunk, Pool, Rate, RunsOn, SavedEnvironment,
    Schedule, Task, Texts, Worker,
};

/// Lists a structure's fields. A column has its field's name, unless `as` gives another. A field that
/// is a structure brings its own columns. Those after `unstored` are read as their defaults.
macro_rules! columns {
    ($name:ident { $($field:ident $(as $column:literal)?),+ $(,)? } $(unstored { $($other:ident),+ })?) => {
        impl Columns for $name {
            const WIDTH: usize = 0 $(+ width(|record: &Self| &record.$field))+;

            fn names(_: &'static str, names: &mut Vec<&'static str>) {
                $(add_names(
                    |record: &Self| &record.$field,
                    [$($column,)? stringify!($field)][0],
                    names,
                );)+
            }

            fn write<'a>(&'a self, row: &mut RowWriter<'a, '_>) -> Result<()> {
                $(self.$field.write(row)?;)+
                Ok(())
            }

            fn read(row: &mut RowReader) -> Result<Self> {
                Ok(Self { $($field: Columns::read(row)?,)+ $($($other: Default::default(),)+)? })
            }
        }
    };
}

// The accessor only tells the compiler the field's type.
const fn width<R, T: Columns>(_: fn(&R) -> &T) -> usize {
    T::WIDTH
}

fn add_names<R, T: Columns>(_: fn(&R) -> &T, field: &'static str, names: &mut Vec<&'static str>) {
    T::names(field, names);
}

columns!(Task {
    id, title, author, created_at, updated_at, status, stage, trashed, lane, kind as "type",
    priority, assigned_to, claim, done_token as "done_token_hash", completed_by, finished_at,
    retry_count, max_retries, scheduled_for, retry_at, due_at, requires_review, source, source_id,
    key, calls, last_call, last_error, stranded, quiet_since, follow_ups, open_prerequisites,
    wake_at, claims, last_attempt, runs_on, mutex, slot, parent, parent_author, parent_attempt,
    children, splits, question, reviewer, tags, dropped_prerequisites, open_gates, ancestry,
    delegated, formerly_involved, schedule, returned_to,
});
columns!(Ancestry { top_author, blocked as "blocked_ancestor", stopped, start });
columns!(AncestorStop { ancestor as "stopped_ancestor", cause as "stopped_as" });
columns!(AncestorStart { ancestor as "late_ancestor", at as "late_until" });
columns!(Children { total as "children", unfinished as "open_children" });
columns!(Claim {
    holder as "claimed_by", token as "token_hash", since as "claimed_at", personal, lease,
    ceiling as "lease_ceiling", worker, via as "claimed_via", new_notes,
} unstored { lost_since });
columns!(Lease { length as "lease_ms", expires_at as "lease_expires_at" });
columns!(Call {
    name as "call_name", at as "call_at", success as "call_success", renewed as "call_renewed",
});
columns!(Attempt {
    number as "attempt", account as "attempted_by", host, pid, started_at, ended_at, outcome,
    exit_code, signal,
});
columns!(Texts {
    description,
    payload,
    result,
    command,
    environment
});
columns!(SavedEnvironment {
    name as "environment", folder as "environment_folder", uid as "environment_uid",
});
columns!(OutputChunk {
    start,
    stream,
    bytes
});
columns!(Edge {
    task,
    prerequisite,
    created_at,
    kind,
    prospect
});
columns!(Entry {
    id,
    task,
    at,
    event,
    actor,
    via,
    note,
    from_status,
    to_status,
    extra,
    former
});
columns!(Notice { id, to as "account", at, kind, task, actor, note, read, schedule });
columns!(NoticeRule {
    id,
    creator,
    name,
    scope,
    format,
    file,
    host,
    pace,
    left_out
});
columns!(Letter {
    notice,
    rule,
    attempt
});
columns!(Lane { name, paused, limit as "claim_limit", paused_until, rate } unstored { keep, usage });
columns!(Rate { claims as "rate_claims", per as "rate_ms" });
columns!(Alarm { at as "alarm_at", sent as "alarm_sent" });
columns!(Schedule {
    name,
    creator,
    next_at,
    last_task,
    overlap,
    recurrence,
    template,
    plan_tasks,
    last_steps,
    last_slot,
    fault,
    report_output,
    expect,
    history,
    alarm,
    keep,
    added_at,
});

columns!(Worker {
    id,
    account,
    host,
    pid,
    birth,
    wanted,
    jobs,
    outlook as "stays",
    origin as "detached",
    setup,
    started_at,
    seen_at,
    version,
    replaced,
});

/// The columns of `tasks` that exist for the sake of its indexes, and are never read back.
pub const DERIVED_COLUMNS: [&str; 3] = ["open", "pool", "mutex_line"];

pub fn derived_values(task: &Task) -> [Value<'static>; DERIVED_COLUMNS.len()] {
    let pool = task.pool().filter(|_| !task.ancestry.holds_back());
    let pool = pool.map(|pool| pool_key(&pool));
    // Whoever can take one task of a line can take any, so only the first needs to be offered.
    let line = pool.as_ref().filter(|_| task.mutex.is_some()).map(|pool| {
        let lane = task.lane.as_deref().unwrap_or_default();
        let kind = task.kind.as_deref().unwrap_or_default();
        format!("{pool}\n{lane}\n{kind}")
    });
    let text = |text: Option<String>| text.map_or(Value::Null, |text| Value::Text(text.into()));
    [
        Value::Integer(task.is_open().into()),
        text(pool),
        text(line),
    ]
}

/// No name has a line break.
pub fn pool_key(pool: &Pool) -> String {
    let assignee = pool.assignee.as_deref().unwrap_or_default();
    match &pool.command {
        None => assignee.to_owned(),
        Some((author, RunsOn::AnyHost)) => format!("{assignee}\n{author}\n"),
        Some((author, RunsOn::Host(host))) => format!("{assignee}\n{author}\n{host}"),
    }
}
