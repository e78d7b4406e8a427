//! A sweep sends reminders about work that has gone quiet.

use super::{noted, unread_notices};
use crate::model::NoticeKind::{Assigned, FollowUp, FollowUpEscalated, ReviewWanted};
use crate::model::{Account, NewTask, NoticeKind, Request, TaskId, follow_up};
use crate::queue::Queue;
use crate::testing::{Fixture, action, titled};

/// Marks the unread notices as read, and returns their kinds.
fn news(queue: &Queue) -> Vec<NoticeKind> {
    let notices = unread_notices(queue, None);
    let ids = Vec::from_iter(notices.iter().map(|notice| notice.id));
    queue.mark_read(&ids).unwrap();
    notices.iter().map(|notice| notice.kind).collect()
}

/// Lets each span pass in turn, and counts the follow-ups that a sweep then sends.
fn sweeps_after<const N: usize>(fixture: &Fixture, spans: [&str; N]) -> [usize; N] {
    spans.map(|span| {
        fixture.forward(span);
        let swept = fixture.staff.sweep(follow_up::DEFAULT_IDLE).unwrap();
        swept.follow_ups
    })
}

/// Adds task 1, which an author assigns to a doer, and returns the two.
fn delegated(fixture: &Fixture, mut task: NewTask) -> [Queue; 2] {
    let [author, doer] = ["author", "doer"].map(|name| fixture.member(name));
    task.assigned_to = Some(Account::trusted("doer"));
    author.add(&task, None).unwrap();
    assert_eq!(news(&doer), [Assigned]);
    [author, doer]
}

#[test]
fn quiet_work_earns_one_reminder_and_one_escalation_and_activity_starts_the_cycle_again() {
    let fixture = Fixture::new();
    let [author, doer] = delegated(&fixture, titled("report"));
    for _ in 0..2 {
        assert_eq!(sweeps_after(&fixture, ["2d23h", "1h", "2d"]), [0, 1, 0]);
        assert_eq!((news(&doer), news(&author)), (vec![FollowUp], vec![]));
        assert_eq!(sweeps_after(&fixture, ["1d", "3d", "90d"]), [1, 0, 0]);
        assert_eq!(news(&doer), []);
        assert_eq!(news(&author), [FollowUpEscalated]);
        doer.act(TaskId(1), &noted("note")).unwrap();
    }
}

#[test]
fn in_review_the_author_is_reminded_and_then_staff_are_told() {
    let fixture = Fixture::new();
    let [author, doer] = delegated(&fixture, titled("report"));
    doer.act(TaskId(1), &Request::new(action("done"))).unwrap();
    assert_eq!(sweeps_after(&fixture, ["3d", "3d"]), [1, 1]);
    assert_eq!(news(&author), [ReviewWanted, FollowUp]);
    assert_eq!(news(&fixture.staff), [FollowUpEscalated]);
    assert_eq!(news(&doer), []);
}

#[test]
fn a_task_that_waits_on_something_earns_nothing() {
    let fixture = Fixture::new();
    let mut task = titled("later");
    task.scheduled_for = Some(fixture.access.clock.now() + "10d".parse().unwrap());
    delegated(&fixture, task);
    assert_eq!(sweeps_after(&fixture, ["9d", "1d"]), [0, 1]);
}

#[test]
fn the_dashboard_says_when_no_sweep_sends_the_follow_ups() {
    let fixture = Fixture::new();
    delegated(&fixture, titled("report"));
    let is_overdue = || fixture.staff.dashboard().unwrap().follow_ups_overdue;
    assert!(!is_overdue());
    fixture.forward("4d");
    assert!(is_overdue());
    sweeps_after(&fixture, ["0"]);
    assert!(!is_overdue());
}

#[test]
fn a_member_hurries_only_the_follow_ups_of_tasks_that_they_wrote() {
    let fixture = Fixture::new();
    let [author, doer] = delegated(&fixture, titled("report"));
    let sent = |queue: &Queue| {
        fixture.forward("1m");
        queue.sweep("1ms".parse().unwrap()).unwrap().follow_ups
    };
    assert_eq!([&doer, &author, &fixture.staff].map(sent), [0, 1, 1]);
}
