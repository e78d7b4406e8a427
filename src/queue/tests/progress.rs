//! The store's walks along prerequisites must judge a task as `Progress::of` does.

use super::{in_lane, noted};
use crate::model::{Hindrance, Name, NewTask, Progress, Stage, TaskId};
use crate::queue::{BatchOf, ClaimRequest, Verdict};
use crate::testing::{Fixture, titled};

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
        let queue = &fixture.staff;
        fixture.add(NewTask {
            stage: Some(stage),
            ..titled("prerequisite")
        });
        fixture.add(NewTask {
            blocked_by: vec![first],
            ..in_lane("later")
        });
        for word in words.split_whitespace() {
            match word {
                "claim" => _ = queue.claim(&claim, 1).unwrap(),
                _ => _ = queue.act(first, &noted(word)).unwrap(),
            }
        }

        let (progress, _) = queue.progress(&[first]).unwrap().remove(0);
        let is_underway = queue.verdict(BatchOf::Lanes(&lanes)) == Ok(Verdict::Underway);
        let case = format!("{stage} {words}");
        assert_eq!(is_underway, progress == Progress::Underway, "{case}");
        for hindrance in [Hindrance::Failure, Hindrance::Person] {
            let found = queue.hindered_prerequisite(&[second], hindrance).unwrap();
            let has_it = matches!(progress, Progress::Hindered(own, _) if own == hindrance);
            assert_eq!(found.is_some(), has_it, "{case}");
        }
    }
}
