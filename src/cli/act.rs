//! The path that every command on tasks shares: find the ids and the token, write once, and answer.

use std::collections::HashSet;
use std::path::Path;
use std::str::FromStr;

use clap::Args;

use super::output::{self, Spool};
use super::session::{Session, variable};
use super::{input, prompt};
use crate::error::{Code, Error, Result};
use crate::model::{Action, Note, Proof, Request, SecretHash, Task, TaskId, TaskView, too_long};
use crate::queue::{Queue, Writer};
use crate::render::{self, counted};
use crate::wire::TaskJson;

/// Room for a million ids.
const ID_LIST_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum IdArgument {
    Id(TaskId),
    Stdin,
}

impl FromStr for IdArgument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "-" { Ok(Self::Stdin) } else { text.parse().map(Self::Id) }
    }
}

/// The tasks that a command is about, each once.
pub struct Targets {
    pub ids: Vec<TaskId>,
    /// Whether the answer is an array, which depends on the arguments and not on how many ids stdin had.
    several: bool,
}

impl Targets {
    pub fn one(id: TaskId) -> Self {
        Self { ids: vec![id], several: false }
    }

    /// With no arguments, a terminal offers the tasks that `action` could be done to.
    pub fn named(session: &Session, arguments: &[IdArgument], action: Option<&Action>) -> Result<Self> {
        if arguments.is_empty() {
            return prompt::pick_task(session, action).map(Self::one);
        }
        let mut ids = Vec::new();
        for argument in arguments {
            match argument {
                IdArgument::Id(id) => ids.push(*id),
                IdArgument::Stdin => {
                    let too_long = too_long("list of ids", ID_LIST_BYTES, "send fewer at a time");
                    let text = input::text_of_at_most(Path::new("-"), ID_LIST_BYTES, too_long)?;
                    for word in text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty()) {
                        ids.push(
                            word.parse()
                                .map_err(|error: Error| error.at("stdin").hint("pipe in `claimq list --format ids`"))?,
                        );
                    }
                }
            }
        }
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(*id));
        Ok(Self { ids, several: arguments.len() > 1 || arguments.contains(&IdArgument::Stdin) })
    }

    /// Adds a task to the JSON that `print_answer` prints.
    pub fn add_to_answer(&self, answer: &mut Spool, view: &TaskView) -> Result<()> {
        let task = TaskJson::of(view);
        if self.several { answer.push_item(&task) } else { answer.push(&output::json_line(&task)?) }
    }

    pub fn print_answer(&self, answer: Spool) -> Result<()> {
        if self.several { answer.print_array() } else { answer.print() }
    }
}

pub fn inherited_id() -> Result<Option<TaskId>> {
    variable("CLAIMQ_ID").map(|id| id.parse().map_err(|error: Error| error.at("CLAIMQ_ID"))).transpose()
}

/// The id that was given, or else the shell worker's own, or else one that a person picks.
pub fn own_task(session: &Session, id: Option<TaskId>, action: &Action) -> Result<TaskId> {
    match id {
        Some(id) => Ok(id),
        None => inherited_id()?.map_or_else(|| prompt::pick_task(session, Some(action)), Ok),
    }
}

#[derive(Args, Default)]
pub struct Token {
    /// The claim's token [default: $CLAIMQ_TOKEN, unless $CLAIMQ_ID names another task]
    #[arg(long)]
    token: Option<String>,
}

impl Token {
    pub fn text_for(&self, id: TaskId) -> Option<String> {
        let is_for_this_task = || variable("CLAIMQ_ID").is_none_or(|own| own.parse() == Ok(id));
        self.token.clone().or_else(|| variable("CLAIMQ_TOKEN").filter(|_| is_for_this_task()))
    }

    pub fn proof_for(&self, id: TaskId) -> Proof {
        let proof = if self.token.is_some() { Proof::Token } else { Proof::InheritedToken };
        self.text_for(id).map_or(Proof::None, |token| proof(SecretHash::of(&token)))
    }
}

pub struct Act<'a> {
    pub session: &'a Session,
    pub targets: Targets,
    pub action: Action,
    pub note: Option<Note>,
    /// `None` for a command that needs no claim, and so pays no heed to `CLAIMQ_TOKEN`.
    pub token: Option<&'a Token>,
}

impl Act<'_> {
    pub fn run(self) -> Result<()> {
        self.run_with(|writer, id, request| writer.act(id, request))
    }

    pub fn run_with(self, apply: impl Fn(&Writer, TaskId, &Request) -> Result<Task>) -> Result<()> {
        let queue = self.session.open()?;
        let (last, answer) = with_confirmation(self.session, &queue, &self.targets.ids, |confirmed| {
            queue.write(|writer| {
                let mut request = Request::new(self.action.clone()).note(self.note.clone());
                let (mut last, mut answer) = (None, Spool::new());
                for &id in &self.targets.ids {
                    request.proof =
                        confirmed(id).or(self.token.map(|token| token.proof_for(id))).unwrap_or(Proof::None);
                    let task = last.insert(apply(writer, id, &request)?);
                    if self.session.json {
                        self.targets.add_to_answer(&mut answer, &writer.view(task.clone())?)?;
                    }
                }
                Ok((last, answer))
            })
        })?;
        let participle = self.action.participle();
        self.session.remark(&match (last, self.targets.ids.len()) {
            (Some(task), 1) => render::confirmation(&self.action, &task),
            (_, count) => format!("{} {participle}", counted(count, "task")),
        });
        if self.session.json { self.targets.print_answer(answer) } else { Ok(()) }
    }
}

/// Runs `attempt`, and if it lacks a token at a terminal, runs it again on the holder's word. That word covers only
/// the claims that stood when it was asked for.
pub fn with_confirmation<T>(
    session: &Session,
    queue: &Queue,
    ids: &[TaskId],
    attempt: impl Fn(&dyn Fn(TaskId) -> Option<Proof>) -> Result<T>,
) -> Result<T> {
    let refusal = match attempt(&|_| None) {
        Err(error) if error.code == Code::TokenRequired && session.can_prompt() => error,
        outcome => return outcome,
    };
    let tasks: Vec<Task> = queue.read(|reader| ids.iter().map(|id| reader.task(*id)).collect())?;
    let claims: Vec<_> =
        tasks.iter().filter_map(|task| Some((task.id, task.claim.as_ref().filter(|c| !c.personal)?))).collect();
    let names: Vec<_> = claims.iter().map(|(id, _)| format!("#{id}")).collect();
    if !prompt::confirm(&format!(
        "A worker of yours may still be running {}. Go on without its token?",
        names.join(", ")
    ))? {
        return Err(refusal);
    }
    attempt(&|id| claims.iter().find(|(claimed, _)| *claimed == id).map(|(_, claim)| Proof::Confirmed(claim.token)))
}
