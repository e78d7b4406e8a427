//! `add`.

use clap::Args;

use super::task_flags::TaskFlags;
use super::{Session, output, prompt};
use crate::error::{Error, Result};
use crate::keyword::Keyword;
use crate::model::{Account, Key, NewTask, Priority};
use crate::render;
use crate::time::parse_due;
use crate::wire::TaskJson;

#[derive(Args)]
pub struct Add {
    /// The title's words; with none, a terminal asks for the fields
    title: Vec<String>,
    #[command(flatten)]
    flags: TaskFlags,
    /// Add nothing if a task has this key already, and print that task's id
    #[arg(long)]
    key: Option<Key>,
}

impl Add {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut new = NewTask { key: self.key, ..self.flags.into_task()? };
        if !self.title.is_empty() {
            new.title = Some(self.title.join(" ").parse()?);
        } else if session.can_prompt() {
            ask_for_the_rest(session, &mut new)?;
        } else {
            return Err(Error::invalid("the title is missing").hint("give one, like `claimq add Resize banner`"));
        }
        new.validate()?;
        let (task, created, view) = session.write_or_create(|writer| {
            let (task, created) = writer.add(&new)?;
            Ok((task.clone(), created, session.json.then(|| writer.view(task)).transpose()?))
        })?;
        let id = task.id;
        if session.is_watched() {
            let repeat = || format!("#{id} already has this key, so nothing was added");
            session.remark(&if created { render::addition(&task) } else { repeat() });
        }
        match view {
            Some(view) => output::print_json(&TaskJson::added(&view, created)),
            None => output::print(&format!("{id}\n")),
        }
        .map_err(|error| error.hint(format!("the task is in the queue all the same, with the id {id}")))
    }
}

/// Asks only for what the flags left unset.
fn ask_for_the_rest(session: &Session, new: &mut NewTask) -> Result<()> {
    new.title = Some(prompt::required("Title", str::parse)?);
    if new.lane.is_none() {
        new.lane = prompt::optional("Lane", str::parse)?;
    }
    if new.priority.is_none() {
        let chosen = prompt::choose("Priority", &Priority::words(), Priority::Normal as usize)?;
        new.priority = chosen.and_then(|place| Priority::ALL.get(place).copied());
    }
    if new.assigned_to.is_none() {
        let queue = session.access()?.open_or_scratch()?;
        new.assigned_to = prompt::optional("Assign to", |name| queue.read(|r| r.account(&name.parse::<Account>()?)))?;
    }
    if new.due_at.is_none() {
        new.due_at = prompt::optional("Due", parse_due)?;
    }
    if new.description.is_none() && prompt::confirm("Write a description in your editor?")? {
        new.description = prompt::edit_text("")?.map(|text| text.parse()).transpose()?;
    }
    Ok(())
}
