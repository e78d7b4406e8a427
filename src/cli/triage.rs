//! `triage`.

use clap::Args;

use super::act::{Act, Targets};
use super::{Session, complete, edit, output, prompt, show};
use crate::error::{Error, Result};
use crate::model::{Action, Edit, Filter, Handoff, Name, Note, Overrides, Status, Task};
use crate::queue::{NeedKind, Queue};
use crate::render::counted;

#[derive(Args)]
pub struct Triage {
    /// Only this lane; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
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
    Skip,
    Quit,
}

fn menu(status: Status) -> Vec<(Choice, &'static str)> {
    let first: &[_] = match status {
        Status::Failed => &[(Choice::Retry, "Retry"), (Choice::Done, "Mark as done")],
        Status::Review => &[(Choice::Accept, "Accept"), (Choice::Return, "Send back")],
        _ => &[(Choice::Reopen, "Reopen"), (Choice::Assign, "Hand to someone"), (Choice::Done, "Mark as done")],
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

impl Triage {
    pub fn run(self, session: &Session) -> Result<()> {
        if !session.can_prompt() {
            return Err(Error::invalid("triage needs a terminal").hint(
                "in a script, pipe `claimq list --status failed --format ids` into `claimq retry -` or the like",
            ));
        }
        let queue = session.open()?;
        let mut waiting = Vec::new();
        queue.read(|reader| {
            [NeedKind::Failed, NeedKind::Pending, NeedKind::ToReview].into_iter().try_for_each(|kind| {
                reader.list(&Filter { lanes: self.lane.clone(), ..kind.filter(&reader.context) }, |task, _| {
                    waiting.push((task.id, task.status));
                    Ok(())
                })
            })
        })?;
        for (place, (id, status)) in waiting.iter().enumerate() {
            // Somebody else may have dealt with it while the person looked at the others.
            let Some(task) = queue.read(|reader| reader.task(*id)).ok().filter(|task| task.status == *status) else {
                continue;
            };
            let rule = console::style(format!("── {} of {} ──", place + 1, waiting.len())).for_stderr().dim();
            output::tell(&format!("\n{rule}\n{}", show::in_full(&queue, *id)?));
            if !decide(session, &queue, &task)? {
                return Ok(());
            }
        }
        session.remark(&match waiting.len() {
            0 => "No task waits for your decision.".to_owned(),
            count => format!("That was all: {}.", counted(count, "task")),
        });
        Ok(())
    }
}

/// Asks until the task is dealt with. Returns whether to go on to the next.
fn decide(session: &Session, queue: &Queue, task: &Task) -> Result<bool> {
    let (choices, labels): (Vec<_>, Vec<_>) = menu(task.status).into_iter().unzip();
    loop {
        let chosen = prompt::choose(&format!("What about #{}?", task.id), &labels, 0)?;
        let choice = chosen.and_then(|place| choices.get(place).copied()).unwrap_or(Choice::Quit);
        match carry_out(choice, session, queue, task) {
            Ok(()) if matches!(choice, Choice::Note | Choice::Describe) => {}
            Ok(()) => return Ok(choice != Choice::Quit),
            Err(error) if error.code.is_refusal() => drop(super::report(&error, session.json)),
            Err(error) => return Err(error),
        }
    }
}

fn carry_out(choice: Choice, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
    let act = |action, note: Option<Note>| Act { session, targets: Targets::one(task.id), action, note, token: None };
    let ask = |label| prompt::required(label, str::parse).map(Some);
    match choice {
        Choice::Retry => act(Action::Retry, None).run(),
        Choice::Reopen => act(Action::Reopen, prompt::optional("Note", str::parse)?).run(),
        Choice::Accept => act(Action::Accept, None).run(),
        Choice::Return => act(Action::Return, ask("What is still to be done")?).run(),
        Choice::Done => act(Action::Done { result: None }, prompt::optional("Note", str::parse)?).run(),
        Choice::Assign => {
            let to = Some(prompt::required("Account", |name| queue.read(|reader| reader.account(&name.parse()?)))?);
            // Only its assignee can hand an assigned task off, so anyone else has to override.
            let is_others =
                queue.read(|reader| Ok(task.assigned_to.is_some() && !reader.context.is(task.assigned_to.as_ref())))?;
            let overrides =
                Overrides { status: Some(Status::New), assigned_to: Some(to.clone()), ..Overrides::default() };
            let action = match is_others {
                true => Action::Edit(Box::new(Edit { overrides, ..Edit::default() })),
                false => Action::Reassign(Handoff { to, lane: None, status: Status::New }),
            };
            act(action, ask("Note")?).run()
        }
        Choice::Note => act(Action::Note, ask("Note")?).run(),
        Choice::Describe => edit::edit_description(task.id, act(Action::Note, None)),
        Choice::Defer => act(Action::Defer, None).run(),
        Choice::Cancel => act(Action::Cancel, prompt::optional("Why", str::parse)?).run(),
        Choice::Skip | Choice::Quit => Ok(()),
    }
}
