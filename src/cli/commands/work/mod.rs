//! `work`. Its flags become the `Config` of the `worker` module, and `reporter` says what comes of
//! it. `detached` leaves a worker in the background, and `start` has the flags with which other
//! commands ask for one.

mod detached;
mod reporter;
mod size;
mod start;
mod trust;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint, value_parser};
use nix::unistd::{AccessFlags, access};
use serde_json::json;

use self::detached::{Detached, WorkerFlags};
use self::reporter::{Reporter, WorkProgress};
pub use self::start::StartFlags;
use self::trust::TrustFlags;
use crate::cli::flags::WantedFlags;
use crate::cli::help::examples;
use crate::cli::output::{Spool, quiet_if_closed};
use crate::cli::{Session, courier, exit, key, output};
use crate::error::{Error, OrCannot, Result};
use crate::model::{MOST_JOBS, Name, Origin, SlotEnv, Via, Wanted};
use crate::queue::{Queue, TaskQuery};
use crate::render::shell::command_line;
use crate::render::text::one_line;
use crate::render::workers::leftovers;
use crate::retry;
use crate::secrets;
use crate::time::Span;
use crate::worker::{self, CommandTemplate, Config, Echo, Program, RunMode};

/// Claim tasks and run a command for each
///
/// The command gets the payload on stdin. It gets the task in CLAIMQ_ID, CLAIMQ_TITLE and the other
/// variables that `claim --shell` prints. If the command exits 0, the task is finished, and stdout
/// is the result. Any other exit fails the attempt.
///
/// After one INT, TERM or HUP, the worker lets its commands finish. A second signal stops the
/// commands and releases their tasks.
#[derive(Args)]
#[command(after_help = examples!(
    "work --lane images --once -- ./resize {payload.file}",
    "work --lane images --dry-run -- cp {title} out/{title:stem}.bak",
    "work --lane images --expand --dry-run -- convert {} out/{/.}.jpg",
    "work --handlers ./handlers --jobs 4 --drain --task-timeout 10m",
    "work --lane images --pipe --jobs 8 --dry-run -- python3 handler.py",
    "work --commands --drain --output-dir logs",
    "work --commands --drain --slot-env CUDA_VISIBLE_DEVICES=0,1",
    "work --commands --start -j 4",
))]
pub struct WorkArgs {
    #[command(flatten)]
    wanted: WantedFlags,
    /// Take tasks of any lane and type, people's to-dos included
    #[arg(long)]
    any: bool,
    /// Take from each lane in turn, so that a big batch starves no lane
    ///
    /// A task with a higher priority still comes first.
    #[arg(long)]
    fair: bool,
    /// How many commands run at once [default: 1]
    #[arg(long, short, value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u16>,
    /// Give each running command its own value of a variable
    ///
    /// For example, CUDA_VISIBLE_DEVICES=0,1 gives each command its own GPU. --jobs defaults to the
    /// number of values.
    #[arg(long, value_name = "NAME=VALUES")]
    slot_env: Option<SlotEnv>,
    /// With --commands, start the worker in the background
    ///
    /// If the worker is already running, no second worker starts. The worker runs until `claimq
    /// workers stop`.
    #[arg(long, group = "end", conflicts_with_all = ["halt_after", "verbose", "tag_output", "dry_run"])]
    start: bool,
    /// Take at most one task, and exit 8 if the attempt fails
    #[arg(long, group = "end")]
    once: bool,
    /// Stop when no task is ready and no retry is left
    ///
    /// The worker exits 8 if a task failed for good.
    #[arg(long, group = "end")]
    drain: bool,
    /// Stop when every task has ended or needs a person
    ///
    /// Unlike --drain, this also waits for tasks that are scheduled for later or held by other
    /// workers. The worker exits 8 if a task is left open, and 4 if a lane is unknown.
    #[arg(long, group = "end")]
    until_done: bool,
    /// Be the worker of `work --start`, or that of `submit --start` for this lane
    #[arg(
        long,
        group = "end",
        hide = true,
        require_equals = true,
        requires = "commands"
    )]
    detached: Option<Option<Name>>,
    /// Stop after N failed attempts in a row, and exit 8
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    halt_after: Option<u32>,
    /// Stop a command after this long, and fail the attempt
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    task_timeout: Option<Span>,
    /// How soon a task comes back if this worker dies [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    /// How long to wait before the first retry [default: 10s]
    ///
    /// The wait doubles with each retry, up to an hour. A backoff of more than an hour stays as it
    /// is.
    #[arg(long, value_name = "DURATION")]
    backoff: Option<Span>,
    /// How long a command has between TERM and KILL [default: 10s]
    ///
    /// When a command exits, any processes that it left running also have this long to end.
    #[arg(long, value_name = "DURATION")]
    grace: Option<Span>,
    /// Print the commands' output
    ///
    /// If several commands run at once, their output is printed in whole lines.
    #[arg(long, short, conflicts_with = "quiet")]
    verbose: bool,
    /// With --verbose, put the task's id and a tab before each line
    #[arg(long, requires = "verbose")]
    tag_output: bool,
    /// Report only the failures that have no retry left
    #[arg(long, short)]
    quiet: bool,
    /// How much of each attempt's output to keep [default: 1M]
    ///
    /// The queue keeps the first 64K of the output, and this much of the end. With 0, the queue
    /// keeps no output.
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    keep_output: Option<usize>,
    /// Also write each attempt's whole output to DIR/ID.ATTEMPT.log
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output_dir: Option<PathBuf>,
    /// Also replace GNU parallel's placeholders, like {} and {.}
    ///
    /// They are {}, {.}, {/}, {/.}, {//}, {%} and {#}. --expand also allows placeholders in an
    /// argument that has spaces, quotes or shell operators.
    #[arg(long, conflicts_with = "handlers")]
    expand: bool,
    /// Print the command for each ready task, and claim nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep the command running, and send it tasks as lines of JSON
    ///
    /// The worker starts one process for each job. The process reads a task from stdin, and replies
    /// with one line: {"result":…} or {"error":"…"}.
    #[arg(long, conflicts_with_all = ["commands", "handlers", "expand"])]
    pipe: bool,
    /// Run the commands that you queued with `claimq submit`
    #[arg(long, conflicts_with_all = ["command", "handlers", "expand"])]
    commands: bool,
    #[command(flatten)]
    trust: TrustFlags,
    /// Run the executable DIR/TYPE for each task of that type
    ///
    /// The worker takes only the types that have an executable in DIR.
    #[arg(long, value_name = "DIR", conflicts_with = "command", value_hint = ValueHint::DirPath)]
    handlers: Option<PathBuf>,
    /// The command to run for each task, with placeholders like {title} or {payload.file}
    ///
    /// The placeholders are {id}, {title}, {attempt}, {payload} and paths like {payload.a.b}. Add
    /// :name, :stem, :dir or :noext for a part of a file's path, as in {title:stem}. Write
    /// {{title}} for a literal {title}.
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl WorkArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        if !self.trust.trust.is_empty() && !self.commands {
            return Err(
                Error::invalid("--trust is only for submitted commands").hint("add --commands")
            );
        }
        if self.start {
            return self.start_in_background(session).map(|()| exit::SUCCESS);
        }
        let mut config = self.config(session)?;
        let queue = session.open_to_supervise(Via::Work)?;
        if let Program::Submitted = config.program {
            config.wanted.commands_of = self.trust.check(&queue)?;
        }
        if config.mode == RunMode::UntilDone {
            retry::while_busy(|| queue.require_known_lanes(&config.wanted.lanes))?;
        }
        if self.dry_run {
            return print_commands(session, &queue, &config);
        }
        if !self.may_join(&queue, &config)? {
            return Ok(exit::SUCCESS);
        }
        secrets::tidy(&queue);
        let mut reporter = Reporter {
            json: session.json,
            quiet: self.quiet,
            ..Reporter::default()
        };
        if session.is_watched() && !self.quiet && config.echo.is_none() {
            reporter.progress = Some(WorkProgress::new(session.open()?, &config));
        }
        let finished = worker::work(&queue, &config, &mut reporter)?;
        drop(reporter.progress);
        if session.is_watched() && config.mode != RunMode::Once && finished.verdict.is_none() {
            let left = queue.leftovers(&config.wanted)?;
            if !left.is_empty() {
                output::tell(&leftovers(&left));
            }
        }
        if finished.signals.count() == 0 {
            retry::unless_transient(courier::see_off(&queue))?;
        }
        drop(queue);
        // Exit 0 would tell `work --drain && publish` that the batch is over.
        let is_batch = matches!(config.mode, RunMode::Drain | RunMode::UntilDone);
        if is_batch {
            finished.signals.obey();
        }
        if let Some(limit) = config.halt_after
            && finished.halted
        {
            let line = format!("halted: the failed attempts in a row reached {limit}");
            session.tell(&line);
            return Ok(exit::UNSUCCESSFUL);
        }
        if is_batch && finished.stopped {
            session.tell(
                "stopped: `claimq workers stop` ended this worker before the batch was finished",
            );
            return Ok(exit::UNSUCCESSFUL);
        }
        if let Some(verdict) = &finished.verdict {
            return Ok(exit::of_verdict(session, verdict));
        }
        Ok(exit::of_success(match config.mode {
            RunMode::Once => !reporter.attempt_failed,
            RunMode::Drain => !reporter.task_failed,
            _ => true,
        }))
    }

    fn start_in_background(&self, session: &Session) -> Result<()> {
        if !self.commands {
            return Err(Error::invalid("--start is only for submitted commands")
                .hint("add --commands, or run this worker as a service"));
        }
        let (flags, wanted) = (self.flags()?, self.wanted.clone().into());
        flags.jobs()?;
        let queue = session.open()?;
        let worker = Detached::new(&queue, Origin::Standing, wanted, flags)?;
        if let Some(folder) = &self.output_dir {
            require_writable(folder)?;
        }
        worker.start_and_confirm(session)
    }

    /// Whether this worker is needed beside those that are running. It is refused if it would get in
    /// their way.
    fn may_join(&self, queue: &Queue, config: &Config) -> Result<bool> {
        if config.origin == Origin::ByHand && self.slot_env.is_none() && !self.commands {
            return Ok(true);
        }
        let heartbeat = (self.flags()?).heartbeat(queue, config.origin, config.wanted.clone())?;
        match config.origin {
            Origin::ByHand => {
                Ok(retry::while_busy(|| queue.find_stand_in(&heartbeat, false))?.is_none())
            }
            _ => detached::enlist(queue, &heartbeat, self.jobs.is_some()),
        }
    }

    fn flags(&self) -> Result<WorkerFlags<'_>> {
        let word = |name, value: Option<Span>| Some(format!("--{name}={}", value?));
        let words = [
            self.fair.then(|| "--fair".to_owned()),
            word("task-timeout", self.task_timeout),
            word("lease", self.lease),
            word("backoff", self.backoff),
            word("grace", self.grace),
            self.keep_output.map(|size| format!("--keep-output={size}")),
        ];
        let mut others = Vec::from_iter(words.into_iter().flatten().map(OsString::from));
        if let Some(folder) = &self.output_dir {
            let mut word = OsString::from("--output-dir=");
            word.push(std::path::absolute(folder).or_cannot("find --output-dir")?);
            others.push(word);
        }
        Ok(WorkerFlags {
            jobs: self.jobs,
            slot_env: self.slot_env.as_ref(),
            trust: &self.trust,
            others,
        })
    }

    fn mode(&self) -> RunMode {
        if self.once {
            RunMode::Once
        } else if self.drain {
            RunMode::Drain
        } else if self.until_done {
            RunMode::UntilDone
        } else if let Some(Some(_)) = self.detached {
            RunMode::WhileNeeded
        } else {
            RunMode::Forever
        }
    }

    fn echo(&self, jobs: usize) -> Option<Echo> {
        if !self.verbose {
            None
        } else if self.tag_output {
            Some(Echo::Tagged)
        } else if jobs > 1 {
            Some(Echo::WholeLines)
        } else {
            Some(Echo::AsWritten)
        }
    }

    fn config(&self, session: &Session) -> Result<Config> {
        let mut wanted = Wanted::from(self.wanted.clone());
        wanted.fair = self.fair;
        if let Some(Some(lane)) = &self.detached {
            wanted.lanes = vec![lane.clone()];
        }
        let program = match &self.handlers {
            Some(folder) => Program::handlers(folder, &wanted.kinds)?,
            None if self.commands => Program::Submitted,
            None if self.command.is_empty() => {
                return Err(Error::invalid("there is no command to run")
                    .hint("put it after --, or use --handlers DIR or --commands"));
            }
            None if self.pipe => Program::Pipe(CommandTemplate::without_values(&self.command)?),
            None => Program::Template(CommandTemplate::new(&self.command, self.expand)?),
        };
        if let Program::Handlers(handlers) = &program {
            wanted.kinds = handlers.keys().cloned().collect();
        }
        if !self.any && !self.commands && wanted.lanes.is_empty() && wanted.kinds.is_empty() {
            return Err(Error::invalid(
                "a worker with no lane or type would take every task, people's to-dos included",
            )
            .hint("give --lane, --type or --handlers, or --any if that is what you mean"));
        }
        let flags = self.flags()?;
        let jobs = flags.jobs()? as usize;
        Ok(Config {
            wanted,
            program,
            key: key::key()?,
            jobs,
            mode: self.mode(),
            origin: match self.detached {
                None => Origin::ByHand,
                Some(Some(_)) => Origin::ForLane,
                Some(None) => Origin::Standing,
            },
            setup: flags.setup()?,
            lease: self.lease.unwrap_or(Span::MINUTE),
            backoff: self.backoff.unwrap_or(Span::SECOND.times(10)),
            timeout: self.task_timeout,
            grace: self.grace.unwrap_or(Span::SECOND.times(10)),
            halt_after: self.halt_after.map(|limit| limit as usize),
            keep_output: self.keep_output.unwrap_or(1 << 20),
            output_folder: self.output_dir.clone(),
            echo: self.echo(jobs),
            with_successes: session.json || session.is_watched(),
            with_views: session.json,
        })
    }
}

/// A worker in the background has nobody to tell that it cannot write its files.
fn require_writable(folder: &Path) -> Result<()> {
    let writing = format!("write in {}", folder.display());
    std::fs::create_dir_all(folder).or_cannot(&writing)?;
    access(folder, AccessFlags::W_OK | AccessFlags::X_OK).or_cannot(writing)
}

/// Prints the commands for the tasks that are ready, in claim order.
fn print_commands(session: &Session, queue: &Queue, config: &Config) -> Result<u8> {
    let mut lines = Spool::new();
    let most = match config.mode {
        RunMode::Once => 1,
        _ => usize::MAX,
    };
    let wanted = &config.wanted;
    queue.each_view(TaskQuery::Runnable { wanted, most }, |view| {
        let (task, payload) = (&view.task, view.texts.payload.as_ref());
        let (id, command) = (task.id, view.texts.command.as_ref());
        match config.program.words(task, payload, 1, command) {
            Ok(words) if session.json => {
                let argv = Vec::from_iter(words.iter().map(|word| word.to_string_lossy()));
                lines.push_json(&json!({"id": id, "argv": argv, "error": null}))
            }
            Ok(words) => lines.push(&(command_line(&words) + "\n")),
            Err(why) if session.json => {
                lines.push_json(&json!({"id": id, "argv": null, "error": why}))
            }
            Err(why) => lines.push(&format!("# task {id} would fail: {}\n", one_line(&why))),
        }
    })?;
    quiet_if_closed(lines.print())?;
    Ok(exit::SUCCESS)
}
