//! Tasks as a list and as a board. The search and the filters are the query of the address.

use hyper::StatusCode;
use maud::{Markup, html};

use super::controls::suggestions;
use super::parts::{MOST_COUNTED, STATES, capitalised, count, empty, icon, status_name};
use super::{Address, Page, Place, Viewer, sentences};
use crate::error::{Code, Result};
use crate::json;
use crate::keyword::Keyword;
use crate::model::{Filter, Priority, Sort, Stage, Status, StatusChoice, TaskId};
use crate::queue::{Count, Queue};
use crate::render::number;
use crate::selection::NameList;
use crate::web::input::Form;

const TASKS_IN_A_PAGE: u32 = 50;
const TASKS_IN_A_COLUMN: u32 = 20;

pub fn tasks(queue: &Queue, viewer: &Viewer, address: &Address) -> Result<Page> {
    let (query, is_board) = (&address.query, address.place == Place::Board);
    let draw = if is_board { board } else { list };
    let found = filter_of(query).and_then(|filter| draw(queue, viewer, query, filter));
    // A filter that is half typed must not take the filters away.
    let (found, status) = match found {
        Err(error) if error.code == Code::Invalid => {
            let why = html! { (sentences(&error)) };
            (
                empty("search", "Check the filters", why),
                StatusCode::BAD_REQUEST,
            )
        }
        found => (found?, StatusCode::OK),
    };
    let title = if is_board { "Board" } else { "Tasks" };
    let shared = query.with("offset", "");
    let body = html! {
        header.top {
            h1 { (title) }
            nav.switch aria-label="View" {
                @for (place, symbol, label) in [(Place::List, "list", "List"), (Place::Board, "board", "Board")] {
                    a href=(shared.address(&place.path())) aria-current=[(place == address.place).then_some("page")] {
                        (icon(symbol)) (label)
                    }
                }
            }
            a.button.primary.wide-only href=(Place::Add.path()) { (icon("plus")) "New task" }
        }
        (filters(address))
        #content { (found) }
        (suggestions(queue)?)
    };
    Ok(Page {
        status,
        ..Page::new(title, body)
    })
}

fn filter_of(query: &Form) -> Result<Filter> {
    let (text, all) = (query.text("q").trim(), query.text("status") == "all");
    let offset = Some(query.text("offset")).filter(|offset| !offset.is_empty());
    let statuses = query.text("status").split(',');
    let statuses = statuses.filter(|status| !all && !status.is_empty());
    Ok(Filter {
        text: (!text.is_empty()).then(|| text.to_owned()),
        words: true,
        all,
        statuses: statuses.map(str::parse).collect::<Result<_>>()?,
        stages: Vec::from_iter(query.get("stage")?),
        lanes: NameList::flatten(query.get("lane")?),
        priorities: Vec::from_iter(query.get("priority")?),
        tags: Vec::from_iter(query.get("tag")?),
        assigned_to: query.get("assignee")?,
        sort: query.get("sort")?,
        offset: offset.map_or(Ok(0), json::count)?,
        ..Filter::default()
    })
}

/// Open tasks come in the order in which they will be claimed, and others with the newest first.
fn usual_sort(filter: &Filter) -> Sort {
    let takes_finished =
        (Status::ALL.iter()).any(|status| !status.is_open() && filter.takes(*status));
    if takes_finished {
        Sort::Newest
    } else {
        Sort::Priority
    }
}

fn list(queue: &Queue, viewer: &Viewer, query: &Form, mut filter: Filter) -> Result<Markup> {
    filter.sort = filter.sort.or(Some(usual_sort(&filter)));
    filter.limit = Some(TASKS_IN_A_PAGE);
    let (first, most) = (
        i64::from(filter.offset),
        MOST_COUNTED + i64::from(filter.offset),
    );
    let page = queue.page(&filter, Count::visible(most))?;
    let (last, total) = (first + page.tasks.len() as i64, page.count.visible);
    let from = |offset: i64| {
        query
            .with("offset", offset.max(0))
            .address(&Place::List.path())
    };
    let is_id = query
        .text("q")
        .trim()
        .starts_with(|c: char| c == '#' || c.is_ascii_digit());
    let named = query
        .text("q")
        .parse::<TaskId>()
        .ok()
        .filter(|id| is_id && queue.task(*id).is_ok());
    Ok(html! {
        @if let Some(id) = named {
            p.pager #named { a.task href=(Place::Task(id).path()) { "Open task #" (id) } }
        }
        @if page.tasks.is_empty() { (nothing(query)) } @else {
            ul.rows #rows { @for listed in &page.tasks { (viewer.row(listed)) } }
            nav.pager #pager aria-label="Pages" {
                span { (first + 1) "–" (last) " of " (number(total)) @if total >= most { "+" } }
                @if first > 0 { a.button rel="prev" href=(from(first - i64::from(TASKS_IN_A_PAGE))) { "Previous" } }
                @if last < total { a.button rel="next" href=(from(last)) { "Next" } }
            }
        }
    })
}

fn board(queue: &Queue, viewer: &Viewer, query: &Form, mut filter: Filter) -> Result<Markup> {
    let (mut columns, mut total, sort) = (Vec::new(), 0, filter.sort);
    (filter.limit, filter.offset, filter.all) = (Some(TASKS_IN_A_COLUMN), 0, false);
    for (heading, statuses) in STATES {
        filter.statuses = StatusChoice::any_of(statuses);
        filter.sort = sort.or(Some(usual_sort(&filter)));
        let page = queue.page(&filter, Count::visible(MOST_COUNTED))?;
        total += page.count.visible;
        let names = Vec::from_iter(statuses.iter().map(|status| status.as_str()));
        columns.push(html! {
            section.column id={ "column-" (statuses[0]) } aria-label=(heading) {
                .heading { (icon(statuses[0].as_str())) h2 { (heading) } (count(page.count.visible)) }
                ul { @for listed in &page.tasks { (viewer.row(listed)) } }
                @if page.count.visible > page.tasks.len() as i64 {
                    a.button.quiet href=(query.with("status", names.join(",")).address(&Place::List.path())) { "Show all" }
                }
            }
        });
    }
    Ok(match total {
        0 => nothing(query),
        _ => {
            html! { .board #board tabindex="0" role="group" aria-label="Columns" { @for column in columns { (column) } } }
        }
    })
}

fn nothing(query: &Form) -> Markup {
    let everything = query.with("status", "all").with("offset", "");
    let among_finished = html! { a href=(everything.address(&Place::List.path())) { "look among the finished ones" } };
    if query.address("").is_empty() {
        return empty(
            "list",
            "No open tasks",
            html! {
                "Tasks that you add, or that are given to you, appear here. "
                a href=(Place::Add.path()) { "Add a task" } ", or " (among_finished) "."
            },
        );
    }
    empty(
        "search",
        "No task matches",
        html! {
            a href="?" { "Clear the filters" }
            @if query.text("status") != "all" { ", or " (among_finished) } "."
        },
    )
}

fn filters(address: &Address) -> Markup {
    let query = &address.query;
    let field = |name: &str, label: &str, list: Option<&str>| {
        html! {
            input name=(name) value=(query.text(name)) placeholder=(label) aria-label=(label) list=[list]
                autocomplete="off" autocapitalize="none";
        }
    };
    // A value that was typed into the address stays among the choices, so that the form keeps it.
    let choice = |name: &str, label: &str, choices: Vec<(&str, String)>| {
        let chosen = query.text(name);
        html! {
            select name=(name) aria-label=(label) {
                @for (value, text) in &choices { option value=(value) selected[*value == chosen] { (text) } }
                @if choices.iter().all(|(value, _)| *value != chosen) {
                    option value=(chosen) selected { (capitalised(&chosen.replace('_', " ").replace(',', ", "))) }
                }
            }
        }
    };
    let mut statuses = vec![("", "Open".to_owned()), ("all", "Any status".to_owned())];
    statuses.extend(
        Status::ALL
            .iter()
            .map(|status| (status.as_str(), status_name(*status))),
    );
    let sorts = [
        Sort::Priority,
        Sort::Newest,
        Sort::Updated,
        Sort::Due,
        Sort::Title,
    ];
    html! {
        form.filters #filters role="search" action=(address.place.path()) data-keep {
            label.search {
                (icon("search"))
                input #search type="search" name="q" value=(query.text("q")) placeholder="Search tasks" aria-label="Search tasks" autocomplete="off";
            }
            .pills {
                (field("lane", "Lane", Some("lane-names")))
                (field("assignee", "Assignee", Some("accounts")))
                (field("tag", "Tag", None))
            }
            .pills {
                @if address.place == Place::List { (choice("status", "Status", statuses)) }
                (choice("priority", "Priority", choices("Priority", Priority::ALL)))
                (choice("stage", "Stage", choices("Stage", Stage::ALL)))
                (choice("sort", "Order", choices("Order", &sorts)))
                button.no-script { "Apply" }
            }
        }
    }
}

fn choices(unset: &str, keywords: &[impl Keyword]) -> Vec<(&'static str, String)> {
    let words = keywords
        .iter()
        .map(|word| (word.as_str(), capitalised(word.as_str())));
    [("", unset.to_owned())].into_iter().chain(words).collect()
}
