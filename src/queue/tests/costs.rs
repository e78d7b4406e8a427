//! An operation costs what it touches. SQLite's steps are counted, so no clock is involved.

mod plans;

use std::ops::RangeInclusive;

use super::{editing, in_lane, noted, turn_for, unread_notices};
use crate::model::{
    Account, Edit, Filter, Hindrance, LaneChange, Name, NewTask, Priority, Proof, Request, Status,
    TaskId, Wanted, WorkerId,
};
use crate::queue::{
    Batch, ClaimRequest, Count, Ending, OverviewRequest, Queue, TaskQuery, TurnRequest,
};
use crate::testing::{Fixture, action, titled};
use crate::time::{Span, Timestamp, Timing};

fn name(prefix: &str, number: u32) -> Option<Name> {
    Some(Name::trusted(format!("{prefix}{number}")))
}

impl Fixture {
    fn add_all(&self, count: u32, make: impl Fn(u32) -> NewTask) {
        self.write(|writer| (0..count).try_for_each(|number| writer.add(&make(number)).map(drop)));
    }

    fn add_daily_schedules(&self, count: u32) {
        for number in 0..count {
            self.schedule(&format!("daily{number}"), Timing::Every(Span::DAY), false);
        }
    }

    /// Limits each of `count` numbered lanes to `most` tasks at a time.
    fn limit_lanes(&self, prefix: &str, count: u32, most: u32) {
        for number in 0..count {
            self.control(&format!("{prefix}{number}"), LaneChange::Limit(Some(most)));
        }
    }

    fn steps(&self, work: impl FnOnce(&Queue)) -> u64 {
        self.staff.store.count_steps(|| work(&self.staff))
    }

    /// Adds two tasks of the lane and type `mine0`, and counts the turn that ends one and takes the other.
    fn steps_of_a_turn(&self, wanted: &Wanted) -> u64 {
        self.add_all(2, |_| NewTask {
            kind: name("mine", 0),
            ..in_lane("mine0")
        });
        let mut request = turn_for(1, wanted);
        let claim = self.staff.turn(&request).unwrap().claimed[0].handle;
        request.endings.push(Ending {
            claim,
            request: Request::new(action("done")),
            ended_at: Timestamp::now(),
        });
        self.steps_of_claiming(&request, 1)
    }

    fn steps_of_claiming(&self, request: &TurnRequest, expected: usize) -> u64 {
        self.steps(|queue| assert_eq!(queue.turn(request).unwrap().claimed.len(), expected))
    }
}

/// Ten times as much in the way may add nothing to the cost.
#[track_caller]
fn assert_flat(axis: &str, steps: impl Fn(&Fixture, u32) -> u64) {
    let [few, many] = [40, 400].map(|count| steps(&Fixture::in_file(), count));
    assert!(many <= few + few / 20, "{axis}: {few} steps grew to {many}");
}

/// Ten times as much to do may cost ten times as much.
#[track_caller]
fn assert_linear(axis: &str, steps: impl Fn(&Fixture, u32) -> u64) {
    let [few, many] = [20, 200].map(|count| steps(&Fixture::in_file(), count));
    assert!(many <= few * 12, "{axis}: {few} steps grew to {many}");
}

#[test]
fn a_turn_costs_the_same_beside_many_lanes_types_and_mutexes() {
    let mine = Vec::from_iter(name("mine", 0));
    let selections = [
        Wanted::default(),
        Wanted {
            lanes: mine.clone(),
            ..Wanted::default()
        },
        Wanted {
            kinds: mine.clone(),
            ..Wanted::default()
        },
    ];
    type Make = fn(u32) -> NewTask;
    let others: [(&str, Make); 4] = [
        ("lanes", |n| in_lane(&format!("lane{n}"))),
        ("types", |n| NewTask {
            kind: name("type", n),
            ..in_lane("mine0")
        }),
        ("mutexes", |n| NewTask {
            mutex: name("host", n),
            ..titled("other")
        }),
        ("one mutex", |_| NewTask {
            mutex: name("host", 0),
            ..titled("other")
        }),
    ];
    for wanted in &selections {
        for (axis, make) in others {
            assert_flat(axis, |fixture, count| {
                fixture.add_all(count, make);
                fixture.steps_of_a_turn(wanted)
            });
        }
    }
}

#[test]
fn a_turn_costs_the_same_beside_many_limits_schedules_and_paused_tasks() {
    assert_flat("limits", |fixture, count| {
        fixture.limit_lanes("mine", count, 2);
        fixture.steps_of_a_turn(&Wanted::default())
    });
    assert_flat("schedules", |fixture, count| {
        fixture.add_daily_schedules(count);
        fixture.steps_of_a_turn(&Wanted::default())
    });
    assert_flat("paused tasks", |fixture, count| {
        fixture.add_all(count, |_| in_lane("paused"));
        fixture.control("paused", LaneChange::Pause { length: None });
        fixture.steps_of_a_turn(&Wanted::default())
    });
}

#[test]
fn a_claim_costs_the_same_beside_a_workers_many_tasks_and_many_that_came_back_but_wait() {
    assert_flat("held and returned tasks", |fixture, count| {
        fixture.add_all(2 * count + 1, |_| titled("task"));
        fixture
            .staff
            .turn(&turn_for(count as usize, &Wanted::default()))
            .unwrap();
        fixture.write(|writer| {
            (1..=2 * count).try_for_each(|id| {
                writer.update(&writer.load(TaskId(id.into()))?, |task| {
                    match &mut task.claim {
                        Some(claim) => claim.worker = Some(WorkerId(1)),
                        None => {
                            task.returned_to = Some(writer.context.caller.clone());
                            task.wake_at = Some(writer.context.now + Span::DAY);
                        }
                    }
                })
            })
        });
        fixture
            .steps(|queue| assert_eq!(queue.claim(&ClaimRequest::default(), 1).unwrap().len(), 1))
    });
}

#[test]
fn filling_many_slots_from_as_many_limited_lanes_is_linear() {
    assert_linear("limited lanes", |fixture, count| {
        fixture.add_all(count * 3, |number| in_lane(&format!("lane{}", number / 3)));
        fixture.limit_lanes("lane", count, 1);
        let request = turn_for(count as usize * 2, &Wanted::default());
        fixture.steps_of_claiming(&request, count as usize)
    });
}

fn ids(range: RangeInclusive<u32>) -> Vec<TaskId> {
    range.map(|id| TaskId(id.into())).collect()
}

fn blocked_by(prerequisites: RangeInclusive<u32>) -> NewTask {
    NewTask {
        blocked_by: ids(prerequisites),
        ..titled("blocked")
    }
}

#[test]
fn waiting_for_a_whole_chain_is_linear() {
    assert_linear("chain", |fixture, count| {
        fixture.add_all(count, |number| blocked_by(number.max(1)..=number));
        // With no stopped task at all, the chain would not be walked.
        fixture.add(NewTask {
            status: "pending".parse().ok(),
            ..titled("stopped")
        });
        let chain = ids(1..=count);
        fixture.steps(|queue| {
            queue.progress(&chain).unwrap();
            for hindrance in [Hindrance::Failure, Hindrance::Person] {
                assert_eq!(queue.hindered_prerequisite(&chain, hindrance), Ok(None));
            }
        })
    });
}

#[test]
fn putting_many_tasks_behind_a_wide_gate_is_linear() {
    assert_linear("gate", |fixture, count| {
        fixture.add_all(count * 2, |_| titled("task"));
        let (gate, behind) = (TaskId(i64::from(count) * 2 + 1), ids(count + 1..=count * 2));
        fixture.add(blocked_by(1..=count));
        fixture.add(blocked_by(count + 1..=count * 2));
        let edit = Edit {
            block_on: vec![gate],
            ..Edit::default()
        };
        let batch = Batch {
            ids: &behind,
            request: editing(edit),
            proofs: Default::default(),
            with_views: false,
        };
        fixture.steps(|queue| drop(queue.act_on_all(&batch).unwrap()))
    });
}

#[test]
fn an_addition_reads_nothing_back_for_a_caller_who_needs_only_the_id() {
    let (fixture, new) = (Fixture::in_file(), in_lane("mine"));
    fixture.add_all(1, |_| new.clone());
    let for_id = fixture.steps(|queue| _ = queue.add_for_id(&new, None).unwrap());
    let for_view = fixture.steps(|queue| drop(queue.add(&new, None).unwrap()));
    assert!(for_id < for_view, "{for_id} steps against {for_view}");
}

#[test]
fn a_flood_of_due_tasks_is_woken_in_steps_and_claimed_in_order() {
    let fixture = Fixture::in_file();
    let scheduled_for = Some(fixture.access.clock.now() + Span::MINUTE);
    fixture.add_all(2500, |number| NewTask {
        scheduled_for,
        priority: (number == 2499).then_some(Priority::High),
        ..in_lane("flood")
    });
    fixture.forward("1m");
    let request = turn_for(1, &Wanted::default());
    let first = fixture.staff.turn(&request).unwrap();
    assert!(first.claimed.is_empty() && !first.starved);
    let second = fixture.staff.turn(&request).unwrap();
    assert_eq!(second.claimed[0].task.id, TaskId(2500));
}

#[test]
fn a_reading_for_top_costs_the_same_however_many_tasks_wait_or_have_ended() {
    for status in [
        Status::New,
        Status::Pending,
        Status::Resolved,
        Status::Failed,
    ] {
        assert_flat(&status.to_string(), |fixture, count| {
            // Even the smaller queue has more tasks than a reading lists.
            fixture.add_all(count + 300, |_| titled("other"));
            fixture.write(|writer| {
                for id in ids(1..=count + 300) {
                    let before = writer.load(id)?;
                    let mut after = before.clone();
                    after.status = status;
                    writer.put(Some(&before), after)?;
                }
                Ok(())
            });
            fixture.steps_of_a_turn(&Wanted::default());
            let look = OverviewRequest {
                task: Some(TaskId(1)),
                ..OverviewRequest::default()
            };
            fixture.steps(|queue| drop(queue.overview(&look).unwrap()))
        });
    }
}

#[test]
fn a_members_page_costs_the_same_beside_many_tasks_of_others_or_their_own() {
    for all in [false, true] {
        let page = Filter {
            all,
            limit: Some(10),
            ..Filter::default()
        };
        let steps = |member: &Queue| {
            member.store.count_steps(|| {
                assert_eq!(member.tasks(TaskQuery::Matching(&page)).unwrap().len(), 10);
                member.count(&page, Count::visible(20)).unwrap();
            })
        };
        assert_flat("tasks of others", |fixture, count| {
            let member = fixture.member("ada");
            fixture.add_all(count, |_| titled("other"));
            fixture.add_all(10, |_| for_ada());
            steps(&member)
        });
        assert_flat("their own tasks", |fixture, count| {
            let member = fixture.member("ada");
            fixture.add_all(count, |_| for_ada());
            steps(&member)
        });
    }
}

fn for_ada() -> NewTask {
    NewTask {
        assigned_to: Some(Account::trusted("ada")),
        ..titled("given")
    }
}

#[test]
fn a_page_of_the_inbox_costs_the_same_among_many_notices() {
    assert_flat("notices", |fixture, count| {
        let member = fixture.member("ada");
        fixture.add_all(count, |_| for_ada());
        member.store.count_steps(|| {
            let notices = unread_notices(&member, Some(5));
            let shown = Vec::from_iter(notices.iter().map(|notice| notice.id));
            assert_eq!(member.count_unread(20), Ok(20));
            member.mark_read(&shown).unwrap();
        })
    });
}

#[test]
fn a_claim_its_new_note_and_its_end_cost_the_same_after_many_log_entries_and_notices() {
    assert_flat("log entries and notices", |fixture, count| {
        let member = fixture.member("ada");
        fixture.add_all(count, |_| for_ada());
        let note = noted("note");
        fixture.write(|writer| (0..count).try_for_each(|_| writer.act(TaskId(1), &note).map(drop)));
        let notices = Vec::from_iter(1..=i64::from(count) * 2);
        member.mark_read(&notices).unwrap();
        member.store.count_steps(|| {
            let claimed = member.claim(&ClaimRequest::default(), 1).unwrap().remove(0);
            fixture.staff.act(TaskId(1), &note).unwrap();
            let done = Request::new(action("done")).proof(Proof::Token(claimed.token.hash()));
            let view = member.act(TaskId(1), &done).unwrap();
            assert_eq!(view.new_notes.unwrap().len(), 1);
        })
    });
}

#[test]
fn telling_many_assignees_that_their_gate_is_done_is_linear() {
    assert_linear("ready notices", |fixture, count| {
        let member = fixture.member("ada");
        fixture.add(titled("gate"));
        fixture.add_all(count, |_| NewTask {
            blocked_by: ids(1..=1),
            ..for_ada()
        });
        let done = Request::new(action("done"));
        let steps = fixture.steps(|queue| drop(queue.act(TaskId(1), &done).unwrap()));
        assert_eq!(member.count_unread(i64::MAX), Ok(i64::from(count) * 2));
        steps
    });
}

#[test]
fn a_health_check_costs_the_same_beside_many_tasks_and_schedules() {
    assert_flat("health", |fixture, count| {
        fixture.add_all(count, |_| titled("ready"));
        fixture.add_daily_schedules(count);
        fixture.steps(|queue| assert!(queue.health(&[]).unwrap().problems(Span::HOUR).is_empty()))
    });
}
