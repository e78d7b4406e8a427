//! A claim's handle is of no use to another account.

use super::{noted, turn_for};
use crate::error::Code;
use crate::model::{Name, NewTask, Process, Wanted};
use crate::queue::{AttemptUpdate, Ending, TurnRequest};
use crate::testing::{Fixture, titled};

#[test]
fn only_its_holder_learns_of_a_claim_adds_to_its_output_or_frees_its_mutex() {
    let fixture = Fixture::new();
    fixture.add(NewTask {
        mutex: Some(Name::trusted("m")),
        ..titled("task")
    });
    let (holder, other) = (fixture.member("ann"), fixture.member("bob"));
    let claim = holder
        .turn(&turn_for(1, &Wanted::default()))
        .unwrap()
        .claimed[0]
        .handle;
    fixture.staff.act(claim.task, &noted("cancel")).unwrap();
    let update = TurnRequest {
        updates: vec![AttemptUpdate {
            claim,
            process: Process::default(),
            note: None,
            output: Vec::new(),
            keep_from: 0,
        }],
        ..TurnRequest::default()
    };
    let request = noted("done");
    let ending = TurnRequest {
        endings: vec![Ending {
            claim,
            request,
            ended_at: holder.now(),
        }],
        ..TurnRequest::default()
    };
    for (queue, refusal) in [(other, Some(Code::Forbidden)), (holder, None)] {
        let errors = [
            queue.claim_states(&[claim]).err(),
            queue.turn(&update).err(),
            queue.turn(&ending).err(),
        ];
        assert_eq!(errors.map(|error| Some(error?.code)), [refusal; 3]);
    }
}
