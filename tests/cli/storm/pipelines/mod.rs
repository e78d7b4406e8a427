//! The storm over submitted commands and their output, mutexes, rates, children, plans, `--pipe`
//! and claims ahead.

mod ledger;

use std::fs::File;

use self::ledger::Ledger;
use super::Figures;
use super::killer::{MANY_LINES, Storm};
use super::testimony::whole_lines;
use crate::support::{Queue, wait_until};

/// So many claims in so many milliseconds.
const RATE: (usize, i64) = (6, 40);
/// Each time, a producer makes this many tasks or none.
const BATCH: usize = 4;
const QUICK: &str = "quick tasks";
const JOBS: usize = 3;
const PLAN: &str = "key,title,blocked_by\na,a,\nb,b,a\nc,c,a\nd,d,\"b,c\"\n";

/// A way to make tasks, and the worker that runs them.
struct Pipeline {
    name: &'static str,
    /// `BATCH` stands for a name that is new each time, and `SOME` for one of a few.
    producer: &'static str,
    worker: &'static str,
}

const PIPELINES: [Pipeline; 5] = [
    Pipeline {
        name: "commands",
        producer: "submit --lines --lane commands --mutex SOME --source BATCH --max-retries 1000",
        worker: "--commands --trust me",
    },
    Pipeline {
        name: "a handler",
        producer: "import --format lines --lane piped --source BATCH --max-retries 1000",
        worker: "--lane piped --pipe -- sh steps.sh piped",
    },
    Pipeline {
        name: "parents",
        producer: "import --format lines --lane split --type whole --source BATCH --max-retries 1000",
        worker: "--lane split -- sh steps.sh split",
    },
    Pipeline {
        name: "plans",
        producer: "schedule run plan",
        worker: "--lane steps -- true",
    },
    Pipeline {
        name: QUICK,
        producer: "import many --format lines --lane quick --source BATCH --max-retries 1000",
        worker: "--lane quick --pipe -- sh steps.sh quick",
    },
];

/// What a producer or a worker printed before it died.
#[derive(Default)]
struct Acknowledged {
    /// The source of each batch. Ids would prove nothing, since those of a lost commit are given out again.
    batches: Vec<String>,
    resolved: Vec<i64>,
}

#[test]
fn killing_workers_at_random_breaks_no_pipeline() {
    super::rage(run_round);
}

fn run_round(seed: u64, kills: usize) -> Figures {
    let (queue, storm) = (Queue::new(), Storm::new(seed, kills));
    queue.write("steps.sh", include_str!("steps.sh"));
    queue.write("batch", "sh steps.sh submitted\n".repeat(BATCH));
    queue.write("many", "quick\n".repeat(MANY_LINES.next_multiple_of(BATCH)));
    queue.write("plan.csv", PLAN);
    queue.ok(&format!("lane rate piped {}/{}ms", RATE.0, RATE.1));
    queue.ok(
        "schedule add plan --plan plan.csv --every 1s --overlap --lane steps --max-retries 1000",
    );
    let acknowledged: Vec<_> = std::thread::scope(|scope| {
        let twice = PIPELINES.iter().chain(&PIPELINES).enumerate();
        let (queue, storm) = (&queue, &storm);
        let actors = Vec::from_iter(
            twice.map(|(actor, pipeline)| scope.spawn(move || pipeline.run(actor, queue, storm))),
        );
        actors
            .into_iter()
            .map(|actor| actor.join().unwrap())
            .collect()
    });
    queue.ok("schedule pause plan");
    wait_until(
        "the tasks of the killed workers have come back and run",
        || {
            for pipeline in &PIPELINES {
                queue.ok(&pipeline.work_line("--drain --lease 1m"));
            }
            queue.ids("--status new --status claimed").is_empty()
        },
    );

    let ledger = Ledger::read(&queue);
    let faults = ledger.faults(&queue, &acknowledged);
    assert!(faults.is_empty(), "in round {seed}:\n{}", faults.join("\n"));
    queue.ok("check");
    let mut figures = storm.figures();
    let statements = acknowledged
        .iter()
        .map(|said| said.batches.len() + said.resolved.len());
    figures.insert("acknowledgements checked".into(), statements.sum());
    let ahead = ledger.claims_ahead();
    assert!(ahead > 0, "no worker claimed ahead");
    figures.insert("claims ahead, at least".into(), ahead);
    figures
}

impl Pipeline {
    fn work_line(&self, flags: &str) -> String {
        format!(
            "work {flags} --json --jobs {JOBS} --backoff 0s {}",
            self.worker
        )
    }

    fn run(&self, actor: usize, queue: &Queue, storm: &Storm) -> Acknowledged {
        let mut producer = storm.killer(&format!("a producer of {}", self.name));
        let mut worker = storm.killer(&format!("a worker of {}", self.name));
        if self.name == QUICK {
            worker.enough_lines = MANY_LINES;
        }
        let (mut said, mut batches) = (Acknowledged::default(), 0);
        while worker.has_more_to_do() {
            loop {
                batches += 1;
                let source = format!("{actor}-{batches}");
                let line = self.producer.replace("BATCH", &source);
                let mut command =
                    queue.command(&line.replace("SOME", ["x", "y", "z"][batches % 3]));
                command.stdin(File::open(queue.path("batch")).unwrap());
                let outcome = producer.run(command);
                let is_acknowledged = outcome.code.is_some() || !outcome.stdout.is_empty();
                if is_acknowledged && line.contains(&source) {
                    said.batches.push(source);
                }
                if outcome.code.is_some() {
                    break;
                }
            }
            let outcome = worker.run(queue.command(&self.work_line("--lease 300ms")));
            let reports = whole_lines(&outcome.stdout)
                .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
            let resolved = reports.filter(|task| task["status"] == "resolved");
            said.resolved
                .extend(resolved.map(|task| task["id"].as_i64().unwrap()));
        }
        said
    }
}
