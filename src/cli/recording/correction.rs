//! New arguments for a command that is in the queue. They are read as `submit` reads them, but in the
//! command's own folder.

use std::ffi::OsString;

use clap::{Args, ValueHint};

use super::{Recorder, shell, title_of};
use crate::cli::session::variable;
use crate::error::Result;
use crate::model::{Command, Edit, NewTask, TaskView, Title};
use crate::queue::this_host;
use crate::render::shell::command_line;

#[derive(Args)]
pub struct CorrectionFlags {
    /// Replace its command with this line for the shell, as in `submit --shell`
    #[arg(long, value_name = "LINE")]
    shell: Option<Option<OsString>>,
    /// The program and arguments that replace those of its command
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl CorrectionFlags {
    pub fn is_given(&self) -> bool {
        self.shell.is_some() || !self.command.is_empty()
    }

    /// Gives `edit` the new arguments, and a new title if the task's was made from the old ones.
    pub fn add_to(self, edit: &mut Edit, view: TaskView) -> Result<()> {
        let Some(old) = view.texts.command else {
            // The queue refuses this edit, in its own words.
            edit.argv = Some(Vec::new());
            return Ok(());
        };
        let has_own_title = !is_made_from(&view.task.title, &old);
        let recorder = Recorder {
            is_for_shell: self.shell.is_some(),
            words: Vec::from_iter(self.shell.flatten().into_iter().chain(self.command)),
            shell: shell_of(&old),
            title: (edit.title.clone()).or(has_own_title.then_some(view.task.title.clone())),
            surroundings: old,
            environment: None,
        };
        let new = recorder.task(NewTask::default())?;
        edit.argv = new.command.map(|command| command.argv);
        edit.title = new.title.filter(|title| *title != view.task.title);
        Ok(())
    }
}

fn is_made_from(title: &Title, command: &Command) -> bool {
    let line = shell::parts_of(&command.argv).map(|(_, line)| shell::joined(line));
    let mut as_typed = line.into_iter().chain([command_line(&command.argv)]);
    as_typed.any(|text| title_of(&text).is_ok_and(|made| made == *title))
}

/// A line keeps the shell that it was written for.
fn shell_of(command: &Command) -> String {
    if let Some((shell, _)) = shell::parts_of(&command.argv) {
        return shell.to_owned();
    }
    let may_run_elsewhere = command.host != Some(this_host());
    shell::shell_for(variable("SHELL").as_deref(), may_run_elsewhere).to_owned()
}
