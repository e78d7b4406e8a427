//! What a worker prints while it runs.

use std::io::{self, Write};

use super::progress::WorkProgress;
use crate::cli::output;
use crate::error::{Result, shortened};
use crate::json::TaskJson;
use crate::model::Stream;
use crate::render::text::{fit, one_line};
use crate::worker::{AttemptResult, Observer, Report};

#[derive(Default)]
pub struct Reporter {
    pub json: bool,
    pub quiet: bool,
    pub progress: Option<WorkProgress>,
    pub attempt_failed: bool,
    pub task_failed: bool,
}

impl Reporter {
    fn tell(&self, line: &str) {
        match &self.progress {
            Some(progress) => progress.tell(line),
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
            progress.count(report.result);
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
