//! One decision for all the tasks that failed alike.

use super::single::{Choice, Flow, act, choose, rule, tasks_that_are, walk};
use crate::cli::{Session, output, prompt};
use crate::error::Result;
use crate::model::{Action, FailureGroup, Filter, Status, Task, TaskId, group_failures};
use crate::queue::{Queue, TaskQuery};
use crate::render::text::{fit, one_line};
use crate::render::{self, counted};

const EXAMPLES: usize = 5;
/// A group is acted on in one transaction, so its size is bounded.
const MOST_GROUPED: u32 = 10_000;

/// Goes through the failed tasks that match, the largest group first, and counts them in `seen`.
pub fn walk_failures(
    session: &Session,
    queue: &Queue,
    mut filter: Filter,
    seen: &mut usize,
) -> Result<Flow> {
    filter.limit = Some(MOST_GROUPED);
    loop {
        let groups = group_failures(&queue.tasks(TaskQuery::Matching(&filter))?);
        let (groups, alone): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| group.tasks.len() > 1);
        for (place, group) in groups.iter().enumerate() {
            let heading = format!("group {} of {}", place + 1, groups.len());
            if decide(session, queue, group, &heading)? == Flow::Quit {
                return Ok(Flow::Quit);
            }
        }
        let mut ids: Vec<TaskId> = alone.into_iter().flat_map(|group| group.tasks).collect();
        if walk(session, queue, &ids, Status::Failed)? == Flow::Quit {
            return Ok(Flow::Quit);
        }
        ids.extend(groups.into_iter().flat_map(|group| group.tasks));
        *seen += ids.len();
        if ids.len() < MOST_GROUPED as usize {
            return Ok(Flow::GoOn);
        }
        filter.offset += tasks_that_are(queue, &ids, Status::Failed).len() as u32;
    }
}

fn decide(session: &Session, queue: &Queue, group: &FailureGroup, heading: &str) -> Result<Flow> {
    let tasks = tasks_that_are(queue, &group.tasks, Status::Failed);
    if tasks.is_empty() {
        return Ok(Flow::GoOn);
    }
    output::tell(&format!(
        "\n{}\n{}",
        rule(heading),
        describe(&group.reason, &tasks)
    ));
    let menu = [
        (Choice::Retry, "Retry all"),
        (Choice::OneByOne, "Go through them one by one"),
        (Choice::Done, "Mark all as done"),
        (Choice::Note, "Add a note to all"),
        (Choice::Defer, "Defer all"),
        (Choice::Cancel, "Cancel all"),
        (Choice::Skip, "Skip"),
        (Choice::Quit, "Quit"),
    ];
    let shown: Vec<TaskId> = tasks.iter().map(|task| task.id).collect();
    let question = format!("What about these {}?", shown.len());
    loop {
        let choice = choose(&question, &menu)?;
        let (action, note) = match choice {
            Choice::Retry => (Action::Retry, None),
            Choice::Done => (
                Action::Done { result: None },
                prompt::optional("Note", str::parse)?,
            ),
            Choice::Note => (Action::Note, Some(prompt::required("Note", str::parse)?)),
            Choice::Defer => (Action::Defer, None),
            Choice::Cancel => (Action::Cancel, prompt::optional("Why", str::parse)?),
            Choice::OneByOne => return walk(session, queue, &shown, Status::Failed),
            Choice::Skip => return Ok(Flow::GoOn),
            _ => return Ok(Flow::Quit),
        };
        // Somebody may have retried some of them while the menu was open.
        let failed = tasks_that_are(queue, &shown, Status::Failed);
        let ids = failed.iter().map(|task| task.id).collect();
        match act(session, ids, action, note).run() {
            Ok(()) if choice == Choice::Note => {}
            Ok(()) => return Ok(Flow::GoOn),
            Err(error) if error.code.is_refusal() => output::report(&error, session.json),
            Err(error) => return Err(error),
        }
    }
}

fn describe(reason: &str, tasks: &[Task]) -> String {
    let width = usize::from(console::Term::stderr().size().1);
    let lead = format!("{} failed alike: ", counted(tasks.len(), "task"));
    let mut text = render::text::hang(&lead, &one_line(reason), width)
        .trim_end()
        .to_owned()
        + "\n";
    for task in tasks.iter().take(EXAMPLES) {
        let mut line = format!("  #{} {}", task.id, fit(&one_line(&task.title), width / 2));
        if let Some(own) = task.last_error.as_deref().filter(|own| *own != reason) {
            line += &format!(": {}", one_line(own));
        }
        text += &format!("{}\n", fit(&line, width));
    }
    if tasks.len() > EXAMPLES {
        text += &format!("  … and {} more\n", tasks.len() - EXAMPLES);
    }
    text
}
