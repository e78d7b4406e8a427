//! Whatever state a queue is in, a mistake and its undoing leave the tasks as they were.

use proptest::prelude::*;

use crate::model::{
    Action, Clearable, Edit, NewTask, Note, Overrides, Request, Stage, Status, Task, TaskId, Terms,
};
use crate::queue::{DetailRequest, Queue, UndoRequest};
use crate::testing::{Fixture, action, seeded, titled};

const TASKS: i64 = 7;
const STEPS: &[&str] = &[
    "start",
    "done",
    "permanent",
    "human",
    "release",
    "defer",
    "cancel",
    "reopen",
    "trash",
    "restore",
    "return",
];

fn any_id() -> impl Strategy<Value = TaskId> {
    (1..=TASKS).prop_map(TaskId)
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
    let stages = [Stage::Draft, Stage::Proposed, Stage::Trashed];
    prop_oneof![
        Just(None),
        prop::sample::select(&["cancel", "defer", "trash"][..]).prop_map(|word| Some(action(word))),
        prop::sample::select(stages.to_vec()).prop_map(move |stage| edit(Edit {
            stage: Some(stage),
            ..Edit::default()
        })),
        prop::sample::select(statuses.to_vec()).prop_map(move |status| {
            let overrides = Overrides {
                status: Some(status),
                ..Overrides::default()
            };
            edit(Edit {
                overrides,
                ..Edit::default()
            })
        }),
        any_id().prop_map(move |parent| edit(Edit {
            parent: Some(parent),
            ..Edit::default()
        })),
        any_id().prop_map(move |other| {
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
        format!(
            "{id} {own:?} {links:?} {:?}",
            (&task.assigned_to, &task.completed_by)
        )
    };
    (1..=TASKS).map(describe).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_undo_restores_status_stage_question_links_and_dependents(
        links in prop::collection::vec((prop::option::of(any_id()), prop::collection::vec(any_id(), 0..3)), TASKS as usize),
        steps in prop::collection::vec((any_id(), prop::sample::select(STEPS)), 0..16),
        (target, mistake) in (any_id(), any_mistake()),
    ) {
        let fixture = Fixture::new();
        let queue = &fixture.staff;
        for (id, (parent, mut blocked_by)) in (1..).map(TaskId).zip(links) {
            blocked_by.retain(|other| *other < id);
            let new = NewTask { parent, blocked_by, requires_review: Some(id.0 % 2 == 0), ..titled("task") };
            queue.add(&new, None).or_else(|_| queue.add(&titled("task"), None)).unwrap();
        }
        for (id, word) in steps {
            let request = Request::new(action(word)).note(Note::trusted("why"));
            // Many steps are refused, and the rest make the states.
            let _ = match word {
                "start" => queue.start(id, Terms::default(), &request),
                _ => queue.act(id, &request),
            };
            fixture.forward("1s");
        }
        let task = queue.task(target).unwrap();
        let before = state(queue);
        let is_made = match mistake {
            None => task.status != Status::Cancelled && queue.cancel_trees(&[target], None).is_ok(),
            Some(action) => queue.act(target, &Request::new(action)).is_ok(),
        };
        if !is_made || state(queue) == before {
            return Ok(());
        }
        // Dropping a task again parks its dependents, as any drop does.
        let drops_again = task.is_dropped() && !queue.task(target).unwrap().is_dropped();
        let compared = if drops_again { target.0 as usize - 1..target.0 as usize } else { 0..before.len() };
        fixture.forward("1s");
        let request = UndoRequest { ids: &[target], tree: true, note: None, dry_run: false };
        prop_assert_eq!(queue.undo(&request).err(), None);
        prop_assert_eq!(&state(queue)[compared.clone()], &before[compared]);
        prop_assert_eq!(queue.problems(), Ok(vec![]));
    }
}
