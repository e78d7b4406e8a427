//! Leases, delays and schedules stay sound when time passes or the clock jumps.

use super::{in_lane, unread_notices};
use crate::error::{Code, Error};
use crate::model::{
    Filter, LaneChange, Name, NewTask, NoticeKind, Proof, Request, Schedule, Task, TaskId,
};
use crate::queue::Claimed;
use crate::testing::{Fixture, action, titled};
use crate::time::{Span, Timing};

impl Fixture {
    /// Makes a queue whose task 1 is held.
    fn with_claim() -> (Self, Claimed) {
        let fixture = Self::new();
        fixture.add(titled("held"));
        let claimed = fixture.claim().unwrap();
        (fixture, claimed)
    }

    /// Makes a queue with a schedule that is due each minute.
    fn with_schedule() -> (Self, Schedule) {
        let fixture = Self::new();
        fixture.schedule("ticks", Timing::Cron("* * * * *".to_owned()), false);
        let schedule = fixture.stored_schedules().remove(0);
        (fixture, schedule)
    }

    fn act(&self, claimed: &Claimed, word: &str) -> Result<Task, Code> {
        let request = Request::new(action(word)).proof(Proof::Token(claimed.token.hash()));
        self.staff
            .write_for_test(|writer| writer.act(claimed.detail.view.task.id, &request))
            .map_err(|error| error.code)
    }

    fn stored_schedules(&self) -> Vec<Schedule> {
        self.read(|reader| reader.store().schedules())
    }

    fn overwrite(&self, schedule: &Schedule) {
        self.write(|writer| writer.flush()?.store().save_schedule(schedule));
    }

    fn scheduled_after(&self, span: &str) -> usize {
        self.forward(span);
        self.staff.sweep(Span::DAY).unwrap().scheduled
    }
}

#[test]
fn a_clock_set_back_an_hour_keeps_a_lease_and_never_shortens_it() {
    let (fixture, claimed) = Fixture::with_claim();
    fixture.back("1h");
    assert!(fixture.claim().is_none());
    fixture.act(&claimed, "renew").unwrap();
    let claim = fixture.read(|reader| reader.task(TaskId(1))).claim.unwrap();
    let left = claim
        .expires_at()
        .unwrap()
        .since(fixture.access.clock.now());
    assert_eq!(left.to_string(), "1h15m");
}

#[test]
fn a_clock_set_forward_a_day_costs_a_held_task_one_attempt_and_its_token() {
    let (fixture, old) = Fixture::with_claim();
    fixture.forward("1d");
    let new = fixture.claim().unwrap();
    assert_eq!(fixture.act(&old, "done"), Err(Code::ClaimLost));
    assert_eq!(fixture.act(&new, "done").unwrap().retry_count, 1);
}

#[test]
fn a_delay_that_was_over_holds_again_when_the_clock_goes_back() {
    let fixture = Fixture::new();
    fixture.add(NewTask {
        scheduled_for: Some(fixture.access.clock.now() + Span::HOUR),
        ..titled("later")
    });
    fixture.scheduled_after("90m");
    fixture.back("1h");
    assert!(fixture.claim().is_none());
    fixture.forward("30m");
    assert!(fixture.claim().is_some());
    assert_eq!(fixture.staff.problems(), Ok(vec![]));
}

#[test]
fn a_schedule_repeats_no_slot_when_the_clock_goes_back_and_makes_one_task_for_a_lost_day() {
    for timing in [
        Timing::Cron("*/15 * * * *".to_owned()),
        Timing::Every("15m".parse().unwrap()),
    ] {
        let fixture = Fixture::new();
        fixture.schedule("ticks", timing, true);
        assert_eq!(fixture.scheduled_after("15m"), 1);
        fixture.back("1h");
        let made = [(); 5].map(|()| fixture.scheduled_after("15m"));
        assert_eq!(made, [0, 0, 0, 0, 1]);
        assert_eq!(fixture.scheduled_after("1d5m"), 1);
        assert_eq!(fixture.scheduled_after("0"), 0);
        let tasks = fixture.read(|reader| reader.tasks(&Filter::default()));
        let due: Vec<_> = tasks
            .iter()
            .map(|task| task.due_at.unwrap().to_string()[8..16].to_owned())
            .collect();
        assert_eq!(due, ["04T10:16", "04T10:31", "05T10:31"]);
    }
}

#[test]
fn a_slot_is_skipped_while_the_last_task_is_new_or_held() {
    let fixture = Fixture::new();
    fixture.schedule("ticks", Timing::Every(Span::MINUTE), false);
    assert_eq!(fixture.scheduled_after("1m"), 1);
    assert_eq!(fixture.scheduled_after("1m"), 0);
    let claimed = fixture.claim().unwrap();
    assert_eq!(fixture.scheduled_after("1m"), 0);
    fixture.act(&claimed, "done").unwrap();
    assert_eq!(fixture.scheduled_after("30s"), 0);
    assert_eq!(fixture.scheduled_after("30s"), 1);
}

#[test]
fn a_schedule_that_cannot_run_is_paused_with_a_notice_and_fails_no_claim() {
    let (fixture, mut schedule) = Fixture::with_schedule();
    fixture.add(titled("other work"));
    schedule.recurrence.timing = Timing::Cron("no such time".to_owned());
    fixture.overwrite(&schedule);
    fixture.forward("1m");
    assert!(fixture.claim().is_some());
    assert_eq!(fixture.stored_schedules()[0].next_at, None);
    let notices = unread_notices(&fixture.staff, None);
    assert_eq!(notices[0].kind, NoticeKind::SchedulePaused);
}

#[test]
fn resuming_a_schedule_leaves_the_notice_of_one_whose_name_starts_alike() {
    let (fixture, sound) = Fixture::with_schedule();
    let mut broken = sound.clone();
    broken.name = Name::trusted(format!("{}: b", sound.name));
    broken.recurrence.timing = Timing::Cron("no such time".to_owned());
    fixture.overwrite(&broken);
    fixture.forward("1m");
    fixture.claim();
    let queue = &fixture.staff;
    let unread = || queue.dashboard().unwrap().unread;
    queue.set_schedule_paused(&sound.name, true).unwrap();
    queue.set_schedule_paused(&sound.name, false).unwrap();
    assert_eq!(unread(), 1);
    queue.remove_schedule(&broken.name).unwrap();
    assert_eq!(unread(), 0);
}

#[test]
fn a_zone_that_this_machine_lacks_leaves_the_slot_due_and_nobody_spinning() {
    let (fixture, mut schedule) = Fixture::with_schedule();
    schedule.recurrence.zone = "Newer/Zone".to_owned();
    fixture.overwrite(&schedule);
    assert_eq!(fixture.scheduled_after("2m"), 0);
    assert_eq!(fixture.stored_schedules(), [schedule]);
    let next_look = fixture.read(|reader| reader.next_timed_change(&[], reader.context.now));
    assert!(next_look > Some(fixture.access.clock.now()));
}

#[test]
fn a_pause_or_a_rate_that_ends_just_after_a_claim_has_failed_is_news() {
    let pause = LaneChange::Pause {
        length: Some(Span::MINUTE),
    };
    for change in [pause, LaneChange::Rate("1/1m".parse().ok())] {
        let fixture = Fixture::new();
        fixture.add(in_lane("crawl"));
        fixture.add(in_lane("crawl"));
        fixture.control("crawl", change);
        fixture.claim();
        let (mut watch, tried) = (fixture.staff.watch(&[]).unwrap(), fixture.staff.now());
        assert!(fixture.claim().is_none());
        fixture.forward("61s");
        watch.expect_deadline(tried).unwrap();
        assert!(watch.has_news().unwrap() && fixture.claim().is_some());
    }
}

#[test]
fn a_read_that_failed_is_news_so_that_its_waiter_reads_again() {
    let fixture = Fixture::new();
    let [mut before, mut after] = [(); 2].map(|()| fixture.staff.watch(&[]).unwrap());
    assert!(!before.has_news().unwrap());
    let busy = Error::new(Code::Busy, "busy");
    let read = fixture.staff.read(|_| Err::<(), _>(busy.clone()));
    assert!(read.is_err() && after.has_news().unwrap());
}

#[test]
fn a_holder_that_renews_between_two_looks_at_its_expired_lease_keeps_its_task() {
    let (fixture, claimed) = Fixture::with_claim();
    fixture.forward("20m");
    let other = fixture.access.open().unwrap();
    let step = || other.write_for_test(|writer| writer.upkeep_step(&[], &mut Default::default()));
    assert_eq!(step(), Ok(false));
    fixture.act(&claimed, "renew").unwrap();
    assert_eq!(step(), Ok(true));
    assert_eq!(fixture.act(&claimed, "done").unwrap().retry_count, 0);
}
