//! `show` and `status`.

use std::io::IsTerminal;

use clap::Args;
use serde_json::json;

use super::{Session, complete, output, prompt};
use crate::error::Result;
use crate::model::TaskId;
use crate::queue::Queue;
use crate::render::text::many_lines;
use crate::render::{dashboard, detail, html};
use crate::wire::{self, TaskJson};

#[derive(Args)]
pub struct Show {
    /// The task
    #[arg(add = complete::tasks())]
    id: Option<TaskId>,
    /// Print one bare value, by its JSON name or a path like payload.url
    #[arg(long, value_name = "PATH", group = "part")]
    field: Option<String>,
    /// Draw everything that it waits for, and everything that it holds back
    #[arg(long, group = "part")]
    tree: bool,
    /// Print the description as HTML that can run no script
    #[arg(long, group = "part")]
    html: bool,
}

impl Show {
    pub fn run(self, session: &Session) -> Result<()> {
        let id = self.id.map_or_else(|| prompt::pick_task(session, None), Ok)?;
        let queue = session.open()?;
        if self.tree {
            let trees = queue.read(|reader| reader.trees(reader.task(id)?.id, usize::MAX))?;
            return session.answer(&wire::trees(&trees), || detail::tree(&trees, output::screen()));
        }
        if !session.json && !self.html && self.field.is_none() {
            return output::print(&in_full(&queue, id)?);
        }
        let detail = queue.read(|reader| reader.detail(reader.task(id)?, None))?;
        if self.html {
            let html = html::description(detail.view.texts.description.as_deref().unwrap_or_default());
            return session.answer(&json!({ "id": id, "html": html }), || html.clone());
        }
        let task = TaskJson::detailed(&detail);
        let Some(path) = self.field else { return output::print_json(&task) };
        let value = task.field(&path)?;
        // A script needs the value exactly as it is.
        session.answer(&value, || match value.as_str() {
            "null" => "\n".to_owned(),
            _ if std::io::stdout().is_terminal() => many_lines(&value.bare()).into_owned() + "\n",
            _ => value.bare() + "\n",
        })
    }
}

pub fn in_full(queue: &Queue, id: TaskId) -> Result<String> {
    let (task, trees) = queue.read(|reader| Ok((reader.detail(reader.task(id)?, None)?, reader.trees(id, 1)?)))?;
    Ok(detail::detail(&task, Some(&trees), output::screen()))
}

pub fn status(session: &Session) -> Result<()> {
    let state = session.open_or_empty()?.read(|reader| reader.dashboard())?;
    session.answer(&wire::dashboard(&state), || dashboard::dashboard(&state, output::screen()))
}
