//! New arguments for a command that is in the queue. They are read as `submit` reads them, but in the
//! command's own folder.

use std::ffi::OsString;

use clap::{Args, ValueHint};

use super::{Recorder, shell, title_of};
use crate::cli::session::variable;
use crate::error::Result;
use crate::model::{Command, Edit, NewTask, Schedule, ScheduleEdit, TaskView, Title};
use crate::queue::this_host;
use crate::render::shell::command_line;

#[derive(Args)]
pub struct CorrectionFlags {
    /// Replace the command with this shell line, as in `submit --shell`
    #[arg(long, value_name = "LINE")]
    shell: Option<Option<OsString>>,
    /// The new program and its arguments
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl CorrectionFlags {
    pub fn is_given(&self) -> bool {
        self.shell.is_some() || !self.command.is_empty()
    }

    pub fn add_to(self, edit: &mut Edit, view: TaskView) -> Result<()> {
        let argv = self.argv_for(view.texts.command, Some(&view.task.title), &mut edit.title)?;
        edit.argv = Some(argv);
        Ok(())
    }

    pub fn add_to_schedule(self, edit: &mut ScheduleEdit, old: &Schedule) -> Result<()> {
        if self.is_given() {
            let (task, title) = (&old.template.task, &mut edit.task.fields.title);
            let mut command = task.command.clone();
            if let Some((command, cwd)) = command.as_mut().zip(edit.command.cwd.clone()) {
                command.cwd = cwd;
            }
            edit.command.argv = Some(self.argv_for(command, task.title.as_ref(), title)?);
        }
        Ok(())
    }

    /// Returns the new arguments. It also makes a `new_title`, if the old one was made from the old arguments.
    fn argv_for(
        self,
        old: Option<Command>,
        old_title: Option<&Title>,
        new_title: &mut Option<Title>,
    ) -> Result<Vec<String>> {
        // The queue refuses the edit of what has no command, in its own words.
        let Some(old) = old else {
            return Ok(Vec::new());
        };
        let own_title = old_title.filter(|title| !is_made_from(title, &old));
        let recorder = Recorder {
            is_for_shell: self.shell.is_some(),
            words: Vec::from_iter(self.shell.flatten().into_iter().chain(self.command)),
            shell: shell_of(&old),
            title: new_title.take().or(own_title.cloned()),
            surroundings: old,
            environment: None,
        };
        let new = recorder.task(NewTask::default())?;
        *new_title = new.title.filter(|title| Some(title) != old_title);
        Ok(new.command.map_or(Vec::new(), |command| command.argv))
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
