//! `add`, `claim` and `done`, each as a whole process.

use std::time::Duration;

use super::Bench;
use crate::floor::Floor;
use crate::peers::{self, qqq::Qqq};
use crate::process::Timed;
use crate::queue::{ADD, CLAIM, Queue};
use crate::report::{Target, thousands};
use crate::samples::{interleave, median};

const STEPS: [&str; 3] = ["add", "claim", "done"];

/// A name, the target for claimq's ratio to it, and one turn at `STEPS`.
type Contender<'a> = (&'a str, Option<Target>, Box<dyn Fn() -> [Duration; 3] + 'a>);

pub fn measure(bench: &mut Bench) {
    let (tasks, rounds) = (bench.size(10_000, 100), bench.size(200, 5));
    let (queue, floor) = (Queue::with_ready_tasks(tasks), Floor::with_tasks(tasks));
    let mut contenders: Vec<Contender> = vec![
        ("claimq", None, Box::new(|| cycle(&queue))),
        (
            "the floor",
            Some(Target::AtMost(1.6)),
            Box::new(|| STEPS.map(|_| floor.command().run().elapsed)),
        ),
    ];
    if let Some(program) = peers::find("qqq", "--version") {
        let qqq = Qqq::with_tasks(program, tasks);
        contenders.push((
            "qqq",
            Some(Target::Under(1.0)),
            Box::new(move || qqq.cycle()),
        ));
    }
    let samples = interleave(rounds, &contenders, |(.., turn)| turn());
    let time =
        |contender: usize, step: usize| median(samples[contender].iter().map(|turn| turn[step]));

    let caption = format!(
        "Whole processes at {} tasks, medians of {rounds}. The floor claims and logs a row in a WAL file.",
        thousands(tasks)
    );
    bench.report.table(
        &caption,
        &["measure", "claimq", "the other", "ratio"],
        |report| {
            for (index, (name, target, _)) in contenders.iter().enumerate() {
                let Some(target) = *target else { continue };
                for (step, command) in STEPS.iter().enumerate() {
                    report.compare(
                        &format!("`{command}` against {name}"),
                        time(0, step),
                        time(index, step),
                        target,
                    );
                }
            }
        },
    );
}

fn cycle(queue: &Queue) -> [Duration; 3] {
    let add = queue.run(ADD);
    let claim = queue.run(CLAIM);
    [add.elapsed, claim.elapsed, queue.done(&claim).run().elapsed]
}
