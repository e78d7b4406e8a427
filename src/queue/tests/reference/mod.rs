//! Random sequences of every operation, run against the real queue and against a small model of it in memory.

mod comparison;
mod generator;
mod operation;
mod oracle;
mod subject;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use generator::Generator;
use operation::{NEVER_REFUSED, OPERATIONS, Operation};
use oracle::Oracle;
use subject::Subject;

use crate::error::Code;
use crate::keyword::Keyword;
use crate::model::{Account, Event};
use crate::testing::is_long_run;
use crate::time::Timestamp;

const THREADS: usize = 4;

/// What the steps came to, which shows that they reached every part of the queue.
#[derive(Default)]
struct Coverage {
    /// How often each operation succeeded, and how often it was refused.
    operations: BTreeMap<&'static str, [u32; 2]>,
    refusals: Vec<Code>,
    events: BTreeSet<Event>,
}

#[test]
fn the_queue_agrees_with_an_independent_model_at_every_step() {
    let (sequences, steps) = if is_long_run() { (200, 400) } else { (16, 160) };
    let Coverage {
        operations,
        refusals,
        events,
    } = run_sequences(sequences, steps, Generator::next_operation);
    println!(
        "{sequences} sequences of {steps} steps; [succeeded, refused] for each operation: {operations:?}"
    );
    for name in OPERATIONS {
        let [succeeded, refused] = operations.get(name).copied().unwrap_or_default();
        assert!(succeeded > 0, "{name} never succeeded");
        assert!(
            refused > 0 || NEVER_REFUSED.contains(name),
            "{name} was never refused"
        );
    }
    for code in [
        Code::Invalid,
        Code::NotFound,
        Code::Conflict,
        Code::ClaimLost,
        Code::TokenRequired,
        Code::Forbidden,
    ] {
        assert!(
            refusals.contains(&code),
            "nothing was refused with {code:?}"
        );
    }
    // `undo` has a property test of its own.
    for event in Event::ALL.iter().filter(|event| **event != Event::Undone) {
        assert!(events.contains(event), "{event} was never logged");
    }
}

#[test]
fn the_queue_agrees_with_the_model_about_what_has_ended_in_a_pipeline() {
    let (sequences, steps) = if is_long_run() { (200, 300) } else { (8, 120) };
    run_sequences(sequences, steps, Generator::next_in_pipelines);
}

type Next = fn(&mut Generator, &Oracle) -> (Account, Operation);

fn run_sequences(sequences: u64, steps: u32, next: Next) -> Coverage {
    let coverage = Mutex::default();
    std::thread::scope(|scope| {
        for first in 0..THREADS {
            let seeds = (first as u64..sequences).step_by(THREADS);
            scope.spawn(|| seeds.for_each(|seed| run_sequence(seed, steps, next, &coverage)));
        }
    });
    coverage.into_inner().unwrap()
}

fn run_sequence(seed: u64, steps: u32, next_operation: Next, coverage: &Mutex<Coverage>) {
    let start: Timestamp = "2027-01-05T09:00:00Z".parse().unwrap();
    let mut subject = Subject::new(start);
    let mut oracle = Oracle::new(subject.accounts(), start);
    let mut generator = Generator::new(seed);
    // Reading the whole state takes hundreds of round trips to a server.
    let is_sampled = subject.owner().is_remote() && !is_long_run();
    let stride = if is_sampled { 10 } else { 1 };
    for step in 0..steps {
        oracle.now = generator.next_time(oracle.now);
        subject.clock.set(oracle.now);
        let (caller, operation) = next_operation(&mut generator, &oracle);
        let place = format!(
            "seed {seed}, step {step}, at {}: {caller} asks for {operation:?}",
            oracle.now
        );

        let (reply, token) = subject.apply(&caller, &operation);
        let expected = oracle.apply(&caller, &operation, token);
        assert_eq!(
            reply.clone().map_err(|error| error.code),
            expected,
            "{place}, and gets {reply:?}"
        );
        if reply.is_err() && subject.owner().is_remote() {
            // A server does not take back the id that a refused task drew.
            oracle.last_id = subject.last_task_id();
        }
        comparison::assert_same_log(&mut subject, &oracle, &place);
        let filter = generator.filter(&oracle);
        if (step + 1) % stride == 0 {
            comparison::assert_same_state(&subject, &oracle, &filter, &place);
        }

        generator.remember(&caller, reply.as_deref().unwrap_or_default(), token);
        let mut coverage = coverage.lock().unwrap();
        coverage.operations.entry(operation.name()).or_default()[usize::from(reply.is_err())] += 1;
        coverage.refusals.extend(expected.err());
        coverage
            .events
            .extend(oracle.events.iter().map(|(_, event, _)| event));
    }
}
