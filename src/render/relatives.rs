//! How a task stands among others: its question, its sub-tasks, what it waits for and holds back.

use console::measure_text_width;

use super::parts::{section, start_of};
use super::text::{fit, hang, many_lines, one_line};
use super::words::{self, DIM, WARNING};
use super::{Screen, markdown};
use crate::model::{Question, Status, TaskId};
use crate::queue::{Branch, Detail, Relative, Trees};

/// How many links of each kind `show` lists.
const MOST_LINKS: usize = 50;
/// How many lines of each ancestor's description are shown.
const ANCESTOR_LINES: usize = 20;

pub fn question(question: &Question, screen: Screen) -> String {
    let asked = words::relative(question.at, screen.now);
    let heading = format!("Question from {}", one_line(&question.asked_by));
    format!(
        "{} {}\n{}",
        WARNING.bold().apply_to(heading),
        DIM.apply_to(format!("({asked})")),
        hang("  ", &many_lines(&question.text), screen.prose_width())
    )
}

pub fn links(detail: &Detail, screen: Screen) -> String {
    let (task, dependents) = (&detail.view.task, detail.dependents.as_ref());
    let (children, others): (Vec<_>, Vec<_>) = (detail.prerequisites.iter())
        .partition(|prerequisite| detail.children.binary_search(&prerequisite.id).is_ok());
    let other_count = detail
        .view
        .blocked_by
        .len()
        .saturating_sub(detail.children.len());
    let heading = format!("Sub-tasks {}", task.children.progress().unwrap_or_default());
    let mut out = section("Part of", &ancestors(detail, screen));
    out += &section(
        heading.trim_end(),
        &with_results(&children, detail.children.len(), screen),
    );
    out += &section("Waits for", &with_results(&others, other_count, screen));
    if let Some(dependents) = dependents {
        out += &section(
            "Holds back",
            &without(dependents, task.parent.as_slice(), screen),
        );
    }
    out
}

/// The task's ancestors, nearest first. A held task also shows what they ask for, which its holder
/// may not see otherwise.
fn ancestors(detail: &Detail, screen: Screen) -> String {
    let (task, mut out) = (&detail.view.task, String::new());
    for (place, ancestor) in detail.ancestors.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == detail.ancestors.len());
        out += &outline_line(ancestor, fork, screen);
        if let Some(text) = ancestor
            .description
            .as_ref()
            .filter(|_| task.claim.is_some())
        {
            let whole = format!("show {} --field ancestors.{place}.description", task.id);
            let text = markdown::render(text, screen.prose_width().saturating_sub(trunk.len()));
            for line in start_of(&text, ANCESTOR_LINES, &whole).lines() {
                out += &format!("{}{line}\n", DIM.apply_to(trunk));
            }
        }
    }
    out
}

fn outline_line(relative: &Relative, fork: &str, screen: Screen) -> String {
    let Some(outline) = &relative.outline else {
        return bare(relative.id, fork);
    };
    let lead = lead(relative.id, outline.status, outline.trashed, fork);
    line(&lead, &outline.title, "", screen)
}

fn with_results(prerequisites: &[&Relative], count: usize, screen: Screen) -> String {
    let shown = &prerequisites[..prerequisites.len().min(MOST_LINKS)];
    let mut out = String::new();
    for (place, prerequisite) in shown.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == count);
        out += &outline_line(prerequisite, fork, screen);
        let is_done = (prerequisite.outline.iter()).any(|outline| outline.status.is_done());
        if let Some(result) = prerequisite.result.as_ref().filter(|_| is_done) {
            let text = format!("{trunk}= {}", one_line(&result.bare()));
            out += &format!("{}\n", DIM.apply_to(fit(&text, screen.prose_width())));
        }
    }
    out + &more(count.saturating_sub(shown.len()), "")
}

/// What `show --tree` draws: the plan that a task is part of, and its links to other tasks.
pub fn trees(trees: &Trees, screen: Screen) -> String {
    let Trees {
        above,
        below,
        plan,
        children,
    } = trees;
    let (id, task) = (above.id, above.task.as_ref());
    let Some(plan) = plan else {
        return link_line(above, "", screen)
            + &section("Waits for", &without(above, &[], screen))
            + &section("Holds back", &without(below, &[], screen));
    };
    let parent = task.and_then(|task| task.parent);
    let draw = |link: &Branch, lead: &str| step_line(link, lead, screen);
    draw(plan, "")
        + &branches(&Vec::from_iter(&plan.branches), plan.omitted, "", &draw)
        + &section(
            &format!("#{id} waits for"),
            &without(above, children, screen),
        )
        + &section(
            &format!("#{id} holds back"),
            &without(below, parent.as_slice(), screen),
        )
}

/// The branches of `tree`, but for those to the sorted `ids`, which are shown elsewhere.
fn without(tree: &Branch, ids: &[TaskId], screen: Screen) -> String {
    let is_kept = |branch: &&Branch| ids.binary_search(&branch.id).is_err();
    let kept = Vec::from_iter(tree.branches.iter().filter(is_kept));
    let omitted = (tree.branches.len() + tree.omitted).saturating_sub(ids.len() + kept.len());
    branches(&kept, omitted, "", &|link, lead| {
        link_line(link, lead, screen)
    })
}

fn branches(
    all: &[&Branch],
    omitted: usize,
    indent: &str,
    draw: &dyn Fn(&Branch, &str) -> String,
) -> String {
    let mut out = String::new();
    for (place, next) in all.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == all.len() && omitted == 0);
        out += &draw(next, &format!("{indent}{fork}"));
        let further = Vec::from_iter(&next.branches);
        out += &branches(&further, next.omitted, &format!("{indent}{trunk}"), draw);
    }
    out + &more(omitted, indent)
}

/// What leads to a line, and what stands under that.
fn forks(is_last: bool) -> (&'static str, &'static str) {
    if is_last {
        ("└─ ", "   ")
    } else {
        ("├─ ", "│  ")
    }
}

fn more(count: usize, indent: &str) -> String {
    if count == 0 {
        return String::new();
    }
    format!("{}\n", DIM.apply_to(format!("{indent}└─ … {count} more")))
}

fn link_line(link: &Branch, fork: &str, screen: Screen) -> String {
    match &link.task {
        Some(task) => line(
            &lead(task.id, task.status, task.trashed, fork),
            &task.title,
            "",
            screen,
        ),
        None => bare(link.id, fork),
    }
}

/// In a plan, a line also says how far the task is, who has it and what is wrong with it.
fn step_line(link: &Branch, fork: &str, screen: Screen) -> String {
    let Some(task) = link.task.as_ref().filter(|task| !task.trashed) else {
        return link_line(link, fork, screen);
    };
    let mut remarks = Vec::from_iter(task.children.progress());
    if task.is_open() {
        let doer = task.holder().or(task.assigned_to.as_ref());
        remarks.extend(doer.map(|doer| one_line(doer).into_owned()));
        let others = task
            .open_prerequisites
            .saturating_sub(task.children.unfinished);
        remarks
            .extend((others > 0).then(|| format!("waits for {}", words::counted(others, "task"))));
    }
    remarks.extend(words::remarks(task, words::Waits::default(), screen.now).0);
    line(
        &lead(task.id, task.status, false, fork),
        &task.title,
        &remarks.join(", "),
        screen,
    )
}

fn bare(id: TaskId, fork: &str) -> String {
    format!("{}#{id}\n", DIM.apply_to(fork))
}

fn lead(id: TaskId, status: Status, trashed: bool, fork: &str) -> String {
    let state = if trashed {
        "trashed".to_owned()
    } else {
        status.to_string()
    };
    format!(
        "{}#{id} {} ",
        DIM.apply_to(fork),
        words::status_style(status).apply_to(state)
    )
}

/// The remarks get the room that the title leaves, and at least a third.
fn line(lead: &str, title: &str, remarks: &str, screen: Screen) -> String {
    let room = screen
        .prose_width()
        .saturating_sub(measure_text_width(lead));
    let title = one_line(title);
    if remarks.is_empty() {
        return format!("{lead}{}\n", fit(&title, room));
    }
    let left = room
        .saturating_sub(measure_text_width(&title))
        .max(room / 3);
    let remarks = format!("  {remarks}");
    let remarks = fit(&remarks, left);
    let title = fit(&title, room.saturating_sub(measure_text_width(&remarks)));
    format!("{lead}{title}{}\n", DIM.apply_to(remarks))
}
