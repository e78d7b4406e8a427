//! `work --dry-run`: the commands for the tasks that are ready, in claim order.

use serde_json::json;

use crate::cli::output::{self, Spool, quiet_if_closed};
use crate::cli::{Session, exit};
use crate::error::Result;
use crate::queue::{Queue, TaskQuery};
use crate::render::shell::command_line;
use crate::render::text::one_line;
use crate::worker::{Config, RunMode, Values};

pub fn print_commands(session: &Session, queue: &Queue, config: &Config) -> Result<u8> {
    let mut lines = Spool::new();
    let most = match config.mode {
        RunMode::Once => 1,
        _ => usize::MAX,
    };
    let wanted = &config.wanted;
    queue.each_view(TaskQuery::Runnable { wanted, most }, |view| {
        let (task, texts) = (&view.task, &view.texts);
        let (id, payload, slot) = (task.id, texts.payload.as_ref(), 1);
        let line = match config.program.words(
            Values {
                task,
                payload,
                slot,
            },
            texts.command.as_ref(),
        ) {
            Ok(words) if session.json => {
                let argv = Vec::from_iter(words.iter().map(|word| word.to_string_lossy()));
                output::json_line(&json!({"id": id, "argv": argv, "error": null}))?
            }
            Ok(words) => command_line(&words) + "\n",
            Err(reason) if session.json => {
                output::json_line(&json!({"id": id, "argv": null, "error": reason}))?
            }
            Err(reason) => format!("# task {id} would fail: {}\n", one_line(&reason)),
        };
        lines.push(&line)
    })?;
    quiet_if_closed(lines.print())?;
    Ok(exit::SUCCESS)
}
