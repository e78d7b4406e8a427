//! How fast four slots run `true`, for tasks that are already queued.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Bench;
use crate::peers::{self, hyperqueue, pueue, spooler};
use crate::queue::{DRAIN, PIPED, Queue};
use crate::report::{Target, thousands};
use crate::samples::{interleave, median, medians};

struct Peer {
    name: &'static str,
    find: fn() -> Option<PathBuf>,
    /// About a second or two of work. task-spooler also keeps a process and a connection for each task that waits.
    tasks: u32,
    drain: fn(&Path, u32) -> Duration,
    target: Target,
}

const TASKS: u32 = 2_000;
const AHEAD: Target = Target::Over(1.0);
const PEERS: [Peer; 5] = [
    Peer {
        name: "xargs",
        find: || peers::find("xargs", "--version"),
        tasks: TASKS,
        drain: peers::drain_xargs,
        target: AHEAD,
    },
    Peer {
        name: "hyperqueue",
        find: hyperqueue::find,
        tasks: 2 * TASKS,
        drain: hyperqueue::drain,
        target: AHEAD,
    },
    Peer {
        name: "tsp",
        find: || peers::find("tsp", "-V"),
        tasks: 500,
        drain: spooler::drain,
        target: AHEAD,
    },
    Peer {
        name: "parallel",
        find: || peers::find("parallel", "--version"),
        tasks: 400,
        drain: peers::drain_parallel,
        target: AHEAD,
    },
    Peer {
        name: "pueue",
        find: || peers::find("pueue", "--version"),
        tasks: 20,
        drain: pueue::drain,
        target: AHEAD,
    },
];

pub fn measure(bench: &mut Bench) {
    let rounds = bench.size(5, 1);
    let installed: Vec<(&Peer, PathBuf)> = PEERS
        .iter()
        .filter_map(|peer| Some((peer, (peer.find)()?)))
        .collect();
    let contenders: Vec<_> = [None]
        .into_iter()
        .chain(installed.iter().map(Some))
        .collect();
    let samples = interleave(rounds, &contenders, |contender| {
        let tasks = contender.map_or(TASKS, |(peer, _)| peer.tasks);
        let tasks = bench.size(tasks, tasks.min(40));
        contender.map_or_else(
            || drain(tasks, DRAIN),
            |(peer, program)| (peer.drain)(program, tasks),
        ) / tasks
    });
    let rates: Vec<f64> = samples
        .into_iter()
        .map(|times_per_task| 1.0 / median(times_per_task))
        .collect();

    let caption = format!(
        "Tasks a second, running `true` in four slots, medians of {rounds}. Queueing is not timed."
    );
    bench.report.table(
        &caption,
        &["runner", "rate", "claimq's ratio to it"],
        |report| {
            report.inform(&["`claimq work`", &rounded(rates[0])], 1.0);
            for ((peer, _), &rate) in installed.iter().zip(&rates[1..]) {
                report.judge(
                    &[&format!("`{}`", peer.name), &rounded(rate)],
                    rates[0] / rate,
                    peer.target,
                );
            }
        },
    );

    if let Some((_, xargs)) = installed.iter().find(|(peer, _)| peer.name == "xargs") {
        measure_pipe(bench, xargs, rounds);
    }
}

fn measure_pipe(bench: &mut Bench, xargs: &Path, rounds: u32) {
    let (piped, spawned) = (bench.size(50_000, 200), bench.size(TASKS, 40));
    let [ours, theirs] = medians(rounds, &[true, false], |is_ours| match is_ours {
        true => drain(piped, PIPED) / piped,
        false => peers::drain_xargs(xargs, spawned) / spawned,
    })
    .map(f64::recip);
    let caption = format!(
        "Tasks a second of a handler that does nothing, for {} tasks, medians of {rounds}.",
        thousands(piped)
    );
    let headings = ["runner", "rate", "`xargs -P4`", "ratio"];
    bench.report.table(&caption, &headings, |report| {
        let cells = ["`work --pipe -j64`", &rounded(ours), &rounded(theirs)];
        report.judge(&cells, ours / theirs, Target::AtLeast(5.5));
    });
}

fn rounded(rate: f64) -> String {
    thousands(rate.round() as u32)
}

fn drain(tasks: u32, work: &[&str]) -> Duration {
    let queue = Queue::with_ready_tasks(tasks);
    let elapsed = queue.run(work).elapsed;
    queue.assert_count("resolved", tasks);
    elapsed
}
