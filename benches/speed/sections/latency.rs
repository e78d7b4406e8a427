//! How soon an idle worker starts a new task, and what its waiting costs.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::Bench;
use crate::process::{Background, PATIENCE};
use crate::queue::{ADD, LANE, Queue};
use crate::report::Target;
use crate::samples::{median, percentile};
use crate::usage;

const WORK: &[&str] = &["work", "--lane", LANE, "--", "sh", "-c", "echo > started"];

pub fn measure(bench: &mut Bench) {
    let (rounds, idle_seconds) = (bench.size(101, 5), bench.size(10, 1));
    let delays = start_delays(rounds);
    let idle_share = idle_share(Duration::from_secs(idle_seconds.into()));

    let caption = format!(
        "An idle worker. The {rounds} delays run from the launch of `add` to the command's first write. The processor \
         time covers {idle_seconds} s, and includes the worker's start and exit."
    );
    bench.report.table(&caption, &["measure", "value"], |report| {
        report.judge(&["median delay, ms"], median(delays.iter().copied()) * 1e3, Target::AtMost(20.0));
        report.inform(&["p90 delay, ms"], percentile(90, delays) * 1e3);
        report.judge(&["idle, % of a core"], idle_share * 100.0, Target::Under(1.0));
    });
}

fn start_delays(rounds: u32) -> Vec<Duration> {
    let queue = Queue::empty();
    // Open for writing too, so that it never reads as ended between two commands.
    let started = File::options().read(true).write(true).open(queue.folder.fifo("started")).expect("open the FIFO");
    let _worker = Background::start(&mut queue.command(WORK));
    let mut random = fastrand::Rng::with_seed(1);
    let delays = (0..=rounds).map(|_| {
        // The worker falls idle, and the task arrives at any point between two of its looks at the queue.
        thread::sleep(Duration::from_micros(random.u64(40_000..100_000)));
        let launched = Instant::now();
        thread::scope(|scope| {
            scope.spawn(|| queue.run(ADD));
            await_byte(&started);
            launched.elapsed()
        })
    });
    // The first may include the worker's own start.
    delays.skip(1).collect()
}

fn await_byte(mut fifo: &File) {
    let patience = PollTimeout::try_from(PATIENCE).expect("a timeout in range");
    assert_eq!(poll(&mut [PollFd::new(fifo.as_fd(), PollFlags::POLLIN)], patience), Ok(1), "the command starts");
    fifo.read_exact(&mut [0]).expect("read the FIFO");
}

fn idle_share(period: Duration) -> f64 {
    let queue = Queue::empty();
    let used = usage::processor_time(|| {
        let mut worker = Background::start(&mut queue.command(WORK));
        thread::sleep(period);
        assert!(worker.is_running(), "the worker is still waiting");
    });
    used / period.as_secs_f64()
}
