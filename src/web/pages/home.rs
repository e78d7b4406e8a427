//! The first page: the tasks that need the viewer, and their unread notices.

use std::collections::BTreeSet;

use itertools::Itertools;
use maud::{Markup, html};

use super::controls::{Controls, button, suggestions};
use super::parts::{
    MOST_COUNTED, capitalised, count, empty, labels, person, quote, section, status_icon, task_link,
};
use super::{Page, Place, Viewer};
use crate::error::{Result, shortened};
use crate::model::{Filter, NoticeKind, Stage, Status, TaskView};
use crate::queue::{Count, InboxItem, NeedKind, Queue, TaskQuery};
use crate::render::Waits;
use crate::render::text::one_line;
use crate::render::timeline::notice_kind;

const TASKS_IN_A_GROUP: u32 = 10;
const NOTICES: u32 = 20;
const QUOTED_CHARS: usize = 1500;

/// Each group has its heading, its need unless it is of proposals, and the query that lists it all.
const GROUPS: [(&str, Option<NeedKind>, &str); 6] = [
    ("Waiting for you", Some(NeedKind::Pending), "status=pending"),
    ("To review", Some(NeedKind::ToReview), "status=review"),
    ("Proposed", None, "stage=proposed"),
    ("Failed", Some(NeedKind::Failed), "status=failed"),
    ("Assigned to you", Some(NeedKind::Assigned), "assignee=me"),
    ("Overdue", Some(NeedKind::Overdue), "sort=due"),
];

pub fn home(queue: &Queue, viewer: &Viewer) -> Result<Page> {
    let (mut groups, mut shown, mut total) = (Vec::new(), BTreeSet::new(), 0);
    for (heading, need, query) in GROUPS {
        let mut filter = match need {
            Some(need) => queue.filter_for(need)?,
            None if viewer.context.is_staff() => Filter {
                stages: vec![Stage::Proposed],
                ..Filter::default()
            },
            None => continue,
        };
        filter.limit = Some(TASKS_IN_A_GROUP);
        filter.except.extend(&shown);
        let mut cards = Vec::new();
        queue.each_view(TaskQuery::Matching(&filter), |view| {
            shown.insert(view.task.id);
            cards.push(card(viewer, &view, heading));
            Ok(())
        })?;
        let mut found = cards.len() as i64;
        if found == i64::from(TASKS_IN_A_GROUP) {
            found = queue.count(&filter, Count::visible(MOST_COUNTED))?.visible;
        }
        total += found;
        let beside = html! {
            (count(found))
            @if found > cards.len() as i64 { a.aside href={ "/tasks?" (query) } { "Show all" } }
        };
        let list = html! { ul.cards { @for card in &cards { (card) } } };
        groups.extend((found > 0).then(|| section(heading, beside, list)));
    }
    let mut notices = Vec::new();
    queue.inbox(Some(NOTICES), |item| {
        // A card says all that its task's notice would, unless that brings somebody's note.
        let has_card = item.notice.task.is_some_and(|id| shown.contains(&id));
        notices.extend((!has_card || item.notice.kind == NoticeKind::Note).then_some(item));
        Ok(())
    })?;
    let body = html! {
        header.top { h1 { "Needs you" } }
        .narrow #content {
            @for group in &groups { (group) }
            @if groups.is_empty() {
                (empty("resolved", "Nothing needs you", html! {
                    "Questions, work to review, failures and tasks that are assigned to you appear here as they come. "
                    a href=(Place::List.path()) { "See all tasks" } "."
                }))
            }
            @if !notices.is_empty() { (inbox(viewer, &notices)) }
        }
        (suggestions(queue)?)
    };
    let title = match total {
        0 => "Needs you".to_owned(),
        total => format!("({total}) Needs you"),
    };
    Ok(Page::new(title, body))
}

/// A card has what its reader needs in order to decide.
fn card(viewer: &Viewer, view: &TaskView, group: &str) -> Markup {
    let mut task = view.task.clone();
    let controls = Controls {
        viewer,
        task: &view.task,
        id: format!("{}-{}", group.to_lowercase().replace(' ', "-"), task.id),
        back: Place::Home,
    };
    let (who, verb, at, said) = match (task.question.take(), task.status) {
        (Some(asked), _) => (
            Some(asked.asked_by),
            "asked",
            asked.at,
            Some(asked.text.to_string()),
        ),
        (_, Status::Review) => (
            task.completed_by.clone(),
            "finished",
            task.updated_at,
            view.texts.result.as_ref().map(|json| json.bare()),
        ),
        (_, Status::Failed) => (None, "Failed", task.updated_at, task.last_error.take()),
        _ => (
            Some(task.author.clone()),
            "added this",
            task.created_at,
            None,
        ),
    };
    task.last_error.take_if(|_| said.is_some());
    html! {
        li.card id={ (controls.id) "-card" } {
            .row {
                (status_icon(task.status))
                (task_link(&task))
                span.facts { (labels(&task)) }
            }
            p.byline {
                @if let Some(who) = &who { (person(who)) " " }
                span { (verb) " " (viewer.ago(at)) }
                (viewer.remarks(&task, Waits::of(view)))
            }
            .said { @if let Some(said) = &said { (quote(&shortened(said, QUOTED_CHARS))) } }
            (controls.in_brief())
        }
    }
}

fn inbox(viewer: &Viewer, items: &[InboxItem]) -> Markup {
    let ids = items.iter().map(|item| item.notice.id).join(",");
    let mark_read = html! { button.quiet data-done="Marked as read" { "Mark as read" } };
    let list = html! {
        ul.panel.notices {
            @for item @ InboxItem { notice, title, .. } in items.iter().rev() {
                li id={ "notice-" (notice.id) } {
                    span.kind { (capitalised(notice_kind(item).0)) }
                    span.about {
                        @if let (Some(id), Some(title)) = (notice.task, title) {
                            a.task href=(Place::Task(id).path()) { span.id { "#" (id) } " " (one_line(title)) } " "
                        } @else if let Some(id) = notice.task { span.id { "#" (id) } }
                        @if let Some(note) = &notice.note { span.remarks { (one_line(note)) } }
                    }
                    (viewer.ago(notice.at))
                }
            }
        }
    };
    let beside = button(viewer, "/notices/read", ("ids", &ids), "/", mark_read);
    section("Unread notices", beside, list)
}
