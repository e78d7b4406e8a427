//! The queue on a real file and a clock that is moved by hand.

#[cfg(target_os = "linux")]
mod bells;
mod claim_order;
mod clocks;
mod costs;
mod follow_ups;
mod handles;
mod keeps;
mod overview;
mod progress;
mod reference;
mod undo;

use crate::error::Result;
use crate::model::{
    Action, Edit, LaneChange, Name, NewTask, Note, Notice, Request, Template, Wanted,
};
use crate::queue::{ClaimRequest, Claimed, NewSchedule, Queue, Reader, TurnRequest, Writer};
use crate::testing::{Fixture, action, titled};
use crate::time::{Recurrence, Span, Timing};

impl Queue {
    /// Lets a test change the queue in ways that no operation does.
    fn write_for_test<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_alone(self.permit_any_caller()?, work)
    }
}

impl Fixture {
    fn add(&self, task: NewTask) {
        self.staff.add(&task, None).unwrap();
    }

    fn claim(&self) -> Option<Claimed> {
        self.staff.claim(&ClaimRequest::default(), 1).unwrap().pop()
    }

    fn read<T>(&self, work: impl Fn(&Reader) -> Result<T>) -> T {
        self.staff.read(work).unwrap()
    }

    fn write<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> T {
        self.staff.write_for_test(work).unwrap()
    }

    fn control(&self, lane: &str, change: LaneChange) {
        let lane = Name::trusted(lane);
        self.staff.control_lane(&lane, change).unwrap();
    }

    fn schedule(&self, name: &str, timing: Timing, overlap: bool) {
        let new = new_schedule(name, timing, overlap);
        self.staff.add_schedule(&new).unwrap();
    }
}

fn new_schedule(name: &str, timing: Timing, overlap: bool) -> NewSchedule {
    NewSchedule {
        name: Name::trusted(name),
        recurrence: Recurrence {
            timing,
            zone: "UTC".to_owned(),
        },
        template: Template {
            task: titled("tick"),
            due_in: Some(Span::MINUTE),
        },
        plan: None,
        overlap,
        report_output: false,
        expect: None,
        keep: None,
    }
}

fn in_lane(lane: &str) -> NewTask {
    NewTask {
        lane: Some(Name::trusted(lane)),
        ..titled("task")
    }
}

/// Asks for the action that `word` names, with a note, because some actions need one.
fn noted(word: &str) -> Request {
    Request::new(action(word)).note(Note::trusted("why"))
}

fn editing(edit: Edit) -> Request {
    Request::new(Action::Edit(Box::new(edit)))
}

fn turn_for(free_slots: usize, wanted: &Wanted) -> TurnRequest {
    TurnRequest {
        free_slots,
        wanted: wanted.clone(),
        ..TurnRequest::default()
    }
}

fn unread_notices(queue: &Queue, limit: Option<u32>) -> Vec<Notice> {
    let mut notices = Vec::new();
    let listed = queue.inbox(limit, |item| {
        notices.push(item.notice);
        Ok(())
    });
    listed.unwrap();
    notices
}
