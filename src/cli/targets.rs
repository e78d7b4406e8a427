//! Which tasks a command is about: those that its arguments name, the shell worker's own, or one
//! that a person picks.

use std::collections::HashSet;
use std::path::Path;
use std::str::FromStr;

use super::output::Spool;
use super::session::variable;
use super::{Session, input, prompt};
use crate::error::{Error, Result};
use crate::json::TaskJson;
use crate::model::{Action, TaskId, too_long};
use crate::queue::{Queue, TaskQuery};
use crate::selection::{PREFIXES, TaskList, TaskRef};

/// The limit on ids from stdin leaves room for a million.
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

/// Turns lists into ids. It opens the queue only once it meets a name, and then looks up many keys at
/// a time.
#[derive(Default)]
struct Finder {
    queue: Option<Queue>,
    waiting: Vec<TaskList>,
    ids: Vec<TaskId>,
}

impl Finder {
    fn append(&mut self, session: &Session, list: TaskList) -> Result<()> {
        if self.queue.is_none() && list.names().next().is_some() {
            self.queue = Some(session.open()?);
        }
        let Some(queue) = &self.queue else {
            let no_key = |_: &_| Err(Error::not_found("there is no queue"));
            return list.append_to(&mut self.ids, no_key);
        };
        self.waiting.push(list);
        if self.waiting.len() >= LISTS_AT_A_TIME {
            queue.append_all(&std::mem::take(&mut self.waiting), &mut self.ids)?;
        }
        Ok(())
    }

    fn append_stdin(&mut self, session: &Session) -> Result<()> {
        let too_long = too_long("list of ids", ID_LIST_BYTES, "send fewer at a time");
        let text = input::text_of_at_most(Path::new("-"), ID_LIST_BYTES, too_long)?;
        let explain = |error: Error| error.at("stdin").hint("pipe in `claimq list --format ids`");
        for line in text.lines() {
            // A name may have spaces, so it takes the rest of its line.
            let start = PREFIXES.iter().filter_map(|prefix| line.find(prefix)).min();
            let (numbers, name) = line.split_at(start.unwrap_or(line.len()));
            let words = numbers.split(|c: char| c.is_whitespace() || c == ',');
            for word in words.chain([name]).filter(|word| !word.is_empty()) {
                self.append(session, word.parse().map_err(explain)?)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<TaskId>> {
        if let Some(queue) = self.queue {
            queue.append_all(&self.waiting, &mut self.ids)?;
        }
        Ok(self.ids)
    }
}

/// Returns the id of `task`. The queue is opened only for a name.
pub fn find(session: &Session, task: Option<&TaskRef>) -> Result<Option<TaskId>> {
    let find = |task: &TaskRef| match task {
        TaskRef::Id(id) => Ok(*id),
        name => session.open()?.find(name),
    };
    task.map(find).transpose()
}

pub fn find_all(session: &Session, lists: Vec<TaskList>) -> Result<Vec<TaskId>> {
    let mut finder = Finder::default();
    for list in lists {
        finder.append(session, list)?;
    }
    finder.finish()
}

/// Returns the task that was named, or else one that a person picks for `action`.
pub fn named_or_picked(
    session: &Session,
    task: Option<&TaskRef>,
    action: Option<&Action>,
) -> Result<TaskId> {
    find(session, task)?.map_or_else(|| prompt::pick_task(session, action), Ok)
}

/// The tasks that a command is about, each once.
pub struct Targets {
    pub ids: Vec<TaskId>,
    /// Whether the JSON answer is an array, which depends on the arguments and not on how many ids
    /// stdin had.
    pub are_several: bool,
}

impl Targets {
    pub fn one(id: TaskId) -> Self {
        Self::of(vec![id])
    }

    pub fn of(ids: Vec<TaskId>) -> Self {
        let are_several = ids.len() != 1;
        Self { ids, are_several }
    }

    /// Finds the tasks that the `arguments` name. With none, a terminal offers those that `action` fits.
    pub fn named(
        session: &Session,
        arguments: &[IdArgument],
        action: Option<&Action>,
    ) -> Result<Self> {
        if arguments.is_empty() {
            return prompt::pick_task(session, action).map(Self::one);
        }
        let mut finder = Finder::default();
        for argument in arguments {
            match argument {
                IdArgument::List(list) => finder.append(session, list.clone())?,
                IdArgument::Stdin => finder.append_stdin(session)?,
            }
        }
        let mut ids = finder.finish()?;
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(*id));
        let are_several = !matches!(arguments, [IdArgument::List(only)] if !only.is_several());
        Ok(Self { ids, are_several })
    }

    /// Reads the tasks as they are now, for an answer under `--json`.
    pub fn as_json(&self, queue: &Queue) -> Result<Spool> {
        let mut answer = Spool::array_if(self.are_several);
        let push = |view| answer.push_json(&TaskJson::of(&view));
        queue.each_view(TaskQuery::Ids(&self.ids), push)?;
        Ok(answer)
    }
}

pub fn inherited_id() -> Result<Option<TaskId>> {
    variable("CLAIMQ_ID")
        .map(|id| id.parse().map_err(|error: Error| error.at("CLAIMQ_ID")))
        .transpose()
}

/// Returns the id that was given, or else the shell worker's own, or else one that a person picks.
pub fn own_task(session: &Session, task: Option<TaskRef>, action: &Action) -> Result<TaskId> {
    let task = match task {
        None => inherited_id()?.map(TaskRef::Id),
        named => named,
    };
    named_or_picked(session, task.as_ref(), Some(action))
}
