use crate::error::{Code, Error};
use crate::model::{Filter, Name, NewTask, NoticeKind, Proof, Request, Task, TaskId, Template};
use crate::queue::{ClaimRequest, Claimed, NewSchedule};
use crate::testing::{Fixture, action, titled};
use crate::time::{Recurrence, Span, Timing};

impl Fixture {
    fn add(&self, task: NewTask) {
        self.staff.write(|writer| writer.add(&task)).unwrap();
    }

    fn claim(&self) -> Option<Claimed> {
        self.staff.claim(&ClaimRequest::default()).unwrap()
    }

    fn act(&self, claimed: &Claimed, word: &str) -> Result<Task, Code> {
        let request = Request::new(action(word)).proof(Proof::Token(claimed.token.hash()));
        self.staff.write(|writer| writer.act(claimed.detail.view.task.id, &request)).map_err(|error| error.code)
    }

    fn schedule(&self, timing: Timing, zone: &str, overlap: bool) {
        let recurrence = Recurrence { timing, zone: zone.to_owned() };
        let template = Template { task: titled("tick"), due_in: Some(Span::MINUTE) };
        let new = NewSchedule { name: Name::trusted("ticks"), recurrence, template, overlap };
        self.staff.write(|writer| writer.add_schedule(&new)).unwrap();
    }

    fn scheduled_after(&self, span: &str) -> usize {
        self.forward(span);
        self.staff.write(|writer| writer.upkeep()).unwrap().scheduled
    }

    fn lease_left(&self) -> String {
        let task = self.staff.read(|reader| reader.task(TaskId(1))).unwrap();
        task.claim.unwrap().expires_at().unwrap().since(self.access.clock.now()).to_string()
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
    fixture.add(NewTask { scheduled_for: Some(fixture.access.clock.now() + Span::HOUR), ..titled("later") });
    fixture.scheduled_after("90m");
    fixture.back("1h");
    assert!(fixture.claim().is_none());
    fixture.forward("30m");
    assert!(fixture.claim().is_some());
    assert_eq!(fixture.staff.read(|reader| reader.problems()), Ok(vec![]));
}

#[test]
fn a_schedule_repeats_no_slot_when_the_clock_goes_back_and_makes_one_task_for_a_lost_day() {
    for timing in [Timing::Cron("*/15 * * * *".to_owned()), Timing::Every("15m".parse().unwrap())] {
        let fixture = Fixture::new();
        fixture.schedule(timing, "UTC", true);
        assert_eq!(fixture.scheduled_after("15m"), 1);
        fixture.back("1h");
        assert_eq!([(); 5].map(|()| fixture.scheduled_after("15m")), [0, 0, 0, 0, 1]);
        assert_eq!([fixture.scheduled_after("1d5m"), fixture.scheduled_after("0")], [1, 0]);
        let tasks = fixture.staff.read(|reader| reader.tasks(&Filter::default())).unwrap();
        let due: Vec<_> = tasks.iter().map(|task| task.due_at.unwrap().to_string()[8..16].to_owned()).collect();
        assert_eq!(due, ["04T10:16", "04T10:31", "05T10:31"]);
    }
}

#[test]
fn a_slot_is_skipped_while_the_last_task_is_new_or_held() {
    let fixture = Fixture::new();
    fixture.schedule(Timing::Every(Span::MINUTE), "UTC", false);
    assert_eq!([fixture.scheduled_after("1m"), fixture.scheduled_after("1m")], [1, 0]);
    let claimed = fixture.claim().unwrap();
    assert_eq!(fixture.scheduled_after("1m"), 0);
    fixture.act(&claimed, "done").unwrap();
    assert_eq!([fixture.scheduled_after("30s"), fixture.scheduled_after("30s")], [0, 1]);
}

#[test]
fn a_schedule_that_cannot_run_is_paused_with_a_notice_and_fails_no_claim() {
    let fixture = Fixture::new();
    fixture.schedule(Timing::Cron("* * * * *".to_owned()), "UTC", false);
    fixture.add(titled("other work"));
    let store = &fixture.staff.store;
    let mut schedule = store.schedules().unwrap().remove(0);
    schedule.recurrence.zone = "Gone/Away".to_owned();
    store.write(true, || store.save_schedule(&schedule)).unwrap();
    fixture.forward("1m");
    assert!(fixture.claim().is_some());
    assert_eq!(store.schedules().unwrap()[0].next_at, None);
    let first_notice =
        fixture.staff.read(|reader| reader.inbox(|item| Err(Error::invalid(item.notice.kind.to_string()))));
    assert_eq!(first_notice.unwrap_err().message.parse(), Ok(NoticeKind::SchedulePaused));
}

#[test]
fn a_long_write_extends_live_leases_whether_it_commits_or_not() {
    let fixture = Fixture::new();
    fixture.add(titled("held"));
    fixture.claim().unwrap();
    for outcome in [Ok(()), Err(Error::invalid("a bad last row"))] {
        let written = fixture.staff.write(|_| {
            fixture.forward("20m");
            outcome.clone()
        });
        assert_eq!((written, fixture.lease_left().as_str()), (outcome, "15m"));
    }
}
