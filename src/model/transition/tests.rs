use super::*;
use crate::error::{Code, Result};
use crate::keyword::Keyword;
use crate::model::{
    Account, Action, Controls, Request, Role, SecretHash, Stage, Status, Task, Terms,
};
use crate::testing::{action, context, rows, task_in};

/// The status after each command, or `-` for a conflict. `start` on an unheld task is a claim first.
const TRANSITIONS: &str = "
    from       new       claimed      in_progress  pending   review    failed    deferred  resolved  closed  cancelled
    claim      claimed   -            -            -         -         -         -         -         -       -
    start      -         in_progress  in_progress  -         -         -         -         -         -       -
    renew      -         claimed      in_progress  -         -         -         -         -         -       -
    exec       -         claimed      in_progress  -         -         -         -         -         -       -
    done       resolved  resolved     resolved     resolved  -         resolved  resolved  -         -       -
    fail       -         new          new          -         -         -         -         -         -       -
    permanent  -         failed       failed       -         -         -         -         -         -       -
    human      pending   pending      pending      pending   -         -         pending   -         -       -
    reassign   new       new          new          new       -         -         new       -         -       -
    release    -         new          new          -         -         -         -         -         -       -
    note       new       claimed      in_progress  pending   review    failed    deferred  resolved  closed  cancelled
    accept     -         -            -            -         resolved  -         -         -         -       -
    return     -         -            -            -         new       -         -         -         -       -
    retry      -         -            -            -         -         new       -         -         -       -
    cancel     cancelled cancelled    cancelled    cancelled cancelled cancelled cancelled -         -       -
    close      -         -            -            -         -         -         -         closed    -       -
    defer      deferred  -            -            deferred  deferred  deferred  -         -         -       -
    reopen     -         -            -            new       -         -         new       new       new     new
    trash      new       new          new          pending   review    failed    deferred  resolved  closed  cancelled
    restore    -         -            -            -         -         -         -         -         -       -
    edit       new       claimed      in_progress  pending   review    failed    deferred  resolved  closed  cancelled
    override   new       new          new          pending   review    failed    deferred  resolved  closed  cancelled";

fn after(task: &Task, word: &str, caller: &str) -> Result<Task> {
    let context = context(caller, Role::Staff);
    let change = match word {
        "claim" => claim(
            task,
            Terms::default(),
            SecretHash::of("new"),
            &Controls::default(),
            &context,
        )?,
        "human" => {
            let ask = Request::new(action(word)).note(crate::model::Note::trusted("which?"));
            apply(task, &ask, &context)?.unwrap()
        }
        _ => apply(task, &Request::new(action(word)), &context)?.unwrap(),
    };
    Ok(change.task)
}

#[test]
fn every_command_moves_every_status_as_the_table_says() {
    let mut rows = rows(TRANSITIONS);
    assert_eq!(rows.next().unwrap().1, Status::words());
    for (word, expected) in rows {
        let outcome = |status: &Status| match after(&task_in(*status, "author"), word, "author") {
            Ok(task) => {
                assert_eq!(
                    task.claim.is_some(),
                    task.status.is_held(),
                    "{word} on {status}"
                );
                task.status.as_str()
            }
            Err(error) => {
                assert_eq!(
                    (error.code, error.hint.is_some()),
                    (Code::Conflict, true),
                    "{word} on {status}"
                );
                "-"
            }
        };
        assert_eq!(
            Status::ALL.iter().map(outcome).collect::<Vec<_>>(),
            expected,
            "{word}"
        );
    }
}

#[test]
fn a_trashed_task_takes_only_notes_edits_and_a_restore() {
    let trashed = Task {
        trashed: true,
        stage: Stage::Draft,
        ..task_in(Status::New, "")
    };
    let allowed = rows(TRANSITIONS)
        .skip(1)
        .map(|row| row.0)
        .filter(|word| after(&trashed, word, "author").is_ok());
    assert_eq!(
        allowed.collect::<Vec<_>>(),
        ["note", "restore", "edit", "override"]
    );
    assert_eq!(
        after(&trashed, "restore", "author").unwrap().shown_stage(),
        Stage::Draft
    );
}

#[test]
fn a_task_gets_one_attempt_more_than_its_retries() {
    for max_retries in [0, 3] {
        let mut task = Task {
            max_retries,
            ..task_in(Status::New, "")
        };
        let mut attempts = 0;
        while task.status == Status::New {
            let claimed = after(&task, "claim", "author").unwrap();
            task = expire(&claimed, &context("author", Role::Member))
                .unwrap()
                .task;
            attempts += 1;
        }
        assert_eq!(
            (task.status, attempts, task.retry_count),
            (Status::Failed, max_retries + 1, max_retries)
        );
    }
}

#[test]
fn assigned_work_that_its_author_did_not_do_is_reviewed_unless_the_task_says_otherwise() {
    for (doer, assigned, requires_review, expected) in [
        ("doer", true, None, Status::Review),
        ("doer", false, None, Status::Resolved),
        ("author", true, None, Status::Resolved),
        ("doer", true, Some(false), Status::Resolved),
        ("author", false, Some(true), Status::Review),
    ] {
        for status in [Status::New, Status::Claimed] {
            let task = Task {
                assigned_to: assigned.then(|| Account::trusted(doer)),
                requires_review,
                ..task_in(status, doer)
            };
            assert_eq!(
                after(&task, "done", doer).unwrap().status,
                expected,
                "{task:?}"
            );
        }
    }
}

#[test]
fn a_held_task_that_leaves_the_active_stage_loses_its_claim() {
    let edit = crate::model::Edit {
        stage: Some(Stage::Draft),
        ..Default::default()
    };
    let context = context("author", Role::Member);
    let change = apply(
        &task_in(Status::InProgress, "doer"),
        &Request::new(Action::Edit(Box::new(edit))),
        &context,
    );
    let task = change.unwrap().unwrap().task;
    assert_eq!((task.status, task.claim), (Status::New, None));
}
