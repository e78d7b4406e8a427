//! Following what tasks wait for, through prerequisites and through ancestors.
//!
//! A walk has two nodes for each task. Its id stands for its end, and its negated id for the start of
//! its descendants. So a parent's gates are read once, however many children it has.

use crate::error::Result;
use crate::model::{Hindrance, TaskId};
use crate::queue::store::columns::{params, set_of};
use crate::queue::store::terms::{AWAITED, COUNTS, GATE, NEEDS, OPEN, STOPPED, UNFINISHED};
use crate::queue::store::{Selection, Store};

/// A task can be claimed in its turn, once nothing holds it back.
const IN_LINE: &str =
    "(status = 'new' AND stage = 'active' AND trashed = 0 AND stopped_ancestor IS NULL)";

/// A task can move without a person. This is `Progress::Underway` in SQL, apart from paused lanes.
fn underway() -> String {
    format!("({IN_LINE} OR claimed_by IS NOT NULL)")
}

/// Which edges a walk follows.
#[derive(Clone, Copy)]
pub(super) enum Along {
    /// Only those that need a success, since no other passes a failure on.
    Needs,
    /// All that hold a task back. An edge whose prospect is behind another task leads to that one.
    Waits,
}

pub(super) const SIGNS: &str = "CROSS JOIN (SELECT 1 AS sign UNION ALL SELECT -1) AS signs";

/// One step from `above` to what it waits for, as `sign * tasks.id`. A held task goes on whatever
/// its ancestors wait for.
fn step_up(along: Along) -> String {
    let (edges, awaited) = match along {
        Along::Needs => (NEEDS, "prerequisite"),
        Along::Waits => (COUNTS, AWAITED),
    };
    format!(
        "FROM above {SIGNS}
         LEFT JOIN edges ON sign = 1 AND edges.task = abs(above.id) AND (above.id > 0 OR {GATE}) AND {edges}
         JOIN tasks ON tasks.id = CASE WHEN sign = 1 THEN {awaited} ELSE (
           SELECT blocked_ancestor FROM tasks AS waiter
           WHERE waiter.id = abs(above.id) AND (above.id < 0 OR waiter.claimed_by IS NULL)) END
         WHERE (sign = -1 OR {UNFINISHED})"
    )
}

/// One step from `below` to what waits for it, as `sign * tasks.id`. Only tasks that `wait` count.
pub(super) fn step_down(along: Along, wait: &str) -> String {
    let edges = match along {
        Along::Needs => &format!("prerequisite = below.id AND {NEEDS}"),
        Along::Waits => {
            "(prerequisite = below.id AND coalesce(prospect, 0) = 0) OR (prospect = below.id AND below.id > 0)"
        }
    };
    format!(
        "FROM below LEFT JOIN edges ON {edges}
         LEFT JOIN (SELECT id AS heir, parent AS heir_of FROM tasks) AS heirs ON heir_of = -below.id
         JOIN tasks ON tasks.id = coalesce(edges.task, heir) {SIGNS}
         WHERE CASE WHEN sign = 1 THEN {wait} ELSE (kind IS NULL OR {GATE})
           AND (SELECT 1 FROM tasks AS child WHERE child.parent = tasks.id LIMIT 1) IS NOT NULL END"
    )
}

impl Store {
    /// A hindered task that one of `tasks` waits for, directly or through other unfinished
    /// ones, and that one of `tasks`. Each edge is read once, however many of them lead to it.
    pub fn hindered_prerequisite(
        &self,
        tasks: &[TaskId],
        hindrance: Hindrance,
    ) -> Result<Option<(TaskId, TaskId)>> {
        let by_stopped = self.indexed_by("tasks_stopped");
        let in_set = self.in_set(2);
        let set = self.set_table(1);
        let (along, is_hindered) = match hindrance {
            Hindrance::Failure => (Along::Needs, "status = 'failed' OR stranded = 1".to_owned()),
            Hindrance::Person => (
                Along::Waits,
                format!("status != 'failed' AND NOT {}", underway()),
            ),
        };
        let upwards = format!(
            "WITH RECURSIVE above (id, stuck) AS (
               SELECT value, 0 FROM {set} UNION
               SELECT sign * tasks.id, CASE WHEN sign = 1 AND ({is_hindered}) THEN 1 ELSE 0 END {})
             SELECT id FROM above WHERE stuck = 1 LIMIT 1",
            step_up(along)
        );
        let downwards = format!(
            "WITH RECURSIVE below (id) AS (SELECT $1 UNION SELECT sign * tasks.id {})
             SELECT id FROM below WHERE id != $1 AND id {in_set} LIMIT 1",
            step_down(
                along,
                &format!("{UNFINISHED} AND (below.id > 0 OR claimed_by IS NULL)")
            )
        );
        let any_stopped = &format!(
            "SELECT EXISTS (SELECT 1 FROM tasks {by_stopped} WHERE {STOPPED} AND open = 1)"
        );
        if tasks.is_empty()
            || (hindrance == Hindrance::Failure && !self.value::<bool>(any_stopped, [])?)
        {
            return Ok(None);
        }
        let tasks = set_of(tasks);
        let Some(stuck) = self.column::<TaskId>(&upwards, [&tasks])?.pop() else {
            return Ok(None);
        };
        let waiting = self.column(&downwards, params![stuck, tasks])?.pop();
        Ok(waiting.map(|waiting| (stuck, waiting)))
    }

    /// Whether a selected task is new, and each task that it waits for, directly or not, is held or
    /// can be claimed in its turn. It goes up to the tasks that cannot, and then down from those.
    pub fn any_coming_unblocked(&self, selection: &Selection) -> Result<bool> {
        let by_open = self.indexed_by("tasks_open");
        let (terms, values) = self.selected(selection);
        let sql = format!(
            "WITH RECURSIVE
               blocked (id) AS MATERIALIZED (SELECT id FROM tasks {by_open} WHERE {OPEN} AND {IN_LINE} {terms}),
               above (id, stopped) AS (
                 SELECT id, 0 FROM blocked UNION
                 SELECT sign * tasks.id,
                   CASE WHEN sign = -1 OR {} THEN 0 ELSE 1 END
                 {} AND stopped = 0),
               below (id) AS (
                 SELECT id FROM above WHERE stopped = 1 UNION SELECT sign * tasks.id {})
             SELECT EXISTS (SELECT id FROM blocked EXCEPT SELECT id FROM below)",
            underway(),
            step_up(Along::Waits),
            step_down(Along::Waits, IN_LINE)
        );
        self.value(&sql, &values[..])
    }
}
