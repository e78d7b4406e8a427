//! `answer`.

use std::path::Path;

use clap::Args;

use crate::cli::act::Act;
use crate::cli::help::examples;
use crate::cli::targets::{self, Targets};
use crate::cli::{Session, complete, input, output, prompt};
use crate::error::{Error, Result};
use crate::model::{Action, NOTE_BYTES, Note, TaskId};
use crate::queue::TaskQuery;
use crate::render::relatives;
use crate::selection::TaskRef;

/// Answer a task's question, which makes it new again
///
/// It is for the account that was asked, the author of the task or of its plan, or staff. The task
/// is assigned as it was before the question, and whoever claims it next finds both in its log.
#[derive(Args)]
#[command(after_help = examples!("answer 1 use the larger size"))]
pub struct AnswerArgs {
    /// The task
    #[arg(add = complete::tasks())]
    id: Option<TaskRef>,
    /// The answer's words, or - to read it from stdin; with none, a terminal asks
    #[arg(value_name = "TEXT")]
    words: Vec<String>,
}

impl AnswerArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let id = targets::named_or_picked(session, self.id.as_ref(), Some(&Action::Answer))?;
        let text = match self.words.as_slice() {
            [] => ask(session, id)?,
            [only] if only == "-" => input::text(Path::new("-"), NOTE_BYTES)?.parse()?,
            words => words.join(" ").parse()?,
        };
        Act::new(session, Targets::one(id), Action::Answer, Some(text)).run()
    }
}

fn ask(session: &Session, id: TaskId) -> Result<Note> {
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
