//! `add`.

use clap::Args;

use crate::cli::flags::task::NewTaskFlags;
use crate::cli::help::examples;
use crate::cli::{Session, output, prompt};
use crate::error::{Error, Result};
use crate::json::{self, TaskJson};
use crate::keyword::Keyword;
use crate::model::{Account, NewTask, Priority, TaskId};
use crate::queue::Added;
use crate::render;
use crate::time::parse_due;

/// Add a task, and print its id
#[derive(Args)]
#[command(after_help = examples!(
    "add Renew the certificate --due friday --priority high",
    "add Resize banner --lane images --set file=banner.png --key banner",
    "add Write the caption --parent 1 --tag copy",
))]
pub struct AddArgs {
    /// The task's title; at a terminal, leave it out to be asked for each field
    title: Vec<String>,
    #[command(flatten)]
    flags: NewTaskFlags,
}

impl AddArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let (mut new, token) = self.flags.into_task(session)?;
        if !self.title.is_empty() {
            new.title = Some(self.title.join(" ").parse()?);
        } else if session.can_prompt() {
            ask_for_the_rest(session, &mut new)?;
        } else {
            return Err(Error::invalid("the title is missing")
                .hint("give one, like `claimq add Resize banner`"));
        }
        new.validate()?;
        if !session.json && !session.is_watched() {
            let (_, id) = session.write_or_create(|queue| queue.add_for_id(&new, token))?;
            return output::print(&format!("{id}\n")).map_err(|error| still_added(error, id));
        }
        let (_, added) = session.write_or_create(|queue| queue.add(&new, token))?;
        announce(session, &added)
    }
}

/// Prints the id, and tells a person what was understood.
pub fn announce(session: &Session, added: &Added) -> Result<()> {
    let id = added.id;
    if !added.created {
        session.remark(&format!("#{id} already has this key, so nothing was added"));
    } else if let Some(view) = added.view.as_ref().filter(|_| session.is_watched()) {
        session.remark(&render::addition(&view.task));
    }
    let text = || format!("{id}\n");
    let printed = match &added.view {
        Some(view) => session.answer(&TaskJson::added(view, added.created), text),
        None => session.answer(&json::receipt(added), text),
    };
    printed.map_err(|error| still_added(error, id))
}

fn still_added(error: Error, id: TaskId) -> Error {
    error.hint(format!(
        "the task is in the queue all the same, with the id {id}"
    ))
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
        new.assigned_to =
            prompt::optional("Assign to", |name| queue.account(&name.parse::<Account>()?))?;
    }
    if new.due_at.is_none() {
        new.due_at = prompt::optional("Due", parse_due)?;
    }
    if new.description.is_none() && prompt::confirm("Write a description in your editor?")? {
        new.description = prompt::edit_text("")?
            .map(|text| text.parse())
            .transpose()?;
    }
    Ok(())
}
