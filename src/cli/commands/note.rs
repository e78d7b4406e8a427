//! `note`.

use clap::Args;

use crate::cli::act::{Act, TokenFlag};
use crate::cli::help::examples;
use crate::cli::targets::{Targets, inherited_id, own_task};
use crate::cli::{Session, complete, input};
use crate::error::{Error, Result};
use crate::model::{Action, TaskId};
use crate::selection::TaskRef;

/// Write in a task's log
///
/// If the first word is a number, that number is the task's id. If $CLAIMQ_ID names a different
/// task, put -- before the text, or put the text in quotes. To name the task as key:KEY or
/// schedule:NAME, put -- after the name.
#[derive(Args)]
#[command(after_help = examples!("note 1 halfway there", "note 1 -- 3 files are done"))]
#[command(override_usage = "claimq note [OPTIONS] [ID] [--] <TEXT>...")]
pub struct NoteArgs {
    /// The task [default: $CLAIMQ_ID], then the note's words, or - to read it from stdin
    #[arg(value_name = "TEXT", required_unless_present = "text", add = complete::tasks())]
    words: Vec<String>,
    /// The words after --
    #[arg(last = true, hide = true)]
    text: Vec<String>,
    #[command(flatten)]
    token: TokenFlag,
}

impl NoteArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        // A malformed CLAIMQ_ID does not matter to a note that names its task.
        let (task, words) = task_and_text(self.words, self.text, inherited_id().ok().flatten())?;
        let note = Some(input::note(&words)?);
        let targets = Targets::one(own_task(session, task, &Action::Note)?);
        let act = Act::new(session, targets, Action::Note, note);
        act.with_token(&self.token).run()
    }
}

/// Reads the words `before` and `after` any `--`. `own` is the task that `CLAIMQ_ID` names.
fn task_and_text(
    before: Vec<String>,
    after: Vec<String>,
    own: Option<TaskId>,
) -> Result<(Option<TaskRef>, Vec<String>)> {
    if let ([only], [_, ..]) = (&before[..], &after[..])
        && let Ok(task) = only.parse()
    {
        return Ok((Some(task), after));
    }
    let (is_all_after, mut words) = (before.is_empty(), [before, after].concat());
    let Some(Ok(id)) = words.first().map(|first| first.parse::<TaskId>()) else {
        return Ok((None, words));
    };
    let is_one_text =
        matches!(&words[1..], [text] if text == "-" || text.contains(char::is_whitespace));
    match own {
        _ if is_one_text => {}
        Some(own) if is_all_after || (own != id && words.len() == 1) => return Ok((None, words)),
        _ if words.len() == 1 => {
            return Err(Error::invalid("the note's text is missing")
                .hint(format!("like `claimq note {id} halfway`")));
        }
        Some(own) if own != id => {
            return Err(Error::invalid(format!(
                "{id} could name a task, or start a note on task {own}, which CLAIMQ_ID names"
            ))
            .hint(format!(
                "write `claimq note {id} -- TEXT` for task {id}, or `claimq note -- TEXT` for your own"
            )));
        }
        _ => {}
    }
    Ok((Some(TaskRef::Id(id)), words.split_off(1)))
}
