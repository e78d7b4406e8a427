//! Every tool, in the order in which an agent is told of them.

use std::sync::LazyLock;

use super::tool::Effect::{Adds, Overwrites, Reads, Repeatable};
use super::tool::{TASK, Tool};
use super::{acting, editing, reading};
use crate::model::Context;

const PREVIEW: &str = "id:integer dry_run:boolean changes:object";

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::new("prime", Reads, reading::prime).replies(&["account:string role:string db:string held:array held_count:integer notices:array \
             unread:integer ready:integer returned:array loop:string"]),
        Tool::new("create-task", Adds, editing::create).adds_task().replies(&[TASK, "id:integer created:boolean"]),
        Tool::new("claim-next-task", Adds, acting::claim).replies(&[TASK, "task:null"]),
        Tool::new("get-task", Reads, reading::get).replies(&[TASK, "task:object"]),
        Tool::new("get-task-output", Reads, reading::get_output).replies(&["id:integer attempt:integer|null outcome:string|null exit_code:integer|null text:string \
             offset:integer next_offset:integer"]),
        Tool::new("list-tasks", Reads, reading::list).replies(&["tasks:array total:integer next_offset:integer|null hint:string"]),
        Tool::new("renew-claim", Adds, acting::renew).expects("token"),
        Tool::new("complete-task", Repeatable, acting::complete),
        Tool::new("fail-task", Adds, acting::fail).unlisted("reason_type"),
        Tool::new("reassign-task", Adds, acting::reassign),
        Tool::new("release-task", Adds, acting::release).expects("token"),
        Tool::new("add-note", Adds, acting::add_note).aliases(&[("text", "note")]),
        Tool::new("read-inbox", Adds, reading::read_inbox).replies(&["notices:array more:boolean"]),
        Tool::new("report", Reads, reading::report).replies(&["since:string until:string counts:object finished:array finished_by:array failed:array \
             waiting:array waiting_for:array lanes:array"]),
        Tool::new("update-task", Overwrites, editing::update).replies(&[TASK, PREVIEW])
            .terse_but_for("clear")
            .unlisted("description_format"),
        Tool::new("review-task", Adds, acting::review),
        Tool::new("answer-task", Adds, acting::answer)
            .aliases(&[("answer", "text"), ("note", "text")]),
        Tool::new("cancel-task", Overwrites, acting::cancel),
        Tool::new("undo-task", Overwrites, acting::undo).replies(&[TASK, "dry_run:boolean tasks:array"]),
        Tool::new("edit-task", Overwrites, editing::override_task).replies(&[TASK, PREVIEW])
            .terse_but_for("status")
            .unlisted("description_format")
            .for_staff(),
    ]
});

pub fn named(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// The tools to tell a caller of. This grants nothing, since the queue judges each call.
pub fn offered_to(caller: Option<&Context>) -> Vec<&'static Tool> {
    let is_offered = |tool: &&Tool| match caller {
        Some(caller) if caller.add_only.is_some() => tool.adds_task,
        _ => !tool.for_staff || caller.is_some_and(Context::is_staff),
    };
    TOOLS.iter().filter(is_offered).collect()
}
