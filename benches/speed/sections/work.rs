//! How fast four slots run `true`, for tasks that are already queued.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Bench;
use crate::peers::{self, pueue, spooler};
use crate::queue::{DRAIN, Queue};
use crate::report::{Target, thousands};
use crate::samples::{interleave, median};

struct Peer {
    name: &'static str,
    version_flag: &'static str,
    /// About a second or two of work. task-spooler also keeps a process and a connection for each task that waits.
    tasks: u32,
    drain: fn(&Path, u32) -> Duration,
    target: Target,
}

const TASKS: u32 = 2_000;
const AHEAD: Target = Target::Over(1.0);
const PEERS: [Peer; 4] = [
    Peer {
        name: "xargs",
        version_flag: "--version",
        tasks: TASKS,
        drain: peers::drain_xargs,
        target: Target::AtLeast(0.9),
    },
    Peer { name: "tsp", version_flag: "-V", tasks: 500, drain: spooler::drain, target: AHEAD },
    Peer { name: "parallel", version_flag: "--version", tasks: 400, drain: peers::drain_parallel, target: AHEAD },
    Peer { name: "pueue", version_flag: "--version", tasks: 20, drain: pueue::drain, target: AHEAD },
];

pub fn measure(bench: &mut Bench) {
    let rounds = bench.size(5, 1);
    let installed: Vec<(&Peer, PathBuf)> =
        PEERS.iter().filter_map(|peer| Some((peer, peers::find(peer.name, peer.version_flag)?))).collect();
    let contenders: Vec<_> = [None].into_iter().chain(installed.iter().map(Some)).collect();
    let samples = interleave(rounds, &contenders, |contender| {
        let tasks = contender.map_or(TASKS, |(peer, _)| peer.tasks);
        let tasks = bench.size(tasks, tasks.min(40));
        contender.map_or_else(|| drain(tasks), |(peer, program)| (peer.drain)(program, tasks)) / tasks
    });
    let rates: Vec<f64> = samples.into_iter().map(|times_per_task| 1.0 / median(times_per_task)).collect();
    let rounded = |rate: f64| thousands(rate.round() as u32);

    let caption = format!("Tasks a second, running `true` in four slots, medians of {rounds}. Queueing is not timed.");
    bench.report.table(&caption, &["runner", "rate", "claimq's ratio to it"], |report| {
        report.inform(&["`claimq work`", &rounded(rates[0])], 1.0);
        for ((peer, _), &rate) in installed.iter().zip(&rates[1..]) {
            report.judge(&[&format!("`{}`", peer.name), &rounded(rate)], rates[0] / rate, peer.target);
        }
    });
}

fn drain(tasks: u32) -> Duration {
    let queue = Queue::with_ready_tasks(tasks);
    let elapsed = queue.run(DRAIN).elapsed;
    queue.assert_count("resolved", tasks);
    elapsed
}
