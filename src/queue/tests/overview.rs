//! What one reading for the live view brings.

use super::{noted, turn_for};
use crate::model::{AttemptCounts, EntryId, Outcome, OutputChunk, Stream, TaskId, Wanted};
use crate::queue::{AttemptUpdate, ClaimHandle, Ending, OverviewRequest, TurnRequest};
use crate::testing::{Fixture, titled};
use crate::time::Span;

fn claim_a_new_task(fixture: &Fixture) -> ClaimHandle {
    fixture.add(titled("task"));
    let request = turn_for(1, &Wanted::default());
    fixture.staff.turn(&request).unwrap().claimed[0].handle
}

fn end_a_new_task(fixture: &Fixture, word: &str) {
    let ending = Ending {
        claim: claim_a_new_task(fixture),
        request: noted(word),
        ended_at: fixture.staff.now(),
    };
    let request = TurnRequest {
        endings: vec![ending],
        ..TurnRequest::default()
    };
    fixture.staff.turn(&request).unwrap();
}

#[test]
fn the_past_agrees_with_the_totals_and_is_searched_only_so_far() {
    let fixture = Fixture::new();
    for word in ["done", "permanent", "done", "human"] {
        end_a_new_task(&fixture, word);
        fixture.forward("1m");
    }
    let staff = &fixture.staff;
    let overview = staff.overview(&OverviewRequest::first(&[])).unwrap();
    assert_eq!(overview.totals[&None], AttemptCounts { done: 2, failed: 1 });
    let outcomes = Vec::from_iter(overview.past.iter().map(|ending| ending.outcome));
    assert_eq!(
        outcomes,
        [Outcome::Completed, Outcome::Failed, Outcome::Completed]
    );

    let now = overview.context.now;
    let endings = |after, since| fixture.read(|reader| reader.store().endings(after, since, None));
    let last = fixture.read(|reader| reader.store().last_entry_id());
    assert_eq!(endings(EntryId(0), now - Span::MINUTE.times(3)).len(), 2);
    assert_eq!(endings(last, now - Span::DAY).len(), 0);
}

#[test]
fn output_is_read_from_its_last_gap_and_only_by_who_may_see_the_task() {
    let fixture = Fixture::new();
    let chunks = [(0, "head"), (100, "ta"), (102, "il")].map(|(start, text)| OutputChunk {
        start,
        stream: Stream::Stdout,
        bytes: text.into(),
    });
    let update = AttemptUpdate {
        note: None,
        claim: claim_a_new_task(&fixture),
        process: Default::default(),
        output: chunks.into(),
        keep_from: 0,
    };
    fixture.write(|writer| writer.update_attempt(&update));
    end_a_new_task(&fixture, "permanent");
    let look = OverviewRequest {
        task: Some(TaskId(1)),
        ..OverviewRequest::default()
    };
    let staffs = fixture.staff.overview(&look).unwrap();
    assert_eq!(staffs.running[0].output_end, b"tail");
    assert_eq!(staffs.opened.unwrap().output_end, b"tail");
    assert_eq!(staffs.groups[0].tasks, [TaskId(2)]);

    let members = fixture.member("ann").overview(&look).unwrap();
    assert!(members.running.is_empty() && members.opened.is_none());
    assert!(members.failed.is_empty() && members.groups.is_empty());
    assert_eq!(members.lanes[&None].backlog(), 1);
}
