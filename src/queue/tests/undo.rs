//! Whatever state a queue is in, a mistake and its undoing leave the tasks as they were.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::noted;
use crate::error::Code;
use crate::exchange::export;
use crate::model::{
    Action, Clearable, Description, Edit, Name, NewTask, Overrides, Priority, Request, Stage,
    Status, Task, TaskId, Terms, Title,
};
use crate::queue::{DetailRequest, Queue, UndoRequest};
use crate::testing::{Fixture, action, seeded, titled};

const TASKS: i64 = 7;
const STEPS: &[&str] = &[
    "done",
    "permanent",
    "human",
    "human",
    "answer",
    "release",
    "defer",
    "cancel",
    "reopen",
    "trash",
    "restore",
    "return",
];

/// The tasks of a plan, and the steps that were taken with them.
type Past = (Vec<NewTask>, Vec<(TaskId, &'static str)>);

fn any_id() -> impl Strategy<Value = TaskId> {
    (1..=TASKS).prop_map(TaskId)
}

fn any_past() -> impl Strategy<Value = Past> {
    let stage = select(vec![Stage::Draft, Stage::Proposed, Stage::Private]);
    let task = (
        prop::option::of(any_id()),
        vec(any_id(), 0..3),
        vec(any_id(), 0..2),
        prop::option::weighted(0.2, stage),
        any::<bool>(),
    );
    let task = task.prop_map(|(parent, blocked_by, after, stage, review)| NewTask {
        parent,
        blocked_by,
        after,
        stage,
        requires_review: Some(review),
        ..titled("task")
    });
    // Only its holder can finish a task or ask about it, so most steps follow a start.
    let step = (any_id(), prop::bool::weighted(0.6), select(STEPS));
    let steps = vec(step, 0..12).prop_map(|steps| {
        let steps = steps.into_iter().flat_map(|(id, starts, word)| {
            starts
                .then_some((id, "start"))
                .into_iter()
                .chain([(id, word)])
        });
        steps.collect()
    });
    (vec(task, TASKS as usize), steps)
}

/// None of these steps can itself be undone. One with no id is taken with the mistake's own task.
fn any_later_steps() -> impl Strategy<Value = Vec<(Option<TaskId>, &'static str)>> {
    const WORDS: &[&str] = &["note", "start", "done", "human", "reopen", "restore"];
    vec((prop::option::of(any_id()), select(WORDS)), 0..4)
}

/// `None` stands for cancelling a whole tree.
fn any_mistake() -> impl Strategy<Value = Option<Action>> {
    let edit = |edit| Some(Action::Edit(Box::new(edit)));
    let statuses = [
        Status::New,
        Status::Resolved,
        Status::Cancelled,
        Status::Pending,
    ];
    let stages = [Stage::Active, Stage::Draft, Stage::Proposed, Stage::Trashed];
    prop_oneof![
        1 => Just(None),
        3 => select(&["cancel", "defer", "trash"][..]).prop_map(|word| Some(action(word))),
        1 => select(stages.to_vec()).prop_map(move |stage| edit(Edit {
            stage: Some(stage),
            ..Edit::default()
        })),
        1 => select(statuses.to_vec()).prop_map(move |status| {
            let overrides = Overrides {
                status: Some(status),
                ..Overrides::default()
            };
            edit(Edit {
                overrides,
                ..Edit::default()
            })
        }),
        1 => any_id().prop_map(move |parent| edit(Edit {
            parent: Some(parent),
            ..Edit::default()
        })),
        1 => (any_id(), any_id()).prop_map(move |(one, other)| edit(Edit {
            title: Some(Title::trusted("wrong")),
            description: Some(Description::trusted("wrong")),
            priority: Some(Priority::High),
            tag: vec![Name::trusted("wrong")],
            block_on: vec![one],
            unblock: vec![other],
            ..Edit::default()
        })),
        1 => any_id().prop_map(move |other| {
            let clear = vec![Clearable::BlockedBy, Clearable::Parent];
            edit(Edit {
                clear,
                after: vec![other],
                ..Edit::default()
            })
        }),
    ]
}

/// What an undo promises of each task. A claim that the mistake ended stays so, so held counts as new.
fn state(queue: &Queue) -> Vec<String> {
    let describe = |id| {
        let view = queue.detail(TaskId(id), &DetailRequest::BARE).unwrap().view;
        let task: &Task = &view.task;
        let status = if task.status.is_held() {
            Status::New
        } else {
            task.status
        };
        let own = (
            status,
            task.shown_stage(),
            task.stage,
            &task.question,
            task.stranded,
            task.finished_at,
        );
        let links = (
            task.parent,
            &view.prerequisites,
            task.open_prerequisites,
            &task.ancestry,
        );
        let content = (&task.title, &view.texts, task.priority, &task.tags);
        format!(
            "{id} {own:?} {links:?} {content:?} {:?}",
            (&task.assigned_to, &task.completed_by)
        )
    };
    (1..=TASKS).map(describe).collect()
}

/// Every record of the queue, with the log and the notices.
fn everything(queue: &Queue) -> String {
    let mut text = Vec::new();
    export(queue, &mut text, || ()).unwrap();
    String::from_utf8(text).unwrap()
}

impl Fixture {
    /// Adds the tasks and takes the steps. Many of those are refused, and the rest make the states.
    fn with_past((tasks, steps): Past) -> Self {
        let fixture = Self::new();
        for (id, mut new) in (1..).map(TaskId).zip(tasks) {
            new.blocked_by.retain(|other| *other < id);
            new.after.retain(|other| *other < id);
            if fixture.staff.add(&new, None).is_err() {
                fixture.add(NewTask {
                    stage: new.stage,
                    ..titled("task")
                });
            }
        }
        for (id, word) in steps {
            fixture.step(id, word);
        }
        fixture
    }

    /// Returns whether the step was taken.
    fn step(&self, id: TaskId, word: &str) -> bool {
        let is_taken = match word {
            "start" => self.staff.start(id, Terms::default(), &noted(word)).is_ok(),
            _ => self.staff.act(id, &noted(word)).is_ok(),
        };
        self.forward("1s");
        is_taken
    }

    /// Returns whether the mistake changed anything that an undo promises to put back.
    fn make_mistake(&self, id: TaskId, mistake: Option<Action>, before: &[String]) -> bool {
        let queue = &self.staff;
        let is_made = match mistake {
            None if queue.task(id).unwrap().status == Status::Cancelled => false,
            None => queue.cancel_trees(&[id], None).is_ok(),
            Some(action) => queue.act(id, &Request::new(action)).is_ok(),
        };
        let has_changed = state(queue) != before;
        assert!(is_made || !has_changed);
        self.forward("1s");
        has_changed
    }

    fn undo(&self, id: TaskId, dry_run: bool) -> Result<(), Code> {
        let request = UndoRequest {
            ids: &[id],
            tree: true,
            note: None,
            dry_run,
        };
        let outcome = self.staff.undo(&request);
        self.forward("1s");
        outcome.map(drop).map_err(|error| error.code)
    }
}

proptest! {
    // Making a past takes most of the time, so each has several mistakes, one after another.
    #![proptest_config(seeded(32))]

    #[test]
    fn an_undo_restores_status_stage_question_links_and_dependents(
        past in any_past(),
        mistakes in vec((any_id(), any_mistake()), 1..16),
    ) {
        let fixture = Fixture::with_past(past);
        let queue = &fixture.staff;
        let mut before = state(queue);
        for (target, mistake) in mistakes {
            let task = queue.task(target)?;
            if !fixture.make_mistake(target, mistake, &before) {
                continue;
            }
            // Dropping a task again parks its dependents, as any drop does.
            let drops_again = task.is_dropped() && !queue.task(target)?.is_dropped();
            let compared = if drops_again { target.0 as usize - 1..target.0 as usize } else { 0..before.len() };
            prop_assert_eq!(fixture.undo(target, false), Ok(()));
            let after = state(queue);
            prop_assert_eq!(&after[compared.clone()], &before[compared]);
            before = after;
        }
        prop_assert_eq!(queue.problems(), Ok(vec![]));
    }

    #[test]
    fn an_undo_that_is_rehearsed_repeated_or_too_late_changes_nothing(
        past in any_past(),
        mistakes in vec((any_id(), any_mistake(), any_later_steps()), 1..6),
    ) {
        let fixture = Fixture::with_past(past);
        let queue = &fixture.staff;
        for (target, mistake, later) in mistakes {
            if !fixture.make_mistake(target, mistake, &state(queue)) {
                continue;
            }
            // A change to another task may or may not stand in the way.
            let (mut is_too_late, mut is_in_time) = (false, true);
            for (id, word) in later {
                let id = id.unwrap_or(target);
                let is_change = fixture.step(id, word) && word != "note";
                is_too_late |= is_change && id == target;
                is_in_time &= !is_change;
            }
            let mut before = everything(queue);
            let rehearsed = fixture.undo(target, true);
            prop_assert_eq!(&everything(queue), &before);
            prop_assert!(if rehearsed.is_ok() { !is_too_late } else { !is_in_time }, "{rehearsed:?}");
            if rehearsed.is_ok() {
                prop_assert_eq!(fixture.undo(target, false), Ok(()));
                before = everything(queue);
            }
            prop_assert_eq!(fixture.undo(target, false), Err(Code::Conflict));
            prop_assert_eq!(everything(queue), before);
        }
        prop_assert_eq!(queue.problems(), Ok(vec![]));
    }
}
