//! Whether a page slows down as the queue grows, and whether open pages slow a worker.

use super::Bench;
use crate::backlog::{Backlog, COLLEAGUE};
use crate::queue::{DRAIN, Queue};
use crate::report::{Target, duration, thousands};
use crate::samples::medians;
use crate::server::{OpenPage, Server};

const PAGES: [&str; 5] = ["/", "/tasks", "/board", "/overview", "/tasks/1"];
/// Each reader has an account, the queue's visibility and a description.
const READERS: [(&str, &str, &str); 3] = [
    ("me", "own", "staff"),
    (COLLEAGUE, "own", "a member"),
    (COLLEAGUE, "all", "a member who sees all"),
];
const SMALL: u32 = 1000;
const OPEN_PAGES: u32 = 200;

pub fn measure(bench: &mut Bench) {
    measure_pages(bench);
    measure_worker(bench);
}

fn measure_pages(bench: &mut Bench) {
    let (large, rounds) = (bench.size(1_000_000, 2000), bench.size(40, 2));
    let caption = format!(
        "A page at {} tasks, and at {}.",
        thousands(large),
        thousands(SMALL)
    );
    let mut peak = None::<f64>;
    let columns = ["page", "large", "small", "ratio"];
    bench.report.table(&caption, &columns, |report| {
        for backlog in [
            Backlog::Finished,
            Backlog::Future,
            Backlog::AssignedElsewhere,
        ] {
            let queues = [large, SMALL].map(|count| backlog.build(count));
            for (account, visibility, reader) in READERS {
                for queue in &queues {
                    queue.run(&["init", "--visibility", visibility]);
                }
                let start = |queue| Server::start(queue, account);
                let (servers, about) = (
                    queues.each_ref().map(start),
                    format!("{}, {reader}", backlog.name()),
                );
                let sees_only_own = account == COLLEAGUE && visibility == "own";
                // Such a member may not see task 1, and their overview can take seconds.
                for page in &PAGES[..PAGES.len() - usize::from(sees_only_own)] {
                    let is_slow = sees_only_own && *page == "/overview";
                    let rounds = if is_slow { rounds.min(9) } else { rounds };
                    let [at_large, at_small] =
                        medians(rounds, &servers, |server| server.time(page));
                    report.compare(
                        &format!("`{page}`, {about}"),
                        at_large,
                        at_small,
                        Target::AtMost(2.0),
                    );
                }
                if sees_only_own {
                    continue;
                }
                let [first, usual] = medians(rounds.min(5), &queues, |queue| {
                    Server::start(queue, account).time("/overview")
                });
                let label = format!("a server's first `/overview`, {about}");
                report.inform(&[&label, &duration(first), &duration(usual)], first / usual);
                let _open = open_pages(&servers[0]);
                servers[0].time("/");
                peak = servers[0]
                    .peak_memory()
                    .map(|now| now.max(peak.unwrap_or(0.0)));
            }
        }
    });
    if let Some(peak) = peak {
        bench
            .report
            .table("The server's peak memory.", &["with", "MB"], |report| {
                let label = format!("{} tasks and {OPEN_PAGES} open pages", thousands(large));
                report.judge(&[&label], peak, Target::Under(50.0));
            });
    }
}

/// Each kind of page is opened in turn.
fn open_pages(server: &Server) -> Vec<OpenPage> {
    let pages = PAGES.iter().cycle().take(OPEN_PAGES as usize);
    pages.map(|page| server.open(page)).collect()
}

fn measure_worker(bench: &mut Bench) {
    let (tasks, rounds) = (bench.size(20_000, 200), bench.size(5, 1));
    let [watched, alone] = medians(rounds, &[true, false], |is_watched| {
        let queue = Queue::with_ready_tasks(tasks);
        let server = is_watched.then(|| Server::start(&queue, "me"));
        let _open = server.as_ref().map(open_pages);
        let run = queue.run(DRAIN);
        queue.assert_count("resolved", tasks);
        run.elapsed
    });
    let caption = format!(
        "Tasks a second under `work -j4`, with {OPEN_PAGES} pages open and with no server."
    );
    bench
        .report
        .table(&caption, &["open", "no server", "ratio"], |report| {
            let [open, none] =
                [watched, alone].map(|time| thousands((f64::from(tasks) / time) as u32));
            report.judge(&[&open, &none], alone / watched, Target::AtLeast(0.9));
        });
}
