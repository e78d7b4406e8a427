//! What sub-tasks and tags cost.

use super::{assert_flat, assert_linear, ids, name};
use crate::model::{
    Action, Clearable, Edit, Filter, Name, NewTask, Purge, Request, Status, TaskId, Wanted,
};
use crate::queue::{ClaimRequest, Count, PurgeScope};
use crate::testing::{Fixture, action, titled};
use crate::time::Span;

impl Fixture {
    /// Task 1, with `count` children that each wait for the one before.
    fn add_plan(&self, count: u32) {
        self.add_all(1, |_| titled("plan"));
        self.add_all(count, |number| NewTask {
            parent: Some(TaskId(1)),
            blocked_by: ids(number.max(1) + 1..=number + 1),
            ..titled("part")
        });
    }

    fn finish(&self, ids: Vec<TaskId>) {
        for id in ids {
            self.staff.act(id, &Request::new(action("done"))).unwrap();
        }
    }

    fn steps_of_a_page(&self, filter: Filter, expected: i64) -> u64 {
        let count = || self.staff.page(&filter, Count::ALL).unwrap().count;
        let page = || assert_eq!(count().visible, expected);
        self.staff.store.count_steps(page)
    }
}

#[test]
fn adding_finishing_and_moving_a_child_cost_the_same_beside_many_others() {
    assert_flat("children", |fixture, count| {
        fixture.add_plan(count);
        let last = TaskId(i64::from(count) + 1);
        let edit = |edit| Request::new(Action::Edit(Box::new(edit)));
        let (queue, parent) = (&fixture.staff, Some(TaskId(1)));
        queue.store.count_steps(|| {
            let child = NewTask {
                parent,
                blocked_by: vec![last],
                ..titled("part")
            };
            queue.add(&child, None).unwrap();
            fixture.finish(ids(2..=2));
            queue
                .act(
                    last,
                    &edit(Edit {
                        clear: vec![Clearable::Parent],
                        ..Edit::default()
                    }),
                )
                .unwrap();
            queue
                .act(
                    last,
                    &edit(Edit {
                        parent,
                        ..Edit::default()
                    }),
                )
                .unwrap();
            queue.act(last, &Request::new(action("cancel"))).unwrap();
            queue
                .act(TaskId(1), &Request::new(action("done")))
                .unwrap_err();
        })
    });
}

#[test]
fn a_claim_costs_the_same_however_many_tasks_are_behind_an_ancestor() {
    let parents: [fn(&Fixture) -> NewTask; 3] = [
        |_| NewTask {
            blocked_by: ids(1..=1),
            ..titled("blocked")
        },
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
            fixture.add_all(1, |_| titled("gate"));
            fixture.add_all(1, |_| parent(fixture));
            fixture.staff.claim(&ClaimRequest::default()).unwrap();
            fixture.add_all(count, |_| NewTask {
                parent: Some(TaskId(2)),
                ..titled("part")
            });
            fixture.steps_of_a_turn(&Wanted::default())
        });
    }
}

#[test]
fn opening_a_gate_is_linear_in_the_descendants() {
    assert_linear("gate", |fixture, count| {
        fixture.add_plan(count);
        fixture.add_all(1, |_| titled("gate"));
        let block_on = ids(count + 2..=count + 2);
        let edit = Edit {
            block_on: block_on.clone(),
            ..Edit::default()
        };
        let request = Request::new(Action::Edit(Box::new(edit)));
        fixture.staff.store.count_steps(|| {
            fixture.staff.act(TaskId(1), &request).unwrap();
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
        let queue = &fixture.staff;
        queue.store.count_steps(|| {
            assert_eq!(
                queue.cancel_trees(&[TaskId(1)], None).unwrap(),
                count as usize
            );
            let all = Purge::FinishedBy(fixture.access.clock.now());
            assert_eq!(
                queue
                    .purge(all, &PurgeScope::Lanes(Vec::new()), |_| {})
                    .unwrap(),
                u64::from(count) + 1
            );
        })
    });
}

#[test]
fn a_plan_too_large_for_one_step_is_cancelled_whole() {
    let fixture = Fixture::in_file();
    fixture.add_all(1, |_| titled("plan"));
    // 2,100 children, and then one below each of the last hundred.
    fixture.add_all(2200, |number| NewTask {
        parent: Some(TaskId(if number < 2100 {
            1
        } else {
            i64::from(number) - 98
        })),
        ..titled("part")
    });
    assert_eq!(
        fixture.staff.cancel_trees(&[TaskId(1)], None).unwrap(),
        2200
    );
    let count = fixture.staff.count(&Filter::default(), Count::ALL);
    assert_eq!(count.unwrap().visible, 0);
}

#[test]
fn a_list_by_tag_costs_the_same_beside_many_other_tags_and_many_finished_tasks() {
    let tagged = |tags: &[Option<Name>]| NewTask {
        tags: tags.iter().flatten().cloned().collect(),
        ..titled("task")
    };
    let rare = |all| Filter {
        tags: Vec::from_iter(name("rare", 0)),
        all,
        ..Filter::default()
    };
    for all in [false, true] {
        assert_flat("other tags", |fixture, count| {
            fixture.add_all(count, |number| tagged(&[name("other", number)]));
            fixture.add_all(2, |_| tagged(&[name("rare", 0)]));
            fixture.steps_of_a_page(rare(all), 2)
        });
    }
    assert_flat("finished tasks", |fixture, count| {
        fixture.add_all(count, |_| tagged(&[name("rare", 0)]));
        fixture.finish(ids(3..=count));
        fixture.steps_of_a_page(rare(false), 2)
    });
}
