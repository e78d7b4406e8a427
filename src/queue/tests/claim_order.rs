//! Claiming many tasks in one turn, which the model test never does.

use proptest::prelude::*;

use super::{in_lane, turn_for};
use crate::keyword::Keyword;
use crate::model::{Account, Action, LaneChange, Name, NewTask, Priority, Request, Wanted};
use crate::queue::{Turn, TurnRequest};
use crate::testing::{Fixture, seeded, titled};

/// With this many lanes, a search by lane takes two steps.
const MANY_LANES: &[&str] = &[
    "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p",
];

fn claim(fixture: &Fixture, wanted: &Wanted, free_slots: usize) -> Vec<i64> {
    let turn = fixture.staff.turn(&turn_for(free_slots, wanted)).unwrap();
    turn.claimed.iter().map(|claim| claim.task.id.0).collect()
}

fn one_of(names: &'static [&'static str]) -> impl Strategy<Value = Option<Name>> {
    prop::option::of(prop::sample::select(names).prop_map(Name::trusted))
}

fn any_task(lanes: &'static [&'static str]) -> impl Strategy<Value = NewTask> {
    let names = (
        one_of(lanes),
        one_of(&["x", "y"]),
        one_of(&["m", "n", "o", "p"]),
    );
    (names, prop::sample::select(Priority::ALL), any::<bool>()).prop_map(
        |((lane, kind, mutex), priority, is_mine)| NewTask {
            lane,
            kind,
            mutex,
            priority: Some(priority),
            assigned_to: is_mine.then(|| Account::trusted("me")),
            ..titled("task")
        },
    )
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_turn_takes_what_single_claims_would_take(
        tasks in prop_oneof![
            prop::collection::vec(any_task(&["a", "b", "c"]), 5..30),
            prop::collection::vec(any_task(MANY_LANES), 100..120),
        ],
        kind in one_of(&["x"]),
        slots in 2..20_usize,
    ) {
        let [together, singly] = [(); 2].map(|()| {
            let fixture = Fixture::new();
            for task in &tasks {
                fixture.add(task.clone());
            }
            fixture.control("a", LaneChange::Limit(Some(2)));
            fixture.control("b", LaneChange::Rate("3/h".parse().ok()));
            fixture
        });
        let wanted = Wanted { kinds: Vec::from_iter(kind), ..Wanted::default() };
        let expected: Vec<i64> = (0..slots).flat_map(|_| claim(&singly, &wanted, 1)).collect();
        prop_assert_eq!(claim(&together, &wanted, slots), expected);
        prop_assert_eq!(together.staff.problems(), Ok(vec![]));
    }
}

#[test]
fn lanes_take_turns_within_a_priority_and_from_one_turn_to_the_next() {
    let fixture = Fixture::new();
    for lane in ["big", "big", "big", "big", "small", "small", "tiny"] {
        fixture.add(in_lane(lane));
    }
    fixture.add(NewTask {
        priority: Some(Priority::Urgent),
        ..in_lane("big")
    });
    let fair = Wanted {
        fair: true,
        ..Wanted::default()
    };
    let turns = [1, 1, 3, 9].map(|slots| claim(&fixture, &fair, slots));
    assert_eq!(turns, [vec![8], vec![5], vec![7, 1, 6], vec![2, 3, 4]]);
}

#[test]
fn a_worker_that_claims_ahead_sees_an_urgent_task_at_once_and_an_older_one_within_the_window() {
    let fixture = Fixture::new();
    let add = |priority| {
        fixture.add(NewTask {
            priority: Some(priority),
            ..in_lane("a")
        })
    };
    for _ in 0..12 {
        add(Priority::High);
    }
    add(Priority::Low);
    let request = TurnRequest {
        ahead: 2,
        ..TurnRequest::default()
    };
    let turn = || fixture.staff.turn(&request).unwrap();
    let ids = |turn: Turn| Vec::from_iter(turn.claimed.iter().map(|claim| claim.task.id.0));
    let first = turn().claimed[0].handle;
    assert_eq!(ids(turn()), [3, 4]);
    add(Priority::Urgent);
    assert_eq!(ids(turn()), [14, 5]);
    assert_eq!(ids(turn()), [6, 7]);
    let release = Request::new(Action::Release { delay: None });
    fixture.staff.act_under(&[first], &release).unwrap();
    fixture.forward("100ms");
    assert_eq!(ids(turn()), [1, 8]);
    let (mut rest, mut is_starved) = (Vec::new(), false);
    while !is_starved {
        let next = turn();
        is_starved = next.starved;
        rest.extend(ids(next));
    }
    assert_eq!(rest, [9, 10, 11, 12, 13]);
}
