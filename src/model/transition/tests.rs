use super::*;
use crate::error::{Code, Result};
use crate::keyword::Keyword;
use crate::model::{
    Account, Action, Controls, Edit, Note, Request, Role, SecretHash, Stage, Status, Task, Terms,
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
    if word == "claim" {
        let token = SecretHash::of("new");
        let controls = Controls::default();
        return Ok(claim(task, Terms::default(), token, &controls, &context)?.task);
    }
    let question = (word == "human").then(|| Note::trusted("which?"));
    let request = Request::new(action(word)).note(question);
    Ok(apply(task, &request, &context)?.unwrap().task)
}

#[test]
fn every_command_moves_every_status_as_the_table_says() {
    let mut rows = rows(TRANSITIONS);
    assert_eq!(rows.next().unwrap().1, Status::words());
    for (word, cells) in rows {
        assert_eq!(cells.len(), Status::ALL.len(), "{word}");
        for (status, expected) in Status::ALL.iter().zip(cells) {
            let case = format!("{word} on {status}");
            match after(&task_in(*status, "author"), word, "author") {
                Ok(task) => {
                    assert_eq!(task.status.as_str(), expected, "{case}");
                    assert_eq!(task.claim.is_some(), task.status.is_held(), "{case}");
                }
                Err(error) => {
                    assert_eq!((error.code, expected), (Code::Conflict, "-"), "{case}");
                    assert!(error.hint.is_some(), "{case}");
                }
            }
        }
    }
}

#[test]
fn a_trashed_task_takes_only_notes_edits_and_a_restore() {
    let trashed = Task {
        trashed: true,
        stage: Stage::Draft,
        ..task_in(Status::New, "")
    };
    for (word, _) in rows(TRANSITIONS).skip(1) {
        let is_allowed = ["note", "restore", "edit", "override"].contains(&word);
        let outcome = after(&trashed, word, "author");
        assert_eq!(outcome.is_ok(), is_allowed, "{word}");
    }
    let restored = after(&trashed, "restore", "author").unwrap();
    assert_eq!(restored.shown_stage(), Stage::Draft);
}

#[test]
fn a_task_gets_one_attempt_more_than_its_retries() {
    let context = context("author", Role::Member);
    for max_retries in [0, 3] {
        let mut task = task_in(Status::New, "");
        task.max_retries = max_retries;
        let mut attempts = 0;
        while task.status == Status::New {
            let claimed = after(&task, "claim", "author").unwrap();
            task = expire(&claimed, &context).unwrap().task;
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
            let done = after(&task, "done", doer).unwrap();
            assert_eq!(done.status, expected, "{task:?}");
        }
    }
}

#[test]
fn a_held_task_that_leaves_the_active_stage_loses_its_claim() {
    let request = Request::new(Action::Edit(Box::new(Edit {
        stage: Some(Stage::Draft),
        ..Edit::default()
    })));
    let context = context("author", Role::Member);
    let change = apply(&task_in(Status::InProgress, "doer"), &request, &context);
    let task = change.unwrap().unwrap().task;
    assert_eq!((task.status, task.claim), (Status::New, None));
}
