//! Progress at a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Session, output};
use crate::model::{Filter, Status, StatusChoice};
use crate::queue::Queue;
use crate::time::Span;
use crate::worker::{Mode, Plan, Verdict};

fn styled(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸ ")
}

/// A count of rows or tasks, with a bar if the total is known. It leaves no trace when it is dropped.
pub fn counter(session: &Session, activity: &'static str, total: Option<u64>) -> ProgressBar {
    let bar = match total {
        _ if !session.is_watched() => return ProgressBar::hidden(),
        Some(total) => {
            ProgressBar::new(total).with_style(styled("{msg} {wide_bar:.cyan} {human_pos}/{human_len}, {eta} left"))
        }
        None => ProgressBar::no_length().with_style(styled("{msg} {human_pos}")),
    };
    bar.with_message(activity).with_finish(ProgressFinish::AndClear)
}

pub struct WorkProgress {
    bar: ProgressBar,
    queue: Queue,
    ready_filter: Filter,
    mode: Mode,
    started: Instant,
    next_draw: Instant,
    next_count: Instant,
    /// The tasks that are over, running or ready, as of the last count.
    total: u64,
    done: u64,
    failed: u64,
    retries: u64,
}

impl WorkProgress {
    const REDRAW: Duration = Duration::from_millis(100);

    pub fn new(queue: Queue, plan: &Plan) -> Self {
        let (lanes, kinds, now) = (plan.wanted.lanes.clone(), plan.wanted.kinds.clone(), Instant::now());
        Self {
            bar: ProgressBar::new(0)
                .with_style(styled("{bar:10.cyan} {wide_msg}"))
                .with_finish(ProgressFinish::AndClear),
            queue,
            ready_filter: Filter { lanes, kinds, ready: true, ..Filter::default() },
            mode: plan.mode,
            started: now,
            next_draw: now,
            next_count: now,
            total: 0,
            done: 0,
            failed: 0,
            retries: 0,
        }
    }

    /// `complaint` is printed above the bar.
    pub fn count(&mut self, verdict: Verdict, complaint: Option<&str>) {
        self.done += u64::from(verdict == Verdict::Done);
        self.failed += u64::from(verdict == Verdict::Failed);
        self.retries += u64::from(verdict == Verdict::WillRetry);
        complaint.into_iter().for_each(|line| self.bar.suspend(|| output::tell(line)));
    }

    pub fn show(&mut self, running: usize, stopping: bool) {
        let (now, over) = (Instant::now(), self.done + self.failed);
        if now < self.next_draw {
            return;
        }
        self.next_draw = now + Self::REDRAW;
        if now >= self.next_count && self.mode != Mode::Once {
            let ready = self.queue.read(|reader| reader.count(&self.ready_filter)).unwrap_or_default();
            self.total = over + running as u64 + ready.unsigned_abs();
            // Counting a long queue must stay a small part of the worker's time.
            self.next_count = now + Duration::from_secs(1).max(now.elapsed() * 200);
        }
        let left = self.total.saturating_sub(over).max(running as u64);
        let rate = over as f64 / self.started.elapsed().as_secs_f64();
        if stopping {
            return self.bar.set_message(format!("stopping after {running}; interrupt again to end them"));
        }
        let outlook = match over {
            _ if left == 0 => ", waiting".to_owned(),
            0 => String::new(),
            _ => format!(", {rate:.1}/s, {} left", Span::from_millis((left as f64 / rate * 1000.0) as i64).rough()),
        };
        let retries = if self.retries > 0 { format!(", {} retried", self.retries) } else { String::new() };
        let (done, failed) = (self.done, self.failed);
        self.bar.set_length(over + left);
        self.bar.set_position(over);
        self.bar
            .set_message(format!("{done}/{} done, {failed} failed{retries}, {running} running{outlook}", over + left));
    }
}

impl Drop for WorkProgress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        let took = Span::from_millis(self.started.elapsed().as_secs_f64().round() as i64 * 1000);
        let statuses = StatusChoice::any_of(&[Status::New, Status::Claimed, Status::InProgress]);
        let unfinished = Filter { ready: false, statuses, ..self.ready_filter.clone() };
        let rest = match self.queue.read(|reader| reader.count(&unfinished)).unwrap_or_default() {
            0 => String::new(),
            count => format!("; {count} still waiting or held, which `claimq list` shows"),
        };
        output::tell(&format!("{} done and {} failed in {took}{rest}", self.done, self.failed));
    }
}
