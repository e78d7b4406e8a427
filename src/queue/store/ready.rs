//! What a store is asked about ready tasks, and what it answers.
//!
//! Each index of ready tasks holds them in claim order within a group: a pool, a pool's lane, or a
//! pool's type and lane. A search reads the start of each group that it wants, so it never reads a
//! task that cannot run.

use std::collections::HashMap;

use super::columns::{Columns, Row, names_of, pool_key, stored_lanes, unless_blank};
use crate::error::Result;
use crate::model::{
    Account, Candidate, Name, Offer, Outlook, Pool, Priority, Task, TaskId, Texts, Wanted, WorkerId,
};
use crate::time::Timestamp;

/// A search reads only so many of the tasks that have come back to its claimer. The rest wait their usual turn.
pub const MOST_RETURNED: usize = 200;
/// The columns that `read_candidate` reads.
pub const CANDIDATE: &str = "id, priority, lane, mutex";

pub fn read_candidate(row: &Row) -> Result<Candidate> {
    Ok(Candidate {
        id: row.get(0)?,
        priority: row.get(1)?,
        lane: unless_blank(row.get(2)?),
        mutex: unless_blank(row.get(3)?),
    })
}

/// A request for the best ready tasks.
pub struct Search<'a> {
    pub claimer: &'a Account,
    pub pools: Vec<Pool>,
    pub wanted: &'a Wanted,
    pub most: usize,
}

/// How much of the ready tasks an offer has.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The offer has as many as the search needs if nothing holds any back.
    Least,
    /// The offer also has a few more of each group, in case the first are in shut lanes.
    Further,
    /// The offer has the first of every lane, which costs a seek for each lane that has ready tasks.
    LaneByLane,
}

/// Ready tasks that an index holds in claim order. `None` is any type or lane, and `''` is none.
#[derive(Clone)]
pub struct Group {
    pub pool: String,
    pub kind: Option<String>,
    pub lane: Option<String>,
}

impl Search<'_> {
    /// The groups all name a type or none does, and likewise a lane.
    pub fn groups(&self) -> Vec<Group> {
        let each_or_any = |names: &[Name]| match names {
            [] => vec![None],
            names => names.iter().map(|name| Some(name.to_string())).collect(),
        };
        let kinds = each_or_any(&self.wanted.kinds);
        let lanes = each_or_any(&stored_lanes(&self.wanted.lanes));
        let mut groups = Vec::new();
        for pool in self.pools.iter().map(pool_key) {
            for kind in &kinds {
                groups.extend(lanes.iter().map(|lane| Group {
                    pool: pool.clone(),
                    kind: kind.clone(),
                    lane: lane.clone(),
                }));
            }
        }
        groups
    }
}

/// What a worker's turn loads.
pub struct TurnQuery<'a> {
    pub worker: WorkerId,
    /// The tasks that the worker reports on or renews.
    pub tasks: &'a [TaskId],
    /// `None` if the worker wants no task.
    pub search: Option<Search<'a>>,
    /// A briefing leaves out texts that are longer than this.
    pub most_text_bytes: Option<usize>,
    /// A store may then leave out older tasks of the bookmark's priority, and the leases' deadline.
    pub bookmark: Option<Bookmark>,
}

/// The last claim of a worker that is claiming ahead, from which its next turn can go on.
///
/// On a server, each task that has run leaves dead entries at the start of the indexes of ready tasks
/// and of leases, until the next vacuum. A busy worker's turns would spend most of their time on those.
#[derive(Clone, Copy)]
pub struct Bookmark {
    pub priority: Priority,
    pub task: TaskId,
    /// When a turn last read the indexes from their start.
    pub since: Timestamp,
}

/// The answer to a `TurnQuery`. Its tasks stay as they are until the transaction ends.
#[derive(Default)]
pub struct TurnRows {
    /// The query's tasks that still exist.
    pub tasks: Vec<Task>,
    /// Whether any task waits for one of the query's.
    pub have_dependents: bool,
    /// What the register has for the worker, if it is there.
    pub outlook: Option<Outlook>,
    /// When upkeep is next due.
    pub next_deadline: Option<Timestamp>,
    /// It is known that no lane has a rate or a pause that ends by itself.
    pub no_lane_is_timed: bool,
    /// `None` if the ready tasks take more than one look to find.
    pub offer: Option<Offer>,
    /// The offered tasks in full, and what their workers need. Both are empty where it is cheaper to
    /// load only the chosen tasks afterwards.
    pub offered: Vec<Task>,
    pub briefings: HashMap<TaskId, Briefing>,
    /// The offer may leave out a ready task: one that another transaction has locked, or that is
    /// before the bookmark.
    pub may_have_passed_over: bool,
}

/// What a worker needs of a task besides its row.
pub struct Briefing {
    /// `None` if the texts are too long to be loaded on the chance of a claim.
    pub texts: Option<Texts>,
    pub has_prerequisites: bool,
}

impl Briefing {
    pub const WIDTH: usize = Texts::WIDTH + 2;

    /// What `read` reads of the task `id`, from an outer join with its `task_texts` as `texts`.
    pub fn columns(id: &str, most_text_bytes: Option<usize>) -> String {
        let lengths = ["description", "payload", "result", "command"]
            .map(|text| format!("coalesce(octet_length({text}), 0)"));
        let fits = match most_text_bytes {
            Some(most) => format!("{} <= {most}", lengths.join(" + ")),
            None => "true".to_owned(),
        };
        let texts = (names_of::<Texts>().into_iter())
            .map(|name| format!("CASE WHEN {fits} THEN texts.{name} END"));
        format!(
            "{}, {fits}, (SELECT 1 FROM edges WHERE edges.task = {id} LIMIT 1) IS NOT NULL",
            Vec::from_iter(texts).join(", ")
        )
    }

    /// `row` starts with the `columns`, of which `texts` have been decoded.
    pub fn read(texts: Texts, row: &Row) -> Result<Self> {
        Ok(Self {
            texts: row.get::<bool>(Texts::WIDTH)?.then_some(texts),
            has_prerequisites: row.get(Texts::WIDTH + 1)?,
        })
    }
}
