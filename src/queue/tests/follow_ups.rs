use crate::model::{Account, Action, NewTask, Note, NoticeKind, Request, TaskId, follow_up};
use crate::queue::Queue;
use crate::testing::{Fixture, action, titled};

/// The kinds of the unread notices, which are then marked as read.
fn news(queue: &Queue) -> Vec<NoticeKind> {
    let (mut kinds, mut ids) = (Vec::new(), Vec::new());
    queue
        .inbox(None, |item| {
            ids.push(item.notice.id);
            kinds.push(item.notice.kind);
            Ok(())
        })
        .unwrap();
    queue.mark_read(&ids).unwrap();
    kinds
}

fn sweep_after(fixture: &Fixture, span: &str) -> usize {
    fixture.forward(span);
    fixture
        .staff
        .sweep(follow_up::DEFAULT_IDLE)
        .unwrap()
        .follow_ups
}

/// Task 1, from an author to a doer.
fn delegated(fixture: &Fixture, task: NewTask) -> [Queue; 2] {
    let [author, doer] = ["author", "doer"].map(|name| fixture.member(name));
    author
        .write_for_test(|writer| {
            writer.add(&NewTask {
                assigned_to: Some(Account::trusted("doer")),
                ..task
            })
        })
        .unwrap();
    assert_eq!(news(&doer), [NoticeKind::Assigned]);
    [author, doer]
}

#[test]
fn quiet_work_earns_one_reminder_and_one_escalation_and_activity_starts_the_cycle_again() {
    let fixture = Fixture::new();
    let [author, doer] = delegated(&fixture, titled("report"));
    for _ in 0..2 {
        assert_eq!(
            [
                sweep_after(&fixture, "2d23h"),
                sweep_after(&fixture, "1h"),
                sweep_after(&fixture, "2d")
            ],
            [0, 1, 0]
        );
        assert_eq!(
            (news(&doer), news(&author)),
            (vec![NoticeKind::FollowUp], vec![])
        );
        assert_eq!(
            [
                sweep_after(&fixture, "1d"),
                sweep_after(&fixture, "3d"),
                sweep_after(&fixture, "90d")
            ],
            [1, 0, 0]
        );
        assert_eq!(
            (news(&doer), news(&author)),
            (vec![], vec![NoticeKind::FollowUpEscalated])
        );
        doer.write_for_test(|writer| {
            writer.act(
                TaskId(1),
                &Request::new(Action::Note).note(Note::trusted("on it")),
            )
        })
        .unwrap();
    }
}

#[test]
fn in_review_the_author_is_reminded_and_then_staff_are_told() {
    let fixture = Fixture::new();
    let [author, doer] = delegated(&fixture, titled("report"));
    doer.write_for_test(|writer| writer.act(TaskId(1), &Request::new(action("done"))))
        .unwrap();
    assert_eq!(
        [sweep_after(&fixture, "3d"), sweep_after(&fixture, "3d")],
        [1, 1]
    );
    assert_eq!(
        news(&author),
        [NoticeKind::ReviewWanted, NoticeKind::FollowUp]
    );
    assert_eq!(
        (news(&fixture.staff), news(&doer)),
        (vec![NoticeKind::FollowUpEscalated], vec![])
    );
}

#[test]
fn a_task_that_waits_on_something_earns_nothing() {
    let fixture = Fixture::new();
    let scheduled_for = Some(fixture.access.clock.now() + "10d".parse().unwrap());
    delegated(
        &fixture,
        NewTask {
            scheduled_for,
            ..titled("later")
        },
    );
    assert_eq!(
        [sweep_after(&fixture, "9d"), sweep_after(&fixture, "1d")],
        [0, 1]
    );
}

#[test]
fn the_dashboard_says_when_no_sweep_sends_the_follow_ups() {
    let fixture = Fixture::new();
    delegated(&fixture, titled("report"));
    let is_overdue = || fixture.staff.dashboard().unwrap().follow_ups_overdue;
    assert!(!is_overdue());
    fixture.forward("4d");
    assert!(is_overdue());
    sweep_after(&fixture, "0");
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
    assert_eq!(
        [sent(&doer), sent(&author), sent(&fixture.staff)],
        [0, 1, 1]
    );
}
