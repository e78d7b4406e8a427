//! Asking a person. No transaction is open while any of these waits.

use std::sync::LazyLock;

use console::Term;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Confirm, Editor, FuzzySelect, Input, Select};
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Session;
use super::session::variable;
use crate::error::{Error, OrCannot, Result};
use crate::model::{Action, Filter, Task, TaskId};
use crate::queue::{Queue, TaskQuery};
use crate::render;
use crate::render::text::{fit, one_line};

/// A picker lists more than anyone scrolls through, and few enough to match at each key.
const MOST_TO_PICK_FROM: u32 = 2000;
const MOST_TO_JUDGE: u32 = 50_000;

/// Every prompt needs the theme, so the first one also guards the terminal.
static THEME: LazyLock<ColorfulTheme> = LazyLock::new(|| {
    let _ = guard_terminal();
    ColorfulTheme::default()
});

/// Readies the terminal to be put back as it was, since dialoguer hides the cursor and Ctrl-C would
/// leave it so.
fn guard_terminal() -> std::io::Result<()> {
    let modes = tcgetattr(std::io::stdin());
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let _ = modes.and_then(|modes| tcsetattr(std::io::stdin(), SetArg::TCSANOW, &modes));
            let _ = Term::stderr().show_cursor();
            let _ = Term::stderr().write_line("");
            crate::worker::die_of(signal);
        }
    })?;
    Ok(())
}

/// Returns the width of a line after a prompt's marker.
fn room() -> usize {
    usize::from(Term::stderr().size().1).saturating_sub(4)
}

fn answered<T>(outcome: dialoguer::Result<T>) -> Result<T> {
    let outcome = outcome.map_err(std::io::Error::from);
    if matches!(&outcome, Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted) {
        // Ctrl-C has raised INT, and the guard is about to end the process.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    outcome.or_cannot("read from the terminal")
}

pub fn confirm(question: &str) -> Result<bool> {
    let prompt = Confirm::with_theme(&*THEME).with_prompt(question);
    Ok(answered(prompt.default(false).interact_opt())? == Some(true))
}

/// Returns the place of the choice, or `None` if the person backs out.
pub fn choose(question: &str, choices: &[&str], default: usize) -> Result<Option<usize>> {
    let prompt = Select::with_theme(&*THEME).with_prompt(question);
    answered(prompt.items(choices).default(default).interact_opt())
}

pub fn required<T>(label: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    parse(&line(label, false, &parse)?)
}

pub fn optional<T>(label: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    Some(line(&format!("{label} (optional)"), true, &parse)?)
        .filter(|text| !text.is_empty())
        .map(|text| parse(&text))
        .transpose()
}

/// Asks again until the answer can be parsed.
fn line<T>(label: &str, may_be_empty: bool, parse: impl Fn(&str) -> Result<T>) -> Result<String> {
    let check = |text: &String| match parse(text) {
        Err(error) if !text.is_empty() => {
            // dialoguer erases one row of an error, however many it took.
            let advice = format!("{error}; {}", error.hint_text());
            Err(fit(&one_line(&advice), room()).into_owned())
        }
        _ => Ok(()),
    };
    let prompt = Input::with_theme(&*THEME).with_prompt(label);
    let prompt = prompt.allow_empty(may_be_empty).validate_with(check);
    answered(prompt.interact_text())
}

/// Returns the new text, or `None` if the editor was left without saving.
pub fn edit_text(text: &str) -> Result<Option<String>> {
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(variable)
        .find(|editor| !editor.trim().is_empty());
    let editor = chosen.unwrap_or_else(|| "vi".to_owned());
    let edited = Editor::default()
        .executable(&editor)
        .extension(".md")
        .edit(text)
        .or_cannot(format!("run the editor {editor}"))
        .map_err(|error| error.hint("set VISUAL or EDITOR"))?;
    Ok(edited.map(|text| text.trim_end().to_owned()))
}

fn candidates(queue: &Queue, action: Option<&Action>) -> Result<Vec<Task>> {
    let filter = |limit| Filter {
        limit: Some(limit),
        ..action.map(Filter::for_action).unwrap_or_default()
    };
    match action {
        // No filter can say whose these are, so the rules judge each task.
        Some(action @ (Action::Done { .. } | Action::Answer | Action::Accept | Action::Return)) => {
            queue.tasks(TaskQuery::OpenTo {
                action,
                among: &filter(MOST_TO_JUDGE),
                most: MOST_TO_PICK_FROM as usize,
            })
        }
        _ => queue.tasks(TaskQuery::Matching(&filter(MOST_TO_PICK_FROM))),
    }
}

/// Offers the tasks that the caller could do `action` to, or with no action the open ones.
pub fn pick_task(session: &Session, action: Option<&Action>) -> Result<TaskId> {
    let missing =
        || Error::invalid("no task id was given").hint("give one; `claimq list` shows them");
    if !session.can_prompt() {
        return Err(missing());
    }
    let tasks = candidates(&session.open()?, action)?;
    if tasks.is_empty() {
        let participle = action.map_or("chosen", Action::participle);
        return Err(
            Error::not_found(format!("there is no task that could be {participle}"))
                .hint("`claimq list --all` shows all"),
        );
    }
    let lines = tasks.iter().map(|task| render::summary(task, room()));
    let picker = FuzzySelect::with_theme(&*THEME)
        .with_prompt("Task")
        .items(lines)
        .default(0)
        .max_length(15);
    answered(picker.highlight_matches(false).interact_opt())?
        .and_then(|place| tasks.get(place))
        .map(|task| task.id)
        .ok_or_else(missing)
}
