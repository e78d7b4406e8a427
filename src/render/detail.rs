//! One task in full.

use super::listing::moment;
use super::text::{fit, hang, many_lines, one_line};
use super::words::{self, BOLD, DIM};
use super::{Screen, markdown, timeline};
use crate::model::{Json, Task, TaskView};
use crate::queue::{Branch, Detail, Link};

/// A terminal shows this much of a payload or a result.
const JSON_LINES: usize = 30;

/// `trees` are the task's prerequisites and its dependents.
pub fn detail(detail: &Detail, trees: Option<&[Branch; 2]>, screen: Screen) -> String {
    let TaskView { task, texts, .. } = &detail.view;
    let width = screen.prose_width();
    let mut out = hang(&format!("#{} ", task.id), &BOLD.apply_to(one_line(&task.title)).to_string(), width);
    out.push('\n');
    for (label, value) in facts(&detail.view, screen) {
        out += &hang(&DIM.apply_to(format!("{label:<10}")).to_string(), &value, width);
    }
    if let Some(description) = texts.description.as_ref().filter(|description| !description.is_empty()) {
        out = out + "\n" + &markdown::render(description, width);
    }
    // A failure's reason is in the log below.
    let result = texts.result.as_ref().filter(|_| task.last_error.is_none());
    for (name, json) in [("Payload", texts.payload.as_ref()), ("Result", result)] {
        out.extend(json.map(|json| section(name, &pretty(json, task, name, screen))));
    }
    out.extend(trees.map(|trees| dependencies(trees, screen)));
    out + &section("Log", &detail.log.iter().map(|entry| timeline::entry(entry, false, screen)).collect::<String>())
}

fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("\n{}\n{body}", BOLD.apply_to(heading)) }
}

fn facts(TaskView { task, waiting_on, .. }: &TaskView, screen: Screen) -> impl Iterator<Item = (&'static str, String)> {
    let now = screen.now;
    let text = |text: Option<&str>| text.map(|text| one_line(text).into_owned());
    let (remarks, remarks_style) = words::remarks(task, waiting_on, now);
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
    let status =
        format!("{}{}", words::status_style(task.status).apply_to(task.status), remarks_style.apply_to(remarks));
    let claim = task.claim.as_ref().map(|claim| {
        let lease = claim.expires_at().map_or("no lease".to_owned(), |expiry| {
            format!("lease {} {}", if expiry > now { "ends" } else { "ended" }, words::relative(expiry, now))
        });
        format!("{}, claimed {}, {lease}", one_line(&claim.holder), words::relative(claim.since, now))
    });
    let by = |account: Option<&str>| text(account).map(|account| format!(" by {account}")).unwrap_or_default();
    let source =
        [task.source.as_deref(), task.source_id.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let facts = [
        ("Status", Some(status)),
        ("Priority", Some(words::priority_style(task.priority).apply_to(task.priority).to_string())),
        ("Lane", text(task.lane.as_deref())),
        ("Type", text(task.kind.as_deref())),
        ("Assigned", text(task.assigned_to.as_deref())),
        ("Holder", claim),
        ("Created", Some(moment(task.created_at, now) + &by(Some(&task.author)))),
        ("Starts", task.scheduled_for.map(|time| moment(time, now))),
        ("Due", task.due_at.map(|time| moment(time, now))),
        ("Finished", task.finished_at.map(|time| moment(time, now) + &by(task.completed_by.as_deref()))),
        ("Retries", (task.retry_count > 0).then(|| format!("{} of {} used", task.retry_count, task.max_retries))),
        ("Review", task.requires_review.map(|always| if always { "always" } else { "never" }.to_owned())),
        ("Source", text(Some(source.as_str()).filter(|source| !source.is_empty()))),
        ("Key", text(task.key.as_deref())),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?)))
}

fn pretty(json: &Json, task: &Task, name: &str, screen: Screen) -> String {
    let text = match json.to_value() {
        value if value.is_string() || json.as_str().len() < 60 => json.bare(),
        value => format!("{value:#}"),
    };
    let text = hang("  ", &many_lines(&text), screen.prose_width());
    if screen.width.is_none() || text.lines().nth(JSON_LINES).is_none() {
        return text;
    }
    let rest = DIM.apply_to(format!("  … for all of it: claimq show {} --field {}", task.id, name.to_lowercase()));
    format!("{}{rest}\n", text.split_inclusive('\n').take(JSON_LINES).collect::<String>())
}

/// The dependency trees alone, under the task's own line.
pub fn tree(trees: &[Branch; 2], screen: Screen) -> String {
    line(&trees[0].link, "", screen) + &dependencies(trees, screen)
}

fn dependencies([above, below]: &[Branch; 2], screen: Screen) -> String {
    section("Waits for", &branches(above, "", screen)) + &section("Holds back", &branches(below, "", screen))
}

fn branches(branch: &Branch, indent: &str, screen: Screen) -> String {
    let mut out = String::new();
    for (place, next) in branch.branches.iter().enumerate() {
        let is_last = place + 1 == branch.branches.len() && branch.omitted == 0;
        let (fork, trunk) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        out += &line(&next.link, &format!("{indent}{fork}"), screen);
        out += &branches(next, &format!("{indent}{trunk}"), screen);
    }
    if branch.omitted > 0 {
        out += &format!("{}\n", DIM.apply_to(format!("{indent}└─ … {} more", branch.omitted)));
    }
    out
}

fn line(link: &Link, lead: &str, screen: Screen) -> String {
    let lead = format!("{}#{}", DIM.apply_to(lead), link.id);
    let Some(task) = &link.task else { return lead + "\n" };
    let state = if task.trashed { "trashed".to_owned() } else { task.status.to_string() };
    let lead = format!("{lead} {} ", words::status_style(task.status).apply_to(state));
    let room = screen.prose_width().saturating_sub(console::measure_text_width(&lead));
    format!("{lead}{}\n", fit(&one_line(&task.title), room))
}
