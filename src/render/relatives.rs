//! How a task stands among others: its question, its sub-tasks, what it waits for and holds back.

use console::measure_text_width;

use super::parts::{section, start_of};
use super::text::{fit, many_lines, one_line};
use super::words::{self, DIM, WARNING, Waits, counted, status_style, styled};
use super::{Screen, markdown};
use crate::keyword::Keyword;
use crate::model::{Question, TaskId};
use crate::queue::{Branch, Detail, Outline, Relative, Trees};

/// How many links of each kind `show` lists.
const MOST_LINKS: usize = 50;
/// How many lines of each ancestor's description are shown.
const ANCESTOR_LINES: usize = 20;

pub fn question(question: &Question, screen: Screen) -> String {
    let heading = format!("Question from {}", one_line(&question.asked_by));
    let asked = DIM.apply_to(format!("({})", words::relative(question.at, screen.now)));
    let text = screen.paragraph("  ", &many_lines(&question.text));
    format!("{} {asked}\n{text}", WARNING.bold().apply_to(heading))
}

pub fn links(detail: &Detail, screen: Screen) -> String {
    let task = &detail.view.task;
    let (children, others): (Vec<_>, Vec<_>) = (detail.prerequisites.iter())
        .partition(|prerequisite| detail.children.binary_search(&prerequisite.id).is_ok());
    let all = &detail.view.prerequisites;
    let (after, others): (Vec<_>, Vec<_>) =
        (others.into_iter()).partition(|one| all.is_after(one.id));
    let other_count = all.blocked_by.len().saturating_sub(detail.children.len());
    let heading = format!("Sub-tasks {}", task.children.progress().unwrap_or_default());
    let children = with_results(&children, detail.children.len(), screen);
    let mut out = section("Part of", &ancestors(detail, screen));
    out += &section(heading.trim_end(), &children);
    out += &section("Waits for", &with_results(&others, other_count, screen));
    out += &section("Runs after", &with_results(&after, all.after.len(), screen));
    if let Some(dependents) = &detail.dependents {
        let dependents = without(dependents, task.parent.as_slice(), screen);
        out += &section("Holds back", &dependents);
    }
    out
}

/// The task's ancestors, nearest first. A held task also shows what they ask for, which its holder
/// may not see otherwise.
fn ancestors(detail: &Detail, screen: Screen) -> String {
    let (task, mut out) = (&detail.view.task, String::new());
    for (place, ancestor) in detail.ancestors.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == detail.ancestors.len());
        out += &line(fork, ancestor.id, ancestor.outline.as_ref(), "", screen);
        if let (Some(text), Some(_)) = (&ancestor.description, &task.claim) {
            let whole = format!("show {} --field ancestors.{place}.description", task.id);
            let text = markdown::render(text, screen.prose_width().saturating_sub(trunk.len()));
            for line in start_of(&text, ANCESTOR_LINES, &whole).lines() {
                out += &format!("{}{line}\n", DIM.apply_to(trunk));
            }
        }
    }
    out
}

fn with_results(prerequisites: &[&Relative], count: usize, screen: Screen) -> String {
    let shown = &prerequisites[..prerequisites.len().min(MOST_LINKS)];
    let mut out = String::new();
    for (place, prerequisite) in shown.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == count);
        let outline = prerequisite.outline.as_ref();
        out += &line(fork, prerequisite.id, outline, "", screen);
        let is_done = outline.is_some_and(|outline| outline.status.is_done());
        if let Some(result) = prerequisite.result.as_ref().filter(|_| is_done) {
            let text = format!("{trunk}= {}", one_line(&result.bare()));
            out += &format!("{}\n", DIM.apply_to(fit(&text, screen.prose_width())));
        }
    }
    out + &more(count.saturating_sub(shown.len()), "")
}

/// What `show --tree` draws: the plan that a task is part of, and its links to other tasks.
pub fn trees(trees: &Trees, screen: Screen) -> String {
    let Trees { above, below, .. } = trees;
    let Some(plan) = &trees.plan else {
        return branch_line("", above, false, screen)
            + &section("Waits for", &without(above, &[], screen))
            + &section("Holds back", &without(below, &[], screen));
    };
    let parent = above.task.as_ref().and_then(|task| task.parent);
    let awaited = without(above, &trees.children, screen);
    let held_back = without(below, parent.as_slice(), screen);
    branch_line("", plan, true, screen)
        + &branches(plan, &[], "", true, screen)
        + &section(&format!("#{} waits for", above.id), &awaited)
        + &section(&format!("#{} holds back", above.id), &held_back)
}

/// The branches of `tree`, but for those to the sorted `ids`, which are shown elsewhere.
fn without(tree: &Branch, ids: &[TaskId], screen: Screen) -> String {
    branches(tree, ids, "", false, screen)
}

fn branches(tree: &Branch, skip: &[TaskId], indent: &str, is_plan: bool, screen: Screen) -> String {
    let (kept, omitted) = tree.without(skip);
    let mut out = String::new();
    for (place, next) in kept.iter().enumerate() {
        let (fork, trunk) = forks(place + 1 == kept.len() && omitted == 0);
        out += &branch_line(&format!("{indent}{fork}"), next, is_plan, screen);
        out += &branches(next, &[], &format!("{indent}{trunk}"), is_plan, screen);
    }
    out + &more(omitted, indent)
}

/// The fork that leads to a line, and the trunk that stands under that fork.
fn forks(is_last: bool) -> (&'static str, &'static str) {
    if is_last {
        ("└─ ", "   ")
    } else {
        ("├─ ", "│  ")
    }
}

fn more(count: usize, indent: &str) -> String {
    match count {
        0 => String::new(),
        _ => styled(DIM, format!("{indent}└─ … {count} more")) + "\n",
    }
}

/// In a plan, a line also says how far the task is, who has it and what is wrong with it.
fn branch_line(fork: &str, branch: &Branch, is_plan: bool, screen: Screen) -> String {
    let mut remarks = Vec::from_iter(branch.is_after.then(|| "(--after)".to_owned()));
    if let Some(task) = branch.task.as_ref().filter(|task| is_plan && !task.trashed) {
        remarks.extend(task.children.progress());
        if task.is_open() {
            let doer = task.holder().or(task.assigned_to.as_ref());
            remarks.extend(doer.map(|doer| one_line(doer).into_owned()));
            let others = task
                .open_prerequisites
                .saturating_sub(task.children.unfinished);
            remarks.extend((others > 0).then(|| format!("waits for {}", counted(others, "task"))));
        }
        remarks.extend(words::remarks(task, Waits::default(), screen.now).0);
    }
    let outline = branch.task.as_ref().map(|task| Outline {
        title: task.title.clone(),
        status: task.status,
        trashed: task.trashed,
    });
    let remarks = remarks.join(", ");
    line(fork, branch.id, outline.as_ref(), &remarks, screen)
}

/// A hidden task is a bare id. The remarks get the room that the title leaves, and at least a third.
fn line(fork: &str, id: TaskId, task: Option<&Outline>, remarks: &str, screen: Screen) -> String {
    let lead = format!("{}#{id}", DIM.apply_to(fork));
    let Some(task) = task else {
        return lead + "\n";
    };
    let status = task.status.as_str();
    let state = if task.trashed { "trashed" } else { status };
    let lead = format!("{lead} {} ", status_style(task.status).apply_to(state));
    let room = screen
        .prose_width()
        .saturating_sub(measure_text_width(&lead));
    let title = one_line(&task.title);
    if remarks.is_empty() {
        return format!("{lead}{}\n", fit(&title, room));
    }
    let left = room.saturating_sub(measure_text_width(&title));
    let remarks = format!("  {remarks}");
    let remarks = fit(&remarks, left.max(room / 3));
    let title = fit(&title, room.saturating_sub(measure_text_width(&remarks)));
    format!("{lead}{title}{}\n", DIM.apply_to(remarks))
}
