//! `show`.

use std::io::IsTerminal;

use clap::Args;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Session, complete, output, targets};
use crate::error::Result;
use crate::json::{self, TaskJson};
use crate::model::TaskId;
use crate::queue::{DetailRequest, OutputPart, Queue};
use crate::render::text::many_lines;
use crate::render::{detail, html, relatives};
use crate::selection::TaskRef;

/// Show one task, with its log, its attempts and the end of its output
#[derive(Args)]
#[command(after_help = examples!("show 1", "show 1 --field payload.file"))]
pub struct ShowArgs {
    /// The task
    #[arg(add = complete::tasks())]
    id: Option<TaskRef>,
    /// Print one bare value, by its JSON name or a path like payload.url
    #[arg(long, value_name = "PATH", group = "part")]
    field: Option<String>,
    /// Draw the task's plan, its prerequisites and the tasks that wait for it
    #[arg(long, group = "part")]
    tree: bool,
    /// Print the description as HTML that can run no script
    #[arg(long, group = "part")]
    html: bool,
}

impl ShowArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let id = targets::named_or_picked(session, self.id.as_ref(), None)?;
        let queue = session.open()?;
        if self.tree {
            let trees = queue.trees(id, None)?;
            return session.answer(&json::trees(&trees), || {
                relatives::trees(&trees, output::screen())
            });
        }
        if !session.json && !self.html && self.field.is_none() {
            return output::print(&in_full(&queue, id)?);
        }
        let detail = queue.detail(id, &DetailRequest::of_field(self.field.as_deref()))?;
        if self.html {
            let html =
                html::description(detail.view.texts.description.as_deref().unwrap_or_default());
            return session.answer(&json!({ "id": id, "html": html }), || html.clone());
        }
        let task = TaskJson::detailed(&detail);
        let Some(path) = self.field else {
            return output::print_json(&task);
        };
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
    let task = queue.detail(id, &DetailRequest::WITH_DEPENDENTS)?;
    let end = OutputPart::Last {
        bytes: detail::OUTPUT_BYTES,
    };
    let written = queue.output(id, None, end)?.chunks;
    Ok(detail::detail(&task, &written, output::screen()))
}
