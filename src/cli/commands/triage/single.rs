//! The menu for one task, and the choices that the menu for a group shares with it.

use crate::cli::act::Act;
use crate::cli::commands::{edit, show};
use crate::cli::targets::Targets;
use crate::cli::{Session, output, prompt};
use crate::error::Result;
use crate::model::{Action, Edit, Handoff, Note, Status, Task, TaskId};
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
    let rule = console::style(format!("── {heading} ──"));
    rule.for_stderr().dim().to_string()
}

/// Offers `menu` until a choice that settles the matter has been carried out, and returns that one.
pub fn ask(
    session: &Session,
    question: &str,
    menu: &[(Choice, &str)],
    carry_out: impl Fn(Choice) -> Result<()>,
) -> Result<Choice> {
    let labels: Vec<_> = menu.iter().map(|(_, label)| *label).collect();
    loop {
        let chosen = prompt::choose(question, &labels, 0)?.and_then(|place| menu.get(place));
        let choice = chosen.map_or(Choice::Quit, |(choice, _)| *choice);
        match carry_out(choice) {
            Ok(()) if matches!(choice, Choice::Note | Choice::Describe) => {}
            Ok(()) => return Ok(choice),
            Err(error) if error.code.is_refusal() => output::report(&error, session.json),
            Err(error) => return Err(error),
        }
    }
}

/// Returns the action that `choice` stands for, if it needs no more than a note, which this asks for.
pub fn action_for(choice: Choice) -> Result<Option<(Action, Option<Note>)>> {
    let required = |label| prompt::required(label, str::parse).map(Some);
    let optional = |label| prompt::optional(label, str::parse);
    Ok(Some(match choice {
        Choice::Answer => (Action::Answer, required("Answer")?),
        Choice::Retry => (Action::Retry, None),
        Choice::Reopen => (Action::Reopen, optional("Note")?),
        Choice::Accept => (Action::Accept, None),
        Choice::Return => (Action::Return, required("What is still to be done")?),
        Choice::Done => (Action::Done { result: None }, optional("Note")?),
        Choice::Note => (Action::Note, required("Note")?),
        Choice::Defer => (Action::Defer, None),
        Choice::Cancel => (Action::Cancel, optional("Why")?),
        _ => return Ok(None),
    }))
}

/// Shows each task that still has `status`, and asks about it.
pub fn walk(session: &Session, queue: &Queue, ids: &[TaskId], status: Status) -> Result<Flow> {
    for (place, id) in ids.iter().enumerate() {
        let Some(task) = tasks_that_are(queue, &[*id], status).pop() else {
            continue;
        };
        let rule = rule(&format!("{status}: {} of {}", place + 1, ids.len()));
        output::tell(&format!("\n{rule}\n{}", show::in_full(queue, *id)?));
        let question = format!("What about #{id}?");
        let carry_out = |choice| carry_out(choice, session, queue, &task);
        if ask(session, &question, &menu(&task), carry_out)? == Choice::Quit {
            return Ok(Flow::Quit);
        }
    }
    Ok(Flow::GoOn)
}

fn carry_out(choice: Choice, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
    let act = |action, note| Act::new(session, Targets::one(task.id), action, note);
    if let Some((action, note)) = action_for(choice)? {
        return act(action, note).run();
    }
    match choice {
        Choice::Assign => {
            let action = assignment(queue, task)?;
            act(action, Some(prompt::required("Note", str::parse)?)).run()
        }
        Choice::Describe => edit::edit_description(task.id, act(Action::Note, None)),
        _ => Ok(()),
    }
}

/// Only its assignee can hand an assigned task off, so anyone else has to override.
fn assignment(queue: &Queue, task: &Task) -> Result<Action> {
    let account = prompt::required("Account", |name| queue.account(&name.parse()?))?;
    let (to, lane, status) = (Some(account), None, Status::New);
    if task.assigned_to.is_none() || queue.whoami()?.is(task.assigned_to.as_ref()) {
        return Ok(Action::Reassign(Handoff { to, lane, status }));
    }
    let mut edit = Box::<Edit>::default();
    edit.overrides.status = Some(status);
    edit.overrides.assigned_to = Some(to);
    Ok(Action::Edit(edit))
}
