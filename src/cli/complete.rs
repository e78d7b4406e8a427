//! Shell completion. The scripts call back into the binary, so they offer what is in the queue now.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap_complete::env::{CompleteEnv, Shells};
use clap_complete::{ArgValueCompleter, CompletionCandidate};

use super::{Session, key};
use crate::error::{Error, OrCannot, Result};
use crate::keyword::Keyword;
use crate::model::{Action, Filter, Sort, Stage, Task};
use crate::queue::{Queue, TaskQuery};
use crate::render::text::{fit, one_line};
use crate::time::Span;

const VARIABLE: &str = "CLAIMQ_COMPLETE";
const MOST_TASKS: u32 = 500;

/// zsh loads this file at the first Tab, and expects it to answer that Tab too.
const ZSH_AUTOLOAD: &str =
    "if [ \"$funcstack[1]\" = _claimq ]; then _clap_dynamic_completer_claimq \"$@\"; fi\n";

/// bash splits `--lane=x` into three words, and clap would take the `=` for the value.
const BASH_WITHOUT_EQUALS: &str = r#"local i
    for ((i = COMP_CWORD - 1; i > 1; i--)); do
        if [[ ${words[i]} == "=" && ${words[i-1]} == --* ]]; then
            unset 'words[i]'
            _CLAP_COMPLETE_INDEX=$((_CLAP_COMPLETE_INDEX - 1))
        fi
    done
    COMPREPLY=("#;

/// Returns the completion script for the shell that is called `name`.
pub fn script(name: &str) -> Result<String> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    shells
        .completer(name)
        .ok_or_else(|| Error::invalid("that shell is not supported"))?
        .write_registration(VARIABLE, "claimq", "claimq", "claimq", &mut script)
        .or_cannot("write the script")?;
    let script = String::from_utf8_lossy(&script).trim().to_owned() + "\n";
    Ok(match name {
        "bash" => script.replacen("COMPREPLY=(", BASH_WITHOUT_EQUALS, 1),
        "zsh" => script + ZSH_AUTOLOAD,
        _ => script,
    })
}

/// Prints the candidates and exits, if a completion script started this process.
pub fn answer_if_asked(definition: fn() -> clap::Command) {
    CompleteEnv::with_factory(definition)
        .var(VARIABLE)
        .complete();
}

pub fn tasks() -> ArgValueCompleter {
    from_queue(|queue| {
        let actions = [
            Action::Answer,
            Action::Retry,
            Action::Close,
            Action::Reopen,
            Action::Restore,
            Action::Accept,
            Action::Return,
        ];
        let is_typed = |action: &&Action| {
            std::env::args_os().any(|word| action.name().rsplit(' ').next() == word.to_str())
        };
        let filter = actions.iter().find(is_typed).map(Filter::for_action);
        ids_of(queue, filter.unwrap_or_default())
    })
}

/// Offers the tasks that changed last, whatever became of them.
pub fn changed_tasks() -> ArgValueCompleter {
    from_queue(|queue| {
        let latest = Filter {
            stages: Stage::ALL.to_vec(),
            sort: Some(Sort::Updated),
            ..Filter::default()
        };
        ids_of(queue, latest)
    })
}

fn ids_of(queue: &Queue, filter: Filter) -> Result<Vec<CompletionCandidate>> {
    let title = |title: &str| Some(fit(&one_line(title), 60).into_owned().into());
    let candidate =
        |task: Task| CompletionCandidate::new(task.id.to_string()).help(title(&task.title));
    Ok(first_tasks(queue, filter)?
        .into_iter()
        .map(candidate)
        .collect())
}

pub fn lanes() -> ArgValueCompleter {
    from_queue(|queue| {
        let lanes = queue.lanes()?;
        Ok(names(lanes.iter().filter_map(|lane| lane.name.as_deref())))
    })
}

/// Offers only the tags of the first open tasks, since a member may not learn the tags of hidden ones.
pub fn tags() -> ArgValueCompleter {
    from_queue(|queue| {
        let tasks = first_tasks(queue, Filter::default())?;
        let tags = BTreeSet::from_iter(tasks.iter().flat_map(|task| &task.tags));
        Ok(names(tags.into_iter().map(|tag| &**tag)))
    })
}

pub fn schedules() -> ArgValueCompleter {
    from_queue(|queue| {
        let summaries = queue.schedules()?;
        Ok(names(summaries.iter().map(|one| &*one.schedule.name)))
    })
}

pub fn rules() -> ArgValueCompleter {
    from_queue(|queue| {
        let summaries = queue.notice_rules()?;
        Ok(names(summaries.iter().map(|one| &*one.rule.name)))
    })
}

pub fn accounts() -> ArgValueCompleter {
    from_queue(|queue| {
        let accounts = queue.accounts()?;
        Ok(names(accounts.iter().map(|one| &*one.name).chain(["me"])))
    })
}

pub fn workers() -> ArgValueCompleter {
    from_queue(|queue| {
        let pids = Vec::from_iter(
            queue
                .workers()?
                .iter()
                .map(|one| one.worker.pid.to_string()),
        );
        Ok(names(pids.iter().map(String::as_str)))
    })
}

fn first_tasks(queue: &Queue, mut filter: Filter) -> Result<Vec<Task>> {
    filter.limit = Some(MOST_TASKS);
    queue.tasks(TaskQuery::Matching(&filter))
}

/// bash puts a candidate on the command line unquoted, so a name that the shell would interpret is
/// not offered.
fn names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<CompletionCandidate> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.:@/+".contains(c);
    let plain = names.filter(|name| name.chars().all(is_plain));
    plain.map(CompletionCandidate::new).collect()
}

/// Any failure means no candidates. A missing queue is never created.
fn from_queue(find: fn(&Queue) -> Result<Vec<CompletionCandidate>>) -> ArgValueCompleter {
    ArgValueCompleter::new(move |typed: &OsStr| {
        let session = Session {
            db: typed_path(),
            json: false,
            busy_timeout: Span::ZERO,
        };
        if let Some(repository) = session.repository() {
            key::follow_binding(repository);
        }
        let candidates = session.open().and_then(|queue| find(&queue));
        // In a list, only what follows the last comma is completed.
        let typed = typed.to_string_lossy();
        let (earlier, last) = typed.split_at(typed.rfind(',').map_or(0, |comma| comma + 1));
        let fits = |one: &CompletionCandidate| one.get_value().to_string_lossy().starts_with(last);
        let fitting = candidates.into_iter().flatten().filter(fits);
        Vec::from_iter(fitting.map(|candidate| candidate.add_prefix(earlier)))
    })
}

/// Returns the `--db` of the line that is being completed, which the shell has not expanded yet.
fn typed_path() -> Option<PathBuf> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let mut words = words
        .iter()
        .filter_map(|word| word.to_str())
        .filter(|word| *word != "=");
    let flag = words.find(|word| *word == "--db" || word.starts_with("--db="))?;
    let path = flag.strip_prefix("--db=").or_else(|| words.next())?;
    let path = path.trim_matches(['\'', '"']);
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => Some(home.join(rest)),
        None => Some(path.into()),
    }
}
