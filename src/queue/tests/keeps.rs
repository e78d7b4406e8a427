//! What a keep purges as time passes, and in what steps.

use super::{in_lane, noted, turn_for};
use crate::model::{Keep, LaneChange, Name, NewTask, OutputChunk, Process, Stream, TaskId, Wanted};
use crate::queue::{AttemptUpdate, Ending, NewSchedule, TurnRequest};
use crate::testing::{Fixture, is_long_run, titled};
use crate::time::{Span, Timing};

impl Fixture {
    fn keep_every_minute(&self, keep: &str) {
        let mut new = NewSchedule {
            keep: Some(keep.parse::<Keep>().unwrap()),
            report_output: true,
            ..super::new_schedule("job", Timing::Every(Span::MINUTE), false)
        };
        new.template.task.max_retries = Some(0);
        new.template.task.tags = vec![Name::trusted("tag")];
        self.staff.add_schedule(&new).unwrap();
    }

    /// Runs the next slot as a worker does, with `chunks` of output, and ends it with the action `word`.
    fn run_next_slot(&self, word: &str, chunks: u64) {
        self.forward("1m");
        let mut turn = turn_for(1, &Wanted::default());
        let claim = self.staff.turn(&turn).unwrap().claimed[0].handle;
        let chunk = |number| OutputChunk {
            start: number * 200,
            stream: Stream::Stdout,
            bytes: vec![b'x'; 200],
        };
        turn = TurnRequest {
            updates: vec![AttemptUpdate {
                claim,
                process: Process::default(),
                note: None,
                output: (0..chunks).map(chunk).collect(),
                keep_from: 0,
            }],
            endings: vec![Ending {
                claim,
                request: noted(word),
                ended_at: self.staff.now(),
            }],
            ..TurnRequest::default()
        };
        self.staff.turn(&turn).unwrap();
        self.staff.purge_if_owed().unwrap();
    }

    fn ids(&self) -> Vec<i64> {
        let tasks = self.read(|reader| reader.store().all_tasks("ORDER BY id", []));
        tasks.iter().map(|task| task.id.0).collect()
    }

    fn finish_in_lane(&self, lane: &str, count: usize) {
        let cancel = noted("cancel");
        self.write(|writer| {
            let ids = (0..count).map(|_| Ok(writer.add(&in_lane(lane))?.0.id));
            let ids = ids.collect::<crate::error::Result<Vec<_>>>()?;
            writer.each_loaded(&ids, |id| writer.act(id, &cancel).map(drop))
        });
    }

    fn file_bytes(&self) -> u64 {
        self.staff.store.file().unwrap().empty_wal().unwrap();
        let file = self.folder.path().join("queue.db").metadata();
        file.unwrap().len()
    }
}

/// Every tenth run fails. The long run is the measurement in docs/reference/storage.md.
#[test]
fn the_file_of_an_every_minute_job_stops_growing() {
    // A year's ids take more bytes than a week's, so the same rows may need a few more pages.
    let (keep, early, late, slack) = match is_long_run() {
        true => ("100", 7 * 1440, 365 * 1440, 8 * 1024),
        false => ("10", 200, 1000, 0),
    };
    let (fixture, mut sizes) = (Fixture::in_file(), Vec::new());
    fixture.keep_every_minute(keep);
    for run in 1..=late {
        fixture.run_next_slot(if run % 10 == 5 { "fail" } else { "done" }, 1);
        if run % early == 0 || run == late {
            sizes.push(fixture.file_bytes());
        }
    }
    println!("bytes after each {early} runs: {sizes:?}");
    assert_eq!(fixture.ids().len().to_string(), keep);
    let bound = sizes[0] + slack;
    assert!(sizes.iter().all(|size| *size <= bound), "{sizes:?}");
    assert_eq!(fixture.staff.problems().unwrap(), [""; 0]);
}

#[test]
fn an_age_counts_from_a_runs_last_change_and_a_failure_waits_for_a_success() {
    let fixture = Fixture::new();
    fixture.keep_every_minute("1h");
    for word in ["done", "fail", "done", "fail"] {
        fixture.run_next_slot(word, 1);
    }
    let job = Name::trusted("job");
    fixture.staff.set_schedule_paused(&job, true).unwrap();
    fixture.forward("30m");
    fixture.staff.act(TaskId(1), &noted("trash")).unwrap();
    for (wait, left) in [("25m", &[1, 2, 3, 4][..]), ("10m", &[1, 4]), ("9d", &[4])] {
        fixture.forward(wait);
        assert!(fixture.claim().is_none());
        assert_eq!(fixture.ids(), left, "after {wait}");
    }
}

#[test]
fn a_claim_takes_one_step_of_a_backlog_and_a_sweep_takes_all() {
    let fixture = Fixture::new();
    fixture.finish_in_lane("old", 1700);
    fixture.control("old", LaneChange::Keep(Some(Span::DAY)));
    fixture.forward("1d");
    fixture.add(titled("ready"));
    assert!(fixture.claim().is_some());
    assert_eq!(fixture.ids().len(), 1201);
    fixture.claim();
    assert_eq!(fixture.ids().len(), 1201);
    fixture.forward("1s");
    fixture.claim();
    assert_eq!(fixture.ids().len(), 701);
    assert_eq!(fixture.staff.sweep(Span::DAY).unwrap().purged, 700);
}

#[test]
fn a_run_with_much_output_goes_in_several_steps() {
    let fixture = Fixture::new();
    fixture.keep_every_minute("1");
    fixture.run_next_slot("done", 1500);
    fixture.run_next_slot("done", 1);
    assert_eq!(fixture.ids(), [1, 2]);
    fixture.forward("1s");
    fixture.claim();
    assert_eq!(fixture.ids(), [2]);
}

#[test]
fn a_round_gets_past_more_tasks_that_must_stay_than_a_step_judges() {
    let fixture = Fixture::new();
    fixture.finish_in_lane("old", 602);
    let waiter = NewTask {
        after: (1..=600).map(TaskId).collect(),
        ..titled("waiter")
    };
    fixture.control("old", LaneChange::Keep(Some(Span::DAY)));
    fixture.add(waiter);
    fixture.forward("1d");
    for left in [603, 601] {
        fixture.claim();
        assert_eq!(fixture.ids().len(), left);
        fixture.forward("1s");
    }
}

#[test]
fn a_keep_that_is_not_due_costs_a_claim_nothing_and_one_that_is_lifted_is_forgotten() {
    let fixture = Fixture::new();
    fixture.control("old", LaneChange::Keep(Some(Span::DAY)));
    fixture.claim();
    assert!(!fixture.read(|reader| reader.is_upkeep_due()));
    assert_eq!(
        fixture.read(|reader| reader.store().lanes(reader.context.now)),
        []
    );
    fixture.control("old", LaneChange::Keep(None));
    fixture.claim();
    assert_eq!(fixture.read(|reader| reader.store().next_deadline()), None);
}
