//! `submit`.

use std::path::Path;

use clap::Args;

use super::add::announce;
use super::work::StartFlags;
use crate::cli::flags::task::NewTaskFlags;
use crate::cli::help::examples;
use crate::cli::output::{self, Spool};
use crate::cli::recording::{CommandFlags, Recorder, commands_in};
use crate::cli::{Session, input};
use crate::error::Result;
use crate::json::TaskJson;
use crate::model::{NewTask, Status, TaskId, TaskView, too_long};
use crate::queue::{Queue, TaskQuery};
use crate::render::counted;
use crate::secrets::environments;

const MOST_INPUT_BYTES: usize = 64 << 20;

/// Queue a command, and print its task's id
///
/// The command runs on this host, in this folder, with your environment. No shell is involved
/// unless you give --shell. A command that fails is not retried unless you give --max-retries.
///
/// A worker runs the command. Start one with --start, or with `claimq work --commands`.
///
/// Your environment is saved in a private file. The queue holds only PATH, the locale and the
/// variables that --env names.
#[derive(Args)]
#[command(after_help = examples!(
    "submit -- make -j8 release",
    "submit --after 1-2 -- rm -r scratch",
    "submit --shell 'make 2>&1 | tee build.log'",
    "submit --lane backups --env TARGET=s3 --task-timeout 2h --at 2am -- ./backup /srv",
))]
#[command(mut_arg("max_retries", |flag| {
    flag.help("How many times to retry after a failure [default: 0]")
}))]
#[command(mut_arg("key", |flag| {
    let shared = flag.get_long_help().cloned().unwrap_or_default();
    flag.long_help(format!("{shared} If that task has a different command, `submit` exits 5."))
}))]
pub struct SubmitArgs {
    #[command(flatten)]
    recorded: CommandFlags,
    /// Queue each line of stdin as a shell command
    ///
    /// If any line is refused, no line is queued.
    #[arg(long, conflicts_with_all = ["command", "line", "key", "token"])]
    lines: bool,
    #[command(flatten)]
    starting: StartFlags,
    #[command(flatten)]
    flags: NewTaskFlags,
}

impl SubmitArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.starting.validate()?;
        let recorder = self.recorded.recorder()?;
        let (fields, token) = self.flags.into_task(session)?;
        if self.lines {
            return submit_lines(session, &recorder, &fields, &self.starting);
        }
        let new = recorder.task(fields)?;
        new.validate()?;
        let (queue, added) = session.write_or_create(|queue| {
            self.starting.check_new(queue, &new)?;
            recorder.with_environment(queue, new.clone(), |new| {
                let added = queue.add(&new, token)?;
                if let Some(view) = &added.view {
                    mend_environment(queue, view, &new)?;
                }
                Ok(added)
            })
        })?;
        // A task whose id could not be printed is in the queue all the same, and is to run.
        let announced = announce(session, &added);
        if let Some(view) = &added.view {
            self.starting.serve(session, &queue, &view.task)?;
        }
        announced
    }
}

/// A key keeps a command from being submitted afresh. So a repeat replaces an environment that is
/// gone, or that the caller's command has failed with.
fn mend_environment(queue: &Queue, view: &TaskView, new: &NewTask) -> Result<()> {
    let (task, old) = (&view.task, &view.texts.environment);
    match (old, &new.environment) {
        (Some(old), Some(saved))
            if old != saved
                && ((task.status == Status::Failed && old.uid == saved.uid)
                    || environments::load(old).is_err()) =>
        {
            queue.replace_environment(task.id, saved)
        }
        _ => Ok(()),
    }
}

fn submit_lines(
    session: &Session,
    recorder: &Recorder,
    fields: &NewTask,
    starting: &StartFlags,
) -> Result<()> {
    if session.can_prompt() {
        session.remark("Type one command on each line, then Ctrl-D.");
    }
    let too_long = too_long("input", MOST_INPUT_BYTES, "submit it in parts");
    let script = input::text_of_at_most(Path::new("-"), MOST_INPUT_BYTES, too_long)?;
    let (queue, ids) = session.write_or_create(|queue| {
        starting.check_new(queue, fields)?;
        recorder.with_environment(queue, fields.clone(), |fields| {
            queue.add_all(fields.lane.as_ref(), || {
                commands_in(&script).map(|(number, line)| {
                    let new = line.and_then(|line| recorder.shell_task(&line, fields.clone()));
                    new.map_err(|error| error.at_line(number))
                })
            })
        })
    })?;
    session.remark(&format!("{} added", counted(ids.len(), "command")));
    let printed = print_ids(session, &queue, &ids);
    if let Some(first) = ids.first() {
        starting.serve(session, &queue, &queue.task(*first)?)?;
    }
    printed.map_err(|error| error.hint("the commands are in the queue all the same"))
}

fn print_ids(session: &Session, queue: &Queue, ids: &[TaskId]) -> Result<()> {
    if !session.json {
        return output::print_ids(ids);
    }
    let mut answer = Spool::array_if(true);
    let push = |view| answer.push_json(&TaskJson::added(&view, true));
    queue.each_view(TaskQuery::Ids(ids), push)?;
    answer.print()
}
