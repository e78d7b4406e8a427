//! What sub-tasks and tags cost.

use super::{assert_flat, assert_linear, blocked_by, editing, ids, name};
use crate::model::{Clearable, Edit, Filter, NewTask, Purge, Request, Status, TaskId, Wanted};
use crate::queue::{Count, PurgeScope};
use crate::testing::{Fixture, action, titled};
use crate::time::Span;

fn part_of(parent: u32) -> NewTask {
    NewTask {
        parent: Some(TaskId(parent.into())),
        ..titled("part")
    }
}

impl Fixture {
    /// Adds task 1, with `count` children that each wait for the one before.
    fn add_plan(&self, count: u32) {
        self.add(titled("plan"));
        self.add_all(count, |number| NewTask {
            parent: Some(TaskId(1)),
            ..blocked_by(number.max(1) + 1..=number + 1)
        });
    }

    fn finish(&self, ids: Vec<TaskId>) {
        for id in ids {
            self.staff.act(id, &Request::new(action("done"))).unwrap();
        }
    }

    fn steps_of_a_page(&self, filter: Filter, expected: i64) -> u64 {
        self.steps(|queue| {
            let page = queue.page(&filter, Count::ALL).unwrap();
            assert_eq!(page.count.visible, expected);
        })
    }
}

#[test]
fn adding_finishing_and_moving_a_child_cost_the_same_beside_many_others() {
    assert_flat("children", |fixture, count| {
        fixture.add_plan(count);
        let last = TaskId(i64::from(count) + 1);
        let take_out = Edit {
            clear: vec![Clearable::Parent],
            ..Edit::default()
        };
        let put_back = Edit {
            parent: Some(TaskId(1)),
            ..Edit::default()
        };
        fixture.steps(|queue| {
            fixture.add(NewTask {
                blocked_by: vec![last],
                ..part_of(1)
            });
            fixture.finish(ids(2..=2));
            queue.act(last, &editing(take_out)).unwrap();
            queue.act(last, &editing(put_back)).unwrap();
            queue.act(last, &Request::new(action("cancel"))).unwrap();
            let done = Request::new(action("done"));
            queue.act(TaskId(1), &done).unwrap_err();
        })
    });
}

#[test]
fn a_claim_costs_the_same_however_many_tasks_are_behind_an_ancestor() {
    let parents: [fn(&Fixture) -> NewTask; 3] = [
        |_| blocked_by(1..=1),
        |_| NewTask {
            status: Some(Status::Deferred),
            ..titled("stopped")
        },
        |fixture| NewTask {
            scheduled_for: Some(fixture.access.clock.now() + Span::DAY),
            ..titled("late")
        },
    ];
    for parent in parents {
        assert_flat("behind an ancestor", |fixture, count| {
            fixture.add(titled("gate"));
            fixture.add(parent(fixture));
            fixture.claim();
            fixture.add_all(count, |_| part_of(2));
            fixture.steps_of_a_turn(&Wanted::default())
        });
    }
}

#[test]
fn opening_a_gate_is_linear_in_the_descendants() {
    assert_linear("gate", |fixture, count| {
        fixture.add_plan(count);
        fixture.add(titled("gate"));
        let block_on = ids(count + 2..=count + 2);
        let edit = Edit {
            block_on: block_on.clone(),
            ..Edit::default()
        };
        fixture.steps(|queue| {
            queue.act(TaskId(1), &editing(edit)).unwrap();
            fixture.finish(block_on);
        })
    });
}

#[test]
fn listing_a_parent_costs_the_same_however_many_children_are_over() {
    assert_flat("finished children", |fixture, count| {
        fixture.add_plan(count);
        fixture.finish(ids(2..=count));
        fixture.steps_of_a_page(Filter::default(), 2)
    });
}

#[test]
fn cancelling_and_purging_a_plan_are_linear() {
    assert_linear("plan", |fixture, count| {
        fixture.add_plan(count);
        fixture.steps(|queue| {
            assert_eq!(queue.cancel_trees(&[TaskId(1)], None), Ok(count as usize));
            let all = Purge::FinishedBy(fixture.access.clock.now());
            let purged = queue.purge(all, &PurgeScope::Lanes(Vec::new()), |_| {});
            assert_eq!(purged, Ok(u64::from(count) + 1));
        })
    });
}

#[test]
fn a_plan_too_large_for_one_step_is_cancelled_whole() {
    let fixture = Fixture::in_file();
    fixture.add(titled("plan"));
    // The plan has 2,100 children, and each of the last hundred has one of its own.
    fixture.add_all(2100, |_| part_of(1));
    fixture.add_all(100, |number| part_of(2002 + number));
    assert_eq!(fixture.staff.cancel_trees(&[TaskId(1)], None), Ok(2200));
    let count = fixture.staff.count(&Filter::default(), Count::ALL);
    assert_eq!(count.unwrap().visible, 0);
}

#[test]
fn a_list_by_tag_costs_the_same_beside_many_other_tags_and_many_finished_tasks() {
    let tagged = |prefix, number| NewTask {
        tags: Vec::from_iter(name(prefix, number)),
        ..titled("task")
    };
    let rare = |all| Filter {
        tags: Vec::from_iter(name("rare", 0)),
        all,
        ..Filter::default()
    };
    for all in [false, true] {
        assert_flat("other tags", |fixture, count| {
            fixture.add_all(count, |number| tagged("other", number));
            fixture.add_all(2, |_| tagged("rare", 0));
            fixture.steps_of_a_page(rare(all), 2)
        });
    }
    assert_flat("finished tasks", |fixture, count| {
        fixture.add_all(count, |_| tagged("rare", 0));
        fixture.finish(ids(3..=count));
        fixture.steps_of_a_page(rare(false), 2)
    });
}
