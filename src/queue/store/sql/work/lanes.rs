//! `lane_names`, `lanes` and `rated_claims`. Only a lane that has a control has a row in `lanes`.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Lane, NO_LANE, Name, Rate};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{Param, Params, names_of, params, set_of};
use crate::queue::store::terms::TIMED;
use crate::time::{Span, Timestamp};

/// A claimer that read the clock before it got its lane still finds the claims of its own window.
const KEPT_PAST_THE_WINDOW: Span = Span::MINUTE;

impl Store {
    pub fn lane_names(&self) -> Result<Vec<Name>> {
        self.column("SELECT name FROM lane_names ORDER BY name", [])
    }

    /// The `names` that were ever saved.
    pub fn known_lanes(&self, names: &[Name]) -> Result<Vec<Name>> {
        let in_set = self.in_set(1);
        let sql = format!("SELECT name FROM lane_names WHERE name {in_set}");
        self.column(&sql, [set_of(names)])
    }

    pub fn save_lane_names<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<()> {
        let rows = BTreeSet::from_iter(names).into_iter();
        let rows = rows.map(|name| Ok(vec![name.param()]));
        self.insert_rows("lane_names", &["name"], OnConflict::Skip, rows)
    }

    pub fn lanes_named(&self, names: &[Name], now: Timestamp) -> Result<Vec<Lane>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (among, names) = self.among(names);
        self.lanes_where(&format!("WHERE name {among}"), [names], now)
    }

    pub fn lanes(&self, now: Timestamp) -> Result<Vec<Lane>> {
        self.lanes_where("ORDER BY name", [], now)
    }

    /// The lanes that time alone can open: among `names`, or among all if that is empty.
    pub fn timed_lanes(&self, names: &[Name], now: Timestamp) -> Result<Vec<Lane>> {
        let in_set = self.in_set(1);
        if names.is_empty() {
            return self.lanes_where(&format!("WHERE {TIMED}"), [], now);
        }
        let clauses = format!("WHERE {TIMED} AND name {in_set}");
        self.lanes_where(&clauses, [set_of(names)], now)
    }

    /// As `lanes_named`, and it keeps others from claiming in the lanes that have a limit or a rate,
    /// until this transaction ends.
    pub fn lock_lanes(&self, names: &[Name], now: Timestamp) -> Result<Vec<Lane>> {
        if !names.is_empty() {
            self.backend.lock_lanes(names)?;
        }
        self.lanes_named(names, now)
    }

    pub fn save_lane(&self, lane: &Lane, now: Timestamp) -> Result<()> {
        self.save_lane_names([&lane.name])?;
        if lane.rate.is_none() {
            self.execute("DELETE FROM rated_claims WHERE lane = $1", [&lane.name])?;
        }
        if lane.is_restricted(now) {
            let (columns, row) = (names_of::<Lane>(), self.encode(lane));
            return self.insert_rows("lanes", &columns, OnConflict::Replace, [row]);
        }
        self.execute("DELETE FROM lanes WHERE name = $1", [&lane.name])
    }

    fn lanes_where(&self, clauses: &str, params: impl Params, now: Timestamp) -> Result<Vec<Lane>> {
        let mut lanes: Vec<Lane> = self.records(&format!("lanes {clauses}"), params)?;
        let counted = lanes
            .iter_mut()
            .filter(|lane| lane.limit.is_some() || lane.rate.is_some());
        self.add_usage(counted.collect(), now)?;
        Ok(lanes)
    }

    /// A lane's usage costs a few seeks, however many tasks the lane has.
    fn add_usage(&self, mut lanes: Vec<&mut Lane>, now: Timestamp) -> Result<()> {
        let in_set = self.in_set(2);
        if lanes.is_empty() {
            return Ok(());
        }
        lanes.sort_by(|one, other| one.name.cmp(&other.name));
        let sql = format!("SELECT
               (SELECT CAST(coalesce(sum(tasks), 0) AS BIGINT) FROM counts
                 WHERE lane IN (name, CASE name WHEN $3 THEN '' END) AND status IN ('claimed', 'in_progress')),
               (SELECT at FROM rated_claims WHERE lane = name AND at >= $1 - rate_ms ORDER BY at LIMIT 1),
               (SELECT number FROM rated_claims WHERE lane = name ORDER BY at DESC, number DESC LIMIT 1) + 1 -
               (SELECT number FROM rated_claims WHERE lane = name AND at >= $1 - rate_ms ORDER BY at, number LIMIT 1)
             FROM lanes WHERE name {in_set} ORDER BY name");
        let usage = self.all(
            &sql,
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
        let sql = "INSERT INTO rated_claims (lane, at, number) VALUES ($1,
            coalesce((SELECT max(at) FROM rated_claims WHERE lane = $1 AND at > $2), $2),
            coalesce((SELECT number FROM rated_claims WHERE lane = $1 ORDER BY at DESC, number DESC LIMIT 1), 0) + 1)";
        self.execute(sql, params![lane, now])?;
        let sql = "DELETE FROM rated_claims WHERE lane = $1 AND at < $2";
        self.execute(sql, params![lane, now - rate.per - KEPT_PAST_THE_WINDOW])
    }
}
