//! Which ready tasks a claimer takes, and in what order.
//!
//! The highest priority goes first. Within a priority, a task that has come back to the claimer goes
//! first, and then the oldest. A claimer may ask that lanes take turns instead of the oldest going first.
//! A task is passed over if its lane has no room left, or if one that was chosen before it has the same mutex.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use crate::model::{Controls, Lane, Name, Priority, Task, TaskId, lane_name};
use crate::time::Timestamp;

/// A ready task, with the fields that decide whether it is next.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub id: TaskId,
    pub priority: Priority,
    pub lane: Option<Name>,
    pub mutex: Option<Name>,
}

impl Candidate {
    pub fn of(task: &Task) -> Self {
        Self {
            id: task.id,
            priority: task.priority,
            lane: task.lane.clone(),
            mutex: task.mutex.clone(),
        }
    }
}

/// The first of a group of ready tasks, by priority and then by age.
#[derive(Clone, Default)]
pub struct OfferedGroup {
    pub tasks: Vec<Candidate>,
    /// The group may have more tasks than were loaded.
    pub has_more: bool,
    /// The group's tasks have come back to the claimer. Another group may have them too.
    pub is_returned: bool,
}

impl OfferedGroup {
    /// `tasks` are what came of asking for the first `depth`.
    pub fn new(tasks: Vec<Candidate>, depth: usize) -> Self {
        let has_more = tasks.len() >= depth;
        Self {
            tasks,
            has_more,
            is_returned: false,
        }
    }

    pub fn returned(task: Candidate) -> Self {
        Self {
            tasks: vec![task],
            has_more: false,
            is_returned: true,
        }
    }
}

/// The rows from which `choose` chooses.
#[derive(Default)]
pub struct Offer {
    pub groups: Vec<OfferedGroup>,
    /// Whether all the tasks of a group, loaded or not, are in one lane.
    pub is_by_lane: bool,
    /// The candidates' lanes, if they have controls.
    pub lanes: Vec<Lane>,
}

impl Offer {
    /// The places of the `most` groups whose first tasks are best, among those whose lanes have room.
    pub fn best_groups(&self, most: usize, now: Timestamp) -> Vec<usize> {
        let shut = self.lanes.iter().filter(|lane| lane.room(now) == 0);
        let shut = HashSet::<_>::from_iter(shut.map(|lane| &lane.name));
        let mut firsts = Vec::new();
        for (place, group) in self.groups.iter().enumerate() {
            let first = group.tasks.first();
            let open = first.filter(|task| !shut.contains(lane_name(task.lane.as_ref())));
            firsts.extend(open.map(|task| (Order::OldestFirst.rank(task, group, 0), place)));
        }
        firsts.sort_unstable();
        firsts
            .into_iter()
            .take(most)
            .map(|(_, place)| place)
            .collect()
    }
}

/// The order of tasks that have the same priority.
#[derive(Clone, Debug)]
pub enum Order {
    OldestFirst,
    /// Lanes go by name, starting after the lane that was served `last`.
    LanesInTurn {
        last: Option<Name>,
    },
}

#[derive(Default)]
pub struct Choice {
    /// The chosen tasks in claim order, each with its lane as the earlier ones leave it.
    pub tasks: Vec<(Candidate, Controls)>,
    /// Fewer were chosen than were wanted, because a task that was not loaded may be next.
    pub is_cut_short: bool,
}

impl Choice {
    pub fn ids(&self) -> Vec<TaskId> {
        self.tasks.iter().map(|(task, _)| task.id).collect()
    }
}

/// The lowest rank is claimed first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    priority: Reverse<Priority>,
    is_returned: Reverse<bool>,
    turn: Option<LaneTurn<'a>>,
    id: TaskId,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LaneTurn<'a> {
    /// How many tasks of this priority the group has given already.
    round: usize,
    was_served: bool,
    lane: &'a Option<Name>,
}

impl Order {
    fn rank<'a>(&self, task: &'a Candidate, group: &OfferedGroup, round: usize) -> Rank<'a> {
        let turn = match self {
            Self::OldestFirst => None,
            Self::LanesInTurn { last } => Some(LaneTurn {
                round,
                was_served: task.lane <= *last,
                lane: &task.lane,
            }),
        };
        Rank {
            priority: Reverse(task.priority),
            is_returned: Reverse(group.is_returned),
            turn,
            id: task.id,
        }
    }
}

/// Chooses up to `most` tasks, by merging the groups of the `offer`.
pub fn choose(offer: &Offer, order: &Order, most: usize, now: Timestamp) -> Choice {
    let lanes = offer.lanes.iter().map(|lane| (&lane.name, lane.clone()));
    let (mut lanes, mut mutexes) = (HashMap::<_, _>::from_iter(lanes), HashSet::new());
    let mut returned = HashSet::new();
    let has_room = |lane: &Lane| lane.room(now) > 0;
    // The place after a group's last task stands for any that was not loaded, which ranks no better.
    let entry = |group: usize, place: usize, round: usize| {
        let offered @ OfferedGroup {
            tasks, has_more, ..
        } = &offer.groups[group];
        let task = tasks.get(place).or(tasks.last().filter(|_| *has_more))?;
        Some(Reverse((
            order.rank(task, offered, round),
            group,
            place,
            round,
        )))
    };
    let firsts = (0..offer.groups.len()).filter_map(|group| entry(group, 0, 0));
    let (mut next, mut choice) = (BinaryHeap::from_iter(firsts), Choice::default());
    while choice.tasks.len() < most
        && let Some(Reverse((_, group, place, mut round))) = next.pop()
    {
        let tasks = &offer.groups[group].tasks;
        let Some(task) = tasks.get(place) else {
            choice.is_cut_short = true;
            break;
        };
        let mut lane = lanes.get_mut(lane_name(task.lane.as_ref()));
        if lane.as_deref().is_none_or(has_room)
            && !returned.contains(&task.id)
            && task.mutex.as_ref().is_none_or(|name| mutexes.insert(name))
        {
            let controls = Controls {
                lane: lane.as_deref().cloned(),
                mutex_is_held: false,
            };
            choice.tasks.push((task.clone(), controls));
            returned.extend(offer.groups[group].is_returned.then_some(task.id));
            round += 1;
            if let Some(lane) = &mut lane {
                lane.count_claim(now);
            }
        }
        if (tasks.get(place + 1)).is_some_and(|later| later.priority != task.priority) {
            round = 0;
        }
        if !offer.is_by_lane || lane.as_deref().is_none_or(has_room) {
            next.extend(entry(group, place + 1, round));
        }
    }
    choice
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each task is its id, its lane and its mutex, where `""` is none.
    fn offer(groups: &[&[(i64, &str, &str)]], depth: usize) -> Offer {
        let name = |text: &str| (!text.is_empty()).then(|| Name::trusted(text));
        let candidate = |(id, lane, mutex): &(i64, &str, &str)| Candidate {
            id: TaskId(*id),
            priority: Priority::Low,
            lane: name(lane),
            mutex: name(mutex),
        };
        let group = |tasks: &&[_]| OfferedGroup::new(tasks.iter().map(candidate).collect(), depth);
        Offer {
            groups: groups.iter().map(group).collect(),
            ..Offer::default()
        }
    }

    fn chosen(offer: &Offer, order: &Order) -> (Vec<i64>, bool) {
        let choice = choose(offer, order, 3, Timestamp::from_millis(0));
        let ids = choice.tasks.iter().map(|(task, _)| task.id.0);
        (ids.collect(), choice.is_cut_short)
    }

    #[test]
    fn priority_comes_before_age_and_a_mutex_is_given_once() {
        let mut offer = offer(
            &[
                &[(1, "", "m"), (3, "", "")],
                &[(2, "a", "m")],
                &[(9, "", "")],
            ],
            3,
        );
        offer.groups[2].tasks[0].priority = Priority::High;
        assert_eq!(chosen(&offer, &Order::OldestFirst), (vec![9, 1, 3], false));
    }

    #[test]
    fn lanes_take_turns_from_the_one_after_the_last() {
        let offer = offer(
            &[&[(1, "a", ""), (2, "a", "")], &[(3, "b", ""), (4, "b", "")]],
            3,
        );
        let last = Some(Name::trusted("a"));
        assert_eq!(chosen(&offer, &Order::LanesInTurn { last }).0, [3, 1, 4]);
    }

    #[test]
    fn lanes_in_turn_need_only_their_first_tasks_until_a_second_round() {
        let order = Order::LanesInTurn { last: None };
        let lanes: [&[_]; 3] = [&[(5, "a", "")], &[(1, "b", "")], &[(3, "c", "")]];
        assert_eq!(chosen(&offer(&lanes, 1), &order), (vec![5, 1, 3], false));
        assert_eq!(chosen(&offer(&lanes[..2], 1), &order), (vec![5, 1], true));
    }

    #[test]
    fn a_full_lane_cuts_the_choice_short_only_if_it_may_hide_other_lanes() {
        let mut offer = offer(&[&[(1, "a", ""), (2, "a", "")], &[(7, "b", "")]], 2);
        offer.lanes.push(Lane {
            limit: Some(1),
            ..Lane::unrestricted(Name::trusted("a"))
        });
        assert_eq!(chosen(&offer, &Order::OldestFirst), (vec![1], true));
        offer.is_by_lane = true;
        assert_eq!(chosen(&offer, &Order::OldestFirst), (vec![1, 7], false));
    }
}
