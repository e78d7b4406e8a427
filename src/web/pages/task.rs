//! One task: what it is, why it waits, what a person can do about it, and the tasks around it.

use maud::{Markup, PreEscaped, html};

use super::controls::{Controls, suggestions};
use super::parts::{
    capitalised, icon, person, priority, quote, section, status_icon, status_name, task_link,
};
use super::{Page, Place, Viewer, history};
use crate::error::{Result, shortened};
use crate::model::permission::{authorize_editing, require_planner};
use crate::model::{Command, Json, Stage, Status, Task, TaskId, TaskView};
use crate::queue::{Branch, DetailRequest, Queue, Trees};
use crate::render::detail::is_in_output;
use crate::render::text::{many_lines, one_line};
use crate::render::{Waits, html::description_in_page, remarks, shell};
use crate::web::input::Form;
use crate::web::verbs::Verb;

const JSON_CHARS: usize = 20_000;
/// A longer description is shown as plain text, because HTML can be thirty times the size of its Markdown.
const MARKDOWN_BYTES: usize = 128 << 10;
const TASKS_IN_A_PLAN: usize = 200;

/// `query` may name an `attempt` to show, and has the `text` of a form that was refused.
pub fn task(queue: &Queue, viewer: &Viewer, id: TaskId, query: &Form) -> Result<Page> {
    let detail = queue.detail(id, &DetailRequest::of_log(history::LAST_ENTRIES))?;
    let trees = queue.trees(id, Some(TASKS_IN_A_PLAN))?;
    let view @ TaskView { task, texts, .. } = &detail.view;
    let controls = Controls {
        viewer,
        task,
        id: "act".to_owned(),
        back: Place::Task(id),
    };
    let may_split = task.is_unfinished() && require_planner(task, &viewer.context).is_ok();
    let description = texts
        .description
        .as_deref()
        .filter(|text| !text.trim().is_empty());
    let output = history::Output::read(queue, &detail, query.text("attempt").parse().ok())?;
    // A failure's result is only its reason, and a command's is often only the end of its output.
    let is_printed = |result| {
        output
            .iter()
            .any(|output| is_in_output(result, &output.text))
    };
    let result =
        (texts.result.as_ref()).filter(|result| task.last_error.is_none() && !is_printed(result));
    let body = html! {
        header.top {
            nav.crumbs aria-label="Breadcrumb" {
                a href=(Place::List.path()) { "Tasks" }
                @if let Some(parent) = task.parent { a href=(Place::Task(parent).path()) { "#" (parent) } }
                span { "#" (id) }
            }
            @if may_split { a.button.quiet href={ (Place::Add.path()) "?parent=" (id) } { (icon("plus")) "Sub-task" } }
            @if authorize_editing(task, &viewer.context).is_ok() { a.button href=(Place::Edit(id).path()) { "Edit" } }
        }
        .detail #content {
            .story #story {
                h1 { (one_line(&task.title)) }
                p.state {
                    span.chip { (icon(&task.status.to_string())) (status_name(task.status)) }
                    span { "Added by " (one_line(&task.author)) " " (viewer.ago(task.created_at)) }
                }
                (why_it_waits(viewer, view))
                @if let Some(text) = description { .prose #description {
                    h2.hidden { "Description" }
                    @if text.len() > MARKDOWN_BYTES { (quote(text)) } @else { (PreEscaped(description_in_page(text))) }
                } }
                @if let Some(command) = &texts.command { (section("Command", html! {}, command_of(command))) }
                @if let Some(json) = &texts.payload { (section("Payload", html! {}, json_of(json))) }
                @if let Some(output) = &output { (output.draw(task)) }
                @if let Some(json) = result { (section("Result", html! {}, json_of(json))) }
                @if let Some(question) = &task.question {
                    .callout.warning #question {
                        p.byline { (person(&question.asked_by)) " " span { "asked " (viewer.ago(question.at)) } }
                        (quote(&question.text))
                    }
                }
                (controls.in_full(query.text("text")))
            }
            aside.properties #properties aria-label="Properties" { (properties(viewer, &controls)) }
            .story #history {
                (relatives(task, &trees))
                (history::attempts_and_log(viewer, &detail))
            }
        }
        (suggestions(queue)?)
    };
    Ok(Page::new(format!("#{id} {}", task.title), body))
}

fn why_it_waits(viewer: &Viewer, view: &TaskView) -> Markup {
    let (mut task, now) = (view.task.clone(), viewer.context.now);
    let is_bad = task.status == Status::Failed || task.is_overdue(now);
    // A question has a part of its own, and a date that is still to come is among the properties.
    if task.question.take().is_some() {
        task.last_error = None;
    }
    task.due_at = task.due_at.filter(|due| *due < now);
    let mut reasons = remarks(&task, Waits::of(view), now).0;
    if task.status == Status::Review {
        reasons.push(match task.reviewed_by() {
            judge if *judge == viewer.context.caller => "waits for your review".to_owned(),
            judge => format!("waits for {} to review it", one_line(judge)),
        });
    }
    let is_ready =
        task.pool().is_some() && view.waiting_on.is_empty() && view.needs_worker.is_none();
    if is_ready {
        let who = task
            .assigned_to
            .as_deref()
            .map_or("somebody".into(), one_line);
        reasons.push(format!("ready, and waits for {who} to take it"));
    }
    if task.runs_on.is_some()
        && task.status == Status::Failed
        && task.author != viewer.context.caller
    {
        reasons.push(format!(
            "only {} can run this command again from here",
            one_line(&task.author)
        ));
    }
    html! {
        @if !reasons.is_empty() {
            ul.callout.bad[is_bad] #why aria-label="Why it waits" {
                @for reason in reasons { li { (capitalised(&reason)) } }
            }
        }
    }
}

/// Only the names of the variables are shown, since their values may be secrets.
fn command_of(command: &Command) -> Markup {
    let host = command.host.as_deref().unwrap_or("any host");
    let variables = Vec::from_iter(command.env.keys().map(String::as_str)).join(", ");
    html! {
        pre.code { (many_lines(&shell::command_line(&command.argv))) }
        p.small {
            "In " (one_line(&command.cwd)) " on " (one_line(host))
            @if !variables.is_empty() { ", with " (one_line(&variables)) }
        }
    }
}

fn json_of(json: &Json) -> Markup {
    let is_text = json.as_str().starts_with('"');
    let text = match is_text || json.as_str().len() > JSON_CHARS {
        true => json.bare(),
        false => format!("{:#}", json.to_value()),
    };
    let text = shortened(&text, JSON_CHARS);
    html! { @if is_text { (quote(&text)) } @else { pre.code { (many_lines(&text)) } } }
}

fn properties(viewer: &Viewer, controls: &Controls) -> Markup {
    let task = controls.task;
    let text = |text: &str| html! { (one_line(text)) };
    let link = |field, name: &str| {
        let address = Form::default()
            .with(field, name)
            .address(&Place::List.path());
        html! { a.chip href=(address) { span { (one_line(name)) } } }
    };
    let assignee = match Verb::Assign.is_offered(task, &viewer.context) {
        true => Some(controls.assignment()),
        false => task.assigned_to.as_ref().map(person),
    };
    let tags = html! { @for tag in &task.tags { (link("tag", tag)) } };
    let stage = Some(task.shown_stage()).filter(|stage| *stage != Stage::Active);
    let retries = format!("{} of {} used", task.retry_count, task.max_retries);
    let source = Vec::from_iter(
        task.source
            .iter()
            .chain(&task.source_id)
            .map(|text| &**text),
    );
    let clock = |time: Option<_>| time.map(|time| viewer.clock(time));
    let properties = [
        ("Assignee", assignee),
        ("Held by", task.holder().map(person)),
        (
            "Lease ends",
            task.claim
                .as_ref()
                .and_then(|claim| claim.expires_at())
                .map(|end| viewer.ago(end)),
        ),
        ("Reviewer", task.reviewer.as_ref().map(person)),
        ("Priority", Some(priority(task.priority))),
        (
            "Stage",
            stage.map(|stage| text(&capitalised(&stage.to_string()))),
        ),
        ("Lane", task.lane.as_ref().map(|lane| link("lane", lane))),
        ("Tags", (!task.tags.is_empty()).then_some(tags)),
        ("Type", task.kind.as_deref().map(text)),
        ("Mutex", task.mutex.as_deref().map(text)),
        ("Schedule", task.schedule.as_deref().map(text)),
        ("Not before", clock(task.scheduled_for)),
        ("Due", clock(task.due_at)),
        ("Added", clock(Some(task.created_at))),
        ("Finished", clock(task.finished_at)),
        ("Retries", (task.retry_count > 0).then(|| text(&retries))),
        (
            "Source",
            (!source.is_empty()).then(|| text(&source.join(" "))),
        ),
        ("Key", task.key.as_deref().map(text)),
    ];
    html! {
        dl {
            @for (label, value) in properties {
                @if let Some(value) = value {
                    div id={ "property-" (label.replace(' ', "-")) } { dt { (label) } dd { (value) } }
                }
            }
        }
        p.small { "Times are in " (viewer.zone_name) "." }
    }
}

/// The plan has the task's children and its parent, so the other two trees leave those out.
fn relatives(task: &Task, trees: &Trees) -> Markup {
    let tree = |heading, root: &Branch, skipped: &[TaskId]| {
        let (kept, omitted) = root.without(skipped);
        html! {
            @if !kept.is_empty() || omitted > 0 {
                (section(heading, html! {}, html! { .panel.tree { (branches(&kept, omitted, task.id)) } }))
            }
        }
    };
    let planned_parent = task.parent.filter(|_| trees.plan.is_some());
    html! {
        @if let Some(plan) = &trees.plan {
            (section("Plan", html! {}, html! { .panel.tree { (branches(&[plan], 0, task.id)) } }))
        }
        (tree("Waits for", &trees.above, &trees.children))
        (tree("Holds back", &trees.below, planned_parent.as_slice()))
    }
}

/// A task that the viewer cannot see is a bare id.
fn branches(shown: &[&Branch], omitted: usize, here: TaskId) -> Markup {
    html! {
        ul {
            @for branch in shown {
                li {
                    .row.here[branch.id == here] {
                        @if let Some(task) = &branch.task {
                            (status_icon(task.status))
                            (task_link(task))
                            span.facts {
                                @if task.trashed { span.chip { "In the trash" } }
                                @if branch.is_after { span.chip { "Any end" } }
                                @if let Some(doer) = task.holder().or(task.assigned_to.as_ref()) { (person(doer)) }
                            }
                        } @else { span.id { "#" (branch.id) } }
                    }
                    @if !branch.branches.is_empty() || branch.omitted > 0 {
                        (branches(&Vec::from_iter(&branch.branches), branch.omitted, here))
                    }
                }
            }
            @if omitted > 0 { li.small { "and " (omitted) " more" } }
        }
    }
}
