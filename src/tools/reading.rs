//! The tools that read tasks, output and notices.

use serde_json::{Value, json};

use super::arguments::{Argument, arguments};
use super::reply;
use super::values::{NameFilter, PastTime, StartTime};
use crate::error::{Result, shortened};
use crate::json::{self, TaskJson};
use crate::model::{
    Account, Filter, Name, OutputChunk, Priority, SearchPlace, Sort, Source, Stage, StatusChoice,
};
use crate::queue::{Count, DetailRequest, OutputPart, Queue};
use crate::render::attempts::output_as_shown;
use crate::render::primer;
use crate::selection::TaskRef;

const TASKS_PER_PAGE: u32 = 25;
const NOTICES_PER_PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 200;
/// `list-tasks` counts no more hidden tasks than this.
const MOST_HIDDEN: i64 = 10_000;
/// This much output fits in a reply even if each byte is escaped.
const OUTPUT_BYTES: usize = 3000;

arguments! {
    /// Read a task, its log, its ancestors and its prerequisites' results.
    pub struct Get {
        /// In any tool: 12, key:KEY or schedule:NAME
        id: TaskRef,
        /// Return only this, uncut: description, log, payload.url
        field: Option<String>,
    }
}

pub fn get(queue: &Queue, args: Get) -> Result<Value> {
    let id = queue.find(&args.id)?;
    let detail = queue.detail(id, &DetailRequest::of_field(args.field.as_deref()))?;
    let task = TaskJson::detailed(&detail);
    match args.field {
        Some(path) => {
            let value = task.field(&path)?.to_value();
            Ok(json!({ "task": { "id": id, path: value } }))
        }
        None => reply::task(&task),
    }
}

arguments! {
    /// Read what a task's command printed: the end, or from offset on.
    pub struct GetOutput {
        id: TaskRef,
        attempt: Option<u32>,
        offset: Option<u64>,
    }
}

pub fn get_output(queue: &Queue, args: GetOutput) -> Result<Value> {
    let id = queue.find(&args.id)?;
    let part = match args.offset {
        None => OutputPart::Last {
            bytes: OUTPUT_BYTES,
        },
        Some(place) => OutputPart::From {
            place,
            most_bytes: OUTPUT_BYTES,
        },
    };
    let page = queue.output(id, args.attempt, part)?;
    let attempt = page.attempt.as_ref();
    let asked = args.offset.unwrap_or(0);
    let mut text = output_as_shown(&page.chunks, None).into();
    reply::cut_text(&mut text, reply::BODY);
    Ok(json!({
        "id": id,
        "attempt": attempt.map(|attempt| attempt.number),
        "outcome": attempt.and_then(|attempt| attempt.outcome),
        "exit_code": attempt.and_then(|attempt| attempt.exit_code),
        "text": text,
        "offset": page.chunks.first().map_or(asked, |first| first.start),
        "next_offset": page.chunks.last().map_or(asked, OutputChunk::end),
    }))
}

arguments! {
    /// Summaries of open tasks, in claim order, a page at a time.
    pub struct List {
        /// A phrase in a title or description
        text: Option<String>,
        /// All words of text, in any order
        words: bool,
        /// Search these too
        r#in: Vec<SearchPlace>,
        /// Statuses, or open
        status: Vec<StatusChoice>,
        /// Finished tasks too
        all: bool,
        #[schema(Stage::schema())]
        stage: Vec<Stage>,
        lane: NameFilter,
        r#type: NameFilter,
        #[schema(Vec::<String>::schema())]
        priority: Vec<Priority>,
        /// All of these
        tag: Vec<Name>,
        without_tag: Vec<Name>,
        assigned_to: Option<Account>,
        author: Option<Account>,
        source: Option<Source>,
        /// Searches the last failure
        error: Option<String>,
        /// Assigned to you or held by you
        mine: bool,
        /// You could claim it now
        ready: bool,
        overdue: bool,
        unassigned: bool,
        blocked: bool,
        parent: Option<TaskRef>,
        schedule: Option<Name>,
        due_before: Option<StartTime>,
        finished_after: Option<PastTime>,
        completed_by: Option<Account>,
        sort: Option<Sort>,
        limit: Option<u32>,
        offset: Option<u32>,
    }
}

pub fn list(queue: &Queue, args: List) -> Result<Value> {
    let limit = args.limit.unwrap_or(TASKS_PER_PAGE);
    let filter = Filter {
        text: args.text,
        words: args.words,
        places: args.r#in,
        unassigned: args.unassigned,
        blocked: args.blocked,
        parent: args.parent.map(|task| queue.find(&task)).transpose()?,
        schedule: args.schedule,
        due_before: args.due_before.map(|time| time.0),
        finished_after: args.finished_after.map(|time| time.0),
        completed_by: args.completed_by,
        statuses: args.status,
        stages: args.stage,
        all: args.all,
        lanes: args.lane.0,
        kinds: args.r#type.0,
        priorities: args.priority,
        tags: args.tag,
        without_tags: args.without_tag,
        assigned_to: args.assigned_to,
        author: args.author,
        source: args.source,
        error: args.error,
        mine: args.mine,
        ready: args.ready,
        overdue: args.overdue,
        sort: args.sort,
        limit: Some(limit.clamp(1, LARGEST_PAGE)),
        offset: args.offset.unwrap_or(0),
        ..Filter::default()
    };
    let most = Count {
        unseen: MOST_HIDDEN,
        ..Count::ALL
    };
    let page = queue.page(&filter, most)?;
    let tasks = reply::fitting(page.tasks.iter().map(reply::summary), reply::BODY);
    let (total, hidden) = (page.count.visible, page.count.unseen);
    let next = Some(i64::from(filter.offset) + tasks.len() as i64).filter(|next| *next < total);
    let mut hint = String::new();
    if filter.ready && hidden > 0 {
        hint += "hidden counts more ready tasks, which you see once claim-next-task takes them; ";
    }
    if let Some(next) = next {
        hint += &format!("for the next page, call again with offset {next}; ");
    }
    hint += "get-task gives a whole task, with its title uncut";
    let mut reply = json!({ "tasks": tasks, "total": total, "next_offset": next, "hint": hint });
    if filter.ready {
        reply["hidden"] = hidden.into();
    }
    Ok(reply)
}

arguments! {
    /// Your latest unread notices: work for you, notes and reviews.
    pub struct Inbox {
        limit: Option<u32>,
        mark_read: bool,
    }
}

pub fn read_inbox(queue: &Queue, args: Inbox) -> Result<Value> {
    let limit = args.limit.unwrap_or(NOTICES_PER_PAGE);
    let mut notices = Vec::new();
    queue.inbox(Some(limit.clamp(1, LARGEST_PAGE)), |item| {
        let mut notice = json::notice(&item);
        notice["title"] = json!(item.title.map(|title| shortened(&title, 200)));
        notices.push(notice);
        Ok(())
    })?;
    let notices = reply::last_fitting(notices.into_iter(), reply::BODY);
    let more = queue.count_unread(notices.len() as i64 + 1)? > notices.len() as i64;
    if args.mark_read {
        let shown = notices.iter().filter_map(|notice| notice["id"].as_i64());
        queue.mark_read(&Vec::from_iter(shown))?;
    }
    Ok(json!({ "notices": notices, "more": more }))
}

arguments! {
    /// Who you are, what you hold and what is ready. Call it first.
    pub struct Prime {}
}

pub fn prime(queue: &Queue, _: Prime) -> Result<Value> {
    Ok(primer::json(
        &queue.primer()?,
        queue.location(),
        primer::TOOL_LOOP,
    ))
}

arguments! {
    /// What was finished, failed or waits for somebody, with times.
    pub struct Report {
        /// Default 7d
        since: Option<PastTime>,
        lane: NameFilter,
    }
}

pub fn report(queue: &Queue, args: Report) -> Result<Value> {
    let filter = Filter {
        lanes: args.lane.0,
        limit: Some(TASKS_PER_PAGE),
        ..Filter::default()
    };
    let mut report = json!(queue.report(&filter, args.since.map(|time| time.0))?);
    let lists = [
        "finished",
        "finished_by",
        "failed",
        "waiting",
        "waiting_for",
        "lanes",
    ];
    for name in lists {
        if let Value::Array(rows) = &mut report[name] {
            let cut = rows.drain(..).map(|mut row| {
                row.get_mut("title")
                    .into_iter()
                    .for_each(|title| reply::cut_text(title, 200));
                row
            });
            *rows = reply::fitting(cut, reply::BODY / lists.len());
        }
    }
    Ok(report)
}
