use super::*;
use crate::model::{Account, Role, SecretHash};
use crate::testing::{action, context, rows, task_in};

const ROLES: [&str; 5] = ["author", "assignee", "holder", "stranger", "staff"];

/// `y` is allowed, `n` is forbidden and `?` is not found. Each group of letters is in the order of `ROLES`, and is
/// for a task that is unassigned, assigned, and held. Only the third has a holder, and only the second an assignee.
const PERMISSIONS: &str = "
    start     y???y  ny??n  n?y?n
    renew     y???y  ny??n  n?y?n
    exec      y???y  ny??n  n?y?n
    done      y???y  ny??n  n?y?n
    fail      y???y  ny??n  n?y?n
    human     y???y  ny??n  n?y?n
    reassign  y???y  ny??n  n?y?n
    release   y???y  ny??n  n?y?n
    note      y???y  yy??y  y?y?y
    accept    y???y  yn??y  y?n?y
    return    y???y  yn??y  y?n?y
    retry     y???y  yn??y  y?n?y
    cancel    y???y  yn??y  y?n?y
    close     y???y  yn??y  y?n?y
    defer     y???y  yn??y  y?n?y
    reopen    y???y  yn??y  y?n?y
    trash     y???y  yn??y  y?n?y
    restore   y???y  yn??y  y?n?y
    edit      y???y  yn??y  y?n?y
    override  n???y  nn??y  n?n?y";

fn situations() -> [Task; 3] {
    let unassigned = task_in(Status::New, "");
    let mut assigned = unassigned.clone();
    assigned.assigned_to = Some(Account::trusted("assignee"));
    [unassigned, assigned, task_in(Status::Claimed, "holder")]
}

fn answers(task: &Task, request: &Request, visibility: Visibility) -> String {
    let answer = |name| {
        let mut context = context(name, name.parse().unwrap_or(Role::Member));
        context.settings.visibility = visibility;
        match authorize(task, request, &context).map_err(|error| error.code) {
            Ok(_) => 'y',
            Err(Code::Forbidden) => 'n',
            Err(Code::NotFound) => '?',
            Err(Code::ClaimLost) => 'L',
            Err(Code::TokenRequired) => 'T',
            Err(code) => panic!("{code:?}"),
        }
    };
    ROLES.map(answer).iter().collect()
}

fn row_of(word: &str, visibility: Visibility) -> [String; 3] {
    situations().map(|task| answers(&task, &Request::new(action(word)), visibility))
}

#[test]
fn every_command_is_open_to_the_roles_that_the_table_says() {
    for (word, expected) in rows(PERMISSIONS) {
        assert_eq!(expected, row_of(word, Visibility::Own), "{word}");
    }
}

#[test]
fn an_open_backlog_lets_strangers_write_notes_and_do_nothing_else() {
    for (word, cells) in rows(PERMISSIONS) {
        let stranger = if word == "note" { "y" } else { "n" };
        let expected = Vec::from_iter(cells.iter().map(|cell| cell.replace('?', stranger)));
        assert_eq!(expected, row_of(word, Visibility::All), "{word}");
    }
}

#[test]
fn a_claim_takes_both_the_holders_account_and_the_token() {
    let mut task = task_in(Status::Claimed, "holder");
    task.claim.as_mut().unwrap().personal = false;
    for (proof, expected) in [
        (Proof::Token(SecretHash::of("token")), "n?y?n"),
        (Proof::None, "n?T?n"),
        (Proof::Token(SecretHash::of("stale")), "LLLLL"),
        (Proof::Confirmed(SecretHash::of("token")), "n?y?n"),
        (
            Proof::Confirmed(SecretHash::of("an earlier claim")),
            "n?T?n",
        ),
    ] {
        let done = Request::new(action("done")).proof(proof);
        assert_eq!(answers(&task, &done, Visibility::Own), expected);
    }
}

#[test]
fn only_the_author_and_staff_see_a_task_that_is_not_active() {
    let [_, mut assigned, _] = situations();
    let note = Request::new(Action::Note);
    for stage in [Stage::Draft, Stage::Proposed, Stage::Private] {
        assigned.stage = stage;
        assert_eq!(answers(&assigned, &note, Visibility::All), "y???y");
    }
}

#[test]
fn only_staff_move_a_proposed_task_on_except_to_the_trash() {
    let proposed = Task {
        stage: Stage::Proposed,
        ..task_in(Status::New, "")
    };
    for (stage, expected) in [
        (Stage::Active, "n???y"),
        (Stage::Draft, "n???y"),
        (Stage::Trashed, "y???y"),
    ] {
        let request = Request::new(Action::Edit(Box::new(Edit {
            stage: Some(stage),
            ..Edit::default()
        })));
        assert_eq!(answers(&proposed, &request, Visibility::Own), expected);
    }
}
