//! The store's walks along prerequisites must judge a task as `Progress::of` does.

use crate::model::{Hindrance, Name, NewTask, Note, Progress, Request, Stage, TaskId};
use crate::queue::{BatchOf, ClaimRequest, Verdict};
use crate::testing::{Fixture, action, titled};

#[test]
fn the_walks_judge_a_prerequisite_as_the_model_does() {
    let (first, second, lanes) = (TaskId(1), TaskId(2), [Name::trusted("later")]);
    let mut claim = ClaimRequest::default();
    (claim.id, claim.terms.personal) = (Some(first), true);
    for (stage, words) in [
        (Stage::Active, ""),
        (Stage::Active, "claim"),
        (Stage::Active, "claim permanent"),
        (Stage::Active, "defer"),
        (Stage::Active, "claim human"),
        (Stage::Draft, ""),
        (Stage::Private, ""),
        (Stage::Private, "claim"),
    ] {
        let fixture = Fixture::new();
        let (queue, mut prerequisite, mut waiter) = (&fixture.staff, titled("a"), titled("b"));
        prerequisite.stage = Some(stage);
        (waiter.lane, waiter.blocked_by) = (Some(lanes[0].clone()), vec![first]);
        let tasks = || [&prerequisite, &waiter].map(NewTask::clone).map(Ok);
        queue.add_all(None, || tasks().into_iter()).unwrap();
        for word in words.split_whitespace() {
            match word {
                "claim" => _ = queue.claim(&claim).unwrap(),
                _ => {
                    _ = queue
                        .act(
                            first,
                            &Request::new(action(word)).note(Note::trusted("why")),
                        )
                        .unwrap()
                }
            }
        }

        let (progress, _) = queue.progress(&[first]).unwrap().remove(0);
        let is_underway = queue.verdict(BatchOf::Lanes(&lanes)) == Ok(Verdict::Underway);
        assert_eq!(
            is_underway,
            progress == Progress::Underway,
            "{stage} {words}"
        );
        for hindrance in [Hindrance::Failure, Hindrance::Person] {
            let found = queue.hindered_prerequisite(&[second], hindrance).unwrap();
            let has_it = matches!(progress, Progress::Hindered(own, _) if own == hindrance);
            assert_eq!(found.is_some(), has_it, "{stage} {words}");
        }
    }
}
