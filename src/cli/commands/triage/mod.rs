//! `triage`. This file asks about tasks that failed alike, and `single` about one task.

mod single;

use clap::Args;

use self::single::{Choice, Flow, action_for, ask, rule, tasks_that_are, walk};
use crate::cli::act::Act;
use crate::cli::help::examples;
use crate::cli::targets::Targets;
use crate::cli::{Session, complete, output};
use crate::error::{Error, Result};
use crate::model::{FailureGroup, Filter, Status, Task, TaskId, group_failures};
use crate::queue::{NeedKind, Queue, TaskQuery};
use crate::render::counted;
use crate::render::text::{fit, hang, one_line};
use crate::selection::NameList;

const EXAMPLES: usize = 5;
/// A group is acted on in one transaction, so its size is bounded.
const MOST_GROUPED: u32 = 10_000;

/// Go through failed, pending and review tasks, with a menu for each
///
/// Tasks that failed alike come first, with one menu for the whole group.
#[derive(Args)]
#[command(after_help = examples!("triage --lane images"))]
pub struct TriageArgs {
    /// Only these lanes, like a,b; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<NameList>,
}

impl TriageArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        if !session.can_prompt() {
            return Err(Error::invalid("triage needs a terminal").hint(
                "in a script, pipe `claimq list --status failed --format ids` \
                 into `claimq retry -` or the like",
            ));
        }
        let queue = session.open()?;
        let lanes = NameList::flatten(self.lane);
        let filter = |kind: NeedKind| -> Result<Filter> {
            Ok(Filter {
                lanes: lanes.clone(),
                ..queue.filter_for(kind)?
            })
        };
        let Some(mut seen) = walk_failures(session, &queue, filter(NeedKind::Failed)?)? else {
            return Ok(());
        };
        for (kind, status) in [
            (NeedKind::Pending, Status::Pending),
            (NeedKind::ToReview, Status::Review),
        ] {
            let mut ids = Vec::new();
            queue.list(TaskQuery::Matching(&filter(kind)?), |listed| {
                ids.push(listed.task.id);
                Ok(())
            })?;
            seen += ids.len();
            if walk(session, &queue, &ids, status)? == Flow::Quit {
                return Ok(());
            }
        }
        session.remark(&match seen {
            0 => "No task waits for your decision.".to_owned(),
            count => format!("That was all: {}.", counted(count, "task")),
        });
        Ok(())
    }
}

/// Goes through the failed tasks that match, the largest group first. Returns how many there were,
/// or `None` if the person quits.
fn walk_failures(session: &Session, queue: &Queue, mut filter: Filter) -> Result<Option<usize>> {
    let mut seen = 0;
    filter.limit = Some(MOST_GROUPED);
    loop {
        let groups = group_failures(&queue.tasks(TaskQuery::Matching(&filter))?);
        let (groups, alone): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| group.tasks.len() > 1);
        for (place, group) in groups.iter().enumerate() {
            let heading = format!("group {} of {}", place + 1, groups.len());
            if decide(session, queue, group, &heading)? == Flow::Quit {
                return Ok(None);
            }
        }
        let mut ids: Vec<TaskId> = alone.into_iter().flat_map(|group| group.tasks).collect();
        if walk(session, queue, &ids, Status::Failed)? == Flow::Quit {
            return Ok(None);
        }
        ids.extend(groups.into_iter().flat_map(|group| group.tasks));
        seen += ids.len();
        if ids.len() < MOST_GROUPED as usize {
            return Ok(Some(seen));
        }
        filter.offset += tasks_that_are(queue, &ids, Status::Failed).len() as u32;
    }
}

fn decide(session: &Session, queue: &Queue, group: &FailureGroup, heading: &str) -> Result<Flow> {
    let tasks = tasks_that_are(queue, &group.tasks, Status::Failed);
    if tasks.is_empty() {
        return Ok(Flow::GoOn);
    }
    let description = describe(&group.reason, &tasks);
    output::tell(&format!("\n{}\n{description}", rule(heading)));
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
    let carry_out = |choice| {
        let Some((action, note)) = action_for(choice)? else {
            return Ok(());
        };
        // Somebody may have retried some of them while the menu was open.
        let failed = tasks_that_are(queue, &shown, Status::Failed);
        let targets = Targets::of(failed.iter().map(|task| task.id).collect());
        Act::new(session, targets, action, note).run()
    };
    match ask(session, &question, &menu, carry_out)? {
        Choice::OneByOne => walk(session, queue, &shown, Status::Failed),
        Choice::Quit => Ok(Flow::Quit),
        _ => Ok(Flow::GoOn),
    }
}

fn describe(reason: &str, tasks: &[Task]) -> String {
    let width = usize::from(console::Term::stderr().size().1);
    let lead = format!("{} failed alike: ", counted(tasks.len(), "task"));
    let mut text = hang(&lead, &one_line(reason), width).trim_end().to_owned() + "\n";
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
