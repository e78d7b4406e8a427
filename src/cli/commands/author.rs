//! The commands with which an author, a reviewer or staff decides what becomes of tasks.

use std::collections::BTreeSet;

use clap::{Args, Subcommand};

use super::work::StartFlags;
use crate::cli::act::Act;
use crate::cli::flags::{NoteFlag, TaskIds};
use crate::cli::help::examples;
use crate::cli::help::headings::GlobalsLast;
use crate::cli::targets::{self, Targets};
use crate::cli::{Session, complete, input, output, prompt};
use crate::error::{Error, Result};
use crate::model::{Action, Filter, Name, Note, Status, StatusChoice, Task, TaskId};
use crate::queue::{Queue, TaskQuery};
use crate::render::{counted, relatives};
use crate::selection::{NameList, TaskRef};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AuthorCommand {
    /// Answer a task's question, and make the task new again
    ///
    /// You can answer if you were asked, if you wrote the task or its plan, or if you are staff.
    /// The task goes back to its earlier assignee. Whoever claims the task next finds the question
    /// and the answer in its log.
    #[command(after_help = examples!("answer 1 use the larger size"))]
    Answer {
        /// The task
        #[arg(add = complete::tasks())]
        id: Option<TaskRef>,
        /// The answer, or - to read it from stdin; at a terminal, leave it out to be asked
        #[arg(value_name = "TEXT")]
        words: Vec<String>,
    },
    #[command(subcommand)]
    Review(ReviewCommand),
    /// Make failed tasks new again, with all their retries
    #[command(after_help = examples!("retry 1", "retry --lane images --start", "list --status failed --format ids | claimq retry -"))]
    Retry {
        /// Retry all the failed tasks that you may retry in these lanes, like a,b; may be repeated
        #[arg(long, short, alias = "queue", conflicts_with = "ids", add = complete::lanes())]
        lane: Vec<NameList>,
        #[command(flatten)]
        flags: RerunFlags,
    },
    /// Drop tasks, and end any claim on them
    #[command(after_help = examples!("cancel 1 --note 'no longer needed'", "cancel 1 --tree"))]
    Cancel {
        #[command(flatten)]
        tasks: TaskIds,
        /// Also cancel their unfinished sub-tasks, at any depth
        #[arg(long)]
        tree: bool,
        /// With --tree at a terminal, do not ask first
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        remark: NoteFlag,
    },
    /// Sign off resolved tasks
    #[command(after_help = examples!("close 1"))]
    Close(DecisionFlags),
    /// Park tasks that are worth doing, but not now
    #[command(after_help = examples!("defer 1"))]
    Defer(DecisionFlags),
    /// Make pending, deferred or finished tasks new again
    #[command(after_help = examples!("reopen 1", "reopen 1 --start"))]
    Reopen(RerunFlags),
    /// Move tasks to the trash
    #[command(after_help = examples!("trash 1 2"))]
    Trash(DecisionFlags),
    /// Bring tasks back from the trash
    #[command(after_help = examples!("restore 1"))]
    Restore(DecisionFlags),
}

/// Accept finished work, or send it back
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("review accept 1"))]
pub enum ReviewCommand {
    /// Resolve tasks that are in review
    #[command(after_help = examples!("review accept 1 2 --note 'looks right'"))]
    Accept(DecisionFlags),
    /// Send tasks back to whoever did them
    #[command(after_help = examples!("review return 1 --note 'the caption is missing'"))]
    Return {
        #[command(flatten)]
        tasks: TaskIds,
        /// What is still to be done
        #[arg(
            long,
            alias = "reason",
            value_name = "TEXT",
            allow_hyphen_values = true
        )]
        note: Note,
    },
}

#[derive(Args)]
pub struct DecisionFlags {
    #[command(flatten)]
    tasks: TaskIds,
    #[command(flatten)]
    remark: NoteFlag,
}

impl AuthorCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let decide = |flags: DecisionFlags, action| {
            flags.tasks.act(session, action, flags.remark.note)?.run()
        };
        match self {
            Self::Answer { id, words } => {
                let id = targets::named_or_picked(session, id.as_ref(), Some(&Action::Answer))?;
                let text = match words.as_slice() {
                    [] => ask_for_answer(session, id)?,
                    words => input::note(words)?,
                };
                Act::new(session, Targets::one(id), Action::Answer, Some(text)).run()
            }
            Self::Review(ReviewCommand::Accept(flags)) => decide(flags, Action::Accept),
            Self::Review(ReviewCommand::Return { tasks, note }) => {
                tasks.act(session, Action::Return, Some(note))?.run()
            }
            Self::Retry { lane, flags } => {
                flags.run(session, Action::Retry, NameList::flatten(lane))
            }
            Self::Cancel {
                tasks,
                tree,
                yes,
                remark,
            } => {
                let act = tasks.act(session, Action::Cancel, remark.note)?;
                if tree {
                    cancel_trees(act, yes)
                } else {
                    act.run()
                }
            }
            Self::Close(flags) => decide(flags, Action::Close),
            Self::Defer(flags) => decide(flags, Action::Defer),
            Self::Reopen(flags) => flags.run(session, Action::Reopen, Vec::new()),
            Self::Trash(flags) => decide(flags, Action::Trash),
            Self::Restore(flags) => decide(flags, Action::Restore),
        }
    }
}

fn ask_for_answer(session: &Session, id: TaskId) -> Result<Note> {
    if !session.can_prompt() {
        return Err(Error::invalid("the answer is missing")
            .hint(format!("like `claimq answer {id} use the larger size`")));
    }
    let tasks = session
        .open()?
        .tasks(TaskQuery::IfOpenTo(id, &Action::Answer))?;
    if let Some(question) = &tasks[0].question {
        output::tell(relatives::question(question, output::screen()).trim_end());
    }
    prompt::required("Answer", str::parse)
}

fn cancel_trees(act: Act, is_agreed: bool) -> Result<()> {
    let (session, targets) = (act.session, act.targets);
    let queue = session.open()?;
    let (tops, ids) = match targets.ids.as_slice() {
        [id] => (format!("#{id}"), id.to_string()),
        ids => (counted(ids.len(), "task"), "IDS".to_owned()),
    };
    if !is_agreed && session.can_prompt() {
        let below = counted(queue.count_to_cancel(&targets.ids)?, "unfinished sub-task");
        if !prompt::confirm(&format!("Cancel {tops} and {below}?"))? {
            let fault = "you did not confirm, so nothing was cancelled";
            return Err(Error::invalid(fault).hint("add --yes to go ahead"));
        }
    }
    let below = counted(
        queue.cancel_trees(&targets.ids, act.note.as_ref())?,
        "sub-task",
    );
    session.remark(&format!(
        "{tops} cancelled, with {below}. `claimq undo {ids} --tree` brings it all back."
    ));
    if session.json {
        targets.as_json(&queue)?.print()?;
    }
    Ok(())
}

fn failed_in(session: &Session, lanes: Vec<Name>) -> Result<Targets> {
    let (queue, mut ids) = (session.open()?, Vec::new());
    queue.require_known_lanes(&lanes)?;
    let query = TaskQuery::OpenTo {
        action: &Action::Retry,
        among: &Filter {
            statuses: vec![StatusChoice::Exactly(Status::Failed)],
            lanes,
            ..Filter::default()
        },
        most: usize::MAX,
    };
    queue.list(query, |listed| {
        ids.push(listed.task.id);
        Ok(())
    })?;
    let are_several = true;
    Ok(Targets { ids, are_several })
}

#[derive(Args)]
#[command(globals_last())]
pub struct RerunFlags {
    #[command(flatten)]
    decision: DecisionFlags,
    #[command(flatten, next_help_heading = "For submitted commands")]
    starting: StartFlags,
}

impl RerunFlags {
    /// Makes tasks new again, and sees to a worker for each lane in which one has a command. With
    /// `lanes`, the tasks are the failed ones there.
    pub fn run(self, session: &Session, action: Action, lanes: Vec<Name>) -> Result<()> {
        self.starting.validate()?;
        let DecisionFlags { tasks, remark } = self.decision;
        let act = if lanes.is_empty() {
            tasks.act(session, action, remark.note)?
        } else {
            Act::new(session, failed_in(session, lanes)?, action, remark.note)
        };
        if !self.starting.start && !session.is_watched() {
            return act.run();
        }
        let (queue, ids) = (session.open()?, act.targets.ids.clone());
        if self.starting.start {
            // The action itself has the better words for a task that is missing.
            for task in first_commands(&queue, &ids).unwrap_or_default() {
                self.starting.check(&queue, task.lane_name())?;
            }
        }
        act.run()?;
        for task in first_commands(&queue, &ids)? {
            self.starting.serve(session, &queue, &task)?;
        }
        Ok(())
    }
}

/// The first of `ids` in each lane that has a command.
fn first_commands(queue: &Queue, ids: &[TaskId]) -> Result<Vec<Task>> {
    let (mut lanes, mut first) = (BTreeSet::new(), Vec::new());
    for ids in ids.chunks(1000) {
        let tasks = queue.tasks(TaskQuery::Ids(ids))?.into_iter();
        first
            .extend(tasks.filter(|task| task.runs_on.is_some() && lanes.insert(task.lane.clone())));
    }
    Ok(first)
}
