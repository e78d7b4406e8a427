//! `lane_names`, `lanes` and `rated_claims`. Only a lane that has a control has a row in `lanes`.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Lane, NO_LANE, Name, Rate};
use crate::queue::store::Store;
use crate::queue::store::query::{Param, Params, params, set_of};
use crate::time::{Span, Timestamp};

/// Of the lanes that time alone can open.
pub const TIMED: &str = "(rate_claims IS NOT NULL OR paused_until IS NOT NULL)";

/// A claimer that read the clock before it got its lane still finds the claims of its own window.
const KEPT_PAST_THE_WINDOW: Span = Span::MINUTE;

/// The values of `tasks.lane` that `names` select. A task with no lane has '' there.
pub fn stored_lanes(names: &[Name]) -> Vec<Name> {
    let blank = names.contains(&NO_LANE).then(|| Name::trusted(""));
    names.iter().cloned().chain(blank).collect()
}

impl Store {
    pub fn lane_names(&self) -> Result<Vec<Name>> {
        self.column("SELECT name FROM lane_names ORDER BY name", [])
    }

    /// Those of `names` that were ever saved.
    pub fn known_lanes(&self, names: &[Name]) -> Result<Vec<Name>> {
        let sql = "SELECT name FROM lane_names WHERE name IN (SELECT value FROM json_each(?))";
        self.column(sql, [set_of(names)])
    }

    pub fn save_lane_names<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<()> {
        let rows = BTreeSet::from_iter(names).into_iter();
        let rows = rows.map(|name| Ok(vec![name.param()]));
        self.upsert_rows("lane_names", &["name"], "ON CONFLICT DO NOTHING", rows)
    }

    pub fn lane(&self, name: &Name, now: Timestamp) -> Result<Option<Lane>> {
        Ok(self.lanes_named(std::slice::from_ref(name), now)?.pop())
    }

    pub fn lanes_named(&self, names: &[Name], now: Timestamp) -> Result<Vec<Lane>> {
        match names {
            names if self.have_no_controls(names) => Ok(Vec::new()),
            [name] => self.lanes_where("WHERE name = ?", [name], now),
            names => self.lanes_where(
                "WHERE name IN (SELECT value FROM json_each(?))",
                [set_of(names)],
                now,
            ),
        }
    }

    fn have_no_controls(&self, names: &[Name]) -> bool {
        let foreseen = self.foreseen.borrow();
        names
            .iter()
            .all(|name| foreseen.lanes_without_controls.contains(name))
    }

    pub fn lanes(&self, now: Timestamp) -> Result<Vec<Lane>> {
        self.lanes_where("ORDER BY name", [], now)
    }

    /// Those that time alone can open: among `names`, or among all if that is empty.
    pub fn timed_lanes(&self, names: &[Name], now: Timestamp) -> Result<Vec<Lane>> {
        if self.foreseen.borrow().no_lane_is_timed {
            return Ok(Vec::new());
        }
        if names.is_empty() {
            return self.lanes_where(&format!("WHERE {TIMED}"), [], now);
        }
        let clauses = format!("WHERE {TIMED} AND name IN (SELECT value FROM json_each(?))");
        self.lanes_where(&clauses, [set_of(names)], now)
    }

    /// Keeps others from claiming in those that have a limit or a rate, until this transaction ends.
    pub fn lock_lanes(&self, names: &[Name]) -> Result<()> {
        match self.among_writers() {
            Some(postgres) if !self.have_no_controls(names) => postgres.lock_lanes(names),
            _ => Ok(()),
        }
    }

    pub fn save_lane(&self, lane: &Lane, now: Timestamp) -> Result<()> {
        self.save_lane_names([&lane.name])?;
        if lane.rate.is_none() {
            self.execute("DELETE FROM rated_claims WHERE lane = ?", [&lane.name])?;
        }
        if lane.is_restricted(now) {
            return self.insert_records("REPLACE INTO lanes", std::slice::from_ref(lane));
        }
        self.execute("DELETE FROM lanes WHERE name = ?", [&lane.name])
    }

    fn lanes_where(&self, clauses: &str, params: impl Params, now: Timestamp) -> Result<Vec<Lane>> {
        let mut lanes: Vec<Lane> = self.records(&format!("lanes {clauses}"), params)?;
        let counted = lanes
            .iter_mut()
            .filter(|lane| lane.limit.is_some() || lane.rate.is_some());
        self.add_usage(counted.collect(), now)?;
        Ok(lanes)
    }

    /// It costs a few seeks for each lane, however many tasks that has.
    fn add_usage(&self, mut lanes: Vec<&mut Lane>, now: Timestamp) -> Result<()> {
        if lanes.is_empty() {
            return Ok(());
        }
        lanes.sort_by(|one, other| one.name.cmp(&other.name));
        let usage = self.all(
            "SELECT
               (SELECT CAST(coalesce(sum(tasks), 0) AS BIGINT) FROM counts
                 WHERE lane IN (name, CASE name WHEN ?3 THEN '' END) AND status IN ('claimed', 'in_progress')),
               (SELECT at FROM rated_claims WHERE lane = name AND at >= ?1 - rate_ms ORDER BY at LIMIT 1),
               (SELECT number FROM rated_claims WHERE lane = name ORDER BY at DESC, number DESC LIMIT 1) + 1 -
               (SELECT number FROM rated_claims WHERE lane = name AND at >= ?1 - rate_ms ORDER BY at, number LIMIT 1)
             FROM lanes WHERE name IN (SELECT value FROM json_each(?2)) ORDER BY name",
            params![now, set_of(lanes.iter().map(|lane| &lane.name)), *NO_LANE],
            |row| Ok((row.get::<i64>(0)?, row.get(1)?, row.get::<Option<u32>>(2)?)),
        )?;
        for (lane, (held, oldest_recent, recent)) in lanes.into_iter().zip(usage) {
            let held = held + self.tallies.borrow().change_in_held(&lane.name);
            lane.usage.held = u32::try_from(held).unwrap_or(0);
            lane.usage.recent = recent.unwrap_or(0);
            lane.usage.oldest_recent = oldest_recent;
        }
        Ok(())
    }

    pub fn count_rated_claim(&self, lane: &Name, rate: Rate, now: Timestamp) -> Result<()> {
        // The times must rise with the numbers, even if the clock goes back.
        self.execute(
            "INSERT INTO rated_claims (lane, at, number) VALUES (?1,
               coalesce((SELECT max(at) FROM rated_claims WHERE lane = ?1 AND at > ?2), ?2),
               coalesce((SELECT number FROM rated_claims WHERE lane = ?1 ORDER BY at DESC, number DESC LIMIT 1), 0) + 1)",
            params![lane, now],
        )?;
        self.execute(
            "DELETE FROM rated_claims WHERE lane = ? AND at < ?",
            params![lane, now - rate.per - KEPT_PAST_THE_WINDOW],
        )
    }
}
