//! One decision for one task.

use crate::cli::act::Act;
use crate::cli::commands::{edit, show};
use crate::cli::targets::Targets;
use crate::cli::{Session, output, prompt};
use crate::error::Result;
use crate::model::{Action, Edit, Handoff, Note, Overrides, Status, Task, TaskId};
use crate::queue::Queue;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Answer,
    Retry,
    Reopen,
    Accept,
    Return,
    Done,
    Assign,
    Note,
    Describe,
    Defer,
    Cancel,
    OneByOne,
    Skip,
    Quit,
}

#[derive(PartialEq)]
pub enum Flow {
    GoOn,
    Quit,
}

fn menu(task: &Task) -> Vec<(Choice, &'static str)> {
    let first: &[_] = match task.status {
        _ if task.question.is_some() => &[
            (Choice::Answer, "Answer"),
            (Choice::Assign, "Hand to someone"),
            (Choice::Done, "Mark as done"),
        ],
        Status::Failed => &[(Choice::Retry, "Retry"), (Choice::Done, "Mark as done")],
        Status::Review => &[(Choice::Accept, "Accept"), (Choice::Return, "Send back")],
        _ => &[
            (Choice::Reopen, "Reopen"),
            (Choice::Assign, "Hand to someone"),
            (Choice::Done, "Mark as done"),
        ],
    };
    let always = [
        (Choice::Note, "Add a note"),
        (Choice::Describe, "Edit the description"),
        (Choice::Defer, "Defer"),
        (Choice::Cancel, "Cancel the task"),
        (Choice::Skip, "Skip"),
        (Choice::Quit, "Quit"),
    ];
    [first, &always].concat()
}

/// Somebody else may have dealt with a task while the person looked at the others.
pub fn tasks_that_are(queue: &Queue, ids: &[TaskId], status: Status) -> Vec<Task> {
    let tasks = ids.iter().filter_map(|id| queue.task(*id).ok());
    tasks
        .filter(|task| task.status == status && !task.trashed)
        .collect()
}

pub fn rule(heading: &str) -> String {
    console::style(format!("── {heading} ──"))
        .for_stderr()
        .dim()
        .to_string()
}

pub fn choose(question: &str, menu: &[(Choice, &str)]) -> Result<Choice> {
    let labels: Vec<_> = menu.iter().map(|(_, label)| *label).collect();
    let chosen = prompt::choose(question, &labels, 0)?.and_then(|place| menu.get(place));
    Ok(chosen.map_or(Choice::Quit, |(choice, _)| *choice))
}

pub fn act(session: &Session, ids: Vec<TaskId>, action: Action, note: Option<Note>) -> Act<'_> {
    Act {
        session,
        targets: Targets::of(ids),
        action,
        note,
        token: None,
    }
}

/// Shows each task that still has `status`, and asks about it.
pub fn walk(session: &Session, queue: &Queue, ids: &[TaskId], status: Status) -> Result<Flow> {
    for (place, id) in ids.iter().enumerate() {
        let Some(task) = tasks_that_are(queue, &[*id], status).pop() else {
            continue;
        };
        let rule = rule(&format!("{status}: {} of {}", place + 1, ids.len()));
        output::tell(&format!("\n{rule}\n{}", show::in_full(queue, *id)?));
        if decide(session, queue, &task)? == Flow::Quit {
            return Ok(Flow::Quit);
        }
    }
    Ok(Flow::GoOn)
}

/// Asks until the task is dealt with.
fn decide(session: &Session, queue: &Queue, task: &Task) -> Result<Flow> {
    loop {
        let choice = choose(&format!("What about #{}?", task.id), &menu(task))?;
        match carry_out(choice, session, queue, task) {
            Ok(()) if matches!(choice, Choice::Note | Choice::Describe) => {}
            Ok(()) if choice == Choice::Quit => return Ok(Flow::Quit),
            Ok(()) => return Ok(Flow::GoOn),
            Err(error) if error.code.is_refusal() => output::report(&error, session.json),
            Err(error) => return Err(error),
        }
    }
}

fn carry_out(choice: Choice, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
    let act = |action, note| act(session, vec![task.id], action, note);
    let ask = |label| prompt::required(label, str::parse).map(Some);
    match choice {
        Choice::Answer => act(Action::Answer, ask("Answer")?).run(),
        Choice::Retry => act(Action::Retry, None).run(),
        Choice::Reopen => act(Action::Reopen, prompt::optional("Note", str::parse)?).run(),
        Choice::Accept => act(Action::Accept, None).run(),
        Choice::Return => act(Action::Return, ask("What is still to be done")?).run(),
        Choice::Done => act(
            Action::Done { result: None },
            prompt::optional("Note", str::parse)?,
        )
        .run(),
        Choice::Assign => {
            let to = Some(prompt::required("Account", |name| {
                queue.account(&name.parse()?)
            })?);
            // Only its assignee can hand an assigned task off, so anyone else has to override.
            let is_others =
                task.assigned_to.is_some() && !queue.whoami()?.is(task.assigned_to.as_ref());
            let overrides = Overrides {
                status: Some(Status::New),
                assigned_to: Some(to.clone()),
                ..Overrides::default()
            };
            let action = if is_others {
                Action::Edit(Box::new(Edit {
                    overrides,
                    ..Edit::default()
                }))
            } else {
                Action::Reassign(Handoff {
                    to,
                    lane: None,
                    status: Status::New,
                })
            };
            act(action, ask("Note")?).run()
        }
        Choice::Note => act(Action::Note, ask("Note")?).run(),
        Choice::Describe => edit::edit_description(task.id, act(Action::Note, None)),
        Choice::Defer => act(Action::Defer, None).run(),
        Choice::Cancel => act(Action::Cancel, prompt::optional("Why", str::parse)?).run(),
        Choice::OneByOne | Choice::Skip | Choice::Quit => Ok(()),
    }
}
