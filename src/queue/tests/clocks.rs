use crate::error::{Code, Error};
use crate::model::{
    Filter, LaneChange, Name, NewTask, NoticeKind, Proof, Request, Schedule, Task, TaskId, Template,
};
use crate::queue::{ClaimRequest, Claimed, NewSchedule};
use crate::testing::{Fixture, action, titled};
use crate::time::{Recurrence, Span, Timing};

impl Fixture {
    fn add(&self, task: NewTask) {
        self.staff.add(&task, None).unwrap();
    }

    fn claim(&self) -> Option<Claimed> {
        self.staff.claim(&ClaimRequest::default()).unwrap()
    }

    fn act(&self, claimed: &Claimed, word: &str) -> Result<Task, Code> {
        let request = Request::new(action(word)).proof(Proof::Token(claimed.token.hash()));
        self.staff
            .write_for_test(|writer| writer.act(claimed.detail.view.task.id, &request))
            .map_err(|error| error.code)
    }

    fn stored_schedules(&self) -> Vec<Schedule> {
        self.staff
            .read(|reader| reader.store().schedules())
            .unwrap()
    }

    fn overwrite(&self, schedule: &Schedule) {
        self.staff
            .write_for_test(|writer| writer.flush()?.store().save_schedule(schedule))
            .unwrap();
    }

    fn schedule(&self, timing: Timing, zone: &str, overlap: bool) {
        let recurrence = Recurrence {
            timing,
            zone: zone.to_owned(),
        };
        let template = Template {
            task: titled("tick"),
            due_in: Some(Span::MINUTE),
        };
        let new = NewSchedule {
            name: Name::trusted("ticks"),
            recurrence,
            template,
            plan: None,
            overlap,
        };
        self.staff.add_schedule(&new).unwrap();
    }

    fn scheduled_after(&self, span: &str) -> usize {
        self.forward(span);
        self.staff.sweep(Span::DAY).unwrap().scheduled
    }

    fn lease_left(&self) -> String {
        let task = self.staff.read(|reader| reader.task(TaskId(1))).unwrap();
        task.claim
            .unwrap()
            .expires_at()
            .unwrap()
            .since(self.access.clock.now())
            .to_string()
    }
}

#[test]
fn a_clock_set_back_an_hour_keeps_a_lease_and_never_shortens_it() {
    let fixture = Fixture::new();
    fixture.add(titled("held"));
    let claimed = fixture.claim().unwrap();
    fixture.back("1h");
    assert!(fixture.claim().is_none());
    fixture.act(&claimed, "renew").unwrap();
    assert_eq!(fixture.lease_left(), "1h15m");
}

#[test]
fn a_clock_set_forward_a_day_costs_a_held_task_one_attempt_and_its_token() {
    let fixture = Fixture::new();
    fixture.add(titled("held"));
    let old = fixture.claim().unwrap();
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
        fixture.schedule(timing, "UTC", true);
        assert_eq!(fixture.scheduled_after("15m"), 1);
        fixture.back("1h");
        assert_eq!(
            [(); 5].map(|()| fixture.scheduled_after("15m")),
            [0, 0, 0, 0, 1]
        );
        assert_eq!(
            [
                fixture.scheduled_after("1d5m"),
                fixture.scheduled_after("0")
            ],
            [1, 0]
        );
        let tasks = fixture
            .staff
            .read(|reader| reader.tasks(&Filter::default()))
            .unwrap();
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
    fixture.schedule(Timing::Every(Span::MINUTE), "UTC", false);
    assert_eq!(
        [fixture.scheduled_after("1m"), fixture.scheduled_after("1m")],
        [1, 0]
    );
    let claimed = fixture.claim().unwrap();
    assert_eq!(fixture.scheduled_after("1m"), 0);
    fixture.act(&claimed, "done").unwrap();
    assert_eq!(
        [
            fixture.scheduled_after("30s"),
            fixture.scheduled_after("30s")
        ],
        [0, 1]
    );
}

#[test]
fn a_schedule_that_cannot_run_is_paused_with_a_notice_and_fails_no_claim() {
    let fixture = Fixture::new();
    fixture.schedule(Timing::Cron("* * * * *".to_owned()), "UTC", false);
    fixture.add(titled("other work"));
    let mut schedule = fixture.stored_schedules().remove(0);
    schedule.recurrence.timing = Timing::Cron("no such time".to_owned());
    fixture.overwrite(&schedule);
    fixture.forward("1m");
    assert!(fixture.claim().is_some());
    assert_eq!(fixture.stored_schedules()[0].next_at, None);
    let first_notice = fixture.staff.inbox(None, |item| {
        Err(Error::invalid(item.notice.kind.to_string()))
    });
    assert_eq!(
        first_notice.unwrap_err().message.parse(),
        Ok(NoticeKind::SchedulePaused)
    );
}

#[test]
fn resuming_a_schedule_leaves_the_notice_of_one_whose_name_starts_alike() {
    let fixture = Fixture::new();
    fixture.schedule(Timing::Cron("* * * * *".to_owned()), "UTC", false);
    let sound = fixture.stored_schedules().remove(0);
    let mut broken = sound.clone();
    broken.name = Name::trusted(format!("{}: b", sound.name));
    broken.recurrence.timing = Timing::Cron("no such time".to_owned());
    fixture.overwrite(&broken);
    fixture.forward("1m");
    fixture.claim();
    let unread = || fixture.staff.dashboard().unwrap().unread;
    fixture
        .staff
        .set_schedule_paused(&sound.name, true)
        .unwrap();
    fixture
        .staff
        .set_schedule_paused(&sound.name, false)
        .unwrap();
    assert_eq!(unread(), 1);
    fixture.staff.remove_schedule(&broken.name).unwrap();
    assert_eq!(unread(), 0);
}

#[test]
fn a_zone_that_this_machine_lacks_leaves_the_slot_due_and_nobody_spinning() {
    let fixture = Fixture::new();
    fixture.schedule(Timing::Cron("* * * * *".to_owned()), "UTC", false);
    let mut schedule = fixture.stored_schedules().remove(0);
    schedule.recurrence.zone = "Newer/Zone".to_owned();
    fixture.overwrite(&schedule);
    assert_eq!(fixture.scheduled_after("2m"), 0);
    assert_eq!(fixture.stored_schedules(), [schedule]);
    let next_look = fixture
        .staff
        .read(|reader| reader.next_timed_change(&[], reader.context.now))
        .unwrap();
    assert!(next_look > Some(fixture.access.clock.now()));
}

#[test]
fn a_pause_or_a_rate_that_ends_just_after_a_claim_has_failed_is_news() {
    let lane: Name = "crawl".parse().unwrap();
    let pause = LaneChange::Pause {
        length: Some(Span::MINUTE),
    };
    for change in [pause, LaneChange::Rate("1/1m".parse().ok())] {
        let fixture = Fixture::new();
        for title in ["first", "second"] {
            fixture.add(NewTask {
                lane: Some(lane.clone()),
                ..titled(title)
            });
        }
        fixture.staff.control_lane(&lane, change).unwrap();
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
    let busy = fixture
        .staff
        .read(|_| Err::<(), _>(Error::new(Code::Busy, "busy")));
    assert!(busy.is_err() && after.has_news().unwrap());
}

#[test]
fn a_holder_that_renews_between_two_looks_at_its_expired_lease_keeps_its_task() {
    let fixture = Fixture::new();
    fixture.add(titled("held"));
    let claimed = fixture.claim().unwrap();
    fixture.forward("20m");
    let other = fixture.access.open().unwrap();
    let step = || {
        other
            .write_for_test(|writer| writer.upkeep_step(&[], &mut Default::default()))
            .unwrap()
    };
    assert!(!step());
    fixture.act(&claimed, "renew").unwrap();
    assert!(step());
    assert_eq!(fixture.act(&claimed, "done").unwrap().retry_count, 0);
}
