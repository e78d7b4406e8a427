//! What a worker prints while it runs.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use crate::cli::output;
use crate::cli::output::progress::styled;
use crate::error::{Result, shortened};
use crate::json::TaskJson;
use crate::model::{Leftover, Stream, Wanted};
use crate::queue::Queue;
use crate::render::counted;
use crate::render::text::{fit, one_line};
use crate::time::Span;
use crate::worker::{AttemptResult, Config, Observer, Report, RunMode};

#[derive(Default)]
pub struct Reporter {
    pub json: bool,
    pub quiet: bool,
    pub progress: Option<WorkProgress>,
    pub attempt_failed: bool,
    pub task_failed: bool,
}

impl Reporter {
    /// Prints a line above the bar, if there is one.
    fn tell(&self, line: &str) {
        match &self.progress {
            Some(progress) => progress.bar.suspend(|| output::tell(line)),
            None => output::tell(line),
        }
    }
}

impl Observer for Reporter {
    fn ended(&mut self, report: &Report) -> Result<()> {
        let is_final_failure = report.result == AttemptResult::Failed;
        self.task_failed |= is_final_failure;
        if let Some(line) = complaint(report) {
            self.attempt_failed = true;
            if !self.json && (!self.quiet || is_final_failure) {
                self.tell(&line);
            }
        }
        if let Some(progress) = &mut self.progress {
            progress.done += u64::from(report.result == AttemptResult::Done);
            progress.failed += u64::from(is_final_failure);
            progress.retries += u64::from(report.result == AttemptResult::WillRetry);
        }
        if let Some(view) = &report.view {
            output::print_json(&TaskJson::of(view))?;
        }
        Ok(())
    }

    /// A watcher who has gone away is no reason to fail a task.
    fn output(&mut self, stream: Stream, chunk: &[u8]) {
        if stream == Stream::Stdout && !self.json {
            let _ = io::stdout().write_all(chunk);
            let _ = io::stdout().flush();
        } else {
            let _ = io::stderr().write_all(chunk);
        }
    }

    fn warn(&mut self, warning: &str) {
        if !self.quiet {
            self.tell(&format!("warning: {}", one_line(warning)));
        }
    }

    fn wants_ticks(&self) -> bool {
        self.progress.is_some()
    }

    fn tick(&mut self, running: usize, stopping: bool) {
        if let Some(progress) = &mut self.progress {
            progress.show(running, stopping);
        }
    }
}

fn complaint(report: &Report) -> Option<String> {
    let (task, attempt) = (&report.task, report.task.attempt());
    let reason = shortened(report.reason.as_deref().unwrap_or_default(), 200);
    let what = match report.result {
        AttemptResult::Done | AttemptResult::GivenBack => return None,
        AttemptResult::Lost => "was cancelled or lost its claim, so nothing was recorded".into(),
        AttemptResult::WillRetry => {
            format!("failed attempt {attempt}, and will be retried: {reason}")
        }
        AttemptResult::Failed => format!("failed for good on attempt {attempt}: {reason}"),
    };
    let title = one_line(&task.title);
    let (title, what) = (fit(&title, 40), one_line(&what));
    Some(format!("task {} ({title}) {what}", task.id))
}

/// The bar that a worker draws at a terminal.
pub struct WorkProgress {
    bar: ProgressBar,
    queue: Queue,
    wanted: Wanted,
    mode: RunMode,
    started: Instant,
    next_draw: Instant,
    next_count: Instant,
    /// How many tasks are over, running or to come, as of the last count.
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
            bar: ProgressBar::new(0).with_style(styled("{bar:10.cyan} {wide_msg}")),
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

    fn show(&mut self, running: usize, stopping: bool) {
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
        let others = match self.retries {
            0 => String::new(),
            count => format!(", and {} failed", counted(count, "other attempt")),
        };
        output::tell(&format!(
            "{done} done and {failed} failed in {took}{others}"
        ));
    }
}
