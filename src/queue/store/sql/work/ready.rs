//! Finding ready tasks without reading any that cannot run, and loading a worker's turn.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Candidate, Name, Offer, OfferedGroup, Priority, TaskId, lane_name};
use crate::queue::store::Store;
use crate::queue::store::columns::{Param, Row, pool_key, set_of, unless_blank};
use crate::queue::store::ready::{
    Briefing, CANDIDATE, Group, MOST_RETURNED, Reach, Search, TurnQuery, TurnRows, read_candidate,
};
use crate::queue::store::terms::{READY, due_by};
use crate::time::Timestamp;

/// How many tasks of shut lanes a search reads before it goes lane by lane.
const MOST_PASSED_OVER: usize = 32;
/// A search reads up to so many groups in full, without first asking which of them matter.
const MANY_GROUPS: usize = 16;

pub struct FirstReady {
    pub lane: Option<Name>,
    pub created_at: Timestamp,
    pub task: TaskId,
}

impl FirstReady {
    pub(in crate::queue::store::sql) fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            lane: unless_blank(row.get(0)?),
            created_at: row.get(1)?,
            task: row.get(2)?,
        })
    }
}

impl Store {
    /// A turn's rows by ordinary queries, where the backend did not send them along with BEGIN.
    pub fn turn_rows(&self, query: &TurnQuery, now: Timestamp) -> Result<TurnRows> {
        let mut rows = TurnRows {
            tasks: self.tasks(query.tasks)?,
            have_dependents: !self.with_dependents(query.tasks)?.is_empty(),
            ..TurnRows::default()
        };
        let outlook = "(SELECT stays FROM workers WHERE id = $1)";
        (rows.next_deadline, rows.outlook) = self.next_deadline_and(outlook, [query.worker])?;
        // The outcome of a task that has dependents or a mutex changes what is ready, and spoils an offer.
        let frees_others =
            rows.have_dependents || rows.tasks.iter().any(|task| task.mutex.is_some());
        if let Some(search) = query.search.as_ref().filter(|_| !frees_others) {
            rows.offer = Some(self.offer(search, Reach::Least, now)?);
        }
        Ok(rows)
    }

    pub fn briefings(
        &self,
        tasks: &[TaskId],
        most_text_bytes: Option<usize>,
    ) -> Result<Vec<(TaskId, Briefing)>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let (members, ids) = self.table_of(tasks);
        let sql = format!(
            "SELECT {}, value FROM {members} LEFT JOIN task_texts AS texts ON texts.task = value",
            Briefing::columns("value", most_text_bytes)
        );
        self.all(&sql, [ids], |row| {
            Ok((
                row.get(Briefing::WIDTH)?,
                Briefing::read(self.decode(row)?, row)?,
            ))
        })
    }

    /// The first tasks of each group that the search wants, and their lanes. It locks nothing.
    pub fn offer(&self, search: &Search, reach: Reach, now: Timestamp) -> Result<Offer> {
        let wanted = search.wanted;
        // Lanes can take turns only if each is a group, and a type's index goes lane by lane.
        let is_by_lane = reach == Reach::LaneByLane
            || wanted.fair
            || !wanted.kinds.is_empty()
            || !wanted.lanes.is_empty();
        let mut groups = search.groups();
        if is_by_lane {
            groups = self.split_by_lane(groups)?;
        }
        let depth = match reach {
            Reach::Further if !is_by_lane => search.most + MOST_PASSED_OVER,
            _ => search.most,
        };
        // Few of very many lanes can matter, so their first tasks are read before any second.
        let is_wide = is_by_lane && depth > 1 && groups.len() > depth.max(MANY_GROUPS);
        let found =
            (self.backend).candidates(&groups, if is_wide { 1 } else { depth }, &wanted.except)?;
        let returned = self.returned(search)?;
        let tasks = found.iter().flat_map(|group| &group.tasks).chain(&returned);
        let lanes = BTreeSet::from_iter(tasks.map(|task| lane_name(task.lane.as_ref()).clone()));
        let lanes = self.lanes_named(&Vec::from_iter(lanes), now)?;
        let mut offer = Offer {
            groups: found,
            is_by_lane,
            lanes,
        };
        if is_wide {
            let places = offer.best_groups(depth, now);
            let best = Vec::from_iter(places.iter().map(|place| groups[*place].clone()));
            let deeper = self.backend.candidates(&best, depth, &wanted.except)?;
            for (place, group) in places.into_iter().zip(deeper) {
                offer.groups[place] = group;
            }
        }
        (offer.groups).extend(returned.into_iter().map(OfferedGroup::returned));
        Ok(offer)
    }

    /// The ready tasks that have come back to the claimer, and that it wants, in claim order.
    pub fn returned(&self, search: &Search) -> Result<Vec<Candidate>> {
        let Some(claimer) = self.find_account_id(search.claimer)? else {
            return Ok(Vec::new());
        };
        let sql = format!(
            "SELECT {CANDIDATE}, type, pool FROM tasks {} WHERE returned_to = $1 AND {READY} \
             ORDER BY priority DESC, id LIMIT {MOST_RETURNED}",
            self.indexed_by("tasks_returned")
        );
        let found = self.all(&sql, [claimer], |row| {
            let (task, kind) = (read_candidate(row)?, unless_blank(row.get(4)?));
            let pool: String = row.get(5)?;
            let is_wanted = search.wanted.accepts(task.lane.as_ref(), kind.as_ref())
                && !search.wanted.except.contains(&task.id)
                && search.pools.iter().any(|own| pool_key(own) == pool);
            Ok(is_wanted.then_some(task))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Locks the first `most` of `ids` that are still ready and that nobody else has locked.
    pub fn lock_ready(&self, ids: &[TaskId], most: usize) -> Result<Vec<TaskId>> {
        self.backend.lock_ready(ids, most)
    }

    /// Splits each group of any lane into one for each lane that has ready tasks.
    fn split_by_lane(&self, groups: Vec<Group>) -> Result<Vec<Group>> {
        let mut split = Vec::new();
        for group in groups {
            let lanes = match (&group.lane, &group.kind) {
                (Some(lane), _) => vec![lane.clone()],
                (None, None) => {
                    self.distinct("lane", "tasks_ready_lane", "AND pool = $1", &[&group.pool])?
                }
                (None, Some(kind)) => {
                    let terms = "AND type != '' AND pool = $1 AND type = $2";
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
        let index = self.indexed_by(index);
        let lowest = |above: &str| {
            format!(
                "(SELECT {column} FROM tasks {index} WHERE {READY} {terms} {above} \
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
        let by_ready_lane = self.indexed_by("tasks_ready_lane");
        let by_waking = self.indexed_by("tasks_waking");
        let (due, read) = (due_by("$1"), FirstReady::read);
        // A read cannot wake the tasks that have fallen due, so they are looked up where they sleep.
        let sql = format!(
            "SELECT lane, min(created_at), min(id) FROM tasks {by_waking} WHERE {due} GROUP BY lane"
        );
        let mut first = self.all(&sql, [now], read)?;
        let sql = format!(
            "SELECT lane, created_at, id FROM tasks WHERE id IN (
               SELECT (SELECT id FROM tasks {by_ready_lane} WHERE {READY} AND pool = $1
                 AND lane = lanes.value AND priority = priorities.value ORDER BY id LIMIT 1)
               FROM (SELECT value FROM {}) AS lanes, (SELECT value FROM {}) AS priorities)",
            self.set_table(2),
            self.set_table(3)
        );
        let priorities: Vec<i64> = Priority::ALL
            .iter()
            .map(|priority| *priority as i64)
            .collect();
        for pool in self.distinct("pool", "tasks_ready", "", &[])? {
            let lanes = self.distinct("lane", "tasks_ready_lane", "AND pool = $1", &[&pool])?;
            let values = [pool.param(), set_of(&lanes), set_of(&priorities)];
            first.append(&mut self.all(&sql, &values[..], read)?);
        }
        Ok(first)
    }
}
