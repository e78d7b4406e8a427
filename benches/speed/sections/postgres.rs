//! The queue on a PostgreSQL server of the benchmark's own, directly and through a relay that adds delay.

use std::time::{Duration, Instant};

use super::{Bench, latency};
use crate::peers::{self, graphile};
use crate::postgres::{Server, login};
use crate::process::Timed;
use crate::queue::{CLAIM, DRAIN, LANE, PIPED, Queue, Rows};
use crate::relay::Relay;
use crate::report::Target;
use crate::samples::{median, medians};

/// Tasks that have no retry are never claimed ahead, so each waits for a turn.
const NO_RETRIES: &[&str] = &["--max-retries", "0"];
const DELAY: Duration = Duration::from_millis(2);

struct Site {
    server: Server,
    relay: Relay,
    queues: std::cell::Cell<u32>,
}

impl Site {
    fn new() -> Self {
        let server = Server::start("max_connections = 200");
        let relay = Relay::to(server.port);
        relay.rules().delay = DELAY;
        Self {
            server,
            relay,
            queues: 0.into(),
        }
    }

    /// A new queue, directly and by way of `port`.
    fn queue(&self, port: u16) -> (Queue, Queue) {
        let schema = self.queues.replace(self.queues.get() + 1);
        let [direct, reached] = [self.server.port, port].map(|port| {
            Queue::at(format!(
                "postgres://{}@127.0.0.1:{port}/ops?schema=q{schema}",
                login()
            ))
        });
        direct.run(&["init"]);
        (direct, reached)
    }

    /// Tasks a second, with `workers` runs of `work` at once. `flags` are for the tasks' import.
    fn rate(&self, tasks: u32, flags: &[&str], port: u16, workers: usize, work: &[&str]) -> f64 {
        let (direct, queue) = self.queue(port);
        direct.import(&Rows::new(tasks)).args(flags).run();
        let rate = drain(&queue, tasks, workers, work);
        direct.assert_count("resolved", tasks);
        rate
    }
}

fn drain(queue: &Queue, tasks: u32, workers: usize, work: &[&str]) -> f64 {
    let started = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| queue.run(work));
        }
    });
    f64::from(tasks) / started.elapsed().as_secs_f64()
}

fn middle_of_three(measure: impl Fn() -> f64) -> f64 {
    let mut rates = [(); 3].map(|()| measure());
    rates.sort_by(f64::total_cmp);
    rates[1]
}

pub fn measure_rates(bench: &mut Bench) {
    let site = Site::new();
    let (near, far) = (site.server.port, site.relay.port);
    let peer = peers::find("graphile-worker", "--version");
    let (tasks, piped_tasks) = (bench.size(1000, 40), bench.size(10_000, 200));
    let peer_rate = |port, tasks, slots, spawns, is_batched| {
        let load = graphile::Load {
            tasks,
            slots,
            spawns,
            is_batched,
        };
        let program = peer.as_ref()?;
        Some(middle_of_three(|| {
            graphile::rate(program, &site.server, port, &load)
        }))
    };
    let caption = "Tasks a second, medians of 3. graphile-worker runs `true` batched and not, and the better counts.";
    bench.report.table(
        caption,
        &["load", "claimq", "the other", "ratio"],
        |report| {
            let mut row = |name: &str, rate: f64, other: Option<f64>, least| match other {
                Some(other) => {
                    let cells = [name, &format!("{rate:.0}"), &format!("{other:.0}")];
                    report.judge(&cells, rate / other, Target::AtLeast(least));
                }
                None => report.inform(&[name, &format!("{rate:.0}"), "skipped"], f64::NAN),
            };
            for (name, port, least) in [
                ("`-j4 -- true`", near, 2.2),
                ("the same, 2 ms away", far, 1.5),
            ] {
                let others =
                    [false, true].map(|is_batched| peer_rate(port, tasks / 2, 4, true, is_batched));
                let best = others.into_iter().flatten().reduce(f64::max);
                row(
                    name,
                    middle_of_three(|| site.rate(tasks, &[], port, 1, DRAIN)),
                    best,
                    least,
                );
            }
            let rate = middle_of_three(|| site.rate(piped_tasks, &[], near, 1, PIPED));
            row(
                "`--pipe -j64`, against no batching",
                rate,
                peer_rate(near, piped_tasks / 2, 64, false, false),
                3.0,
            );

            let one_slot = ["work", "--lane", LANE, "--drain", "--", "true"];
            let one = middle_of_three(|| site.rate(tasks / 4, NO_RETRIES, far, 1, &one_slot));
            let eight = middle_of_three(|| site.rate(tasks, NO_RETRIES, far, 8, &one_slot));
            row(
                "with no retries, eight one-slot workers 2 ms away, against one",
                eight,
                Some(one),
                4.0,
            );
            let four = middle_of_three(|| site.rate(tasks / 2, NO_RETRIES, far, 1, DRAIN));
            row(
                "with no retries, `-j4` 2 ms away, against one slot",
                four,
                Some(one),
                2.0,
            );
        },
    );
}

pub fn measure_scale(bench: &mut Bench) {
    let site = Site::new();
    let (port, many, tasks) = (
        site.server.port,
        bench.size(1_000_000, 2000),
        bench.size(2000, 40),
    );
    let (idlers, rounds) = (bench.size(100, 5), bench.size(41, 3));
    let caption = format!("The server with {many} tasks, and with idle workers.");
    bench
        .report
        .table(&caption, &["measure", "value"], |report| {
            let (small, large) = (site.queue(port).0, site.queue(port).0);
            small.import(&Rows::new(1000)).args(["--at", "30d"]).run();
            let import = large
                .import(&Rows::new(many))
                .args(["--at", "30d"])
                .run()
                .elapsed;
            report.judge(&["import, s"], import.as_secs_f64(), Target::Under(120.0));
            for queue in [&small, &large] {
                queue.import(&Rows::new(rounds)).run();
            }
            let [few, lots] = medians(rounds, &[&small, &large], |queue| queue.run(CLAIM).elapsed);
            report.inform(&["a claim behind 1,000 delayed tasks, ms"], few * 1e3);
            report.judge(
                &["a claim behind all of them ÷ that"],
                lots / few,
                Target::AtMost(1.2),
            );
            site.server.sql("DROP SCHEMA q0, q1 CASCADE; CHECKPOINT");

            let queue = site.queue(port).0;
            let rate_now = || {
                middle_of_three(|| {
                    queue.import(&Rows::new(tasks)).run();
                    drain(&queue, tasks, 1, DRAIN)
                })
            };
            let first = rate_now();
            queue.import(&Rows::new(many)).run();
            report.inform(
                &["tasks a second of `--pipe -j64`, through all of them"],
                drain(&queue, many, 1, PIPED),
            );
            report.judge(
                &["the rate of `-j4 -- true` after that ÷ before"],
                rate_now() / first,
                Target::AtLeast(0.8),
            );
            site.server.sql("DROP SCHEMA q2 CASCADE; CHECKPOINT");

            let delays = latency::start_delays(&site.queue(port).0, rounds);
            report.judge(
                &["from the launch of `add` to its command, ms"],
                median(delays.iter().map(|delay| delay.from_launch)) * 1e3,
                Target::AtMost(50.0),
            );
            report.judge(
                &[&format!(
                    "the server under {idlers} idle workers, % of a core"
                )],
                idle_share(&site, idlers) * 100.0,
                Target::Under(10.0),
            );
        });
}

/// Of the sessions' processes, over long enough for every worker's heartbeat.
fn idle_share(site: &Site, idlers: u32) -> f64 {
    let queue = site.queue(site.server.port).0;
    let _workers = queue.idle_workers(LANE, idlers);
    let sessions = site
        .server
        .sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'claimq'");
    let nanoseconds = || -> f64 {
        let times = sessions.lines().filter_map(|pid| {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/schedstat")).ok()?;
            stat.split(' ').next()?.parse::<f64>().ok()
        });
        times.sum()
    };
    std::thread::sleep(Duration::from_secs(1));
    let (before, period) = (
        nanoseconds(),
        Duration::from_millis(u64::from(idlers) * 300),
    );
    std::thread::sleep(period);
    (nanoseconds() - before) / period.as_nanos() as f64
}
