//! Finding ready tasks without reading any that cannot run.
//!
//! Each index of ready tasks holds them in claim order within a group: a pool, a pool's lane, or a
//! pool's type and lane. A search reads the start of each group that it wants, and no further than
//! could matter. It steps from lane to lane only when it must pass over one that is shut.

use super::lanes::stored_lanes;
use super::shortlist::Shortlist;
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Name, Priority, TaskId};
use crate::queue::store::Search;
use crate::queue::store::Store;
use crate::queue::store::columns::pool_key;
use crate::queue::store::query::{Param, Row, set_of};
use crate::queue::store::sql::values::unless_blank;
use crate::time::Timestamp;

/// The terms of the indexes, which a query must spell the same to use one.
pub const READY: &str = "pool IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL AND (mutex = '' OR up_next = 1)";

/// How many tasks of shut lanes a search for anything reads before it goes lane by lane.
const MOST_PASSED_OVER: usize = 32;
/// How many more tasks are listed than are wanted, where other claimers may have locked the first.
const SPARE: usize = 32;

/// Ready tasks that an index holds in claim order. `None` is any type or lane, and `''` is none.
#[derive(Clone)]
pub struct Group {
    pub pool: String,
    pub kind: Option<String>,
    pub lane: Option<String>,
}

/// A task near the start of its group.
pub struct Head {
    pub id: TaskId,
    pub priority: Priority,
    pub lane: Option<Name>,
}

pub struct FirstReady {
    pub lane: Option<Name>,
    pub created_at: Timestamp,
    pub task: TaskId,
}

impl Head {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            priority: row.get(1)?,
            lane: unless_blank(row.get(2)?),
        })
    }
}

impl Group {
    pub fn named_by(search: &Search) -> Vec<Self> {
        let each_or_any = |names: &[Name]| match names {
            [] => vec![None],
            names => names.iter().map(|name| Some(name.to_string())).collect(),
        };
        let (kinds, lanes) = (
            each_or_any(&search.wanted.kinds),
            each_or_any(&stored_lanes(&search.wanted.lanes)),
        );
        let mut groups = Vec::new();
        for pool in search.pools.iter().map(pool_key) {
            for kind in &kinds {
                for lane in &lanes {
                    groups.push(Self {
                        pool: pool.clone(),
                        kind: kind.clone(),
                        lane: lane.clone(),
                    });
                }
            }
        }
        groups
    }

    /// What follows `FROM` to give its tasks, and what that binds. A group of a type needs a lane.
    pub fn source(&self) -> (String, Vec<&String>) {
        let (index, terms) = match (&self.kind, &self.lane) {
            (Some(_), _) => (
                "tasks_ready_type",
                "AND type != '' AND type = ? AND lane = ?",
            ),
            (None, Some(_)) => ("tasks_ready_lane", "AND lane = ?"),
            (None, None) => ("tasks_ready", ""),
        };
        let values = [&self.pool].into_iter().chain(&self.kind).chain(&self.lane);
        (
            format!("tasks INDEXED BY {index} WHERE {READY} AND pool = ? {terms}"),
            values.collect(),
        )
    }
}

impl Store {
    /// In claim order. Each group keeps to its lane's room, but several groups together may pass it,
    /// or share a mutex, so the caller still judges each task.
    pub fn ready_ids(&self, search: &Search) -> Result<Vec<TaskId>> {
        let foreseen = self.foreseen.borrow_mut().heads.take();
        if let Some(groups) = foreseen {
            let mut list = Shortlist::new(self, search, search.most);
            list.weigh(groups, 0)?;
            return Ok(list.into_ids());
        }
        let among_writers = self.among_writers();
        let spare = if among_writers.is_some() { SPARE } else { 0 };
        let mut list = Shortlist::new(self, search, search.most + spare);
        let mut groups = Group::named_by(search);
        let takes_anything = groups
            .iter()
            .all(|group| group.kind.is_none() && group.lane.is_none());
        if takes_anything && !search.wanted.fair {
            let mut gave_up = self
                .read_groups(&mut list, &groups, MOST_PASSED_OVER)?
                .into_iter();
            groups.retain(|_| gave_up.next() == Some(true));
        }
        self.read_groups(&mut list, &self.by_lane_too(groups)?, 0)?;
        match among_writers {
            Some(postgres) => postgres.lock_first(&list.into_ids(), search.most),
            None => Ok(list.into_ids()),
        }
    }

    /// For each group, whether the list gave up on it, having met more than `patience` tasks that
    /// their lanes shut out.
    fn read_groups(
        &self,
        list: &mut Shortlist,
        groups: &[Group],
        patience: usize,
    ) -> Result<Vec<bool>> {
        if let Some(postgres) = self.postgres().filter(|_| !groups.is_empty()) {
            let heads =
                postgres.heads(groups, list.most + patience + 1, &list.search.wanted.except)?;
            return list.weigh(heads, patience);
        }
        let mut gave_up = Vec::new();
        for group in groups {
            let (source, values) = group.source();
            let sql = format!("SELECT id, priority, lane FROM {source} ORDER BY priority DESC, id");
            let mut reading = list.start_group(patience);
            self.scan(&sql, &values[..], |row| reading.offer(Head::read(row)?))?;
            gave_up.push(reading.gave_up());
        }
        Ok(gave_up)
    }

    /// Splits each group of any lane into one for each lane that has ready tasks.
    fn by_lane_too(&self, groups: Vec<Group>) -> Result<Vec<Group>> {
        let mut split = Vec::new();
        for group in groups {
            let lanes = match (&group.lane, &group.kind) {
                (Some(lane), _) => vec![lane.clone()],
                (None, None) => {
                    self.distinct("lane", "tasks_ready_lane", "AND pool = ?1", &[&group.pool])?
                }
                (None, Some(kind)) => {
                    let terms = "AND type != '' AND pool = ?1 AND type = ?2";
                    self.distinct("lane", "tasks_ready_type", terms, &[&group.pool, kind])?
                }
            };
            split.extend(lanes.into_iter().map(|lane| Group {
                lane: Some(lane),
                ..group.clone()
            }));
        }
        Ok(split)
    }

    /// Each value of a column of an index of ready tasks, at one seek for each.
    fn distinct(
        &self,
        column: &str,
        index: &str,
        terms: &str,
        values: &[&dyn Param],
    ) -> Result<Vec<String>> {
        let lowest = |above: &str| {
            format!(
                "(SELECT {column} FROM tasks INDEXED BY {index} WHERE {READY} {terms} {above} \
                 ORDER BY {column} LIMIT 1)"
            )
        };
        let sql = format!(
            "WITH RECURSIVE steps (found) AS (
               SELECT {} UNION ALL SELECT {} FROM steps WHERE found IS NOT NULL)
             SELECT found FROM steps WHERE found IS NOT NULL",
            lowest(""),
            lowest(&format!("AND {column} > found"))
        );
        self.column(&sql, values)
    }

    /// The first ready task of each pool, lane and priority.
    pub fn first_ready(&self, now: Timestamp) -> Result<Vec<FirstReady>> {
        let read = |row: &Row| {
            Ok(FirstReady {
                lane: unless_blank(row.get(0)?),
                created_at: row.get(1)?,
                task: row.get(2)?,
            })
        };
        // A read cannot wake the tasks that have fallen due, so they are looked up where they sleep.
        let mut first = self.all(
            "SELECT lane, min(created_at), min(id) FROM tasks INDEXED BY tasks_waking \
             WHERE wake_at <= ? AND pool IS NOT NULL AND open_prerequisites = 0 GROUP BY lane",
            [now],
            read,
        )?;
        let sql = format!(
            "SELECT lane, created_at, id FROM tasks WHERE id IN (
               SELECT (SELECT id FROM tasks INDEXED BY tasks_ready_lane WHERE {READY} AND pool = ?1
                 AND lane = lanes.value AND priority = priorities.value ORDER BY id LIMIT 1)
               FROM (SELECT value FROM json_each(?2)) AS lanes, (SELECT value FROM json_each(?3)) AS priorities)"
        );
        let priorities: Vec<i64> = Priority::ALL
            .iter()
            .map(|priority| *priority as i64)
            .collect();
        for pool in self.distinct("pool", "tasks_ready", "", &[])? {
            let lanes = self.distinct("lane", "tasks_ready_lane", "AND pool = ?1", &[&pool])?;
            let values = [pool.param(), set_of(&lanes), set_of(&priorities)];
            first.append(&mut self.all(&sql, &values[..], read)?);
        }
        Ok(first)
    }
}
