//! `purges`, which says when each keeper's next step is due, and the questions that a step asks.

use crate::error::Result;
use crate::model::{Keeper, NO_LANE, Name, Schedule, Task, TaskId};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{Param, Value, params, set_of, unless_blank};
use crate::queue::store::terms::{OF_SCHEDULE, UNFINISHED};
use crate::time::{Span, Timestamp};

fn stored(keeper: &Keeper) -> Value<'_> {
    match keeper {
        Keeper::Lanes => "".param(),
        Keeper::Schedule(name) => name.param(),
    }
}

impl Store {
    pub fn lane_keeps(&self) -> Result<Vec<(Name, Span)>> {
        let sql = "SELECT name, keep FROM lane_names WHERE keep IS NOT NULL";
        self.pairs(sql, [])
    }

    pub fn set_lane_keep(&self, lane: &Name, keep: Option<Span>) -> Result<()> {
        let sql = "UPDATE lane_names SET keep = $1 WHERE name = $2";
        self.execute(sql, params![keep, lane])
    }

    /// Every keeper that has a keep has a step planned.
    pub fn keepers(&self) -> Result<Vec<Keeper>> {
        self.keepers_from("SELECT DISTINCT schedule FROM purges", &[])
    }

    pub fn first_due_keeper(&self, now: Timestamp) -> Result<Option<Keeper>> {
        let sql = "SELECT schedule FROM purges WHERE due_at <= $1 ORDER BY due_at LIMIT 1";
        Ok(self.keepers_from(sql, &[now.param()])?.pop())
    }

    fn keepers_from(&self, sql: &str, values: &[Value]) -> Result<Vec<Keeper>> {
        self.all(sql, values, |row| {
            Ok(unless_blank(row.get(0)?).map_or(Keeper::Lanes, Keeper::Schedule))
        })
    }

    /// This only adds a row, so writers that end runs at the same time do not wait for each other.
    pub fn plan_purge(&self, keeper: &Keeper, due: Timestamp, place: i64) -> Result<()> {
        let row = vec![due.param(), stored(keeper), Value::Integer(place)];
        let columns = ["due_at", "schedule", "place"];
        self.insert_rows("purges", &columns, OnConflict::Skip, [Ok(row)])
    }

    /// Removes the keeper's planned steps, and returns the furthest place that one was to start from.
    pub fn take_planned_purges(&self, keeper: &Keeper) -> Result<i64> {
        let sql = "DELETE FROM purges WHERE schedule = $1 RETURNING place";
        let places = self.execute_returning(sql, &[stored(keeper)][..], |row| row.get(0))?;
        Ok(places.into_iter().max().unwrap_or(0))
    }

    /// The task that is `count` places after the id `after`, if there are that many.
    pub fn task_id_beyond(&self, after: TaskId, count: u32) -> Result<Option<TaskId>> {
        let sql = "SELECT id FROM tasks WHERE id > $1 ORDER BY id LIMIT 1 OFFSET $2";
        self.first(sql, params![after, count - 1], |row| row.get(0))
    }

    /// The first `most` finished tasks from after one id up to another that have no key, and have
    /// not changed for as long as their lane keeps them.
    pub fn outdated_in_lanes(
        &self,
        (after, last): (TaskId, TaskId),
        now: Timestamp,
        most: u32,
    ) -> Result<Vec<Task>> {
        let clauses = format!(
            "WHERE id > $1 AND id <= $2 AND NOT {UNFINISHED} AND coalesce(key, '') = '' AND updated_at + \
               (SELECT keep FROM lane_names WHERE name = coalesce(nullif(lane, ''), $3)) <= $4 \
             ORDER BY id LIMIT $5"
        );
        self.all_tasks(&clauses, params![after, last, *NO_LANE, now, most])
    }

    /// The latest slot before the `count` latest runs. Runs count from the latest one that has ended,
    /// so that those which are underway push none out.
    pub fn slot_before_latest_runs(
        &self,
        schedule: &Schedule,
        count: u32,
    ) -> Result<Option<Timestamp>> {
        let by_schedule = self.indexed_by("tasks_schedule");
        let own = format!("tasks {by_schedule} WHERE {OF_SCHEDULE} AND slot >= $3");
        let sql = format!(
            "SELECT DISTINCT slot FROM {own} AND slot <= (SELECT slot FROM {own} GROUP BY slot \
               HAVING count(*) FILTER (WHERE {UNFINISHED} AND status != 'failed') = 0 \
               ORDER BY slot DESC LIMIT 1) \
             ORDER BY slot DESC LIMIT 1 OFFSET $4"
        );
        let creator = self.find_account_id(&schedule.creator)?;
        let values = params![schedule.name, creator, schedule.first_own_slot(), count];
        self.first(&sql, values, |row| row.get(0))
    }

    /// The schedule's tasks from one slot up to another, in the order of their slots. It ends with the
    /// run that makes them `enough`.
    pub fn tasks_of_runs(
        &self,
        schedule: &Schedule,
        (first, last): (Timestamp, Timestamp),
        enough: u32,
    ) -> Result<Vec<Task>> {
        let by_schedule = self.indexed_by("tasks_schedule");
        let own = format!("{by_schedule} WHERE {OF_SCHEDULE} AND slot >= $3");
        let clauses = format!(
            "{own} AND slot <= coalesce(
               (SELECT slot FROM tasks {own} AND slot <= $4 ORDER BY slot LIMIT 1 OFFSET $5), $4)
             ORDER BY slot, id"
        );
        let creator = self.find_account_id(&schedule.creator)?;
        let first = first.max(schedule.first_own_slot());
        let values = params![schedule.name, creator, first, last, enough - 1];
        self.all_tasks(&clauses, values)
    }

    /// The `tasks` that an undelivered notice tells of, or that an unfinished task needs: as one that it
    /// waits for in any way, as an ancestor or as a descendant. One of `tasks` needs none.
    pub fn needed_among(&self, tasks: &[TaskId]) -> Result<Vec<TaskId>> {
        let (set, in_set) = (self.set_table(1), self.in_set(1));
        let by_parent = self.indexed_by("tasks_parent");
        let is_needy = |id: &str| {
            format!(
                "(SELECT 1 FROM tasks WHERE id = {id} AND {UNFINISHED} AND NOT (id {in_set})) = 1"
            )
        };
        let (needy_waiter, needy_relative) = (is_needy("edges.task"), is_needy("relative"));
        let sql = format!(
            "WITH RECURSIVE
               above (origin, relative) AS (SELECT value, value FROM {set} UNION
                 SELECT origin, (SELECT parent FROM tasks WHERE id = relative) FROM above
                 WHERE relative IS NOT NULL),
               below (origin, relative) AS (SELECT value, value FROM {set} UNION
                 SELECT origin, id FROM below CROSS JOIN tasks {by_parent} WHERE parent = relative)
             SELECT origin FROM above WHERE {needy_relative}
             UNION SELECT origin FROM below WHERE {needy_relative}
             UNION SELECT prerequisite FROM edges WHERE prerequisite {in_set} AND {needy_waiter}
             UNION SELECT task FROM outbox WHERE task {in_set}"
        );
        self.column(&sql, [set_of(tasks)])
    }

    /// Deletes the notices up to `time` that are about the schedule itself and have been read.
    pub fn delete_old_notices_of(&self, schedule: &Name, time: Timestamp) -> Result<()> {
        let sql =
            "DELETE FROM notices WHERE task IS NULL AND read = 1 AND schedule = $1 AND at <= $2";
        self.execute(sql, params![schedule, time])
    }
}
