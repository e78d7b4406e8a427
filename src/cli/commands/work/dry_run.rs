//! `work --dry-run`: the commands for the tasks that are ready, in claim order.

use serde_json::json;

use crate::cli::output::{Spool, quiet_if_closed};
use crate::cli::{Session, exit};
use crate::error::Result;
use crate::queue::{Queue, TaskQuery};
use crate::render::shell::command_line;
use crate::render::text::one_line;
use crate::worker::{Config, RunMode};

pub fn print_commands(session: &Session, queue: &Queue, config: &Config) -> Result<u8> {
    let mut lines = Spool::new();
    let most = match config.mode {
        RunMode::Once => 1,
        _ => usize::MAX,
    };
    let wanted = &config.wanted;
    queue.each_view(TaskQuery::Runnable { wanted, most }, |view| {
        let (task, payload) = (&view.task, view.texts.payload.as_ref());
        let (id, command) = (task.id, view.texts.command.as_ref());
        match config.program.words(task, payload, 1, command) {
            Ok(words) if session.json => {
                let argv = Vec::from_iter(words.iter().map(|word| word.to_string_lossy()));
                lines.push_json(&json!({"id": id, "argv": argv, "error": null}))
            }
            Ok(words) => lines.push(&(command_line(&words) + "\n")),
            Err(why) if session.json => {
                lines.push_json(&json!({"id": id, "argv": null, "error": why}))
            }
            Err(why) => lines.push(&format!("# task {id} would fail: {}\n", one_line(&why))),
        }
    })?;
    quiet_if_closed(lines.print())?;
    Ok(exit::SUCCESS)
}
