//! Recording a command with the place where it was given, for `submit` and `schedule submit`.
//!
//! `variables` chooses what it keeps of the environment, and `shell` reads lines for a shell.
//! `correction` records new arguments for an edit, and `surroundings` a new folder, environment or host.

mod correction;
mod shell;
mod surroundings;
mod variables;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use clap::{Args, ValueHint};
use nix::sys::stat::{Mode, umask};

pub use self::correction::CorrectionFlags;
pub use self::shell::commands_in;
pub use self::surroundings::SurroundingFlags;
use self::variables::{Variable, exact};
use super::session::variable;
use crate::error::{Error, OrCannot, Result, quoted, shortened};
use crate::model::file_name::TITLE_CHARS;
use crate::model::{Command, LARGE_TEXT_BYTES, NewTask, Title, Umask, too_long};
use crate::queue::{Queue, this_host};
use crate::render::shell::command_line;
use crate::render::text::one_line;
use crate::secrets::senders::Sender;
use crate::secrets::{Variables, environments};
use crate::time::Span;
use crate::worker::find_program;

#[derive(Args, Default)]
pub struct CommandFlags {
    /// Run LINE in a shell, for pipes and redirections
    ///
    /// The shell is your $SHELL if that is bash, zsh or ksh. Otherwise the shell is sh.
    #[arg(long)]
    shell: bool,
    /// The task's title [default: the command line]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<Title>,
    /// Store this variable with the task; may be repeated
    ///
    /// A pattern like 'AWS_*' stores every variable that matches. Anyone who can see the task can
    /// read the values.
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<Variable>,
    /// Let a worker on any host run the command
    ///
    /// The command then gets only PATH, the locale and the variables that --env names.
    #[arg(long)]
    any_host: bool,
    /// Stop the command after this long, and fail the attempt
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    task_timeout: Option<Span>,
    /// With --shell, the command line
    #[arg(help_heading = None)]
    line: Option<OsString>,
    /// The program and its arguments
    #[arg(last = true, value_hint = ValueHint::CommandName, help_heading = None)]
    command: Vec<OsString>,
}

impl CommandFlags {
    /// The flags of a command that is no task's.
    pub fn of_words(shell: bool, line: Option<OsString>, command: Vec<OsString>) -> Self {
        Self {
            shell,
            line,
            command,
            ..Self::default()
        }
    }

    /// Looks at this process's folder, host and environment.
    pub fn recorder(self) -> Result<Recorder> {
        if let Some(word) = self.line.as_ref().filter(|_| !self.shell) {
            let word = quoted(&word.to_string_lossy());
            return Err(Error::invalid(format!("unexpected argument {word}"))
                .hint("put -- before the command, or --shell before a line for the shell"));
        }
        let folder = std::env::current_dir().or_cannot("find the current folder")?;
        let surroundings = Command {
            argv: Vec::new(),
            cwd: exact(folder.as_os_str(), "the name of the current folder")?,
            host: (!self.any_host).then(this_host),
            env: variables::chosen_variables(&self.env)?,
            timeout: self.task_timeout,
            umask: own_umask(),
            stdin: None,
            spares_leftovers: false,
        };
        Ok(Recorder {
            words: self.line.into_iter().chain(self.command).collect(),
            is_for_shell: self.shell,
            shell: shell::shell_for(variable("SHELL").as_deref(), self.any_host).to_owned(),
            title: self.title,
            surroundings,
            environment: (!self.any_host).then(variables::whole_environment),
        })
    }
}

/// The umask can be read only by setting it, so this must run before any thread is started.
fn own_umask() -> Umask {
    let own = umask(Mode::S_IRWXG | Mode::S_IRWXO);
    umask(own);
    Umask(own.bits() as _)
}

/// Returns the current folder as the shell names it, links and all, unless `PWD` is out of date.
fn folder_as_named() -> Option<String> {
    let named = std::env::var("PWD").ok()?;
    let path = PathBuf::from(&named);
    let inode = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let is_plain =
        path.is_absolute() && !path.components().any(|part| part == Component::ParentDir);
    (is_plain && inode(&path)? == inode(Path::new("."))?).then_some(named)
}

/// The title of a command that was given none.
pub fn title_of(as_typed: &str) -> Result<Title> {
    shortened(&one_line(as_typed), TITLE_CHARS).parse()
}

/// Makes tasks that carry commands.
pub struct Recorder {
    words: Vec<OsString>,
    is_for_shell: bool,
    shell: String,
    title: Option<Title>,
    /// The folder, the host and all else that a command has but its arguments.
    surroundings: Command,
    /// The variables for the private file, or `None` if the command may run on any host.
    environment: Option<Variables>,
}

impl Recorder {
    /// A schedule outlives this login, and the release that a link such as `current` points to now.
    /// `tz` is the value of `TZ` for a zone that was asked for.
    pub fn for_schedule(mut self, tz: Option<String>) -> Self {
        if let Some(folder) = folder_as_named() {
            self.surroundings.cwd = folder;
        }
        if let Some(tz) = tz {
            self.surroundings.env.entry("TZ".to_owned()).or_insert(tz);
        }
        self.environment = self.environment.map(variables::lasting);
        self
    }

    /// Calls `add` with `task`, after saving the environment that its command is to have.
    pub fn with_environment<T>(
        &self,
        queue: &Queue,
        mut task: NewTask,
        add: impl FnOnce(NewTask) -> Result<T>,
    ) -> Result<T> {
        let Some(variables) = self.environment.clone().filter(|_| !queue.is_scratch()) else {
            return add(task);
        };
        environments::save_for(queue, variables, |saved| {
            task.environment = Some(saved);
            add(task)
        })
    }

    /// Makes a task of `fields`, with the command that was given and a submitted task's defaults.
    pub fn task(&self, fields: NewTask) -> Result<NewTask> {
        let argv = self.words.iter().map(|word| exact(word, "an argument"));
        let argv: Vec<String> = argv.collect::<Result<_>>()?;
        if argv.first().is_none_or(|first| first.trim().is_empty()) {
            return Err(Error::invalid("there is no command to run")
                .hint("put it after --, like `-- make release`"));
        }
        match &argv[..] {
            [line] if self.is_for_shell => self.shell_task(line, fields),
            _ if self.is_for_shell => Err(Error::invalid("--shell takes one argument")
                .hint("put the whole line in quotes, like --shell 'make | tee log'")),
            [word] if word.contains(char::is_whitespace) && !self.is_program(word) => {
                Err(Error::invalid(format!(
                    "{} names no program, and no shell splits it",
                    quoted(word)
                ))
                .hint("add --shell, or leave out the quotes"))
            }
            _ => self.carrying(argv, &command_line(&self.words), fields),
        }
    }

    /// Makes the command of a rule for notices. A program that is missing is refused now, since
    /// nobody would be told later.
    pub fn sender(&self) -> Result<Sender> {
        let command = self.task(NewTask::default())?.command;
        let command = command.unwrap_or_else(|| self.surroundings.clone());
        if let Some(program) = command.argv.first().filter(|word| !self.is_program(word)) {
            let fault = format!("there is no program {}", quoted(program));
            return Err(
                Error::invalid(fault).hint("check its path, its execute permission and PATH")
            );
        }
        let variables = self.environment.clone().unwrap_or_default();
        Ok(Sender { command, variables })
    }

    fn is_program(&self, word: &str) -> bool {
        let search_path = self.surroundings.env.get("PATH").map(OsStr::new);
        let folder = Path::new(&self.surroundings.cwd);
        find_program(word.as_ref(), search_path, folder).is_some()
    }

    /// Makes a task as `task` does, from one line for the shell.
    pub fn shell_task(&self, line: &str, fields: NewTask) -> Result<NewTask> {
        if line.contains('\0') {
            return Err(Error::invalid("the command has a NUL character")
                .hint("give one command on each line"));
        }
        let argv = [&self.shell, "-c", line].map(str::to_owned).into();
        self.carrying(argv, &shell::joined(line), fields)
    }

    fn carrying(&self, argv: Vec<String>, as_typed: &str, fields: NewTask) -> Result<NewTask> {
        let variables = self.surroundings.env.values();
        if argv.iter().chain(variables).map(String::len).sum::<usize>() > LARGE_TEXT_BYTES {
            let hint = "put it in a script, and submit that";
            return Err(too_long("command", LARGE_TEXT_BYTES, hint));
        }
        let title = match &self.title {
            Some(title) => title.clone(),
            None => title_of(as_typed)?,
        };
        Ok(NewTask {
            title: Some(title),
            // A command may not be safe to run twice.
            max_retries: fields.max_retries.or(Some(0)),
            command: Some(Command {
                argv,
                ..self.surroundings.clone()
            }),
            ..fields
        })
    }
}
