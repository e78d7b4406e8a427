//! The bar that a worker draws at a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};

use crate::cli::output;
use crate::cli::output::progress::styled;
use crate::model::{Leftover, Wanted};
use crate::queue::Queue;
use crate::time::Span;
use crate::worker::{AttemptResult, Config, RunMode};

pub struct WorkProgress {
    bar: ProgressBar,
    queue: Queue,
    wanted: Wanted,
    mode: RunMode,
    started: Instant,
    next_draw: Instant,
    next_count: Instant,
    /// The tasks that are over, running or to come, as of the last count.
    total: u64,
    done: u64,
    failed: u64,
    retries: u64,
}

impl WorkProgress {
    const REDRAW: Duration = Duration::from_millis(100);

    pub fn new(queue: Queue, config: &Config) -> Self {
        let now = Instant::now();
        Self {
            bar: ProgressBar::new(0)
                .with_style(styled("{bar:10.cyan} {wide_msg}"))
                .with_finish(ProgressFinish::AndClear),
            queue,
            wanted: config.wanted.clone(),
            mode: config.mode,
            started: now,
            next_draw: now,
            next_count: now,
            total: 0,
            done: 0,
            failed: 0,
            retries: 0,
        }
    }

    pub fn count(&mut self, result: AttemptResult) {
        self.done += u64::from(result == AttemptResult::Done);
        self.failed += u64::from(result == AttemptResult::Failed);
        self.retries += u64::from(result == AttemptResult::WillRetry);
    }

    /// Prints a line above the bar.
    pub fn tell(&self, line: &str) {
        self.bar.suspend(|| output::tell(line));
    }

    fn count_to_come(&self) -> u64 {
        let is_to_come = |leftover| match leftover {
            Leftover::Blocked | Leftover::Delayed | Leftover::LanePaused => {
                self.mode == RunMode::UntilDone
            }
            _ => leftover.needs_only_room(),
        };
        let mut left = self.queue.leftovers(&self.wanted).unwrap_or_default();
        left.retain(|leftover, _| is_to_come(*leftover));
        left.values().sum::<i64>().unsigned_abs()
    }

    pub fn show(&mut self, running: usize, stopping: bool) {
        let (now, over) = (Instant::now(), self.done + self.failed);
        if now < self.next_draw {
            return;
        }
        self.next_draw = now + Self::REDRAW;
        if now >= self.next_count && self.mode != RunMode::Once {
            self.total = over + running as u64 + self.count_to_come();
            // Counting a long queue must stay a small part of the worker's time.
            self.next_count = now + Duration::from_secs(1).max(now.elapsed() * 200);
        }
        let left = self.total.saturating_sub(over).max(running as u64);
        let rate = over as f64 / self.started.elapsed().as_secs_f64();
        if stopping {
            return self.bar.set_message(format!(
                "stopping after {running}; interrupt again to end them"
            ));
        }
        let outlook = match over {
            _ if left == 0 => ", waiting".to_owned(),
            0 => String::new(),
            _ => format!(
                ", {rate:.1}/s, {} left",
                Span::from_millis((left as f64 / rate * 1000.0) as i64).rough()
            ),
        };
        let retries = match self.retries {
            0 => String::new(),
            count => format!(", {count} retried"),
        };
        let (done, failed) = (self.done, self.failed);
        self.bar.set_length(over + left);
        self.bar.set_position(over);
        self.bar.set_message(format!(
            "{done}/{} done, {failed} failed{retries}, {running} running{outlook}",
            over + left
        ));
    }
}

impl Drop for WorkProgress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        let took = Span::from_millis(self.started.elapsed().as_secs_f64().round() as i64 * 1000);
        let (done, failed) = (self.done, self.failed);
        output::tell(&format!("{done} done and {failed} failed in {took}"));
    }
}
