//! The best ready tasks that a search has met so far.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::ready::Head;
use crate::error::Result;
use crate::model::{Name, Priority, TaskId, lane_name};
use crate::queue::store::Search;
use crate::queue::store::Store;
use crate::queue::store::sql::values::name_or_blank;

/// The lowest is claimed first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    priority: Reverse<Priority>,
    /// Where lanes take turns: the round, whether the lane has had its turn, and the lane.
    turn: Option<(usize, bool, Option<Name>)>,
    id: TaskId,
}

pub struct Shortlist<'a> {
    store: &'a Store,
    pub search: &'a Search<'a>,
    pub most: usize,
    except: HashSet<TaskId>,
    room: HashMap<Name, u32>,
    best: BTreeSet<Rank>,
}

/// One group, as its tasks are offered in claim order.
pub struct Reading<'list, 'a> {
    list: &'list mut Shortlist<'a>,
    patience: usize,
    passed_over: usize,
    taken: HashMap<Option<Name>, u32>,
    /// The last task's priority, and how many of that priority came before it.
    round: Option<(Priority, usize)>,
}

impl<'a> Shortlist<'a> {
    pub fn new(store: &'a Store, search: &'a Search<'a>, most: usize) -> Self {
        let except = search.wanted.except.iter().copied().collect();
        Self {
            store,
            search,
            most,
            except,
            room: HashMap::new(),
            best: BTreeSet::new(),
        }
    }

    pub fn into_ids(self) -> Vec<TaskId> {
        self.best.into_iter().map(|rank| rank.id).collect()
    }

    /// It gives up on the group after more than `patience` tasks that their lanes shut out.
    pub fn start_group(&mut self, patience: usize) -> Reading<'_, 'a> {
        Reading {
            list: self,
            patience,
            passed_over: 0,
            taken: HashMap::new(),
            round: None,
        }
    }

    /// For groups that are in memory. Says of each whether it gave up.
    pub fn weigh(&mut self, groups: Vec<Vec<Head>>, patience: usize) -> Result<Vec<bool>> {
        let lanes = groups
            .iter()
            .flatten()
            .map(|head| lane_name(head.lane.as_ref()).clone());
        self.learn_room(&Vec::from_iter(BTreeSet::from_iter(lanes)))?;
        let mut gave_up = Vec::new();
        for heads in groups {
            let mut reading = self.start_group(patience);
            for head in heads {
                if !reading.offer(head)? {
                    break;
                }
            }
            gave_up.push(reading.gave_up());
        }
        Ok(gave_up)
    }

    fn learn_room(&mut self, names: &[Name]) -> Result<()> {
        let now = self.search.now;
        self.room
            .extend(names.iter().map(|name| (name.clone(), u32::MAX)));
        for lane in self.store.lanes_named(names, now)? {
            self.room.insert(lane.name.clone(), lane.room(now));
        }
        Ok(())
    }

    fn room(&mut self, lane: Option<&Name>) -> Result<u32> {
        let name = lane_name(lane);
        if !self.room.contains_key(name) {
            self.learn_room(std::slice::from_ref(name))?;
        }
        Ok(self.room.get(name).copied().unwrap_or(u32::MAX))
    }
}

impl Reading<'_, '_> {
    /// Returns whether a later task of the group could still matter.
    pub fn offer(&mut self, Head { id, priority, lane }: Head) -> Result<bool> {
        let list = &mut *self.list;
        if list.except.contains(&id) {
            return Ok(true);
        }
        let round = match self.round {
            Some((previous, round)) if previous == priority => round + 1,
            _ => 0,
        };
        self.round = Some((priority, round));
        let has_had_turn = name_or_blank(lane.as_ref()) <= name_or_blank(list.search.last_lane);
        let turn = list
            .search
            .wanted
            .fair
            .then(|| (round, has_had_turn, lane.clone()));
        let rank = Rank {
            priority: Reverse(priority),
            turn,
            id,
        };
        if list.best.len() >= list.most && list.best.last().is_none_or(|worst| rank > *worst) {
            return Ok(false);
        }
        let room = list.room(lane.as_ref())?;
        let taken = self.taken.entry(lane).or_default();
        if *taken >= room {
            self.passed_over += 1;
            return Ok(!self.gave_up());
        }
        *taken += 1;
        list.best.insert(rank);
        if list.best.len() > list.most {
            list.best.pop_last();
        }
        Ok(true)
    }

    pub fn gave_up(&self) -> bool {
        self.passed_over > self.patience
    }
}
