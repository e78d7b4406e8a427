//! Shell completion. The scripts call back into the binary, so they offer what is in the queue now.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::Session;
use crate::error::{Attempt, Error, Result};
use crate::model::{Action, Filter};
use crate::queue::Reader;
use crate::render::text::{fit, one_line};
use crate::time::Span;

const VARIABLE: &str = "CLAIMQ_COMPLETE";
const MOST_TASKS: u32 = 500;

/// zsh loads this file at the first Tab, and expects it to answer that Tab too.
const ZSH_AUTOLOAD: &str = "if [ \"$funcstack[1]\" = _claimq ]; then _clap_dynamic_completer_claimq \"$@\"; fi\n";

/// bash splits `--lane=x` into three words, and clap would take the `=` for the value.
const BASH_WITHOUT_EQUALS: &str = r#"local i
    for ((i = COMP_CWORD - 1; i > 1; i--)); do
        if [[ ${words[i]} == "=" && ${words[i-1]} == --* ]]; then
            unset 'words[i]'
            _CLAP_COMPLETE_INDEX=$((_CLAP_COMPLETE_INDEX - 1))
        fi
    done
    COMPREPLY=("#;

#[derive(Args)]
pub struct Completions {
    /// The shell
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    shell: String,
}

impl Completions {
    pub fn run(self, session: &Session) -> Result<()> {
        let (shells, mut script) = (Shells::builtins(), Vec::new());
        let shell = shells.completer(&self.shell).ok_or_else(|| Error::invalid("that shell is not supported"))?;
        shell.write_registration(VARIABLE, "claimq", "claimq", "claimq", &mut script).trying("write the script")?;
        let mut script = String::from_utf8_lossy(&script).trim().to_owned() + "\n";
        match self.shell.as_str() {
            "bash" => script = script.replacen("COMPREPLY=(", BASH_WITHOUT_EQUALS, 1),
            "zsh" => script += ZSH_AUTOLOAD,
            _ => {}
        }
        session.answer(&serde_json::json!({ "shell": self.shell, "script": script }), || script.clone())
    }
}

/// Exits, if a completion script started this process.
pub fn answer_if_asked() {
    CompleteEnv::with_factory(super::definition).var(VARIABLE).complete();
}

pub fn tasks() -> ArgValueCandidates {
    from_queue(|reader| {
        let actions = [Action::Retry, Action::Close, Action::Reopen, Action::Restore, Action::Accept, Action::Return];
        let is_typed =
            |action: &&Action| std::env::args_os().any(|word| action.name().rsplit(' ').next() == word.to_str());
        let filter = actions.iter().find(is_typed).map(Filter::for_action).unwrap_or_default();
        let tasks = reader.tasks(&Filter { limit: Some(MOST_TASKS), ..filter })?;
        let title = |title: &str| Some(fit(&one_line(title), 60).into_owned().into());
        Ok(tasks.iter().map(|task| CompletionCandidate::new(task.id.to_string()).help(title(&task.title))).collect())
    })
}

pub fn lanes() -> ArgValueCandidates {
    from_queue(|reader| Ok(reader.lane_summaries()?.iter().filter_map(|lane| name(lane.name.as_deref()?)).collect()))
}

pub fn accounts() -> ArgValueCandidates {
    from_queue(|reader| {
        Ok(reader.accounts()?.iter().map(|account| &*account.name).chain(["me"]).filter_map(name).collect())
    })
}

/// bash puts a candidate on the command line unquoted, so a name that the shell would interpret is not offered.
fn name(name: &str) -> Option<CompletionCandidate> {
    name.chars().all(|c| c.is_alphanumeric() || "-_.:@/+".contains(c)).then(|| CompletionCandidate::new(name))
}

/// Any failure means no candidates. A missing queue is never created.
fn from_queue(find: fn(&Reader) -> Result<Vec<CompletionCandidate>>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let session = Session { db: typed_path(), json: false, busy_timeout: Span::ZERO };
        session.open().and_then(|queue| queue.read(find)).unwrap_or_default()
    })
}

/// The `--db` of the line that is being completed, which the shell has not expanded yet.
fn typed_path() -> Option<PathBuf> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let words = words.iter().filter_map(|word| word.to_str()).filter(|word| *word != "=");
    let mut words = words.skip_while(|word| *word != "--db" && !word.starts_with("--db="));
    let path = words.next()?.strip_prefix("--db=").or_else(|| words.next())?.trim_matches(['\'', '"']);
    Some(path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into()))
}
