//! Which tasks a command is about: those that its arguments name, the shell worker's own, or one
//! that a person picks.

use std::collections::HashSet;
use std::path::Path;
use std::str::FromStr;

use super::output::{self, Spool};
use super::session::variable;
use super::{Session, input, prompt};
use crate::error::{Error, Result};
use crate::json::TaskJson;
use crate::model::{Action, TaskId, TaskView, too_long};
use crate::queue::Queue;
use crate::selection::{KEY_PREFIX, TaskList, TaskRef};

/// Room for a million ids.
const ID_LIST_BYTES: usize = 16 << 20;
const LISTS_AT_A_TIME: usize = 500;

#[derive(Clone)]
pub enum IdArgument {
    List(TaskList),
    Stdin,
}

impl FromStr for IdArgument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "-" {
            Ok(Self::Stdin)
        } else {
            text.parse().map(Self::List)
        }
    }
}

/// Opens the queue only once it meets a key, and then looks up many keys at a time.
struct Finder<'a> {
    session: &'a Session,
    queue: Option<Queue>,
    waiting: Vec<TaskList>,
    ids: Vec<TaskId>,
}

impl<'a> Finder<'a> {
    fn new(session: &'a Session) -> Self {
        Self {
            session,
            queue: None,
            waiting: Vec::new(),
            ids: Vec::new(),
        }
    }

    fn append(&mut self, list: TaskList) -> Result<()> {
        if self.queue.is_none() && list.keys().next().is_some() {
            self.queue = Some(self.session.open()?);
        }
        if self.queue.is_none() {
            return list.append_to(&mut self.ids, |_| {
                Err(Error::not_found("there is no queue"))
            });
        }
        self.waiting.push(list);
        if self.waiting.len() >= LISTS_AT_A_TIME {
            self.look_up()?;
        }
        Ok(())
    }

    fn append_stdin(&mut self) -> Result<()> {
        let too_long = too_long("list of ids", ID_LIST_BYTES, "send fewer at a time");
        let text = input::text_of_at_most(Path::new("-"), ID_LIST_BYTES, too_long)?;
        for line in text.lines() {
            // A key may have spaces, so it takes the rest of its line.
            let (numbers, key) = line.split_at(line.find(KEY_PREFIX).unwrap_or(line.len()));
            let words = numbers.split(|c: char| c.is_whitespace() || c == ',');
            for word in words.chain([key]).filter(|word| !word.is_empty()) {
                self.append(word.parse().map_err(|error: Error| {
                    error.at("stdin").hint("pipe in `claimq list --format ids`")
                })?)?;
            }
        }
        Ok(())
    }

    fn look_up(&mut self) -> Result<()> {
        let lists = std::mem::take(&mut self.waiting);
        (self.queue.iter()).try_for_each(|queue| queue.append_all(&lists, &mut self.ids))
    }

    fn finish(mut self) -> Result<Vec<TaskId>> {
        self.look_up().and(Ok(self.ids))
    }
}

/// It opens the queue only for a key.
pub fn find(session: &Session, task: Option<&TaskRef>) -> Result<Option<TaskId>> {
    let find = |task: &TaskRef| match task {
        TaskRef::Id(id) => Ok(*id),
        key => session.open()?.find(key),
    };
    task.map(find).transpose()
}

pub fn find_all(session: &Session, lists: &[TaskList]) -> Result<Vec<TaskId>> {
    let mut finder = Finder::new(session);
    for list in lists {
        finder.append(list.clone())?;
    }
    finder.finish()
}

/// The task that was named, or else one that a person picks.
pub fn named_or_picked(session: &Session, task: Option<&TaskRef>) -> Result<TaskId> {
    match find(session, task)? {
        Some(id) => Ok(id),
        None => prompt::pick_task(session, None),
    }
}

/// The tasks that a command is about, each once.
pub struct Targets {
    pub ids: Vec<TaskId>,
    /// Whether the answer is an array, which depends on the arguments and not on how many ids stdin
    /// had.
    several: bool,
}

impl Targets {
    pub fn one(id: TaskId) -> Self {
        Self {
            ids: vec![id],
            several: false,
        }
    }

    pub fn of(ids: Vec<TaskId>) -> Self {
        Self {
            several: ids.len() != 1,
            ids,
        }
    }

    /// With no arguments, a terminal offers the tasks that `action` could be done to.
    pub fn named(
        session: &Session,
        arguments: &[IdArgument],
        action: Option<&Action>,
    ) -> Result<Self> {
        if arguments.is_empty() {
            return prompt::pick_task(session, action).map(Self::one);
        }
        let mut finder = Finder::new(session);
        for argument in arguments {
            match argument {
                IdArgument::List(list) => finder.append(list.clone())?,
                IdArgument::Stdin => finder.append_stdin()?,
            }
        }
        let mut ids = finder.finish()?;
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(*id));
        let several = !matches!(arguments, [IdArgument::List(only)] if !only.is_several());
        Ok(Self { ids, several })
    }

    /// Adds a task to the JSON that `print_answer` prints.
    pub fn add_to_answer(&self, answer: &mut Spool, view: &TaskView) -> Result<()> {
        self.add_value(answer, &TaskJson::of(view))
    }

    pub fn add_value(&self, answer: &mut Spool, value: &impl serde::Serialize) -> Result<()> {
        if self.several {
            answer.push_item(value)
        } else {
            answer.push(&output::json_line(value)?)
        }
    }

    pub fn print_answer(&self, answer: Spool) -> Result<()> {
        if self.several {
            answer.print_array()
        } else {
            answer.print()
        }
    }
}

pub fn inherited_id() -> Result<Option<TaskId>> {
    variable("CLAIMQ_ID")
        .map(|id| id.parse().map_err(|error: Error| error.at("CLAIMQ_ID")))
        .transpose()
}

/// The id that was given, or else the shell worker's own, or else one that a person picks.
pub fn own_task(session: &Session, task: Option<TaskRef>, action: &Action) -> Result<TaskId> {
    if let Some(id) = find(session, task.as_ref())? {
        return Ok(id);
    }
    match inherited_id()? {
        Some(id) => Ok(id),
        None => prompt::pick_task(session, Some(action)),
    }
}
