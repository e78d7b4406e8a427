//! `work`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::claim::WantedFlags;
use super::progress::WorkProgress;
use super::{SUCCESS, Session, UNSUCCESSFUL, output};
use crate::error::{Error, Result, quoted, shortened};
use crate::model::{Via, Wanted};
use crate::render::text::{fit, one_line};
use crate::time::Span;
use crate::wire::TaskJson;
use crate::worker::{self, Mode, Observer, Plan, Program, Report, Stream, Verdict};

#[derive(Args)]
pub struct Work {
    #[command(flatten)]
    wanted: WantedFlags,
    /// Take tasks of any lane and type, people's to-dos included
    #[arg(long)]
    any: bool,
    /// How many commands run at once
    #[arg(long, short, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Take at most one task, and exit 8 if the attempt fails
    #[arg(long, conflicts_with = "drain")]
    once: bool,
    /// Stop when nothing is ready and no retry is left, and exit 8 if a task ended as failed
    #[arg(long)]
    drain: bool,
    /// End a command after this long, which fails the attempt
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    task_timeout: Option<Span>,
    /// How soon a task comes back if this worker dies
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = Span::parse_positive)]
    lease: Span,
    /// The wait before the first retry, which doubles each time up to an hour
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    backoff: Span,
    /// How long a command that must stop has between TERM and KILL
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    grace: Span,
    /// Pass the commands' output through
    #[arg(long, short, conflicts_with = "quiet")]
    verbose: bool,
    /// Report only the failures that have no retry left
    #[arg(long, short)]
    quiet: bool,
    /// Run the executable DIR/TYPE, and take only the types found there
    #[arg(long, value_name = "DIR", conflicts_with = "command", value_hint = ValueHint::DirPath)]
    handlers: Option<PathBuf>,
    /// The command; an argument that is exactly {id}, {title}, {payload} or {payload.a.b} is replaced
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl Work {
    pub fn run(self, session: &Session) -> Result<u8> {
        let (quiet, verbose) = (self.quiet, self.verbose);
        let plan = self.into_plan(session)?;
        let queue = session.open_to_supervise(Via::Work)?;
        for argument in plan.program.unreplaced() {
            session.remark(&format!(
                "note: only a whole argument is replaced, so {} is passed as it is",
                quoted(&argument.to_string_lossy())
            ));
        }
        let progress = (session.is_watched() && !quiet && !verbose).then(|| session.open()).transpose()?;
        let progress = progress.map(|own_connection| WorkProgress::new(own_connection, &plan));
        let mut reporter = Reporter { progress, quiet, json: session.json, attempt_failed: false, task_failed: false };
        let signals = worker::work(&queue, &plan, &mut reporter)?;
        drop((reporter.progress, queue));
        // Exit 0 would tell `work --drain && publish` that the batch is over.
        if plan.mode == Mode::Drain {
            signals.obey();
        }
        Ok(match plan.mode {
            Mode::Once if reporter.attempt_failed => UNSUCCESSFUL,
            Mode::Drain if reporter.task_failed => UNSUCCESSFUL,
            _ => SUCCESS,
        })
    }

    fn into_plan(self, session: &Session) -> Result<Plan> {
        let mut wanted = Wanted::from(self.wanted);
        let program = match &self.handlers {
            Some(folder) => Program::handlers(folder, &wanted.kinds)?,
            None if self.command.is_empty() => {
                return Err(Error::invalid("there is no command to run").hint("put it after --, or use --handlers DIR"));
            }
            None => Program::Template(self.command),
        };
        if let Program::Handlers(handlers) = &program {
            wanted.kinds = handlers.keys().cloned().collect();
        }
        if !self.any && wanted.lanes.is_empty() && wanted.kinds.is_empty() {
            return Err(Error::invalid(
                "a worker with no lane or type would take every task, people's to-dos included",
            )
            .hint("give --lane, --type or --handlers, or --any if that is what you mean"));
        }
        Ok(Plan {
            wanted,
            program,
            jobs: self.jobs.into(),
            mode: if self.once {
                Mode::Once
            } else if self.drain {
                Mode::Drain
            } else {
                Mode::Forever
            },
            lease: self.lease,
            backoff: self.backoff,
            timeout: self.task_timeout,
            grace: self.grace,
            with_output: self.verbose,
            with_successes: session.json || session.is_watched(),
            with_views: session.json,
        })
    }
}

struct Reporter {
    progress: Option<WorkProgress>,
    quiet: bool,
    json: bool,
    attempt_failed: bool,
    task_failed: bool,
}

impl Observer for Reporter {
    fn ended(&mut self, report: &Report) -> Result<()> {
        self.attempt_failed |= matches!(report.verdict, Verdict::WillRetry | Verdict::Failed | Verdict::Lost);
        self.task_failed |= report.verdict == Verdict::Failed;
        let line = complaint(report).filter(|_| !self.json && (!self.quiet || report.verdict == Verdict::Failed));
        match &mut self.progress {
            Some(progress) => progress.count(report.verdict, line.as_deref()),
            None => line.iter().for_each(|line| output::tell(line)),
        }
        report.view.as_ref().map_or(Ok(()), |view| output::print_json(&TaskJson::of(view)))
    }

    /// A watcher who has gone away is no reason to fail a task.
    fn output(&mut self, stream: Stream, chunk: &[u8]) {
        let _ = match stream {
            Stream::Stdout if !self.json => io::stdout().write_all(chunk).and_then(|()| io::stdout().flush()),
            _ => io::stderr().write_all(chunk),
        };
    }

    fn tick(&mut self, running: usize, stopping: bool) {
        self.progress.iter_mut().for_each(|progress| progress.show(running, stopping));
    }
}

fn complaint(Report { task, verdict, reason, .. }: &Report) -> Option<String> {
    let (attempt, reason) = (task.attempt(), shortened(reason.as_deref().unwrap_or_default(), 200));
    let what = match verdict {
        Verdict::Done | Verdict::GivenBack => return None,
        Verdict::Lost => "was cancelled or lost its claim, so nothing was recorded".to_owned(),
        Verdict::WillRetry => format!("failed attempt {attempt}, and will be retried: {reason}"),
        Verdict::Failed => format!("failed for good on attempt {attempt}: {reason}"),
    };
    Some(format!("task {} ({}) {}", task.id, fit(&one_line(&task.title), 40), one_line(&what)))
}
